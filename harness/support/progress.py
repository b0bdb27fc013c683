"""What a waiting user sees."""

import sys
from typing import NoReturn

from tqdm import tqdm


def progress(label: str, total: int, unit: str) -> "tqdm[NoReturn]":
    """A bar with the time left. Quick jobs show none, and a log gets an update a minute."""
    live = sys.stderr.isatty()
    return tqdm(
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
