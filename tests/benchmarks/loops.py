"""Other ways to get last-token states. The authors' is written from their paper's description.

Each gives [blocks, prompts, width]: what enters each block. transformers shows the last block's
output only after the final norm, so it is not compared.
"""

from importlib.util import find_spec

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

SORTED_BATCH = {"cpu": 96, "cuda": 512}  # prompts; near the fastest for the sorted loops
# How far two right answers may differ, relative to their size. Pythia's differ by 1e-4 in float32.
ROUNDING = {torch.float32: 1e-3, torch.bfloat16: 0.05}


class Loops:
    def __init__(self, module, words):
        self.module, self.words = module, words
        self.words.pad_token, self.words.padding_side = self.words.eos_token, "left"

    @classmethod
    def load(cls, folder, dtype, device="cpu"):
        module = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, device_map=device)
        return cls(module, AutoTokenizer.from_pretrained(folder))

    def authors(self, texts):
        """Batches of 32 in the given order, padded on the left, through to the logits."""
        return self._loop(texts, np.arange(len(texts)), 32, _hidden_states(self.module))

    def length_sorted(self, texts):
        return self._sorted(texts, _hidden_states(self.module.base_model))

    def transformer_lens(self, texts):
        """Loads the model, and returns the loop. It caches only what is needed, and stops early."""
        if (lens := self.lens()) is None:
            return None
        depth = lens.cfg.n_layers
        names = [f"blocks.{index}.hook_in" for index in range(depth)]

        def run(input_ids, **inputs):
            _, found = lens.run_with_cache(
                input_ids, names_filter=names, stop_at_layer=depth, pos_slice=-1, **inputs
            )
            return [found[name][:, -1] for name in names]

        return lambda: self._sorted(texts, run)

    def nnsight(self, texts):
        if (traced := self.traced(head=False)) is None:
            return None
        blocks = blocks_of(traced)

        def run(**inputs):
            with traced.trace(**inputs, use_cache=False):
                found = torch.stack([block.input[:, -1] for block in blocks]).save()
            return list(found)

        return lambda: self._sorted(texts, run)

    def lens(self):
        """The model in TransformerLens, if that is installed."""
        if not find_spec("transformer_lens"):
            return None
        from transformer_lens import TransformerBridge

        module = self.module
        return TransformerBridge.boot_transformers(
            str(module.name_or_path), device=str(module.device), dtype=module.dtype
        )

    def traced(self, head=True):
        """The model in nnsight, if that is installed."""
        if not find_spec("nnsight"):
            return None
        from nnsight import NNsight

        own = self.load(self.module.name_or_path, self.module.dtype, self.module.device).module
        return NNsight(own if head else own.base_model)

    def _sorted(self, texts, run):
        lengths = [len(ids) for ids in self.words(texts)["input_ids"]]
        return self._loop(texts, np.argsort(lengths), SORTED_BATCH[self.module.device.type], run)

    @torch.inference_mode()
    def _loop(self, texts, order, batch, run):
        config = self.module.config
        found = np.zeros((config.num_hidden_layers, len(texts), config.hidden_size), np.float32)
        for rows in np.split(order, range(batch, len(order), batch)):
            inputs = self.words([texts[i] for i in rows], padding=True, return_tensors="pt")
            inputs = inputs.to(self.module.device)
            positions = (inputs["attention_mask"].cumsum(dim=1) - 1).clamp(min=0)
            found[:, rows] = torch.stack(run(**inputs, position_ids=positions)).cpu().float()
        return found


def blocks_of(decoder):
    return decoder.h if hasattr(decoder, "h") else decoder.layers


def _hidden_states(module):
    def run(**inputs):
        hidden = module(**inputs, output_hidden_states=True, use_cache=False).hidden_states
        return [layer[:, -1] for layer in hidden[:-1]]

    return run
