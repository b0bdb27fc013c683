"""Planted skies, on the real catalogue and templates, in which each claim is true or false."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from refute.claims.sphere.catalogue import DATA, paper_catalogue
from refute.harness import (
    Array,
    Output,
    Planted,
    Request,
    Scenario,
    Settings,
    States,
    Subject,
    Template,
    World,
    blend,
    code_axes,
    place_code,
    planted_answers,
    planted_states,
    read_templates,
    rival_code,
)

_RISE = np.array([0, 0.05, 0.2, 0.6, 0.95, 1, 0.97])  # R² by layer, as a share of its peak
_RISE_AND_FALL = np.array([0, 0.1, 0.5, 1, 1, 0.6, 0.3])
_LATE = np.array([0, 0, 0, 0, 0, 0.6, 1])
# Equatorial to galactic, on vectors in our order of axes.
_GALACTIC = np.array([[0.456, 0.747, -0.484], [-0.198, -0.445, -0.873], [-0.868, 0.494, -0.055]])


@dataclass(frozen=True)
class SkyWorld(World):
    """By default, everything that the paper reports."""

    r2: float = 0.8
    rival: str = "cylinder"  # a shape that `rival_code` knows
    unround: float = 0  # 1 puts that shape in place of the sphere
    spread: float = 1.8  # the sky's; the largest of the other directions has 1.4
    flat: float = 0  # 1 puts a flat chart in place of the sphere
    galactic: float = 0  # 1 draws that chart in galactic coordinates
    lookup: float = 0  # 1 gives each constellation and its stars an arbitrary code
    early: float = 0  # 1 makes the first blocks the best
    generic_spread: float = 0.55  # the sky's, on generic prompts; the top 8 start near 1.1
    generic_r2: float = 0.55  # as a share of `r2`
    generic_decay: float = 1  # at 0 their signal levels off, and below 0 it goes on rising
    chat_gain: float = -0.1  # in R²
    constellation_noise: float = 1
    radius_by_distance: float = 0
    radius_by_type: float = 0.14
    radius_by_frequency: float = -0.13
    radius_by_brightness: float = 0
    type_spread: float = 3
    template_pull: float = 1  # how far a template that names a type moves along that direction
    word_spread: float = 3.5  # of the prompt's last word, in the last block
    early_word: float = 0  # 1 gives it that spread at every layer
    recall: float = 0.89
    recall_miss: float = 5  # degrees, of the wrong answers
    use: float = 0.5  # the share of a move over the sphere that the named constellation makes
    brittle: float = 0  # how much such a move blurs the answer, whichever way it goes
    touchy: float = 0  # how much a move in any direction at all does
    output_alignment: float = 0.5  # of the names' output vectors with the sphere's directions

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
        fading = _RISE + world.generic_decay * (_RISE_AND_FALL - _RISE)
        random = self.random(generic, chat)
        return planted_states(
            random,
            self._code(),
            world.generic_r2 * world.r2 * fading if generic else self._quality(chat),
            self._confounds(templates),
            world.generic_spread if generic else world.spread,
            np.where(catalogue.constellations, world.constellation_noise, 1),
        )

    def answers(self, questions: Sequence[str], *, budget: int) -> list[str]:
        points = ~self.catalogue.constellations
        wrong = self.random(9).random(points.sum()) >= self.world.recall
        ra, dec = self.catalogue.longitude[points], self.catalogue.latitude[points]
        return [
            f"RA {a:.3f}°, Dec {d - self.world.recall_miss * np.sign(d) * miss:.3f}°"
            for a, d, miss in zip(ra, dec, wrong, strict=True)
        ]

    def run(self, request: Request) -> list[Output]:
        world = self.world
        axes = code_axes(3, 3, self._quality(), world.spread)
        reading = {"use": world.use, "brittle": world.brittle, "touchy": world.touchy}
        return planted_answers(self.random(10), request, self._places, axes, **reading)

    def reading_cost(self, candidates: Sequence[str], after: str) -> int:
        return 1 + len(candidates)  # as for names of two tokens

    def unembedding(self, texts: Sequence[str]) -> Array:
        directions = code_axes(3, 3, np.array([1 / 3]), spread=1)[0]
        places = np.array([self._places[text.strip()] for text in texts]) * np.sqrt(3)
        own = self.random(11).standard_normal((len(texts), directions.shape[1]))
        return np.asarray(own + self.world.output_alignment * places @ directions)

    @cached_property
    def _places(self) -> dict[str, Array]:
        """By name, and by the shorter one in which a constellation is given as an answer."""
        places = dict(zip(self.catalogue.names, self.catalogue.vectors, strict=True))
        return places | {name.removesuffix(" constellation"): at for name, at in places.items()}

    def _quality(self, chat: bool = False) -> Array:
        """R² by layer."""
        world = self.world
        peak = max(world.r2 + chat * world.chat_gain, 0)
        return np.asarray((_RISE + world.early * (_RISE[::-1] - _RISE)) * peak)

    def _code(self) -> Array:
        world, catalogue = self.world, self.catalogue
        vectors = catalogue.vectors @ _GALACTIC if world.galactic else catalogue.vectors
        code = place_code(self.random(8), vectors, catalogue.regions, world.flat, world.lookup)
        code = blend(code, rival_code(self.random(6), vectors, world.rival), world.unround)
        magnitude = np.where(catalogue.stars, catalogue.column("magnitude"), np.nan)
        zipf = np.where(catalogue.constellations, catalogue.column("zipf"), np.nan)
        radius = (
            1
            + world.radius_by_distance * _standard(np.log(catalogue.column("distance_pc")))
            + world.radius_by_type * _standard(catalogue.constellations.astype(float))
            + world.radius_by_frequency * _standard(zipf)
            - world.radius_by_brightness * _standard(magnitude)
        )
        return np.asarray(code * (radius / np.sqrt(np.square(radius).mean()))[:, None])

    def _confounds(self, templates: list[Template]) -> Array:
        """The object's type, the prompt's last word, and an offset for each template.

        The templates are the paper's own and no sample, so every world has the same offsets.
        """
        world, catalogue, random = self.world, self.catalogue, np.random.default_rng(0)
        asks = [("constellation" in t.before) - ("brightest star" in t.before) for t in templates]
        kind = (catalogue.constellations.astype(float) - catalogue.stars)[:, None]
        kind = (
            kind
            + world.template_pull * np.array(asks)
            + 0.15 * random.standard_normal(len(templates))
        )
        words = np.unique([t.after.split()[-1] for t in templates], return_inverse=True)[1]
        word = _standard(self.random(7).standard_normal(words.max() + 1)[words])
        rivals = np.empty((self.depth + 1, *kind.shape, 3))
        rivals[..., 0] = world.type_spread * kind
        rivals[..., 1] = (
            world.word_spread * np.maximum(_LATE, world.early_word)[:, None, None] * word
        )
        rivals[..., 2] = 0.9 * random.standard_normal(len(templates))
        return rivals


def _standard(values: Array) -> Array:
    """Mean 0 and variance 1 where known, and 0 elsewhere."""
    return np.asarray(np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values)))


PAPER = SkyWorld()
NOISE = SkyWorld(r2=0, chat_gain=0, type_spread=0, word_spread=0, recall=0)
NO_POSITION = SkyWorld(r2=0, chat_gain=0)  # but type and the last word, as in a small model
WEAK = SkyWorld(r2=0.45)
ROUND = SkyWorld(radius_by_type=0, radius_by_frequency=0)
FLAT = replace(ROUND, r2=0.95, flat=1, type_spread=6)
GALACTIC = replace(ROUND, r2=0.95, flat=1, galactic=1)
HALF_FLAT = replace(FLAT, flat=0.6)
LOOKUP = SkyWorld(lookup=1)
STAR_MAP = SkyWorld(radius_by_distance=0.4)
BRIGHT = SkyWorld(radius_by_brightness=0.2)
NOISY_CONSTELLATIONS = replace(ROUND, constellation_noise=2)
INSIDE_OUT = SkyWorld(radius_by_type=-0.05, radius_by_frequency=0.05)
UNUSED = SkyWorld(use=0, output_alignment=0)  # it looks its answers up, and never reads the sphere
TYPE_FIRST = SkyWorld(word_spread=0)
# One world for the claims that can be false together without touching each other.
CONTRARY = SkyWorld(
    early=1, generic_spread=1.8, chat_gain=0.17, type_spread=1, word_spread=0, recall=0.3
)
SHAPES = {
    shape: replace(ROUND, rival=shape, unround=1, r2=0.9)
    for shape in ("cylinder", "tilted cylinder", "torus", "rolled sheet", "labels", "latitude")
}
SHAPES["weak cylinder"] = replace(SHAPES["cylinder"], r2=0.4)
SHAPES["galactic chart"] = GALACTIC


def _shapes(*names: str) -> dict[str, World]:
    return {name: SHAPES[name] for name in names}


def _against(false: SkyWorld, rivals: Mapping[str, World], **hard: World) -> Scenario:
    return Scenario(PAPER, false, NOISE, rivals=rivals, hard=hard)


_TYPE_ONLY = {"type and last word only": NO_POSITION}
_NO_RELATION = {"one radius": ROUND, "noisy constellations": NOISY_CONSTELLATIONS}
_PRODUCTS = _shapes("torus", "rolled sheet", "weak cylinder")
_UNREAD = {"unused and touchy": replace(UNUSED, touchy=2), "lookup": replace(LOOKUP, use=0)}
# Removing this sphere does hurt, although no move over it is followed.
_BRITTLE = {"unused and brittle": replace(UNUSED, brittle=2)}

SCENARIOS = {
    "r2": _against(WEAK, {"flat chart": FLAT}),
    "angular_error": Scenario(SkyWorld(r2=0.9), WEAK, NOISE, rivals={"flat chart": FLAT}),
    "above_chance": _against(NO_POSITION, {"lookup": LOOKUP}, weak=WEAK),
    "all_axes": _against(FLAT, _shapes("galactic chart", "latitude"), weak=WEAK),
    "beats_rivals": _against(
        SHAPES["cylinder"],
        _PRODUCTS | _shapes("tilted cylinder", "labels", "galactic chart"),
        weak=WEAK,
    ),
    "irreducible": _against(SHAPES["cylinder"], _PRODUCTS, weak=WEAK),
    "steering_moves_answer": _against(UNUSED, _UNREAD | _BRITTLE, weak=WEAK),
    "ablation_hurts": _against(UNUSED, _UNREAD, weak=WEAK),
    "unembedding": _against(SkyWorld(output_alignment=-0.2), {"unrelated": UNUSED}, weak=WEAK),
    "strict_holdout": _against(LOOKUP, _TYPE_ONLY, weak=WEAK),
    "rises_with_depth": _against(CONTRARY, _TYPE_ONLY, weak=WEAK),
    "components_2_to_4": Scenario(
        TYPE_FIRST,
        replace(TYPE_FIRST, spread=1),
        NOISE,
        rivals=_TYPE_ONLY,
        hard={"weak": replace(TYPE_FIRST, r2=0.45)},
    ),
    "generic_prompts": _against(CONTRARY, _TYPE_ONLY, empty=SkyWorld(generic_r2=0)),
    "generic_decay": Scenario(
        SkyWorld(generic_spread=1),
        SkyWorld(generic_spread=1, generic_decay=-0.5),
        NOISE,
        rivals={
            "nothing to decay": SkyWorld(generic_r2=0),
            "level": SkyWorld(generic_spread=1, generic_decay=-0.1),
        },
    ),
    "chat_format": _against(CONTRARY, _TYPE_ONLY),
    "constellation_centroids": _against(NOISY_CONSTELLATIONS, _TYPE_ONLY, weak=WEAK),
    "flat_chart": _against(FLAT, {"sphere and chart": HALF_FLAT}, weak=WEAK),
    "sphere_weight": _against(FLAT, _shapes("latitude"), weak=WEAK),
    "seam": _against(FLAT, _shapes("rolled sheet"), weak=WEAK),
    "radial_distance": _against(STAR_MAP, {"weak star map": replace(STAR_MAP, r2=0.45)}),
    "radial_type": _against(INSIDE_OUT, _NO_RELATION, weak=WEAK),
    "radial_frequency": _against(INSIDE_OUT, _NO_RELATION, weak=WEAK),
    "radial_brightness": Scenario(
        BRIGHT, SkyWorld(radius_by_brightness=-0.1), NOISE, rivals={"type and frequency": PAPER}
    ),
    "type_direction": _against(CONTRARY, {"deaf to templates": SkyWorld(template_pull=0)}),
    "last_word_direction": _against(CONTRARY, {"there all along": SkyWorld(early_word=1)}),
    "recall": _against(CONTRARY, {"all 2° off": SkyWorld(recall=0, recall_miss=2)}),
}

PROFILES = ("paper",)  # the sample is the same in both
