"""Capturing last-token states into the cache, one file a layer, in a way that can resume."""

from collections.abc import Sequence

import numpy as np
import torch

from refute.harness.cache.store import Damaged
from refute.harness.errors import RefuteError
from refute.harness.inference import last_tokens
from refute.harness.inference.activations import plan
from refute.harness.inference.batches import Batch
from refute.harness.inference.blockwise import block_by_block, passes
from refute.harness.inference.runner import Job
from refute.harness.inference.tree_checks import can_pack
from refute.harness.models.model import Model
from refute.harness.support.arrays import Array, Tokens
from refute.harness.support.digests import digest
from refute.harness.support.progress import progress


def record(model: Model, job: Job, prompts: Sequence[Tokens]) -> None:
    """Write `job.keys[layer]` for every layer."""
    batches = plan(model, prompts)
    job.announce(model, len(prompts))
    # Replaying blocks is sound only where we know that nothing else passes between them.
    by_block = model.offloaded and can_pack(model, max(map(len, prompts)))
    method = _pass_by_pass if by_block else _batch_by_batch
    while job.missing:
        try:
            method(model, job, batches, last_tokens.order(batches, prompts))
        except Damaged:  # a piece left by a killed run: the next try makes it again
            continue
        except torch.OutOfMemoryError as error:
            if all(len(batch.rows) == 1 for batch in batches):
                raise RefuteError(last_tokens.NO_ROOM) from error
            batches = [half for batch in batches for half in batch.halves() if half.rows]


def _pass_by_pass(model: Model, job: Job, batches: list[Batch], order: Array) -> None:
    finished = [block_by_block(model, job, part) for part in passes(model, batches)]
    missing = job.missing
    for layer, pieces in enumerate(zip(*finished, strict=True)):
        if layer in missing:
            _join(job, layer, pieces, "states", order)
        for key in pieces:
            job.runner.cache.discard(key)


def _batch_by_batch(model: Model, job: Job, batches: list[Batch], order: Array) -> None:
    """Each batch is saved as it finishes, so memory stays flat and a kill costs one batch."""
    cache = job.runner.cache
    pieces = [digest([job.keys[0], batch.prompts]) for batch in batches]
    pending = [(key, b) for key, b in zip(pieces, batches, strict=True) if not cache.has(key)]
    tokens = sum(batch.size for _, batch in pending)
    with progress(job.provenance["model"], tokens, "tokens") as bar:
        for key, batch in pending:
            layers = {str(layer): s for layer, s in enumerate(last_tokens.run(model, batch))}
            job.write_piece(key, layers)
            bar.update(batch.size)
    for layer in job.missing:
        _join(job, layer, pieces, str(layer), order)
    for key in pieces:
        cache.discard(key)


def _join(job: Job, layer: int, pieces: Sequence[str], name: str, order: Array) -> None:
    cache = job.runner.cache
    states = np.concatenate([cache.read(key, name) for key in pieces])
    cache.write(job.keys[layer], {"states": states[order]}, job.provenance)
