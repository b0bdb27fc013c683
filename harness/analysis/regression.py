"""Least squares that leaves out one object or group at a time, without refitting.

The closed form is that of the PRESS residuals (Allen, Technometrics, 1974), in blocks.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from refute.harness.support.arrays import Array

# Where the other objects have less than this share of a direction's variance, what they have is
# the rounding error of float32 states. A fit to that would be extrapolated a thousandfold.
_UNSPANNED = 1e-5


def held_out_fit(features: Array, groups: Array) -> LeaveOneOut | LeaveGroupOut:
    """The faster of the two that serves these features [objects, rows, k]."""
    if groups.max() + 1 == len(groups):
        with suppress(np.linalg.LinAlgError):
            return LeaveOneOut(features)
    return LeaveGroupOut(features, groups)


class LeaveOneOut:
    """For features [objects, rows, k], with an intercept. An object's rows share one target.

    With Q an orthonormal basis of the design and Q_g an object's rows of it, the held-out
    residual is (I − Q_g Q_gᵀ)⁻¹ times the ordinary one. That is linear in the targets, so the
    work done here once serves any number of permutations of them.
    """

    def __init__(self, features: Array) -> None:
        objects, rows, _ = features.shape
        basis = _orthonormal_design(features.reshape(objects * rows, -1))
        basis = basis.reshape(objects, rows, -1)
        spared = np.eye(rows) - basis @ basis.mT
        # This raises LinAlgError if one object has a direction to itself. Use LeaveGroupOut then.
        np.linalg.cholesky(spared - _UNSPANNED * np.eye(rows))
        inverse = np.linalg.inv(spared)
        self._sums = basis.sum(axis=1)  # [objects, p]
        self._own = inverse.sum(axis=2)  # [objects, rows]
        self._shared = inverse @ basis  # [objects, rows, p]

    def predict(self, targets: Array) -> Array:
        """[objects, d] to held-out predictions [objects, rows, d]."""
        fit = self._sums.T @ targets
        residuals = self._own[..., None] * targets[:, None] - self._shared @ fit
        return np.asarray(targets[:, None] - residuals)

    def squared_error(self, targets: Array) -> Array:
        """[objects, d] to the mean held-out squared error of each column, without the rows."""
        fit = self._sums.T @ targets
        flat = self._shared.reshape(-1, len(fit))
        cross = np.einsum("or,orp->op", self._own, self._shared)
        total = (
            np.square(self._own).sum(axis=1) @ np.square(targets)
            - 2 * (fit * (cross.T @ targets)).sum(axis=0)
            + (fit * (flat.T @ flat @ fit)).sum(axis=0)
        )
        return np.asarray(total / len(flat))


class LeaveGroupOut:
    """The same for groups of objects, numbered from 0. Only those in `held` are predicted."""

    def __init__(self, features: Array, groups: Array, held: Array | None = None) -> None:
        objects, rows, _ = features.shape
        basis = _orthonormal_design(features.reshape(objects * rows, -1))
        self._basis = basis.reshape(objects, rows, -1)
        self._sums = self._basis.sum(axis=1)  # [objects, p]
        self._members = [groups == group for group in (np.unique(groups) if held is None else held)]
        own = [self._basis[out].reshape(-1, basis.shape[1]) for out in self._members]
        self._grams = np.stack([rows.T @ rows for rows in own])
        # A direction that only one group has gets no weight in the fit without that group.
        spared, axes = np.linalg.eigh(np.eye(basis.shape[1]) - self._grams)
        self._inverses = axes / np.where(spared > _UNSPANNED, spared, np.inf)[:, None] @ axes.mT

    def predict(self, targets: Array) -> Array:
        """[objects, d] to held-out predictions [objects, rows, d]."""
        predictions = np.zeros((*self._basis.shape[:2], targets.shape[1]))
        for out, (fit, _) in zip(self._members, self._fits(targets), strict=True):
            predictions[out] = self._basis[out] @ fit
        return predictions

    def squared_error(self, targets: Array) -> Array:
        """[objects, d] to the mean held-out squared error of each column, without the rows."""
        objects, rows, _ = self._basis.shape
        total = rows * np.square(targets).sum(axis=0)
        for gram, (fit, own) in zip(self._grams, self._fits(targets), strict=True):
            total += np.einsum("pd,pd->d", fit, gram @ fit - 2 * own)
        return np.asarray(total / (objects * rows))

    def _fits(self, targets: Array) -> Iterator[tuple[Array, Array]]:
        """For each group: the coefficients without it, and its own moments."""
        moments = self._sums.T @ targets
        for out, inverse in zip(self._members, self._inverses, strict=True):
            own = self._sums[out].T @ targets[out]
            yield inverse @ (moments - own), own


def _orthonormal_design(features: Array) -> Array:
    """The intercept, and a basis for the features' span. Redundant columns are dropped."""
    centred = features - features.mean(axis=0, dtype=np.float64)
    variances, vectors = np.linalg.eigh(centred.T @ centred)
    real = variances > 1e-10 * variances[-1]
    spanned = centred @ (vectors[:, real] / np.sqrt(variances[real]))
    return np.column_stack([np.full(len(features), len(features) ** -0.5), spanned])
