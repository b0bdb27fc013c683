"""Captured states, read a layer at a time, and what is derived from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from refute.harness.cache.store import ActivationCache, Arrays, Damaged, Provenance
from refute.harness.support.arrays import Array
from refute.harness.support.digests import code_digest, digest


class States:
    """`states[layer]` is a [rows, width] float32 array. This kind is held in memory."""

    def __init__(self, layers: Sequence[Array] | Array) -> None:
        self._layers = layers

    def __getitem__(self, layer: int) -> Array:
        return np.asarray(self._layers[layer], dtype=np.float32)

    def derive(self, function: Callable[..., Arrays], layer: int, **arguments: Any) -> Arrays:
        """`function(states[layer], **arguments)`, which must be pure. Cached states cache it."""
        return function(self[layer], **arguments)


@dataclass
class CachedStates(States):
    """A layer's rows are the concatenation of one tensor from each of one or more files."""

    cache: ActivationCache
    locate: Callable[[int], list[tuple[str, str]]]  # layer -> (key, tensor name) pairs
    rebuild: Callable[[], None]
    provenance: Provenance

    def __getitem__(self, layer: int) -> Array:
        parts = [self._mended(self.cache.read, *place) for place in self.locate(layer)]
        return np.concatenate(parts, dtype=np.float32)

    def derive(self, function: Callable[..., Arrays], layer: int, **arguments: Any) -> Arrays:
        content = [
            (key, name, self._mended(self.cache.metadata, key)["checksums"])
            for key, name in self.locate(layer)
        ]
        # The device is provenance here too: what a GPU derived serves a laptop.
        chosen = {name: value for name, value in arguments.items() if name != "device"}
        return self.cache.fetch(
            derived_key(function, content, chosen),
            lambda: function(self[layer], **arguments),
            {**self.provenance, "kind": "derived"},
        )

    def _mended(self, read: Callable[..., Any], *place: str) -> Any:
        try:
            return read(*place)
        except Damaged:
            self.rebuild()
            return read(*place)


def derived_key(function: Callable[..., Arrays], content: object, arguments: object) -> str:
    """Covers the function's source and the libraries under it, as well as its input."""
    return digest([content, code_digest(function), _LIBRARIES, arguments])


_LIBRARIES = [version(name) for name in ("numpy", "scipy", "torch")]
