"""The world map, from text to R² at every layer. Pass `--places=FILE`, or they are downloaded."""

import csv
import time
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

from benchmarks.loops import Loops
from refute.claims.earth.probe import PENALTIES
from refute.claims.earth.test_world_map import test_world_map as world_map
from refute.claims.earth.world_map import TEMPLATE, places_of
from refute.harness import ModelSubject, Settings, Subject, evaluate


@pytest.mark.parametrize(
    ("name", "one_in"),
    [("openai-community/gpt2", 32), ("openai-community/gpt2", 4), ("EleutherAI/pythia-410m", 32)],
    ids=lambda value: str(value).rpartition("/")[2],
)
def test_from_text_to_r2(name, one_in, side_by_side, row, pytestconfig, tmp_path):
    """With the weights loaded. Ours also reads the file, writes the cache, and gives intervals."""
    given = pytestconfig.getoption("refute_places")
    settings = Settings(profile="paper", device="cpu", options={"places": given} if given else {})
    places = places_of(Subject("places", settings))
    columns = places.names, places.country_labels, places.latitude, places.longitude, places.is_test
    names, _, latitude, longitude, test = columns = [column[::one_in] for column in columns]
    with (tmp_path / "places.csv").open("w", encoding="utf-8", newline="") as file:
        header = "name", "country", "latitude", "longitude", "is_test"
        csv.writer(file).writerows([header, *zip(*columns, strict=True)])
    own = replace(settings, activation_cache=tmp_path, options={"places": tmp_path / "places.csv"})
    subject, texts = ModelSubject(name, own), [TEMPLATE.fill(name) for name in names]
    subject.states(texts[:30])
    loops = Loops.load(subject.runner.checkpoint.folder, subject.provenance["dtype"])
    loops.length_sorted(texts[:30])
    targets, seconds = np.column_stack([latitude, longitude]), []

    def ours():
        results = evaluate(world_map, subject).layers
        return [np.array([results[layer].estimate for layer in range(subject.depth)])]

    def r2(states):
        probe = RidgeCV(PENALTIES * np.median(states[~test].var(axis=0)))
        return probe.fit(states[~test], targets[~test]).score(states[test], targets[test])

    def loop():
        return [np.array([r2(states) for states in loops.length_sorted(texts)])]

    def on_the_cpu(function):
        start, found = time.process_time(), function()
        seconds.append(time.process_time() - start)
        return found

    side_by_side(lambda: on_the_cpu(ours), 1e-3, sorted_loop_and_ridge_cv=lambda: on_the_cpu(loop))
    row("  ours, in CPU time", seconds[0], 1)
    row("  the loop, in CPU time", seconds[1], seconds[1] / seconds[0])
