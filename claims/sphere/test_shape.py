"""The abstract's main claim: the code is a sphere, and not something that decodes like one."""

from refute.claims.sphere.pack import SPHERE
from refute.claims.sphere.published import SIX
from refute.claims.sphere.study import BOTH_WIDTHS, Sky
from refute.harness import Finding, Published, Rival, Where, contest

LEAD = (
    "With constellations held out and resampled, the sphere's coordinates predict the decoded "
    "positions better than {}. The lead is 1 for a perfect sphere and 0 for a tie (smallest "
    "effect 0.25). It is judged at the layer of highest R², if all three axes are decodable."
)


def against(sky: Sky, components: int, *rivals: Rival) -> Finding:
    _, *leads = contest(sky.proximity, components, rivals, groups=sky.catalogue.regions)
    return Finding(
        leads,
        requires=sky.has_three_axes(components),
        at=sky.proximity.best_layer(components),
        measures=sky.proximity.decoding(components).curves,
    )


@SPHERE.claim(
    "The code is a sphere, and not a flat chart, a cylinder, a product or a few regions.",
    source="our addition: each of those decodes most of a sphere",
    rule=LEAD.format("each rival does, with its axis, cut or regions fitted inside the folds"),
    where=Where.BEST,
    variants=BOTH_WIDTHS,
)
def test_beats_rivals(sky: Sky, components: int) -> Finding:
    return against(sky, components, *sky.rivals.values())


@SPHERE.claim(
    "The code is not a product of one manifold for right ascension and one for declination.",
    source="Abstract and §1, which call the sphere irreducible",
    rule=LEAD.format("any f(RA) + g(Dec) does, of three harmonics, RA itself and a quartic"),
    where=Where.BEST,
    published=Published("argued, and not measured", SIX),
    variants=BOTH_WIDTHS,
)
def test_irreducible(sky: Sky, components: int) -> Finding:
    return against(sky, components, sky.rivals["product"])
