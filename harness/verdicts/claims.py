"""How a paper and its claims are declared, and what a claim's measurement returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Generic, Literal, TypeVar

from refute.harness.models.registry import KnownModel
from refute.harness.settings import Settings
from refute.harness.stats.rules import Check
from refute.harness.subjects.subject import Subject
from refute.harness.support.arrays import Array
from refute.harness.verdicts.figures import Figure
from refute.harness.verdicts.results import ClaimInfo, PackInfo, Result

Study = TypeVar("Study")


class Where(StrEnum):
    """Where a claim applies, which decides how its layers make one headline."""

    SOME = "some layer"
    EVERY = "every layer"
    FIRST = "the first block"
    LAST = "the last block"
    BEST = "the best layer"  # the finding names it, in `at`
    ACROSS = "across layers"  # only the finding's `overall` checks decide the headline
    OUTPUT = "the output"  # the claim has no layers


@dataclass(frozen=True)
class Published:
    """The paper's own result. `values` has one for each model where the paper gives it."""

    value: str
    models: Sequence[KnownModel] = ()
    values: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Requirement:
    """A precondition at each layer, with the reason to give where it is not met."""

    met: Sequence[bool] | Array
    reason: str


@dataclass(frozen=True)
class Finding:
    """What a claim measured. Each sequence here has one entry for each of `layers`."""

    checks: Sequence[Check] = ()  # all must hold; the first gives the result's estimate
    overall: Sequence[Check] = ()  # single estimates that the headline must also meet
    as_published: Sequence[bool] | Array | bool | None = None  # the paper's literal test
    requires: Requirement | None = None
    measures: Mapping[str, Sequence[Any] | Array] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)  # goes on the headline only
    layers: Sequence[int] | None = None  # default: all that were chosen
    unmeasured: str = "the claim is not measured at this layer"
    at: int | None = None
    where: Where | None = None  # if it is not the claim's own, for this model
    figures: Callable[[], Sequence[Figure]] = tuple
    note: str = ""
    doubt: str = ""  # why these numbers cannot decide the headline, if they cannot


@dataclass(frozen=True, eq=False)
class Pack(Generic[Study]):
    """One paper. `study` wraps a subject in the paper's protocol, and is what its claims get."""

    name: str
    title: str
    study: Callable[[Subject], Study]
    default_model: KnownModel | str
    citation: str = ""
    published_models: Sequence[KnownModel] = ()
    untested: Sequence[str] = ()
    order: Sequence[str] = ()  # claim names, as a report should list them
    about_names: bool = False  # if so, the names' spelling is a control worth running
    block_offset: int | None = None  # add to our layer for the paper's number, if it differs
    # Data that stands in for a model under these settings.
    recordings: Callable[[Settings], Sequence[Subject]] = lambda settings: ()
    # Names the inputs, for the ledger. It starts with "custom" if they are not the paper's.
    inputs: Callable[[Subject], str] = lambda subject: "paper"
    # A remark on how the protocol was run, added to each of the subject's headlines.
    remark: Callable[[Study], str] = lambda study: ""
    # What the paper left open, by name, for measuring how fragile a verdict is.
    choices: Mapping[str, str] = field(default_factory=dict)
    authors_choices: Sequence[str] = ()  # those that are always tried on a published model
    # One model's headlines in plain words.
    summarise: Callable[[Sequence[Result]], str] = lambda headlines: ""

    def claim(
        self,
        statement: str,
        *,
        source: str,
        rule: str,
        where: Where,
        published: Published | None = None,
        threshold: Literal["paper", "ours"] = "ours",
        variants: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> Callable[[Callable[..., Finding]], "Claim"]:
        """Declare `test_name(study, **params)` as a claim, with one verdict for each variant.

        A claim with no `published` result is shown as a test that we added.
        """

        def declare(measure: Callable[..., Finding]) -> Claim:
            info = ClaimInfo(
                pack=self.name,
                statement=statement,
                source=source,
                rule=rule,
                where=where.value,
                threshold=threshold,
                published=published.value if published else None,
            )
            return Claim(self, measure, info, published, variants or {"": {}})

        return declare

    @property
    def info(self) -> PackInfo:
        return PackInfo(
            title=self.title,
            citation=self.citation,
            untested=list(self.untested),
            order=list(self.order),
            block_offset=self.block_offset,
        )


@dataclass(frozen=True, eq=False)
class Claim:
    pack: Pack[Any]
    measure: Callable[..., Finding]
    info: ClaimInfo
    published: Published | None
    variants: Mapping[str, Mapping[str, Any]]

    @property
    def name(self) -> str:
        return self.measure.__name__.removeprefix("test_")

    def test_name(self, variant: str) -> str:
        """As it appears in test ids, and so in the `-k` of a rerun command."""
        return "_".join(filter(None, ["test", self.name, variant]))

    @property
    def id(self) -> str:
        return f"{self.pack.name}.{self.name}"

    @property
    def where(self) -> Where:
        return Where(self.info.where)
