"""§3.2 and Appendices B and D: when the sky rises into the leading components."""

from refute.claims.sphere import figures
from refute.claims.sphere.density import unbiased_share
from refute.claims.sphere.pack import SPHERE
from refute.claims.sphere.published import GPT_OSS, SIX
from refute.claims.sphere.study import BOTH_WIDTHS, Sky
from refute.harness import (
    SHARE,
    Absence,
    Bound,
    Check,
    Finding,
    Jackknife,
    NotApplicable,
    Published,
    Where,
    highest,
    holds_somewhere,
    ratio,
)


@SPHERE.claim(
    "With depth, the sky moves into the top 8 components.",
    source="§3.2, Appendix D.2",
    rule="The share of the sky's variance in the top 8 is higher in the last third of the blocks "
    "than in the first (smallest effect 0.05).",
    where=Where.ACROSS,
    published=Published("weak and spread out early, and in the top 8 late", SIX),
)
def test_rises_with_depth(sky: Sky) -> Finding:
    early, late = sky.early, sky.late
    jackknife = Jackknife(len(sky.catalogue.names))
    share = unbiased_share(sky.proximity, 8, jackknife)
    rise = share - share[:, early].mean(axis=1, keepdims=True)
    late_rise = jackknife.estimate(rise[:, late].mean(axis=1))
    return Finding(
        [Check("rise over the first third", jackknife.estimate(rise), SHARE)],
        overall=[Check("rise from the first third to the last", late_rise, SHARE)],
        figures=lambda: figures.densities(sky),
    )


@SPHERE.claim(
    "The sky lies mostly in the second to fourth principal components.",
    source="§3.2",
    rule="Components 2–4 give at least half of the R² of the top 16, at the layer of highest top-8 "
    "R². Each R² is first corrected for what least squares loses by overfitting.",
    where=Where.BEST,
    published=Published("mostly in components 2–4, in many models", SIX),
)
def test_components_2_to_4(sky: Sky) -> Finding:
    atlas = sky.proximity
    first, four, sixteen = (
        1 - (1 - atlas.decoding(k).r2) / (1 - atlas.null_r2(k, quantile=0.5)) for k in (1, 4, 16)
    )
    share = atlas.bootstrap.estimate(ratio(four - first, sixteen))
    return Finding(
        [Check("the share of R² in components 2–4", share, Bound(at_least=0.5))],
        requires=sky.has_position(16),
        at=atlas.best_layer(8),
    )


@SPHERE.claim(
    "Generic prompts leave almost nothing in the top 8 components, and little in the top 32.",
    source="Figure 5, Appendix D.4",
    rule="Generic top-8 R² ≤ 0.1 at every layer, and the best proximity top-8 R² exceeds the best "
    "generic top-32 (smallest effect 0.05).",
    where=Where.EVERY,
    published=Published("almost 0 in the top 8, and weak in the top 32", SIX),
)
def test_generic_prompts(sky: Sky) -> Finding:
    generic = sky.generic
    sky.subject.need_all_layers()
    if not holds_somewhere(sky.proximity.above_chance(8)):
        raise NotApplicable("the proximity prompts leave nothing in the top 8 to compare with")
    wide, near = generic.decoding(32).r2, sky.proximity.decoding(8).r2
    gap = generic.bootstrap.estimate(near.max(axis=1) - wide.max(axis=1))
    curves = {
        "proximity, top 8": near[0],
        "generic, top 8": generic.r2(8).value,
        "generic, top 32": wide[0],
    }
    return Finding(
        [Check("generic top-8 R²", generic.r2(8), Absence(0.1, one_sided=True))],
        overall=[Check("best R², proximity's top 8 minus generic's top 32", gap, SHARE)],
        measures={"generic_top32_r2": wide[0], "proximity_top8_r2": near[0]},
        figures=lambda: figures.by_layer(sky, "Proximity against generic prompts", "R²", curves),
    )


@SPHERE.claim(
    "What generic prompts do leave in their top 32 components decays in late layers.",
    source="Figure 5, Appendix D.4",
    rule="Given that position is decodable there, its R² falls from some earlier layer to the last "
    "tenth of the blocks (smallest effect 0.05).",
    where=Where.ACROSS,
    published=Published("weak and decaying in the top 32", SIX),
)
def test_generic_decay(sky: Sky) -> Finding:
    generic = sky.generic
    if not holds_somewhere(generic.above_chance(32)):
        raise NotApplicable("generic prompts leave nothing in their top 32 that could decay")
    r2, end = generic.decoding(32).r2, sky.layers > 0.9 * sky.subject.depth
    fall = generic.bootstrap.estimate(r2 - r2[:, end].mean(axis=1, keepdims=True))
    return Finding(
        [Check("the fall in R² from this layer", fall, SHARE)],
        overall=[Check("the late fall in generic top-32 R²", highest(fall[~end]), SHARE)],
        measures={"generic_top32_r2": r2[0]},
    )


@SPHERE.claim(
    "The model's chat format does not make position more decodable.",
    source="Appendix D.3, Figure 8b",
    rule="The best R² in chat format exceeds the best on raw text by at most 0.05.",
    where=Where.ACROSS,
    published=Published("R² fell in the harmony format", [GPT_OSS]),
    variants=BOTH_WIDTHS,
)
def test_chat_format(sky: Sky, components: int) -> Finding:
    chat, raw = sky.chat.decoding(components).r2, sky.proximity.decoding(components).r2
    sky.need_signal()
    gain = chat.max(axis=1) - raw.max(axis=1)
    estimate, no_gain = sky.proximity.bootstrap.estimate, Absence(0.05, one_sided=True)
    return Finding(
        [Check("gain in R²", estimate(chat - raw), no_gain)],
        overall=[Check("gain in the best R²", estimate(gain), no_gain)],
        measures={"chat_r2": chat[0], "raw_r2": raw[0]},
        figures=lambda: figures.by_layer(
            sky, "Raw text against chat", "R²", {"raw": raw[0], "chat": chat[0]}
        ),
    )


@SPHERE.claim(
    "Constellations, placed at their area centroids, decode no worse than point objects.",
    source="Appendix B",
    rule="Their median error is at most 5° larger, at the layer of least error.",
    where=Where.BEST,
    published=Published("no worse; the analysis is not shown", SIX),
    variants=BOTH_WIDTHS,
)
def test_constellation_centroids(sky: Sky, components: int) -> Finding:
    areas = sky.catalogue.constellations
    sky.need_kinds(areas, ~areas)
    decoding = sky.proximity.decoding(components)
    extra = decoding.median_angle_of(areas) - decoding.median_angle_of(~areas)
    estimate = sky.proximity.bootstrap.estimate(extra)
    return Finding(
        [Check("constellations' extra error", estimate, Absence(5, one_sided=True), "°")],
        at=sky.sharpest_layer(components),
        requires=sky.has_position(components),
    )
