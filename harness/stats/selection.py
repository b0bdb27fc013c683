"""Allowing for the winner's curse, when the best of many layers is picked.

The largest of several noisy values overstates the largest true value. So errors are simulated for
the contending layers, as correlated as the resamples show them to be, and the lower limit is made
to hold for all of them at once. This is the max-T correction (Westfall & Young, Resampling-Based
Multiple Testing, 1993). The estimate itself is never changed, and the upper limit needs no change.
"""

import numpy as np
from scipy import special

from refute.harness.stats.estimates import TAIL, Estimate, critical
from refute.harness.support.arrays import Array, unit

_DRAWS = 8000


def max_t(estimate: Estimate, among: Array | None = None) -> Estimate:
    """Lower each layer's lower limit, so that it holds even where that layer was picked as highest.

    `Where.SOME` and `Where.EVERY` do this by themselves. Use it for a `Where.BEST` claim whose
    number rises with the one that picked the layer. `among` is a mask of the layers in question.
    """
    value, half_width = estimate.value, estimate.value - estimate.low
    among = np.ones(len(value), bool) if among is None else among
    contenders = among & (half_width > 0) & (estimate.high >= estimate.low[among].max())
    if contenders.sum() < 2:
        return estimate
    if estimate.replicates is None:
        mixing = np.eye(contenders.sum())
    else:
        errors = estimate.replicates[:, contenders]
        mixing = np.asarray(np.linalg.qr(unit((errors - errors.mean(axis=0)).T).T, mode="r"))
    draws = np.random.default_rng(0).standard_normal((_DRAWS // 2, len(mixing))) @ mixing
    largest = np.concatenate([draws, -draws]).max(axis=1)
    tail = min(special.ndtr(-np.quantile(largest, 1 - TAIL)), TAIL)
    low = value - half_width * critical(tail, estimate.df) / critical(TAIL, estimate.df)
    return Estimate(value, low, estimate.high, estimate.replicates, estimate.df)


def highest(estimate: Estimate) -> Estimate:
    """The largest of several values as one estimate, with an interval that allows for the pick."""
    corrected = max_t(estimate)
    value, low, high = corrected.value.max(), corrected.low.max(), corrected.high.max()
    return Estimate(value, low, high, df=estimate.df)


def lowest(estimate: Estimate) -> Estimate:
    """The smallest of several values, as `highest` gives the largest."""
    return -highest(-estimate)
