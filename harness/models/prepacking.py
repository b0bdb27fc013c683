"""Weights laid out for the CPU's matrix kernels once, and not again for every product."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch

from refute.harness.backend.hardware import is_fast_in
from refute.harness.backend.onednn import ONEDNN, dense_layers, onednn_linear, oriented
from refute.harness.models.hooks import replaced
from refute.harness.models.loading import Model

_ROWS = 1024  # the batch that the layout is chosen for


def is_worth_it(model: Model, tokens: int) -> bool:
    suited = ONEDNN and model.device.type == "cpu" and not model.offloaded
    precise = model.dtype == torch.float32 or (
        model.dtype == torch.bfloat16 and is_fast_in("bfloat16", model.device)
    )
    return bool(suited and precise and model.spare and tokens > 2 * _ROWS)


@contextmanager
def prepacked(model: Model, tokens: int, part: torch.nn.Module | None = None) -> Iterator[None]:
    """The model or a part of it, for a job of this many tokens. Its weights must not change.

    The packed weights are copies, so only as many are made as fit in `model.spare`.
    """
    room = model.spare if is_worth_it(model, tokens) else 0
    with ExitStack() as stack:
        for layer in dense_layers(model.module if part is None else part):
            if layer.weight.dtype == model.dtype and 0 < layer.weight.nbytes <= room:
                room -= layer.weight.nbytes
                stack.enter_context(replaced(layer, _packed_forward(layer)))
        yield


def _packed_forward(layer: Any) -> Callable[[torch.Tensor], torch.Tensor]:
    @cache  # on first use, since a capture never reaches the output head
    def packed() -> torch.Tensor:
        weight = oriented(layer.weight, type(layer)).contiguous()
        return torch.ops.mkldnn._reorder_linear_weight(weight, _ROWS)  # type: ignore[no-any-return]

    return lambda inputs: onednn_linear(inputs, packed(), layer.bias)
