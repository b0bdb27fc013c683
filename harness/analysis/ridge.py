"""Ridge regression (Hoerl & Kennard, 1970), tuned inside the folds by nested cross-validation."""

from itertools import combinations

import numpy as np

from refute.harness.support.arrays import Array

# As multiples of the first component's variance. The largest predicts only the mean.
_PENALTIES = np.geomspace(1e-5, 1e3, 17)
_WIDTHS = (4, 8, 32)


def tuned_ridge(scores: Array, targets: Array, folds: Array) -> dict[str, Array]:
    """`predictions` [items, templates, d], each from a fit that was tuned without its fold.

    It tunes the penalty, and how many of the leading components to keep, so that a wide fit
    finds whatever a narrower one would.

    `scores` is [items, templates, k], `targets` [items, d], and `folds` [items], from 0.
    """
    count, (_, templates, k) = folds.max() + 1, scores.shape
    columns = np.broadcast_to(targets[:, None], (len(targets), templates, targets.shape[1]))
    rows = np.concatenate([scores, np.ones_like(columns[..., :1]), columns], axis=-1)
    by_fold = [rows[folds == fold].reshape(-1, rows.shape[-1]) for fold in range(count)]
    moments = np.stack([own.T @ own for own in by_fold])
    total = moments.sum(axis=0)
    penalties = _PENALTIES * max(scores[..., 0].var(dtype=np.float64), 1e-30)
    widths = [width for width in _WIDTHS if width < k] + [k]

    def every_fit(left_out: list[int]) -> Array:
        kept = total - moments[left_out].sum(axis=0)
        return np.concatenate([_coefficients(kept, k, width, penalties) for width in widths])

    errors = np.zeros((count, len(widths) * len(penalties)))  # of each outer fold's inner folds
    for pair in combinations(range(count), 2):
        fits = every_fit(list(pair))
        for outer, inner in (pair, pair[::-1]):
            gram, cross = moments[inner, : k + 1, : k + 1], moments[inner, : k + 1, k + 1 :]
            errors[outer] += (fits * (gram @ fits - 2 * cross)).sum(axis=(1, 2))
    predictions = np.empty(columns.shape)
    for fold, best in enumerate(errors.argmin(axis=1)):
        predictions[folds == fold] = rows[folds == fold, :, : k + 1] @ every_fit([fold])[best]
    return {"predictions": predictions}


def _coefficients(moments: Array, k: int, width: int, penalties: Array) -> Array:
    """[penalties, k + 1, d], using the first `width` of k features.

    `moments` are the second moments of those k, a constant and the targets.
    """
    means = moments[k] / moments[k, k]
    covariance = moments / moments[k, k] - np.outer(means, means)
    variances, axes = np.linalg.eigh(covariance[:width, :width])
    shrunk = axes.T @ covariance[:width, k + 1 :] / (variances + penalties[:, None])[..., None]
    slopes = np.pad(axes @ shrunk, [(0, 0), (0, k - width), (0, 0)])
    return np.concatenate([slopes, (means[k + 1 :] - means[:k] @ slopes)[:, None]], axis=1)
