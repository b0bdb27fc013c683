"""The directions in the residual stream along which the items' states follow their coordinates."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from refute.harness.manifolds.decoder import Decoder
from refute.harness.support.arrays import Array


class Subspace:
    """For each item, the slopes of the other items' mean states on their coordinates.

    Its control is the same fit with the coordinates dealt out at random, afresh for each item.

    Args:
        decoder: Has the items, and their states.
        neighbours: [items, items], true where the second is left out of the first one's fit. An
            item's own group always is.
        covariates: [items, k]: what else the states follow, such as the kind of item.

    Example:
        >>> true, shuffled = Subspace(decoder).axes(layer=6, items=np.arange(12))
    """

    def __init__(
        self, decoder: Decoder, neighbours: Array | None = None, covariates: ArrayLike | None = None
    ) -> None:
        self.decoder, count = decoder, len(decoder.names)
        self._neighbours = neighbours
        others = [] if covariates is None else [np.asarray(covariates, dtype=float)]
        self._others = np.column_stack([*others, np.ones(count)])
        self._weights = cache(self._weights_without)

    def axes(self, layer: int, items: Array) -> Array:
        """[2, items, dimensions, width]: the true and the shuffled fit without each of these items.

        A row is how far the state moves for one unit of a coordinate.
        """
        weights = np.stack([self._weights(int(item)) for item in items], axis=1)
        means = self.decoder.means(layer).astype(float)
        return np.tensordot(weights, means - means.mean(axis=0), axes=1)

    def _weights_without(self, item: int) -> Array:
        """[2, dimensions, items]: the least-squares slopes, as weights on the items' states."""
        decoder = self.decoder
        kept = decoder.groups != decoder.groups[item]
        if self._neighbours is not None:
            kept &= ~self._neighbours[item]
        places, dimensions = decoder.coordinates[kept], decoder.coordinates.shape[1]
        shuffled = np.random.default_rng([decoder.subject.settings.seed, 2, item]).permutation(
            places
        )
        weights = np.zeros((2, dimensions, len(kept)))
        for own, coordinates in zip(weights, (places, shuffled), strict=True):
            own[:, kept] = np.linalg.pinv(np.hstack([coordinates, self._others[kept]]))[:dimensions]
        return weights
