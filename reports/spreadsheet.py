"""The tables for a spreadsheet: every result, and the headlines alone."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from refute.harness.verdicts.results import Result, Results
from refute.reports import wording
from refute.reports.outline import sections

_WORDS = ("published", "published_value", "measured", "agrees", "evidence")
_ALL_COLUMNS = (
    *("claim", "variant", "model", "source", "revision", "role", "profile", "inputs", "layer"),
    *("at_layer", "verdict", "estimate", "low", "high", "as_published", "reason", "check"),
    *("unit", "needs", "statement", *_WORDS),
)
_HEADLINE_COLUMNS = (
    *("claim", "statement", "variant", "model", "source", "role", "verdict", "check", "estimate"),
    *("low", "high", "unit", "needs", "at_layer", *_WORDS, "revision", "profile", "inputs"),
)


def render_csv(results: Results) -> str:
    """`results.csv`: the headlines, and then the results at single layers."""
    points = [result for result in results.results if result.layer is not None]
    return _table(results, [*_headlines(results), *points], _ALL_COLUMNS)


def render_headlines(results: Results) -> str:
    """The table that the page offers."""
    return _table(results, _headlines(results), _HEADLINE_COLUMNS)


def _headlines(results: Results) -> list[Result]:
    return [r for section in sections(results) for row in section.rows for r in row.results]


def _table(results: Results, rows: Iterable[Result], columns: Sequence[str]) -> str:
    output = io.StringIO()
    output.write("\N{BYTE ORDER MARK}")  # without it, Excel garbles R² and σ
    writer = csv.writer(output)
    writer.writerow(columns)
    for result in rows:
        values = vars(result) | _numbers(result) | _words(results, result)
        writer.writerow(_inert(values.get(column)) for column in columns)
    return output.getvalue()


def _numbers(result: Result) -> dict[str, object]:
    """Earlier releases gave a result its first check's numbers, whichever check decided it."""
    check = wording.quantity(result)
    if check is None:
        return {}
    low, high = check.interval
    numbers = {"estimate": check.estimate, "low": low, "high": high}
    return {**numbers, "check": check.name, "unit": check.unit, "needs": check.rule}


def _words(results: Results, result: Result) -> dict[str, object]:
    if result.layer is not None:
        return {}
    words: dict[str, object] = {"evidence": wording.evidence(result)}
    if info := results.claims.get(result.claim):
        words |= {"statement": info.statement, "published": result.published or info.published}
    if found := result.comparison:
        words |= {"published_value": found.value, "measured": found.measured}
        words["agrees"] = found.agrees
    return words


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value
