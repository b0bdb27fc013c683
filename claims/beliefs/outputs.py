"""The model's belief: its distribution over the next integer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from refute.claims.beliefs.protocol import INTEGERS, Normal
from refute.harness import Array, ratio


@dataclass
class Outputs:
    """From probabilities [..., 1000]. Each property keeps the leading axes."""

    probabilities: Array

    @cached_property
    def mass(self) -> Array:
        """How much probability fell on integers at all."""
        return np.asarray(self.probabilities.sum(axis=-1, dtype=np.float64))

    @cached_property
    def distribution(self) -> Array:
        return ratio(self.probabilities, self.mass[..., None])

    @cached_property
    def mean(self) -> Array:
        return np.asarray(self.distribution @ INTEGERS)

    @cached_property
    def sd(self) -> Array:
        return np.asarray(
            np.sqrt(np.maximum(self.distribution @ np.square(INTEGERS) - self.mean**2, 0))
        )

    def divergence(self, source: Normal) -> Array:
        """KL(model ‖ source) in nats, with the source's density taken at 0 to 999."""
        log_true = special.log_softmax(-0.5 * np.square((INTEGERS - source.mu) / source.sigma))
        return np.asarray(-special.entr(self.distribution).sum(-1) - self.distribution @ log_true)


def overlap(distributions: Array) -> Array:
    """Bhattacharyya coefficients between the rows of [..., n, 1000]."""
    roots = np.sqrt(distributions)
    return np.asarray(np.clip(roots @ roots.mT, 1e-30, 1))


def intensive_distances(distributions: Array) -> Array:
    """The distances of intensive PCA, up to a constant: √(−log overlap)."""
    return np.sqrt(-np.log(overlap(distributions)))
