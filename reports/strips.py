"""An interval drawn against its threshold, as on one line of a forest plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from refute.harness.verdicts.results import CheckResult, Result
from refute.reports import wording
from refute.reports.scales import readable_range

# The names that rules give to their levels.
_FLOORS = ("at least", "smallest effect", "lower margin")
_CEILINGS = ("at most", "margin", "level")
_NULL = "no effect"


@dataclass(frozen=True)
class Strip:
    """Positions are percentages of the width. One at 0 or 100 is off the scale."""

    estimate: float
    interval: tuple[float, float]
    wanted: tuple[float, float] | None  # the values that meet the rule
    thresholds: dict[str, float]  # by label
    null: float | None
    published: float | None


def wanted(check: CheckResult) -> tuple[float, float]:
    marks = check.marks
    return (
        next((marks[name] for name in _FLOORS if name in marks), -inf),
        next((marks[name] for name in _CEILINGS if name in marks), inf),
    )


def belies_its_picture(result: Result) -> str:
    """Why a verdict is inconclusive though its interval lies wholly to one side, if it is."""
    check = result.deciding_check
    if check is None or result.verdict != "inconclusive":
        return ""
    if check.verdict != "inconclusive":
        return result.note
    (low, high), (least, most) = check.interval, wanted(check)
    return check.caveat if high < least or low > most else ""


def published_value(result: Result, check: CheckResult) -> float | None:
    """A published number is a value of the claim's first check."""
    is_first = bool(result.checks) and check is result.checks[0]
    return result.comparison.value if result.comparison and is_first else None


def strip(check: CheckResult, result: Result, among: Sequence[Result] = ()) -> Strip:
    """On one scale with those of `among` that were held to the same levels."""
    alike = [(check, result)] + [
        (other, peer)
        for peer in among
        if peer is not result
        and (other := wording.quantity(peer))
        and (other.marks, other.unit) == (check.marks, check.unit)
    ]
    published = [value for c, r in alike if (value := published_value(r, c)) is not None]
    low, high = readable_range(
        [(c.estimate, *c.interval) for c, _ in alike], [*check.marks.values(), *published]
    )

    def at(value: float) -> float:
        return round(min(max(100 * (value - low) / (high - low), 0), 100), 1)

    (least, most), own = wanted(check), published_value(result, check)
    return Strip(
        estimate=at(check.estimate),
        interval=(at(check.interval[0]), at(check.interval[1])),
        wanted=(at(least), at(most)) if check.marks else None,
        thresholds={f"{v:.3g}{check.unit}": at(v) for v in (least, most) if abs(v) < inf},
        null=at(check.marks[_NULL]) if _NULL in check.marks else None,
        published=None if own is None else at(own),
    )
