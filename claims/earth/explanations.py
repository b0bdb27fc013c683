"""What else explains a probe's predictions? Each statistic is refitted under every resample.

Weights are [resamples, places], as `Bootstrap` gives them.
"""

import numpy as np

from refute.harness import Array, ratio, weighted_mean


def southern_excess(
    weights: Array, predictions: Array, chart: Array, shapes: Array, fitted_to: Array
) -> Array:
    """[resamples]: the south's root-mean-square error, over what the north's noise would give it.

    A probe pulls every prediction toward the mean, so it misses places far from there by more.
    That pull is a linear image of `shapes`, [places, p], fitted to the places in a mask. Unknown
    names go all the way to the mean, so the scatter around that image grows with its distance
    from the mean. The scatter is fitted to the north alone.

    `predictions` and `chart` are [places, 2], with latitude first.
    """
    north, south = weights * (chart[:, 0] >= 0), weights * (chart[:, 0] < 0)
    coefficients, _ = _least_squares(weights * fitted_to, shapes, predictions)
    expected = np.tensordot(coefficients.T, _with_intercept(shapes), axes=(1, 1))
    scatter, pull, remoteness = (
        np.square(expected[0] - other[..., 0]) + np.square(expected[1] - other[..., 1])
        for other in (predictions, chart, predictions.mean(axis=0))
    )
    remoteness -= _each_mean(north, remoteness)
    growth = ratio(_each_mean(north, remoteness * scatter), _each_mean(north, remoteness**2))
    northern_scatter = _each_mean(north, scatter) + growth.clip(0) * remoteness
    even_handed = _each_mean(south, pull + northern_scatter.clip(0))[:, 0]
    observed = weighted_mean(south, np.square(predictions - chart).sum(axis=-1))
    return np.sqrt(ratio(observed, even_handed))


def lead(weights: Array, positions: Array, claimed: Array, rival: Array) -> Array:
    """[resamples]: how much better the claimed coordinates predict decoded positions.

    As in `contest`, it is a share of what the gap would be if the positions were exactly a linear
    image of the claimed ones. So it is 1 for that shape, and 0 for a tie. All are [places, d].
    """
    observed = weights[:1]
    ideal = _with_intercept(claimed) @ _least_squares(observed, claimed, positions)[0][0]
    ours, theirs = (_least_squares(weights, shape, positions)[1] for shape in (claimed, rival))
    return ratio(theirs - ours, _least_squares(observed, rival, ideal)[1])


def _least_squares(weights: Array, shape: Array, targets: Array) -> tuple[Array, Array]:
    """Coefficients [resamples, p + 1, d], with the intercept last, and the mean squared error."""
    design = _with_intercept(shape)
    products = design[:, :, None] * np.hstack([design, targets])[:, None]
    gram, cross = np.split(np.tensordot(weights, products, axes=1), [design.shape[1]], axis=-1)
    coefficients = np.linalg.pinv(gram, hermitian=True) @ cross
    error = weights @ np.square(targets).sum(axis=1) - (coefficients * cross).sum(axis=(1, 2))
    return coefficients, ratio(error, gram[:, -1, -1])


def _each_mean(weights: Array, values: Array) -> Array:
    """[resamples, 1], of values that differ from one resample to the next."""
    return ratio(np.vecdot(weights, values), weights.sum(axis=1))[:, None]


def _with_intercept(columns: Array) -> Array:
    return np.column_stack([columns, np.ones(len(columns))])
