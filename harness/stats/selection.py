"""Correcting the best of many layers for having been picked.

The largest of several noisy values overstates the largest true value. So errors are simulated for
the contending layers, as correlated as the resamples show them to be. The value is lowered by the
mean error of the layer that wins, and the lower limit is made to hold for all contenders at once.
The upper limit needs no correction.
"""

import numpy as np
from scipy import special

from refute.harness.stats.estimates import TAIL, Estimate, critical
from refute.harness.support.arrays import Array, unit

_DRAWS = 8000


def discount(estimate: Estimate, among: Array | None = None) -> Estimate:
    """The estimate at each layer, corrected as if the highest layer in `among` had been picked."""
    value, reach = estimate.value, estimate.value - estimate.low
    among = np.ones(len(value), bool) if among is None else among
    contenders = among & (reach > 0) & (estimate.high >= estimate.low[among].max())
    if contenders.sum() < 2:
        return estimate
    if estimate.replicates is None:
        mixing = np.eye(contenders.sum())
    else:
        errors = estimate.replicates[:, contenders]
        mixing = np.asarray(np.linalg.qr(unit((errors - errors.mean(axis=0)).T).T, mode="r"))
    draws = np.random.default_rng(0).standard_normal((_DRAWS // 2, len(mixing))) @ mixing
    draws = np.concatenate([draws, -draws])
    error = reach / critical(TAIL, estimate.df)
    winners = (value[contenders] + draws * error[contenders]).argmax(axis=1)
    optimism = draws[np.arange(_DRAWS), winners].mean()
    tail = min(special.ndtr(-np.quantile(draws.max(axis=1), 1 - TAIL)), TAIL)
    lowered = value - optimism * error, value - critical(tail, estimate.df) * error
    return Estimate(*lowered, estimate.high, estimate.replicates, estimate.df)


def highest(estimate: Estimate) -> Estimate:
    """The largest true value over layers, as a single corrected estimate."""
    corrected = discount(estimate)
    return Estimate(corrected.value.max(), corrected.low.max(), corrected.high.max())


def lowest(estimate: Estimate) -> Estimate:
    return -highest(-estimate)
