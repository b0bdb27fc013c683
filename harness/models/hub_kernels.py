"""Keeping transformers from downloading compute kernels, which are code, and running them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn
from unittest.mock import patch

from transformers.integrations import hub_kernels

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


def dequantise(config: Any) -> bool:
    """Have FP8 or MXFP4 weights expanded as they load. Returns whether there are any."""
    quantisation = getattr(config, "quantization_config", None)
    if not isinstance(quantisation, dict) or quantisation.get("quant_method") not in _EXPANDABLE:
        return False
    quantisation["dequantize"] = True
    return True
