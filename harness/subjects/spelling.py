"""A control that knows nothing but how names are spelt."""

import zlib
from collections.abc import Sequence
from functools import cache

import numpy as np

from refute.harness.cache.states import States
from refute.harness.settings import Settings
from refute.harness.subjects.subject import Subject
from refute.harness.support.arrays import Array, unit
from refute.harness.support.prompts import Prompt

_WIDTH = 512


class Spelling(Subject):
    """Its one state is a hashed count of the runs of one to four letters in the name."""

    source = "spelling"
    revision = "runs-of-1-to-4"
    depth = 1
    layers = (0, 1)

    def __init__(self, settings: Settings) -> None:
        super().__init__("names", settings)

    def states(self, texts: Sequence[str], *, chat: bool = False) -> States:
        if chat:
            raise self._lacks("chat format")
        names = [text.name if isinstance(text, Prompt) else text for text in texts]
        return States([np.stack([_counts(name) for name in names])] * 2)


@cache
def _counts(name: str) -> Array:
    padded = f" {name.casefold()} "
    runs = [padded[at : at + size] for size in range(1, 5) for at in range(len(padded) - size + 1)]
    buckets = [zlib.crc32(run.encode()) % _WIDTH for run in runs]
    return unit(np.bincount(buckets, minlength=_WIDTH)).astype(np.float32)
