"""Listing and freeing the cache. Only files that it named itself are ever touched."""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open

_OURS = re.compile(r"[0-9a-f]{40}\.(safetensors|(?P<temporary>lock|safetensors\.[0-9a-f]{8}\.tmp))")
_SCRATCH = re.compile(r"offload-\w{8}|downloads")
_ABANDONED_DAYS = 1 / 24  # a younger temporary file may belong to a run in progress


@dataclass(frozen=True)
class Stored:
    path: Path
    model: str
    kind: str
    size: int
    age: float  # days

    @property
    def is_litter(self) -> bool:
        return self.kind == "damaged" or (self.kind == "temporary" and self.age > _ABANDONED_DAYS)

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.path) if self.path.is_dir() else self.path.unlink()


def stored(folder: Path) -> Iterator[Stored]:
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.is_symlink():
            continue
        with suppress(FileNotFoundError):  # another run may be tidying up as we look
            age = (time.time() - path.stat().st_mtime) / 86400
            if path.is_dir() and _SCRATCH.fullmatch(path.name):
                size = sum(file.stat().st_size for file in path.rglob("*"))
                yield Stored(path, "", path.name.partition("-")[0], size, age)
            elif path.is_file() and (name := _OURS.fullmatch(path.name)):
                model, kind = ("", "temporary") if name["temporary"] else _identify(path)
                yield Stored(path, model, kind, path.stat().st_size, age)


def _identify(path: Path) -> tuple[str, str]:
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
        return metadata["model"], metadata["kind"]
    except (SafetensorError, KeyError):
        return "", "damaged"
