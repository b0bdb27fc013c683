"""§3.2 and Appendices B and D: when the sky rises into the leading components."""

import numpy as np

from refute.claims.sphere import figures
from refute.claims.sphere.density import density, unbiased_share
from refute.claims.sphere.pack import SPHERE
from refute.claims.sphere.published import GPT_OSS, SIX
from refute.claims.sphere.study import BOTH_WIDTHS, Sky
from refute.harness import (
    SHARE,
    Absence,
    Check,
    Finding,
    Jackknife,
    Published,
    Where,
    highest,
    ratio,
)


@SPHERE.claim(
    "With depth, the sky moves into the top 8 components, mostly the second to fourth.",
    source="§3.2, Appendix D.2",
    rule="The share of the sky's variance in the top 8 is higher in the last third of the blocks "
    "than in the first (smallest effect 0.05).",
    where=Where.ACROSS,
    published=Published("weak and spread out early; mostly in components 2–4 late", SIX),
)
def test_rises_with_depth(sky: Sky) -> Finding:
    sky.subject.need_all_layers()
    early, late = sky.early, sky.late
    jackknife = Jackknife(len(sky.catalogue.names))
    share = unbiased_share(sky.proximity, 8, jackknife)
    rise = share - share[:, early].mean(axis=1, keepdims=True)
    plain = density(sky.proximity, sky.catalogue.vectors)[:, :8]
    late_rise = jackknife.estimate(rise[:, late].mean(axis=1))
    return Finding(
        [Check("rise over the first third", jackknife.estimate(rise), SHARE)],
        overall=[Check("rise from the first third to the last", late_rise, SHARE)],
        as_published=bool(plain[late].sum(axis=1).mean() > plain[early].sum(axis=1).mean()),
        measures={"share_in_2_to_4": ratio(plain[:, 1:4].sum(axis=1), plain.sum(axis=1))},
        figures=lambda: figures.densities(sky),
    )


@SPHERE.claim(
    "Generic prompts leave almost nothing in the top 8 components. Even their top 32 stay below "
    "the proximity prompts' top 8, and decay in late layers.",
    source="Figure 5, Appendix D.4",
    rule="Generic top-8 R² ≤ 0.1 at every layer; the best proximity top-8 R² exceeds the best "
    "generic top-32; the latter falls by the last tenth of the blocks (smallest effects 0.05).",
    where=Where.EVERY,
    published=Published("almost 0 in the top 8; weak and decaying in the top 32", SIX),
)
def test_generic_prompts(sky: Sky) -> Finding:
    generic = sky.generic
    sky.subject.need_all_layers()
    sky.need_signal()
    wide, near = generic.decoding(32).r2, sky.proximity.decoding(8).r2
    end = sky.layers > 0.9 * sky.subject.depth
    gap = near.max(axis=1) - wide.max(axis=1)
    fall = wide - wide[:, end].mean(axis=1, keepdims=True)
    estimate = generic.bootstrap.estimate
    curves = {
        "proximity, top 8": near[0],
        "generic, top 8": generic.r2(8).value,
        "generic, top 32": wide[0],
    }
    return Finding(
        [Check("generic top-8 R²", generic.r2(8), Absence(0.1, one_sided=True))],
        overall=[
            Check("proximity's top 8 over generic's top 32", estimate(gap), SHARE),
            Check("late fall of generic top-32 R²", highest(estimate(fall[:, ~end])), SHARE),
        ],
        as_published=bool(generic.r2(8).value.max() < 0.1 and gap[0] > 0),
        measures={"generic_top32_r2": wide[0], "proximity_top8_r2": near[0]},
        figures=lambda: figures.by_layer(sky, "Proximity against generic prompts", "R²", curves),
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
    sky.subject.need_all_layers()
    chat, raw = sky.chat.decoding(components).r2, sky.proximity.decoding(components).r2
    sky.need_signal()
    gain = chat.max(axis=1) - raw.max(axis=1)
    estimate, no_gain = sky.proximity.bootstrap.estimate, Absence(0.05, one_sided=True)
    return Finding(
        [Check("gain in R²", estimate(chat - raw), no_gain)],
        overall=[Check("gain in the best R²", estimate(gain), no_gain)],
        as_published=bool(gain[0] <= 0),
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
    sky.need_signal()
    extra = decoding.median_angle_of(areas) - decoding.median_angle_of(~areas)
    estimate = sky.proximity.bootstrap.estimate(extra)
    return Finding(
        [Check("constellations' extra error", estimate, Absence(5, one_sided=True), "°")],
        at=sky.sharpest_layer(components),
        as_published=np.asarray(extra[0] <= 0),
    )
