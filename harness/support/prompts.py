"""A prompt: a text that knows which of its parts matter."""

from collections.abc import Mapping, Sequence
from typing import Self

from refute.harness.errors import RefuteError


class Prompt(str):
    """A string with named places in it, for `Subject.forward`. `Template.prompt` makes one.

    Args:
        text: The whole prompt.
        slot: The character offsets (start, end) of the entity that the prompt is about.
        marks: Further places, by name. Each offset means the token that ends there.

    Example:
        >>> Prompt("After Monday comes", slot=(6, 12)).name
        'Monday'
    """

    slot: tuple[int, int] | None
    marks: dict[str, tuple[int, ...]]

    def __new__(
        cls,
        text: str,
        slot: tuple[int, int] | None = None,
        marks: Mapping[str, Sequence[int]] | None = None,
    ) -> Self:
        if slot and not 0 <= slot[0] < slot[1] <= len(text):
            raise RefuteError(f"The slot {slot} is empty, or lies outside the prompt {text!r}.")
        if taken := {"slot", "span", "last", "candidates", "all"} & set(marks or ()):
            raise RefuteError(f"{min(taken)!r} already names a place. Rename those marks.")
        prompt = super().__new__(cls, text)
        prompt.slot = slot
        prompt.marks = {name: tuple(map(int, ends)) for name, ends in (marks or {}).items()}
        return prompt

    @property
    def name(self) -> str:
        """The text in the slot, or all of it if there is no slot."""
        return self[slice(*self.slot)] if self.slot else str(self)
