"""A sweep of edits at a name's token, with the probabilities of the names that could follow."""

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from refute.harness import Add, ModelSubject, Settings, Template

MONTHS = "January February March April May June July August September October November December"
TEMPLATE = Template.parse("We talked for a long time about the fair in X. It is held in")


@pytest.mark.parametrize(("prompts", "vectors"), [(1, 4), (6, 32)])
@pytest.mark.parametrize("name", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"])
def test_sweep(name, prompts, vectors, side_by_side, tmp_path):
    """At four layers. The alternative runs each layer's vectors as one batch, under a hook."""
    subject = ModelSubject(name, Settings(device="cpu", dtype="float32", activation_cache=tmp_path))
    names = [f" {month}" for month in MONTHS.split()]
    texts = [TEMPLATE.prompt(month) for month in MONTHS.split()[:prompts]]
    width = subject.forward(["warm"], states_at="last", candidates=names).states[0].shape[-1]
    moves = np.random.default_rng(0).standard_normal((vectors, width), np.float32)
    layers = [subject.depth * fifth // 5 for fifth in (1, 2, 3, 4)]
    stock = AutoModelForCausalLM.from_pretrained(subject.runner.checkpoint.folder, dtype="float32")
    blocks = stock.transformer.h if "gpt2" in name else stock.model.layers
    words = subject.runner.tokenizer
    tokens = [token for (token,) in words.encode(names, special=False)]

    @torch.inference_mode()
    def hooked(text, layer):
        ids, to_slot = words.encode([text, text[: text.slot[1]]])

        def add(_, __, hidden):
            hidden[:, len(to_slot) - 1] += torch.from_numpy(moves)

        with blocks[layer - 1].register_forward_hook(add):
            logits = stock(torch.tensor([ids] * vectors), use_cache=False, logits_to_keep=1).logits
        return logits[:, -1].softmax(dim=-1)[:, tokens].numpy()

    def ours():
        edits = {layer: [Add(layer, "slot", moves)] for layer in layers}
        return [o.probabilities for o in subject.sweep(texts, edits, candidates=names).values()]

    hooked(texts[0], layers[0])
    side_by_side(
        ours, 1e-3, batched_hooks=lambda: [np.stack([hooked(t, n) for t in texts]) for n in layers]
    )
