"""Runs on any architecture, through nothing but the model's own forward pass."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import groupby
from typing import Any

import numpy as np
import torch

from refute.harness.inference.readout import probabilities, wanted_log_probabilities
from refute.harness.inference.runs import Run, ancestors, running, side_by_side
from refute.harness.models.model import Model
from refute.harness.support.arrays import Array

_BATCH = 1024  # tokens


@torch.inference_mode()
def run_plain(model: Model, prompts: Sequence[Run], runs: Sequence[Run]) -> None:
    """The runs of one branch are rows of one batch. They are equally long, so nothing is padded."""
    by_branch = sorted([*(run for run in prompts if len(run.kept)), *runs], key=_branch_id)
    for _, group in groupby(by_branch, _branch_id):
        rows = list(group)
        count = 1 if model.solo else max(1, _BATCH // (rows[0].branch.last + 1))
        for start in range(0, len(rows), count):
            _walk(model, rows[start : start + count])


def _branch_id(run: Run) -> int:
    return id(run.branch)


def _walk(model: Model, runs: Sequence[Run]) -> None:
    """Walk the candidates' trie a token at a time, on copies of the model's own cache.

    A model that keeps no cache, or must see a text whole, reads all of it again for each node.
    """
    branch, candidates = runs[0].branch, runs[0].branch.candidates
    trie, text = candidates.trie, np.arange(branch.last)

    def forward(module: Any, nodes: Array, **options: Any) -> Any:
        ids = torch.from_numpy(branch.tokens[nodes]).to(model.device).repeat(len(runs), 1)
        with running(model, side_by_side(runs, [nodes] * len(runs))):
            return module(input_ids=ids, **options)

    if not candidates.paths:
        forward(model.decoder, np.arange(len(branch)), use_cache=False)
        return
    keeps_cache = len(trie) > 1 and not model.solo
    logs = []
    caches: dict[int, Any] = {}  # by depth, since the walk is depth first
    for node, depth in enumerate(trie.depths):
        path = branch.last + np.array(ancestors(trie, node))
        if (cache := caches.get(depth - 1)) is not None:
            output = forward(model.module, path[-1:], cache=deepcopy(cache), use_cache=True)
        else:
            output = forward(model.module, np.append(text, path), use_cache=keeps_cache)
        caches[depth] = getattr(output, "cache", None) if keeps_cache else None
        logs.append(wanted_log_probabilities(output.logits[:, -1], candidates))
    for run, found in zip(runs, probabilities(torch.stack(logs, dim=1), candidates), strict=True):
        run.probabilities = found
