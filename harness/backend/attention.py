"""Exact attention on a CPU, for the two shapes at which torch's own kernel is slow.

As in that kernel, scores and their softmax are float32 whatever the model's precision.
"""

from typing import Any

import torch
from torch.utils.weak import WeakTensorKeyDictionary
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from refute.harness.backend.onednn import MKL_IS_SLOW, linear

NAME = "refute"

RUN = 32  # neighbouring nodes of a trie, which have most of their ancestors in common
LONG = 256  # keys
_TILE = 768  # rows of scores at a time

_runs = WeakTensorKeyDictionary()  # a mask serves every block, so it is read once


def attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    scaling: float | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """As transformers calls it: [rows, heads, tokens, width] to [rows, tokens, heads, width]."""
    mask, queries, keys = attention_mask, query.shape[2], key.shape[2]
    known = queries == keys if mask is None else mask.is_floating_point() and mask.shape[1] == 1
    suited = query.is_cpu and len(query) == 1 and queries >= RUN and not torch.is_grad_enabled()
    plain = all(options.get(extra) is None for extra in ("position_bias", "softcap", "s_aux"))
    if known and suited and plain and key.shape == value.shape:
        scale = query.shape[-1] ** -0.5 if scaling is None else scaling
        if mask is not None and _runs_of(mask)[2].shape[-1] < LONG:
            return in_runs(query[0], key[0], value[0], mask, scale)[None].contiguous(), None
        if tiles_pay() and keys >= LONG:
            return in_tiles(query[0], key[0], value[0], mask, scale)[None], None
    return sdpa_attention_forward(module, query, key, value, mask, scaling=scaling, **options)


def tiles_pay() -> bool:
    """Whether `in_tiles` is used here. It gains only where torch's own products are slow."""
    return bool(MKL_IS_SLOW)


def in_runs(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: torch.Tensor, scale: float
) -> torch.Tensor:
    """Block-sparse attention for a trie: each run of nodes meets only the keys that it sees."""
    rows, columns, bias = _runs_of(mask)
    (heads, tokens, width), groups, runs = query.shape, len(key), len(rows) // RUN

    def taken(states: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
        """[groups, runs, places × heads in a group, width]"""
        picked = states.transpose(0, 1).index_select(0, places)
        return picked.view(len(places), groups, -1).transpose(0, 1).reshape(groups, runs, -1, width)

    scores = taken(query, rows).float() @ taken(key, columns).float().mul_(scale).mT
    scores.view(groups, runs, RUN, heads // groups, -1).add_(bias[:, :, None])
    mixed = scores.softmax(dim=-1).to(value.dtype) @ taken(value, columns)
    return mixed.view(groups, len(rows), -1)[:, :tokens].transpose(0, 1).reshape(tokens, heads, -1)


def _runs_of(mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Each run's queries, its keys, and the mask between them. Spare keys stay masked."""
    if mask not in _runs:
        size = mask.shape[-2]
        rows = torch.arange(-(-size // RUN) * RUN).clamp_(max=size - 1)
        bias = mask[0, 0, rows].view(-1, RUN, mask.shape[-1])
        seen = bias.amax(dim=1) > torch.finfo(mask.dtype).min
        most = -(-int(seen.sum(dim=1).max()) // 16) * 16  # whole vector registers
        columns = seen.argsort(dim=1, descending=True, stable=True)[:, :most]
        _runs[mask] = rows, columns.flatten(), bias.take_along_dim(columns[:, None], dim=2).float()
    return _runs[mask]  # type: ignore[no-any-return]


def in_tiles(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    scale: float,
) -> torch.Tensor:
    """Query-chunked attention for a long text, with products done by `linear`.

    No mask means a causal one.
    """
    (heads, tokens, width), groups = query.shape, len(key)
    step = min(_TILE * groups // heads, LONG) or 1
    future = torch.full((step, step), -torch.inf).triu(1)[:, None]
    bias = None if mask is None else mask[0, 0, :, None].float()
    mixed = value.new_empty(tokens, groups, heads // groups, value.shape[-1])
    for group, asking in enumerate(query.view(groups, -1, tokens, width).transpose(1, 2)):
        asking, keys = asking.float().contiguous(), key[group].float() * scale
        for start in range(0, tokens, step):
            rows = slice(start, start + step)
            seen = slice(rows.stop if bias is None else None)
            scores = linear(asking[rows], keys[seen])
            if bias is None:
                scores[..., start:] += future[: len(scores), :, : len(scores)]
            else:
                scores += bias[rows]
            weights = torch.softmax(scores, dim=-1, out=scores).to(value.dtype)
            mixed[rows, group] = linear(weights, value[group, seen].T)
    return mixed.flatten(1, 2)


AttentionInterface.register(NAME, attend)
AttentionMaskInterface.register(NAME, sdpa_mask)
