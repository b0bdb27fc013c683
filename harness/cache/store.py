"""The activation cache: safetensors files named for a hash of all that decides their content."""

import json
import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import ml_dtypes  # noqa: F401 (gives numpy, and so safetensors, a bfloat16)
import numpy as np
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from refute.harness.support.arrays import Array
from refute.harness.support.digests import digest
from refute.harness.support.files import atomic
from refute.harness.support.progress import announce

FORMAT = 1
SCRATCH_LOCK = "in-use.lock"

Arrays = Mapping[str, Array]
Provenance = Mapping[str, str]


class Damaged(Exception):
    """A cache file could not be used. It now counts as absent: compute it again."""


def is_read_failure(error: Exception) -> bool:
    """Whether the system failed to hand over a file, which says nothing of its content."""
    return isinstance(error, OSError) or "os error" in str(error)


class Scratch(TemporaryDirectory[str]):
    """A folder for offloaded weights, which `refute cache prune` spares while this object lives."""

    def __init__(self, parent: Path) -> None:
        parent.mkdir(parents=True, exist_ok=True)
        super().__init__(prefix="offload-", dir=parent, ignore_cleanup_errors=True)
        self._lock = FileLock(Path(self.name) / SCRATCH_LOCK, thread_local=False)
        self._lock.acquire()


class ActivationCache:
    """With `refresh`, only what this object has written counts as present."""

    def __init__(self, root: Path, *, refresh: bool = False) -> None:
        self.folder = root / f"refute-v{FORMAT}"
        self._refresh = refresh
        self._written: set[str] = set()
        self._damaged: set[str] = set()
        self._unreadable: set[str] = set()
        self._unsaved: dict[str, tuple[Arrays, dict[str, str]]] = {}

    def path(self, key: str) -> Path:
        return self.folder / f"{key}.safetensors"

    def has(self, key: str) -> bool:
        if key in self._unsaved:
            return True
        wanted = key not in self._damaged and (key in self._written or not self._refresh)
        return wanted and self.path(key).is_file()

    def write(self, key: str, arrays: Arrays, provenance: Provenance) -> None:
        """Store atomically. If the disk is full or read-only, the run goes on from memory."""
        tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        checksums = json.dumps({name: _checksum(array) for name, array in tensors.items()})
        metadata = {**provenance, "format": str(FORMAT), "key": key, "checksums": checksums}
        metadata["seal"] = digest(metadata)
        if key in self._unreadable:  # the file may be sound, so it stays as it is
            self._unsaved[key] = tensors, metadata
            return
        try:
            with atomic(self.path(key)) as temporary:
                save_file(tensors, temporary, metadata)
        except (OSError, SafetensorError) as error:
            if not self._unsaved:
                announce(
                    f"cannot write to the cache ({error}); going on in memory. To keep the "
                    "states, run `refute cache prune` or choose another --activation-cache"
                )
            self._unsaved[key] = tensors, metadata
        else:
            self._written.add(key)
            self._damaged.discard(key)

    def metadata(self, key: str) -> dict[str, str]:
        if key in self._unsaved:
            return self._unsaved[key][1]
        with self._guard(key):
            path = self.path(key)
            status = path.stat()
            return _header(path, (status.st_ino, status.st_size, status.st_ctime_ns))

    def read(self, key: str, name: str) -> Array:
        """One tensor, through a memory map and against its checksum."""
        if key in self._unsaved:
            return self._unsaved[key][0][name]
        expected = json.loads(self.metadata(key)["checksums"])[name]
        with self._guard(key), safe_open(self.path(key), "numpy") as file:
            array: Array = file.get_tensor(name)
            if _checksum(array) != expected:
                raise ValueError("its content has changed")
            return array

    def read_all(self, key: str, names: Sequence[str] = ()) -> dict[str, Array]:
        wanted = names or json.loads(self.metadata(key)["checksums"])
        return {name: self.read(key, name) for name in wanted}

    def fetch(self, key: str, compute: Callable[[], Arrays], provenance: Provenance) -> Arrays:
        """The stored arrays, computed first if they are absent or damaged."""
        if self.has(key):
            with suppress(Damaged):
                return self.read_all(key)
        arrays = compute()
        self.write(key, arrays, provenance)
        return arrays

    def discard(self, key: str) -> None:
        self._unsaved.pop(key, None)
        with suppress(OSError):
            self.path(key).unlink()

    @contextmanager
    def lock(self, key: str) -> Iterator[None]:
        """Keep other runs from computing the same thing. The system frees it if we are killed."""
        with ExitStack() as held:
            with suppress(OSError):  # nobody can write to this cache, so nobody is in the way
                self.folder.mkdir(parents=True, exist_ok=True)
                lock = FileLock(self.folder / f"{key}.lock")
                try:
                    held.enter_context(lock.acquire(blocking=False))
                except Timeout:
                    announce("waiting for another run that is capturing the same states")
                    held.enter_context(lock)
                os.utime(lock.lock_file)  # tells `prune` which pieces are this run's
            yield

    @contextmanager
    def _guard(self, key: str) -> Iterator[None]:
        try:
            yield
        except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
            self._damaged.add(key)
            problem = "is unusable"
            # safetensors reports any failure to open a file as its absence.
            if is_read_failure(error) and os.path.lexists(self.path(key)):
                self._unreadable.add(key)
                problem = "cannot be read, and is left as it is"
            announce(f"cache file {self.path(key).name} {problem} ({error}); computing it again")
            raise Damaged(key) from error


@lru_cache(maxsize=4096)
def _header(path: Path, _version: object) -> dict[str, str]:
    """Checked once for each version of a file, since every layer of it asks."""
    with safe_open(path, "numpy") as file:
        metadata: dict[str, str] = file.metadata() or {}
        intact = metadata.pop("seal") == digest(metadata) and metadata["key"] == path.stem
        if not intact or json.loads(metadata["checksums"]).keys() != {*file.keys()}:
            raise ValueError("its header is wrong")
        return metadata


def _checksum(array: Array) -> str:
    return f"{array.dtype}{array.shape}{zlib.crc32(array.reshape(-1).view(np.uint8).data):08x}"
