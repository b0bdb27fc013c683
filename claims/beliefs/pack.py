"""The belief-manifolds paper, as Mayner reproduced it."""

from refute.claims.beliefs.published import LLAMA
from refute.claims.beliefs.study import CHOICES, Beliefs
from refute.claims.beliefs.summary import summarise
from refute.harness import SMOLLM2_135M, Pack, Paper

BELIEFS = Pack(
    name="beliefs",
    title="The shape of beliefs",
    citation="Sarfati et al., arXiv:2602.02315, and Mayner's reproduction of it",
    study=Beliefs,
    default_model=SMOLLM2_135M,
    paper=Paper(models=[LLAMA], block_offset=-1, choices=["shared_noise"]),
    inputs=lambda subject: f"seed-{subject.settings.seed}",
    deviations=lambda beliefs: beliefs.deviations,
    choices=CHOICES,
    summarise=summarise,
    order=(
        *("output_tracks_input", "converges", "curved_manifolds", "orthogonal_manifolds"),
        *("output_mirrors_state", "mixture_not_additive", "switch_dynamics", "probes_separate"),
        *("probes_vary_smoothly", "probes_interpolate", "interpolation_magnitude"),
        *("probes_transfer_locally", "late_layer_anomaly", "late_layer_optimizer"),
    ),
)
