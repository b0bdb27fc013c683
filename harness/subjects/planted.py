"""Planted worlds: synthetic subjects in which the truth is known, for testing the tests."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Self

import numpy as np

from refute.harness.settings import Settings
from refute.harness.subjects.subject import Subject
from refute.harness.support.arrays import Array


class Planted(Subject):
    """A made-up subject. It goes through the same claims as a model, but can never pass for one.

    A subclass sets `depth`, and overrides `states` or `run`. It draws from `self.random()`, which
    differs from one seeded world to the next.
    """

    source = "planted"
    revision = "planted"
    verdicts_only = True

    def __init__(self, settings: Settings) -> None:
        super().__init__("planted world", settings)

    def random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, 2027, *stream])


@dataclass(frozen=True)
class World:
    """A frozen dataclass with a number for each thing that can be planted.

    A subclass overrides `subject`, to return the `Planted` subject that has those numbers.
    """

    def subject(self, settings: Settings) -> Subject:
        raise NotImplementedError

    def toward(self, other: Self, share: float) -> Self:
        """The world that is `share` of the way to another."""
        pairs = {f.name: (getattr(self, f.name), getattr(other, f.name)) for f in fields(self)}
        return replace(self, **{k: a + share * (b - a) for k, (a, b) in pairs.items() if a != b})


@dataclass(frozen=True)
class Scenario:
    """The worlds in which one claim is calibrated.

    Args:
        true: The claim is true, with about the published effect size.
        false: The claim is false. It differs from `true` only in numbers, since the threshold is
            sought between the two.
        noise: There is no structure at all.
        variant: Calibrate only this one. By default, each is calibrated.
        layers: Fewer than all, as for `--layers`, where the headline needs no more.
        slow: Whether to use a quarter as many worlds, as for claims that train probes.
        rivals: By name, the worlds that other explanations would make. The claim must not hold.
        hard: By name, true worlds that are hard for our estimator. The claim must not be refuted.

    Example:
        >>> Scenario(Ring(), Ring(gap=0.5), Ring(signal=0), rivals={"clusters": Ring(clumps=4)})
    """

    true: World
    false: World
    noise: World
    variant: str | None = None
    layers: str | None = None
    slow: bool = False
    rivals: Mapping[str, World] = field(default_factory=dict)
    hard: Mapping[str, World] = field(default_factory=dict)


def drift(noise: Array, correlation: float) -> Array:
    """Make standard normal noise correlated along its first axis, in place."""
    for index in range(1, len(noise)):
        noise[index] *= np.sqrt(1 - correlation**2)
        noise[index] += correlation * noise[index - 1]
    return noise


def rotation(random: np.random.Generator, latent: int, width: int) -> Array:
    """[latent, width] with orthonormal rows: hides which direction is which."""
    return np.linalg.qr(random.standard_normal((width, latent)))[0].T.astype(np.float32)
