"""Geometry of class centroids, with the sampling noise taken out."""

import numpy as np
lazy from sklearn.manifold import ClassicalMDS

from refute.harness.support.arrays import Array, ratio


class Crossnobis:
    """Cross-validated distances between class centroids (Walther et al., NeuroImage, 2016).

    A noisy centroid is too far from every other, which bends any curve through them. Inner
    products here pair only different samples, whose noise is independent, so they are unbiased.
    Features are not whitened. Results are [resamples, layers, ...].

    Args:
        samples: Each sample's mean state, [layers, classes, samples, width].
        weights: [resamples, samples], from a `Jackknife`.

    Example:
        >>> Crossnobis(samples, Jackknife(10).weights).distances  # an RDM for each layer
    """

    def __init__(self, samples: Array, weights: Array) -> None:
        layers, classes, count, _ = samples.shape
        centred = samples - samples.mean(axis=(1, 2), keepdims=True, dtype=np.float64)
        flat = centred.reshape(layers, classes * count, -1)
        products = (flat @ flat.mT).reshape(layers, classes, count, classes, count)
        pairs = weights[:, :, None] * weights[:, None] * (1 - np.eye(count))
        pairs /= pairs.sum(axis=(1, 2), keepdims=True)
        self.gram: Array = np.tensordot(pairs, products, axes=((1, 2), (2, 4)))

    def inner(self, a: Array, b: Array) -> Array:
        """Of two contrasts: weights on the classes that sum to 0."""
        return np.asarray(self.gram @ a @ b)

    def cosine(self, a: Array, b: Array) -> Array:
        lengths = np.maximum(self.inner(a, a), 0) * np.maximum(self.inner(b, b), 0)
        return ratio(self.inner(a, b), np.sqrt(lengths))

    @property
    def squared_distances(self) -> Array:
        """Negative where two classes differ by less than their noise."""
        own = np.diagonal(self.gram, axis1=-2, axis2=-1)
        return np.asarray(own[..., :, None] + own[..., None, :] - 2 * self.gram)

    @property
    def distances(self) -> Array:
        return np.sqrt(self.squared_distances.clip(min=0))


def rdm_correlation(a: Array, b: Array) -> Array:
    """Pearson's r between two dissimilarity matrices [..., n, n], over their distinct pairs.

    This is the comparison of representational similarity analysis (Kriegeskorte et al., 2008).
    It is 0 if either matrix is constant.
    """
    rows, columns = np.triu_indices(a.shape[-1], 1)
    x, y = (m[..., rows, columns] for m in (a, b))
    x, y = x - x.mean(axis=-1, keepdims=True), y - y.mean(axis=-1, keepdims=True)
    return ratio((x * y).sum(axis=-1), np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1)))


def classical_mds(distances: Array, dimensions: int = 3) -> Array:
    """Torgerson's classical scaling of distances [points, points], as [points, dimensions]."""
    with np.errstate(invalid="ignore"):  # a dimension that the points lack is rounding error
        points = ClassicalMDS(dimensions, metric="precomputed").fit_transform(distances)
    return np.asarray(np.nan_to_num(points))
