"""Every claim, in worlds where we know the answer."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from refute.claims.beliefs import trajectories
from refute.claims.beliefs import worlds as believers
from refute.claims.beliefs.protocol import PROFILES
from refute.claims.sphere import worlds as skies
from refute.harness import Jackknife, Settings, evaluate
from refute.harness.verdicts.calibration import calibrate
from refute.harness.verdicts.discovery import packs_in, suite
from refute.reports.error_rates import error_rates

CLAIMS = {c.id: c for pack in packs_in("refute.claims") for c in suite(pack).claims.values()}


# docs/calibration.md says why a true world often leaves these undecided.
UNDERPOWERED = dict.fromkeys(
    ["sphere.flat_chart", "earth.beats_rivals", "earth.globe"], ("holds", "inconclusive")
)
# Twelve items, and at times sixty, are too few to exclude a faint code; see docs/study.md.
OFTEN_UNREFUTED = dict.fromkeys(
    ["calendar.decodable", "calendar.shape", "study.decodable"], ("refuted", "inconclusive")
)


@cache
def planted(world, layers=None, profile="paper"):
    return world.subject(Settings(layers, profile, device="cpu"))


def verdict(name, world):
    return evaluate(CLAIMS[name], planted(world)).headline


@pytest.mark.parametrize("name", CLAIMS)
def test_a_claim_holds_where_true_and_is_refuted_where_false(name, monkeypatch):
    claim = CLAIMS[name]
    scenario = suite(f"refute.claims.{claim.pack.name}").scenarios[claim.name]
    # Power is promised for the paper's sample. Five optimizers take too long at that size.
    profile = "quick" if claim.measure.__module__.endswith("test_anomaly") else "paper"
    monkeypatch.setattr("refute.claims.beliefs.study.Beliefs.too_small", "")

    def found(world):
        variant = scenario.variant or next(iter(claim.variants))
        return evaluate(claim, planted(world, scenario.layers, profile), variant).headline.verdict

    assert found(scenario.true) in UNDERPOWERED.get(name, ["holds"])
    assert found(scenario.false) in OFTEN_UNREFUTED.get(name, ["refuted"])
    for world in (scenario.noise, *scenario.rivals.values()):
        assert found(world) not in ("holds", "error"), world
    for world in scenario.hard.values():
        assert found(world) not in ("refuted", "error"), world


def test_a_flat_map_is_refuted_although_it_decodes_half_of_a_sphere():
    assert verdict("sphere.r2", skies.FLAT).estimate == pytest.approx(0.5, abs=0.07)
    for name in ("flat_chart", "seam", "all_axes"):
        assert verdict(f"sphere.{name}", skies.FLAT).verdict == "refuted"


def test_noise_leaves_no_chart_to_test():
    assert verdict("sphere.flat_chart", skies.NOISE).verdict == "not_applicable"


def test_noisy_constellations_fool_the_papers_radius_and_not_ours():
    result = verdict("sphere.radial_type", skies.NOISY_CONSTELLATIONS)
    assert result.as_published
    assert result.verdict != "holds"


def test_for_gpt_oss_the_claim_is_the_reverse(settings):
    for world, expected in ((skies.WEAK, "holds"), (skies.SkyWorld(r2=0.9), "refuted")):
        subject = world.subject(settings)
        subject.name = "openai/gpt-oss-120b"
        for name in ("sphere.r2", "sphere.angular_error"):
            assert evaluate(CLAIMS[name], subject).headline.verdict == expected
    subject.source = "untrained"  # its own rule is for the reproduction alone
    assert evaluate(CLAIMS["sphere.r2"], subject).headline.verdict == "holds"


def test_a_published_model_must_come_near_its_own_angle(settings):
    subject = skies.SkyWorld(r2=0.87).subject(settings)
    subject.name = "Qwen/Qwen3-235B-A22B-Thinking-2507-FP8"
    checks = evaluate(CLAIMS["sphere.angular_error"], subject).headline.checks
    assert [check.verdict for check in checks] == ["holds", "refuted"]


def test_an_unconverged_fit_cannot_decide(monkeypatch, settings):
    monkeypatch.setattr("refute.harness.analysis.lbfgs._SETTLED", 0)
    monkeypatch.setattr("refute.harness.analysis.lbfgs._STAGE", 2)
    subject = believers.FAINT_DETAIL.subject(settings)
    result = evaluate(CLAIMS["beliefs.late_layer_optimizer"], subject).headline
    assert (result.verdict, "did not converge" in result.note) == ("inconclusive", True)


def test_the_paper_profile_runs_the_wide_sweeps(settings, monkeypatch):
    monkeypatch.setitem(PROFILES, "paper", PROFILES["quick"])
    monkeypatch.setattr("refute.claims.beliefs.field._EPOCHS", 10)
    monkeypatch.setattr("refute.claims.beliefs.anomaly._SWEEP", [("lbfgs", {"c": 0.01})])
    subject = believers.FIELD.subject(replace(settings, profile="paper"))
    subject.verdicts_only = False
    sweep = evaluate(CLAIMS["beliefs.interpolation_magnitude"], subject).headline.measures["sweep"]
    assert len(sweep) == 2 * (4 + 1) * 2 * 4  # layers, kinds of probe, centring, schemes
    optimizer = evaluate(CLAIMS["beliefs.late_layer_optimizer"], subject).headline
    assert optimizer.measures["sensitivity"][0]["setting"] == "lbfgs, c 0.01"


def test_the_steering_rules_on_figures_like_llamas():
    """A few points quoted from Sarfati et al.'s steering notebook."""

    def path(*points):
        natural = [297, 493, 686], [107, 105, 98]
        rows = [np.tile(values, (4, 1)) for values in (*zip(*points, strict=True), *natural)]
        return [trajectories.Trajectory(*rows, Jackknife(3))]

    linear, spline = (
        path((297, 107), (469, 166), (685, 98)),
        path((297, 107), (515, 121), (685, 98)),
    )
    assert trajectories.inflates(linear).holds == [True]
    assert trajectories.inflates(spline).holds == [False]
    assert [check.holds for check in trajectories.preserves(spline, linear)] == [[True]] * 3


@pytest.mark.parametrize(
    ("pack", "names"),
    [("sphere", ["r2", "flat_chart", "radial_distance"]), ("beliefs", ["spline_preserves_sigma"])],
)
def test_a_slice_of_the_calibration(pack, names):
    tallies = calibrate(f"refute.claims.{pack}", names, 4, thresholds=False)
    for tally in tallies:
        assert tally.rate("true", "holds") >= 0.5
        assert tally.rate("true", "refuted") == tally.rate("false", "holds") == 0
        assert tally.rate("noise", "holds") == 0
    assert f"| {pack}.{names[0]} " in error_rates(tallies)
