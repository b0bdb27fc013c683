"""Keeping transformers from downloading compute kernels, which are code, and running them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn
from unittest.mock import patch

import torch
from transformers.integrations import hub_kernels
from transformers.quantizers.auto import AutoHfQuantizer

from refute.harness.errors import RefuteError

_BUILT_IN = (None, "eager", "sdpa", "grouped_mm", "batched_mm")
# Their own products are hub kernels, but transformers can expand them to ordinary weights.
_EXPANDABLE = ("fp8", "mxfp4")


@contextmanager
def forbidden(unless: bool) -> Iterator[None]:
    """`use_kernels=False` is not enough: some quantisers and models fetch their own regardless."""

    def refuse(kernel: str, **_: object) -> NoReturn:
        raise RefuteError(
            f"The model needs the kernel {kernel}, which is code from Hugging Face. "
            "Pass --trust-remote-code to download and run it."
        )

    if unless:
        yield
        return
    with (
        patch.dict(os.environ, USE_HUB_KERNELS="NO"),
        patch.object(hub_kernels, "get_kernel_hub", refuse, create=True),
    ):
        yield


def use_built_in(config: Any) -> None:
    """config.json can name a hub kernel for attention or for experts, directly or as a fallback."""
    for choice in ("_attn_implementation", "_experts_implementation"):
        if getattr(config, choice) not in _BUILT_IN:
            setattr(config, choice, None)
    for name in config.sub_configs:
        if (part := getattr(config, name, None)) is not None:
            use_built_in(part)


def would_run(config: Any, device: torch.device) -> bool:
    """Whether transformers would keep FP8 or MXFP4 weights as they are, for their own kernels.

    On an older GPU, or without Triton, it expands them unasked, after they have been given room.
    """
    if device.type != "cuda" or (quantisation := _expandable(config)) is None:
        return False
    quantiser = AutoHfQuantizer.from_config(dict(quantisation), pre_quantized=True)
    quantiser.validate_environment(device_map={"": device})
    return not quantiser.quantization_config.dequantize


def dequantise(config: Any) -> bool:
    """Have FP8 or MXFP4 weights expanded as they load. Returns whether there are any."""
    if (quantisation := _expandable(config)) is not None:
        quantisation["dequantize"] = True
    return quantisation is not None


def _expandable(config: Any) -> dict[str, Any] | None:
    found = getattr(config, "quantization_config", None)
    return found if isinstance(found, dict) and found.get("quant_method") in _EXPANDABLE else None
