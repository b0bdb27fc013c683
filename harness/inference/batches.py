"""Arranging prompts into forward passes: packed prefix trees, or plain rows."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from refute.harness.inference.trie import Trie, build_tries
from refute.harness.models.masks import tree_mask
from refute.harness.models.model import Model
from refute.harness.support.arrays import Tokens

# Wider tries repeat fewer prefixes, but attention costs the square of the width.
_TRIE_WIDTH = 128
_WORTH_PACKING = 0.9  # the mask has a price, so a trie must save a tenth of the tokens


@dataclass
class Batch:
    """One forward pass. Each row is a trie, and each prompt ends at one of its nodes."""

    rows: list[tuple[Trie, dict[Tokens, int]]]
    packed: bool

    @property
    def prompts(self) -> list[Tokens]:
        return [prompt for _, ends in self.rows for prompt in ends]

    @property
    def width(self) -> int:
        return max(len(trie) for trie, _ in self.rows)

    @property
    def size(self) -> int:
        return len(self.rows) * self.width

    def halves(self) -> tuple[Batch, Batch]:
        middle = len(self.rows) // 2
        return Batch(self.rows[:middle], self.packed), Batch(self.rows[middle:], self.packed)

    def ends(self, device: torch.device) -> torch.Tensor:
        """Each prompt's last token, as an index into the flattened batch."""
        width = self.width
        places = [
            row * width + end for row, (_, ends) in enumerate(self.rows) for end in ends.values()
        ]
        return torch.tensor(places, device=device)

    def inputs(self, model: Model) -> dict[str, Any]:
        """Padding is on the right, where no real token can see it, so plain rows need no mask."""
        width = self.width

        def padded(rows: list[list[int]]) -> torch.Tensor:
            return torch.tensor([row + [0] * (width - len(row)) for row in rows]).to(model.device)

        inputs = {"input_ids": padded([trie.tokens for trie, _ in self.rows]), "use_cache": False}
        if not self.packed:
            return inputs
        depths = padded([trie.depths for trie, _ in self.rows])
        visible = torch.from_numpy(np.stack([trie.ancestry(width) for trie, _ in self.rows]))
        mask = tree_mask(model, visible.to(model.device), depths, depths)
        return inputs | {"position_ids": depths, "attention_mask": mask}


def tokens_a_pass(model: Model) -> int:
    """On a CPU, small passes keep the activations in the processor's cache."""
    if model.device.type != "cpu":
        return 8192
    if model.scans:  # which hold a whole state for each row, or even each token
        return 64
    return 1024 if model.config.hidden_size <= 1024 else 512


def plain_batches(prompts: Collection[Tokens], budget: int) -> list[Batch]:
    """Prompts of similar length together, about `budget` tokens at a time."""
    rows = [
        build_tries([prompt], len(prompt))[0] for prompt in sorted(prompts, key=len, reverse=True)
    ]
    return _gather(rows, budget, packed=False)


def packed_batches(prompts: Collection[Tokens], budget: int, sparse: bool = False) -> list[Batch]:
    """With `sparse` attention, which skips what is masked, a batch is one wide trie."""
    width = max(budget if sparse else _TRIE_WIDTH, 3 * max(map(len, prompts)))
    return _gather(build_tries(prompts, width), budget, packed=True)


def saves_work(batches: list[Batch]) -> bool:
    tokens = sum(len(prompt) for batch in batches for prompt in batch.prompts)
    return sum(batch.size for batch in batches) < _WORTH_PACKING * tokens


def _gather(rows: list[tuple[Trie, dict[Tokens, int]]], budget: int, packed: bool) -> list[Batch]:
    batches, start = [], 0
    while start < len(rows):
        count = max(1, budget // len(rows[start][0]))
        batches.append(Batch(rows[start : start + count], packed))
        start += count
    return batches
