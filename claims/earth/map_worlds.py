"""Planted world maps. The paper's places are not ours to ship, so these are made up like them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from refute.claims.earth.gazetteer import Gazetteer
from refute.claims.earth.pack import CITIES, CONTINENTS, COUNTRIES
from refute.claims.earth.world_map import TEMPLATE, HasPlaces
from refute.harness import (
    Array,
    Planted,
    Scenario,
    Settings,
    States,
    Subject,
    World,
    blend,
    place_code,
    rival_code,
    to_vectors,
)

# As many are tested as in the paper. So narrow a state needs few to train on.
_PLACES, _TESTED, _WIDTH = 10_000, 7917, 16
# The commonest countries' shares of Gurnee & Tegmark's places.
_SHARES = {"US": 0.16, "GB": 0.14, "IN": 0.09, "AU": 0.085, "IT": 0.045, "CA": 0.03, "ZA": 0.02}


@cache
def made_up_places() -> tuple[Gazetteer, Array]:
    """Places scattered around the real cities, a third of them qualified, and their continents."""
    random = np.random.default_rng(0)
    weights = (1 - sum(_SHARES.values())) / len(COUNTRIES) * np.ones(len(COUNTRIES))
    for country, share in _SHARES.items():
        own = np.flatnonzero(country == COUNTRIES)
        weights[own] = share / len(own)
    near = random.choice(len(weights), _PLACES, p=weights / weights.sum())
    north, east = random.normal(0, 0.5, (2, _PLACES))
    names = [f"Place {i}" + ", Region" * (3 * i >= 2 * _PLACES) for i in range(_PLACES)]
    places = Gazetteer(
        np.array(names),
        CITIES.latitude[near] + north,
        (CITIES.longitude[near] + east) % 360 - 180,
        COUNTRIES[near],
        random.permutation(_PLACES) < _TESTED,
    )
    return places, CONTINENTS[near]


@dataclass(frozen=True)
class MapWorld(World):
    r2: float = 0.65
    flat: float = 1  # 0 puts a globe in place of the flat map
    rival: str = "labels"  # a shape that `rival_code` knows; the labels are the continents
    other: float = 0  # 1 puts that shape in place of the map
    beside: float = 0  # 1 adds that shape beside the map, in other directions
    lookup: float = 0.05  # the share of the code that is arbitrary, and one for each country
    known: float = 1  # the share of the names, anywhere, that have the code at all
    south_noise: float = 1  # these three are multiples of what the other places have
    south_code: float = 1
    plain_code: float = 1  # for names that are not qualified

    def subject(self, settings: Settings) -> Subject:
        return PlantedMap(self, settings)


class PlantedMap(Planted, HasPlaces):
    depth = 1

    def __init__(self, world: MapWorld, settings: Settings) -> None:
        super().__init__(settings)
        self.world = world
        self.places, self.continents = made_up_places()

    def states(self, texts: Sequence[str], *, chat: bool = False) -> States:
        rows = {TEMPLATE.fill(name): row for row, name in enumerate(self.places.names.tolist())}
        return States(self._layers[:, [rows[text] for text in texts]])

    @cached_property
    def _layers(self) -> Array:
        world, places, random = self.world, self.places, self.random()
        vectors = to_vectors(places.longitude + 180, places.latitude)  # cut at the date line
        code = place_code(random, vectors, places.country_labels, world.flat, world.lookup)
        other = rival_code(random, vectors, world.rival, self.continents)
        code = np.hstack([blend(code, other, world.other), world.beside * other])
        south = places.latitude < 0
        strength = np.where(south, world.south_code, 1) * (random.random(len(code)) < world.known)
        strength = strength * np.where(places.is_qualified, 1, world.plain_code)
        signal = np.sqrt(3 * world.r2) * strength[:, None] * (code - code.mean(axis=0))
        spread = np.sqrt(1 - world.r2) * np.where(south, world.south_noise, 1)
        layers = spread[:, None] * random.standard_normal((2, len(code), _WIDTH))
        layers[..., : code.shape[1]] += np.array([0.9, 1])[:, None, None] * signal
        return np.asarray(layers)


MAP, NOISE = MapWorld(), MapWorld(r2=0)
GLOBE, LOOKUP = MapWorld(flat=0), MapWorld(lookup=1)
# Where places are the unit, a country's own error would make each sample another model.
EVEN, WEAK = MapWorld(lookup=0), MapWorld(r2=0.25)
NOISY_SOUTH = replace(EVEN, south_noise=1.6)
# Nothing in these treats the south differently, and yet its errors are larger in each.
EVEN_HANDED = {
    "countries' own errors": MAP,
    "a third of all names unknown": MapWorld(r2=0.9, known=2 / 3),
    "globe": GLOBE,
    "continents": MapWorld(other=1),
    "weak": WEAK,
}
NOT_FLAT = {shape: MapWorld(rival=shape, other=1) for shape in ("cylinder", "latitude")}
NOT_FLAT |= {"continents": MapWorld(other=1), "lookup": LOOKUP}
FLAT_AND_MORE = {
    "weak": WEAK,
    "half lookup": MapWorld(lookup=0.5),
    "with continents": MapWorld(beside=1),
}

SCENARIOS = {
    "world_map": Scenario(EVEN, replace(EVEN, r2=0), NOISE, hard={"weak": WEAK}),
    "south_error": Scenario(NOISY_SOUTH, replace(EVEN, r2=0.95), NOISE),
    "south_beyond_shrinkage": Scenario(
        replace(NOISY_SOUTH, lookup=MAP.lookup),
        EVEN,
        NOISE,
        rivals=EVEN_HANDED,
        hard={"fainter code": MapWorld(south_code=0.7)},
    ),
    "held_out_countries": Scenario(MAP, LOOKUP, NOISE, hard={"weak": WEAK}),
    "plain_names": Scenario(EVEN, replace(EVEN, plain_code=0), NOISE, hard={"weak": WEAK}),
    "flat_map": Scenario(MAP, GLOBE, NOISE, rivals=NOT_FLAT, hard=FLAT_AND_MORE),
}
