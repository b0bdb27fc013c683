"""Everything the user chose about a run."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_cache_path

from refute.harness.errors import RefuteError


def default_cache() -> Path:
    return Path(os.environ.get("REFUTE_CACHE") or user_cache_path("refute")).expanduser()


@dataclass(frozen=True)
class Settings:
    """One field for each command-line option; see docs/options.md."""

    layers: str | None = None
    profile: str = "quick"
    seed: int = 0
    device: str = "auto"
    dtype: str = "auto"
    max_memory: str | None = None
    tokenizer: str | None = None
    trust_remote_code: bool = False
    activation_cache: Path = field(default_factory=default_cache)
    recapture: bool = False
    features: str | None = None
    answers: Path | None = None
    objects: Path | None = None
    prompts: Path | None = None
    choice: str | None = None  # one of a pack's `choices`, while its fragility is measured


def choose_layers(spec: str | None, depth: int, model: str) -> tuple[int, ...]:
    """Read a list such as `0,5-9,last` for a model of `depth` blocks."""
    if spec is None or spec.strip() == "all":
        return tuple(range(depth + 1))
    chosen: set[int] = set()
    for part in spec.replace("last", str(depth)).split(","):
        span = re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", part)
        if not span:
            raise RefuteError(f"--layers cannot read {part!r}. Write it as --layers=0,5-9,last.")
        first, last = int(span[1]), int(span[2] or span[1])
        if max(first, last) > depth:
            raise RefuteError(
                f"{model} has layers 0 (the embedding) to {depth}, so there is no layer "
                f"{max(first, last)}. Choose --layers in that range, or use 'last'."
            )
        if first > last:
            raise RefuteError(f"--layers has {part.strip()} backwards. Write {last}-{first}.")
        chosen.update(range(first, last + 1))
    return tuple(sorted(chosen))
