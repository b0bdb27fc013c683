"""Where a model's weights live: on one device, across GPUs, or partly offloaded."""

from math import prod
from typing import Any

import torch
from accelerate.utils import convert_file_size_to_int, get_max_memory

from refute.harness.cache.store import ActivationCache, Scratch
from refute.harness.errors import RefuteError
from refute.harness.models.checkpoints import Checkpoint
from refute.harness.settings import Settings
from refute.harness.support.progress import announce, size

_WEIGHTS_SHARE = 0.85  # of free memory; activations need the rest


def placement(
    checkpoint: Checkpoint, settings: Settings, device: torch.device, dtype: str, expanded: bool
) -> tuple[dict[str, Any], Scratch | None]:
    """Options for `from_pretrained`, and the folder that offloaded weights may be written to.

    With `expanded`, quantised weights take as much room as any others.
    """
    size_of = getattr(torch, dtype).itemsize
    if expanded:  # MXFP4 keeps two weights in each byte of a block
        tensors = checkpoint.tensors.items()
        needed = size_of * sum(prod(t.shape) * (1 + key.endswith("_blocks")) for key, t in tensors)
    else:
        widening = size_of / getattr(torch, checkpoint.stored_dtype()).itemsize
        needed = sum(path.stat().st_size for path in checkpoint.weights()) * widening
    budgets = _budgets(device, settings.max_memory)
    if needed > 1e9:
        room = " + ".join(size(budget) for budget in budgets.values())
        announce(
            f"{checkpoint.name} needs {size(needed)} in {dtype}, and may use {room} on {device}"
        )
    if needed <= next(iter(budgets.values())):
        return {"device_map": {"": device}}, None
    if device.type == "cuda":
        budgets["cpu"] = int(get_max_memory()["cpu"] * _WEIGHTS_SHARE)
    if (on_disk := needed - sum(budgets.values())) > 0:
        announce(
            f"about {size(on_disk)} of weights will be read from disk block by block, and may be "
            "copied into the cache folder meanwhile"
        )
    folder = ActivationCache(settings.activation_cache).folder
    scratch = Scratch(folder)
    return {"device_map": "auto", "max_memory": budgets, "offload_folder": scratch.name}, scratch


def _budgets(device: torch.device, limit: str | None) -> dict[int | str, int]:
    """Bytes of weights that each computing device may hold."""
    free = get_max_memory()
    names: list[int | str] = [device.type]
    if device.type == "cuda":
        names = list(range(torch.cuda.device_count())) if device.index is None else [device.index]
    if limit is None:
        return {name: int(free[name] * _WEIGHTS_SHARE) for name in names}
    try:
        return dict.fromkeys(names, convert_file_size_to_int(limit.replace(" ", "").upper()))
    except ValueError as error:
        raise RefuteError(f"--max-memory={limit} needs a unit, as in 1GB or 70GiB.") from error
