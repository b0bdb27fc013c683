"""What a claim is tested on: a model, someone's recorded data, or a planted world."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from refute.harness.cache.states import States
from refute.harness.cache.store import Arrays
from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.inference.edits import Edit
from refute.harness.inference.request import Output, Request
from refute.harness.settings import Settings, choose_layers
from refute.harness.support.arrays import Array
from refute.harness.support.prompts import Prompt

_BOS = "<|endoftext|>"


class Subject:
    """The thing under test, as a claim sees it. `ModelSubject` and `SavedStates` are subjects.

    A subclass gives `depth` and `revision`, and overrides `run`, or just `states`. A claim that
    needs more than its subject can do is not applicable.

    Attributes:
        name: What reports call it.
        settings: The options of the run.
    """

    source = "model"  # or the kind of data that stands in for one
    only: frozenset[str] | None = None  # the claims it can speak to, if not all
    verdicts_only = False  # skip figures, and side results that cost time
    first_layer = 0

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.settings = settings
        self._memo: dict[Hashable, Any] = {}

    @property
    def depth(self) -> int:
        """The number of blocks, which is also the last layer."""
        raise NotImplementedError

    @property
    def revision(self) -> str:
        """A commit or hash that changes whenever the subject does."""
        raise NotImplementedError

    @property
    def provenance(self) -> dict[str, Any]:
        """How the states that have been used so far were computed."""
        return {}

    @cached_property
    def layers(self) -> tuple[int, ...]:
        """The layers that were chosen. 0 is the embedding, and n is the n-th block's output."""
        chosen = choose_layers(self.settings.layers, self.depth, self.name)
        if chosen[-1] < self.first_layer:
            raise RefuteError(f"{self.name} starts at layer {self.first_layer}. Choose later ones.")
        return tuple(layer for layer in chosen if layer >= self.first_layer)

    @property
    def has_all_layers(self) -> bool:
        return self.first_layer <= 1 and len(self.layers) == self.depth + 1 - self.first_layer

    def need_all_layers(self) -> None:
        """Make the claim not applicable if some layers were left out."""
        if not self.has_all_layers:
            advice = "; leave out --layers" if self.first_layer <= 1 else ""
            raise NotApplicable(f"it compares layers, so it needs them all{advice}")

    def states(self, texts: Sequence[str], *, chat: bool = False) -> States:
        """Each text's last-token state: `states(texts)[layer]` is [texts, width]."""
        return self.forward(texts, states_at="last", chat=chat).states

    def forward(
        self,
        prompts: Sequence[str],
        *,
        states_at: str | None = None,
        candidates: Sequence[str] = (),
        edits: Sequence[Edit] = (),
        read_at: str = "last",
        chat: bool = False,
    ) -> Output:
        """Run the model on some prompts, through the cache.

        Args:
            prompts: Strings, or `Prompt`s if places other than the last token are named.
            states_at: Where to record states: "last", "slot" (the slot's last token), "span" (the
                mean over the slot's tokens), "candidates", or the name of some marks. With no
                candidates, it is "last" by default.
            candidates: Strings that might come next, of any number of tokens each. Write the
                leading space if there should be one.
            edits: `Add`, `Replace` and `ProjectOut`, applied together and in this order.
            read_at: The name of some marks. Each is then taken in turn as the prompt's end.
            chat: Whether each prompt begins the assistant's answer, in the model's chat format.

        Returns:
            An `Output`: `states[layer]` is [prompts, width], and `probabilities` is
            [prompts, candidates]. A sweep of vectors, and then marks, add axes between the two.

        Example:
            >>> prompts = [Template.parse("After X comes").prompt(day) for day in DAYS]
            >>> edit = Add(layer=6, at="slot", vectors=moves)  # moves is [sweep, width]
            >>> subject.forward(prompts, candidates=[" Monday"], edits=[edit]).probabilities
        """
        options: dict[str, Any] = {"states_at": states_at, "read_at": read_at, "chat": chat}
        return self.sweep(prompts, {0: edits}, candidates=candidates, **options)[0]

    def sweep[T](
        self,
        prompts: Sequence[str],
        conditions: Mapping[T, Sequence[Edit]],
        *,
        states_at: str | None = None,
        candidates: Sequence[str] = (),
        read_at: str = "last",
        chat: bool = False,
    ) -> dict[T, Output]:
        """`forward` under each of several lists of edits, with their common work done once.

        Example:
            >>> by_layer = {layer: [Add(layer, "slot", moves)] for layer in (4, 8)}
            >>> subject.sweep(prompts, by_layer, candidates=[" Monday"])[8].probabilities
        """
        texts = [p if isinstance(p, Prompt) else Prompt(p) for p in _texts(prompts, "prompts")]
        if not texts or not conditions:
            raise RefuteError("There is nothing to run. Give one or more prompts and conditions.")
        options = tuple(map(str, _texts(candidates, "candidates")))
        lists = [[e] if isinstance(e, Edit) else list(e) for e in conditions.values()]
        place = states_at or (None if options else "last")
        outputs = self.run(Request(texts, lists, place, options, read_at, chat))
        return dict(zip(conditions, outputs, strict=True))

    def run(self, request: Request) -> list[Output]:
        """For subclasses: answer a checked request, with one output for each condition."""
        raise self._lacks("forward pass")

    def answers(self, questions: Sequence[str], *, budget: int) -> list[str]:
        """The model's whole reply to each question, of up to `budget` tokens with its reasoning."""
        raise self._lacks("answers")

    def unembedding(self, texts: Sequence[str]) -> Array:
        """[texts, width]: the output vector of each text's first token, with the final norm's gain
        folded in. Write the leading space if there should be one."""
        raise self._lacks("output vectors")

    def token_ids(self, texts: Sequence[str]) -> Sequence[Sequence[object]]:
        """Each text as the subject reads it. One that has no tokenizer reads characters."""
        return texts

    @property
    def bos(self) -> str:
        """The text to put before a prompt that must start with BOS. It is empty if the tokenizer
        adds its own, or does not use GPT-2's."""
        return _BOS if len(self.token_ids([_BOS])[0]) == 1 else ""

    @property
    def context_window(self) -> int | None:
        """The most tokens that a prompt may have, if there is a limit."""
        return None

    def reading_cost(self, candidates: Sequence[str], after: str) -> int:
        """How many tokens must be run to read these candidates' probabilities after some text."""
        return 1

    def once[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something once for this subject, and share it between the claims of one run."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]  # type: ignore[no-any-return]

    def remember(self, function: Callable[..., Arrays], **arguments: Any) -> Arrays:
        """Return `function(**arguments)`, kept for later runs as `States.derive` keeps it."""
        return function(**arguments)

    def under(self, **settings: Any) -> Self:
        """The same subject under other settings. It shares any loaded weights."""
        other = copy(self)
        other.settings, other._memo = replace(self.settings, **settings), {}
        vars(other).pop("layers", None)
        return other

    def refresh(self) -> None:
        """Forget what was computed in memory: the subject, or the code that computed it, may have
        changed since."""
        self._memo.clear()

    def release(self) -> None:
        """Free weights and intermediate results."""
        self._memo.clear()

    def _lacks(self, what: str) -> NotApplicable:
        return NotApplicable(f"it needs a model's {what}, not just {self.source}")


def _texts(given: Sequence[str], what: str) -> Sequence[str]:
    if isinstance(given, str) or not all(isinstance(text, str) for text in given):
        raise RefuteError(f"The {what} must be a list of strings.")
    return given
