"""The experiment's inputs: sequences of integers drawn from normal distributions."""

from dataclasses import dataclass
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from refute.harness import Array


class Normal(NamedTuple):
    mu: int
    sigma: int


MUS = tuple(range(300, 701, 50))
SIGMAS = (10, 20, 30, 50, 80, 100, 120, 150, 200)
ANCHOR = Normal(500, 100)
MU_CURVE = tuple(Normal(mu, ANCHOR.sigma) for mu in MUS)
SIGMA_CURVE = tuple(Normal(ANCHOR.mu, sigma) for sigma in SIGMAS)
BOTH_CURVES = tuple(dict.fromkeys(MU_CURVE + SIGMA_CURVE))
# The mixture's grid is not published; this one is ours.
GRID = tuple(Normal(*pair) for pair in product((300, 400, 600, 700), (20, 50, 150)))
BEFORE_SWITCH, AFTER_SWITCH = MU_CURVE[0], MU_CURVE[-1]

INTEGERS = np.arange(1000)
NUMBERS = tuple(map(str, INTEGERS))  # the candidates for what follows a comma

# The paper's split of 8 sequences to 2, rotated. A larger sample keeps two sequences to a fold.
FEWEST_FOLDS, MOST_FOLDS = 5, 20


@dataclass(frozen=True)
class Sizes:
    sequences: int  # of each distribution
    numbers: int  # in a sequence; states are read at the commas of its second half
    switch: int  # numbers on either side of the switch
    reading_budget: int  # tokens spent on read-outs in a sequence
    steering_budget: int  # the same, for each α and layer, when steering
    seeds: int  # the most over which AdamW's last two blocks are averaged


PROFILES = {"quick": Sizes(5, 300, 200, 400, 200, 3), "paper": Sizes(10, 1000, 1000, 1000, 500, 24)}
SHORTEST = 150  # numbers; convergence is judged at 100


def draw(source: Normal, count: int, stream: tuple[int, ...]) -> Array:
    noise = np.random.default_rng(stream).standard_normal(count)
    return np.asarray(np.clip(np.rint(source.mu + source.sigma * noise), 10, 990), dtype=int)


def write(numbers: Array) -> tuple[str, Array]:
    """The text, and where each comma ends: entry k is the comma after k numbers."""
    words = [f"{number}," for number in numbers.tolist()]
    return "".join(words), np.array([0, *accumulate(map(len, words))])
