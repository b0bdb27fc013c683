"""One prompt under one setting of the edits, and the hooks that edit it and record its states."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch

from refute.harness.errors import RefuteError
from refute.harness.inference.candidates import CandidateTrie
from refute.harness.inference.edits import Add, Edit
from refute.harness.inference.places import Located
from refute.harness.inference.trie import Trie
from refute.harness.models.hooks import hooked
from refute.harness.models.model import Model
from refute.harness.support.arrays import Array


@dataclass(eq=False)
class Branch:
    """A prompt up to the token `last`, with the candidates' trie growing from that token.

    Node i is the prompt's i-th token, up to `last`. Node `last + k` is the trie's k-th.
    """

    prompt: Located
    last: int
    candidates: CandidateTrie

    def __len__(self) -> int:
        return self.last + len(self.candidates.trie)

    @cached_property
    def tokens(self) -> Array:
        return np.array([*self.prompt.ids[: self.last + 1], *self.candidates.trie.tokens[1:]])

    @cached_property
    def positions(self) -> Array:
        return np.append(np.arange(self.last), self.last + np.array(self.candidates.trie.depths))

    def nodes(self, place: str | None) -> Array:
        """The nodes at a named place. A token beyond `last` is given as −1."""
        spans = {"last": (self.last, self.last + 1), "candidates": (self.last + 1, len(self))}
        spans["all"] = 0, len(self)
        if place is None or place in spans:
            return np.arange(*spans.get(place or "", (0, 0)))
        tokens = np.array(self.prompt.places[place], int)
        return np.where(tokens <= self.last, tokens, -1)


@dataclass(eq=False)
class Run:
    """A branch under one entry of a sweep. Running it fills in the last two fields."""

    branch: Branch
    kept: Array  # the nodes whose states are recorded
    edits: Sequence[Edit] = ()
    entry: int = 0
    states: torch.Tensor = field(init=False)  # [layers, kept, width]
    probabilities: torch.Tensor = field(init=False)  # [candidates]

    @property
    def is_idle(self) -> bool:
        """Whether its edits, if it has any, only add zero."""
        return all(type(edit) is Add and not self.rows(edit).any() for edit in self.edits)

    def rows(self, edit: Edit) -> Array:
        """The edit's values for this prompt and this entry."""
        prompts, entries = edit.values.shape[:2]
        return np.asarray(edit.values[self.branch.prompt.index % prompts, self.entry % entries])


def starts_of(runs: Sequence[Run]) -> dict[Branch, int]:
    """A branch is run again from the first token that any of its runs edits or records."""
    starts: dict[Branch, int] = {}
    for run in runs:
        branch = run.branch
        used = np.concatenate([run.kept, *(branch.nodes(edit.at) for edit in run.edits)])
        starts[branch] = int(used[used >= 0].min(initial=starts.get(branch, branch.last)))
    return starts


def ancestors(trie: Trie, node: int) -> list[int]:
    """The nodes from the root to this one."""
    path = [node]
    while (node := trie.parents[node]) >= 0:
        path.append(node)
    return path[::-1]


# A run, those of its nodes that are in a pass, and where each is in the flattened batch.
Segment = tuple[Run, Array, Array]


def side_by_side(runs: Sequence[Run], nodes: Sequence[Array]) -> list[Segment]:
    """The segments of a pass that holds these nodes of each run, one run after another."""
    ends = np.cumsum([len(own) for own in nodes])
    return [
        (run, own, np.arange(end - len(own), end))
        for run, own, end in zip(runs, nodes, ends, strict=True)
    ]


@contextmanager
def running(model: Model, segments: Sequence[Segment]) -> Iterator[None]:
    """For the one forward pass inside it: apply the runs' edits, and record their states."""
    edits, recorded = _EditsOfPass(), []
    for run, nodes, places in segments:
        place_of = np.full(len(run.branch) + 1, -1)
        place_of[nodes] = places
        recorded.append(place_of[run.kept])
        edits.add(run, place_of)
    keep = torch.from_numpy(np.concatenate([places[places >= 0] for places in recorded]))
    states: list[torch.Tensor] = []

    def visit(layer: int, hidden: torch.Tensor) -> torch.Tensor | None:
        flat = edits.apply(layer, hidden.flatten(0, 1))
        if len(keep):
            states.append(flat[keep].cpu())
        return flat.view(hidden.shape) if layer in edits.layers else None

    with hooked(model, range(len(model.blocks) + 1) if len(keep) else edits.layers, visit):
        yield
    if len(keep):
        parts = torch.stack(states).split([int((places >= 0).sum()) for places in recorded], dim=1)
        for (run, _, _), places, part in zip(segments, recorded, parts, strict=True):
            if not hasattr(run, "states"):
                run.states = part.new_empty(len(part), len(places), part.shape[-1])
            run.states[:, torch.from_numpy(places >= 0)] = part


class _EditsOfPass:
    """All runs' vectors of one edit are applied in one step, since each step waits for a GPU."""

    def __init__(self) -> None:
        self.layers: set[int] = set()
        # By the edit's turn in its run, the edit, and a number for a step that cannot be shared.
        self._steps: dict[tuple[int, Edit, int], list[tuple[Array, Array]]] = defaultdict(list)

    def add(self, run: Run, place_of: Array) -> None:
        """`place_of` gives each node's place in the flattened batch, or −1."""
        for turn, edit in enumerate(run.edits):
            targets, rows = place_of[run.branch.nodes(edit.at)], run.rows(edit)
            present = targets >= 0
            if edit.by_token and len(rows) not in (1, len(targets)):
                raise RefuteError(
                    f"An edit has vectors for {len(rows)} tokens, and {edit.at!r} has "
                    f"{len(targets)}."
                )
            if edit.by_token:
                rows = rows[np.flatnonzero(present) % len(rows)]
            step = turn, edit, 0 if edit.by_token else len(self._steps)
            self._steps[step].append((targets[present], rows))
            self.layers.update(edit.layers)

    def apply(self, layer: int, states: torch.Tensor) -> torch.Tensor:
        """[places, width], which is left as it is."""
        if layer not in self.layers:
            return states
        edited = states.clone()
        for (_, edit, _), parts in sorted(self._steps.items(), key=lambda step: step[0][0]):
            if layer in edit.layers:
                targets, rows = (
                    torch.from_numpy(np.concatenate(part)).to(states.device)
                    for part in zip(*parts, strict=True)
                )
                edited[targets] = edit.apply(edited[targets].float(), rows).to(states.dtype)
        return edited
