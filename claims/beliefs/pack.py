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
    paper=Paper(
        models=[LLAMA],
        block_offset=-1,
        choices=["shared_noise"],
        untested=[
            "That decodability is not function: that a probe which separates μ well leaves the "
            "manifold when it is used to steer.",
            "That the probes have a low dimension under L-BFGS, where AdamW shows no anomaly.",
            "That the anomaly is sensitive to AdamW's settings. The paper profile reports a sweep, "
            "with no verdict.",
            "That eigenbasis interpolation of rank 3 is the best scheme. The sweep is reported, "
            "with no verdict.",
            "Field steering of numbers that take several tokens.",
        ],
    ),
    inputs=lambda subject: f"seed-{subject.settings.seed}",
    deviations=lambda beliefs: beliefs.deviations,
    choices=CHOICES,
    summarise=summarise,
    main=("spline_preserves_sigma", "linear_steering_inflates_sigma", "curved_manifolds"),
    order=(
        *("output_tracks_input", "converges", "curved_manifolds", "orthogonal_manifolds"),
        *("output_mirrors_state", "mixture_not_additive", "switch_dynamics", "probes_separate"),
        *("probes_vary_smoothly", "probes_interpolate", "interpolation_magnitude"),
        *("probes_transfer_locally", "late_layer_anomaly", "late_layer_optimizer"),
    ),
)
