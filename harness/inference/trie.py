"""Token sequences as a prefix tree, so that a shared prefix is computed once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from refute.harness.support.arrays import Array, Tokens


@dataclass
class Trie:
    """Nodes are in the order they were added, so a parent always precedes its children."""

    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)  # -1 for a root
    _children: dict[tuple[int, int], int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.tokens)

    def add(self, sequence: Tokens) -> int:
        """Add a sequence, and return the node of its last token."""
        node = -1
        for depth, token in enumerate(sequence):
            child = self._children.setdefault((node, token), len(self))
            if child == len(self):
                self.tokens.append(token)
                self.depths.append(depth)
                self.parents.append(node)
            node = child
        return node

    def growth(self, sequence: Tokens) -> int:
        """How many nodes `add` would create."""
        node = -1
        for depth, token in enumerate(sequence):
            if (node, token) not in self._children:
                return len(sequence) - depth
            node = self._children[node, token]
        return 0

    def ancestry(self, size: int) -> Array:
        """[size, size]: whether row i may attend to column j. Padding sees only itself."""
        visible = np.eye(size, dtype=bool)
        for node, parent in enumerate(self.parents):
            if parent >= 0:
                visible[node] |= visible[parent]
        return visible


def build_tries(sequences: Iterable[Tokens], width: int) -> list[tuple[Trie, dict[Tokens, int]]]:
    """Tries of at most `width` nodes, each with the last node of every sequence in it."""
    forest: list[tuple[Trie, dict[Tokens, int]]] = []
    for sequence in sorted(sequences):
        if not forest or len(forest[-1][0]) + forest[-1][0].growth(sequence) > width:
            forest.append((Trie(), {}))
        trie, ends = forest[-1]
        ends[sequence] = trie.add(sequence)
    return forest
