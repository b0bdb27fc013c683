"""Runs on a model that obeys a trie's mask, with all shared work done once.

The prompts go through the model once, and their keys and values are kept. A run then costs only
its tokens from the first edited one, in the blocks after the first edited layer.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from typing import Any

import numpy as np
import torch
from scipy.linalg import block_diag
from transformers import DynamicCache

from refute.harness.inference.batches import Batch
from refute.harness.inference.readout import probabilities, wanted_log_probabilities
from refute.harness.inference.runs import Branch, Run, ancestors, running, side_by_side
from refute.harness.inference.trie import Trie
from refute.harness.models.hooks import replaced
from refute.harness.models.masks import tree_mask
from refute.harness.models.model import Model
from refute.harness.support.arrays import Array


@torch.inference_mode()
def run_packed(model: Model, prompts: Sequence[Run], runs: Sequence[Run]) -> None:
    """`prompts` has one unedited run of each whole prompt that the `runs` branch from."""
    trunk = _Trunk(model, prompts, runs)
    edited = [run for run in runs if _first_layer(run)]
    unedited = {run.branch: Run(run.branch, trunk.nodes(run.branch)) for run in edited}
    shared = unedited if len(edited) > len(unedited) else {}
    for part in trunk.passes(list(shared.values())):
        with running(model, side_by_side(part, [run.kept for run in part])):
            model.decoder(**trunk.inputs(part))
    for layer, group in groupby(runs, _first_layer):
        for part in trunk.passes(list(group)):
            with ExitStack() as skipped:
                for index, block in enumerate(model.blocks[:layer] if shared else ()):
                    stream = torch.cat([shared[run.branch].states[index + 1] for run in part])
                    skipped.enter_context(replaced(block, _Replay(stream[None])))
                trunk.finish(part)


def _first_layer(run: Run) -> int:
    return min((edit.layers[0] for edit in run.edits), default=0)


class _Replay:
    """Stands in for a block whose output is already known."""

    def __init__(self, output: torch.Tensor) -> None:
        self._output = output

    def __call__(self, hidden: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
        return self._output.to(hidden.device)


class _Trunk:
    """The prompts as one trie, with their keys and values."""

    def __init__(self, model: Model, prompts: Sequence[Run], runs: Sequence[Run]) -> None:
        self._model, self._cache, self._trie = model, DynamicCache(), Trie()
        ends = {run.branch.prompt.ids: self._trie.add(run.branch.prompt.ids) for run in prompts}
        self._paths = {ids: np.array(ancestors(self._trie, end)) for ids, end in ends.items()}
        paths = [self._paths[run.branch.prompt.ids] for run in prompts]
        inputs = Batch([(self._trie, ends)], packed=len(ends) > 1).inputs(model)
        segments = [(r, np.arange(len(p)), p) for r, p in zip(prompts, paths, strict=True)]
        with running(model, segments):
            model.decoder(**inputs | {"use_cache": True, "cache": self._cache})
        # A branch is run again from the first token that any of its runs edits or records.
        self._starts: dict[Branch, int] = {}
        for run in runs:
            branch = run.branch
            used = np.concatenate([run.kept, *(branch.nodes(edit.at) for edit in run.edits)])
            self._starts[branch] = used[used >= 0].min(
                initial=self._starts.get(branch, branch.last)
            )

    def nodes(self, branch: Branch) -> Array:
        return np.arange(self._starts[branch], len(branch))

    def passes(self, runs: list[Run]) -> Iterator[list[Run]]:
        """Runs in one pass attend over each other's masked nodes, so passes are kept short."""
        budget = 384 if self._model.device.type == "cpu" else 1536
        count = max(1, budget // max((len(self.nodes(run.branch)) for run in runs), default=1))
        return (runs[start : start + count] for start in range(0, len(runs), count))

    def finish(self, runs: Sequence[Run]) -> None:
        model, candidates = self._model, runs[0].branch.candidates
        segments = side_by_side(runs, [self.nodes(run.branch) for run in runs])
        with running(model, segments):
            if not candidates.paths:
                model.decoder(**self.inputs(runs))
                return
            read = np.concatenate([places[-len(candidates.trie) :] for _, _, places in segments])
            logits = model.module(**self.inputs(runs), logits_to_keep=torch.from_numpy(read)).logits
        logs = wanted_log_probabilities(logits[0], candidates).unflatten(0, (len(runs), -1))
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
            "cache": _Prefix(self._cache, length),
            "use_cache": False,
        }


class _Prefix(DynamicCache):
    """The start of the trunk's keys and values, which a forward pass reads and cannot extend."""

    def __init__(self, whole: DynamicCache, length: int) -> None:
        super().__init__()
        self._whole, self._length = whole, length

    def update(
        self,
        key_states: torch.Tensor,
        value_states: torch.Tensor,
        layer_idx: int,
        *_: Any,
        **__: Any,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        kept: Any = self._whole.layers[layer_idx]
        return (
            torch.cat([kept.keys[:, :, : self._length], key_states], dim=2),
            torch.cat([kept.values[:, :, : self._length], value_states], dim=2),
        )
