"""Appendix F: what comes ahead of the sky among the principal components."""

from refute.claims.sphere import figures
from refute.claims.sphere.confounds import TypeAxis, last_word_share
from refute.claims.sphere.pack import SPHERE
from refute.claims.sphere.published import MISTRAL_LARGE
from refute.claims.sphere.study import Sky
from refute.harness import (
    SHARE,
    Check,
    Finding,
    Jackknife,
    NotApplicable,
    Published,
    Requirement,
    Where,
)


@SPHERE.claim(
    "Star-versus-constellation comes ahead of the sky, and templates move along it.",
    source="Appendix F, Figure 13a",
    rule="In the top 8 components, type explains more variance than the sky's strongest axis, and "
    'templates that say "star" or "constellation" shift by a share of the gap between the types '
    "(smallest effects 0.05); at the layer of highest R².",
    where=Where.BEST,
    published=Published("in many models; shown for layers 54–75", [MISTRAL_LARGE]),
)
def test_type_direction(sky: Sky) -> Finding:
    axis = TypeAxis.of(sky)
    sky.need_signal()
    lead, shift = sky.proximity.bootstrap.estimate(axis.lead), axis.template_shift(sky)
    return Finding(
        [Check("type's lead over the sky", lead, SHARE), Check("template shift", shift, SHARE)],
        at=sky.proximity.best_layer(8),
        figures=lambda: figures.type_axis(sky, axis),
    )


@SPHERE.claim(
    "In late layers, a leading component emerges that follows the prompt's last word.",
    source="Appendix F, Figure 13b",
    rule="At some layer in the last third, the last word explains a share of the top two "
    "components' variance, and more than it does over the middle third (smallest effects 0.05).",
    where=Where.SOME,
    published=Published("it surfaces in layers 79–87 of 88", [MISTRAL_LARGE]),
)
def test_last_word_direction(sky: Sky) -> Finding:
    sky.subject.need_all_layers()
    middle = (sky.layers > 0) & ~sky.early & ~sky.late
    if not middle.any() or len(sky.proximity.templates) < 2:
        raise NotApplicable("it needs at least three blocks, and several templates")
    jackknife = Jackknife(len(sky.proximity.templates))
    shares = last_word_share(sky, jackknife)
    share = jackknife.estimate(shares)
    rise = jackknife.estimate(shares - shares[:, middle].mean(axis=1, keepdims=True))
    return Finding(
        [
            Check("the last word's share", share, SHARE),
            Check("its rise from the middle third", rise, SHARE),
        ],
        requires=Requirement(sky.late, "the claim is about the last third of the blocks"),
        measures={"share": share.value},
        figures_at=lambda layer: figures.last_word(sky, layer),
    )
