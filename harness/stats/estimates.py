"""Numbers with 95% intervals, and the resampling that gives them.

A statistic is computed under a matrix of weights on the independent units. Row 0 is the data
as observed and the other rows are resamples. All statistics of a study share one matrix, so a
difference between two of them is paired.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isqrt

import numpy as np
from scipy import special

from refute.harness.support.arrays import Array, ratio

TAIL = 0.025


@dataclass(frozen=True)
class Estimate:
    """`value`, `low` and `high` have one entry a layer, or a single entry.

    `replicates` [resamples, layers] say how alike the layers' errors are. Without them, the
    correction for picking a layer takes the errors to be independent.
    """

    value: Array
    low: Array
    high: Array
    replicates: Array | None = None
    df: float = inf

    def __post_init__(self) -> None:
        for name in ("value", "low", "high"):
            object.__setattr__(self, name, np.atleast_1d(np.asarray(getattr(self, name), float)))

    def __getitem__(self, layers: int | slice | Array | list[int]) -> "Estimate":
        replicates = None if self.replicates is None else self.replicates[:, layers]
        parts = self.value[layers], self.low[layers], self.high[layers]
        return Estimate(*parts, replicates, self.df)

    def __neg__(self) -> "Estimate":
        replicates = None if self.replicates is None else -self.replicates
        return Estimate(-self.value, -self.high, -self.low, replicates, self.df)

    @classmethod
    def exact(cls, value: Array | float) -> "Estimate":
        return cls(np.asarray(value), np.asarray(value), np.asarray(value))

    @classmethod
    def join(cls, parts: Sequence["Estimate"]) -> "Estimate":
        """One estimate for each layer, side by side."""
        return cls(*np.hstack([[part.value, part.low, part.high] for part in parts]))

    @classmethod
    def of_folds(cls, statistic: Array) -> "Estimate":
        """From a statistic fitted without each fold in turn, [folds, layers], by the jackknife."""
        return Jackknife(len(statistic)).estimate(np.stack([statistic.mean(axis=0), *statistic]))

    @classmethod
    def of_mean(cls, values: Array) -> "Estimate":
        """The mean of independent values, [units, layers]."""
        jackknife = Jackknife(len(values))
        return jackknife.estimate(weighted_mean(jackknife.weights, values))

    @classmethod
    def of_held_out(cls, scores: Array, folds: int) -> "Estimate":
        """The mean of cross-validated scores, [units, layers].

        The folds' training sets overlap, so their scores are not independent. This adds Nadeau
        and Bengio's allowance for that.
        """
        variance = scores.var(axis=0, ddof=1) / len(scores) * (1 + folds / (folds - 1))
        return cls.student(scores.mean(axis=0), np.sqrt(variance), len(scores) - 1)

    @classmethod
    def student(
        cls, value: Array, error: Array, df: float, replicates: Array | None = None
    ) -> "Estimate":
        """From a standard error."""
        reach = critical(TAIL, df) * error
        return cls(value, value - reach, value + reach, replicates, df)

    @classmethod
    def proportion(cls, hits: int, total: int) -> "Estimate":
        """Wilson's interval."""
        share, spread = hits / total, critical(TAIL, inf) ** 2 / total
        centre = (share + spread / 2) / (1 + spread)
        reach = np.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
        return cls(np.array(share), np.maximum(centre - reach, 0), np.minimum(centre + reach, 1))


def critical(tail: float, df: float) -> float:
    """The value that Student's t exceeds with probability `tail`."""
    return float(-special.stdtrit(min(df, 1e9), tail))


class Bootstrap:
    """Percentile intervals, for studies with many units."""

    def __init__(self, units: int, seed: int, resamples: int = 1000) -> None:
        counts = np.random.default_rng(seed).multinomial(units, [1 / units] * units, resamples)
        self.weights: Array = np.vstack([np.ones(units), counts])

    def estimate(self, statistic: Array) -> Estimate:
        """From a statistic under each row of `weights`: [1 + resamples] or [..., layers]."""
        statistic = statistic.reshape(len(statistic), -1)
        value = statistic[0]
        low, high = np.quantile(statistic[1:], [TAIL, 1 - TAIL], axis=0)
        return Estimate(value, np.minimum(low, value), np.maximum(high, value), statistic[1:])


class Jackknife:
    """Leave-one-out t intervals, for few units and for statistics of pairs of units."""

    def __init__(self, units: int) -> None:
        self.weights: Array = np.vstack([np.ones(units), 1 - np.eye(units)])

    def estimate(self, statistic: Array) -> Estimate:
        statistic = statistic.reshape(len(statistic), -1)
        left_out, df = statistic[1:], len(statistic) - 2
        error = np.sqrt(df * left_out.var(axis=0))
        return Estimate.student(statistic[0], error, df, left_out)


def weighted_mean(weights: Array, values: Array) -> Array:
    """[resamples, units] and [units, ...] to [resamples, ...]."""
    return np.tensordot(ratio(weights, weights.sum(axis=1, keepdims=True)), values, axes=1)


def weighted_median(weights: Array, values: Array) -> Array:
    """The median of all rows of [units, rows] under each resample of the units: [resamples]."""
    # The sorted rows are cut into stretches. One product finds the stretch that has each
    # resample's median, and only that stretch is then walked.
    length = isqrt(values.size)
    order = np.argsort(values, axis=None)
    owners, stretches = order // values.shape[1], np.arange(values.size) // length
    counts = np.zeros((len(values), stretches[-1] + 2))
    np.add.at(counts, (owners, stretches + 1), 1)
    before = weights @ counts.cumsum(axis=1)  # the weight of all earlier stretches
    resamples = np.arange(len(weights))[:, None]

    def middle_row(needed: Array) -> Array:
        stretch = (before[:, 1:] >= needed).argmax(axis=1, keepdims=True)
        ranks = np.minimum(stretch * length + np.arange(length), values.size - 1)
        reached = before[resamples, stretch] + weights[resamples, owners[ranks]].cumsum(axis=1)
        step = (reached >= needed).argmax(axis=1, keepdims=True)
        return np.asarray(values.ravel()[order[ranks[resamples, step][:, 0]]])

    half = before[:, -1:] / 2
    return np.asarray((middle_row(half) + middle_row(half + 0.5)) / 2)  # an even count has two


def weighted_correlation(weights: Array, a: Array, b: Array) -> Array:
    """Pearson's r between two values of each unit, under each resample: [resamples]."""
    a, b = a - a.mean(), b - b.mean()
    x, y, xx, yy, xy = weighted_mean(weights, np.column_stack([a, b, a * a, b * b, a * b])).T
    return ratio(xy - x * y, np.sqrt(np.maximum((xx - x * x) * (yy - y * y), 0)))
