"""Each stage runs beside its alternatives, on the same inputs, and the outputs must agree."""

import threading
import time

import numpy as np
import psutil
import pytest

ROWS = []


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
def side_by_side(benchmark, request, row):
    def compare(ours, tolerance, **alternatives):
        found, seconds, memory = benchmark.pedantic(measured, [ours])
        row(request.node.name.removeprefix("test_"), seconds, 1, memory)
        for name, alternative in alternatives.items():
            if alternative is None:
                row(f"  {name}: not installed")
                continue
            theirs, their_seconds, their_memory = measured(alternative)
            benchmark.extra_info[name] = their_seconds
            row(f"  {name}", their_seconds, their_seconds / seconds, their_memory)
            for part, their_part in zip(found, theirs, strict=True):
                assert np.linalg.norm(part - their_part) <= tolerance * np.linalg.norm(their_part)

    return compare


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"\n{'':60}{'seconds':>9}{'× ours':>9}{'peak MB':>9}")
    for line in ROWS:
        terminalreporter.write_line(line)
