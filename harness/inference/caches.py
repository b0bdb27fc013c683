"""Key-value caches through which many continuations share one text."""

from copy import copy, deepcopy
from typing import Any

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

Pair = tuple[torch.Tensor, torch.Tensor]


def size(cache: Any) -> int:
    """In bytes."""
    return sum(layer.keys.nbytes + layer.values.nbytes for layer in cache.layers)


class Prefix(DynamicCache):
    """The start of a cache's keys and values, which a forward pass reads and cannot extend."""

    def __init__(self, whole: DynamicCache, length: int) -> None:
        super().__init__()
        self._whole, self._length = whole, length

    def update(
        self,
        key_states: torch.Tensor,
        value_states: torch.Tensor,
        layer_idx: int,
        *_: Any,
        **__: Any,
    ) -> Pair:
        kept: Any = self._whole.layers[layer_idx]
        return (
            torch.cat([kept.keys[:, :, : self._length], key_states], dim=2),
            torch.cat([kept.values[:, :, : self._length], value_states], dim=2),
        )

    def get_seq_length(self, layer_idx: int = 0) -> int:
        return int(self._length)


class Gapped(DynamicCache):
    """Puts `gap` empty keys and values after the first `start`, and notes which layers ask."""

    def __init__(self, start: int, gap: int) -> None:
        super().__init__()
        self._start, self._gap = start, gap
        self.updated: list[int] = []

    def spread(self, values: torch.Tensor, dim: int) -> torch.Tensor:
        before, after = values.tensor_split([self._start], dim)
        empty = values.new_zeros(*values.shape[:dim], self._gap, *values.shape[dim + 1 :])
        return torch.cat([before, empty, after], dim)

    def update(
        self,
        key_states: torch.Tensor,
        value_states: torch.Tensor,
        layer_idx: int,
        *_: Any,
        **__: Any,
    ) -> Pair:
        self.updated.append(layer_idx)
        return self.spread(key_states, dim=2), self.spread(value_states, dim=2)

    def get_seq_length(self, layer_idx: int = 0) -> int:
        return self._gap


def forked(cache: Any, rows: torch.Tensor) -> Any:
    """A cache of these rows, which may repeat. Extending it leaves the first as it was."""
    fork = copy(cache)
    fork.layers = [
        _Fork(layer) if type(layer) in (DynamicLayer, _Fork) else deepcopy(layer)
        for layer in cache.layers
    ]
    fork.reorder_cache(rows)
    return fork


class _Fork(DynamicLayer):
    """Keys and values in parts, each of which is copied out only while its layer attends."""

    def __init__(self, layer: Any) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.is_initialized = layer.is_initialized
        # Keys, values, and which of their rows each of our rows continues.
        self.parts: list[tuple[torch.Tensor, torch.Tensor, torch.Tensor]] = []
        if isinstance(layer, _Fork):
            self.parts += layer.parts
        elif layer.get_seq_length():
            self._add(layer.keys, layer.values)

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *_: Any, **__: Any
    ) -> Pair:
        def taken(states: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
            return states.expand(len(rows), -1, -1, -1) if len(states) == 1 else states[rows]

        self._add(key_states, value_states)
        return (
            torch.cat([taken(keys, rows) for keys, _, rows in self.parts], dim=2),
            torch.cat([taken(values, rows) for _, values, rows in self.parts], dim=2),
        )

    def get_seq_length(self) -> int:
        return sum(keys.shape[2] for keys, _, _ in self.parts)

    def reorder_cache(self, beam_idx: torch.Tensor) -> None:
        self.parts = [(keys, values, rows[beam_idx]) for keys, values, rows in self.parts]

    def _add(self, keys: torch.Tensor, values: torch.Tensor) -> None:
        self.parts.append((keys, values, torch.arange(len(keys))))
