"""An interval drawn against its threshold, as on one line of a forest plot."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from refute.harness.verdicts.results import CheckResult, Result
from refute.reports import wording
from refute.reports.outline import grouped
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


class Forest:
    """Strips that go one above another. Checks with the same levels share one scale."""

    def __init__(self, drawn: Iterable[tuple[CheckResult, Result]]) -> None:
        self._ranges = {}
        for levels, alike in grouped(drawn, lambda pair: _levels(pair[0])).items():
            checks = [check for check, _ in alike]
            published = [value for pair in alike if (value := _published(*pair)) is not None]
            self._ranges[levels] = readable_range(checks, [*checks[0].marks.values(), *published])

    @classmethod
    def of_results(cls, results: Iterable[Result]) -> Forest:
        """For the check that decided each."""
        return cls((check, result) for result in results if (check := wording.quantity(result)))

    @classmethod
    def of_checks(cls, result: Result) -> Forest:
        return cls((check, result) for check in result.checks)

    def strip(self, check: CheckResult, result: Result) -> Strip:
        low, high = self._ranges[_levels(check)]

        def at(value: float) -> float:
            return round(min(max(100 * (value - low) / (high - low), 0), 100), 1)

        (least, most), published = wanted(check), _published(check, result)
        return Strip(
            estimate=at(check.estimate),
            interval=(at(check.interval[0]), at(check.interval[1])),
            wanted=(at(least), at(most)) if check.marks else None,
            thresholds={f"{v:.3g}{check.unit}": at(v) for v in (least, most) if abs(v) < inf},
            null=at(check.marks[_NULL]) if _NULL in check.marks else None,
            published=None if published is None else at(published),
        )


def _levels(check: CheckResult) -> tuple[object, ...]:
    return check.unit, *check.marks.items()


def _published(check: CheckResult, result: Result) -> float | None:
    """A published number is a value of the claim's first check."""
    is_first = bool(result.checks) and check is result.checks[0]
    return result.comparison.value if result.comparison and is_first else None
