"""What a claim is tested on: a model, someone's recorded data, or a planted world."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from refute.harness.cache.states import States
from refute.harness.cache.store import Arrays
from refute.harness.errors import NotApplicable
from refute.harness.inference.candidates import Continuations
from refute.harness.inference.passages import Followed, Passage
from refute.harness.settings import Settings, choose_layers
from refute.harness.support.arrays import Array

T = TypeVar("T")


class Subject:
    """A subclass provides what it can. Claims that need more are not applicable."""

    source = "model"  # or the kind of data that stands in for one
    only: frozenset[str] | None = None  # the claims it can speak to, if not all
    verdicts_only = False  # skip figures, and side results that cost time
    names_only = False  # it is shown bare names, not the prompts made from them

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.settings = settings
        self.variations: dict[str, Subject] = {}
        self._memo: dict[Hashable, Any] = {}

    @property
    def depth(self) -> int:
        """The number of blocks, which is also the last layer."""
        raise NotImplementedError

    @property
    def revision(self) -> str:
        raise NotImplementedError

    @property
    def provenance(self) -> dict[str, Any]:
        """How the states that have been used so far were computed."""
        return {}

    @cached_property
    def layers(self) -> tuple[int, ...]:
        return choose_layers(self.settings.layers, self.depth, self.name)

    @property
    def has_all_layers(self) -> bool:
        return len(self.layers) == self.depth + 1

    def need_all_layers(self) -> None:
        if not self.has_all_layers:
            raise NotApplicable("it compares layers, so it needs them all; leave out --layers")

    def states(self, texts: Sequence[str], *, chat: bool = False) -> States:
        """Last-token states. With `chat`, each text begins the assistant's answer."""
        raise self._lacks("full states")

    def answers(self, questions: Sequence[str], *, budget: int) -> list[str]:
        """The model's whole reply to each question, reasoning included."""
        raise self._lacks("answers")

    def follow(self, passages: Sequence[Passage], next_up: Continuations) -> Followed:
        """States, and the distribution over what comes next, at places in long texts."""
        raise self._lacks("states and outputs")

    def steer(self, passages: Sequence[Passage], next_up: Continuations) -> dict[int, Array]:
        """That distribution under steering: by layer, [passages, vectors, places, options]."""
        raise self._lacks("weights")

    def fits(self, texts: Sequence[str]) -> bool:
        """Whether every text is within the context window."""
        return True

    def reading_cost(self, next_up: Continuations) -> int:
        """How many tokens one read-out takes."""
        return 1

    def _lacks(self, what: str) -> NotApplicable:
        return NotApplicable(f"it needs a model's {what}, not just {self.source}")

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something once for this subject."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]  # type: ignore[no-any-return]

    def remember(self, function: Callable[..., Arrays], **arguments: Any) -> Arrays:
        """`function(**arguments)`, which must be pure. A model keeps it for later runs."""
        return function(**arguments)

    def variation(self, name: str, **changes: Any) -> "Subject":
        """The same subject under other settings."""
        if name not in self.variations:
            other = self.variations[name] = copy(self)
            other.settings = replace(self.settings, **changes)
            other._memo, other.variations, other.verdicts_only = {}, {}, True
        return self.variations[name]

    def release(self) -> None:
        """Free weights and intermediate results."""
        self._memo.clear()
        self.variations.clear()
