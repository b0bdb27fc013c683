"""Each stage runs beside its alternatives, on the same inputs, and the outputs must agree."""

import threading
import time
from copy import copy
from functools import cache

import numpy as np
import psutil
import pytest
import torch

from benchmarks import shapes
from refute.harness.inference import packed

ROWS = []


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("this machine has no CUDA device")


@pytest.fixture
def device(request):
    return "cuda" if request.node.get_closest_marker("gpu") else "cpu"


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """A hub id stays as it is. A published shape becomes a folder of random weights."""

    @cache
    def find(name, blocks=None):
        if name not in shapes.SHAPES:
            return name
        return shapes.save(name, tmp_path_factory.mktemp("shapes") / name, blocks)

    return find


def measured(function):
    """Its result, its seconds, and how far it raised resident memory, in MB."""
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch():
        while not done.wait(0.05):
            samples.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        return function(), time.perf_counter() - start, (max(samples) - samples[0]) / 1e6
    finally:
        done.set()
        watcher.join()


@pytest.fixture
def row():
    """Adds a line to the closing table."""

    def add(name, seconds=None, ratio=None, memory=None):
        cells = zip((seconds, ratio, memory), (".2f", ".1f", ".0f"), strict=True)
        ROWS.append(
            f"{name:60}" + "".join(f"{'' if v is None else format(v, f):>9}" for v, f in cells)
        )

    return add


@pytest.fixture
def timed(benchmark, request, tmp_path):
    """Times one side of a comparison, as a row of pytest-benchmark's table for this test.

    Each round starts with nothing cached under `tmp_path`, and with no text's keys remembered.
    It returns the last round's result, the median seconds, and the memory of the last round.
    """
    benchmark.group = request.node.name.removeprefix("test_")
    unused = copy(benchmark)  # one of these times one function, once

    def forget():
        for path in tmp_path.rglob("refute-v*/*.safetensors"):
            path.unlink()
        packed._recent.clear()

    def time_side(name, function, rounds):
        side = copy(unused) if benchmark.stats else benchmark
        side.name, side.fullname = name, f"{unused.fullname}::{name}"
        found, seconds, memory = side.pedantic(measured, [function], setup=forget, rounds=rounds)
        return found, side.stats.stats.median if side.stats else seconds, memory

    return time_side


@pytest.fixture
def side_by_side(timed, request, row):
    """With several `rounds`, `ours` must keep no result in memory from one to the next."""

    def compare(ours, tolerance, *, rounds=1, **alternatives):
        found, seconds, memory = timed("ours", ours, rounds)
        row(request.node.name.removeprefix("test_"), seconds, 1, memory)
        for name, alternative in alternatives.items():
            if alternative is None:
                row(f"  {name}: not installed")
                continue
            theirs, their_seconds, their_memory = timed(name, alternative, rounds)
            pairs = list(zip(found, theirs, strict=True))
            gap = np.max([np.linalg.norm(a - b) / (np.linalg.norm(b) or 1) for a, b in pairs])
            row(
                f"  {name} (differs by {gap:.0e})",
                their_seconds,
                their_seconds / seconds,
                their_memory,
            )
            assert gap <= tolerance, name

    return compare


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"\n{'':60}{'seconds':>9}{'× ours':>9}{'peak MB':>9}")
    for line in ROWS:
        terminalreporter.write_line(line)
