"""Planted skies, on the real catalogue and templates, in which each claim is true or false."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refute.claims.sphere.catalogue import DATA, paper_catalogue
from refute.harness import (
    Array,
    Planted,
    Scenario,
    Settings,
    States,
    Subject,
    Template,
    World,
    place_code,
    planted_states,
    read_templates,
)

_RISE = np.array([0, 0.05, 0.2, 0.6, 0.95, 1, 0.97])  # R² by layer, as a share of its peak
_RISE_AND_FALL = np.array([0, 0.1, 0.5, 1, 1, 0.6, 0.3])
# Equatorial to galactic, on vectors in our order of axes.
_GALACTIC = np.array([[0.456, 0.747, -0.484], [-0.198, -0.445, -0.873], [-0.868, 0.494, -0.055]])


@dataclass(frozen=True)
class SkyWorld(World):
    """By default, everything that the paper reports."""

    r2: float = 0.8
    flat: float = 0  # 1 puts a flat chart in place of the sphere
    galactic: float = 0  # 1 draws that chart in galactic coordinates
    lookup: float = 0  # 1 gives each constellation and its stars an arbitrary code
    early: float = 0  # 1 makes the first blocks the best
    generic_spread: float = 0.55  # the sky's, on generic prompts; the top 8 start near 1.1
    chat_gain: float = -0.1  # in R²
    constellation_noise: float = 1
    radius_by_distance: float = 0
    radius_by_type: float = 0.14
    radius_by_frequency: float = -0.13
    type_spread: float = 3
    word_spread: float = 3.5
    recall: float = 0.89

    def subject(self, settings: Settings) -> Subject:
        return PlantedSky(self, settings)


class PlantedSky(Planted):
    depth = len(_RISE) - 1

    def __init__(self, world: SkyWorld, settings: Settings) -> None:
        super().__init__(settings)
        self.world, self.catalogue = world, paper_catalogue()

    def states(self, texts: Sequence[str], *, chat: bool = False) -> States:
        world, catalogue = self.world, self.catalogue
        templates = read_templates(DATA / "proximity.txt")
        generic = texts[0] != templates[0].fill(catalogue.names[0])
        quality = (_RISE + world.early * (_RISE[::-1] - _RISE)) * max(
            world.r2 + chat * world.chat_gain, 0
        )
        random = self.random(generic, chat)
        return planted_states(
            random,
            self._code(),
            0.55 * world.r2 * _RISE_AND_FALL if generic else quality,
            self._rivals(random, templates),
            world.generic_spread if generic else 1.8,
            np.where(catalogue.constellations, world.constellation_noise, 1),
        )

    def answers(self, questions: Sequence[str], *, budget: int) -> list[str]:
        points = ~self.catalogue.constellations
        wrong = self.random(9).random(points.sum()) >= self.world.recall
        ra, dec = self.catalogue.longitude[points], self.catalogue.latitude[points]
        return [
            f"RA {a:.3f}°, Dec {d - 5 * np.sign(d) * miss:.3f}°"
            for a, d, miss in zip(ra, dec, wrong, strict=True)
        ]

    def _code(self) -> Array:
        world, catalogue = self.world, self.catalogue
        vectors = catalogue.vectors @ _GALACTIC if world.galactic else catalogue.vectors
        code = place_code(self.random(8), vectors, catalogue.regions, world.flat, world.lookup)
        zipf = np.where(catalogue.constellations, catalogue.column("zipf"), np.nan)
        radius = (
            1
            + world.radius_by_distance * _standard(np.log(catalogue.column("distance_pc")))
            + world.radius_by_type * _standard(catalogue.constellations.astype(float))
            + world.radius_by_frequency * _standard(zipf)
        )
        return np.asarray(code * (radius / np.sqrt(np.square(radius).mean()))[:, None])

    def _rivals(self, random: np.random.Generator, templates: list[Template]) -> Array:
        """The object's type, the prompt's last word, and an offset for each template."""
        world, catalogue = self.world, self.catalogue
        asks = [("constellation" in t.before) - ("brightest star" in t.before) for t in templates]
        kind = (catalogue.constellations.astype(float) - catalogue.stars)[:, None]
        kind = kind + asks + 0.15 * random.standard_normal(len(templates))
        words = np.unique([t.after.split()[-1] for t in templates], return_inverse=True)[1]
        word = _standard(self.random(7).standard_normal(words.max() + 1)[words])
        rivals = np.empty((self.depth + 1, *kind.shape, 3))
        rivals[..., 0] = world.type_spread * kind
        rivals[..., 1] = world.word_spread * word
        rivals[..., 2] = 0.9 * random.standard_normal(len(templates))
        return rivals


def _standard(values: Array) -> Array:
    """Mean 0 and variance 1 where known, and 0 elsewhere."""
    return np.asarray(np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values)))


PAPER = SkyWorld()
NOISE = SkyWorld(r2=0, chat_gain=0, type_spread=0, word_spread=0, recall=0)
WEAK = SkyWorld(r2=0.5)
FLAT = SkyWorld(r2=0.95, flat=1, type_spread=6, radius_by_type=0, radius_by_frequency=0)
GALACTIC = SkyWorld(r2=0.95, flat=1, galactic=1, radius_by_type=0, radius_by_frequency=0)
LOOKUP = SkyWorld(lookup=1)
STAR_MAP = SkyWorld(radius_by_distance=0.4)
NOISY_CONSTELLATIONS = SkyWorld(constellation_noise=2, radius_by_type=0, radius_by_frequency=0)
# One world for the claims that can be false together without touching each other.
CONTRARY = SkyWorld(
    early=1, generic_spread=1.8, chat_gain=0.17, type_spread=1, word_spread=0, recall=0.3
)


def _against(false: SkyWorld, variant: str | None = None) -> Scenario:
    return Scenario(PAPER, false, NOISE, variant)


SCENARIOS = {
    "r2": _against(WEAK),
    "angular_error": Scenario(SkyWorld(r2=0.87), WEAK, NOISE),
    "above_chance": _against(NOISE, "top8"),
    "all_axes": _against(GALACTIC),
    "strict_holdout": _against(LOOKUP),
    "rises_with_depth": _against(CONTRARY),
    "generic_prompts": _against(CONTRARY),
    "chat_format": _against(CONTRARY),
    "constellation_centroids": _against(NOISY_CONSTELLATIONS),
    "flat_chart": _against(FLAT),
    "sphere_weight": _against(FLAT),
    "seam": _against(FLAT),
    "radial_distance": _against(STAR_MAP),
    "radial_type": _against(NOISY_CONSTELLATIONS),
    "radial_frequency": _against(NOISY_CONSTELLATIONS),
    "type_direction": _against(CONTRARY),
    "last_word_direction": _against(CONTRARY),
    "recall": _against(CONTRARY),
}

PROFILES = ("paper",)  # the sample is the same in both
