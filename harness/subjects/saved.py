"""States that were captured by some other tool."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from refute.harness.cache.states import States
from refute.harness.errors import RefuteError
from refute.harness.inference.request import Output, Request
from refute.harness.settings import Settings
from refute.harness.subjects.subject import Subject
from refute.harness.support.arrays import Array, as_float32
from refute.harness.support.digests import digest

_ROUNDING = 0.02  # how far half precision can move one prompt's states from batch to batch


class SavedStates(Subject):
    """Arrays from nnsight, TransformerLens or your own hooks, as a subject in place of a model.

    Args:
        states: [layers, prompts, width], or [layers, items, templates, width]. It may be an array,
            a tensor, a list with one of those for each layer, or the path of an .npy file.
        prompts: The text of each row. Claims then get the rows that they ask for, in any order.
            Without it, every request must be for exactly these rows, in this order.
        first_layer: The number of the first layer given: 0 for the embedding, and 1 if the
            arrays start with the first block's output.
        name: What reports call it.

    Example:
        >>> _, cache = hooked_transformer.run_with_cache(prompts)  # prompts of equal length
        >>> states = cache.stack_activation("resid_post")[:, :, -1]
        >>> subject = SavedStates(states, prompts, first_layer=1)
    """

    source = "saved states"

    def __init__(
        self,
        states: Any,
        prompts: Sequence[str] | None = None,
        *,
        first_layer: int = 0,
        name: str = "your model",
        settings: Settings | None = None,
    ) -> None:
        super().__init__(name, settings or Settings())
        self.first_layer, given = first_layer, _as_array(states)
        self._shape, self._states = given.shape, given.reshape(len(given), -1, given.shape[-1])
        self._rows = None if prompts is None else {text: row for row, text in enumerate(prompts)}
        if prompts is not None:
            self._need_rows(len(prompts))
            self._need_one_state_each(prompts)
        self._meaning: list[object] = []  # what the rows were first taken for

    @property
    def depth(self) -> int:
        return self.first_layer + len(self._states) - 1

    @cached_property
    def revision(self) -> str:
        return digest([self.first_layer, self._rows, *self._states])

    @property
    def knows_prompts(self) -> bool:
        return self._rows is not None

    def rows_for_each(self, items: int) -> int:
        """How many templates each item has, if the second axis is these items."""
        if self._shape[1] != items:
            raise RefuteError(
                f"The saved states are {self._shape}, and there are {items} items. They must be "
                "[layers, items, width] or [layers, items, templates, width]."
            )
        return int(self._states.shape[1] // items)

    def run(self, request: Request) -> list[Output]:
        """The states are taken to be from whichever single place in the prompt is asked for."""
        one_place = request.states_at in ("last", "slot", "span") and request.read_at == "last"
        if request.edits or request.candidates or request.chat or not one_place:
            raise self._lacks("forward pass")
        texts, place = request.prompts, request.states_at
        rows: slice | list[int] = slice(None)
        if self._rows is None:
            self._need_rows(len(texts))
        elif absent := [text for text in texts if text not in self._rows]:
            raise self._lacks(f"state for {absent[0]!r}")
        else:
            rows = [self._rows[text] for text in texts]
        # The same rows cannot stand for two different things.
        meaning: list[object] = [place, None if self._rows else list(texts)]
        self._meaning[:] = self._meaning or meaning
        if self._meaning != meaning:
            raise self._lacks("states for a second place or set of prompts")
        before = [np.full((len(texts), self._states.shape[-1]), np.nan)] * self.first_layer
        return [Output(States([*before, *self._states[:, rows].copy()]))] * len(request.conditions)

    def _need_one_state_each(self, prompts: Sequence[str]) -> None:
        first: dict[str, int] = {}
        for row, text in enumerate(prompts):
            one, other = self._states[:, first.setdefault(text, row)], self._states[:, row]
            if first[text] != row and np.linalg.norm(one - other) > _ROUNDING * np.linalg.norm(one):
                raise RefuteError(
                    f"Rows {first[text]} and {row} are both for {text!r}, and their states differ. "
                    "Check that the prompts are in the order of the rows."
                )

    def _need_rows(self, count: int) -> None:
        if count != self._states.shape[1]:
            raise RefuteError(
                f"The saved states have {self._states.shape[1]} rows a layer, for {count} prompts. "
                "They must be [layers, prompts, width]."
            )


def _as_array(states: Any) -> Array:
    try:
        given = np.load(states, allow_pickle=False) if isinstance(states, str | Path) else states
        array = as_float32(given)
    except (OSError, ValueError, TypeError, EOFError) as error:
        raise RefuteError(f"The saved states are not one array of numbers: {error}") from error
    if array.ndim not in (3, 4) or not array.size:
        raise RefuteError(f"The saved states are {array.shape}, not [layers, prompts, width].")
    if not np.isfinite(array).all():
        raise RefuteError("The saved states are not all finite. Capture them in float32.")
    return array
