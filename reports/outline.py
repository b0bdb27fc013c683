"""What a report says, in what order: a section for each paper, and a row for each claim."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

from refute.harness.verdicts.results import CONTROLS, ClaimInfo, PackInfo, Result, Results
from refute.reports import wording

_STRONGEST_FIRST = ("holds", "inconclusive", "refuted", "error", "not_applicable")
_STAND_INS = 3  # main claims, for a pack that names none


class Standing(IntEnum):
    """What a result can say about its paper, from the most to the least."""

    REPRODUCTION = 0
    GENERALISATION = 1
    OWN_INPUTS = 2
    CONTROL = 3

    @classmethod
    def of(cls, result: Result) -> Standing:
        if result.source in CONTROLS:
            return cls.CONTROL
        if result.inputs.startswith("custom"):
            return cls.OWN_INPUTS
        return cls.REPRODUCTION if result.role == "reproduction" else cls.GENERALISATION


@dataclass(frozen=True)
class Entry:
    """One claim on one model. `widths` are its results, if it was tested at several, or the one."""

    widths: list[Result]

    @cached_property
    def shown(self) -> Result:
        """The width at which the claim did best. The others' verdicts always go beside it."""

        def weakness(result: Result) -> tuple[int, int]:
            unmet = sum(check.verdict != "holds" for check in result.checks)
            return _STRONGEST_FIRST.index(result.verdict), unmet

        return min(reversed(self.widths), key=weakness)  # of equals, the widest

    @property
    def variant(self) -> str:
        """What tells it from the claim's other entries on this model, if it has any."""
        return "" if _width(self.shown) else wording.variant_words(self.shown)

    @property
    def verdict_words(self) -> str:
        if len(self.widths) == 1:
            return wording.verdict_words(self.shown)
        return wording.by_width(sorted(self.widths, key=lambda r: r.verdict != self.shown.verdict))


@dataclass(frozen=True)
class Row:
    """One claim. `results` are its headlines, model by model."""

    id: str
    info: ClaimInfo | None
    results: list[Result]

    @property
    def name(self) -> str:
        return self.id.partition(".")[2]

    @property
    def statement(self) -> str:
        return self.info.statement if self.info else self.id

    @cached_property
    def entries(self) -> list[Entry]:
        """Those that apply."""
        return [entry for entry in self._folded if entry.shown.verdict != "not_applicable"]

    @property
    def inapplicable(self) -> list[Entry]:
        return [entry for entry in self._folded if entry.shown.verdict == "not_applicable"]

    @property
    def is_measured(self) -> bool:
        return any(entry.shown.verdict != "error" for entry in self.entries)

    def controls_of(self, result: Result) -> list[Result]:
        """The same test on that model untrained, and on the names' spelling."""
        return [
            other
            for other in self.results
            if other.source in CONTROLS
            and result.source not in CONTROLS
            and other.variant == result.variant
            and (other.model == result.model or other.source == "spelling")
        ]

    @cached_property
    def _folded(self) -> list[Entry]:
        def fold(result: Result) -> tuple[str, str]:
            return result.subject, "" if _width(result) else result.variant

        return [Entry(sorted(own, key=_width)) for own in grouped(self.results, fold).values()]


class Section:
    """One pack's headlines. Models of higher standing come first, and then the larger ones."""

    def __init__(self, results: Results, pack: str, headlines: Sequence[Result]) -> None:
        self.name, self._results = pack, results
        self.info = results.packs.get(pack) or PackInfo(title=pack)
        models = grouped(headlines, lambda result: result.subject)
        self.models = dict(sorted(models.items(), key=lambda item: self._rank(item[1])))
        self.headlines = [result for own in self.models.values() for result in own]
        order = {f"{pack}.{name}": index for index, name in enumerate(self.info.order)}
        claims = grouped(self.headlines, lambda result: result.claim)
        self.rows = [
            Row(claim, results.claims.get(claim), claims[claim])
            for claim in sorted(claims, key=lambda claim: order.get(claim, len(order)))
        ]

    def facts(self, subject: str) -> dict[str, Any]:
        return self._results.subjects.get(subject, {})

    def only(self, subject: str) -> Section:
        return Section(self._results, self.name, self.models[subject])

    @cached_property
    def names(self) -> dict[str, str]:
        """Each model without its publisher, unless that is what tells two apart."""
        short = {subject: subject.rpartition("/")[2] or subject for subject in self.models}
        uses = Counter(short.values())
        return {subject: name if uses[name] == 1 else subject for subject, name in short.items()}

    def label(self, entry: Entry) -> str:
        name = self.names[entry.shown.subject]
        return f"{entry.variant} on {name}" if entry.variant else name

    @cached_property
    def main(self) -> list[Row]:
        """The claims that answer the paper's question, and any that meet a published number."""
        measured = {row.name: row for row in self.rows if row.is_measured}
        names = [name for name in self.info.main if name in measured] or [*measured][:_STAND_INS]
        names += [name for name, row in measured.items() if any(r.comparison for r in row.results)]
        return [measured[name] for name in dict.fromkeys(names)]

    @cached_property
    def others(self) -> dict[str, list[Row]]:
        """The remaining claims that apply, under their headings."""
        main = {row.id for row in self.main}
        rest = [row for row in self.rows if row.entries and row.id not in main]
        added = [row for row in rest if row.info and not row.info.published]
        papers = [row for row in rest if not row.info or row.info.published]
        ours = "Tests that we added" if self.has_a_paper else "Other claims"
        headed = {"The paper's other claims": papers, ours: added}
        return {heading: rows for heading, rows in headed.items() if rows}

    @property
    def inapplicable(self) -> list[Row]:
        """The claims that apply to none of the models."""
        return [row for row in self.rows if not row.entries]

    @property
    def has_a_paper(self) -> bool:
        return any(row.info and row.info.published for row in self.rows)

    @cached_property
    def lead(self) -> str:
        """The model that the section opens with. How its claims came out plays no part."""
        first = [entry.shown for row in self.main[:1] for entry in row.entries]
        measured = [result.subject for result in first if result.verdict != "error"]

        def rank(subject: str) -> tuple[int, int, int]:
            standing, size, step = self._rank(self.models[subject])
            return standing, size, -step

        return min(measured or self.models, key=rank)

    def _rank(self, own: list[Result]) -> tuple[int, int, int]:
        facts = self.facts(own[0].subject)
        return min(map(Standing.of, own)), -(facts.get("parameters") or 0), facts.get("step") or 0


def _width(result: Result) -> int:
    """Its number of principal components, if that is all that its variant sets. Otherwise 0."""
    width = result.params.get("components")
    return width if isinstance(width, int) and len(result.params) == 1 else 0


def sections(results: Results) -> list[Section]:
    """In the order in which the packs were run."""
    packs = grouped(results.headlines, lambda result: result.pack)
    return [Section(results, pack, headlines) for pack, headlines in packs.items()]


def by_reason(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    return grouped(entries, lambda entry: entry.shown.reason)


def grouped[Item, Key](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
