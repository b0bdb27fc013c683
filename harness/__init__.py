"""How claims are measured. Knows no paper and no pytest.

These names are the public API; docs/writing-claims.md describes them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from refute.harness.cache.states import States
from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.manifolds.atlas import ATLAS_CHOICES, Atlas, Places
from refute.harness.manifolds.flat_chart import DistanceRegression, no_seam
from refute.harness.manifolds.globe_figures import globe_figures
from refute.harness.manifolds.planted_places import place_code, planted_states
from refute.harness.models.registry import SMOLLM2_135M, SMOLLM2_360M, KnownModel
from refute.harness.settings import Settings
from refute.harness.stats.estimates import Bootstrap, Estimate, Jackknife
from refute.harness.stats.rules import CORRELATION, RATIO, SHARE, Absence, Bound, Check, Effect
from refute.harness.subjects.model_subject import ModelSubject
from refute.harness.subjects.planted import Planted, Scenario, World
from refute.harness.subjects.subject import Subject
from refute.harness.support.templates import Template
from refute.harness.verdicts.claims import Claim, Finding, Pack, Published, Requirement, Where
from refute.harness.verdicts.evaluation import evaluate

if TYPE_CHECKING:
    from refute.harness.inference.activations import capture
    from refute.harness.models.loading import load_model

__all__ = [
    "ATLAS_CHOICES",
    "CORRELATION",
    "RATIO",
    "SHARE",
    "SMOLLM2_135M",
    "SMOLLM2_360M",
    "Absence",
    "Atlas",
    "Bootstrap",
    "Bound",
    "Check",
    "Claim",
    "DistanceRegression",
    "Effect",
    "Estimate",
    "Finding",
    "Jackknife",
    "KnownModel",
    "ModelSubject",
    "NotApplicable",
    "Pack",
    "Places",
    "Planted",
    "Published",
    "RefuteError",
    "Requirement",
    "Scenario",
    "Settings",
    "States",
    "Subject",
    "Template",
    "Where",
    "World",
    "capture",
    "evaluate",
    "globe_figures",
    "load_model",
    "no_seam",
    "place_code",
    "planted_states",
]

# Resolved on first use, so that collection and `--help` import neither torch nor transformers.
_NEED_TORCH = {"load_model": "models.loading", "capture": "inference.activations"}


def __getattr__(name: str) -> Any:
    if name in _NEED_TORCH:
        return getattr(import_module(f"{__name__}.{_NEED_TORCH[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
