"""The schema of `results.json`; docs/results.md describes each field."""

import json
import math
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from refute.harness.errors import RefuteError
from refute.harness.stats.rules import WORST_FIRST, Verdict
from refute.harness.support.files import read_bytes

FORMAT = 1
SIZE_LIMIT = 200_000_000
CONTROLS = ("untrained", "spelling")  # sources in which no structure is expected


class Record(BaseModel):
    """Fields that a later release adds are kept, not dropped."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)


class CheckResult(Record):
    name: str
    estimate: float
    interval: tuple[float, float]
    unit: str = ""
    rule: str
    verdict: Verdict
    caveat: str = ""  # if it is inconclusive: what would decide it, or why a miss is no refutation
    times_the_sample: float | None = None  # that would decide it, if its interval is too wide
    layer: int | None = None
    slack: float = 0.0  # how far the estimate is inside the rule
    marks: dict[str, float] = {}  # the rule's levels, for drawing

    @property
    def spread(self) -> str:
        """The interval, unless it is too narrow for three figures to show."""
        low, high = self.interval
        return "" if math.isclose(low, high, rel_tol=1e-3) else f"[{number(low)}, {number(high)}]"

    @property
    def amount(self) -> str:
        """The estimate with its unit. An exact count has no decimals."""
        is_count = self.estimate.is_integer() and not self.spread
        return f"{int(self.estimate) if is_count else number(self.estimate)}{self.unit}"

    @property
    def reading(self) -> str:
        place = "" if self.layer is None else f" at layer {self.layer}"
        return f"{self.amount} {self.spread}".strip() + place


class Rerun(Record):
    change: str
    verdict: Verdict
    estimate: float | None


class Comparison(Record):
    """A published number beside our measurement of it."""

    value: float
    precision: float
    reading: str
    measured: float
    agrees: bool


class Result(Record):
    """A claim's verdict at one layer, or its headline if `layer` is None. See docs/results.md."""

    claim: str
    model: str
    layer: int | None
    params: dict[str, Any] = {}
    verdict: Verdict
    estimate: float | None = None
    interval: tuple[float, float] | None = None
    as_published: bool | None = None
    measures: dict[str, Any] = {}
    variant: str = ""
    source: str = "model"
    revision: str | None = None
    inputs: str = "paper"
    profile: str = "quick"
    conditions: dict[str, str] = {}  # the tokenizer, seed and dtype, where not the default
    role: Literal["reproduction", "generalisation"] = "generalisation"
    reason: str = ""
    checks: list[CheckResult] = []
    # The rest is set on headlines only.
    at_layer: int | None = None
    where: str = ""
    all_layers: bool = True
    layers: list[int] = []  # those that were run, if not all
    note: str = ""
    remark: str = ""  # how the protocol had to be changed for this subject
    published: str | None = None
    comparison: Comparison | None = None
    looks: int | None = None  # under --until-decided; the sample doubles at each after the first
    fragility: dict[str, Rerun] = {}  # by the choice that was changed
    ledger: Literal["unrecorded", "recorded", "changed"] | None = None
    seconds: float | None = None
    rerun: str = ""
    figures: list[dict[str, Any]] = []

    @property
    def deciding_check(self) -> CheckResult | None:
        """The weakest check. Among several with one verdict and one rule, that of least slack."""
        if not self.checks:
            return None
        first = min(self.checks, key=lambda check: WORST_FIRST.index(check.verdict))
        alike = [c for c in self.checks if (c.verdict, c.rule) == (first.verdict, first.rule)]
        return min(alike, key=lambda check: check.slack)

    @property
    def key(self) -> tuple[str, str, int | None]:
        return self.subject, self.title, self.layer

    @property
    def pack(self) -> str:
        return self.claim.partition(".")[0]

    @property
    def title(self) -> str:
        return f"{self.claim} {self.variant}".strip()

    @property
    def subject(self) -> str:
        """Who was tested, as it is shown; also the key into `Results.subjects`."""
        return self.model if self.source == "model" else f"{self.model} ({self.source})"


class ClaimInfo(Record):
    pack: str
    statement: str
    source: str
    rule: str
    where: str
    threshold: Literal["paper", "ours"]
    published: str | None


class PackInfo(Record):
    title: str
    citation: str = ""
    untested: list[str] = []
    block_offset: int | None = None
    order: list[str] = []  # of its claims in a report
    main: list[str] = []  # the few that answer its question
    summaries: dict[str, str] = {}  # by subject


class Results(Record):
    format: Literal[1] = 1
    run: dict[str, Any] = {}
    packs: dict[str, PackInfo] = {}
    claims: dict[str, ClaimInfo] = {}
    subjects: dict[str, dict[str, Any]] = {}
    results: list[Result]

    @property
    def headlines(self) -> list[Result]:
        return [result for result in self.results if result.layer is None]

    def absorb_context(self, other: Results) -> None:
        """Take over the other's descriptions of packs, claims and subjects."""
        self.claims |= other.claims
        for name, facts in other.subjects.items():
            self.subjects.setdefault(name, {}).update(
                {k: v for k, v in facts.items() if v is not None}
            )
        for name, pack in other.packs.items():
            own = self.packs.setdefault(name, pack)
            own.summaries |= pack.summaries
            if pack.main and not own.main:  # the first is from before packs named any
                self.packs[name] = pack.model_copy(update={"summaries": own.summaries})


def read_results(path: Path) -> Results:
    """Read a `results.json`, or the one in a folder."""
    path = path / "results.json" if path.is_dir() else path
    try:
        content = json.loads(read_bytes(path, SIZE_LIMIT))
        if isinstance(content, dict) and content.get("format", FORMAT) != FORMAT:
            raise RefuteError(f"{path} has format {content['format']}. Upgrade refute to read it.")
        return Results.model_validate(content)
    except (ValueError, RecursionError) as error:
        raise RefuteError(f"{path} is not a readable results file: {brief(error)}") from error


def brief(error: Exception) -> str:
    """The first thing wrong with a file, on one line."""
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc'])) or 'content'}: {first['msg']}"


def number(value: float) -> str:
    """About three significant figures, never in exponent form."""
    decimals = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2 if abs(value) >= 1 else 3
    if 1e-9 <= abs(value) < 0.001:  # three decimals would show it as zero
        decimals = 1 - math.floor(math.log10(abs(value)))
    return f"{value:z.{decimals}f}"
