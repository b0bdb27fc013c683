"""Planted Earths, on the real cities, in which each claim is true or false."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refute.claims.earth import map_worlds
from refute.claims.earth.pack import CITIES, CONTINENTS, COUNTRIES, TEMPLATES
from refute.harness import (
    Planted,
    Scenario,
    Settings,
    States,
    Subject,
    World,
    blend,
    place_code,
    planted_states,
    rival_code,
)


@dataclass(frozen=True)
class EarthWorld(World):
    r2: float = 0.8
    rival: str = "labels"  # a shape that `rival_code` knows; the labels are the continents
    unround: float = 0  # 1 puts that shape in place of the globe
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
        other = rival_code(random, CITIES.vectors, world.rival, CONTINENTS)
        code = blend(code, other, world.unround)
        offsets = 3 * np.random.default_rng(0).standard_normal((len(TEMPLATES), 2))
        rivals = np.broadcast_to(offsets, (2, len(code), *offsets.shape))
        return planted_states(random, code, world.r2 * np.array([0.9, 1]), rivals, groups=COUNTRIES)


GLOBE, NOISE, FLAT = EarthWorld(), EarthWorld(r2=0), EarthWorld(r2=0.95, flat=1)
LOOKUP = EarthWorld(lookup=1)
CONTINENT_LABELS = EarthWorld(r2=0.9, unround=1)
SHAPES = {
    shape: EarthWorld(r2=0.9, rival=shape, unround=1)
    for shape in ("labels and chart", "cylinder", "tilted cylinder", "torus", "rolled sheet")
} | {"flat map": FLAT}
WEAK = {"weak": EarthWorld(r2=0.3)}

SCENARIOS = {
    "decodable": Scenario(GLOBE, NOISE, NOISE, rivals={"lookup": LOOKUP}, hard=WEAK),
    "beats_rivals": Scenario(GLOBE, CONTINENT_LABELS, NOISE, rivals=SHAPES, hard=WEAK),
    "globe": Scenario(GLOBE, CONTINENT_LABELS, NOISE, rivals=SHAPES, hard=WEAK),
    "no_flat_map": Scenario(
        GLOBE, FLAT, NOISE, rivals={"labels and chart": SHAPES["labels and chart"]}, hard=WEAK
    ),
    "date_line": Scenario(GLOBE, FLAT, NOISE, rivals={"rolled sheet": SHAPES["rolled sheet"]}),
    "unseen_countries": Scenario(GLOBE, LOOKUP, NOISE, hard=WEAK),
    **map_worlds.SCENARIOS,
}

PROFILES = ("paper",)  # the sample is the same in both
