"""The verdicts that end a run. A terminal is read from the bottom, so the finding comes last."""

import textwrap
from collections.abc import Iterator

from refute.harness.verdicts.results import Results
from refute.reports import abstract, wording
from refute.reports.outline import Entry, Row, Section, by_reason, sections
from refute.reports.sweeps import sweeps

_VERDICT_WIDTH = 17


def lines(results: Results, width: int) -> list[str]:
    paragraphs = [("", wording.PARTIAL), ("", "")] if results.run.get("partial") else []
    for section in sections(results):
        for subject in section.models:
            paragraphs += _model(section.only(subject), subject)
        paragraphs += _sweeps(section)
    if any(result.checks for result in results.headlines):
        paragraphs.append(("", wording.INTERVALS))
    width = min(max(width, 80), 120)
    return [line for start, text in paragraphs for line in _wrapped(start, text, width)]


def _wrapped(start: str, text: str, width: int) -> list[str]:
    wrapper = textwrap.TextWrapper(width, start, " " * len(start), break_on_hyphens=False)
    return wrapper.wrap(text) or [""]


def _model(section: Section, subject: str) -> Iterator[tuple[str, str]]:
    """Paragraphs, each with what stands to the left of its first line."""
    yield from [("", f"{section.info.title}, on {subject}"), ("", "")]
    for row in [*section.main, *(row for rows in section.others.values() for row in rows)]:
        for entry in row.entries:
            if entry.shown.verdict != "error":
                yield from _entry(row, entry)
    for reason, own in by_reason(e for row in section.rows for e in row.inapplicable).items():
        names = [wording.sentences(e.shown.claim.partition(".")[2], e.variant) for e in own]
        changed = " (changed)" * any(r.ledger == "changed" for entry in own for r in entry.widths)
        yield "  ", f"not applicable{changed}: {', '.join(names)} ({reason})"
    if errors := [result for result in section.headlines if result.verdict == "error"]:
        yield "  ", f"{len(errors)} not measured, because of the error above."
    closing = wording.sentences(abstract.account(section, subject), abstract.scope(section))
    yield from [("", ""), ("", closing), ("", "")]


def _entry(row: Row, entry: Entry) -> Iterator[tuple[str, str]]:
    result = entry.shown
    start = f"  {wording.verdict_words(result)} ".ljust(_VERDICT_WIDTH)
    yield start, f"{row.statement} [{wording.sentences(row.name, result.variant)}]"
    others = wording.by_width([other for other in entry.widths if other is not result])
    widths = f"{others.capitalize()}." if others else ""
    yield " " * len(start), wording.sentences(wording.evidence(result), widths)


def _sweeps(section: Section) -> list[tuple[str, str]]:
    found = [
        ("  ", f"{row.statement} {sweep.words}")
        for row in section.rows
        for sweep in sweeps(section, row)
        if row.is_measured
    ]
    return [("", f"{section.info.title}, over training"), *found, ("", "")] if found else []
