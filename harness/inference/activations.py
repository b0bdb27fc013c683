"""The residual stream at each prompt's last token."""

from collections.abc import Collection, Sequence
from weakref import WeakKeyDictionary

import ml_dtypes
import numpy as np
import torch

from refute.harness.backend import attention
from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.inference.batches import Batch, packed_batches, plain_batches, saves_work
from refute.harness.models.hooks import hooked
from refute.harness.models.loading import Model
from refute.harness.models.masks import obeys_masks
from refute.harness.models.prepacking import prepacked
from refute.harness.support.arrays import Array, Tokens
from refute.harness.support.progress import announce, progress

NO_ROOM = "One prompt does not fit beside the weights. Lower --max-memory."

_packs_safely: WeakKeyDictionary[Model, bool] = WeakKeyDictionary()


def capture(model: Model, texts: Sequence[str]) -> Array:
    """Last-token states, [layers, prompts, width], in float32. Nothing is cached."""
    prompts = model.tokenizer.encode(texts)
    batches = plan(model, prompts)
    places, done, tokens = order(batches, prompts), 0, sum(batch.size for batch in batches)
    states = np.empty((len(model.blocks) + 1, len(prompts), model.config.hidden_size), np.float32)
    with prepacked(model, tokens), progress("capture", tokens, "tokens") as bar:
        for batch in batches:
            found = run(model, batch)
            own = np.flatnonzero((places >= done) & (places < done + found.shape[1]))
            taken = from_numpy(found).index_select(1, torch.from_numpy(places[own] - done))
            torch.from_numpy(states).index_copy_(1, torch.from_numpy(own), taken.float())
            done += found.shape[1]
            bar.update(batch.size)
    return states


def plan(model: Model, prompts: Collection[Tokens]) -> list[Batch]:
    """Batches that hold each distinct prompt once, so that equal prompts get equal states."""
    distinct = sorted(set(prompts))
    check_fit(model, distinct)
    # On a CPU, small batches keep the activations in the processor's cache.
    on_cpu = 1024 if model.config.hidden_size <= 1024 else 512
    budget = on_cpu if model.device.type == "cpu" else 8192
    sparse = model.config._attn_implementation == attention.NAME
    packed = packed_batches(distinct, budget, sparse)
    # With sparse attention, short prompts gain from a tree even if they share nothing.
    gains = saves_work(packed) or (sparse and max(map(len, distinct)) < 64)
    return packed if gains and can_pack(model) else plain_batches(distinct, budget)


def order(batches: list[Batch], prompts: Sequence[Tokens]) -> Array:
    """Where each prompt is among the batches' concatenated results."""
    places = {p: i for i, p in enumerate(p for batch in batches for p in batch.prompts)}
    return np.array([places[prompt] for prompt in prompts])


def check_fit(model: Model, prompts: Collection[Tokens]) -> None:
    if not all(prompts):
        raise RefuteError("A prompt is empty, so it has no last token.")
    window = getattr(model.config, "max_position_embeddings", None)
    if window and (longest := max(map(len, prompts))) > window:
        raise NotApplicable(f"a prompt has {longest} tokens, and the model's context is {window}")
    if max(map(max, prompts)) >= model.module.get_input_embeddings().num_embeddings:
        raise RefuteError("The tokenizer has ids that the model lacks. Check --tokenizer.")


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


def can_pack(model: Model) -> bool:
    """Whether the model is known to obey a tree mask, and is seen to."""
    if model not in _packs_safely:
        _packs_safely[model] = obeys_masks(model) and _packed_equals_plain(model)
    return _packs_safely[model]


def _packed_equals_plain(model: Model) -> bool:
    first = model.tokenizer.encode(["one two three four five six"])[0][:6]
    prompts = [first, first[:1] + first[:0:-1], first[::-1], first[:2] + first[-2:]]

    def states(batches: list[Batch]) -> Array:
        return run(model, batches[0])[:, order(batches, prompts)].astype(np.float32)

    packed = states(packed_batches(set(prompts), 1024))
    plain = states(plain_batches(set(prompts), 1024))
    error = np.linalg.norm(packed - plain, axis=(1, 2)) / np.linalg.norm(plain, axis=(1, 2))
    agree = bool(error.max() < max(1e-3, 8 * torch.finfo(model.dtype).eps))
    if not agree:
        announce("packed and plain batches disagree on this model, so plain ones will be used")
    return agree
