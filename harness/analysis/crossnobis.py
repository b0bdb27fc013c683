"""Geometry of class centroids, with the sampling noise taken out."""

import numpy as np

from refute.harness.support.arrays import Array, ratio


class Centroids:
    """From each sample's mean state, [layers, classes, samples, width].

    A noisy centroid is too far from every other, which bends any curve through them. Inner
    products here pair only different samples, whose noise is independent, so they are unbiased.
    Results are [resamples, layers, ...].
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
        return np.sqrt(np.maximum(self.squared_distances, 0))


def arc_over_chord(distances: Array) -> Array:
    """For points in order along a curve, from their distances [..., points, points]."""
    return ratio(np.diagonal(distances, 1, -2, -1).sum(axis=-1), distances[..., 0, -1])


def pair_correlation(a: Array, b: Array) -> Array:
    """Pearson's r over the distinct pairs in two [..., n, n] matrices."""
    rows, columns = np.triu_indices(a.shape[-1], 1)
    x, y = (m[..., rows, columns] for m in (a, b))
    x, y = x - x.mean(axis=-1, keepdims=True), y - y.mean(axis=-1, keepdims=True)
    return ratio((x * y).sum(axis=-1), np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1)))


def embed(squared_distances: Array, dimensions: int = 3) -> Array:
    """Classical scaling: [points, dimensions]."""
    centring = np.eye(len(squared_distances)) - 1 / len(squared_distances)
    values, vectors = np.linalg.eigh(-centring @ squared_distances @ centring / 2)
    return np.asarray((vectors * np.sqrt(np.maximum(values, 0)))[:, : -dimensions - 1 : -1])


def run_means(states: Array, rows: int) -> dict[str, Array]:
    """The mean of each run of `rows` rows."""
    means = states.reshape(-1, rows, states.shape[1]).mean(axis=1, dtype=np.float64)
    return {"means": means.astype(np.float32)}
