"""An architecture with freshly initialised weights, however large it is."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch.nn.modules.module import register_module_parameter_registration_hook

from refute.harness.models.failures import explained
from refute.harness.models.reading import auto_class, quiet
from refute.harness.settings import Settings


def initialised(name: str, config: Any, settings: Settings) -> Any:
    """Drawn on the host, so that a seed gives the same weights for every device."""
    with torch.random.fork_rng(devices=[]), explained(f"{name} would not initialise"):
        torch.default_generator.manual_seed(settings.seed)
        return auto_class(name, config).from_config(
            config, dtype=settings.dtype, trust_remote_code=settings.trust_remote_code
        )


def initialised_bytes(name: str, config: Any, settings: Settings) -> int:
    with torch.device("meta"):
        return sum(weight.nbytes for weight in initialised(name, config, settings).parameters())


def save_initialised(name: str, config: Any, settings: Settings, folder: Path) -> None:
    """The same weights as a checkpoint, without ever needing room for them all in memory."""
    with TemporaryDirectory(dir=folder.parent, ignore_cleanup_errors=True) as pages:
        with _weights_in_files(Path(pages)):
            module = initialised(name, config, settings)
        with explained(f"The untrained {name} would not fit in the cache folder"), quiet():
            module.save_pretrained(folder, max_shard_size="1GB")


@contextmanager
def _weights_in_files(folder: Path) -> Iterator[None]:
    """Each new weight is mapped from a file, so the system can page it out."""
    mapped: set[int] = set()

    def move(_: Any, __: str, weight: torch.nn.Parameter) -> None:
        if weight.numel() and weight.data_ptr() not in mapped:  # or it is being tied
            path = folder / str(len(mapped))
            path.write_bytes(weight.detach().flatten().view(torch.uint8).numpy().data)
            stored = torch.from_file(str(path), True, weight.numel(), dtype=weight.dtype)
            weight.data = stored.view(weight.shape)
            mapped.add(weight.data_ptr())

    with register_module_parameter_registration_hook(move):
        yield
