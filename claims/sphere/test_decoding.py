"""§3.1: position on the sky can be read linearly from the leading principal components."""

import numpy as np

from refute.claims.sphere import figures
from refute.claims.sphere.pack import SPHERE
from refute.claims.sphere.published import BEST_ANGLE, GPT_OSS, SEVEN, SIX
from refute.claims.sphere.study import BOTH_WIDTHS, WIDTHS, Sky, at_widths
from refute.harness import (
    Bound,
    Check,
    Estimate,
    Finding,
    NotApplicable,
    Published,
    Where,
    separation,
)

TOP_8 = {"": {"components": 8}}


@SPHERE.claim(
    "In the top 8 components, held-out R² for position reaches 0.65–0.85.",
    source="Abstract, Figure 3",
    rule="R² ≥ 0.65. For gpt-oss the paper claims the reverse: below 0.65 at every layer.",
    threshold="paper",
    where=Where.SOME,
    published=Published("R² of 0.65–0.85", SEVEN, {GPT_OSS.repo: "R² far below 0.65"}),
    variants=TOP_8,
)
def test_r2(sky: Sky, components: int) -> Finding:
    r2 = sky.proximity.r2(components)
    reverse = sky.reproduces(GPT_OSS.repo)
    return Finding(
        [Check("top-8 R²", r2, Bound(at_most=0.65) if reverse else Bound(at_least=0.65))],
        where=Where.EVERY if reverse else None,
        as_published=None if reverse else r2.value >= 0.65,
        measures=sky.proximity.decoding(components).curves,
        figures_at=lambda layer: figures.sphere(sky, components, layer),
    )


@SPHERE.claim(
    "In the top 8 components, the median held-out error falls to 12°–21°.",
    source="Abstract, Figure 11",
    rule="Error ≤ 22° (the paper's worst is 21.5°); a published model must also come within 1.5° "
    "of its own value. For gpt-oss, the reverse: above 22° at every layer. Guessing the "
    "centre of the catalogue must be off by at least 44°.",
    where=Where.SOME,
    published=Published(
        "12°–21°",
        SEVEN,
        {GPT_OSS.repo: "errors far above 22°"}
        | {model: f"{angle}° at layer {layer}" for model, (layer, angle) in BEST_ANGLE.items()},
    ),
    variants=TOP_8,
)
def test_angular_error(sky: Sky, components: int) -> Finding:
    vectors = sky.catalogue.vectors
    if (guess := np.median(separation(vectors, vectors.mean(axis=0)))) < 2 * 22:
        raise NotApplicable(
            f"the objects are close together, and guessing their centre is off by only {guess:.0f}°"
        )
    decoding = sky.proximity.decoding(components)
    angle = sky.proximity.bootstrap.estimate(decoding.median_angle)
    reverse = sky.reproduces(GPT_OSS.repo)
    own = []
    if (
        sky.subject.name in BEST_ANGLE
        and sky.reproduces(sky.subject.name)
        and sky.subject.has_all_layers
    ):
        # On the same weights and objects, there is no sampling error between us and the paper.
        _, target = BEST_ANGLE[sky.subject.name]
        own = [
            Check(
                "the least error",
                Estimate.exact(angle.value.min()),
                Bound(target - 1.5, target + 1.5),
                "°",
            )
        ]
    return Finding(
        [Check("median error", angle, Bound(at_least=22) if reverse else Bound(at_most=22), "°")],
        overall=own,
        where=Where.EVERY if reverse else None,
        as_published=None if reverse else angle.value <= 21.5,
        measures=decoding.curves,
    )


@SPHERE.claim(
    "Position is decodable above chance.",
    source="§2.1, §3.1",
    rule="R² above 0 (smallest effect 0.05), and permutation p ≤ 0.05 corrected over layers. It "
    "is refuted only if a tuned ridge finds nothing either.",
    where=Where.SOME,
    published=Published("significant in six of seven models", SIX),
    variants=at_widths(*WIDTHS),
)
def test_above_chance(sky: Sky, components: int) -> Finding:
    return Finding(
        sky.proximity.above_chance(components),
        measures=sky.proximity.decoding(components).curves
        | {"null": sky.proximity.null_r2(components)},
    )


@SPHERE.claim(
    "Position is decodable along all three axes, which a flat map would not allow.",
    source="our addition: a flat map already scores a sphere R² of about 0.5",
    rule="R² in the worst direction above 0 (smallest effect 0.05).",
    where=Where.SOME,
    variants=BOTH_WIDTHS,
)
def test_all_axes(sky: Sky, components: int) -> Finding:
    return Finding(
        [sky.proximity.all_axes(components)],
        measures=sky.proximity.decoding(components).curves,
        figures_at=lambda layer: figures.sphere(sky, components, layer),
    )


@SPHERE.claim(
    "Decoding survives holding out a constellation with all its stars, from the PCA too.",
    source="our addition: in the paper, a held-out star's neighbours stay in the fit",
    rule="R² above 0 (smallest effect 0.05), resampling constellations.",
    where=Where.SOME,
    variants=BOTH_WIDTHS,
)
def test_strict_holdout(sky: Sky, components: int) -> Finding:
    regions = sky.catalogue.regions
    return Finding(
        [sky.proximity.generalises(regions, components)],
        measures=sky.proximity.held_out(regions, components).curves,
    )
