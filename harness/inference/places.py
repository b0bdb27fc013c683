"""From a prompt's named places to the indices of its tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.inference.request import RELATIVE, Request
from refute.harness.support.arrays import Tokens
from refute.harness.support.prompts import Prompt
lazy from refute.harness.models.tokens import Tokenizer


@dataclass(frozen=True)
class Located:
    """A prompt's ids, up to the last token that the request reads."""

    index: int  # among the request's prompts
    ids: Tokens
    places: dict[str, list[int]]  # by name, for the places that are fixed in the prompt
    reads: list[int]  # the tokens that are each taken as the last


def locate(request: Request, tokenizer: Tokenizer, *, whole: bool) -> list[Located]:
    """With `whole`, a prompt is run to its end even if only earlier states are wanted."""
    used = [request.states_at, request.read_at, *(edit.at for edit in request.edits)]
    names = {name for name in used if name} - {*RELATIVE, "all"}
    if names:
        encoded = tokenizer.offsets(request.prompts)
    else:
        encode = tokenizer.prefills if request.chat else tokenizer.encode
        encoded = [(ids, []) for ids in encode(request.prompts)]
    is_read = request.candidates or request.edits or request.states_at in RELATIVE
    located = []
    for index, (prompt, (ids, spans)) in enumerate(zip(request.prompts, encoded, strict=True)):
        if not ids:
            raise RefuteError("A prompt is empty, so it has no last token.")
        places = {name: _tokens_at(name, prompt, spans) for name in names}
        reads = places.get(request.read_at, [len(ids) - 1]) if is_read else []
        last = max([*reads, *places.get(request.states_at or "", ())], default=0)
        kept = ids if whole and not reads else ids[: last + 1]
        located.append(Located(index, kept, places, reads))
    return located


def _tokens_at(place: str, prompt: Prompt, spans: Sequence[tuple[int, int]]) -> list[int]:
    if place in ("slot", "span") and prompt.slot:
        start, end = prompt.slot
        inside = [i for i, (a, b) in enumerate(spans) if a < end and b > start and b > a]
        if not inside:
            raise NotApplicable(f"the tokenizer drops the name {prompt.name!r}")
        return inside[-1:] if place == "slot" else list(range(inside[0], inside[-1] + 1))
    ending = {end: index for index, (start, end) in enumerate(spans) if end > start}
    for end in prompt.marks[place]:
        if end not in ending:
            raise NotApplicable(f"no token ends after {prompt[max(end - 12, 0) : end]!r}")
    return [ending[end] for end in prompt.marks[place]]
