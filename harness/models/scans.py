"""State-space and delta-rule layers pad each prompt to a whole chunk, of 64 or 256 tokens.

Any length of chunk gives the same states, and a short one spares a CPU most of that padding.
"""

from typing import Any

from refute.harness.models.model import Model

_CHUNK = 16  # tokens


def shorten_chunks(model: Model) -> None:
    for scan in model.scans:
        if hasattr(scan, "chunk_size"):  # Mamba-2
            scan.chunk_size = min(scan.chunk_size, _CHUNK)
        elif type(scan).__name__.endswith("GatedDeltaNet"):  # which hands its arguments on
            scan.register_forward_pre_hook(_with_short_chunks, with_kwargs=True)


def _with_short_chunks(_: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    return args, kwargs | {"chunk_size": _CHUNK}
