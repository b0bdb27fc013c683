"""One batch through a model, keeping each prompt's last token at every layer."""

from collections.abc import Sequence

import ml_dtypes
import numpy as np
import torch

from refute.harness.errors import RefuteError
from refute.harness.inference.batches import Batch
from refute.harness.models.hooks import hooked
from refute.harness.models.model import Model
from refute.harness.support.arrays import Array, Tokens

NO_ROOM = "One prompt does not fit beside the weights. Lower --max-memory."


def order(batches: list[Batch], prompts: Sequence[Tokens]) -> Array:
    """Where each prompt is among the batches' concatenated results."""
    places = {p: i for i, p in enumerate(p for batch in batches for p in batch.prompts)}
    return np.array([places[prompt] for prompt in prompts])


@torch.inference_mode()
def run(model: Model, batch: Batch) -> Array:
    """[layers, prompts, width] in the model's precision. Out of memory, it halves the batch."""
    ends, states = batch.ends(model.device), []

    def keep(_: int, hidden: torch.Tensor) -> None:
        states.append(hidden.flatten(0, 1)[ends.to(hidden.device)].to(model.device))

    try:
        with hooked(model, range(len(model.blocks) + 1), keep):
            model.decoder(**batch.inputs(model))
        return to_numpy(torch.stack(states))
    except torch.OutOfMemoryError as error:
        if len(batch.rows) == 1:
            raise RefuteError(NO_ROOM) from error
    states.clear()
    return np.concatenate([run(model, half) for half in batch.halves()], axis=1)


def to_numpy(states: torch.Tensor) -> Array:
    """The same values on the host: never narrowed, and never infinite or NaN."""
    if not all(extreme.isfinite() for extreme in states.aminmax()):
        raise RefuteError(
            f"The model's states are not finite in {states.dtype}. Try --dtype=float32."
        )
    states = states.cpu()
    if states.dtype == torch.bfloat16:
        return np.asarray(states.view(torch.int16).numpy().view(ml_dtypes.bfloat16))
    return states.numpy()


def from_numpy(states: Array) -> torch.Tensor:
    if states.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(states.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(states)
