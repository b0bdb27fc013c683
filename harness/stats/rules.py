"""The kinds of rule, each judged on a 95% interval. What is not decided is inconclusive."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, isfinite
from typing import Literal

from refute.harness.errors import RefuteError
from refute.harness.stats.estimates import Estimate

Verdict = Literal["holds", "refuted", "inconclusive", "not_applicable", "error"]
WORST_FIRST: tuple[Verdict, ...] = ("refuted", "inconclusive", "holds")


def _verdict(*, refuted: bool, holds: bool) -> Verdict:
    return "refuted" if refuted else "holds" if holds else "inconclusive"


def _shrinkage(value: float, limit: float, target: float) -> float:
    """The factor in the sample that brings a limit to the target. Widths fall with its root."""
    return ((limit - value) / (target - value)) ** 2 if target != value else inf


class Rule:
    """By default, a range that the true value must lie in."""

    @property
    def limits(self) -> tuple[float, float]:
        raise NotImplementedError

    @property
    def marks(self) -> dict[str, float]:
        """The rule's levels by name, for drawing."""
        raise NotImplementedError

    def describe(self, unit: str) -> str:
        raise NotImplementedError

    def judge(self, value: float, low: float, high: float) -> Verdict:
        least, most = self.limits
        return _verdict(refuted=high < least or low > most, holds=least <= low and high <= most)

    def slack(self, value: float) -> float:
        """How far a value is inside the rule. It is negative outside it."""
        return min(value - self.limits[0], self.limits[1] - value)

    def data_to_decide(self, value: float, low: float, high: float) -> float:
        """How many times more data would decide it, if the interval shrank around this value."""
        least, most = self.limits
        if self.slack(value) >= 0:
            return max(_shrinkage(value, low, least), _shrinkage(value, high, most))
        return _shrinkage(value, high, least) if value < least else _shrinkage(value, low, most)

    def rises(self, value: float) -> bool:
        """Whether a larger value than this one would suit the rule better."""
        return value - self.limits[0] < self.limits[1] - value


@dataclass(frozen=True)
class Bound(Rule):
    """A threshold. It holds if the whole interval meets it, and is refuted if all of it misses.

    Example:
        >>> Bound(at_least=0.65).judge(0.66, low=0.60, high=0.72)
        'inconclusive'
    """

    at_least: float = -inf
    at_most: float = inf

    def __post_init__(self) -> None:
        if not (self.at_least <= self.at_most and self.marks):
            raise RefuteError(f"{self} tests nothing. Give it at_least, at_most, or a range.")

    @property
    def limits(self) -> tuple[float, float]:
        return self.at_least, self.at_most

    @property
    def marks(self) -> dict[str, float]:
        limits = {"at least": self.at_least, "at most": self.at_most}
        return {name: float(limit) for name, limit in limits.items() if isfinite(limit)}

    def describe(self, unit: str) -> str:
        if self.at_most == inf:
            return f"at least {self.at_least:g}{unit}"
        if self.at_least == -inf:
            return f"at most {self.at_most:g}{unit}"
        if self.at_least == self.at_most:
            return f"exactly {self.at_most:g}{unit}"
        return f"between {self.at_least:g}{unit} and {self.at_most:g}{unit}"


@dataclass(frozen=True)
class Effect(Rule):
    """A positive effect, with its smallest size of interest.

    It holds if the interval is above `null` and the estimate reaches `smallest`. It is refuted if
    the whole interval is below `smallest`.

    Example:
        >>> Effect(0.05).judge(0.08, low=0.02, high=0.14)
        'holds'
    """

    smallest: float
    null: float = 0.0

    def __post_init__(self) -> None:
        if not -inf < self.null <= self.smallest < inf:
            raise RefuteError(
                f"{self} has its smallest effect below no effect. To claim a fall, test -estimate."
            )

    @property
    def limits(self) -> tuple[float, float]:
        return self.smallest, inf

    def judge(self, value: float, low: float, high: float) -> Verdict:
        holds = low > self.null and value >= self.smallest
        return _verdict(refuted=high < self.smallest, holds=holds)

    def data_to_decide(self, value: float, low: float, high: float) -> float:
        if value >= self.smallest:
            return _shrinkage(value, low, self.null)
        return _shrinkage(value, high, self.smallest)

    @property
    def marks(self) -> dict[str, float]:
        return {"no effect": self.null, "smallest effect": self.smallest}

    def describe(self, unit: str) -> str:
        return f"above {self.null:g}{unit}, by an effect that reaches {self.smallest:g}{unit}"


@dataclass(frozen=True)
class Absence(Rule):
    """An equivalence test (Lakens, 2017): no effect as large as the margin.

    It holds if the whole interval is within the margin, and is refuted if all of it is beyond.
    Noise has no structure either, so give the finding a `Requirement` too.

    Args:
        margin: The largest value that still counts as no effect.
        null: The value of no effect, such as 1 for a ratio.
        one_sided: Whether only values above the margin count against the claim.

    Example:
        >>> Absence(0.3).judge(0.35, low=0.25, high=0.45)
        'inconclusive'
    """

    margin: float
    null: float = 0.0
    one_sided: bool = False

    def __post_init__(self) -> None:
        if not isfinite(self.margin) or not (self.one_sided or self.margin >= self.null):
            raise RefuteError(f"{self} needs a finite margin, above the value of no effect.")

    @property
    def limits(self) -> tuple[float, float]:
        return -inf if self.one_sided else 2 * self.null - self.margin, self.margin

    @property
    def marks(self) -> dict[str, float]:
        lower = {} if self.one_sided else {"lower margin": self.limits[0]}
        return {"no effect": self.null, "margin": self.margin, **lower}

    def describe(self, unit: str) -> str:
        if self.one_sided:
            return f"no more than {self.margin:.3g}{unit}"
        return f"within {self.margin - self.null:.3g}{unit} of {self.null:g}"


@dataclass(frozen=True)
class Significant(Rule):
    """For a p-value. Failing to reach significance never refutes."""

    level: float = 0.05

    @property
    def limits(self) -> tuple[float, float]:
        return -inf, self.level

    def judge(self, value: float, low: float, high: float) -> Verdict:
        return _verdict(refuted=False, holds=value <= self.level)

    @property
    def marks(self) -> dict[str, float]:
        return {"level": self.level}

    def describe(self, unit: str) -> str:
        return f"at most {self.level:g}"


# The smallest effects that count, unless a claim says otherwise.
SHARE = Effect(0.05)  # R², accuracy and shares
CORRELATION = Effect(0.2)
RATIO = Effect(1.1, null=1.0)


@dataclass(frozen=True)
class Check:
    """A named estimate, and the rule that it must meet.

    Args:
        name: The quantity, as a report shows it.
        estimate: One value for each layer, or a single one.
        rule: A `Bound`, `Effect` or `Absence`, or a list with one for each layer.
        unit: Shown after each number.
        second_opinion: The same question put to another estimator. A refutation then stands only
            where that one is refuted too, and is otherwise inconclusive.
        cannot_refute: A sentence, if our sample would miss the rule even where the claim is true.

    Example:
        >>> Check("accuracy", Estimate.of_mean(correct), Bound(at_least=0.85))
    """

    name: str
    estimate: Estimate
    rule: Rule | Sequence[Rule]
    unit: str = ""
    second_opinion: Check | None = None
    cannot_refute: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.estimate, Estimate):
            raise RefuteError(
                f"The check {self.name!r} needs an Estimate, which has an interval, and not a "
                f"{type(self.estimate).__name__}. Try Estimate.of_mean(values)."
            )
        count = len(self.estimate.value)
        rules = self.rule if isinstance(self.rule, Sequence) else [self.rule] * count
        if len(rules) != count or not all(isinstance(rule, Rule) for rule in rules):
            raise RefuteError(
                f"The check {self.name!r} needs a rule, such as Bound(at_least=0.5), or a list "
                "with one for each of its values."
            )
        if self.second_opinion and len(self.second_opinion.estimate.value) != count:
            raise RefuteError(f"The check {self.name!r} needs a second opinion of its own length.")

    def seconded(self, other: Check, name: str) -> Check:
        """With another check, shown under this name, as its second opinion."""
        return replace(self, second_opinion=replace(other, name=name))

    def rule_at(self, index: int) -> Rule:
        return self.rule[index] if isinstance(self.rule, Sequence) else self.rule

    def point(self, index: int) -> tuple[float, float, float]:
        estimate = self.estimate
        return float(estimate.value[index]), float(estimate.low[index]), float(estimate.high[index])

    def verdict(self, index: int) -> Verdict:
        verdict, other = self.rule_at(index).judge(*self.point(index)), self.second_opinion
        disputed = self.cannot_refute or (other and other.verdict(index) != "refuted")
        return "inconclusive" if verdict == "refuted" and disputed else verdict

    @property
    def holds(self) -> list[bool]:
        """For each layer by itself, with no allowance for picking one."""
        return [self.verdict(index) == "holds" for index in range(len(self.estimate.value))]
