"""A sweep of edits at a name's token, with the probabilities of the names that could follow.

Each alternative runs a layer's vectors as one batch, and computes logits at the last token alone.
The names are one token each, which spares them any further passes.
"""

import numpy as np
import pytest
import torch

from benchmarks.loops import ROUNDING, Loops, blocks_of
from benchmarks.shapes import LLAMA_1B
from refute.harness import Add, ModelSubject, Settings, Template

MONTHS = "January February March April May June July August September October November December"
TEMPLATE = Template.parse("We talked for a long time about the fair in X. It is held in")
GPT2, SMOLLM2 = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-360M"


def with_hooks(loops):
    def logits(ids, layer, slot, moves):
        def add(_, __, hidden):
            hidden[:, slot] += moves

        with blocks_of(loops.module.base_model)[layer - 1].register_forward_hook(add):
            return loops.module(ids, use_cache=False, logits_to_keep=1).logits

    return logits


def with_nnsight(loops):
    def logits(ids, layer, slot, moves):
        with traced.trace(ids, use_cache=False, logits_to_keep=1):
            blocks[layer - 1].output[:, slot] += moves
            found = traced.lm_head.output.save()
        return found  # noqa: RET504 (nnsight runs the block above by itself)

    if (traced := loops.traced()) is None:
        return None
    blocks = blocks_of(getattr(traced, loops.module.base_model_prefix))
    return logits


def with_transformer_lens(loops):
    def logits(ids, layer, slot, moves):
        def add(hidden, hook):
            hidden[:, slot] += moves
            return hidden

        hooks = [(f"blocks.{layer - 1}.hook_out", add)]
        return lens.run_with_hooks(ids, fwd_hooks=hooks, use_cache=False, logits_to_keep=1)

    return None if (lens := loops.lens()) is None else logits


@pytest.mark.parametrize(
    ("name", "dtype", "prompts", "vectors"),
    [
        (GPT2, "float32", 1, 32),
        (SMOLLM2, "float32", 1, 32),
        (SMOLLM2, "bfloat16", 1, 32),
        (GPT2, "float32", 1, 4),
        (GPT2, "float32", 6, 32),
        pytest.param(LLAMA_1B, "bfloat16", 1, 32, marks=pytest.mark.gpu),
        pytest.param(LLAMA_1B, "bfloat16", 12, 256, marks=pytest.mark.gpu),
    ],
    ids=lambda value: str(value).rpartition("/")[2],
)
def test_sweep(name, dtype, prompts, vectors, device, checkpoint, side_by_side, tmp_path):
    """At four layers. What must agree is the log-probabilities."""
    settings = Settings(device=device, dtype=dtype, activation_cache=tmp_path)
    subject = ModelSubject(checkpoint(name), settings)
    names = [f" {month}" for month in MONTHS.split()]
    texts = [TEMPLATE.prompt(month) for month in MONTHS.split()[:prompts]]
    width = subject.forward(["warm"], states_at="last", candidates=names).states[0].shape[-1]
    moves = np.random.default_rng(0).standard_normal((vectors, width), np.float32)
    layers = [subject.depth * fifth // 5 for fifth in (1, 2, 3, 4)]
    loops, words = (
        Loops.load(subject.runner.checkpoint.folder, dtype, device),
        subject.runner.tokenizer,
    )
    tokens = [token for (token,) in words.encode(names, special=False)]

    def ours():
        edits = {layer: [Add(layer, "slot", moves)] for layer in layers}
        outputs = subject.sweep(texts, edits, candidates=names).values()
        return [np.log(output.probabilities) for output in outputs]

    def swept(logits):
        @torch.inference_mode()
        def one(text, layer, moves):
            ids, to_slot = words.encode([text, text[: text.slot[1]]])
            rows = torch.tensor([ids] * len(moves), device=device)
            found = logits(rows, layer, len(to_slot) - 1, torch.from_numpy(moves).to(device))
            return found[:, -1].float().log_softmax(dim=-1)[:, tokens].cpu().numpy()

        if logits is None:
            return None
        one(texts[0], layers[0], moves[:2])
        return lambda: [np.stack([one(text, layer, moves) for text in texts]) for layer in layers]

    side_by_side(
        ours,
        ROUNDING[loops.module.dtype],
        rounds=3,
        batched_hooks=swept(with_hooks(loops)),
        nnsight=swept(with_nnsight(loops)),
        transformer_lens=swept(with_transformer_lens(loops)),
    )
