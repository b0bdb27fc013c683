"""Spending the error rate over several looks at a growing sample (Lan & DeMets, 1983).

The first look may spend half of the 5%, the second a quarter, and so on. However many looks are
taken, and whenever they stop, all their intervals hold together at least 95% of the time.
"""

from dataclasses import replace

from refute.harness.stats.estimates import TAIL, Estimate, critical
from refute.harness.stats.rules import Check, Significant


def at_look(check: Check, look: int) -> Check:
    """The check with its interval widened, or its level lowered, for a look counted from 0."""
    share, estimate = 0.5 ** (look + 1), check.estimate
    wider = critical(TAIL * share, estimate.df) / critical(TAIL, estimate.df)
    low, high = (
        estimate.value + wider * (e - estimate.value) for e in (estimate.low, estimate.high)
    )
    rule = check.rule
    return replace(
        check,
        estimate=Estimate(estimate.value, low, high, estimate.replicates, estimate.df),
        rule=Significant(rule.level * share) if isinstance(rule, Significant) else rule,
        second_opinion=check.second_opinion and at_look(check.second_opinion, look),
    )
