"""What a model remembers of a text, in a form that can be forked for its continuations."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any, cast

import torch
from transformers.cache_utils import CacheLayerMixin, DynamicLayer, LinearAttentionCacheLayerMixin

from refute.harness.inference.caches import Pair
from refute.harness.models.model import Model


@dataclass
class Past:
    """Rows of equally long texts. The model makes the cache, which may be of its own kind."""

    model: Model
    cache: Any = None
    length: int = 0

    @contextmanager
    def extended(self, tokens: int) -> Iterator[dict[str, Any]]:
        """Gives the arguments with which the one forward pass inside it runs that many more."""
        decoder = self.model.decoder
        accepted = signature(decoder.forward).parameters
        name = "state" if "state" in accepted else "cache"
        inputs = {name: self.cache, "use_cache": True}
        if self.length and "position_ids" in accepted:  # Bamba would count from 0 again
            places = torch.arange(self.length, self.length + tokens, device=self.model.device)
            inputs["position_ids"] = places[None]
        returned = []
        with decoder.register_forward_hook(lambda _, __, output: returned.append(output[name])):
            yield inputs
        (self.cache,), self.length = returned, self.length + tokens

    def forked(self, rows: torch.Tensor) -> Past:
        """These rows, which may repeat. Extending them leaves the first as they were."""
        return replace(self, cache=_rows_of(self.cache, rows))


def _rows_of(held: Any, rows: torch.Tensor) -> Any:
    """Of a cache, or of any part of one. A tensor's first axis is taken to be its rows."""
    if isinstance(held, torch.Tensor):
        return held[rows] if held.ndim else held.clone()
    if isinstance(held, list | tuple):
        return type(held)(_rows_of(part, rows) for part in held)
    if isinstance(held, dict):
        return {name: _rows_of(part, rows) for name, part in held.items()}
    if isinstance(held, CacheLayerMixin | LinearAttentionCacheLayerMixin):
        layer = _Fork(held) if type(held) in (DynamicLayer, _Fork) else deepcopy(held)
        layer.reorder_cache(cast(torch.LongTensor, rows))
        return layer
    if type(held).__name__.endswith("Cache"):
        fork = copy(held)
        vars(fork).update(_rows_of(vars(held), rows))
        return fork
    return held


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
