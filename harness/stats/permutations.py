"""Permutation tests, corrected for looking at every layer."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from refute.harness.stats.estimates import Estimate
from refute.harness.stats.rules import Check, Significant
from refute.harness.support.arrays import Array

PERMUTATIONS = 999


def permutation_test(statistic: Callable[[Array], ArrayLike], items: int, seed: int = 0) -> Check:
    """Test a statistic against relabellings of the items, with p ≤ 0.05 over all layers.

    Use it where the items are a whole set, such as the twelve months. Templates are then no
    independent sample, since each of them shows the same items.

    Args:
        statistic: From an order of the items, [items], to one value for each layer. It gets
            0, 1, 2, … for the real labels. Larger values must favour the claim.
        items: How many items there are.
        seed: For the 999 permutations.

    Example:
        >>> permutation_test(lambda order: [fit(states[n], angles[order]) for n in layers], 12)
    """
    orders = [np.arange(items), *permutations(items, seed)]
    found = np.array([np.atleast_1d(statistic(order)) for order in orders], dtype=float)
    return significance(found[0], found[1:])


def permutations(items: int, seed: int) -> Array:
    """[permutations, items]."""
    ranks = np.tile(np.arange(items), (PERMUTATIONS, 1))
    return np.random.default_rng(seed).permuted(ranks, axis=1)


def significance(observed: Array, null: Array) -> Check:
    return Check("permutation p", Estimate.exact(familywise_p(observed, null)), Significant(0.05))


def familywise_p(observed: Array, null: Array) -> Array:
    """For each layer, how often the best layer under a permutation does as well.

    This is the max-T method (Westfall & Young, Resampling-Based Multiple Testing, 1993). `null`
    is [permutations, layers]. Layers are put on one scale first, since their nulls differ.
    """
    pooled = np.vstack([observed, null])
    spread = pooled.std(axis=0)
    varies = spread > 1e-9 * np.abs(pooled).max(axis=0)
    scores = (pooled - pooled.mean(axis=0)) / np.where(varies, spread, np.inf)
    found = (scores.max(axis=1)[:, None] >= scores[0] - 1e-6).mean(axis=0)
    return np.where(np.isfinite(pooled).all(), found, np.nan)
