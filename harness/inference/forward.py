"""A request's way through the cache. Each group of prompts is saved as soon as it is finished."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from refute.harness.cache.states import CachedStates
from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.inference.candidates import CandidateTrie, spell
from refute.harness.inference.edits import Add, Edit
from refute.harness.inference.places import Located, locate
from refute.harness.inference.request import Output, Request
from refute.harness.inference.runner import Job, Runner
from refute.harness.support.arrays import Tokens
from refute.harness.support.digests import digest
from refute.harness.support.progress import progress
lazy from refute.harness.inference.groups import run_group
lazy from refute.harness.inference.recording import record
lazy from refute.harness.models.model import Model

_GROUP = 256  # tokens of prompts that are run, and stored, together
_CONTEXT = 32  # characters that decide how a candidate is spelt


def forward(runner: Runner, dtype: str, request: Request) -> list[Output]:
    depth = runner.checkpoint.depth
    for layer in (layer for edit in request.edits for layer in edit.layers):
        if not (isinstance(layer, int) and 0 <= layer <= depth):
            raise RefuteError(f"An edit names layer {layer}, and the layers are 0 to {depth}.")
    whole = runner.needs_whole_prompts
    prompts = locate(request, runner.tokenizer, whole=whole)
    is_plain = not (request.edits or request.candidates) and request.read_at == "last"
    if is_plain and (request.states_at == "last" or (request.states_at == "slot" and not whole)):
        states = _last_tokens(runner, dtype, [prompt.ids for prompt in prompts])
        return [Output(states)] * len(request.conditions)
    return _Forward(runner, dtype, request, prompts).outputs()


def _last_tokens(runner: Runner, dtype: str, prompts: list[Tokens]) -> CachedStates:
    """The commonest request has one file a layer, and a faster way to fill them."""
    ids, layers = digest(prompts), range(runner.checkpoint.depth + 1)
    job = runner.job("states", [[ids, "last token", layer] for layer in layers], dtype)

    def fill(model: Model, job: Job) -> None:
        record(model, job, prompts)

    job.complete(fill)
    places = [[(key, "states")] for key in job.keys]
    rebuild = partial(job.complete, fill)
    return CachedStates(runner.cache, places, (len(prompts),), rebuild, job.provenance)


class _Forward:
    """There is one file for each group of prompts under each condition."""

    def __init__(
        self, runner: Runner, dtype: str, request: Request, prompts: list[Located]
    ) -> None:
        self._runner, self._request = runner, request
        self._candidates = _candidate_trie(runner, request, prompts)
        self._groups, self._spelling = list(_grouped(prompts)), digest(self._candidates.paths)
        keys = [self._key(group, edits) for group in self._groups for edits in request.conditions]
        self._job = runner.job("steering" if request.edits else "passages", keys, dtype)

    def outputs(self) -> list[Output]:
        request, job, count = self._request, self._job, len(self._request.conditions)
        files, outputs = job.read(self._fill, ["output"]), []
        for index, edits in enumerate(request.conditions):
            probabilities = None
            if request.candidates:
                rows = np.concatenate([file["output"].ravel() for file in files[index::count]])
                probabilities = rows.reshape(*request.shape(edits, "last"), len(request.candidates))
            outputs.append(Output(self._states(edits, job.keys[index::count]), probabilities))
        return outputs

    def _states(self, edits: Sequence[Edit], keys: list[str]) -> CachedStates | None:
        if (place := self._request.states_at) is None:
            return None
        shape = self._request.shape(edits, place)
        if place == "candidates":
            shape += (len(self._candidates.trie) - 1,)
        layers = range(self._runner.checkpoint.depth + 1)
        places = [[(key, str(layer)) for key in keys] for layer in layers]
        rebuild = partial(self._job.complete, self._fill)
        return CachedStates(self._runner.cache, places, shape, rebuild, self._job.provenance)

    def _fill(self, model: Model, job: Job) -> None:
        request, count = self._request, len(self._request.conditions)
        missing: dict[int, list[int]] = {}  # by group
        for file in job.missing:
            missing.setdefault(file // count, []).append(file)
        prompts = [prompt for group in missing for prompt in self._groups[group]]
        job.announce(model, sum(len(p.places.get(request.states_at or "", ())) for p in prompts))
        with progress(job.provenance["model"], len(prompts), "prompts") as bar:
            for group, files in missing.items():
                conditions = [request.conditions[file % count] for file in files]
                found = run_group(model, request, self._groups[group], conditions, self._candidates)
                for file, arrays in zip(files, found, strict=True):
                    self._runner.cache.write(job.keys[file], arrays, job.provenance)
                bar.update(len(self._groups[group]))

    def _key(self, group: list[Located], edits: Sequence[Edit]) -> object:
        """All that decides a file. Its shorter forms are those of cache format 1."""
        place, keys = self._request.states_at, []
        for prompt in group:
            tokens = prompt.places.get(place or "")
            states = [] if place is None else [place, tokens] if place in _NAMED else tokens
            if self._request.edits:
                changes = [part for edit in edits for part in _edit_key(edit, prompt)]
                asked = [{"states": states}] if place else []
                keys.append([prompt.ids, prompt.reads, self._spelling, *changes, *asked])
            else:
                keys.append([prompt.ids, states, prompt.reads, self._spelling])
        return keys[0] if len(keys) == 1 else keys


_NAMED = ("span", "last", "candidates")  # their tokens alone do not say what is stored


def _edit_key(edit: Edit, prompt: Located) -> list[object]:
    values = edit.values[prompt.index % len(edit.values)]
    if (type(edit), edit.at, len(edit.layers), values.shape[1]) == (Add, "last", 1, 1):
        return [edit.layers[0], values[:, 0]]
    return [[type(edit).__name__, edit.layers, edit.at, prompt.places.get(edit.at), values]]


def _grouped(prompts: list[Located]) -> Iterator[list[Located]]:
    group: list[Located] = []
    for prompt in prompts:
        if group and sum(len(member.ids) for member in (*group, prompt)) > _GROUP:
            yield group
            group = []
        group.append(prompt)
    yield group


def _candidate_trie(runner: Runner, request: Request, prompts: list[Located]) -> CandidateTrie:
    """Candidates are spelt once for each token that they follow, and must come out the same."""
    tokenizer, contexts = runner.tokenizer, {}
    if not request.candidates:
        return CandidateTrie(tokenizer)
    for text, prompt in zip(request.prompts, prompts, strict=True):
        slot_end = text.slot[1] if text.slot and request.read_at == "slot" else len(text)
        ends = text.marks.get(request.read_at, [slot_end])
        for last, end in zip(prompt.reads, ends, strict=True):
            contexts[prompt.ids[last]] = text[max(end - _CONTEXT, 0) : end]
    first, *others = list(contexts.values()) or [request.prompts[0][-_CONTEXT:]]
    paths = spell(tokenizer, request.candidates, first)
    for other in others:
        if spell(tokenizer, request.candidates, other) != paths:
            raise NotApplicable(
                f"the tokenizer spells the candidates differently after {first!r} and {other!r}"
            )
    return CandidateTrie(tokenizer, request.candidates, paths)
