"""Planted worlds: synthetic subjects in which the truth is known, for testing the tests."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from refute.harness.settings import Settings
from refute.harness.subjects.subject import Subject
from refute.harness.support.arrays import Array


class Planted(Subject):
    """Goes through the same claims as a model does, but can never pass for one."""

    source = "planted"
    revision = "planted"
    verdicts_only = True

    def __init__(self, settings: Settings) -> None:
        super().__init__("planted world", settings)

    def random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, 2027, *stream])


@dataclass(frozen=True)
class World:
    """A pack's subclass has a number for each thing that can be planted."""

    def subject(self, settings: Settings) -> Subject:
        raise NotImplementedError

    def toward(self, other: Self, share: float) -> Self:
        """The world that is `share` of the way to another."""
        pairs = {f.name: (getattr(self, f.name), getattr(other, f.name)) for f in fields(self)}
        return replace(self, **{k: a + share * (b - a) for k, (a, b) in pairs.items() if a != b})


@dataclass(frozen=True)
class Scenario:
    """The worlds in which one claim is tried. `true` has about the published effect size."""

    true: World
    false: World
    noise: World
    variant: str | None = None
    layers: str | None = None  # fewer than all, where the headline needs no more
    slow: bool = False  # it trains probes


def drift(noise: Array, correlation: float) -> Array:
    """Make standard normal noise correlated along its first axis, in place."""
    for index in range(1, len(noise)):
        noise[index] *= np.sqrt(1 - correlation**2)
        noise[index] += correlation * noise[index - 1]
    return noise


def rotation(random: np.random.Generator, latent: int, width: int) -> Array:
    """[latent, width] with orthonormal rows: hides which direction is which."""
    return np.linalg.qr(random.standard_normal((width, latent)))[0].T.astype(np.float32)
