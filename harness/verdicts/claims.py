"""How a paper and its claims are declared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from refute.harness.models.registry import KnownModel
from refute.harness.settings import Settings
from refute.harness.subjects.subject import Subject
from refute.harness.support.digests import digest, file_digest
from refute.harness.verdicts.findings import Finding, Where
from refute.harness.verdicts.results import ClaimInfo, Comparison, PackInfo, Result
from refute.harness.verdicts.samples import Sample


@dataclass(frozen=True)
class PublishedValue:
    """A number from a paper, which a reproduction sets beside the claim's first check.

    Args:
        value: As the paper gives it.
        precision: The two agree if they are no farther apart than this. It is 0 for a count.
        reading: Where and how it was read.

    Example:
        >>> PublishedValue(0.557, precision=0.02, reading="read off Figure 2a")
    """

    value: float
    precision: float
    reading: str

    def __str__(self) -> str:
        return f"{self.value:g} ({self.reading})"

    def beside(self, measured: float) -> Comparison:
        agrees = abs(measured - self.value) <= self.precision + 1e-9
        return Comparison(**asdict(self), measured=measured, agrees=agrees)


@dataclass(frozen=True)
class Published:
    """The paper's own result for one claim. On its `models`, a verdict is a reproduction.

    `values` has the result for each model, by hub id, where the paper gives one: in words, or as a
    `PublishedValue`.

    Example:
        >>> Published("accuracy 0.88", [KnownModel("openai-community/gpt2", "main", 12)])
    """

    value: str
    models: Sequence[KnownModel] = ()
    values: Mapping[str, str | PublishedValue] = field(default_factory=dict)


@dataclass(frozen=True)
class Paper:
    """Facts about a pack's source.

    Args:
        models: The models that it was published on, which `--model=paper` runs.
        untested: What it says and the pack does not test, a sentence each.
        block_offset: Add this to our layer to get the paper's number for it.
        choices: Those of the pack's `choices` that the authors made, and we did not. They are
            always tried on a published model.
        float32: Whether the authors ran their model in float32. A reproduction then does too,
            unless `--dtype` is given.
    """

    models: Sequence[KnownModel] = ()
    untested: Sequence[str] = ()
    block_offset: int | None = None
    choices: Sequence[str] = ()
    float32: bool = False


@dataclass(frozen=True)
class Option:
    """A pack's own command-line option. Its text is then `subject.settings.options[name]`.

    Args:
        name: As in `--name=VALUE`.
        help: What `--help` says of it.
        metavar: What `--help` calls its value.
        subjects: For an option that names recorded data: makes the subjects that stand in for a
            model, from the run's settings.

    Example:
        >>> Option("objects", "your own sky catalogue (CSV)")
    """

    name: str
    help: str
    metavar: str = "FILE"
    subjects: Callable[[Settings], Sequence[Subject]] | None = None


@dataclass(frozen=True, eq=False)
class Pack[Study]:
    """A set of claims that share a protocol, usually those of one paper.

    Args:
        name: One word. It starts each claim's id, and `-k` selects by it.
        title: The heading in a report.
        study: Wraps a subject in the protocol. Each claim receives what it returns.
        default_model: What runs when no `--model` is given.
        citation: The source, as a report shows it.
        paper: Facts about that source.
        options: The pack's own command-line options.
        inputs: Names the inputs for the ledger, starting with "custom" if they are not the paper's.
            By default they are "paper", unless one of the pack's options is given. "none" says
            that this run has no inputs for the pack, so that it reproduces nothing.
        choices: What the protocol leaves open, by name. `--fragility` tries each in turn, as
            `subject.settings.choice`.
        about_names: Whether `--controls` should also run the names' spelling as a subject.
        sample: Says, from the study, how many independent units its intervals rest on.
        order: Claim names, as a report should list them.
        main: The few claims that answer the paper's question, for the top of a report. The first
            one's first figure is the pack's main figure.
        summarise: Puts one model's headlines in plain words.
        deviations: Says, from the study, how the protocol had to be changed for its subject.

    Example:
        >>> DAYS = Pack("days", "Weekdays", lambda subject: subject, "openai-community/gpt2")
    """

    name: str
    title: str
    study: Callable[[Subject], Study]
    default_model: KnownModel | str
    citation: str = ""
    paper: Paper = field(default_factory=Paper)
    options: Sequence[Option] = ()
    inputs: Callable[[Subject], str] | None = None
    choices: Mapping[str, str] = field(default_factory=dict)
    about_names: bool = False
    order: Sequence[str] = ()
    summarise: Callable[[Sequence[Result]], str] = lambda headlines: ""
    deviations: Callable[[Study], str] = lambda study: ""
    sample: Callable[[Study], Sample] | None = None
    main: Sequence[str] = ()

    def claim(
        self,
        statement: str,
        *,
        source: str | None = None,
        rule: str | None = None,
        where: Where | None = None,
        published: Published | None = None,
        threshold: Literal["paper", "ours"] = "ours",
        variants: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> Callable[[Callable[..., Finding]], Claim]:
        """Declare a function `test_name(study, **parameters)` that returns a `Finding`.

        Args:
            statement: The claim, in a sentence.
            source: Where it is made.
            rule: What its checks demand, in words.
            where: The layers at which it applies.
            published: The paper's result. Without one, it is shown as a test that we added.
            threshold: Whether the rule's number is the paper's own.
            variants: Parameters by name, as in `{"top8": {"components": 8}}`. Each gets a verdict.
        """
        # A slip here must not stop the import of a file that has other claims in it.
        needs = {
            "source= where it is made": source is not None,
            "rule= what its checks demand, in words": rule is not None,
            "where= a member of Where, such as Where.SOME": isinstance(where, Where),
            "published= a Published(...), or nothing": isinstance(published, Published | None),
            "threshold= 'paper' or 'ours'": threshold in ("paper", "ours"),
            "variants= a dict of dicts, as in {'top8': {'components': 8}}": _are_variants(variants),
        }
        slips = [f"Give the claim {need}." for need, met in needs.items() if not met]
        if slips or where is None:
            where, published, threshold, variants = Where.OUTPUT, None, "ours", None
        info = ClaimInfo(
            pack=self.name,
            statement=str(statement),
            source=str(source),
            rule=str(rule),
            where=where.value,
            threshold=threshold,
            published=str(published.value) if published else None,
        )
        named = variants or {"": {}}
        return lambda measure: Claim(self, measure, info, published, named, " ".join(slips))

    def name_inputs(self, subject: Subject) -> str:
        """What tells this run's inputs from others in the ledger. A file counts by its content."""
        if self.inputs:
            return str(self.inputs(subject))
        given = subject.settings.options
        values = {
            option.name: given[option.name] for option in self.options if option.name in given
        }
        contents = [
            [name, file_digest(Path(value)) if Path(str(value)).is_file() else str(value)]
            for name, value in sorted(values.items())
        ]
        return f"custom-{digest(contents)[:8]}" if contents else "paper"

    @property
    def info(self) -> PackInfo:
        return PackInfo(
            title=self.title,
            citation=self.citation,
            untested=list(self.paper.untested),
            order=list(self.order),
            main=list(self.main),
            block_offset=self.paper.block_offset,
        )


def _are_variants(given: object) -> bool:
    if not isinstance(given, Mapping):
        return given is None
    return all(isinstance(k, str) and isinstance(v, Mapping) for k, v in given.items())


@dataclass(frozen=True, eq=False)
class Claim:
    """What `Pack.claim` turns a function into. pytest collects it, and `evaluate` takes it."""

    pack: Pack[Any]
    measure: Callable[..., Finding]
    info: ClaimInfo
    published: Published | None
    variants: Mapping[str, Mapping[str, Any]]
    slip: str = ""  # what is wrong with its declaration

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
