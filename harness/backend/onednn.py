"""float32 matrix products on a CPU.

torch sends them to MKL, which runs at under half speed on AMD processors. oneDNN, which torch
also ships and already uses for bfloat16, does not. The precision is the same.
"""

from functools import partial
from typing import Any

import torch

_HAS = torch.cpu.get_capabilities()
ONEDNN = torch.backends.mkldnn.is_available() and _HAS.get("avx2", False)
MKL_IS_SLOW = ONEDNN and _HAS.get("sse4a", False)  # only AMD has SSE4a
_SMALL = 2**22  # multiplications; below this, oneDNN's set-up costs more than it saves


def linear(
    inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """`inputs @ weight.T + bias`, without gradients."""
    suited = ONEDNN and inputs.is_cpu and inputs.dtype == torch.float32
    if suited and inputs.numel() * len(weight) > _SMALL:
        return onednn_linear(inputs, weight, bias)
    return torch.nn.functional.linear(inputs, weight, bias)


def onednn_linear(
    inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None
) -> torch.Tensor:
    product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return product


def dense_layers(model: torch.nn.Module) -> list[Any]:
    """Not subclasses, which may be quantised."""
    from transformers.pytorch_utils import Conv1D

    return [module for module in model.modules() if type(module) in (torch.nn.Linear, Conv1D)]


def use_in(model: torch.nn.Module) -> None:
    """Route a resident model's dense layers through `linear`."""
    for layer in dense_layers(model):
        if "forward" not in vars(layer):
            layer.forward = partial(_dense, layer._parameters, type(layer))


def oriented(weight: torch.Tensor, kind: type) -> torch.Tensor:
    """[outputs, inputs]. GPT-2's kind of layer stores it the other way round."""
    return weight if kind is torch.nn.Linear else weight.T


def _dense(own: dict[str, Any], kind: type, inputs: torch.Tensor) -> torch.Tensor:
    product = torch.nn.functional.linear if torch.is_grad_enabled() else linear
    return product(inputs, oriented(own["weight"], kind), own.get("bias"))
