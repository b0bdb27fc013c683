"""The ridge probe (Hoerl & Kennard, 1970), as pure functions of one layer's states.

One eigendecomposition serves every penalty, and gives each penalty's held-out errors with no
refitting. States are widened to float64 a block at a time, so that a layer is held only once.
"""

from collections.abc import Iterator

import numpy as np

from refute.harness import Array

# As multiples of the median feature's variance, since models' states differ in scale by thousands.
PENALTIES = np.logspace(0, 6, 7)
_BLOCK = 2048  # rows


def predict_test(
    states: Array, targets: Array, train: Array, test: Array, penalty: float | None
) -> dict[str, Array]:
    """`predictions` [test, d], from the penalty of least leave-one-out error, unless one is given.

    This is the fit of scikit-learn's `RidgeCV`. `states` is [places, width], `targets` is
    [places, d], and `train` and `test` are row numbers.
    """
    ridge = _Ridge(states, targets, train, penalty)
    errors = np.zeros(len(ridge.shrinkage))
    for rows in _blocks(train):
        scores = ridge.scores(rows)
        leverage = np.square(scores) @ ridge.shrinkage.T + 1 / len(train)
        errors += np.square(ridge.residuals(scores, rows) / (1 - leverage)[..., None]).sum((0, 2))
    best = errors.argmin()
    slopes = ridge.axes @ ridge.slopes[:, best]
    predictions = [ridge.centred(rows) @ slopes + ridge.intercept for rows in _blocks(test)]
    return {"predictions": np.concatenate(predictions)}


def predict_each_group(
    states: Array, targets: Array, rows: Array, groups: Array, penalty: float | None
) -> dict[str, Array]:
    """`predictions` [rows, d], each from a fit to the rows of all the other groups.

    `groups` is [rows]. Each target gets the penalty that serves it best over all the groups.
    """
    ridge = _Ridge(states, targets, rows, penalty)
    residuals = np.empty((len(rows), len(ridge.shrinkage), targets.shape[1]))
    for group in np.unique(groups):
        own = groups == group
        scores = ridge.scores(rows[own])
        in_sample = ridge.residuals(scores, rows[own]).swapaxes(0, 1)
        leverage = scores * ridge.shrinkage[:, None] @ scores.T + 1 / len(rows)
        residuals[own] = np.linalg.solve(np.eye(len(scores)) - leverage, in_sample).swapaxes(0, 1)
    best = np.square(residuals).sum(axis=0).argmin(axis=0)
    return {"predictions": targets[rows] - residuals[:, best, np.arange(len(best))]}


class _Ridge:
    """The fits to some rows under every penalty, along the principal axes of those rows.

    Attributes:
        shrinkage: [penalties, width], one over each axis's sum of squares plus the penalty.
        slopes: [width, penalties, d].
    """

    def __init__(self, states: Array, targets: Array, rows: Array, penalty: float | None) -> None:
        self._states, self._targets = states, targets
        self._mean = sum(states[own].sum(axis=0, dtype=float) for own in _blocks(rows)) / len(rows)
        self.intercept = targets[rows].mean(axis=0)
        width = states.shape[1]
        gram, cross = np.zeros((width, width)), np.zeros((width, targets.shape[1]))
        for own in _blocks(rows):
            block = self.centred(own)
            gram += block.T @ block
            cross += block.T @ targets[own]
        scale = np.median(gram.diagonal()) / len(rows) or 1.0
        penalties = scale * PENALTIES if penalty is None else np.array([penalty])
        squares, self.axes = np.linalg.eigh(gram)
        self.shrinkage = 1 / (squares.clip(0) + penalties[:, None])
        self.slopes = self.shrinkage.T[..., None] * (self.axes.T @ cross)[:, None]

    def centred(self, rows: Array) -> Array:
        return np.asarray(self._states[rows] - self._mean)

    def scores(self, rows: Array) -> Array:
        return np.asarray(self.centred(rows) @ self.axes)

    def residuals(self, scores: Array, rows: Array) -> Array:
        """[rows, penalties, d]."""
        fitted = np.tensordot(scores, self.slopes, axes=1) + self.intercept
        return np.asarray(self._targets[rows, None] - fitted)


def _blocks(rows: Array) -> Iterator[Array]:
    return (rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK))
