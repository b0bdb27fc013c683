"""Each stage runs beside its alternatives, on the same inputs, and the outputs must agree."""

import threading
import time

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
def side_by_side(benchmark, request):
    def compare(ours, agree, **alternatives):
        found, seconds, memory = benchmark.pedantic(measured, [ours])
        ROWS.append((request.node.name.removeprefix("test_"), seconds, 1, memory))
        for name, alternative in alternatives.items():
            theirs, their_seconds, their_memory = measured(alternative)
            agree(found, theirs)
            benchmark.extra_info[name] = their_seconds
            ROWS.append((f"  {name}", their_seconds, their_seconds / seconds, their_memory))

    return compare


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"\n{'':48}{'seconds':>9}{'× ours':>9}{'peak MB':>9}")
    for name, seconds, ratio, memory in ROWS:
        terminalreporter.write_line(f"{name:48}{seconds:9.2f}{ratio:9.1f}{memory:9.0f}")
