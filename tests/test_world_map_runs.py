"""The world map as a user runs it: the download, `--places`, the ledger and the cache."""

import functools
import hashlib
import threading
from dataclasses import replace
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest

from refute.claims.earth import probe, published
from refute.claims.earth.pack import CITIES, COUNTRIES, WORLD_MAP
from refute.claims.earth.places_file import read_places
from refute.claims.earth.test_world_map import test_world_map as world_map
from refute.claims.earth.world_map import WorldMap
from refute.harness import ModelSubject, evaluate

JUST_THE_MAP = "-k", "test_world_map[ and headline"


@pytest.fixture(autouse=True)
def places(own_folders, monkeypatch):
    """A third of the cities stand in for the paper's file, which no test may fetch."""
    lines = ["name,country,latitude,longitude,is_test"]
    for row in range(0, 1000, 3):
        name = CITIES.names[row] + f", {COUNTRIES[row]}" * (row % 4 == 0)
        position = f"{CITIES.latitude[row]},{CITIES.longitude[row] - 180}"
        lines.append(f'"{name}",{COUNTRIES[row]},{position},{row % 2 == 0}')
    path = Path("site/world_place.csv")
    path.parent.mkdir()
    path.write_text("\n".join(lines), encoding="utf-8")
    monkeypatch.setattr(published, "PLACES_DIGEST", read_places(path).digest)
    monkeypatch.setattr(published, "PLACES_URL", Path("absent/world_place.csv").resolve().as_uri())
    return path


def test_the_paper_profile_downloads_the_places_once_and_checks_them(
    places, llama, refute, monkeypatch
):
    arguments = "run", f"--model={llama}", "--profile=paper", "--record", *JUST_THE_MAP
    assert "fetch it yourself and pass --places=FILE" in refute(*arguments).output
    handler = functools.partial(SimpleHTTPRequestHandler, directory="site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        url = f"http://127.0.0.1:{server.server_port}/world_place.csv"
        monkeypatch.setattr(published, "PLACES_URL", url)
        assert "does not match its published hash" in refute(*arguments).output
        assert not list(Path("cache").rglob("*.csv"))
        content = places.read_bytes()
        blob = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
        monkeypatch.setattr(published, "PLACES_BLOB", blob)
        refute(*arguments)
        server.shutdown()
    (result,) = refute(*arguments).headlines  # with the server gone
    assert (result["inputs"], result["ledger"]) == ("paper", "recorded")
    assert result["measures"]["places predicted"] == 167


def test_the_papers_places_make_a_reproduction_however_they_were_saved(places, llama, settings):
    def headline(text):
        Path("copy.csv").write_text(text, encoding="utf-8", newline="")
        subject = ModelSubject(llama, replace(settings, options={"places": "copy.csv"}))
        subject.name = published.GPT2.repo
        return evaluate(world_map, subject).headline

    header, *rows = places.read_text(encoding="utf-8").splitlines()
    copy, other = (headline("\r\n".join([header, *own])) for own in (rows[::-1], rows[1:]))
    assert (copy.inputs, copy.role) == ("paper", "reproduction")
    assert (copy.comparison.value, copy.comparison.measured) == (0.557, copy.estimate)
    assert not copy.comparison.agrees  # these weights are random
    assert (other.inputs[:7], other.role, other.comparison) == ("custom-", "generalisation", None)


def test_places_change_no_verdict_on_the_cities_and_their_absence_loses_none(
    places, llama, refute, monkeypatch
):
    monkeypatch.setattr(published, "PLACES_DIGEST", "of another file")
    chosen = "(test_world_map.py or decodable_top8) and headline"
    arguments = "run", f"--model={llama}", "-k", chosen
    given = refute(*arguments, f"--places={places}", "--record").headlines
    assert "error" not in {result["verdict"] for result in given}
    assert {result["inputs"][:6] for result in given} == {"paper", "custom"}
    outcome = refute(*arguments)
    assert outcome.status == 0
    for result in outcome.headlines:
        if result["claim"] == "earth.decodable":
            assert (result["inputs"], result["ledger"]) == ("paper", "recorded")
        else:
            assert (result["verdict"], result["inputs"]) == ("not_applicable", "none")
            assert "--places=FILE" in result["reason"]


def test_each_open_choice_moves_the_estimate(places, llama, settings, monkeypatch):
    monkeypatch.setattr(ModelSubject, "bos", "</s>")  # this tokenizer adds its own
    subject = ModelSubject(llama, replace(settings, layers="last", options={"places": places}))
    choices = [None, *WORLD_MAP.choices]
    found = {evaluate(world_map, subject.under(choice=c)).headline.estimate for c in choices}
    assert len(found) == len(choices)


def test_rewriting_names_captures_only_those_that_change(places, llama, settings):
    subject = ModelSubject(llama, replace(settings, options={"places": places}))

    def stored():
        return sum(path.stat().st_size for path in Path("cache").rglob("*.safetensors"))

    world = WorldMap(subject)
    states, size = world.states[2], stored()
    rewritten = WorldMap(subject.under(choice="possessive")).states[2]
    assert stored() < 1.3 * size
    assert np.array_equal((states != rewritten).any(axis=1), world.places.is_qualified)
    together = subject.states([f"Where is {name}" for name in world.places.names])[2]
    np.testing.assert_allclose(states, together, atol=1e-3)


def test_a_second_run_fits_nothing_and_loads_no_weights(
    places, llama, settings, loads, monkeypatch
):
    def predictions():
        world = WorldMap(ModelSubject(llama, replace(settings, options={"places": places})))
        return world.probe.predictions, world.country_probe.predictions

    first = predictions()
    monkeypatch.setattr(probe.np.linalg, "eigh", None)
    assert all(map(np.array_equal, first, predictions(), strict=True))
    assert loads == ["tiny-llama"]


def test_joined_states_mend_a_damaged_part(llama, settings):
    subject = ModelSubject(llama, settings)
    joined = subject.states(["Oslo", "Lima"]).followed_by(subject.states(["Rome"]))
    before = joined[1]
    for path in Path("cache").rglob("*.safetensors"):
        path.write_bytes(b"")
    assert before.shape == (3, 32)
    assert np.array_equal(joined[1], before)
