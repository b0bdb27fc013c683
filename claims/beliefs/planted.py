"""A toy believer: it reads the same texts as a model, and its geometry is whatever is planted.

It keeps a running mean and spread. Its state has μ on one arc and σ on another, and under
steering it reads μ back from the angle, growing unsure when pushed inside the arc. If it spells
in digits, those after the first come from a second state, which has an arc of its own.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from refute.claims.beliefs.protocol import INTEGERS, MUS, NUMBERS
from refute.harness import Array, Output, Planted, Prompt, Request, Settings, States, Subject, World

_RADIUS, _ARC, _WIDTH = 5.0, 2.8, 16
_MEMORY = 40  # numbers
_STICKINESS = 0.9  # the correlation of state noise from one comma to the next
_FIRST_DIGIT = np.array([number[0] for number in NUMBERS])
_STARTS = np.equal.outer(_FIRST_DIGIT, np.unique(_FIRST_DIGIT)).astype(float)  # [integers, digits]


@dataclass(frozen=True)
class BeliefWorld(World):
    """By default, what the paper reports of the states and outputs."""

    signal: float = 1  # 0 leaves only noise in the states
    noise: float = 0.12
    bend: float = 1  # near 0, μ lies on a straight line
    lean: float = 0  # how far σ's arc leans along μ's
    interaction: float = 1.5  # 0 makes μ and σ additive
    clutter: float = 1  # the scale of all that is not μ
    deaf_to_mu: float = 0  # 1 makes the output ignore it
    deaf_to_sigma: float = 0
    patience: float = 12  # numbers until the output narrows
    mean_memory: float = 1  # above 1, the output's mean lags
    drift: float = 0  # how far the output's mean and σ sink over 1,000 numbers
    brittleness: float = 0  # how much any steering at all inflates σ
    bumpiness: float = 0  # the same, but only on the way, and not after the full move
    digits: float = 0  # 1 spells numbers digit by digit
    # Each μ's own direction, in the middle block and the last: how clear, and how large.
    middle_detail: float = 0
    last_detail: float = 0
    detail_scale: float = 1

    def subject(self, settings: Settings) -> Subject:
        return Believer(self, settings)


class Believer(Planted):
    depth = 3

    def __init__(self, world: BeliefWorld, settings: Settings) -> None:
        super().__init__(settings)
        self.world = world

    def reading_cost(self, candidates: Sequence[str], after: str) -> int:
        return 100  # as for a tokenizer of single digits, which leaves the fewest read-outs

    def run(self, request: Request) -> list[Output]:
        readers = [_Reader(prompt, request, self.world) for prompt in request.prompts]
        if request.edits:
            return [
                self._steered(readers, request, index) for index in range(len(request.conditions))
            ]
        if request.states_at == "candidates":
            return [self._later_digits(readers)]
        random = self.random(zlib.crc32(request.prompts[0].encode()), len(readers))
        mean, sd = np.stack([reader.belief(reader.states_at) for reader in readers], axis=1)
        outputs = np.stack([_normal(*reader.output(random)) for reader in readers])
        shared = _sticky_noise(random, (*mean.shape, _WIDTH))
        layers = [
            self._states(layer, mean, sd, shared + _sticky_noise(random, shared.shape))
            if layer in self.layers and layer
            else np.zeros(0)
            for layer in range(self.depth + 1)
        ]
        return [Output(States(layers), outputs)]

    def _later_digits(self, readers: list[_Reader]) -> Output:
        """One node stands for all that follow the first digit. Its arc is in the last two axes."""
        mean = np.stack([reader.belief(reader.read_at)[0] for reader in readers])
        states = 0.2 * self.world.noise * self.random(1).standard_normal((*mean.shape, 1, _WIDTH))
        states[..., 0, -2:] += self.world.signal * self._arc(mean)
        return Output(States([states] * (self.depth + 1)))

    def _steered(self, readers: list[_Reader], request: Request, condition: int) -> Output:
        moves = {edit.at: edit.values[:, :, 0] for edit in request.conditions[condition]}
        at_comma, later = moves["last"], moves.get("candidates", 0 * moves["last"])
        found = []
        for index, reader in enumerate(readers):
            mean, sd = reader.output(self.random(index))
            whole = self._moved(mean, sd, at_comma[index, :, :2])
            if self.world.digits:
                rest = self._moved(mean, sd, later[index, :, -2:]) + 1e-300
                whole = rest * ((whole @ _STARTS) / (rest @ _STARTS) @ _STARTS.T)
            found.append(whole)
        return Output(probabilities=np.stack(found))

    def _moved(self, mean: Array, sd: Array, vectors: Array) -> Array:
        """[sweep, places, integers], after moving a state within the plane of its arc."""
        world, radius = self.world, _RADIUS / self.world.bend
        x, y = np.moveaxis(self._arc(mean) + vectors[:, None], -1, 0)
        y = y - _RADIUS + radius
        inside = np.maximum(radius - np.hypot(x, y), 0) / _RADIUS
        pushed = np.linalg.norm(vectors, axis=1, keepdims=True) / (2 * _RADIUS)
        along = np.arctan2(x, y) / (_ARC * world.bend)
        midway = np.maximum(np.cos(np.pi * along), 0) * (pushed > 0)
        wider = 1 + 0.7 * inside + world.brittleness * pushed + world.bumpiness * midway
        return _normal(500 + 400 * along, sd * wider)

    def _arc(self, mean: Array) -> Array:
        angle, radius = (mean - 500) / 400 * _ARC * self.world.bend, _RADIUS / self.world.bend
        return np.stack([radius * np.sin(angle), radius * (np.cos(angle) - 1) + _RADIUS], axis=-1)

    def _states(self, layer: int, mean: Array, sd: Array, noise: Array) -> Array:
        world, spread = self.world, np.log(sd / 100)
        states = np.zeros(noise.shape, np.float32)
        states[..., :2] = self._arc(mean)
        states[..., 0] += world.lean * spread
        states[..., 2], states[..., 3] = 4 * np.sin(spread), 4 * (np.cos(spread) - 1)
        states[..., 4] = world.interaction * spread * (mean - 500) / 100
        if detail := [0, 0, world.middle_detail, world.last_detail][layer]:
            states[..., 5:14] = detail * (np.abs(mean.mean(axis=1)[:, None, None] - MUS) < 25)
        states = world.signal * states + world.noise * noise / np.sqrt(2)
        scale = np.where(np.arange(_WIDTH) < 2, 1.0, world.clutter)
        if detail:
            scale[5:14] = world.detail_scale
        return np.asarray((states * scale).astype(np.float32))


class _Reader:
    def __init__(self, prompt: Prompt, request: Request, world: BeliefWorld) -> None:
        self._world = world
        self._numbers = np.array(prompt.split(",")[:-1], dtype=float)
        commas = np.flatnonzero(np.frombuffer(prompt.encode(), np.uint8) == ord(",")) + 1
        self.states_at = commas.searchsorted(prompt.marks.get(request.states_at or "", ()))
        self.read_at = commas.searchsorted(prompt.marks[request.read_at])

    def belief(self, at: Array, memory: float = _MEMORY) -> Array:
        """[2, places]: the running mean and spread."""
        powers = self._numbers ** np.arange(3)[:, None]
        count, first, second = lfilter([1], [1, 1 / memory - 1], powers)[:, at]
        return np.stack([first / count, np.sqrt(second / count - (first / count) ** 2 + 1)])

    def output(self, random: np.random.Generator) -> tuple[Array, Array]:
        world, at = self._world, self.read_at
        mean = self.belief(at, _MEMORY * world.mean_memory)[0]
        sd = self.belief(at, _MEMORY / world.mean_memory)[1] + 190 * np.exp(-at / world.patience)
        mean, sd = mean - world.drift * at / 1000, sd - world.drift * at / 1000
        idle = 500 + 15 * random.standard_normal(), 100 + 8 * random.standard_normal()
        return mean + world.deaf_to_mu * (idle[0] - mean), sd + world.deaf_to_sigma * (idle[1] - sd)


def _sticky_noise(random: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """[sequences, commas, width], with a part that lasts for the whole sequence."""
    fresh = random.standard_normal(shape, np.float32)
    if not fresh.size:
        return fresh
    fresh[:, 1:] *= np.sqrt(1 - _STICKINESS**2)
    lasting = 0.3 * random.standard_normal((shape[0], 1, shape[2]), np.float32)
    return np.asarray(lfilter([1], [1, -_STICKINESS], fresh, axis=1) + lasting)


def _normal(mean: Array, sd: Array) -> Array:
    scores = (INTEGERS - np.clip(mean, 0, 999)[..., None]) / sd[..., None]
    density = np.exp(-0.5 * np.square(scores))
    return np.asarray(density / density.sum(axis=-1, keepdims=True))
