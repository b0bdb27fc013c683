"""Seeing that a model gives a trie's nodes the states that plain passes would give them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import torch

from refute.harness.backend import attention
from refute.harness.errors import RefuteError
from refute.harness.inference.batches import Batch, packed_batches, plain_batches
from refute.harness.inference.caches import Gapped
from refute.harness.inference.last_tokens import from_numpy, order, run
from refute.harness.models.hooks import hooked
from refute.harness.models.masks import obeys_masks, tree_mask
from refute.harness.models.model import Model
from refute.harness.models.validation import agree, try_out
from refute.harness.support.arrays import Tokens
from refute.harness.support.progress import announce

TOLERANCE = 1e-3
_BESIDE = 2048  # the most nodes that share a row with a text, beside two more of its length

_checks: WeakKeyDictionary[Model, _Checks] = WeakKeyDictionary()


def can_pack(model: Model, length: int = 1) -> bool:
    """Whether texts of up to `length` tokens may share a row, as a trie.

    If our own attention kernels are what fails the check, the model goes back to torch's.
    """
    if not obeys_masks(model):
        return False
    if model not in _checks:
        _checks[model] = _Checks(model)
    checks = _checks[model]
    if not checks.packs or model.needs_own_pass(length):
        return False
    gap = 2 ** (3 * length + _BESIDE).bit_length()
    if gap not in checks.gaps:
        checks.gaps[gap] = holds(lambda: checks.ignores_gap(model, gap))
    return checks.gaps[gap]


def has_our_attention(model: Model) -> bool:
    return bool(model.config._attn_implementation == attention.NAME)


def holds(check: Callable[[], bool]) -> bool:
    """An architecture may refuse, in any way, inputs that it was not written for."""
    try:
        return check()
    except RefuteError, MemoryError, torch.OutOfMemoryError:
        raise
    except Exception:
        return False


class _Checks:
    """The trie is just large enough for `attention.in_runs`, and the plain rows are not."""

    def __init__(self, model: Model) -> None:
        longest = min(attention.RUN // 2 + 2, model.context or attention.RUN, model.rope_limit)
        ids = model.sample(max(int(longest), 3))
        third = len(ids) // 3
        self._prompts = [ids, ids[:2] + ids[:1:-1], ids[::-1][:third], ids[:1] + ids[third:-third]]
        self._plain = self._states(model, plain_batches(set(self._prompts), 1024))
        self.gaps: dict[int, bool] = {}
        self.packs = holds(lambda: self._packed_equals_plain(model))
        if has_our_attention(model) and not (
            self.packs and holds(lambda: _long_attention_is_right(model))
        ):
            model.decoder.set_attn_implementation("sdpa")
            model.trusts_our_attention = False
            self.packs = holds(lambda: self._packed_equals_plain(model))
            if self.packs:
                announce("our attention disagrees with torch's on this model, so torch's is used")
        if not self.packs:  # it is not the ordinary model that it was taken for when it loaded
            try_out(model, "The model")

    @torch.inference_mode()
    def ignores_gap(self, model: Model, gap: int) -> bool:
        """In a trie, any number of masked keys may lie between a token and the one before it.

        ALiBi fails this, and so does a window that attention applies by itself, since both count
        keys. So does a model that takes one block's keys for another's.
        """
        ids, cache = self._prompts[0], Gapped(len(self._prompts[0]) - 2, gap)
        places = torch.arange(len(ids), device=model.device)[None]
        visible = cache.spread(places[:, :, None] >= places[:, None, :], dim=2)
        mask = tree_mask(model, visible, places, cache.spread(places, dim=1))
        inputs = {"position_ids": places, "attention_mask": mask, "use_cache": False}
        states = last_states(model, ids, cache=cache, **inputs)
        in_order = cache.updated == list(range(len(model.blocks)))
        return in_order and agree(states, self._plain[:, :1], model.dtype, TOLERANCE)

    def _packed_equals_plain(self, model: Model) -> bool:
        packed = self._states(model, packed_batches(set(self._prompts), 1024, sparse=True))
        return agree(packed, self._plain, model.dtype, TOLERANCE)

    def _states(self, model: Model, batches: list[Batch]) -> torch.Tensor:
        return from_numpy(run(model, batches[0])[:, order(batches, self._prompts)])


def last_states(model: Model, *texts: Tokens, **inputs: Any) -> torch.Tensor:
    """[layers, texts, width] at the last token of some equally long texts."""
    states: list[torch.Tensor] = []
    layers = range(len(model.blocks) + 1)
    with hooked(model, layers, lambda _, hidden: states.append(hidden[:, -1].cpu().clone())):
        model.decoder(input_ids=torch.tensor(texts, device=model.device), **inputs)
    return torch.stack(states)


class _Enough(Exception):
    """Ends a forward pass early."""


@torch.inference_mode()
def _long_attention_is_right(model: Model) -> bool:
    """`attention.in_tiles` needs a long text, so only the first block is run, to keep it cheap."""
    if not attention.tiles_pay() or (model.context or attention.LONG) < attention.LONG:
        return True
    text, states = [model.sample(attention.LONG)], []

    def stop(_: int, hidden: torch.Tensor) -> None:
        states.append(hidden)
        raise _Enough

    def first_block(batches: list[Batch]) -> None:
        with suppress(_Enough), hooked(model, [1], stop):
            model.decoder(**batches[0].inputs(model))

    first_block(plain_batches(text, 1))  # without a mask
    first_block(packed_batches(text, 1))  # with one
    model.decoder.set_attn_implementation("sdpa")
    try:
        first_block(plain_batches(text, 1))
    finally:
        model.decoder.set_attn_implementation(attention.NAME)
    # Token by token, since the first token's state can be large enough to hide all the others.
    *ours, theirs = (torch.nn.functional.normalize(found.float(), dim=-1) for found in states)
    return all(agree(found, theirs, model.dtype, TOLERANCE) for found in ours)
