"""Where a model's weights live: on one device, across GPUs, or partly offloaded."""

from math import prod
from typing import Any

import torch
from accelerate.utils import convert_file_size_to_int, get_max_memory

from refute.harness.cache.store import ActivationCache, Scratch
from refute.harness.errors import RefuteError
from refute.harness.models.checkpoints import Checkpoint
from refute.harness.models.memory import within_limits
from refute.harness.settings import Settings
from refute.harness.support.progress import announce, size

_WEIGHTS_SHARE = 0.85  # of free memory; activations need the rest


def weight_bytes(checkpoint: Checkpoint, dtype: str, expanded: bool) -> float:
    """In memory. With `expanded`, quantised weights take as much room as any others."""
    size_of: int = getattr(torch, dtype).itemsize
    if expanded:  # MXFP4 keeps two weights in each byte of a block
        tensors = checkpoint.tensors.items()
        return size_of * sum(prod(t.shape) * (1 + key.endswith("_blocks")) for key, t in tensors)
    widening: float = size_of / getattr(torch, checkpoint.stored_dtype()).itemsize
    return sum(path.stat().st_size for path in checkpoint.weights()) * widening


class Room:
    """The bytes of weights that may be held: by each computing device, and by the host."""

    def __init__(self, settings: Settings, device: torch.device) -> None:
        self._settings, self._device, free = settings, device, get_max_memory()
        # Apple's GPUs and integrated ones share the host's memory, which is then listed as theirs.
        self._is_shared = "cpu" not in free
        host = free[next(iter(free)) if self._is_shared else "cpu"]
        self.host = int(within_limits(host) * _WEIGHTS_SHARE)
        self.devices: dict[int | str, int] = {device.type: self.host}
        if device.type == "cuda":
            gpus = range(torch.cuda.device_count()) if device.index is None else [device.index]
            self.devices = {gpu: int(free.get(gpu, 0) * _WEIGHTS_SHARE) for gpu in gpus}
        if (limit := settings.max_memory) is not None:
            try:
                most = convert_file_size_to_int(limit.replace(" ", "").upper())
            except ValueError as error:
                raise RefuteError(
                    f"--max-memory={limit} needs a unit, as in 1GB or 70GiB."
                ) from error
            self.devices = dict.fromkeys(self.devices, most)

    @property
    def first(self) -> int:
        """That of the device which takes a model that is not split."""
        return next(iter(self.devices.values()))

    def scratch(self) -> Scratch:
        return Scratch(ActivationCache(self._settings.activation_cache).folder)

    def place(
        self, name: str, needed: float, dtype: str, scratch: Scratch | None = None
    ) -> tuple[dict[str, Any], Scratch | None]:
        """Options for `from_pretrained`, and a folder that offloaded weights may be written to."""
        budgets, device = dict(self.devices), self._device
        if needed > 1e9:
            room = " + ".join(map(size, budgets.values()))
            announce(f"{name} needs {size(needed)} in {dtype}, and may use {room} on {device}")
        if needed <= self.first:
            return {"device_map": {"": device}}, scratch
        if device.type == "cuda" and not self._is_shared:
            budgets["cpu"] = self.host
        if (on_disk := needed - sum(budgets.values())) > 0:
            announce(
                f"about {size(on_disk)} of weights will be read from disk block by block, and may "
                "be copied into the cache folder meanwhile"
            )
        scratch = scratch or self.scratch()
        options = {"device_map": "auto", "max_memory": budgets, "offload_folder": scratch.name}
        return options, scratch


def input_device(module: Any, asked: torch.device, name: str) -> torch.device:
    """Where a loaded model starts its work. accelerate passes over a GPU with too little room."""
    if asked.type == "cpu":
        return asked
    for weight in module.parameters():
        if weight.device.type == asked.type:
            return torch.device(weight.device)
    raise RefuteError(
        f"There is no room on {asked} for the embedding and one block of {name}. Free some of its "
        "memory, raise --max-memory, or pass --device=cpu."
    )
