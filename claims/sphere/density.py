"""Appendix D.2: which principal components hold the sky, and which hold the object's type."""

import numpy as np

from refute.harness import Array, Atlas, Jackknife, ratio


def whitened(values: Array) -> Array:
    """[objects, d] with mean 0 and identity covariance."""
    centred = values - values.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(values))
    return ratio(centred @ axes, np.sqrt(np.maximum(variances, 0)))


def density(atlas: Atlas, values: Array, *, scaled: bool = False) -> Array:
    """[layers, components]: the sum of squared covariances with the whitened `values`.

    Each component has variance 1, or with `scaled` only the first has.
    """
    covariances = whitened(values).T @ _object_scores(atlas, scaled) / len(values)
    return np.asarray(np.square(covariances).sum(axis=1))


def unbiased_share(atlas: Atlas, components: int, jackknife: Jackknife) -> Array:
    """[resamples, layers]: the share of the sky's variance in the leading components.

    A squared covariance is positive even for noise, and more so in late layers, where objects
    differ more. Leaving out each object's product with itself removes that.
    """
    sky = whitened(atlas.places.vectors)
    scores = _object_scores(atlas, scaled=False)[..., :components]
    products = np.einsum("ok,loi->olki", sky, scores).reshape(len(sky), len(scores), -1)
    sums = np.tensordot(jackknife.weights, products, axes=1)
    own = jackknife.weights @ np.square(products).sum(axis=2)
    count = jackknife.weights.sum(axis=1, keepdims=True)
    return np.asarray((np.square(sums).sum(axis=2) - own) / (count * (count - 1)) / 3)


def _object_scores(atlas: Atlas, scaled: bool) -> Array:
    def summarise() -> tuple[Array, Array]:
        parts = [(s.mean(axis=1, dtype=np.float64), s.std(axis=(0, 1))) for s in atlas.by_layer()]
        means, spreads = map(np.stack, zip(*parts, strict=True))
        return means, spreads[:, None]

    means, spread = atlas.subject.once((atlas, "object scores"), summarise)
    return ratio(means, spread[..., :1] if scaled else spread)
