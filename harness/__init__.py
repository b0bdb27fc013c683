"""How claims are measured. It knows no paper and no pytest.

These names are the public API, and docs/api.md describes them. The packs use nothing else.
What needs torch is imported lazily, so that collection and `--help` do without it.
"""

from refute.harness.analysis.crossnobis import Crossnobis, classical_mds, rdm_correlation
from refute.harness.analysis.influence import PCAInfluence
from refute.harness.analysis.probes import Optimizer, Probes, fit_probes
from refute.harness.cache.downloads import download
from refute.harness.cache.states import States
from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.inference.edits import Add, ProjectOut, Replace
from refute.harness.inference.request import Output, Request
from refute.harness.manifolds.atlas import Atlas, Places
from refute.harness.manifolds.contest import Rival, contest, describe_contest
from refute.harness.manifolds.decoder import ATLAS_CHOICES, Decoder
from refute.harness.manifolds.decoding import Decoding
from refute.harness.manifolds.flat_chart import DistanceRegression, chart_r2, no_seam
from refute.harness.manifolds.globe import separation, to_angles, to_vectors
from refute.harness.manifolds.globe_figures import globe_figures
from refute.harness.manifolds.items import Items, read_items
from refute.harness.manifolds.planted_answers import planted_answers
from refute.harness.manifolds.planted_items import ItemWorld, PlantedItems, study_scenarios
from refute.harness.manifolds.planted_places import (
    blend,
    code_axes,
    place_code,
    planted_states,
    rival_code,
)
from refute.harness.manifolds.shapes import Circle, Line, Plane, Sphere
from refute.harness.manifolds.sphere_rivals import sphere_rivals
from refute.harness.manifolds.steering import Steering
from refute.harness.manifolds.study import STUDY_CHOICES, ManifoldStudy
from refute.harness.manifolds.study_claims import (
    STUDY_RULES,
    declare_study,
    describe_study,
    study_claims,
    study_pack,
)
from refute.harness.manifolds.subspace import Subspace
from refute.harness.models.registry import (
    GPT2,
    PYTHIA_410M,
    SMOLLM2_1_7B,
    SMOLLM2_135M,
    SMOLLM2_360M,
    SMOLLM3_3B,
    KnownModel,
)
from refute.harness.settings import Settings
from refute.harness.stats.estimates import (
    Bootstrap,
    Estimate,
    Jackknife,
    weighted_correlation,
    weighted_mean,
)
from refute.harness.stats.permutations import permutation_test
from refute.harness.stats.rules import CORRELATION, RATIO, SHARE, Absence, Bound, Check, Effect
from refute.harness.stats.selection import highest, lowest, max_t
from refute.harness.subjects.model_subject import ModelSubject
from refute.harness.subjects.planted import Planted, Scenario, World
from refute.harness.subjects.saved import SavedStates
from refute.harness.subjects.subject import Subject
from refute.harness.support.arrays import Array, ratio, unit
from refute.harness.support.digests import digest, file_digest
from refute.harness.support.progress import progress
from refute.harness.support.prompts import Prompt
from refute.harness.support.tables import Table, open_table, read_table
from refute.harness.support.templates import Template, read_templates
from refute.harness.verdicts import plots
from refute.harness.verdicts.claims import Claim, Option, Pack, Paper, Published, PublishedValue
from refute.harness.verdicts.findings import Finding, Requirement, Where
from refute.harness.verdicts.headlines import holds_somewhere
from refute.harness.verdicts.notebook import Evaluations, evaluate
from refute.harness.verdicts.results import Result
from refute.harness.verdicts.samples import Sample
lazy from refute.harness.inference.activations import capture
lazy from refute.harness.models.loading import load_model

__all__ = [
    "ATLAS_CHOICES",
    "CORRELATION",
    "GPT2",
    "PYTHIA_410M",
    "RATIO",
    "SHARE",
    "SMOLLM2_1_7B",
    "SMOLLM2_135M",
    "SMOLLM2_360M",
    "SMOLLM3_3B",
    "STUDY_CHOICES",
    "STUDY_RULES",
    "Absence",
    "Add",
    "Array",
    "Atlas",
    "Bootstrap",
    "Bound",
    "Check",
    "Circle",
    "Claim",
    "Crossnobis",
    "Decoder",
    "Decoding",
    "DistanceRegression",
    "Effect",
    "Estimate",
    "Evaluations",
    "Finding",
    "ItemWorld",
    "Items",
    "Jackknife",
    "KnownModel",
    "Line",
    "ManifoldStudy",
    "ModelSubject",
    "NotApplicable",
    "Optimizer",
    "Option",
    "Output",
    "PCAInfluence",
    "Pack",
    "Paper",
    "Places",
    "Plane",
    "Planted",
    "PlantedItems",
    "Probes",
    "ProjectOut",
    "Prompt",
    "Published",
    "PublishedValue",
    "RefuteError",
    "Replace",
    "Request",
    "Requirement",
    "Result",
    "Rival",
    "Sample",
    "SavedStates",
    "Scenario",
    "Settings",
    "Sphere",
    "States",
    "Steering",
    "Subject",
    "Subspace",
    "Table",
    "Template",
    "Where",
    "World",
    "blend",
    "capture",
    "chart_r2",
    "classical_mds",
    "code_axes",
    "contest",
    "declare_study",
    "describe_contest",
    "describe_study",
    "digest",
    "download",
    "evaluate",
    "file_digest",
    "fit_probes",
    "globe_figures",
    "highest",
    "holds_somewhere",
    "load_model",
    "lowest",
    "max_t",
    "no_seam",
    "open_table",
    "permutation_test",
    "place_code",
    "planted_answers",
    "planted_states",
    "plots",
    "progress",
    "ratio",
    "rdm_correlation",
    "read_items",
    "read_table",
    "read_templates",
    "rival_code",
    "separation",
    "sphere_rivals",
    "study_claims",
    "study_pack",
    "study_scenarios",
    "to_angles",
    "to_vectors",
    "unit",
    "weighted_correlation",
    "weighted_mean",
]
