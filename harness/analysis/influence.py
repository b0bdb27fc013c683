"""The uncertainty that comes from keeping only the leading principal components.

Other objects would have given other components. Where the cut falls among components of similar
variance, that decides how much of the signal is kept, and can outweigh all other sampling error.
Refitting the PCA for each resample would take hours, so each object's pull on it is worked out
to first order. The pulls sum to 0: they widen an interval and leave its estimate alone.
"""

import numpy as np

from refute.harness.support.arrays import Array, ratio

# Two components can turn into each other by at most π/4, however close their variances are.
_SATURATION = (4 / np.pi) ** 2


class PCAInfluence:
    """One layer's scores [objects, rows, all that are held], cut after `components`."""

    def __init__(self, scores: Array, components: int) -> None:
        centred = scores - scores.mean(axis=(0, 1))
        self._means = centred.mean(axis=1, dtype=np.float64)
        self._variances = np.square(centred).mean(axis=(0, 1), dtype=np.float64)
        self._cut = cut = components
        pulls = (centred[..., :cut].mT @ centred[..., cut:]).astype(np.float64) / scores.shape[1]
        pulls -= pulls.mean(axis=0)
        gaps = self._variances[:cut, None] - self._variances[cut:]
        noise = np.square(pulls).mean(axis=0) / len(pulls)
        # [objects, kept, dropped]: how far each kept component turns toward each dropped one.
        self._turns = ratio(pulls, np.sqrt(np.square(gaps) + _SATURATION * noise))

    def on_moments(self, values: Array) -> Array:
        """[objects, d, kept]: each object's pull on the mean of `values` times the kept scores."""
        return np.asarray((self._turns @ self._moments(values)[self._cut :]).mT)

    def on_explained(self, targets: Array) -> Array:
        """[objects, d, d]: its pull on the targets' covariance that the kept scores explain."""
        slopes = ratio(self._moments(targets), self._variances[:, None])[: self._cut]
        half = self.on_moments(targets) @ slopes
        return np.asarray(half + half.mT)

    def _moments(self, values: Array) -> Array:
        return np.asarray(self._means.T @ values / len(values))
