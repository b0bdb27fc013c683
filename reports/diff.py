"""What changed between two runs, as Markdown that also reads in a terminal."""

from refute.harness.verdicts.results import Result, Results, number
from refute.reports.ledger import rounding
from refute.reports.markdown import table


def render_diff(old: Results, new: Results) -> str:
    before, after = ({r.key: r for r in run.headlines} for run in (old, new))
    sections: dict[str, list[list[str]]] = {}
    for key in before | after:
        was, now = before.get(key), after.get(key)
        if heading := _change(was, now):
            result = now or before[key]
            row = [result.title, result.subject, _state(was, now), _state(now, was)]
            sections.setdefault(heading, []).append(row)
    parts = [
        f"## {heading}\n\n{table(['claim', 'model', 'before', 'after'], rows)}"
        for heading, rows in sorted(sections.items())
    ]
    return "\n\n".join(parts) or f"No change in {len(after)} headlines."


def _change(was: Result | None, now: Result | None) -> str | None:
    if was is None or now is None:
        return "Only in one run"
    if was.verdict != now.verdict:
        return "Changed verdicts"
    if was.estimate is None or now.estimate is None:
        return None
    return "Moved estimates" if abs(now.estimate - was.estimate) > rounding(was.estimate) else None


def _state(result: Result | None, other: Result | None) -> str:
    """With whatever else differs between the two, since that may be the cause."""
    if result is None:
        return "not run"
    words = [result.verdict.replace("_", " ")]
    words += [] if result.estimate is None else [number(result.estimate)]
    for field in ("revision", "profile", "inputs"):
        if other and (value := getattr(result, field)) and value != getattr(other, field):
            words.append(f"({field} {value[:19]})")
    return " ".join(words)
