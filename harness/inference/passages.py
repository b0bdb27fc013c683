"""Long texts read at several places: what to ask of a subject, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from refute.harness.cache.states import States
from refute.harness.support.arrays import Array


@dataclass(frozen=True)
class Passage:
    """A place is a character offset. It means the token that ends there."""

    text: str
    states_at: tuple[int, ...] = ()
    read_at: tuple[int, ...] = ()
    # By layer, [vectors, width]: each is added in turn, at the place being read.
    steering: Mapping[int, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Followed:
    states: States  # the passages' rows, one after another
    probabilities: Array  # [passages, places read, options]
