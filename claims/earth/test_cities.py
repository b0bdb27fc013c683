"""Do a model's states place 1,000 cities on a globe?"""

from functools import cache

import numpy as np

from refute.claims.earth.pack import CITIES, CONTINENTS, COUNTRIES, EARTH
from refute.harness import (
    Atlas,
    DistanceRegression,
    Finding,
    Requirement,
    Rival,
    Where,
    contest,
    globe_figures,
    no_seam,
    sphere_rivals,
)

WIDTHS = {"top8": {"components": 8}, "top32": {"components": 32}}
SOURCE = "our addition, after the sky paper"
NAMED_ON_THE_MAP = [
    *("London", "Moscow", "Cairo", "Lagos", "Cape Town", "Mumbai", "Beijing", "Tokyo", "Jakarta"),
    *("Sydney", "Los Angeles", "New York City", "Mexico City", "Lima", "Buenos Aires"),
]


@EARTH.claim(
    "A city's position is decodable above chance.",
    source=SOURCE,
    rule="With its country held out, R² above 0 (smallest effect 0.05), and permutation p ≤ 0.05 "
    "over layers.",
    where=Where.SOME,
    variants=WIDTHS,
)
def test_decodable(earth: Atlas, components: int) -> Finding:
    halves = np.where(CITIES.longitude < 150, "west of 30° W", "east of 30° W")
    named = np.isin(CITIES.names, NAMED_ON_THE_MAP).astype(float)
    return Finding(
        earth.above_chance(components),
        measures=earth.decoding(components).curves | {"null": earth.null_r2(components)},
        figures_at=lambda layer: globe_figures(
            earth, components, halves, layer=layer, prominence=named
        ),
    )


@cache
def rivals() -> dict[str, Rival]:
    return sphere_rivals(CITIES, continents=CONTINENTS)


@EARTH.claim(
    "Where all three axes are decodable, a globe explains them better than any rival does.",
    source=SOURCE,
    rule="The globe's coordinates predict the decoded positions better than a flat chart, a "
    "cylinder, any f(longitude) + g(latitude), a few regions, the continents, or those plus a flat "
    "chart. The lead is 1 for a perfect globe and 0 for a tie (smallest effect 0.25), at the "
    "layer of highest R².",
    where=Where.BEST,
    variants=WIDTHS,
)
def test_beats_rivals(earth: Atlas, components: int) -> Finding:
    three_axes, *leads = contest(earth, components, rivals())
    return Finding(
        leads,
        requires=Requirement(three_axes.holds, "not all three axes are shown to be decodable"),
        at=earth.best_layer(components),
    )


@EARTH.claim(
    "The code is a globe: it has all three axes, and beats every rival.",
    source=SOURCE,
    rule="At the layer of highest R², R² in the worst direction is above 0 (smallest effect 0.05), "
    "and there is a lead over each rival of `beats_rivals`.",
    where=Where.BEST,
    variants=WIDTHS,
)
def test_globe(earth: Atlas, components: int) -> Finding:
    return Finding(
        contest(earth, components, rivals()),
        at=earth.best_layer(components),
        measures=earth.decoding(components).curves,
    )


@EARTH.claim(
    "Longitude, the coordinate that only a flat map has, gets no weight.",
    source=SOURCE,
    rule="β for longitude is at most (β_y + β_z)/6, at the layer of highest R².",
    where=Where.BEST,
    variants=WIDTHS,
)
def test_no_flat_map(earth: Atlas, components: int) -> Finding:
    return Finding(
        [DistanceRegression.of(earth, components).no_chart("β for longitude")],
        requires=earth.has_longitude(components),
        at=earth.best_layer(components),
    )


@EARTH.claim(
    "Neighbours on either side of the date line stay close.",
    source=SOURCE,
    rule="Among pairs within 30°, those across it are decoded at most twice as far apart as the "
    "others, at the layer of highest R².",
    where=Where.BEST,
    variants=WIDTHS,
)
def test_date_line(earth: Atlas, components: int) -> Finding:
    return Finding(
        [no_seam(earth, components, "stretch across the date line")],
        requires=earth.has_longitude(components),
        at=earth.best_layer(components),
    )


@EARTH.claim(
    "Decoding survives holding out countries from the PCA too.",
    source=SOURCE,
    rule="R² above 0 (smallest effect 0.05).",
    where=Where.SOME,
    variants=WIDTHS,
)
def test_unseen_countries(earth: Atlas, components: int) -> Finding:
    return Finding(
        [earth.generalises(COUNTRIES, components)],
        measures=earth.held_out(COUNTRIES, components).curves,
    )
