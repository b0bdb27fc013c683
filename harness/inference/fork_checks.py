"""Seeing that a text gets the same states in pieces, through forks of the model's own cache."""

from weakref import WeakKeyDictionary

import torch
from transformers import DynamicCache

from refute.harness.inference.caches import forked
from refute.harness.inference.tree_checks import TOLERANCE, holds, last_states
from refute.harness.models.model import Model
from refute.harness.models.validation import agree

_seen: WeakKeyDictionary[Model, dict[int, bool]] = WeakKeyDictionary()


def can_step(model: Model) -> bool:
    """Whether it can go on from a fork by one token at a time."""
    return _goes_on(model, 1)


def can_continue(model: Model) -> bool:
    """Whether it can go on by several tokens at once. Mamba forgets its state when it does."""
    return _goes_on(model, 3)


def _goes_on(model: Model, step: int) -> bool:
    seen = _seen.setdefault(model, {})
    if step not in seen:
        seen[step] = not model.solo and holds(lambda: _pieces_equal_whole(model, step))
    return seen[step]


@torch.inference_mode()
def _pieces_equal_whole(model: Model, step: int) -> bool:
    ids, cache = model.sample(5 + 2 * step), DynamicCache(config=model.config)
    openings = torch.tensor([ids[4::-1], ids[:5]], device=model.device)
    model.decoder(input_ids=openings, cache=cache, use_cache=True)
    cache = forked(cache, torch.tensor([1]))
    last_states(model, ids[5:-step], cache=cache, use_cache=True)
    found = last_states(model, ids[-step:], cache=forked(cache, torch.tensor([0])), use_cache=True)
    # A forgotten recurrent state can hide in the rounding of half precision. A NaN in it cannot.
    held = [getattr(layer, "recurrent_states", {}) for layer in cache.layers]
    if states := [state for own in held for state in own.values() if state is not None]:
        states[0].fill_(torch.nan)
        if last_states(model, ids[-step:], cache=cache, use_cache=True).isfinite().all():
            return False
    return agree(found, last_states(model, ids, use_cache=False), model.dtype, TOLERANCE)
