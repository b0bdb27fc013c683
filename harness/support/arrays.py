"""Array types, and the normalisation that most geometry here starts from."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Tokens = tuple[int, ...]


def ratio(numerator: Array, denominator: Array) -> Array:
    """Elementwise quotient, 0 where the denominator is 0 (a layer whose states are constant)."""
    return np.asarray(numerator / np.where(denominator == 0, np.inf, denominator))


def unit(vectors: Array) -> Array:
    """Scale the last axis to length 1; a zero vector stays zero."""
    return ratio(vectors, np.linalg.norm(vectors, axis=-1, keepdims=True))
