"""The belief-manifolds paper, as Mayner reproduced it."""

from refute.claims.beliefs.published import LLAMA
from refute.claims.beliefs.study import CHOICES, Beliefs
from refute.claims.beliefs.summary import summarise
from refute.harness import SMOLLM2_135M, Pack, Paper, Sample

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
        float32=True,
        untested=[
            "That the anomaly is sensitive to AdamW's settings. The paper profile reports a sweep, "
            "with no verdict.",
            "That eigenbasis interpolation of rank 3 is the best scheme. The sweep is reported, "
            "with no verdict.",
        ],
    ),
    inputs=lambda subject: f"seed-{subject.settings.seed}",
    deviations=lambda beliefs: beliefs.deviations,
    sample=lambda beliefs: Sample(beliefs.sizes.sequences, "sequences of each class"),
    choices=CHOICES,
    summarise=summarise,
    main=(
        "spline_preserves_sigma",
        "linear_steering_inflates_sigma",
        "curved_manifolds",
        "late_layer_anomaly",
        "optimizer_changes_dimension",
    ),
    order=(
        *("output_tracks_input", "converges", "curved_manifolds", "orthogonal_manifolds"),
        *("output_mirrors_state", "mixture_not_additive", "switch_dynamics", "probes_separate"),
        *("probes_vary_smoothly", "probes_interpolate", "interpolation_magnitude"),
        *("probes_transfer_locally", "dimension_rises_with_depth", "dimension_drops_at_last_layer"),
        *("late_layer_anomaly", "optimizer_changes_dimension", "lbfgs_dimension_is_low"),
        *("scaling_restores_drop", "late_layer_optimizer", "early_stopping_lowers_dimension"),
        *("linear_steering_inflates_sigma", "spline_preserves_sigma"),
        *("field_steering_preserves_sigma", "decodability_is_not_function"),
    ),
)
