"""Ridge regression (Hoerl & Kennard, 1970), tuned inside the folds by nested cross-validation."""

from itertools import combinations

import numpy as np

from refute.harness.support.arrays import Array

# As multiples of the first component's variance. The largest predicts only the mean.
_PENALTIES = np.geomspace(1e-5, 1e3, 17)


def tuned_ridge(scores: Array, targets: Array, folds: Array) -> dict[str, Array]:
    """`predictions` [items, templates, d], each from a fit and a penalty that never saw its fold.

    `scores` is [items, templates, k], `targets` [items, d], and `folds` [items], from 0.
    """
    count, (_, templates, k) = folds.max() + 1, scores.shape
    columns = np.broadcast_to(targets[:, None], (len(targets), templates, targets.shape[1]))
    rows = np.concatenate([scores, np.ones_like(columns[..., :1]), columns], axis=-1)
    by_fold = [rows[folds == fold].reshape(-1, rows.shape[-1]) for fold in range(count)]
    moments = np.stack([own.T @ own for own in by_fold])
    total = moments.sum(axis=0)
    penalties = _PENALTIES * max(scores[..., 0].var(dtype=np.float64), 1e-30)
    errors = np.zeros((count, len(penalties)))  # of each outer fold's inner folds
    for pair in combinations(range(count), 2):
        fits = _coefficients(total - moments[list(pair)].sum(axis=0), k, penalties)
        for outer, inner in (pair, pair[::-1]):
            gram, cross = moments[inner, : k + 1, : k + 1], moments[inner, : k + 1, k + 1 :]
            errors[outer] += (fits * (gram @ fits - 2 * cross)).sum(axis=(1, 2))
    predictions = np.empty(columns.shape)
    for fold, penalty in enumerate(penalties[errors.argmin(axis=1)]):
        (fit,) = _coefficients(total - moments[fold], k, penalty[None])
        predictions[folds == fold] = rows[folds == fold, :, : k + 1] @ fit
    return {"predictions": predictions}


def _coefficients(moments: Array, k: int, penalties: Array) -> Array:
    """[penalties, k + 1, d], from the second moments of k features, a constant and the targets."""
    means = moments[k] / moments[k, k]
    covariance = moments / moments[k, k] - np.outer(means, means)
    variances, axes = np.linalg.eigh(covariance[:k, :k])
    shrunk = axes.T @ covariance[:k, k + 1 :] / (variances + penalties[:, None])[..., None]
    slopes = axes @ shrunk
    return np.concatenate([slopes, (means[k + 1 :] - means[:k] @ slopes)[:, None]], axis=1)
