"""Least squares that leaves one object out at a time, without refitting."""

import numpy as np

from refute.harness.support.arrays import Array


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
        if np.linalg.eigvalsh(spared).min() < 1e-9:
            # A direction that only one object has: without it, a refit gives that direction no
            # weight. A vanishing ridge takes the same limit.
            basis = basis * np.sqrt(1 - 1e-9)
            spared = np.eye(rows) - basis @ basis.mT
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


def leave_groups_out(features: Array, targets: Array, groups: Array, held: Array) -> Array:
    """Predictions [objects, rows, d] for the groups in `held`, each from a fit without it."""
    objects, rows, _ = features.shape
    basis = _orthonormal_design(features.reshape(objects * rows, -1)).reshape(objects, rows, -1)
    moments = basis.sum(axis=1).T @ targets
    predictions = np.zeros((objects, rows, targets.shape[1]))
    for group in held:
        out = groups == group
        flat = basis[out].reshape(-1, basis.shape[2])
        gram = np.eye(basis.shape[2]) - flat.T @ flat
        kept = moments - basis[out].sum(axis=1).T @ targets[out]
        predictions[out] = basis[out] @ np.linalg.lstsq(gram, kept, rcond=1e-9)[0]
    return predictions


def _orthonormal_design(features: Array) -> Array:
    """The intercept, and a basis for the features' span. Redundant columns are dropped."""
    centred = features - features.mean(axis=0, dtype=np.float64)
    variances, vectors = np.linalg.eigh(centred.T @ centred)
    real = variances > 1e-10 * variances[-1]
    spanned = centred @ (vectors[:, real] / np.sqrt(variances[real]))
    return np.column_stack([np.full(len(features), len(features) ** -0.5), spanned])
