"""A shape is named only when it has beaten its rivals: on real scores, and for other shapes."""

from pathlib import Path

import numpy as np
import pytest

from refute.claims.earth import worlds as earths
from refute.claims.earth.test_cities import test_beats_rivals as earth_contest
from refute.claims.earth.test_cities import test_decodable as earth_decodable
from refute.claims.sphere import test_decoding as decoding
from refute.claims.sphere import worlds as skies
from refute.claims.sphere.test_shape import test_beats_rivals as sky_contest
from refute.harness import (
    Decoder,
    Rival,
    SavedStates,
    Settings,
    Template,
    contest,
    evaluate,
    holds_somewhere,
)

REAL = Path(__file__).parent / "data/smollm3_layer35_pca32.npz"


def test_a_real_models_scores_hold_a_sphere(refute):
    run = refute("run", f"--features={REAL}", "-k", "top32 and (rivals or irreducible or axes)")
    found = {result["claim"]: result for result in run.headlines}
    assert [result["verdict"] for result in found.values()] == ["holds"] * 3
    assert found["sphere.all_axes"]["measures"]["r2"] == pytest.approx(0.566, abs=0.005)
    assert "A sphere is there" in " ".join(run.output.split())


@pytest.mark.parametrize(
    ("claims", "world", "remaining"),
    [
        ([decoding.test_all_axes, sky_contest], skies.SHAPES["tilted cylinder"], "a cylinder"),
        ([earth_decodable, earth_contest], earths.CONTINENT_LABELS, "continents;"),
    ],
)
def test_a_rival_world_decodes_well_and_the_summary_names_the_rival(claims, world, remaining):
    found = evaluate(claims, world.subject(Settings("last", device="cpu")), "top8").headlines
    assert found[0].verdict == "holds"
    summary = claims[0].pack.summarise(found)
    assert remaining in summary.partition(" remain")[2]
    assert "sphere" not in summary
    assert "globe" not in summary


def test_overfitting_does_not_refute_a_sphere_that_is_there():
    world = skies.SkyWorld(r2=0.35)
    found = evaluate(decoding.test_above_chance, world.subject(Settings(device="cpu")), "top128")
    assert (found.headline.verdict, found.headline.interval[1] < 0.05) == ("inconclusive", True)
    assert "no refutation, since a tuned ridge's is 0.3" in found.headline.reason


def test_angular_error_is_not_tested_on_a_small_patch_of_sky():
    places = np.random.default_rng(0).uniform(30, 40, (30, 2))
    rows = [f"Object {index},{ra},{dec}" for index, (ra, dec) in enumerate(places)]
    Path("patch.csv").write_text("\n".join(["name,ra_deg,dec_deg", *rows]))
    subject = skies.NOISE.subject(Settings(options={"objects": "patch.csv"}))
    headline = evaluate(decoding.test_angular_error, subject).headline
    assert (headline.verdict, "guessing their centre" in headline.reason) == (
        "not_applicable",
        True,
    )


ANGLES = np.linspace(0, 2 * np.pi, 60, endpoint=False)


def arc(rate):
    return np.column_stack([np.cos(rate * ANGLES), np.sin(rate * ANGLES)])


@pytest.mark.parametrize(
    ("code", "wins"),
    [(arc(1), [True, True]), (arc(0.7), [False, None]), (np.eye(4).repeat(15, 0), [None, False])],
    ids=["circle", "arc", "clusters"],
)
def test_the_contest_serves_any_shape(code, wins):
    states = 0.05 * np.random.default_rng(0).standard_normal((1, 60, 8))
    states[..., : code.shape[1]] += code
    names, templates = list(map(str, range(60))), [Template.parse("X")]
    decoder = Decoder(SavedStates(states), names, arc(1), templates)
    assert holds_somewhere(decoder.above_chance(8))
    rivals = [
        Rival.linear("an open arc", [arc(rate) for rate in (0.5, 0.6, 0.7, 0.8)]),
        Rival.regions("a few clusters", ANGLES),
    ]
    for check, expected in zip(contest(decoder, 8, rivals)[1:], wins, strict=True):
        assert expected in (None, check.holds[0])


def test_a_few_clusters_of_few_items_are_no_circle():
    angles = np.arange(12) * np.pi / 6
    circle, wins = np.c_[np.cos(angles), np.sin(angles)], 0
    rivals = {"clusters": Rival.regions("a few clusters", circle)}
    for seed in range(40):
        states = 0.3 * np.random.default_rng(seed).standard_normal((1, 12, 8))
        states[..., :4] += np.eye(4).repeat(3, 0)
        decoder = Decoder(SavedStates(states), list("abcdefghijkl"), circle, Template.parse("X"))
        wins += holds_somewhere(contest(decoder, 3, rivals))
    assert wins <= 2


def test_labels_take_a_single_coordinate():
    rival = Rival.labels("halves and a line", [0, 0, 1, 1], plus=np.arange(4.0))
    np.testing.assert_array_equal(rival.arguments["designs"][0, 3], [0, 1, 3])
