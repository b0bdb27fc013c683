"""Runs on a model that obeys a trie's mask, with all shared work done once.

The prompts go through the model once, and their keys and values are kept. A run then costs only
its tokens from the first edited one, in the blocks after the first edited layer.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import groupby
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from scipy.linalg import block_diag
from transformers import DynamicCache

from refute.harness.inference import caches
from refute.harness.inference.batches import Batch
from refute.harness.inference.readout import probabilities, read
from refute.harness.inference.runs import Branch, Run, ancestors, running, side_by_side, starts_of
from refute.harness.inference.trie import Trie
from refute.harness.models.hooks import replaced
from refute.harness.models.masks import layout, tree_mask
from refute.harness.models.model import Model
from refute.harness.support.arrays import Array, Tokens

_KEPT = 400_000_000  # bytes of keys and values, of the long texts that were run last
_LONG = 256  # tokens

_recent: WeakKeyDictionary[Model, dict[Tokens, DynamicCache]] = WeakKeyDictionary()


@torch.inference_mode()
def run_packed(model: Model, prompts: Sequence[Run], runs: Sequence[Run]) -> None:
    """`prompts` has one unedited run of each whole prompt that the `runs` branch from."""
    trunk = _Trunk(model, prompts, runs)
    edited = [run for run in runs if _first_layer(run)]
    unedited = {run.branch: Run(run.branch, trunk.nodes(run.branch)) for run in edited}
    shared = unedited if len(edited) > len(unedited) else {}
    trunk.run(prompts, list(shared.values()))

    def record(part: Sequence[Run]) -> None:
        with running(model, side_by_side(part, [run.kept for run in part])):
            model.decoder(**trunk.inputs(part))

    def finish(part: Sequence[Run]) -> None:
        known = min(map(_first_layer, part)) if shared else 0
        with ExitStack() as skipped:
            for index, block in enumerate(model.blocks[:known]):
                stream = torch.cat([shared[run.branch].states[index + 1] for run in part])
                skipped.enter_context(replaced(block, partial(_replay, model, stream[None])))
            trunk.finish(part)

    trunk.in_passes(record, [run for run in shared.values() if not hasattr(run, "states")])
    # A GPU gains more from a full pass than from skipping a few blocks in part of one.
    by_layer = [list(group) for _, group in groupby(runs, _first_layer)]
    for group in by_layer if model.device.type == "cpu" else [sorted(runs, key=_first_layer)]:
        trunk.in_passes(finish, group)


def _first_layer(run: Run) -> int:
    return min((edit.layers[0] for edit in run.edits), default=0)


def _replay(model: Model, known: torch.Tensor, hidden: torch.Tensor, *_: Any, **__: Any) -> Any:
    """Stands in for a block whose output is already known."""
    return layout(model).output(known.to(hidden.device))


def _recall(model: Model, ids: Tokens) -> DynamicCache | None:
    """The keys and values of a recent text that begins with these tokens."""
    recent = _recent.get(model, {})
    return next((cache for text, cache in recent.items() if text[: len(ids)] == ids), None)


def _keep(model: Model, ids: Tokens, cache: DynamicCache) -> None:
    """Claims often come back to a long text, to edit it in another way or read it elsewhere."""
    recent = _recent.setdefault(model, {})
    recent[ids] = cache
    while sum(map(caches.size, recent.values())) > _KEPT:
        del recent[next(iter(recent))]


class _Trunk:
    """The prompts as one trie, with their keys and values."""

    def __init__(self, model: Model, prompts: Sequence[Run], runs: Sequence[Run]) -> None:
        self._model, self._trie = model, Trie()
        self._ends = {(ids := run.branch.prompt.ids): self._trie.add(ids) for run in prompts}
        self._paths = {ids: np.array(ancestors(self._trie, end)) for ids, end in self._ends.items()}
        self._starts = starts_of(runs)

    def run(self, prompts: Sequence[Run], unedited: Sequence[Run]) -> None:
        """Any `unedited` run that lies wholly within its prompt gets its states on the way."""
        model, (ids, *others) = self._model, self._ends
        is_long_text = not others and len(ids) >= _LONG
        needs_states = any(len(run.kept) for run in prompts)
        if is_long_text and not needs_states and (known := _recall(model, ids)) is not None:
            self._cache = known
            return
        self._cache, segments = DynamicCache(), []
        for run in (*prompts, *(run for run in unedited if len(run.branch.candidates.trie) == 1)):
            nodes = np.arange(len(run.branch))
            segments.append((run, nodes, self._paths[run.branch.prompt.ids][nodes]))
        inputs = Batch([(self._trie, self._ends)], packed=bool(others)).inputs(model)
        with running(model, segments):
            model.decoder(**inputs | {"use_cache": True, "cache": self._cache})
        if is_long_text and prompts[0].branch.prompt.reads:
            _keep(model, ids, self._cache)

    def nodes(self, branch: Branch) -> Array:
        return np.arange(self._starts[branch], len(branch))

    def in_passes(self, work: Callable[[Sequence[Run]], None], runs: Sequence[Run]) -> None:
        """Runs in one pass attend over each other's masked nodes, so passes are kept short.

        They are halved when the device runs out of memory.
        """
        budget = 384 if self._model.device.type == "cpu" else 2048
        count = max(1, budget // max((len(self.nodes(run.branch)) for run in runs), default=1))
        while part := runs[:count]:
            try:
                work(part)
                runs = runs[count:]
            except torch.OutOfMemoryError:
                if not (count := len(part) // 2):
                    raise

    def finish(self, runs: Sequence[Run]) -> None:
        model, candidates = self._model, runs[0].branch.candidates
        segments = side_by_side(runs, [self.nodes(run.branch) for run in runs])
        with running(model, segments):
            if not candidates.paths:
                model.decoder(**self.inputs(runs))
                return
            ends = np.concatenate([places[-len(candidates.trie) :] for _, _, places in segments])
            logs = read(model, self.inputs(runs), ends, candidates).unflatten(0, (len(runs), -1))
        for run, found in zip(runs, probabilities(logs, candidates), strict=True):
            run.probabilities = found

    def inputs(self, runs: Sequence[Run]) -> dict[str, Any]:
        """One row. A node sees its prompt's tokens before the branch, and its own ancestors."""
        branches, device = [run.branch for run in runs], self._model.device
        before = [self._paths[b.prompt.ids][: self._starts[b]] for b in branches]
        length = max(path.max(initial=-1) for path in before) + 1
        sees_trunk = np.zeros((len(branches), length), bool)
        for row, path in zip(sees_trunk, before, strict=True):
            row[path] = True
        nodes = [self.nodes(branch) for branch in branches]
        trie = branches[0].candidates.trie
        in_trie, own = trie.ancestry(len(trie)), [np.tri(len(n), dtype=bool) for n in nodes]
        for ancestry in own:
            ancestry[-len(trie) :, -len(trie) :] = in_trie
        sees = np.hstack([sees_trunk.repeat([len(n) for n in nodes], axis=0), block_diag(*own)])
        tokens = np.concatenate([b.tokens[n] for b, n in zip(branches, nodes, strict=True)])
        places = np.concatenate([b.positions[n] for b, n in zip(branches, nodes, strict=True)])
        key_places = np.array([*self._trie.depths[:length], *places])
        ids, visible, queries, keys = (
            torch.from_numpy(part)[None].to(device) for part in (tokens, sees, places, key_places)
        )
        return {
            "input_ids": ids,
            "position_ids": queries,
            "attention_mask": tree_mask(self._model, visible, queries, keys),
            "cache": caches.Prefix(self._cache, int(length)),
            "use_cache": False,
        }
