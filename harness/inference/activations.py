"""The residual stream at each prompt's last token."""

from collections.abc import Collection, Sequence

import numpy as np
import torch

from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.inference.batches import (
    Batch,
    packed_batches,
    plain_batches,
    saves_work,
    tokens_a_pass,
)
from refute.harness.inference.last_tokens import from_numpy, order, run
from refute.harness.inference.tree_checks import can_pack, has_our_attention
from refute.harness.models.model import Model
from refute.harness.support.arrays import Array, Tokens
from refute.harness.support.progress import progress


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
    longest = max(map(len, distinct))
    packs = can_pack(model, longest)  # which also checks our kernels, that plain rows reach too
    if model.needs_own_pass(longest):
        return plain_batches(distinct, 1)
    budget = tokens_a_pass(model)
    if packs:
        sparse = has_our_attention(model)
        packed = packed_batches(distinct, budget, sparse)
        # With sparse attention, short prompts gain from a trie even if they share nothing.
        if saves_work(packed) or (sparse and longest < 64):
            return packed
    return plain_batches(distinct, budget)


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
