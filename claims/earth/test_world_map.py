"""Godey et al.'s world map, and four attempts to explain it away."""

import numpy as np

from refute.claims.earth import published
from refute.claims.earth.explanations import lead, southern_excess
from refute.claims.earth.map_figures import decoded_map, error_by_latitude
from refute.claims.earth.pack import WORLD_MAP
from refute.claims.earth.world_map import MIN_COUNTRIES, Decoded, WorldMap
from refute.harness import (
    RATIO,
    SHARE,
    Array,
    Bootstrap,
    Bound,
    Check,
    Effect,
    Estimate,
    Finding,
    NotApplicable,
    Requirement,
    Sample,
    Where,
    weighted_correlation,
)

OURS = "our addition, after Godey et al."
# A probe that has learnt nothing answers with the mean, which is in the north.
NO_MAP = "no map is shown to be decodable"


@WORLD_MAP.claim(
    "A place's name holds its latitude and longitude.",
    source="Godey et al., Figures 1 and 2a",
    rule="A ridge probe's R² on the test places is above 0 (smallest effect 0.05).",
    where=Where.SOME,
    published=published.R2,
)
def test_world_map(world: WorldMap) -> Finding:
    return _is_decoded(world, world.probe, *world.by_place(world.probe))


@WORLD_MAP.claim(
    "The map survives dropping names that have their region in them.",
    source=OURS,
    rule="Trained and tested without names such as “Paris, Texas” and “Kansas City”, R² is above 0 "
    "(smallest effect 0.05).",
    where=Where.SOME,
)
def test_plain_names(world: WorldMap) -> Finding:
    return _is_decoded(world, world.plain_probe, *world.by_place(world.plain_probe))


@WORLD_MAP.claim(
    "The map places countries that the probe never saw.",
    source=OURS,
    rule="With up to 100 places from each country, and each country held out in turn, R² is above "
    "0 (smallest effect 0.05).",
    where=Where.SOME,
)
def test_held_out_countries(world: WorldMap) -> Finding:
    return _is_decoded(world, world.country_probe, *world.by_country(world.country_probe))


@WORLD_MAP.claim(
    "The map is mainly flat.",
    source="the sky paper's reading of Gurnee & Tegmark",
    rule="A probe is asked for a globe, with each country held out. Latitude and longitude predict "
    "its answers better than the globe's own coordinates do. The lead is 1 for a flat map and 0 "
    "for a tie (smallest effect 0.25), at the layer of highest R² on held-out countries. It is "
    "refuted only if they lose even when the probe is asked for a flat map.",
    where=Where.BEST,
)
def test_flat_map(world: WorldMap) -> Finding:
    decoded = world.country_probe
    bootstrap, sample = world.by_country(decoded)
    chart, globe = world.places.chart[decoded.rows], world.places.vectors[decoded.rows]

    def flat_lead(answers: Array) -> Estimate:
        leads = [lead(bootstrap.weights, layer, chart, globe) for layer in answers]
        return bootstrap.estimate(np.transpose(leads))

    as_flat, as_globe = map(flat_lead, np.split(decoded.predictions, [2], axis=-1))
    # Beside a flat map, a code for each region would let a probe build a globe when asked for one.
    lenient = Check("the lead when a flat map is asked for", as_flat, Bound(at_least=0))
    check = Check("lead over a globe", as_globe, Effect(0.25), second_opinion=lenient)
    axes = world.axis_r2(decoded, bootstrap.weights)
    has_both = bootstrap.estimate(axes.min(axis=-1)).low > SHARE.smallest
    best = axes[0].mean(axis=-1).argmax()
    no_globe = "This does not show a globe: a mere label for each continent does the same."
    return Finding(
        [check],
        requires=Requirement(has_both, "latitude and longitude are not both shown to be decodable"),
        at=world.subject.layers[best],
        measures={lenient.name: as_flat.value},
        explanation=no_globe if check.verdict(best) == "refuted" else "",
        sample=sample,
    )


@WORLD_MAP.claim(
    "Errors are larger in the south.",
    source="Godey et al., Figure 6",
    rule="A test place's squared error correlates with its latitude at −0.2 or below, at the layer "
    "of highest R². Equal noise everywhere can pass this: see `south_beyond_shrinkage`.",
    where=Where.BEST,
    published=published.ERROR_WITH_LATITUDE,
)
def test_south_error(world: WorldMap) -> Finding:
    _need_both_hemispheres(world)
    bootstrap, sample = world.by_place(world.probe)
    latitude = world.places.latitude[world.probe.rows]
    errors = world.squared_errors(world.probe).sum(axis=-1)
    r = np.transpose([weighted_correlation(bootstrap.weights, own, latitude) for own in errors])
    layer = world.subject.layers[world.best]
    return Finding(
        [Check("r of squared error with latitude", bootstrap.estimate(r), Bound(at_most=-0.2))],
        requires=Requirement(world.has_map, NO_MAP),
        at=layer,
        figures=lambda: error_by_latitude(latitude, errors[world.best], layer),
        sample=sample,
    )


@WORLD_MAP.claim(
    "The south's errors are more than shrinkage toward the mean.",
    source=OURS,
    rule="The south's RMS error is above what the north's noise would give it (smallest effect "
    "1.1×), on a flat map, a globe or any mixture, at the layer of highest R². It is refuted only "
    "if a flat map fitted to the north alone explains the error too.",
    where=Where.BEST,
)
def test_south_beyond_shrinkage(world: WorldMap) -> Finding:
    _need_both_hemispheres(world)
    rows, predictions = world.probe.rows, world.probe.predictions[world.best]
    bootstrap, sample = world.by_country(world.probe)
    chart, globe = world.places.chart[rows], world.places.vectors[rows]
    north = chart[:, 0] >= 0

    def excess(name: str, shapes: Array, fitted_to: Array, other: Check | None = None) -> Check:
        found = [
            southern_excess(weights, predictions, chart, shapes, fitted_to)
            for weights in np.array_split(bootstrap.weights, 20)  # to bound the memory
        ]
        return Check(name, bootstrap.estimate(np.concatenate(found)), RATIO, "×", other)

    # A flexible fit to both hemispheres would take a fainter code in the south for its shape.
    strict = excess("the excess over a flat map fitted to the north", chart, north)
    check = excess("the south's excess error", np.hstack([chart, globe]), north | ~north, strict)
    errors = world.squared_errors(world.probe)[world.best].sum(axis=-1)
    layer = world.subject.layers[world.best]
    return Finding(
        [check],
        layers=[layer],
        at=layer,
        requires=Requirement(world.has_map[[world.best]], NO_MAP),
        details={
            "RMS error in the north (°)": np.sqrt(errors[north].mean()),
            "RMS error in the south (°)": np.sqrt(errors[~north].mean()),
            strict.name: strict.estimate.value[0],
        },
        sample=sample,
    )


def _is_decoded(world: WorldMap, decoded: Decoded, bootstrap: Bootstrap, sample: Sample) -> Finding:
    r2 = bootstrap.estimate(world.r2(decoded, bootstrap.weights))
    latitude, longitude = world.axis_r2(decoded, bootstrap.weights[:1])[0].T
    from_embedding = world.subject.layers[0] == 0 and r2.low[0] > SHARE.smallest
    embedding = f"Layer 0, before any block has run, already gives {r2.value[0]:.2f}."
    return Finding(
        [Check("R²", r2, SHARE)],
        explanation=embedding if from_embedding else "",
        measures={"R² of latitude": latitude, "R² of longitude": longitude},
        details={"places predicted": len(decoded.rows)},
        figures_at=lambda layer: decoded_map(world, decoded, layer),
        sample=sample,
    )


def _need_both_hemispheres(world: WorldMap) -> None:
    rows = world.probe.rows
    countries, south = world.places.countries[rows], world.places.latitude[rows] < 0
    if min(len(set(countries[south])), len(set(countries[~south]))) < MIN_COUNTRIES:
        raise NotApplicable(f"it needs test places in {MIN_COUNTRIES} countries of each hemisphere")
