"""Seeing that a text gets the same states in pieces, through forks of the model's own cache."""

from weakref import WeakKeyDictionary

import torch

from refute.harness.inference.forks import Past
from refute.harness.inference.tree_checks import TOLERANCE, holds, last_states
from refute.harness.models.model import Model
from refute.harness.models.validation import agree
from refute.harness.support.arrays import Tokens

_seen: WeakKeyDictionary[Model, dict[int, bool]] = WeakKeyDictionary()


def can_step(model: Model) -> bool:
    """Whether it can go on from a fork by one token at a time. RWKV mixes up its rows then."""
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
    """Rows differ and share each pass, since a model may mix them up only when it has a cache."""

    def after(past: Past, *rows: Tokens) -> torch.Tensor:
        with past.extended(len(rows[0])) as arguments:
            return last_states(model, *rows, **arguments)

    first, past, swapped = model.sample(5 + 2 * step), Past(model), torch.tensor([1, 0])
    second = first[::-1]
    after(past, first[:5], second[:5])
    past = past.forked(swapped)
    after(past, second[5:-step], first[5:-step])
    after(past.forked(swapped), first[:step], second[:step])  # must leave no trace in the next fork
    found = after(past.forked(swapped), first[-step:], second[-step:])
    # A forgotten recurrent state can hide in the rounding of half precision. A NaN in it cannot.
    held = [getattr(layer, "recurrent_states", {}) for layer in getattr(past.cache, "layers", ())]
    if states := [state for own in held for state in own.values() if state is not None]:
        states[0].fill_(torch.nan)
        if after(past, second[-step:], first[-step:]).isfinite().all():
            return False
    return agree(found, last_states(model, first, second, use_cache=False), model.dtype, TOLERANCE)
