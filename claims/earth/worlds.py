"""Planted Earths, on the real cities, in which each claim is true or false."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refute.claims.earth.pack import CITIES, COUNTRIES, TEMPLATES
from refute.harness import (
    Planted,
    Scenario,
    Settings,
    States,
    Subject,
    World,
    place_code,
    planted_states,
)


@dataclass(frozen=True)
class EarthWorld(World):
    r2: float = 0.7
    flat: float = 0  # 1 puts a flat map in place of the globe
    lookup: float = 0  # 1 gives each country an arbitrary code

    def subject(self, settings: Settings) -> Subject:
        return PlantedEarth(self, settings)


class PlantedEarth(Planted):
    depth = 1

    def __init__(self, world: EarthWorld, settings: Settings) -> None:
        super().__init__(settings)
        self.world = world

    def states(self, texts: Sequence[str], *, chat: bool = False) -> States:
        world, random = self.world, self.random()
        code = place_code(random, CITIES.vectors, COUNTRIES, world.flat, world.lookup)
        offsets = 3 * random.standard_normal((len(TEMPLATES), 2))
        rivals = np.broadcast_to(offsets, (2, len(code), *offsets.shape))
        return planted_states(random, code, world.r2 * np.array([0.9, 1]), rivals)


GLOBE, NOISE, FLAT = EarthWorld(), EarthWorld(r2=0), EarthWorld(r2=0.95, flat=1)

SCENARIOS = {
    "decodable": Scenario(GLOBE, NOISE, NOISE),
    "globe": Scenario(GLOBE, FLAT, NOISE),
    "no_flat_map": Scenario(GLOBE, FLAT, NOISE),
    "date_line": Scenario(GLOBE, FLAT, NOISE),
    "unseen_countries": Scenario(GLOBE, EarthWorld(lookup=1), NOISE),
}

PROFILES = ("paper",)  # the sample is the same in both
