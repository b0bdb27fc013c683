"""From a finding's checks to a verdict at one layer, and from all layers to a headline."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refute.harness.errors import RefuteError
from refute.harness.stats.estimates import Estimate
from refute.harness.stats.rules import Bound, Check, Verdict
from refute.harness.stats.selection import discount
from refute.harness.support.arrays import Array
from refute.harness.verdicts.findings import Where
from refute.harness.verdicts.results import CheckResult

_WORST_FIRST: tuple[Verdict, ...] = ("refuted", "inconclusive", "holds")


def judged(checks: Sequence[Check], index: int) -> list[CheckResult]:
    results = []
    for check in checks:
        (value, low, high), rule = check.point(index), check.rule_at(index)
        if not np.isfinite([value, low, high]).all():
            raise RefuteError(f"The measurement of {check.name} is not finite.")
        verdict = check.verdict(index)
        crossed = isinstance(rule, Bound) and min(rule.slack(low), rule.slack(high)) < 0
        results.append(
            CheckResult(
                name=check.name,
                estimate=value,
                interval=(low, high),
                unit=check.unit,
                rule=rule.describe(check.unit),
                verdict=verdict,
                marginal=verdict == "holds" and crossed,
                slack=rule.slack(value),
                marks={} if isinstance(check.rule, Sequence) else rule.marks,
            )
        )
    return results


def combined(checks: Sequence[CheckResult]) -> Verdict:
    """A claim is as good as its weakest part."""
    return min((check.verdict for check in checks), key=_WORST_FIRST.index)


def deciding_layer(
    checks: Sequence[Check], among: Array, where: Where
) -> tuple[int, list[CheckResult]]:
    """The best layer of a `some` claim or the worst of an `every` claim, corrected for the pick."""
    best = where is Where.SOME
    corrected = [_corrected(check, among, best) for check in checks]
    outcomes = {index: judged(corrected, index) for index, wanted in enumerate(among) if wanted}

    def merit(index: int) -> tuple[int, float]:
        slack = checks[0].rule_at(index).slack(checks[0].point(index)[0])
        return _WORST_FIRST.index(combined(outcomes[index])), slack

    index = (max if best else min)(outcomes, key=merit)
    return index, outcomes[index]


def holds_somewhere(checks: Sequence[Check]) -> bool:
    """Whether the checks would hold as a `Where.SOME` claim, for use as a precondition."""
    everywhere = np.ones(len(checks[0].estimate.value), bool)
    return combined(deciding_layer(checks, everywhere, Where.SOME)[1]) == "holds"


def _corrected(check: Check, among: Array, best: bool) -> Check:
    """Discount each layer in the direction in which the pick would flatter it."""
    estimate = check.estimate
    rules = [check.rule_at(index) for index in range(len(among))]
    rising = [r.slack(v + 1e-9) > r.slack(v) for r, v in zip(rules, estimate.value, strict=True)]
    up = np.array(rising) == best
    # In terms of slack, so that a rule with two sides compares its layers on one scale.
    sign = np.where(up, 1.0, -1.0)
    slack = np.array([r.slack(v) for r, v in zip(rules, estimate.value, strict=True)])
    score = slack if best else -slack
    below, above = estimate.value - estimate.low, estimate.high - estimate.value
    scored = Estimate(
        score,
        score - np.where(up, below, above),
        score + np.where(up, above, below),
        None if estimate.replicates is None else estimate.replicates * sign,
        estimate.df,
    )
    discounted = discount(scored, among)
    value = estimate.value + sign * (discounted.value - score)
    limit = estimate.value + sign * (discounted.low - score)
    low, high = np.where(up, limit, estimate.low), np.where(up, estimate.high, limit)
    return replace(check, estimate=Estimate(value, low, high))
