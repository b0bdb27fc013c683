"""Which device and precision a model runs in."""

import torch

from refute.harness.errors import RefuteError


def choose_device(requested: str) -> torch.device:
    """CUDA, else Apple's MPS, else the CPU. A device that is asked for must be there."""
    present = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    if requested == "auto":
        return torch.device(next(kind for kind, count in present.items() if count))
    kind, _, index = requested.partition(":")
    if not (index or "0").isdigit() or int(index or 0) >= present.get(kind, 0):
        found = ", ".join(kind for kind, count in present.items() if count)
        raise RefuteError(
            f"--device={requested} is not available here (torch {torch.__version__} sees: {found})."
            " Choose one of those, or leave --device out."
        )
    return torch.device(requested)


def default_dtype(stored: str, device: torch.device) -> str:
    """The checkpoint's own precision, or float32 where the device is slow in it.

    Never a narrower one: that moves some models' states by more than the signal under test.
    """
    return stored if is_fast_in(stored, device) else "float32"


def is_fast_in(dtype: str, device: torch.device) -> bool:
    if device.type == "cpu":
        units = {"bfloat16": ("avx512_bf16", "amx_bf16"), "float16": ("amx_fp16", "avx512_fp16")}
        return any(torch.cpu.get_capabilities().get(unit) for unit in units.get(dtype, ()))
    if device.type == "cuda" and dtype == "bfloat16":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return True


def describe(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
