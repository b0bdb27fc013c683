"""float32 matrix products on a CPU.

torch sends them to MKL, which runs at under half speed on AMD processors with AVX-512. oneDNN,
which torch also ships and already uses for bfloat16, does not. The precision is the same.
Without AVX-512, MKL is the faster of the two.

torch offers oneDNN only through a private operator. It is tried once, and if it is gone or gives
another answer, the public `torch.nn.functional.linear` takes its place.
"""

from functools import cache, partial
from typing import Any

import torch
lazy from transformers.pytorch_utils import Conv1D

_HAS = torch.cpu.get_capabilities()
ONEDNN = torch.backends.mkldnn.is_available() and _HAS.get("avx512_f", False)
MKL_IS_SLOW = ONEDNN and _HAS.get("sse4a", False)  # only AMD has SSE4a
_SMALL = 2**22  # multiplications; below this, oneDNN's set-up costs more than it saves


def linear(
    inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """`inputs @ weight.T + bias`, without gradients."""
    suited = ONEDNN and inputs.is_cpu and inputs.dtype == torch.float32
    if suited and inputs.numel() * len(weight) > _SMALL and _works():
        # Given a weight with gaps in memory, oneDNN falls back to a loop hundreds of times slower.
        dense = weight if weight.T.is_contiguous() else weight.contiguous()
        return _product(inputs, dense, bias)
    return torch.nn.functional.linear(inputs, weight, bias)


@cache
def _works() -> bool:
    values = torch.arange(48, dtype=torch.float32, device="cpu") % 5  # so products are exact
    inputs, weight, bias = values[:16].view(2, 8), values[16:].view(4, 8), values[:4]
    try:
        found = _product(inputs, weight, bias)
        return torch.equal(found, torch.nn.functional.linear(inputs, weight, bias))
    except AttributeError, RuntimeError, TypeError:
        return False


def _product(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return product


def _dense_layers(model: torch.nn.Module) -> list[Any]:
    """Not subclasses, which may be quantised."""
    return [module for module in model.modules() if type(module) in (torch.nn.Linear, Conv1D)]


def use_in(model: torch.nn.Module) -> None:
    """Route a resident model's dense layers through `linear`."""
    for layer in _dense_layers(model):
        if "forward" not in vars(layer):
            layer.forward = partial(_dense, layer._parameters, type(layer))


def is_ours(forward: object) -> bool:
    """Whether `use_in` put this forward on its layer."""
    return isinstance(forward, partial) and forward.func is _dense


def _oriented(weight: torch.Tensor, kind: type) -> torch.Tensor:
    """[outputs, inputs]. GPT-2's kind of layer stores it the other way round."""
    return weight if kind is torch.nn.Linear else weight.T


def _dense(own: dict[str, Any], kind: type, inputs: torch.Tensor) -> torch.Tensor:
    product = torch.nn.functional.linear if torch.is_grad_enabled() else linear
    return product(inputs, _oriented(own["weight"], kind), own.get("bias"))
