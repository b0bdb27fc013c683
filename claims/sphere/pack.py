"""The sky-sphere paper."""

from refute.claims.sphere.answers import answer_subjects
from refute.claims.sphere.features import feature_subjects
from refute.claims.sphere.published import SEVEN
from refute.claims.sphere.study import Sky, describe_inputs
from refute.claims.sphere.summary import summarise
from refute.harness import ATLAS_CHOICES, SMOLLM2_1_7B, Option, Pack, Paper

SPHERE = Pack(
    name="sphere",
    title="Sky sphere representation in language models",
    citation="Berdnikov & Liokumovich, arXiv:2607.27092",
    study=Sky,
    default_model=SMOLLM2_1_7B,
    paper=Paper(models=SEVEN),
    options=[
        Option("objects", "your own sky catalogue (CSV)"),
        Option("prompts", "your own sky templates, one a line"),
        Option(
            "features", "the sky authors' .npz file or folder, or 'paper'", "PATH", feature_subjects
        ),
        Option("answers", "their radec_answers_*.csv, or a folder", "PATH", answer_subjects),
    ],
    inputs=describe_inputs,
    choices=ATLAS_CHOICES,
    about_names=True,
    summarise=summarise,
    order=(
        *("r2", "angular_error", "above_chance", "all_axes", "strict_holdout", "rises_with_depth"),
        *("generic_prompts", "flat_chart", "sphere_weight", "seam", "radial_distance"),
        *("radial_type", "radial_frequency", "type_direction", "last_word_direction"),
    ),
)
