"""Waiting out a server that limits requests, or is busy."""

import time
from collections.abc import Callable

from refute.harness.support.progress import announce

_BUSY = (429, 503)
_WAITS = (2, 10, 30, 90, 180)  # seconds; Hugging Face counts requests over five minutes


def with_retries[T](
    call: Callable[[], T], server: str, status: Callable[[Exception], int | None]
) -> T:
    """`status` gives the HTTP status behind an error, if it has one."""
    for seconds in _WAITS:
        try:
            return call()
        except Exception as error:
            if (code := status(error)) not in _BUSY:
                raise
        announce(f"{server} is busy (HTTP {code}); trying again in {seconds} s")
        time.sleep(seconds)
    return call()
