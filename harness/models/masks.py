"""Attention masks for token tries, with the sliding windows that a model is seen to use.

transformers applies no window to a mask that it is handed, and architectures declare theirs in
many ways. So the model is asked to mask two tokens at the far end of its context, where every
window bites, while stand-ins for its blocks note what they are handed. That reads no block's
weights.
"""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from refute.harness.backend import attention
from refute.harness.models import configs
from refute.harness.models.hooks import replaced
from refute.harness.models.model import Model

Mask = torch.Tensor | dict[str, torch.Tensor]

_FAR = 2**20  # tokens; the furthest that is looked


@dataclass(frozen=True)
class Layout:
    """How a model calls its blocks."""

    windows: dict[str, int | None]  # in tokens, by the type of layer
    returns_pair: bool  # older blocks return attention weights beside the stream

    def output(self, hidden: torch.Tensor) -> Any:
        """What a stand-in for a block must return."""
        return (hidden, None) if self.returns_pair else hidden


_layouts: WeakKeyDictionary[Model, Layout | None] = WeakKeyDictionary()


def obeys_masks(model: Model) -> bool:
    """Whether each block runs once, in order, on one stream, and attends under a causal mask."""
    if model.solo or model.config._attn_implementation not in ("sdpa", "eager", attention.NAME):
        return False
    if model not in _layouts:
        _layouts[model] = None
        for returns_pair in (False, True):
            with suppress(Exception):  # an architecture may refuse the question in any way
                _layouts[model] = _layouts[model] or _observe(model, returns_pair)
    return _layouts[model] is not None


def layout(model: Model) -> Layout:
    """That of a model which obeys masks."""
    found = _layouts[model] if obeys_masks(model) else None
    assert found is not None
    return found


def tree_mask(
    model: Model, visible: torch.Tensor, queries: torch.Tensor, keys: torch.Tensor
) -> Mask:
    """The mask for `visible` [rows, queries, keys], given both sides' positions in their text.

    It is additive, since eager attention would add a boolean mask as 0 and 1.
    """

    def within(window: int | None) -> torch.Tensor:
        allowed = visible & (queries[:, :, None] - keys[:, None, :] < window) if window else visible
        mask = torch.zeros(allowed.shape, dtype=model.dtype, device=allowed.device)
        return mask.masked_fill_(~allowed, torch.finfo(model.dtype).min)[:, None]

    windows = layout(model).windows
    masks = {window: within(window) for window in set(windows.values())}
    if len(masks) == 1:
        return masks.popitem()[1]
    return {kind: masks[window] for kind, window in windows.items()}


@torch.inference_mode()
def _observe(model: Model, returns_pair: bool) -> Layout | None:
    """Recurrence and convolution carry a token's state past any mask, and show in the cache."""
    config, kinds = model.config.to_dict(), (DynamicLayer, DynamicSlidingWindowLayer)
    attends = all(type(layer) in kinds for layer in DynamicCache(config=model.config).layers)
    if not attends or configs.looks_both_ways(config) or configs.has_several_streams(config):
        return None
    found, length = Layout({}, returns_pair), min(model.context or _FAR, _FAR)
    types, visits = getattr(model.config, "layer_types", None) or [""] * len(model.blocks), []

    def stand_in(index: int) -> Any:
        def note(hidden: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
            given = [value for value in (*args, *kwargs.values()) if torch.is_tensor(value)]
            (mask,) = (value for value in given if value.shape == (1, 1, 2, length))
            window = _window(mask[0, 0].cpu())
            is_usual = hidden.shape == (1, 2, model.config.hidden_size)
            if is_usual and found.windows.setdefault(types[index], window) == window:
                visits.append(index)
            return found.output(hidden)

        return note

    ids = torch.tensor([model.sample(2)], device=model.device)
    with ExitStack() as stack:
        for index, block in enumerate(model.blocks):
            stack.enter_context(replaced(block, stand_in(index)))
        model.decoder(input_ids=ids, cache=_Past(length - 2), use_cache=True)
    return found if visits == list(range(len(model.blocks))) else None


def _window(mask: torch.Tensor) -> int | None:
    """From the mask of a text's last two tokens, [2, tokens]. Any other pattern is an error."""
    visible = mask == 0 if mask.is_floating_point() else mask.bool()
    length, window = visible.shape[1], int(visible[1].sum())
    behind = torch.arange(length - 2, length)[:, None] - torch.arange(length)
    if not torch.equal(visible, (behind >= 0) & (behind < window)):
        raise ValueError("The mask is not that of a sliding window.")
    return window if window < length else None


class _Past(DynamicCache):
    """Says that it holds a long text, and holds nothing."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self._length = length

    def get_seq_length(self, layer_idx: int = 0) -> int:
        return self._length

    def get_mask_sizes(self, query_length: int, layer_idx: int) -> tuple[int, int]:
        return self._length + query_length, 0
