"""What may be deleted from the cache, by a reader and by `refute cache prune`."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest
from safetensors import SafetensorError

from refute.harness.cache.store import ActivationCache, Scratch

KEY, OTHER = "a" * 40, "b" * 40
ARRAYS = {"x": np.arange(3)}
PIECE = {"model": "m", "kind": "unfinished"}


@pytest.fixture
def cache():
    cache = ActivationCache(Path("cache"))
    cache.write(KEY, ARRAYS, {"model": "m", "kind": "states"})
    return cache


def make_old(*paths, hours=2):
    for path in paths:
        then = path.stat().st_mtime - 3600 * hours
        os.utime(path, (then, then))


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.EIO, "Input/output error"),
        FileNotFoundError("what safetensors raises when no more files can be opened"),
        SafetensorError("Cannot allocate memory (os error 12)"),
    ],
)
def test_a_file_that_cannot_be_read_is_left_alone(error, cache, monkeypatch, refute):
    def failing(*_):
        raise error

    before = cache.path(KEY).stat()
    for module in ("store", "prune"):
        monkeypatch.setattr(f"refute.harness.cache.{module}.safe_open", failing)
    assert cache.fetch(KEY, lambda: ARRAYS, {})["x"].tolist() == [0, 1, 2]
    assert cache.read(KEY, "x").tolist() == [0, 1, 2]
    refute("cache", "prune")
    after = cache.path(KEY).stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_prune_finds_every_leftover_once_it_is_abandoned(cache, refute):
    with cache.lock(OTHER):
        cache.write(OTHER, ARRAYS, PIECE)
    names = [".tmpAb3xYz", f"{KEY}.safetensors.0123abcd.tmp", "downloads/f.npz.0123abcd.tmp"]
    for name in [*names, "offload-abcd_123/weights.dat", "downloads/f.npz", "notes.tmp"]:
        (cache.folder / name).parent.mkdir(exist_ok=True)
        (cache.folder / name).write_text("x")
    assert "in 0 files" in refute("cache", "prune").output
    make_old(*cache.folder.rglob("*"))
    assert "in 5 files" in refute("cache", "prune").output
    left = {path.name for path in cache.folder.rglob("*")}
    assert left == {f"{KEY}.safetensors", "downloads", "f.npz", "notes.tmp"}


@pytest.mark.parametrize("options", [[], ["--all"]])
def test_prune_spares_what_a_long_run_is_using(options, cache, refute):
    scratch = Scratch(cache.folder)
    used = [Path(scratch.name), cache.path(OTHER), cache.folder / f"{OTHER}.lock"]
    with cache.lock(OTHER):
        cache.write(OTHER, ARRAYS, PIECE)
        make_old(*used)
        make_old(used[-1])
        assert "Left 3 that a run is using" in refute("cache", "prune", *options).output
        assert all(path.exists() for path in used)
    scratch.cleanup()
    refute("cache", "prune", "--all")
    assert not list(cache.folder.iterdir())
