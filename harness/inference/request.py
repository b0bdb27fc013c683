"""What `Subject.forward` asks of a subject, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass

from refute.harness.cache.states import States
from refute.harness.errors import RefuteError
from refute.harness.inference.edits import Edit, sweep_length
from refute.harness.support.arrays import Array
from refute.harness.support.prompts import Prompt

# These follow the token that is being read. All other places are fixed in the prompt.
RELATIVE = ("last", "candidates")


@dataclass(frozen=True)
class Request:
    """The arguments of `Subject.sweep`, checked. A subject answers with an output a condition."""

    prompts: Sequence[Prompt]
    conditions: Sequence[Sequence[Edit]]
    states_at: str | None
    candidates: tuple[str, ...]
    read_at: str
    chat: bool

    def __post_init__(self) -> None:
        if not (self.states_at or self.candidates):
            raise RefuteError("Nothing was asked for. Pass states_at, candidates, or both.")
        if self.states_at == "all" or self.read_at in ("all", "span", "candidates"):
            raise RefuteError("Prompts differ in length, so name the tokens to read with marks.")
        places = {self.states_at, self.read_at, *(edit.at for edit in self.edits)} - {None}
        if "candidates" in places and not self.candidates:
            raise RefuteError("The place 'candidates' needs some candidates.")
        for place in places - {*RELATIVE, "all"}:
            self._check_place(str(place))
        if self.edits and self.read_at != "last" and self.states_at not in (None, *RELATIVE):
            raise RefuteError("With edits and read_at, states_at must be 'last' or 'candidates'.")
        for edit in self.edits:
            if len(edit.values) not in (1, len(self.prompts)):
                raise RefuteError(
                    f"An edit is for {len(edit.values)} prompts, and there are {len(self.prompts)}."
                )

    @property
    def edits(self) -> list[Edit]:
        return [edit for condition in self.conditions for edit in condition]

    def shape(self, condition: Sequence[Edit], place: str) -> tuple[int, ...]:
        """An output's leading axes: prompts, then the sweep and the marks if there are any."""
        marks = self.prompts[0].marks.get(self.read_at if place in RELATIVE else place)
        axes = len(self.prompts), sweep_length(condition), None if marks is None else len(marks)
        return tuple(length for length in axes if length is not None)

    def _check_place(self, place: str) -> None:
        if self.chat:
            raise RefuteError(f"In chat format, {place!r} cannot be located. Use 'last'.")
        for prompt in self.prompts:
            if place in ("slot", "span"):
                if not prompt.slot:
                    raise RefuteError(f"{prompt[:60]!r} has no slot. Use Template.prompt(name).")
            elif place not in prompt.marks:
                raise RefuteError(
                    f"{place!r} is not 'slot', 'span', 'last', 'candidates' or 'all', and "
                    f"{prompt[:60]!r} has no marks of that name."
                )
        if len({len(prompt.marks.get(place, ())) for prompt in self.prompts}) > 1:
            raise RefuteError(f"Every prompt needs the same number of {place!r} marks.")


class Output:
    """What `Subject.forward` returns.

    Attributes:
        states: `states[layer]` is [prompts, width].
        probabilities: [prompts, candidates]. A row sums to the probability that one of the
            candidates comes next, so it is not normalised.

    After the prompts' axis, both have an axis for the sweep if an edit has several vectors, and
    then one for the marks if they were read at marks.
    """

    def __init__(self, states: States | None = None, probabilities: Array | None = None) -> None:
        self._states, self._probabilities = states, probabilities

    @property
    def states(self) -> States:
        if self._states is None:
            raise RefuteError("No states were asked for. Pass states_at, such as 'last'.")
        return self._states

    @property
    def probabilities(self) -> Array:
        if self._probabilities is None:
            raise RefuteError("No probabilities were asked for. Pass some candidates.")
        return self._probabilities
