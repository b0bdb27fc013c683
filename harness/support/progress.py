"""What a waiting user sees, and how long they will wait."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf

from tqdm import tqdm

from refute.harness.errors import OutOfTime

_DEADLINE = ContextVar("deadline", default=inf)


@contextmanager
def deadline(moment: float) -> Iterator[None]:
    """Stop any job that reports progress, and has more to do, after this `time.monotonic()`."""
    token = _DEADLINE.set(moment)
    try:
        yield
    finally:
        _DEADLINE.reset(token)


class _Bar(tqdm):  # type: ignore[type-arg]
    def update(self, n: float = 1) -> bool | None:
        shown: bool | None = super().update(n)
        if time.monotonic() > _DEADLINE.get() and self.n < (self.total or inf):
            raise OutOfTime("The time ran out.")
        return shown


def progress(label: str, total: int, unit: str) -> _Bar:
    """A bar with the time left. Quick jobs show none, and a log gets an update a minute."""
    live = sys.stderr.isatty()
    return _Bar(
        desc=label,
        total=total,
        unit=f" {unit}",
        leave=False,
        delay=1 if live else 10,
        mininterval=0.2 if live else 60,
        maxinterval=60,
    )


def announce(message: str) -> None:
    tqdm.write(f"\nrefute: {message}", file=sys.stderr)


def size(count: float) -> str:
    """Bytes, as people read them: 3.42 GB."""
    text = tqdm.format_sizeof(count)
    return f"{text[:-1]} {text[-1]}B" if text[-1].isalpha() else f"{count:.0f} B"
