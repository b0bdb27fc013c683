"""Key-value caches through which many continuations share one text."""

from typing import Any

import torch
from transformers import DynamicCache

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
