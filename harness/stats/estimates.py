"""Numbers with 95% intervals, and the resampling that gives them.

A statistic is computed under a matrix of weights on the independent units. Row 0 is the data
as observed and the other rows are resamples. All statistics of a study share one matrix, so a
difference between two of them is paired.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
lazy from scipy.stats import binomtest

from refute.harness.errors import RefuteError
from refute.harness.support.arrays import Array, ratio

TAIL = 0.025


@dataclass(frozen=True)
class Estimate:
    """Values with their 95% limits: one for each layer, or a single one.

    Args:
        value, low, high: [layers], or single numbers.
        replicates: [resamples, layers], which say how alike the layers' errors are. Without them,
            the correction for picking a layer takes the errors to be independent.
        df: The degrees of freedom, if the limits come from Student's t.

    Example:
        >>> Estimate.of_mean(accuracy)  # accuracy is [sequences, layers]
    """

    value: Array
    low: Array
    high: Array
    replicates: Array | None = None
    df: float = inf

    def __post_init__(self) -> None:
        for name in ("value", "low", "high"):
            object.__setattr__(self, name, np.atleast_1d(np.asarray(getattr(self, name), float)))
        if self.value.ndim > 1 or not self.value.shape == self.low.shape == self.high.shape:
            raise RefuteError(
                f"An estimate's value and limits have shapes {self.value.shape}, {self.low.shape} "
                f"and {self.high.shape}. Give each of them one number for each layer."
            )
        outside = np.maximum(self.low - self.value, self.value - self.high)
        if (wrong := np.flatnonzero(outside > 1e-9 * np.abs(self.value))).size:
            value, low, high = (part[wrong[0]] for part in (self.value, self.low, self.high))
            raise RefuteError(
                f"An estimate of {value:g} is outside its interval [{low:g}, {high:g}]. Write it "
                "as Estimate(value, low, high)."
            )

    def __getitem__(self, layers: int | slice | Array | list[int]) -> Estimate:
        replicates = None if self.replicates is None else self.replicates[:, layers]
        parts = self.value[layers], self.low[layers], self.high[layers]
        return Estimate(*parts, replicates, self.df)

    def __neg__(self) -> Estimate:
        replicates = None if self.replicates is None else -self.replicates
        return Estimate(-self.value, -self.high, -self.low, replicates, self.df)

    @classmethod
    def exact(cls, value: Array | float) -> Estimate:
        """Values that have no sampling error."""
        return cls(np.asarray(value), np.asarray(value), np.asarray(value))

    @classmethod
    def join(cls, parts: Sequence[Estimate]) -> Estimate:
        """One estimate for each layer, side by side."""
        value, low, high = np.hstack([[part.value, part.low, part.high] for part in parts])
        return cls(value, low, high, df=min(part.df for part in parts))

    @classmethod
    def of_folds(cls, statistic: Array) -> Estimate:
        """From a statistic fitted without each fold in turn, [folds, layers], by the jackknife."""
        return Jackknife(len(statistic)).estimate(np.stack([statistic.mean(axis=0), *statistic]))

    @classmethod
    def of_mean(cls, values: Array) -> Estimate:
        """The mean of independent values, [units, layers].

        Hits and misses get Wilson's interval, since seven hits in seven trials are no certainty.
        """
        given, values = np.asarray(values), np.asarray(values, dtype=float)
        if values.ndim > 2:
            raise RefuteError(f"The values are {values.shape}. They must be [units, layers].")
        jackknife = Jackknife(len(values))
        mean = jackknife.estimate(weighted_mean(jackknife.weights, values))
        if not (given.dtype == bool or (values.any() and np.isin(values, (0, 1)).all())):
            return mean
        shares = [cls.proportion(hits, len(values)) for hits in np.atleast_1d(values.sum(axis=0))]
        low, high = np.reshape([[share.low, share.high] for share in shares], (-1, 2)).T
        return cls(mean.value, low, high, mean.replicates, mean.df)

    @classmethod
    def of_held_out(cls, scores: Array, folds: int) -> Estimate:
        """The mean of cross-validated scores, [units, layers].

        The folds' training sets overlap, so their scores are not independent. This adds the
        correction of Nadeau & Bengio (Inference for the Generalization Error, 2003).
        """
        variance = scores.var(axis=0, ddof=1) / len(scores) * (1 + folds / (folds - 1))
        return cls.student(scores.mean(axis=0), np.sqrt(variance), len(scores) - 1)

    @classmethod
    def student(
        cls, value: Array, error: Array, df: float, replicates: Array | None = None
    ) -> Estimate:
        """From a standard error."""
        half_width = critical(TAIL, df) * error
        return cls(value, value - half_width, value + half_width, replicates, df)

    @classmethod
    def proportion(cls, hits: int, total: int) -> Estimate:
        """A share of independent trials, with Wilson's score interval."""
        limits = binomtest(int(hits), int(total)).proportion_ci(1 - 2 * TAIL, method="wilson")
        return cls(np.array(hits / total), np.array(limits.low), np.array(limits.high))


def critical(tail: float, df: float) -> float:
    """The value that Student's t exceeds with probability `tail`."""
    return float(-special.stdtrit(min(df, 1e9), tail))


def numbered(labels: ArrayLike) -> Array:
    """Labels of any kind as 0, 1, 2, …, in their sorted order."""
    return np.unique(labels, return_inverse=True)[1]


def _units(given: int | ArrayLike) -> tuple[int, Array]:
    labels = np.arange(given) if isinstance(given, int | np.integer) else numbered(given)
    if (count := int(labels.max(initial=-1)) + 1) < 2:
        raise RefuteError("An interval needs at least two independent units.")
    return count, labels


class Bootstrap:
    """Percentile intervals (Efron, 1979), for studies with many units.

    Args:
        units: How many independent units there are, or a label for each observation. Observations
            with one label are resampled together.
        seed: For the resamples.

    Attributes:
        weights: [1 + resamples, observations]. Row 0 is the data as observed.

    Example:
        >>> bootstrap = Bootstrap(len(errors), seed=0)  # errors is [items, layers]
        >>> bootstrap.estimate(weighted_mean(bootstrap.weights, errors))
    """

    def __init__(self, units: int | ArrayLike, seed: int, resamples: int = 1000) -> None:
        count, labels = _units(units)
        counts = np.random.default_rng(seed).multinomial(count, [1 / count] * count, resamples)
        self.weights: Array = np.vstack([np.ones(count), counts])[:, labels]

    def estimate(self, statistic: Array) -> Estimate:
        """From a statistic under each row of `weights`: [1 + resamples] or [..., layers]."""
        statistic = _by_resample(statistic, self.weights)
        value = statistic[0]
        low, high = np.quantile(statistic[1:], [TAIL, 1 - TAIL], axis=0)
        return Estimate(value, np.minimum(low, value), np.maximum(high, value), statistic[1:])


class Jackknife:
    """Leave-one-out t intervals (Tukey, 1958), for few units and for statistics of pairs.

    It is used as `Bootstrap` is. Its `weights` are [1 + units, observations].

    Example:
        >>> jackknife = Jackknife(len(errors))
        >>> jackknife.estimate(weighted_mean(jackknife.weights, errors))
    """

    def __init__(self, units: int | ArrayLike) -> None:
        count, labels = _units(units)
        self.weights: Array = np.vstack([np.ones(count), 1 - np.eye(count)])[:, labels]

    def estimate(self, statistic: Array) -> Estimate:
        """From a statistic under each row of `weights`: [1 + units] or [..., layers]."""
        statistic = _by_resample(statistic, self.weights)
        left_out, df = statistic[1:], len(statistic) - 2
        error = np.sqrt(df * left_out.var(axis=0))
        return Estimate.student(statistic[0], error, df, left_out)


def _by_resample(statistic: ArrayLike, weights: Array) -> Array:
    found = np.atleast_1d(statistic)
    if len(found) != len(weights):
        raise RefuteError(
            f"The statistic has {len(found)} rows, and the weights {len(weights)}. Compute it once "
            "under each row of `weights`."
        )
    return found.reshape(len(found), -1)


def weighted_mean(weights: Array, values: Array) -> Array:
    """The mean under each resample: [resamples, units] and [units, ...] to [resamples, ...]."""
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
