"""The paper's protocol on one subject: sequences in, states and beliefs out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from refute.claims.beliefs import protocol
from refute.claims.beliefs.outputs import Outputs
from refute.claims.beliefs.protocol import (
    FEWEST_FOLDS,
    MOST_FOLDS,
    MU_CURVE,
    NUMBERS,
    SHORTEST,
    Normal,
)
from refute.harness import (
    Array,
    Check,
    Crossnobis,
    Estimate,
    Jackknife,
    NotApplicable,
    Output,
    Prompt,
    Subject,
    weighted_mean,
)

CHOICES = {"shared_noise": "every class a shifted copy of the same noise, as the authors have it"}


class Beliefs:
    """The resampled unit is the sequence: the i-th of every class is left out together."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        sizes, factor = protocol.PROFILES[subject.settings.profile], subject.settings.sample_factor
        self.sizes = replace(sizes, sequences=sizes.sequences * factor, seeds=sizes.seeds * factor)
        self.jackknife = Jackknife(self.sizes.sequences)
        self.fold_count = min(max(self.sizes.sequences // 2, FEWEST_FOLDS), MOST_FOLDS)
        self.folds = np.arange(self.sizes.sequences) % self.fold_count
        self._shortened: set[str] = set()

    @property
    def layers(self) -> list[int]:
        if not (blocks := [layer for layer in self.subject.layers if layer]):
            raise NotApplicable("the embedding of a comma is the same whatever came before it")
        return blocks

    def some_layers(self, blocks: Iterable[int]) -> list[int]:
        """For what is too dear at every layer: these blocks, unless --layers names others."""
        if self.subject.settings.layers is not None:
            return self.layers
        return sorted({max(block, 1) for block in blocks})

    @property
    def surveyed(self) -> list[int]:
        """Seven blocks spread evenly, and the last."""
        depth = self.subject.depth
        return self.some_layers([*np.linspace(1, depth - 1, 7).round().astype(int).tolist(), depth])

    @property
    def probed(self) -> list[int]:
        """Where the paper's own probes are trained."""
        return self.layers if self.subject.settings.profile == "paper" else self.surveyed

    def at_every_layer(
        self, measure: Callable[[list[int]], Check], first: list[int]
    ) -> tuple[Check, list[int]]:
        """One miss settles a claim about every layer, so the rest are run only if `first` hold."""
        layers = self.layers if all(measure(first).holds) else first
        return measure(layers), layers

    @property
    def sweeps(self) -> bool:
        """Whether to fit the many extra probes that no verdict depends on."""
        settings = self.subject.settings
        return settings.profile == "paper" and not (self.subject.verdicts_only or settings.look)

    @property
    def too_small(self) -> str:
        """For a threshold that depends on the context or on the probes' training rows."""
        if self.subject.settings.profile == "paper":
            return ""
        return "Shorter and fewer sequences can cause that miss, so only --profile=paper refutes."

    @property
    def deviations(self) -> str:
        if not self._shortened:
            return ""
        return f"The context window shortened {' and '.join(sorted(self._shortened))}."

    def average(self, values: Array) -> Array:
        """[sequences, ...] to the mean under each resample."""
        return weighted_mean(self.jackknife.weights, values)

    def estimate(self, statistic: Array) -> Estimate:
        return self.jackknife.estimate(statistic)

    def sequences(self, source: Normal, count: int, part: int = 0) -> list[Array]:
        settings = self.subject.settings
        own = () if settings.choice == "shared_noise" else source
        return [
            protocol.draw(source, count, (settings.seed, part, index, *own))
            for index in range(self.sizes.sequences)
        ]

    def longest(self, what: str, wanted: int, sample: Callable[[int], list[Array]]) -> int:
        """The most numbers, in steps of 50, at which every sequence of `sample` fits the model."""
        window = self.subject.context_window
        for count in range(wanted, SHORTEST - 1, -50):
            texts = [protocol.write(numbers)[0] + "999" for numbers in sample(count)]
            if not window or max(map(len, self.subject.token_ids(texts))) <= window:
                if count < wanted:
                    self._shortened.add(f"{what} from {wanted} numbers to {count}")
                return count
        raise NotApplicable(f"the model's context is too short for {what} of {SHORTEST} numbers")

    @cached_property
    def numbers(self) -> int:
        sources = protocol.BOTH_CURVES + protocol.GRID
        return self.longest(
            "sequences",
            self.sizes.numbers,
            lambda count: [s for source in sources for s in self.sequences(source, count)],
        )

    @property
    def settled(self) -> Array:
        """The commas at which states are read, each named by the count of numbers before it."""
        return np.arange(self.numbers // 2, self.numbers) + 1

    def sample_of_settled(self, budget: int, most: int = 10**6) -> Array:
        """As many of those as `budget` tokens of read-out pay for, evenly spread."""
        count = np.clip(budget // self.reading_cost, 1, most)
        parts = np.array_split(self.settled, min(count, len(self.settled)))
        return np.array([part[len(part) // 2] for part in parts])

    @cached_property
    def reading_cost(self) -> int:
        """The nodes in the trie of the integers' tokens. It is 1 if each integer is one token."""
        return self.subject.reading_cost(NUMBERS, after="512,487,")

    def prompt(self, numbers: Array, **commas: Array) -> Prompt:
        """With a mark at some commas, each given by the count of numbers before it."""
        text, ends = protocol.write(numbers)
        return Prompt(text, marks={name: ends[counts].tolist() for name, counts in commas.items()})

    def run(self, sources: Sequence[Normal]) -> Output:
        """The prompts are in the order class, sequence. The mixture's grid has no outputs read."""

        def compute() -> Output:
            read = self.sample_of_settled(self.sizes.reading_budget)
            prompts = [
                self.prompt(numbers, settled=self.settled, read=read[:0] if on_grid else read)
                for source, on_grid in ((source, source in protocol.GRID) for source in sources)
                for numbers in self.sequences(source, self.numbers)
            ]
            return self.subject.forward(
                prompts, states_at="settled", candidates=NUMBERS, read_at="read"
            )

        return self.subject.once((self, *sources), compute)

    def outputs(self, sources: Sequence[Normal]) -> Outputs:
        """[sequences, classes, places read]."""
        found = self._by_class(sources, lambda output: output.probabilities[None])
        return Outputs(found[0].swapaxes(0, 1))

    def means(self, sources: Sequence[Normal]) -> Array:
        """Each sequence's mean state: [layers, classes, sequences, width]."""

        def of(output: Output) -> Array:
            means = (output.states.derive(_sequence_means, n)["means"] for n in self.layers)
            return self.subject.once(output, lambda: np.stack(list(means)))

        return self._by_class(sources, of)

    def centroids(self, sources: Sequence[Normal]) -> Crossnobis:
        return Crossnobis(self.means(sources), self.jackknife.weights)

    def _by_class(self, sources: Sequence[Normal], part: Callable[[Output], Array]) -> Array:
        """Classes are run a family at a time; `part` gives [any, the family's sequences, ...]."""
        off_anchor = tuple(s for s in protocol.SIGMA_CURVE if s not in MU_CURVE)
        found: dict[Normal, Array] = {}
        for family in (MU_CURVE, off_anchor, protocol.GRID):
            if set(family) & set(sources):
                values = np.split(part(self.run(family)), len(family), axis=1)
                found |= dict(zip(family, values, strict=True))
        return np.stack([found[source] for source in sources], axis=1)


def _sequence_means(states: Array) -> dict[str, Array]:
    return {"means": states.mean(axis=1, dtype=np.float64).astype(np.float32)}
