"""`summary.md`, for a CI summary or a pull request."""

import re
from collections.abc import Sequence

from refute.harness.verdicts.results import Results
from refute.reports import abstract, wording
from refute.reports.outline import Row, Section, sections
from refute.reports.sweeps import sweeps


def escape(text: str) -> str:
    """Text that Markdown shows as it is: no markup, link, mention or table cell can start in it."""
    text = re.sub(r"[\\`*\[\]<>|~$&#!@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return " ".join(text.replace("://", "\\://").split())


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [[escape(cell) for cell in row] for row in (headings, *rows)]
    lines.insert(1, ["---"] * len(headings))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def render_markdown(results: Results) -> str:
    parts = ["# Reproduction report"]
    parts += [f"**{wording.PARTIAL}**"] if results.run.get("partial") else []
    for section in sections(results):
        parts += _section(section)
    return "\n\n".join([*parts, wording.INTERVALS]) + "\n"


def _section(section: Section) -> list[str]:
    lead = section.lead
    parts = [
        f"## {escape(section.info.title)}",
        f"**On {escape(lead)}.** {escape(abstract.finding(section, lead))}",
        escape(abstract.scope(section)),
        *(f"**Error.** {escape(error)}" for error in abstract.errors(section)),
    ]
    parts += [_claims(section, section.main)] if section.main else []
    for heading, rows in section.others.items():
        parts += _folded(heading, _claims(section, rows))
    skipped = [
        [row.statement, section.label(entry), entry.shown.reason]
        for row in section.rows
        for entry in row.inapplicable
    ]
    if skipped:
        parts += _folded("Not applicable", table(["claim", "model", "reason"], skipped))
    accounts = [
        f"- **{escape(s)}.** {escape(abstract.account(section, s))}" for s in section.models
    ]
    return parts + _folded("Model by model", "\n".join(accounts))


def _folded(heading: str, body: str) -> list[str]:
    return [f"<details><summary>{heading}</summary>", body, "</details>"]


def _claims(section: Section, rows: Sequence[Row]) -> str:
    lines = []
    for row in rows:
        claim = wording.sentences(row.statement, *(sweep.words for sweep in sweeps(section, row)))
        published = (row.info and row.info.published) or ""
        for entry in row.entries:
            result = entry.shown
            variant = wording.variant_words(result)
            ours = "not measured" if result.verdict == "error" else wording.decided_by(result)
            lines.append(
                [
                    claim,
                    section.names[result.subject],
                    f"{wording.SYMBOLS[result.verdict]} {entry.verdict_words}",
                    f"({variant}) {ours}" if variant else ours,
                    wording.agreement(result) or published,
                ]
            )
            claim = published = ""  # said once, beside the first model
    return table(["claim", "model", "verdict", "ours", "published"], lines)
