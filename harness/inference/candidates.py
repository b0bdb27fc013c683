"""A set of strings that might come next, as a tree of tokens."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from refute.harness.errors import NotApplicable
from refute.harness.inference.trie import Trie
from refute.harness.support.arrays import Array, Tokens

if TYPE_CHECKING:
    from refute.harness.models.tokens import Tokenizer


@dataclass(frozen=True)
class Continuations:
    """Strings such as "0" to "999", and an example of the text that they would follow."""

    options: tuple[str, ...]
    after: str


class OptionTree:
    """The root is the last token of the context. The other nodes are the options' prefixes.

    An option's probability is the product along its tokens. If it is also the start of a longer
    option, as 12 is of 123, the next token must not go on with one of the options' characters.
    Where every option is one token, this is the plain softmax.
    """

    def __init__(self, tokenizer: "Tokenizer", continuations: Continuations) -> None:
        self._tokenizer, self._options = tokenizer, continuations.options
        context, *whole = tokenizer.encode(
            [continuations.after + option for option in ("", *self._options)], special=False
        )
        self.paths: list[Tokens] = [ids[len(context) :] for ids in whole]
        if any(ids[: len(context)] != context for ids in whole) or not all(self.paths):
            raise NotApplicable("the tokenizer merges the separator with what follows it")
        if len(set(self.paths)) < len(self.paths):
            raise NotApplicable("the tokenizer cannot tell the possible continuations apart")
        self.tree = Trie()
        # The root's token differs from place to place, and is filled in there.
        prefixes = sorted({path[:end] for path in self.paths for end in range(len(path))})
        self.nodes = {prefix: self.tree.add((0, *prefix)) for prefix in prefixes}
        steps = sorted({path[:end] for path in self.paths for end in range(1, len(path) + 1)})
        self.edge_nodes = np.array([self.nodes[step[:-1]] for step in steps])
        self.edge_tokens = np.array([step[-1] for step in steps])
        # Each option's terms, as columns of: the edges, then each node's "stop", then a zero.
        column = {step: index for index, step in enumerate(steps)}
        zero = len(steps) + len(self.tree)
        self.terms = np.full((len(self.paths), max(map(len, self.paths)) + 1), zero)
        for row, path in enumerate(self.paths):
            self.terms[row, : len(path)] = [column[path[: end + 1]] for end in range(len(path))]
            if path in self.nodes:
                self.terms[row, -1] = len(steps) + self.nodes[path]

    @cached_property
    def going_on(self) -> Array:
        """The ids of tokens that start with one of the options' characters."""
        if not any(path in self.nodes for path in self.paths):
            return np.zeros(0, int)
        alphabet = tuple(set("".join(self._options)))
        return np.flatnonzero([text.startswith(alphabet) for text in self._tokenizer.pieces])

    @cached_property
    def wanted(self) -> Array:
        """The ids of all tokens whose probability matters, in order."""
        return np.union1d(self.edge_tokens, self.going_on)
