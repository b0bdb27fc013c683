"""Runs on a model that cannot take a trie, through its own forward pass and its own cache.

A text goes through the model once. Where a branch starts, the cache is forked into a row for each
run, and then into a row for each node of the candidates' trie, a level at a time. Rows that share
a pass are equally long, so nothing is padded or masked.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch

from refute.harness.inference.batches import tokens_a_pass
from refute.harness.inference.fork_checks import can_continue, can_step
from refute.harness.inference.forks import Past
from refute.harness.inference.readout import probabilities, read
from refute.harness.inference.runs import Run, ancestors, running, side_by_side, starts_of
from refute.harness.models.model import Model
from refute.harness.support.arrays import Array

_KEYS = 2**14  # that a pass attends over, in all of its rows


@torch.inference_mode()
def run_plain(model: Model, prompts: Sequence[Run], runs: Sequence[Run]) -> None:
    """`prompts` has one unedited run of each whole prompt that the `runs` branch from."""
    walk = _Walk(model)
    longest = max(run.branch.positions.max() + 1 for run in (*prompts, *runs))
    alone = model.needs_own_pass(longest)
    if alone or not (runs and (can_step(model) or can_continue(model))):
        walk.to_each_leaf([*(run for run in prompts if len(run.kept)), *runs], alone=alone)
    else:
        of_prompt = _grouped(runs, [run.branch.prompt.index for run in runs])
        starts = starts_of(runs)
        branching = [of_prompt[text.branch.prompt.index] for text in prompts]
        shapes = [
            (len(text.branch), *sorted({(starts[r.branch], r.branch.last) for r in own}))
            for text, own in zip(prompts, branching, strict=True)
        ]
        for texts in _grouped(prompts, shapes).values():
            own = [run for text in texts for run in of_prompt[text.branch.prompt.index]]
            walk.along(texts, _grouped(own, [(starts[r.branch], r.branch.last) for r in own]))
    for run in runs:
        if (candidates := run.branch.candidates).paths:
            logs = torch.stack([walk.logs[run, node] for node in range(len(candidates.trie))])
            run.probabilities = probabilities(logs[None], candidates)[0]


class _Walk:
    """Collects the log-probabilities after each run's each node of the candidates' trie."""

    def __init__(self, model: Model) -> None:
        self._model, self._tokens = model, min(tokens_a_pass(model), 1024)
        self.logs: dict[tuple[Run, int], torch.Tensor] = {}

    def along(self, texts: Sequence[Run], branches: dict[tuple[int, int], list[Run]]) -> None:
        """Texts of one length, whose runs are keyed by the first and last token that they run."""
        model, past = self._model, Past(self._model)
        row_of = {text.branch.prompt.index: row for row, text in enumerate(texts)}

        def fork(runs: Sequence[Run]) -> Past:
            return past.forked(torch.tensor([row_of[run.branch.prompt.index] for run in runs]))

        def advance(end: int) -> None:
            nonlocal past
            if end > past.length + 1 and not can_continue(model):
                past = Past(model)
            if end > past.length:
                self._pass(texts, [np.arange(past.length, end)] * len(texts), past, reads=0)

        for (start, last), runs in sorted(branches.items()):
            if not can_step(model):  # so no pass, now or later, may be left with one token
                if start > past.length + 2:
                    advance(start - 1)
                self.to_each_leaf(runs, past.length, fork)
                continue
            advance(start)
            nodes = np.arange(start, last + 1)
            pieces = nodes[:, None] if past.length and not can_continue(model) else nodes[None]
            for part in _parts(runs, min(self._tokens // len(nodes), _KEYS // (last + 1))):
                own = fork(part)
                for piece in pieces:
                    self._pass(part, [piece] * len(part), own, reads=int(piece[-1] == last))
                self._descend([(run, 0) for run in part], own)
        if any(text.kept.max(initial=-1) >= past.length for text in texts):
            advance(len(texts[0].branch))

    def to_each_leaf(
        self,
        runs: Sequence[Run],
        start: int = 0,
        fork: Callable[[Sequence[Run]], Past] | None = None,
        alone: bool = False,
    ) -> None:
        """Each leaf of a trie takes a row, which holds the text from `start`, where it is forked.

        With `alone`, each node takes a whole pass, since what follows it may change its state.
        """
        rows = []
        for run in runs:
            trie, last = run.branch.candidates.trie, run.branch.last
            ends = set(range(len(trie))) - set(() if alone else trie.parents)
            paths = [np.array(ancestors(trie, end)) for end in sorted(ends)]
            if alone:  # the longest first, so that each node is last written by its own pass
                paths.sort(key=len, reverse=True)
            rows += [(run, np.append(np.arange(start, last), last + p), len(p)) for p in paths]
        kinds = [(len(nodes), depth, bool(r.branch.candidates.paths)) for r, nodes, depth in rows]
        for (length, depth, _), group in _grouped(rows, kinds).items():
            for part in _parts(
                group, 1 if alone else min(self._tokens // length, _KEYS // (start + 1))
            ):
                own, nodes, _ = zip(*part, strict=True)
                self._pass(own, nodes, fork(own) if fork and start else None, reads=depth)

    def _descend(self, rows: Sequence[tuple[Run, int]], past: Past) -> None:
        """Run all below some nodes of the trie, each of which has its row of the past."""
        branch = rows[0][0].branch
        children = _grouped(range(len(branch.candidates.trie)), branch.candidates.trie.parents)
        below = [(i, run, child) for i, (run, node) in enumerate(rows) for child in children[node]]
        for part in _parts(below, min(self._tokens, _KEYS // (branch.last + 1))):
            parents, runs, nodes = zip(*part, strict=True)
            fork = past.forked(torch.tensor(parents))
            self._pass(runs, [np.array([branch.last + node]) for node in nodes], fork, reads=1)
            self._descend(list(zip(runs, nodes, strict=True)), fork)

    def _pass(
        self, runs: Sequence[Run], nodes: Sequence[Array], past: Past | None, reads: int
    ) -> None:
        """A row for each run. The candidates' next tokens are read after its last `reads` nodes."""
        model, segments = self._model, side_by_side(runs, nodes)
        ids = np.stack([run.branch.tokens[own] for run, own, _ in segments])
        memory = past.extended(ids.shape[1]) if past else nullcontext({"use_cache": False})
        with running(model, segments), memory as arguments:
            inputs = {"input_ids": torch.from_numpy(ids).to(model.device), **arguments}
            if not (reads and (candidates := runs[0].branch.candidates).paths):
                model.decoder(**inputs)
                return
            ends = np.concatenate([places[-reads:] for _, _, places in segments])
            logs = read(model, inputs, ends, candidates)
        keys = [(run, node - run.branch.last) for run, own, _ in segments for node in own[-reads:]]
        self.logs.update(zip(keys, logs, strict=True))


def _grouped[T](items: Sequence[T], keys: Sequence[Any]) -> dict[Any, list[T]]:
    groups = defaultdict(list)
    for item, key in zip(items, keys, strict=True):
        groups[key].append(item)
    return groups


def _parts[T](items: Sequence[T], most: int) -> Iterator[Sequence[T]]:
    step = max(1, most)
    return (items[start : start + step] for start in range(0, len(items), step))
