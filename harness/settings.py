"""Everything the user chose about a run."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_cache_path

from refute.harness.errors import RefuteError


def default_cache() -> Path:
    return Path(os.environ.get("REFUTE_CACHE") or user_cache_path("refute")).expanduser()


@dataclass(frozen=True)
class Settings:
    """The options of a run. docs/options.md describes each under its command-line name.

    `options` has the text of the packs' own options, by name.

    Example:
        >>> Settings(layers="8,last", dtype="float32", options={"objects": "messier.csv"})
    """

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
    choice: str | None = None  # one of a pack's `choices`, while its fragility is measured
    options: Mapping[str, str | Path] = field(default_factory=dict, hash=False)
    until_decided: float | None = None  # minutes
    look: int | None = None  # from 0, while a claim is sampled until it is decided

    def __post_init__(self) -> None:
        object.__setattr__(self, "activation_cache", Path(self.activation_cache).expanduser())

    @property
    def sample_factor(self) -> int:
        """How many times its usual sample a study draws, if that sample can grow."""
        return int(2 ** (self.look or 0))

    def path(self, option: str) -> Path | None:
        """A pack's option as a path, or None if it was not given."""
        return Path(self.options[option]).expanduser() if option in self.options else None


def choose_layers(spec: str | None, depth: int, model: str) -> tuple[int, ...]:
    """Read a list such as `0,5-9,last` for a model of `depth` blocks."""
    if spec is None or spec.strip() == "all":
        return tuple(range(depth + 1))
    chosen: set[int] = set()
    for part in spec.split(","):
        span = re.fullmatch(r"\s*(\d{1,9}|last)\s*(?:-\s*(\d{1,9}|last)\s*)?", part)
        if not span:
            raise RefuteError(f"--layers cannot read {part!r}. Write it as --layers=0,5-9,last.")
        first, last = (depth if end == "last" else int(end) for end in span.groups(span[1]))
        if max(first, last) > depth:
            raise RefuteError(
                f"{model} has layers 0 (the embedding) to {depth}, so there is no layer "
                f"{max(first, last)}. Choose --layers in that range, or use 'last'."
            )
        if first > last:
            raise RefuteError(f"--layers has {part.strip()} backwards. Write {last}-{first}.")
        chosen.update(range(first, last + 1))
    return tuple(sorted(chosen))
