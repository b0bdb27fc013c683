"""Captured states, read a layer at a time, and what is derived from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refute.harness.cache.derived import derived
from refute.harness.cache.store import ActivationCache, Arrays, Damaged, Provenance
from refute.harness.support.arrays import Array


class States:
    """The residual stream at every layer: `states[layer]` is a float32 array, [prompts, width].

    `Subject.forward` may add axes between those two. Layer 0 is the embedding.

    Args:
        layers: One array for each layer. States made this way are held in memory.

    Example:
        >>> States(np.zeros((3, 10, 64)))[2].shape
        (10, 64)
    """

    def __init__(self, layers: Sequence[Array] | Array) -> None:
        self._layers = layers

    def __getitem__(self, layer: int) -> Array:
        return np.asarray(self._layers[layer], dtype=np.float32)

    def derive(self, function: Callable[..., Arrays], layer: int, **arguments: Any) -> Arrays:
        """Return `function(states[layer], **arguments)`, a dict of arrays.

        A model's states keep the result for later runs, if the function's code and all that it
        reads can be fingerprinted. Otherwise it is computed each time.
        """
        return function(self[layer], **arguments)

    def followed_by(self, other: States) -> States:
        """These prompts' states and then the other's, as one. Nothing is read until it is used.

        Parts that are captured apart are stored apart, so changing one leaves the other cached.

        Example:
            >>> subject.states(cities).followed_by(subject.states(lakes))[8]
        """
        return _Joined(self, other)


class _Joined(States):
    def __init__(self, *parts: States) -> None:
        self._parts = parts

    def __getitem__(self, layer: int) -> Array:
        return np.concatenate([part[layer] for part in self._parts])


@dataclass
class CachedStates(States):
    """A layer's rows are the concatenation of one tensor from each of one or more files."""

    cache: ActivationCache
    places: Sequence[Sequence[tuple[str, str]]]  # for each layer, (key, tensor name) pairs
    shape: tuple[int, ...]  # of a layer, without the width
    rebuild: Callable[[], None]
    provenance: Provenance

    def __getitem__(self, layer: int) -> Array:
        parts = [self._mended(self.cache.read, *place) for place in self.places[layer]]
        width = parts[0].shape[-1]
        rows = np.concatenate([part.reshape(-1, width) for part in parts], dtype=np.float32)
        return rows.reshape(*self.shape, width)

    def derive(self, function: Callable[..., Arrays], layer: int, **arguments: Any) -> Arrays:
        content = [
            (key, name, self._mended(self.cache.metadata, key)["checksums"])
            for key, name in self.places[layer]
        ]
        states = [content, self.shape], lambda: self[layer]
        return derived(self.cache, function, arguments, self.provenance, states)

    def followed_by(self, other: States) -> States:
        if not (
            isinstance(other, CachedStates)
            and (other.cache, other.shape[1:]) == (self.cache, self.shape[1:])
        ):
            return super().followed_by(other)

        def rebuild() -> None:
            self.rebuild()
            other.rebuild()

        places = [[*ours, *theirs] for ours, theirs in zip(self.places, other.places, strict=True)]
        shape = (self.shape[0] + other.shape[0], *self.shape[1:])
        return replace(self, places=places, shape=shape, rebuild=rebuild)

    def _mended(self, read: Callable[..., Any], *place: str) -> Any:
        try:
            return read(*place)
        except Damaged:
            self.rebuild()
            return read(*place)
