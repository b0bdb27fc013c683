"""The uncertainty that comes from keeping only the leading principal components.

Other objects would have given other components. Where the cut falls among components of similar
variance, that decides how much of the signal is kept, and can outweigh all other sampling error.
Refitting the PCA for each resample would take hours, so this uses the influence function of the
PCA (Critchley, Biometrika, 1985). The objects' influences sum to 0, so they widen an interval and
leave its estimate alone.
"""

import numpy as np

from refute.harness.support.arrays import Array, ratio

# Two components can turn into each other by at most π/4, however close their variances are.
_SATURATION = (4 / np.pi) ** 2


class PCAInfluence:
    """Each object's influence on statistics of the leading principal components.

    Args:
        scores: One layer's [objects, rows, all the components that are held].
        components: How many of them the statistic uses.

    Example:
        >>> moments + PCAInfluence(scores, 8).on_moments(values)  # then resample the objects
    """

    def __init__(self, scores: Array, components: int) -> None:
        centred = scores - scores.mean(axis=(0, 1))
        self._means = centred.mean(axis=1, dtype=np.float64)
        self._variances = np.square(centred).mean(axis=(0, 1), dtype=np.float64)
        self._cut = cut = components
        covariances = (centred[..., :cut].mT @ centred[..., cut:]).astype(
            np.float64
        ) / scores.shape[1]
        covariances -= covariances.mean(axis=0)
        gaps = self._variances[:cut, None] - self._variances[cut:]
        noise = np.square(covariances).mean(axis=0) / len(covariances)
        # [objects, kept, dropped]: how far each kept component turns toward each dropped one.
        self._turns = ratio(covariances, np.sqrt(np.square(gaps) + _SATURATION * noise))

    def on_moments(self, values: Array) -> Array:
        """[objects, d, kept]: influence on the mean of `values` times the kept scores."""
        return np.asarray((self._turns @ self._moments(values)[self._cut :]).mT)

    def on_explained(self, targets: Array) -> Array:
        """[objects, d, d]: influence on the targets' covariance that the kept scores explain."""
        slopes = ratio(self._moments(targets), self._variances[:, None])[: self._cut]
        half = self.on_moments(targets) @ slopes
        return np.asarray(half + half.mT)

    def _moments(self, values: Array) -> Array:
        return np.asarray(self._means.T @ values / len(values))
