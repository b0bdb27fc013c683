"""The residual stream at each prompt's last token."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

import ml_dtypes
import numpy as np
import torch

from refute.harness.backend import attention
from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.inference.batches import Batch, packed_batches, plain_batches, saves_work
from refute.harness.models.hooks import hooked
from refute.harness.models.masks import obeys_masks
from refute.harness.models.model import Model
from refute.harness.models.validation import agree
from refute.harness.support.arrays import Array, Tokens
from refute.harness.support.progress import announce, progress

NO_ROOM = "One prompt does not fit beside the weights. Lower --max-memory."

_TOLERANCE = 1e-3
_packs_safely: WeakKeyDictionary[Model, bool] = WeakKeyDictionary()


def capture(model: Model, texts: Sequence[str]) -> Array:
    """Last-token states, [layers, prompts, width], in float32. Nothing is cached."""
    prompts = model.tokenizer.encode(texts)
    batches = plan(model, prompts)
    places, done, tokens = order(batches, prompts), 0, sum(batch.size for batch in batches)
    states = np.empty((len(model.blocks) + 1, len(prompts), model.config.hidden_size), np.float32)
    with progress("capture", tokens, "tokens") as bar:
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
    if model.solo:
        return plain_batches(distinct, 1)
    # On a CPU, small batches keep the activations in the processor's cache.
    on_cpu = 1024 if model.config.hidden_size <= 1024 else 512
    budget = on_cpu if model.device.type == "cpu" else 8192
    if _has_our_attention(model):
        can_pack(model)  # plain rows reach our kernels too, and this is what checks them
    sparse = _has_our_attention(model)
    packed = packed_batches(distinct, budget, sparse)
    # With sparse attention, short prompts gain from a trie even if they share nothing.
    gains = saves_work(packed) or (sparse and max(map(len, distinct)) < 64)
    return packed if gains and can_pack(model) else plain_batches(distinct, budget)


def order(batches: list[Batch], prompts: Sequence[Tokens]) -> Array:
    """Where each prompt is among the batches' concatenated results."""
    places = {p: i for i, p in enumerate(p for batch in batches for p in batch.prompts)}
    return np.array([places[prompt] for prompt in prompts])


def check_fit(model: Model, prompts: Collection[Tokens]) -> None:
    if not all(prompts):
        raise RefuteError("A prompt is empty, so it has no last token.")
    window = model.context
    if window and (longest := max(map(len, prompts))) > window:
        raise NotApplicable(f"a prompt has {longest} tokens, and the model's context is {window}")
    if max(map(max, prompts)) >= model.vocabulary:
        raise RefuteError(
            "The tokenizer gives ids that the model has no embedding for. Check --tokenizer, or, "
            "if you added tokens, call resize_token_embeddings() and save the model again."
        )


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
    """Whether the model is known to obey a trie mask, and is seen to.

    If our own attention kernels are what fails the check, the model goes back to torch's.
    """
    if model.solo or not obeys_masks(model):
        return False
    if model not in _packs_safely:
        agrees = _packed_equals_plain(model)
        if _has_our_attention(model) and not (agrees and _long_attention_is_right(model)):
            announce("our attention disagrees with torch's on this model, so torch's will be used")
            model.decoder.set_attn_implementation("sdpa")
            model.trusts_our_attention = False
            agrees = _packed_equals_plain(model)
        if not agrees:
            announce("packed and plain batches disagree on this model, so plain ones will be used")
        _packs_safely[model] = agrees
    return _packs_safely[model]


def _has_our_attention(model: Model) -> bool:
    return bool(model.config._attn_implementation == attention.NAME)


def _packed_equals_plain(model: Model) -> bool:
    """The trie is just large enough for `attention.in_runs`, and the plain rows are not."""
    ids = model.sample(min(attention.RUN // 2 + 2, model.context or attention.RUN))
    third = len(ids) // 3
    prompts = [ids, ids[:2] + ids[:1:-1], ids[::-1][:third], ids[:1] + ids[third : 2 * third]]

    def states(batches: list[Batch]) -> torch.Tensor:
        return from_numpy(run(model, batches[0])[:, order(batches, prompts)])

    packed = states(packed_batches(set(prompts), 1024, sparse=True))
    return agree(packed, states(plain_batches(set(prompts), 1024)), model.dtype, _TOLERANCE)


class _Enough(Exception):
    """Ends a forward pass early."""


@torch.inference_mode()
def _long_attention_is_right(model: Model) -> bool:
    """`attention.in_tiles` needs a long text, so only the first block is run, to keep it cheap."""
    if not attention.tiles_pay() or (model.context or attention.LONG) < attention.LONG:
        return True
    text, states = [model.sample(attention.LONG)], []

    def stop(_: int, hidden: torch.Tensor) -> None:
        states.append(hidden)
        raise _Enough

    def first_block(batches: list[Batch]) -> None:
        with suppress(_Enough), hooked(model, [1], stop):
            model.decoder(**batches[0].inputs(model))

    first_block(plain_batches(text, 1))  # without a mask
    first_block(packed_batches(text, 1))  # with one
    model.decoder.set_attn_implementation("sdpa")
    try:
        first_block(plain_batches(text, 1))
    finally:
        model.decoder.set_attn_implementation(attention.NAME)
    # Token by token, since the first token's state can be large enough to hide all the others.
    *ours, theirs = (torch.nn.functional.normalize(found.float(), dim=-1) for found in states)
    return all(agree(found, theirs, model.dtype, _TOLERANCE) for found in ours)
