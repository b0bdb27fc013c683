"""Weights laid out for the CPU's matrix kernels once, and not again for every product."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from refute.harness.backend.hardware import is_fast_in
from refute.harness.backend.onednn import can_prepack, dense_layers, prepacked_forward
from refute.harness.models.hooks import replaced
from refute.harness.models.model import Model

_ROWS = 1024  # the batch that the layout is chosen for


def is_worth_it(model: Model, tokens: int) -> bool:
    suited = model.device.type == "cpu" and not model.offloaded
    precise = model.dtype == torch.float32 or (
        model.dtype == torch.bfloat16 and is_fast_in("bfloat16", model.device)
    )
    large = tokens > 2 * _ROWS
    return bool(suited and precise and large and model.spare and can_prepack(model.dtype))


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
                stack.enter_context(replaced(layer, prepacked_forward(layer, _ROWS)))
        yield
