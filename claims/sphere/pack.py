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
    paper=Paper(
        models=SEVEN,
        untested=[
            "That the sphere is irreducible in every sense. We test products of right ascension "
            "and declination, and cylinders on any axis, but not products in other coordinates.",
            "That it is the first curved, irreducible manifold of more than one dimension.",
            "That it reflects proximity in text, and is no echo of coordinate strings.",
            "That prompts work best when they ask about the nearest vicinity and mention the night "
            "(Appendix C). We compare only the paper's two lists.",
            "That a direct fit to right ascension and declination lines up with the sphere "
            "(footnote 3). Its R² is reported, with no verdict.",
            "That two templates tilt mildly along the type direction (Appendix F).",
        ],
    ),
    options=[
        Option("objects", "your own sky catalogue (CSV)"),
        Option("prompts", "your own templates, one a line"),
        Option(
            "features", "the sky authors' .npz file or folder, or 'paper'", "PATH", feature_subjects
        ),
        Option("answers", "their radec_answers_*.csv, or a folder", "PATH", answer_subjects),
    ],
    inputs=describe_inputs,
    choices=ATLAS_CHOICES,
    about_names=True,
    summarise=summarise,
    sample=lambda sky: sky.sample,
    main=("all_axes", "beats_rivals", "steering_moves_answer", "r2"),
    order=(
        *("r2", "angular_error", "above_chance", "all_axes", "beats_rivals", "irreducible"),
        *("steering_moves_answer", "ablation_hurts", "unembedding"),
        *("strict_holdout", "rises_with_depth", "components_2_to_4", "generic_prompts"),
        *("generic_decay", "flat_chart", "sphere_weight", "seam", "radial_distance", "radial_type"),
        *("radial_frequency", "radial_brightness", "type_direction", "last_word_direction"),
    ),
)
