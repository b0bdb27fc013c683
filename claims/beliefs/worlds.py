"""Planted believers in which each claim is true or false."""

from dataclasses import replace

from refute.claims.beliefs.planted import BeliefWorld
from refute.harness import Scenario, World

PAPER = BeliefWorld()
NOISE = BeliefWorld(signal=0, deaf_to_mu=1, deaf_to_sigma=1)
STRAIGHT = BeliefWorld(bend=0.02, lean=4, interaction=0)
# The state is mostly about σ, and the output is only about μ.
AT_ODDS = BeliefWorld(clutter=20, deaf_to_sigma=1)
NOISY_LINE = replace(STRAIGHT, noise=1.5)
DEAF = BeliefWorld(deaf_to_mu=1, deaf_to_sigma=1)
SIGMA_ONLY = BeliefWorld(deaf_to_mu=1)
DIGITS = BeliefWorld(digits=1)
BUMPY = BeliefWorld(bumpiness=0.8)
BRITTLE_LINE = replace(STRAIGHT, brittleness=0.8)
DRIFTING = BeliefWorld(drift=15)
SLUGGISH = BeliefWorld(patience=400, mean_memory=3)

# For probes. Large distractors get small weights, which leaves the field in μ's plane.
FIELD = BeliefWorld(clutter=20)
BLANK = BeliefWorld(clutter=20, signal=0)  # each sequence has its own quirks, and nothing of μ
SHARP = BeliefWorld(signal=6, clutter=5, noise=0.3)
BLURRED = BeliefWorld(clutter=20, noise=1.2)
# Each μ has a direction of its own in the last block, so probes are unrelated there.
LOOKUP = BeliefWorld(noise=3, signal=0.001, last_detail=60_000, detail_scale=0.005)
# Detail so faint that only an optimizer which rescales its steps, or its inputs, can use it.
FAINT_DETAIL = BeliefWorld(clutter=60, noise=0.04, middle_detail=3, detail_scale=1e-4)
PLAIN_DETAIL = BeliefWorld(clutter=20, middle_detail=3)
# Detail that the optimum uses, and that a hundred iterations do not reach.
ILL_CONDITIONED = replace(FAINT_DETAIL, last_detail=3, detail_scale=0.1)
# The probe for the ends points along the line, so what is decodable is also what is used.
PLAIN_LINE = replace(FIELD, bend=0.02, interaction=0)


def _of_states(false: BeliefWorld, **rivals: BeliefWorld) -> Scenario:
    return Scenario(PAPER, false, NOISE, layers="last", rivals=_named(rivals))


def _of_steering(false: BeliefWorld, **rivals: BeliefWorld) -> Scenario:
    return replace(_of_states(false, **rivals), hard={"digits": DIGITS})


def _of_probes(false: BeliefWorld, layers: str = "last", **rivals: BeliefWorld) -> Scenario:
    return Scenario(FIELD, false, NOISE, layers=layers, slow=True, rivals=_named(rivals))


def _of_dimension(false: BeliefWorld, **rivals: BeliefWorld) -> Scenario:
    return Scenario(FAINT_DETAIL, false, NOISE, slow=True, rivals=_named(rivals))


def _named(rivals: dict[str, BeliefWorld]) -> dict[str, World]:
    return {name.replace("_", " "): world for name, world in rivals.items()}


SCENARIOS = {
    "output_tracks_input": _of_states(NOISE, mean_only=AT_ODDS, sigma_only=SIGMA_ONLY),
    "converges": _of_states(SLUGGISH, never_learns=BeliefWorld(patience=1e6)),
    "curved_manifolds": _of_states(STRAIGHT, noisy_line=NOISY_LINE),
    "orthogonal_manifolds": _of_states(STRAIGHT, noisy_line=NOISY_LINE),
    "output_mirrors_state": _of_states(AT_ODDS, deaf_output=DEAF),
    "mixture_not_additive": _of_states(STRAIGHT, noisy_sum=NOISY_LINE),
    "switch_dynamics": replace(_of_states(SLUGGISH, deaf_output=DEAF), true=DRIFTING),
    "linear_steering_inflates_sigma": _of_steering(
        STRAIGHT, line_in_digits=replace(STRAIGHT, digits=1), brittle_line=BRITTLE_LINE
    ),
    "spline_preserves_sigma": _of_steering(BUMPY, line=STRAIGHT, brittle_line=BRITTLE_LINE),
    "field_steering_preserves_sigma": replace(
        _of_probes(replace(FIELD, bumpiness=0.8), brittle=replace(FIELD, brittleness=0.8)),
        hard={"digits": replace(FIELD, digits=1)},
    ),
    "probes_vary_smoothly": _of_probes(LOOKUP, blank=BLANK),
    "probes_interpolate": _of_probes(LOOKUP, blank=BLANK),
    "interpolation_magnitude": _of_probes(LOOKUP, blank=BLANK),
    "probes_transfer_locally": _of_probes(STRAIGHT, layers="1", noisy_line=NOISY_LINE),
    "probes_separate": Scenario(SHARP, BLURRED, NOISE, slow=True, rivals={"one layer": LOOKUP}),
    "decodability_is_not_function": replace(
        _of_probes(
            PLAIN_LINE,
            noisy_line=replace(PLAIN_LINE, noise=0.6),
            bumpy=replace(FIELD, bumpiness=0.8),
        ),
        hard={"digits": replace(FIELD, digits=1)},
    ),
    "dimension_rises_with_depth": _of_dimension(BLURRED, only_the_last_block=LOOKUP),
    "dimension_drops_at_last_layer": _of_dimension(BLURRED, no_drop=ILL_CONDITIONED),
    "late_layer_anomaly": _of_dimension(BLURRED, rise_and_no_drop=ILL_CONDITIONED),
    "optimizer_changes_dimension": _of_dimension(BLURRED, shared_anomaly=PLAIN_DETAIL),
    "lbfgs_dimension_is_low": _of_dimension(PLAIN_DETAIL, all_but_one_layer=LOOKUP),
    "scaling_restores_drop": _of_dimension(BLURRED, no_drop=ILL_CONDITIONED),
    "late_layer_optimizer": _of_dimension(PLAIN_DETAIL, no_anomaly=BLURRED),
    "early_stopping_lowers_dimension": replace(
        _of_dimension(BLURRED, high_either_way=PLAIN_DETAIL), true=ILL_CONDITIONED
    ),
}

PROFILES = ("quick", "paper")
