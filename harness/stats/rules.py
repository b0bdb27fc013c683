"""The three kinds of rule, each judged on a 95% interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Literal

from refute.harness.stats.estimates import Estimate

Verdict = Literal["holds", "refuted", "inconclusive", "not_applicable", "error"]


def _verdict(*, refuted: bool, holds: bool) -> Verdict:
    return "refuted" if refuted else "holds" if holds else "inconclusive"


@dataclass(frozen=True)
class Bound:
    """Holds if the estimate meets it; refuted if the whole interval misses it."""

    at_least: float = -inf
    at_most: float = inf

    def judge(self, value: float, low: float, high: float) -> Verdict:
        return _verdict(
            refuted=high < self.at_least or low > self.at_most,
            holds=self.at_least <= value <= self.at_most,
        )

    def slack(self, value: float) -> float:
        """How far a value is inside the rule; negative outside it."""
        return min(value - self.at_least, self.at_most - value)

    @property
    def marks(self) -> dict[str, float]:
        limits = {"at least": self.at_least, "at most": self.at_most}
        return {name: limit for name, limit in limits.items() if abs(limit) < inf}

    def describe(self, unit: str) -> str:
        if self.at_most == inf:
            return f"at least {self.at_least:g}{unit}"
        if self.at_least == -inf:
            return f"at most {self.at_most:g}{unit}"
        return f"between {self.at_least:g}{unit} and {self.at_most:g}{unit}"


@dataclass(frozen=True)
class Effect:
    """Refuted if the interval is wholly below `smallest`; else holds if wholly above `null`."""

    smallest: float
    null: float = 0.0

    def judge(self, value: float, low: float, high: float) -> Verdict:
        return _verdict(refuted=high < self.smallest, holds=low > self.null)

    def slack(self, value: float) -> float:
        return value - self.smallest

    @property
    def marks(self) -> dict[str, float]:
        return {"no effect": self.null, "smallest effect": self.smallest}

    def describe(self, unit: str) -> str:
        return f"above {self.null:g}{unit}, by an effect that reaches {self.smallest:g}{unit}"


@dataclass(frozen=True)
class Absence:
    """Holds if the interval is within the margin; refuted if the estimate is beyond it and the
    interval excludes `null`. Noise has no structure either, so state a `Requirement` too."""

    margin: float
    null: float = 0.0
    one_sided: bool = False  # only values above the margin count against the claim

    def judge(self, value: float, low: float, high: float) -> Verdict:
        return _verdict(
            refuted=self.slack(value) < 0 and not low <= self.null <= high,
            holds=min(self.slack(low), self.slack(high)) >= 0,
        )

    def slack(self, value: float) -> float:
        return self.margin - (value if self.one_sided else self.null + abs(value - self.null))

    @property
    def marks(self) -> dict[str, float]:
        lower = {} if self.one_sided else {"lower margin": 2 * self.null - self.margin}
        return {"no effect": self.null, "margin": self.margin, **lower}

    def describe(self, unit: str) -> str:
        if self.one_sided:
            return f"no more than {self.margin:.3g}{unit}"
        return f"within {self.margin - self.null:.3g}{unit} of {self.null:g}"


@dataclass(frozen=True)
class Significant:
    """For a p-value. Failing to reach significance never refutes."""

    level: float = 0.05

    def judge(self, value: float, low: float, high: float) -> Verdict:
        return _verdict(refuted=False, holds=value <= self.level)

    def slack(self, value: float) -> float:
        return self.level - value

    @property
    def marks(self) -> dict[str, float]:
        return {"level": self.level}

    def describe(self, unit: str) -> str:
        return f"at most {self.level:g}"


Rule = Bound | Effect | Absence | Significant

# The smallest effects that count, unless a claim says otherwise.
SHARE = Effect(0.05)  # R², accuracy and shares
CORRELATION = Effect(0.2)
RATIO = Effect(1.1, null=1.0)


@dataclass(frozen=True)
class Check:
    """A named estimate and its rule, or one rule for each layer."""

    name: str
    estimate: Estimate
    rule: Rule | Sequence[Rule]
    unit: str = ""

    def rule_at(self, index: int) -> Rule:
        return self.rule[index] if isinstance(self.rule, Sequence) else self.rule

    def point(self, index: int) -> tuple[float, float, float]:
        estimate = self.estimate
        return float(estimate.value[index]), float(estimate.low[index]), float(estimate.high[index])

    def verdict(self, index: int) -> Verdict:
        return self.rule_at(index).judge(*self.point(index))

    @property
    def holds(self) -> list[bool]:
        return [self.verdict(index) == "holds" for index in range(len(self.estimate.value))]
