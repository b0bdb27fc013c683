"""How well held-out predictions recover the items' coordinates, at each layer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from refute.harness.manifolds.globe import separation
from refute.harness.stats.estimates import weighted_mean, weighted_median
from refute.harness.support.arrays import Array, ratio


@dataclass
class Decoding:
    """Held-out predictions, from `Decoder.decoding`, and their statistics.

    Statistics are [resamples, layers], with the observed value in row 0. Pass one, or a difference
    of two, to the decoder's `bootstrap.estimate`. The angles are for circles and spheres.
    """

    predictions: Array  # [layers, objects, templates, d]
    targets: Array  # [objects, d]
    weights: Array  # [resamples, objects]
    influence: Array  # [layers, objects, d, d]: on what the components explain; see `PCAInfluence`

    @cached_property
    def positions(self) -> Array:
        """[layers, objects, d]: each object's prediction, averaged over templates."""
        return np.asarray(self.predictions.mean(axis=2))

    @cached_property
    def angles(self) -> Array:
        """[layers, objects, templates]: errors in degrees."""
        return separation(self.predictions, self.targets[:, None])

    @cached_property
    def axis_r2(self) -> Array:
        """[resamples, layers, d]."""
        residual, total = map(_along_axes, self._moments)
        return np.asarray(1 - residual / total)

    @cached_property
    def r2(self) -> Array:
        """The mean of the axes' R²."""
        return np.asarray(self.axis_r2.mean(axis=-1))

    @cached_property
    def worst_r2(self) -> Array:
        """R² along the direction that is decoded worst, however the axes are turned."""
        residual, total = self._moments
        floor = 1e-9 * np.diag(self.targets.var(axis=0))  # a resample of few items may lie flat
        whiten = np.linalg.inv(np.linalg.cholesky(total + floor))
        return np.asarray(1 - np.linalg.eigvalsh(whiten @ residual @ whiten.mT)[..., -1])

    @cached_property
    def median_angle(self) -> Array:
        """The PCA's share of its error is R²'s, at the rate at which the two move together."""
        angle = self.median_angle_of(np.ones(len(self.targets), bool))
        influenced = _along_axes(self._influenced) / _along_axes(self._moments[1])
        r2 = self.r2 - influenced.mean(axis=-1)
        r2 -= r2.mean(axis=0)
        rate = ratio((r2 * angle).sum(axis=0), np.square(r2).sum(axis=0))
        return np.asarray(angle + rate * influenced.mean(axis=-1))

    @property
    def curves(self) -> dict[str, Array]:
        """The observed values at each layer, by name."""
        curves = {"r2": self.r2[0], "axis_r2": self.axis_r2[0]}
        if np.allclose(np.linalg.norm(self.targets, axis=1), 1):
            curves["median_angle"] = np.median(self.angles, axis=(1, 2))
            curves["mean_angle"] = self.angles.mean(axis=(1, 2))
        return curves

    def median_angle_of(self, objects: Array) -> Array:
        weights = self.weights[:, objects]
        return np.stack([weighted_median(weights, layer[objects]) for layer in self.angles], 1)

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        """Second moments of the residuals and of the centred targets, [resamples, layers, d, d]."""
        residuals = self.predictions - self.targets[:, None]
        residual = (residuals.mT @ residuals / residuals.shape[2]).swapaxes(0, 1)
        centred = self.targets - self.targets.mean(axis=0)
        total = centred[:, None, :, None] * centred[:, None, None, :]
        unexplained = weighted_mean(self.weights, residual) - self._influenced
        return unexplained, weighted_mean(self.weights, total)

    @cached_property
    def _influenced(self) -> Array:
        influenced = weighted_mean(self.weights, self.influence.swapaxes(0, 1))
        influenced[0] = 0  # and not rounding error
        return influenced


def _along_axes(moments: Array) -> Array:
    return np.diagonal(moments, axis1=-2, axis2=-1)
