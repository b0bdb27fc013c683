"""How well held-out predictions recover positions on a sphere, at each layer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from refute.harness.manifolds.globe import separation
from refute.harness.stats.estimates import weighted_mean, weighted_median
from refute.harness.support.arrays import Array, ratio


@dataclass
class Decoding:
    """Statistics are [resamples, layers], with the observed value in row 0."""

    predictions: Array  # [layers, objects, templates, 3]
    targets: Array  # [objects, 3]
    weights: Array  # [resamples, objects]
    pulls: Array  # [layers, objects, 3, 3]: on what the components explain; see `PCAInfluence`

    @cached_property
    def positions(self) -> Array:
        """[layers, objects, 3]: each object's prediction, averaged over templates."""
        return np.asarray(self.predictions.mean(axis=2))

    @cached_property
    def angles(self) -> Array:
        """[layers, objects, templates]: errors in degrees."""
        return separation(self.predictions, self.targets[:, None])

    @cached_property
    def axis_r2(self) -> Array:
        """[resamples, layers, 3]."""
        residual, total = map(_along_axes, self._moments)
        return np.asarray(1 - residual / total)

    @cached_property
    def r2(self) -> Array:
        """The mean of the three axes' R²."""
        return np.asarray(self.axis_r2.mean(axis=-1))

    @cached_property
    def worst_r2(self) -> Array:
        """R² along the direction that is decoded worst, however the sphere is turned."""
        residual, total = self._moments
        whiten = np.linalg.inv(np.linalg.cholesky(total))
        return np.asarray(1 - np.linalg.eigvalsh(whiten @ residual @ whiten.mT)[..., -1])

    @cached_property
    def median_angle(self) -> Array:
        """The PCA's share of its error is R²'s, at the rate at which the two move together."""
        angle = self.median_angle_of(np.ones(len(self.targets), bool))
        pulled = _along_axes(self._pulled) / _along_axes(self._moments[1])
        r2 = self.r2 - pulled.mean(axis=-1)
        r2 -= r2.mean(axis=0)
        rate = ratio((r2 * angle).sum(axis=0), np.square(r2).sum(axis=0))
        return np.asarray(angle + rate * pulled.mean(axis=-1))

    @property
    def curves(self) -> dict[str, Array]:
        """The observed values at each layer, by name."""
        return {
            "r2": self.r2[0],
            "axis_r2": self.axis_r2[0],
            "median_angle": np.median(self.angles, axis=(1, 2)),
            "mean_angle": self.angles.mean(axis=(1, 2)),
        }

    def median_angle_of(self, objects: Array) -> Array:
        weights = self.weights[:, objects]
        return np.stack([weighted_median(weights, layer[objects]) for layer in self.angles], 1)

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        """Second moments of the residuals and of the centred targets, [resamples, layers, 3, 3]."""
        residuals = self.predictions - self.targets[:, None]
        residual = (residuals.mT @ residuals / residuals.shape[2]).swapaxes(0, 1)
        centred = self.targets - self.targets.mean(axis=0)
        total = centred[:, None, :, None] * centred[:, None, None, :]
        unexplained = weighted_mean(self.weights, residual) - self._pulled
        return unexplained, weighted_mean(self.weights, total)

    @cached_property
    def _pulled(self) -> Array:
        pulled = weighted_mean(self.weights, self.pulls.swapaxes(0, 1))
        pulled[0] = 0  # and not rounding error
        return pulled


def _along_axes(moments: Array) -> Array:
    return np.diagonal(moments, axis1=-2, axis2=-1)


def familywise_p(observed: Array, null: Array) -> Array:
    """For each layer, how often the best layer under a permutation does as well.

    `null` is [permutations, layers]. Layers are put on one scale first, since held-out R² under
    the null is far more negative at some than at others.
    """
    pooled = np.vstack([observed, null])
    scores = (pooled - pooled.mean(axis=0)) / np.maximum(pooled.std(axis=0), 1e-9)
    return np.asarray((scores.max(axis=1)[:, None] >= scores[0] - 1e-6).mean(axis=0))
