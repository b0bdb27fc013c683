"""§3.1: position on the sky can be read linearly from the leading principal components."""

from refute.claims.sphere import figures
from refute.claims.sphere.pack import SPHERE
from refute.claims.sphere.published import BEST_ANGLE, GPT_OSS, SEVEN, SIX
from refute.claims.sphere.study import BOTH_WIDTHS, WIDTHS, Sky, at_widths
from refute.harness import SHARE, Bound, Check, Finding, Published, Where, lowest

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
    reverse = sky.subject.name == GPT_OSS.repo
    return Finding(
        [Check("top-8 R²", r2, Bound(at_most=0.65) if reverse else Bound(at_least=0.65))],
        where=Where.EVERY if reverse else None,
        as_published=(r2.value >= 0.65) != reverse,
        measures=sky.proximity.decoding(components).curves,
        figures=lambda: figures.sphere(sky, components),
    )


@SPHERE.claim(
    "In the top 8 components, the median held-out error falls to 12°–21°.",
    source="Abstract, Figure 11",
    rule="Error ≤ 22° (the paper's worst is 21.5°); a published model must also come within 1.5° "
    "of its own value. For gpt-oss, the reverse: above 22° at every layer.",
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
    decoding = sky.proximity.decoding(components)
    angle = sky.proximity.bootstrap.estimate(decoding.median_angle)
    reverse = sky.subject.name == GPT_OSS.repo
    own = []
    if sky.subject.name in BEST_ANGLE and sky.is_the_papers:
        _, target = BEST_ANGLE[sky.subject.name]
        own = [Check("the least error", lowest(angle), Bound(target - 1.5, target + 1.5), "°")]
    return Finding(
        [Check("median error", angle, Bound(at_least=22) if reverse else Bound(at_most=22), "°")],
        overall=own,
        where=Where.EVERY if reverse else None,
        as_published=(angle.value <= 21.5) != reverse,
        measures=decoding.curves,
    )


@SPHERE.claim(
    "Position is decodable above chance.",
    source="§2.1, §3.1",
    rule="R² above 0 (smallest effect 0.05), and permutation p ≤ 0.05 corrected over layers.",
    where=Where.SOME,
    published=Published("significant in six of seven models", SIX),
    variants=at_widths(*WIDTHS),
)
def test_above_chance(sky: Sky, components: int) -> Finding:
    return Finding(
        sky.proximity.above_chance(components),
        as_published=sky.proximity.r2(components).value > 0,
        measures=sky.proximity.decoding(components).curves
        | {"null": sky.proximity.null_r2(components)},
    )


@SPHERE.claim(
    "The code spans all three dimensions.",
    source="our addition: a flat map already scores a sphere R² of about 0.5",
    rule="R² in the worst direction above 0 (smallest effect 0.05).",
    where=Where.SOME,
    variants=BOTH_WIDTHS,
)
def test_all_axes(sky: Sky, components: int) -> Finding:
    return Finding(
        [sky.proximity.all_axes(components)],
        measures=sky.proximity.decoding(components).curves,
        figures=lambda: figures.sphere(sky, components),
    )


@SPHERE.claim(
    "Decoding survives holding out a constellation with all its stars, from the PCA too.",
    source="our addition: in the paper, a held-out star's neighbours stay in the fit",
    rule="R² above 0 (smallest effect 0.05), resampling constellations.",
    where=Where.SOME,
    variants=BOTH_WIDTHS,
)
def test_strict_holdout(sky: Sky, components: int) -> Finding:
    decoding = sky.proximity.held_out(sky.catalogue.regions, components)
    r2 = sky.proximity.bootstrap.estimate(decoding.r2)
    return Finding([Check(f"top-{components} R²", r2, SHARE)], measures=decoding.curves)
