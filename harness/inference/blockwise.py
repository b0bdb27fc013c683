"""Capture for a large model: many batches through one block, then through the next.

Each block is fetched once for a whole pass, and not once a batch.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from math import ceil
from typing import Any

import torch
from accelerate.utils import align_module_device, has_offloaded_params

from refute.harness.inference.batches import Batch
from refute.harness.inference.last_tokens import from_numpy, to_numpy
from refute.harness.inference.runner import Job
from refute.harness.models.hooks import hidden_of, replaced
from refute.harness.models.masks import layout
from refute.harness.models.model import Model
from refute.harness.support.digests import digest
from refute.harness.support.progress import progress

Call = tuple[tuple[Any, ...], dict[str, Any]]

_STREAM = 400_000_000  # bytes


def passes(model: Model, batches: list[Batch]) -> list[list[Batch]]:
    """Runs of batches whose stream fits in memory, however many prompts there are.

    Each pass fetches every block again, so a stream may be as large as a block.
    """
    room = max(_STREAM, sum(weight.nbytes for weight in model.blocks[-1].parameters()))
    stream = sum(batch.size for batch in batches) * model.config.hidden_size * model.dtype.itemsize
    step = ceil(len(batches) / ceil(stream / room))
    return [batches[start : start + step] for start in range(0, len(batches), step)]


@torch.inference_mode()
def block_by_block(model: Model, job: Job, batches: list[Batch]) -> list[str]:
    """One pass. Returns, for each layer, the key of its `states`, in the order of the batches.

    The whole stream is saved after each block, so a kill costs one block.
    """
    cache, contents = job.runner.cache, digest([batch.prompts for batch in batches])
    pieces = [digest([key, contents, "ends"]) for key in job.keys]
    carried = [digest([key, contents]) for key in job.keys]
    if not (wanted := [layer for layer in job.missing if not cache.has(pieces[layer])]):
        return pieces
    with _resident(model.module.get_input_embeddings()):
        streams, calls = map(list, zip(*(_arguments(model, b) for b in batches), strict=True))
    done = [layer for layer in range(wanted[0]) if cache.has(carried[layer])]
    if done:
        for index in range(len(batches)):
            streams[index] = from_numpy(cache.read(carried[done[-1]], str(index)))

    def save(layer: int) -> None:
        ends = [s.flatten(0, 1)[b.ends(s.device)] for s, b in zip(streams, batches, strict=True)]
        job.write_piece(pieces[layer], {"states": to_numpy(torch.cat(ends))})
        if layer < wanted[-1]:
            job.write_piece(carried[layer], {str(i): to_numpy(s) for i, s in enumerate(streams)})
        cache.discard(carried[layer - 1])

    layers = range(done[-1] + 1 if done else 0, wanted[-1] + 1)
    with progress(job.provenance["model"], len(layers), "blocks") as bar:
        for layer in layers:
            if layer:
                _advance(model, layer - 1, streams, calls)
            save(layer)
            bar.update()
    return pieces


def _arguments(model: Model, batch: Batch) -> tuple[torch.Tensor, list[Call]]:
    """The embeddings, and what the model would hand to each block beside the stream."""
    calls: list[Call] = []

    def note(hidden: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        calls.append(((hidden, *args), kwargs))
        return layout(model).output(hidden)

    with ExitStack() as stack:
        for block in model.blocks:
            stack.enter_context(replaced(block, note))
        model.decoder(**batch.inputs(model))
    return calls[0][0][0].cpu(), [(args[1:], kwargs) for args, kwargs in calls]


def _advance(
    model: Model, index: int, streams: list[torch.Tensor], calls: list[list[Call]]
) -> None:
    """Batches are replaced one by one, so that the stream is held only once."""
    block = model.blocks[index]
    with _resident(block):
        for batch, (args, kwargs) in enumerate(call[index] for call in calls):
            streams[batch] = hidden_of(
                block(streams[batch].to(model.device), *args, **kwargs)
            ).cpu()


@contextmanager
def _resident(block: torch.nn.Module) -> Iterator[None]:
    """Fetch offloaded weights once, and stop accelerate from dropping them after each call."""
    with ExitStack() as stack:
        offloaded: list[Any] = [
            module for module in block.modules() if has_offloaded_params(module)
        ]
        for module in offloaded:
            stack.enter_context(align_module_device(module))
            module._hf_hook.offload = False
            stack.callback(setattr, module._hf_hook, "offload", True)
        yield
