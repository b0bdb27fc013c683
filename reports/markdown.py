"""`summary.md`, for a CI summary or a pull request."""

import re
from collections.abc import Sequence

from refute.harness.verdicts.results import Results
from refute.reports.wording import PARTIAL, SYMBOLS, grid, grouped, short_number, summary


def escape(text: str) -> str:
    """Text that Markdown shows as it is: no markup, link, mention or table cell can start in it."""
    text = re.sub(r"[\\`*\[\]<>|~$&#!@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return " ".join(text.replace("://", "\\://").split())


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [[escape(cell) for cell in row] for row in (headings, *rows)]
    lines.insert(1, ["---"] * len(headings))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def render_markdown(results: Results) -> str:
    parts = ["# Reproduction report", *([f"**{PARTIAL}**"] if results.run.get("partial") else [])]
    for pack, subjects in grouped(results).items():
        parts.append(f"## {escape(results.packs[pack].title if pack in results.packs else pack)}")
        parts += [
            f"**{escape(s)}.** {escape(summary(results, own))}" for s, own in subjects.items()
        ]
        rows = [
            [title.partition(".")[2]]
            + [f"{SYMBOLS[r.verdict]} {short_number(r)}" if r else "" for r in cells]
            for title, cells in grid(subjects).items()
        ]
        parts.append(table(["claim", *subjects], rows))
    legend = ", ".join(f"{symbol} {name.replace('_', ' ')}" for name, symbol in SYMBOLS.items())
    parts.append(f"{legend}. Each number is the one that decided its verdict.")
    if errors := {result.reason for result in results.headlines if result.verdict == "error"}:
        parts += ["## Errors", "\n".join(f"- Error: {escape(error)}" for error in sorted(errors))]
    return "\n\n".join(parts) + "\n"
