"""Appendix E.1: the code is a sphere, and not a flat chart of right ascension and declination."""

import numpy as np

from refute.claims.sphere import figures
from refute.claims.sphere.pack import SPHERE
from refute.claims.sphere.published import ON_THE_SEAM, SEVEN, SIX
from refute.claims.sphere.refit import without_constellations
from refute.claims.sphere.study import BOTH_WIDTHS, Sky
from refute.harness import (
    SHARE,
    Check,
    DistanceRegression,
    Finding,
    Published,
    Where,
    chart_r2,
    discount,
    no_seam,
)


def regression(sky: Sky, components: int) -> DistanceRegression:
    on_seam = np.isin(sky.catalogue.names, [f"{name} constellation" for name in ON_THE_SEAM])
    return sky.subject.once(
        (regression, components),
        lambda: DistanceRegression.of(sky.proximity, components, kept=~on_seam),
    )


@SPHERE.claim(
    "Right ascension, the coordinate that only a flat chart has, gets no weight.",
    source="Appendix E.1, Figure 10",
    rule="The paper asks β_RA ≤ 0, which a true sphere meets half the time. We ask "
    "β_RA ≤ (β_y + β_z)/6, at the layer of highest R².",
    threshold="paper",
    where=Where.BEST,
    published=Published("β_RA ≤ 0", SEVEN),
    variants=BOTH_WIDTHS,
)
def test_flat_chart(sky: Sky, components: int) -> Finding:
    fit = regression(sky, components)
    direct = chart_r2(sky.proximity, components)  # footnote 3
    return Finding(
        [fit.no_chart("β_RA")],
        requires=sky.proximity.has_longitude(components),
        at=sky.proximity.best_layer(components),
        as_published=fit.beta["longitude"][0] <= 0,
        measures={f"beta_{name}": beta[0] for name, beta in fit.beta.items()}
        | without_constellations(sky, components)
        | {"direct_ra_r2": direct[:, 0], "direct_dec_r2": direct[:, 1]},
        figures=lambda: figures.betas(sky, fit.beta),
    )


@SPHERE.claim(
    "The two coordinates that only a sphere has do get weight.",
    source="Appendix E.1, Figure 10",
    rule="β_y + β_z above 0 (smallest effect 0.05), at the layer of highest R².",
    where=Where.BEST,
    published=Published("β_y + β_z > 0", SIX),
    variants=BOTH_WIDTHS,
)
def test_sphere_weight(sky: Sky, components: int) -> Finding:
    # A layer with a lucky R² has a lucky weight too, so the pick is corrected for.
    weight = regression(sky, components).sphere_weight
    return Finding(
        [Check("β_y + β_z", discount(weight), SHARE)],
        at=sky.proximity.best_layer(components),
        as_published=weight.value > 0,
    )


@SPHERE.claim(
    "Neighbours on either side of RA = 0 stay close.",
    source="the authors' code; not in the paper",
    rule="Among pairs within 30°, those across RA = 0 are decoded at most twice as far apart as "
    "the others, at the layer of highest R².",
    where=Where.BEST,
    variants=BOTH_WIDTHS,
)
def test_seam(sky: Sky, components: int) -> Finding:
    return Finding(
        [no_seam(sky.proximity, components, "stretch across RA = 0")],
        requires=sky.proximity.has_longitude(components),
        at=sky.proximity.best_layer(components),
    )
