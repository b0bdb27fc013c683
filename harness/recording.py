"""Capturing last-token states into the cache, one file a layer, in a way that can resume."""

from collections.abc import Sequence

import numpy as np
import torch

from refute.harness import residual
from refute.harness.arrays import Array, Tokens
from refute.harness.batches import Batch
from refute.harness.blockwise import block_by_block
from refute.harness.cache import Damaged
from refute.harness.digests import digest
from refute.harness.errors import RefuteError
from refute.harness.masks import obeys_masks
from refute.harness.models import Model
from refute.harness.prepacking import is_worth_it, prepacked
from refute.harness.progress import progress
from refute.harness.runner import Job


def record(model: Model, job: Job, prompts: Sequence[Tokens]) -> None:
    """Write `job.keys[layer]` for every layer."""
    batches = residual.plan(model, prompts)
    job.announce(model, len(prompts))
    method = block_by_block if _suits_blocks(model, batches) else _batch_by_batch
    while job.missing:
        try:
            method(model, job, batches, residual.order(batches, prompts))
        except Damaged:  # a piece left by a killed run: the next pass makes it again
            continue
        except torch.OutOfMemoryError as error:
            if all(len(batch.rows) == 1 for batch in batches):
                raise RefuteError(residual.NO_ROOM) from error
            batches = [half for batch in batches for half in batch.halves() if half.rows]


def _suits_blocks(model: Model, batches: list[Batch]) -> bool:
    """For offloaded weights, and for those that can be prepacked only a block at a time."""
    tokens = sum(batch.size for batch in batches)
    stream = tokens * model.config.hidden_size * model.dtype.itemsize
    weights = sum(weight.nbytes for block in model.blocks for weight in block.parameters())
    faster = is_worth_it(model, tokens) and stream < model.spare < weights
    # Replaying blocks is sound only where we know that nothing else passes between them.
    return (model.offloaded or faster) and obeys_masks(model)


def _batch_by_batch(model: Model, job: Job, batches: list[Batch], order: Array) -> None:
    """Each batch is saved as it finishes, so memory stays flat and a kill costs one batch."""
    cache = job.runner.cache
    pieces = [digest([job.keys[0], batch.prompts]) for batch in batches]
    pending = [(key, b) for key, b in zip(pieces, batches, strict=True) if not cache.has(key)]
    tokens = sum(batch.size for _, batch in pending)
    with prepacked(model, tokens), progress(job.provenance["model"], tokens, "tokens") as bar:
        for key, batch in pending:
            layers = {str(layer): s for layer, s in enumerate(residual.run(model, batch))}
            cache.write(key, layers, {**job.provenance, "kind": "unfinished"})
            bar.update(batch.size)
    for layer in job.missing:
        states = np.concatenate([cache.read(key, str(layer)) for key in pieces])
        cache.write(job.keys[layer], {"states": states[order]}, job.provenance)
    for key in pieces:
        cache.discard(key)
