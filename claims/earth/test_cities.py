"""Do a model's states place 1,000 cities on a globe?"""

import numpy as np

from refute.claims.earth.pack import CITIES, COUNTRIES, EARTH
from refute.harness import (
    SHARE,
    Atlas,
    Check,
    DistanceRegression,
    Finding,
    Where,
    globe_figures,
    no_seam,
)

WIDTHS = {"top8": {"components": 8}, "top32": {"components": 32}}
SOURCE = "our addition, after the sky paper"


@EARTH.claim(
    "A city's position is decodable above chance.",
    source=SOURCE,
    rule="Held-out R² above 0 (smallest effect 0.05), and permutation p ≤ 0.05 over layers.",
    where=Where.SOME,
    variants=WIDTHS,
)
def test_decodable(earth: Atlas, components: int) -> Finding:
    halves = np.where(CITIES.longitude < 150, "west of 30° W", "east of 30° W")
    return Finding(
        earth.above_chance(components),
        measures=earth.decoding(components).curves | {"null": earth.null_r2(components)},
        figures=lambda: globe_figures(earth, components, halves),
    )


@EARTH.claim(
    "The code has all three dimensions of a globe.",
    source=SOURCE,
    rule="R² in the worst direction above 0 (smallest effect 0.05).",
    where=Where.SOME,
    variants=WIDTHS,
)
def test_globe(earth: Atlas, components: int) -> Finding:
    return Finding([earth.all_axes(components)], measures=earth.decoding(components).curves)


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
    "Decoding survives holding out whole countries, from the PCA too.",
    source=SOURCE,
    rule="R² above 0 (smallest effect 0.05), resampling countries.",
    where=Where.SOME,
    variants=WIDTHS,
)
def test_unseen_countries(earth: Atlas, components: int) -> Finding:
    decoding = earth.held_out(COUNTRIES, components)
    r2 = earth.bootstrap.estimate(decoding.r2)
    return Finding([Check(f"top-{components} R²", r2, SHARE)], measures=decoding.curves)
