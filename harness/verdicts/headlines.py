"""From a finding's checks to a verdict at one layer, and from all layers to a headline."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refute.harness.errors import RefuteError
from refute.harness.stats.estimates import Estimate
from refute.harness.stats.rules import WORST_FIRST, Check, Verdict
from refute.harness.stats.selection import max_t
from refute.harness.support.arrays import Array
from refute.harness.verdicts.findings import Where
from refute.harness.verdicts.results import CheckResult


def judged(checks: Sequence[Check], index: int) -> list[CheckResult]:
    return [_judged(check, index) for check in checks]


def _judged(check: Check, index: int) -> CheckResult:
    (value, low, high), rule = check.point(index), check.rule_at(index)
    if not np.isfinite([value, low, high]).all():
        raise RefuteError(f"The measurement of {check.name} is not finite.")
    verdict, caveat, factor = check.verdict(index), "", None
    if rule.judge(value, low, high) == "inconclusive":
        factor = min(rule.data_to_decide(value, low, high), 1e6) if low < high else None
    elif verdict == "inconclusive":
        caveat = check.cannot_refute
        if check.second_opinion and not caveat:
            other = _judged(check.second_opinion, index)
            caveat = f"That is no refutation, since {other.name} is {other.reading}."
    return CheckResult(
        name=check.name,
        estimate=value,
        interval=(low, high),
        unit=check.unit,
        rule=rule.describe(check.unit),
        verdict=verdict,
        caveat=caveat,
        times_the_sample=factor,
        slack=rule.slack(value),
        marks=rule.marks,
    )


def combined(checks: Sequence[CheckResult]) -> Verdict:
    """A claim is as good as its weakest part."""
    return min((check.verdict for check in checks), key=WORST_FIRST.index)


def deciding_layer(
    checks: Sequence[Check], among: Array, where: Where
) -> tuple[int, list[CheckResult]]:
    """The best layer of a `some` claim or the worst of an `every` claim, allowing for the pick."""
    best = where is Where.SOME
    corrected = [_corrected(check, among, best) for check in checks]
    outcomes = {index: judged(corrected, index) for index, wanted in enumerate(among) if wanted}

    def merit(index: int) -> tuple[int, float]:
        found = outcomes[index]
        slack = min(check.slack for check in found if check.rule == found[0].rule)
        return WORST_FIRST.index(combined(found)), slack

    index = (max if best else min)(outcomes, key=merit)
    return index, outcomes[index]


def holds_somewhere(checks: Sequence[Check]) -> bool:
    """Whether the checks would hold as a `Where.SOME` claim, for use as a precondition."""
    everywhere = np.ones(len(checks[0].estimate.value), bool)
    return combined(deciding_layer(checks, everywhere, Where.SOME)[1]) == "holds"


def _corrected(check: Check, among: Array, best: bool) -> Check:
    """Widen each layer's interval on the side to which the pick would push its estimate."""
    estimate = check.estimate
    rules = [check.rule_at(index) for index in range(len(among))]
    # In terms of slack, so that a rule with two sides compares its layers on one scale.
    slack = np.array([rule.slack(v) for rule, v in zip(rules, estimate.value, strict=True)])
    up = np.array([rule.rises(v) for rule, v in zip(rules, estimate.value, strict=True)]) == best
    sign, score = np.where(up, 1.0, -1.0), slack if best else -slack
    below, above = estimate.value - estimate.low, estimate.high - estimate.value
    inward, outward = np.where(up, below, above), np.where(up, above, below)
    replicates = None if estimate.replicates is None else estimate.replicates * sign
    scored = Estimate(
        score, score - inward.clip(0), score + outward.clip(0), replicates, estimate.df
    )
    limit = estimate.value - sign * (score - max_t(scored, among).low)
    low, high = np.where(up, limit, estimate.low), np.where(up, estimate.high, limit)
    return replace(check, estimate=Estimate(estimate.value, low, high))
