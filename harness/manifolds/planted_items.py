"""Planted worlds for a manifold study: any number of items, on any shape or on a rival of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from refute.harness.inference.request import Output, Request
from refute.harness.manifolds.items import Items
from refute.harness.manifolds.planted_answers import planted_answers
from refute.harness.manifolds.planted_places import (
    code_axes,
    planted_states,
    rival_code,
    standard_code,
)
from refute.harness.manifolds.shapes import TURN, Circle, Line, Plane, Shape, Sphere
from refute.harness.settings import Settings
from refute.harness.subjects.planted import Planted, Scenario, World
from refute.harness.subjects.subject import Subject
from refute.harness.support.arrays import Array

_RISE = np.array([0.5, 1, 0.95, 0.9])  # R² by layer, as a share of its peak


@dataclass(frozen=True)
class ItemWorld(World):
    """By default, sixty items on a clean circle that the answer follows.

    Example:
        >>> ItemWorld(items=12, rival="four clusters", unshape=1).subject(Settings())
    """

    shape: str = "circle"
    items: int = 60
    r2: float = 0.99
    spread: float = 4  # the code's; the largest of the other directions has 1.4
    rival: str = "open arc"  # a code that `_rival` knows
    unshape: float = 0  # 1 puts that code in place of the shape
    use: float = 0.6  # these three are as in `planted_answers`
    brittle: float = 0
    knows: float = 1
    memorised: bool = False  # it reads position from the items' other directions, and not the code

    def subject(self, settings: Settings) -> Subject:
        return PlantedItems(self, settings)


class PlantedItems(Planted):
    """It has `items` of its own, and answers to any names that stand in their order."""

    depth = len(_RISE) - 1

    def __init__(self, world: ItemWorld, settings: Settings) -> None:
        super().__init__(settings)
        self.world = world
        self.items = Items([f"item {n}" for n in range(world.items)], self._shape())
        self._names, self._means = self.items.names, np.empty(0)

    def run(self, request: Request) -> list[Output]:
        world, places = self.world, self.items.shape.coordinates
        code, quality = self._code(), world.r2 * _RISE
        if request.candidates:
            axes = code_axes(code.shape[1], 0, quality, world.spread)[:, : places.shape[1]]
            axes = axes / places.std(axis=0)[:, None] / np.sqrt(3)
            axes = self._memorised(axes) if world.memorised else axes
            named = dict(zip(self._names, places, strict=True))
            reading = {"use": world.use, "brittle": world.brittle, "knows": world.knows}
            return planted_answers(self.random(2), request, named, axes, **reading)
        self._names = list(dict.fromkeys(prompt.name for prompt in request.prompts))
        nothing = np.zeros((len(_RISE), len(code), len(request.prompts) // len(code), 0))
        states = planted_states(self.random(3), code, quality, nothing, world.spread)
        by_item = [states[n].reshape(*nothing.shape[1:3], -1) for n in range(len(_RISE))]
        self._means = np.mean(by_item, axis=2)
        return [Output(states)]

    def _memorised(self, axes: Array) -> Array:
        """The axes of a linear read-out that is fitted to every item, and blind to the code."""
        centred = self._means - self._means.mean(axis=1, keepdims=True)
        rest = centred - centred @ np.linalg.pinv(axes) @ axes
        read_out: Array = np.linalg.pinv(rest, rtol=1e-5) @ self.items.shape.coordinates
        return np.linalg.pinv(read_out)

    def reading_cost(self, candidates: Sequence[str], after: str) -> int:
        return 1 + len(candidates)  # as for names of two tokens

    def _shape(self) -> Shape:
        count = self.world.items
        x, y = self.random(0).uniform(-1, 1, (2, count))
        shapes: dict[str, Callable[[], Shape]] = {
            "line": lambda: Line(range(count)),
            "circle": lambda: Circle(range(count), count),
            "plane": lambda: Plane(x, y),
            "sphere": lambda: Sphere(180 * x, np.degrees(np.arcsin(y))),
        }
        return shapes[self.world.shape]()

    def _code(self) -> Array:
        share, code = self.world.unshape, standard_code(self.items.shape.coordinates)
        if not share:
            return code
        parts = code, standard_code(self._rival(code))
        width = max(part.shape[1] for part in parts)
        own, other = (np.pad(part, [(0, 0), (0, width - part.shape[1])]) for part in parts)
        return np.asarray((1 - share) * own + share * other)

    def _rival(self, code: Array) -> Array:
        world, random = self.world, self.random(1)
        if world.rival == "shuffled":
            return random.permutation(code)
        if world.shape == "sphere":
            return rival_code(random, self.items.shape.coordinates, world.rival)
        along = np.arange(len(code)) / len(code)
        if world.shape == "circle":  # the seam may be anywhere
            along = np.roll(along, random.integers(len(code)))
        quarter = (4 * along).astype(int) if world.shape != "plane" else (code > 0) @ [1, 2]
        columns = {
            "open arc": [np.cos(0.75 * TURN * along), np.sin(0.75 * TURN * along)],
            "open curve": [np.cos(k * np.pi * along) for k in (1, 2, 3, 4, 5)],
            "closed loop": [np.cos(TURN * along), np.sin(TURN * along)],
            "four clusters": [1.0 * (quarter == own) for own in np.unique(quarter)],
            "four steps": [code[quarter == own].mean(axis=0) for own in quarter],
            "one line": [code.sum(axis=1)],
        }[world.rival]
        return np.array(columns) if world.rival == "four steps" else np.column_stack(columns)


def study_scenarios(true: ItemWorld, variant: str | None = None) -> dict[str, Scenario]:
    """The worlds of `decodable`, `shape` and `used`, around a circle in which all three hold.

    Example:
        >>> SCENARIOS = study_scenarios(ItemWorld(items=12))
    """
    rivals = ("shuffled", "open arc", "open curve", "four clusters", "four steps")
    other: dict[str, World] = {name: replace(true, rival=name, unshape=1) for name in rivals}
    noise, shuffled = replace(true, r2=0), {"shuffled": other.pop("shuffled")}
    weak = {"weak": replace(true, r2=0.5, spread=1.8)}
    unused = replace(true, use=0)
    unread = {"brittle": replace(unused, brittle=2), "deaf": replace(unused, knows=0), **shuffled}
    return {
        "decodable": Scenario(true, noise, noise, variant, rivals=shuffled, hard=weak),
        "shape": Scenario(true, other.pop("open arc"), noise, variant, rivals=other, hard=weak),
        "used": Scenario(true, unused, noise, variant, rivals=unread, hard=weak),
    }
