"""Appendix E.2: the code is not a 3D map; its radius follows other things."""

import numpy as np

from refute.claims.sphere import figures
from refute.claims.sphere.pack import SPHERE
from refute.claims.sphere.published import LLAMA_70B, SIX
from refute.claims.sphere.radius import radial_correlation
from refute.claims.sphere.study import BOTH_WIDTHS, Sky
from refute.harness import CORRELATION, Absence, Check, Finding, Published, Where


@SPHERE.claim(
    "The radius does not follow a star's distance.",
    source="Appendix E.2, Figure 11",
    rule="Spearman's ρ is within ±0.4, at the layer of least error.",
    where=Where.BEST,
    published=Published("weak and not significant", SIX, {LLAMA_70B.repo: "just significant"}),
    variants=BOTH_WIDTHS,
)
def test_radial_distance(sky: Sky, components: int) -> Finding:
    distance = sky.catalogue.column("distance_pc")
    found = radial_correlation(sky, components, distance, sky.catalogue.stars, ranks=True)
    return Finding(
        [Check("ρ of radius with distance", found.estimate, Absence(0.4))],
        requires=sky.sphere(components),
        at=sky.sharpest_layer(components),
        as_published=~found.significant,
        measures={"length_correlation": found.length, "length_p": found.p},
    )


@SPHERE.claim(
    "Constellations lie farther out, and stars closer.",
    source="Appendix E.2, Figure 11",
    rule="Both correlations are in that direction (smallest effect 0.2), at the layer of least "
    "error.",
    where=Where.BEST,
    published=Published("the only robust correlations", SIX),
    variants=BOTH_WIDTHS,
)
def test_radial_type(sky: Sky, components: int) -> Finding:
    catalogue = sky.catalogue
    sky.need_kinds(catalogue.constellations, catalogue.stars)
    everything = np.ones(len(catalogue.names), bool)
    constellations, stars, others = (
        radial_correlation(sky, components, catalogue.kinds == kind, everything)
        for kind in ("constellation", "star", "other")
    )
    return Finding(
        [
            Check("r of radius with being a constellation", constellations.estimate, CORRELATION),
            Check("r of closeness with being a star", -stars.estimate, CORRELATION),
        ],
        requires=sky.sphere(components),
        at=sky.sharpest_layer(components),
        # The paper prints I(∗) > 0 for "stars closer", which must mean < 0.
        as_published=(constellations.length > 0) & constellations.significant & (stars.length < 0),
        measures={"length_correlation": constellations.length, "other_r": others.estimate.value},
        figures=lambda: figures.radial(sky, components),
    )


@SPHERE.claim(
    "More frequent names lie closer, mainly among constellations.",
    source="Appendix E.2, Figure 11",
    rule="Among constellations, closeness correlates with Zipf frequency (smallest effect 0.2), "
    "at the layer of least error. Stars' frequency and brightness are reported beside it.",
    where=Where.BEST,
    published=Published("frequent names slightly closer; bright stars slightly farther", SIX),
    variants=BOTH_WIDTHS,
)
def test_radial_frequency(sky: Sky, components: int) -> Finding:
    catalogue, zipf = sky.catalogue, sky.catalogue.column("zipf")
    found = radial_correlation(sky, components, zipf, catalogue.constellations)
    beside = {"star_frequency_r": zipf, "star_brightness_r": -catalogue.column("magnitude")}
    return Finding(
        [Check("r of closeness with frequency", -found.estimate, CORRELATION)],
        requires=sky.sphere(components),
        at=sky.sharpest_layer(components),
        as_published=(found.length < 0) & found.significant,
        measures={"length_correlation": found.length}
        | {
            name: radial_correlation(sky, components, values, catalogue.stars).estimate.value
            for name, values in beside.items()
        },
    )
