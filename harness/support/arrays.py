"""Array types, and the normalisation that most geometry here starts from."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Tokens = tuple[int, ...]


def as_float32(values: Any) -> Array:
    """A copy of an array, a list, or a torch tensor of any precision on any device."""
    if hasattr(values, "detach"):
        return np.array(values.detach().float().cpu().numpy())
    if isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        return np.stack([as_float32(part) for part in values])
    return np.array(values, dtype=np.float32)


def ratio(numerator: Array, denominator: Array) -> Array:
    """Elementwise quotient, 0 where the denominator is 0 (a layer whose states are constant)."""
    return np.asarray(numerator / np.where(denominator == 0, np.inf, denominator))


def unit(vectors: Array) -> Array:
    """Scale the last axis to length 1; a zero vector stays zero."""
    return ratio(vectors, np.linalg.norm(vectors, axis=-1, keepdims=True))
