"""How claims are measured. Knows no paper and no pytest.

These names are the public API; docs/writing-claims.md describes them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from refute.harness.atlas import ATLAS_CHOICES, Atlas, Places
from refute.harness.charts import DistanceRegression, no_seam
from refute.harness.claims import Claim, Finding, Pack, Published, Requirement, Where
from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.estimates import Bootstrap, Estimate, Jackknife
from refute.harness.globe_figures import globe_figures
from refute.harness.model_subject import ModelSubject
from refute.harness.planted import Planted, Scenario, World
from refute.harness.planted_places import place_code, planted_states
from refute.harness.roster import SMOLLM2_135M, SMOLLM2_360M, KnownModel
from refute.harness.rules import CORRELATION, RATIO, SHARE, Absence, Bound, Check, Effect
from refute.harness.settings import Settings
from refute.harness.states import States
from refute.harness.subjects import Subject
from refute.harness.templates import Template
from refute.harness.verdicts import evaluate

if TYPE_CHECKING:
    from refute.harness.models import load_model
    from refute.harness.residual import capture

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
_NEED_TORCH = {"load_model": "models", "capture": "residual"}


def __getattr__(name: str) -> Any:
    if name in _NEED_TORCH:
        return getattr(import_module(f"{__name__}.{_NEED_TORCH[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
