"""float32 matrix products on a CPU.

torch sends them to MKL, which runs at under half speed on AMD processors. oneDNN, which torch
also ships and already uses for bfloat16, does not. The precision is the same.
"""

from functools import partial
from typing import Any

import torch

_ONEDNN = torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx2", False)
_SMALL = 2**22  # multiplications; below this, oneDNN's set-up costs more than it saves


def linear(
    inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """`inputs @ weight.T + bias`, without gradients."""
    suited = _ONEDNN and inputs.is_cpu and inputs.dtype == torch.float32
    if suited and inputs.numel() * len(weight) > _SMALL:
        product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, weight, bias, "none", [], ""
        )
        return product
    return torch.nn.functional.linear(inputs, weight, bias)


def use_in(model: torch.nn.Module) -> None:
    """Route a resident model's dense layers through `linear`."""
    from transformers.pytorch_utils import Conv1D

    for module in model.modules():
        if type(module) in (torch.nn.Linear, Conv1D) and "forward" not in vars(module):
            module.forward = partial(_dense, module._parameters, type(module) is Conv1D)


def _dense(own: dict[str, Any], transposed: bool, inputs: torch.Tensor) -> torch.Tensor:
    weight = own["weight"].T if transposed else own["weight"]
    if torch.is_grad_enabled():
        return torch.nn.functional.linear(inputs, weight, own.get("bias"))
    return linear(inputs, weight, own.get("bias"))
