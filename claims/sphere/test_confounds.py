"""Appendix F: what comes ahead of the sky among the principal components."""

from refute.claims.sphere import figures
from refute.claims.sphere.confounds import TypeAxis, last_word_share
from refute.claims.sphere.pack import SPHERE
from refute.claims.sphere.published import MISTRAL_LARGE
from refute.claims.sphere.study import Sky
from refute.harness import SHARE, Check, Finding, Published, Requirement, Where


@SPHERE.claim(
    'Star-versus-constellation comes ahead of the sky, and templates that say "star" or '
    '"constellation" move along it.',
    source="Appendix F, Figure 13a",
    rule="In the top 8 components, type explains more variance than the sky's strongest axis, and "
    "those templates shift by a share of the gap between the types (smallest effects 0.05); at "
    "the layer of highest R².",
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
        as_published=(lead.value > 0) & (shift.value > 0),
        figures=lambda: figures.type_axis(sky, axis),
    )


@SPHERE.claim(
    "In late layers, a leading component follows the prompt's last word.",
    source="Appendix F, Figure 13b",
    rule="The last word explains a share of the top two components' variance (smallest effect "
    "0.05), at some layer in the last third.",
    where=Where.SOME,
    published=Published("layers 79–87", [MISTRAL_LARGE]),
)
def test_last_word_direction(sky: Sky) -> Finding:
    share = last_word_share(sky)
    return Finding(
        [Check("the last word's share", share, SHARE)],
        requires=Requirement(sky.late, "the claim is about the last third of the blocks"),
        as_published=(share.value > 0) & sky.late,
        measures={"share": share.value},
        figures=lambda: figures.last_word(sky, share),
    )
