"""Listing and freeing the cache. Only files that it named itself are ever touched."""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock
from safetensors import SafetensorError, safe_open

from refute.harness.cache.store import SCRATCH_LOCK, is_read_failure

_STATES = re.compile(r"[0-9a-f]{40}\.safetensors")
_LOCK = re.compile(r"[0-9a-f]{40}\.lock")
# Ours, and those that safetensors itself makes while it writes.
_TEMPORARY = re.compile(r"[0-9a-f]{40}\.safetensors\.[0-9a-f]{8}\.tmp|\.tmp[0-9A-Za-z]{6}")
_PARTIAL_DOWNLOAD = re.compile(r".+\.[0-9a-f]{8}\.tmp")
_OFFLOAD = re.compile(r"offload-\w{8}")
_ABANDONED_DAYS = 1 / 24  # anything younger may belong to a run in progress, or about to resume


@dataclass(frozen=True)
class Stored:
    path: Path
    model: str
    kind: str
    size: int
    modified: float
    in_use: bool = False

    @property
    def age(self) -> float:
        """In days."""
        return max(0.0, time.time() - self.modified) / 86400

    @property
    def is_litter(self) -> bool:
        passing = self.kind in ("temporary", "unfinished", "offload")
        return self.kind in ("damaged", "lock") or (passing and self.age > _ABANDONED_DAYS)

    def delete(self) -> bool:
        """Delete it unless a run is using it, and say whether it is gone."""
        if self.in_use:
            return False
        with suppress(FileNotFoundError):
            if self.kind == "lock":
                return _delete_lock(self.path)
            shutil.rmtree(self.path) if self.path.is_dir() else self.path.unlink()
        return True


def stored(folder: Path) -> list[Stored]:
    downloads = folder / "downloads"
    paths = [*folder.glob("*"), *([] if downloads.is_symlink() else downloads.glob("*"))]
    found: list[Stored] = []
    for path in sorted(paths):
        with suppress(FileNotFoundError):  # another run may be tidying up as we look
            found += [] if path.is_symlink() else _describe(path, path.parent == downloads)
    # A capture may take hours, and needs each piece that it has written since it took its lock.
    held = [file.modified for file in found if file.kind == "lock" and file.in_use]
    return [
        replace(file, in_use=True)
        if file.kind == "unfinished" and any(file.modified > taken for taken in held)
        else file
        for file in found
    ]


def _describe(path: Path, downloaded: bool) -> Iterator[Stored]:
    status = path.stat()
    size, modified = status.st_size, status.st_mtime
    if path.is_dir():
        if _OFFLOAD.fullmatch(path.name):
            size = sum(file.lstat().st_size for file in path.rglob("*"))
            yield Stored(path, "", "offload", size, modified, _is_held(path / SCRATCH_LOCK))
    elif (_PARTIAL_DOWNLOAD if downloaded else _TEMPORARY).fullmatch(path.name):
        yield Stored(path, "", "temporary", size, modified)
    elif downloaded:
        yield Stored(path, "", "downloads", size, modified)
    elif _LOCK.fullmatch(path.name):
        yield Stored(path, "", "lock", size, modified, _is_held(path))
    elif _STATES.fullmatch(path.name):
        yield Stored(path, *_identify(path), size, modified)


def _is_held(lock: Path) -> bool:
    if not lock.exists():
        return False
    try:
        with FileLock(lock, blocking=False):
            return False
    except OSError:  # a timeout, or someone else's file
        return True


def _delete_lock(lock: Path) -> bool:
    """While holding it, so that no run takes it in between."""
    with suppress(OSError), FileLock(lock, blocking=False):
        lock.unlink()
    return not lock.exists()


def _identify(path: Path) -> tuple[str, str]:
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
        return metadata["model"], metadata["kind"]
    except (OSError, SafetensorError, KeyError) as error:
        return "", "unreadable" if is_read_failure(error) else "damaged"
