"""A set of strings that might come next, as a trie of tokens."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from refute.harness.errors import NotApplicable
from refute.harness.inference.trie import Trie
from refute.harness.support.arrays import Array, Tokens
lazy from refute.harness.models.tokens import Tokenizer


def spell(tokenizer: Tokenizer, candidates: Sequence[str], after: str) -> list[Tokens]:
    """Each candidate's tokens, as the tokenizer writes it after some text."""
    context, *whole = tokenizer.encode([after + text for text in ("", *candidates)], special=False)
    spelt: dict[Tokens, str] = {}
    for text, ids in zip(candidates, whole, strict=True):
        path = ids[len(context) :]
        if ids[: len(context)] != context or not path:
            raise NotApplicable(
                f"the tokenizer merges the end of {after!r} with the candidate {text!r}; a space "
                "between them belongs at the start of the candidate"
            )
        if path in spelt:
            raise NotApplicable(f"the tokenizer cannot tell {spelt[path]!r} from {text!r}")
        spelt[path] = text
    return list(spelt)


class CandidateTrie:
    """The root is the last token of the context. The other nodes are the candidates' prefixes.

    A candidate's probability is the product along its tokens. If it is also the start of a longer
    candidate, as 12 is of 123, the next token must not go on into that one. Where every candidate
    is one token, this is the plain softmax.
    """

    def __init__(
        self, tokenizer: Tokenizer, candidates: Sequence[str] = (), paths: Sequence[Tokens] = ()
    ) -> None:
        self._tokenizer, self._candidates, self.paths = tokenizer, candidates, list(paths)
        self.trie = Trie()
        # The root's token differs from place to place, and is filled in there.
        prefixes = sorted({(), *(path[:end] for path in paths for end in range(len(path)))})
        self.nodes = {prefix: self.trie.add((0, *prefix)) for prefix in prefixes}
        steps = sorted({path[:end] for path in paths for end in range(1, len(path) + 1)})
        self.edge_nodes = np.array([self.nodes[step[:-1]] for step in steps], int)
        self.edge_tokens = np.array([step[-1] for step in steps], int)
        # Each candidate's terms, as columns of: the edges, then each node's "stop", then a zero.
        column = {step: index for index, step in enumerate(steps)}
        zero = len(steps) + len(self.trie)
        self.terms = np.full((len(paths), max(map(len, paths), default=0) + 1), zero)
        for row, path in enumerate(paths):
            self.terms[row, : len(path)] = [column[path[: end + 1]] for end in range(len(path))]
            if path in self.nodes:
                self.terms[row, -1] = len(steps) + self.nodes[path]

    @cached_property
    def wanted(self) -> Array:
        """The ids of all tokens whose probability matters, in order."""
        return np.unique(np.concatenate([self.edge_tokens, *self._continuations.values()]))

    @cached_property
    def goes_on(self) -> Array:
        """[nodes, wanted]: 1 where a token takes a finished candidate on into a longer one."""
        marked = np.zeros((len(self.trie), len(self.wanted)), np.float32)
        for node, tokens in self._continuations.items():
            marked[node, self.wanted.searchsorted(tokens)] = 1
        return marked

    @cached_property
    def _continuations(self) -> dict[int, Array]:
        @cache
        def leading_into(endings: tuple[str, ...]) -> Array:
            starts = {ending[:end] for ending in endings for end in range(1, len(ending))}
            pieces = self._tokenizer.pieces
            return np.flatnonzero([p in starts or p.startswith(endings) for p in pieces])

        found = {}
        for text, path in zip(self._candidates, self.paths, strict=True):
            if path in self.nodes:
                endings = {c.removeprefix(text) for c in self._candidates if c.startswith(text)}
                node = self.nodes[path]
                own = self.edge_tokens[self.edge_nodes == node]  # they may be part of a character
                found[node] = np.union1d(leading_into(tuple(sorted(endings - {""}))), own)
        return found
