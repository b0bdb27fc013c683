"""A control that knows nothing but how names are spelt."""

import zlib
from functools import cache

import numpy as np

from refute.harness.cache.states import States
from refute.harness.inference.request import Output, Request
from refute.harness.settings import Settings
from refute.harness.subjects.subject import Subject
from refute.harness.support.arrays import Array, unit

_WIDTH = 512


class Spelling(Subject):
    """Its one state is a hashed count of the runs of one to four letters in the name."""

    source = "spelling"
    revision = "runs-of-1-to-4"
    depth = 1
    layers = (0, 1)

    def __init__(self, settings: Settings) -> None:
        super().__init__("names", settings)

    def run(self, request: Request) -> list[Output]:
        if request.chat:
            raise self._lacks("chat format")
        if request.edits or request.candidates or request.states_at not in ("last", "slot", "span"):
            raise self._lacks("forward pass")
        states = States([np.stack([_counts(prompt.name) for prompt in request.prompts])] * 2)
        return [Output(states)] * len(request.conditions)


@cache
def _counts(name: str) -> Array:
    padded = f" {name.casefold()} "
    runs = [padded[at : at + size] for size in range(1, 5) for at in range(len(padded) - size + 1)]
    buckets = [zlib.crc32(run.encode()) % _WIDTH for run in runs]
    return unit(np.bincount(buckets, minlength=_WIDTH)).astype(np.float32)
