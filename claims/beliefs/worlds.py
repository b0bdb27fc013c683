"""Planted believers in which each claim is true or false."""

from refute.claims.beliefs.planted import BeliefWorld
from refute.harness import Scenario

PAPER = BeliefWorld()
NOISE = BeliefWorld(signal=0, deaf_to_mu=1, deaf_to_sigma=1)
STRAIGHT = BeliefWorld(bend=0.02, lean=4, interaction=0)
# The state is mostly about σ, and the output is only about μ.
AT_ODDS = BeliefWorld(clutter=20, deaf_to_sigma=1)
DRIFTING = BeliefWorld(drift=15)
SLUGGISH = BeliefWorld(patience=400, mean_memory=3)

# For probes. Large distractors get small weights, which leaves the field in μ's plane.
FIELD = BeliefWorld(clutter=20)
BRITTLE = BeliefWorld(clutter=20, brittleness=0.8)
SHARP = BeliefWorld(signal=6, clutter=5, noise=0.3)
BLURRED = BeliefWorld(clutter=20, noise=1.2)
# Each μ has a direction of its own in the last block, so probes are unrelated there.
LOOKUP = BeliefWorld(noise=3, signal=0.001, last_detail=60_000, detail_scale=0.005)
# Detail so faint that only an optimizer which rescales its steps, or its inputs, can use it.
FAINT_DETAIL = BeliefWorld(clutter=60, noise=0.04, middle_detail=3, detail_scale=1e-4)
PLAIN_DETAIL = BeliefWorld(clutter=20, middle_detail=3)


def _of_states(false: BeliefWorld) -> Scenario:
    return Scenario(PAPER, false, NOISE, layers="last")


def _of_probes(false: BeliefWorld, layers: str = "last") -> Scenario:
    return Scenario(FIELD, false, NOISE, layers=layers, slow=True)


SCENARIOS = {
    "output_tracks_input": _of_states(NOISE),
    "converges": _of_states(SLUGGISH),
    "curved_manifolds": _of_states(STRAIGHT),
    "orthogonal_manifolds": _of_states(STRAIGHT),
    "output_mirrors_state": _of_states(AT_ODDS),
    "mixture_not_additive": _of_states(STRAIGHT),
    "switch_dynamics": Scenario(DRIFTING, SLUGGISH, NOISE, layers="last"),
    "linear_steering_inflates_sigma": _of_states(STRAIGHT),
    "spline_preserves_sigma": _of_states(BRITTLE),
    "field_steering_preserves_sigma": _of_probes(BRITTLE),
    "probes_vary_smoothly": _of_probes(LOOKUP),
    "probes_interpolate": _of_probes(LOOKUP),
    "interpolation_magnitude": _of_probes(LOOKUP),
    "probes_transfer_locally": _of_probes(STRAIGHT, layers="1"),
    "probes_separate": Scenario(SHARP, BLURRED, NOISE, slow=True),
    "late_layer_anomaly": Scenario(FAINT_DETAIL, BLURRED, NOISE, slow=True),
    "late_layer_optimizer": Scenario(FAINT_DETAIL, PLAIN_DETAIL, NOISE, slow=True),
}

PROFILES = ("quick", "paper")
