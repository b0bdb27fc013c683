"""Appendix F: the directions that come ahead of the sky."""

import re
from dataclasses import dataclass

import numpy as np

from refute.claims.sphere.study import Sky
from refute.harness import (
    Array,
    Estimate,
    Jackknife,
    NotApplicable,
    PCAInfluence,
    ratio,
    unit,
    weighted_mean,
)


@dataclass(frozen=True)
class TypeAxis:
    """Template-averaged scores in the top 8 components, regressed on type and position."""

    lead: Array  # [resamples, layers]: (type − sky)/(type + sky), in variance explained
    along: Array  # [layers, objects, templates]: stars are near −0.5, constellations near 0.5

    @classmethod
    def of(cls, sky: Sky) -> TypeAxis:
        catalogue, weights = sky.catalogue, sky.proximity.bootstrap.weights
        sky.need_kinds(catalogue.constellations, catalogue.stars)
        scores = sky.proximity.scores(8)
        kind = (catalogue.constellations.astype(float) - catalogue.stars) / 2
        design = np.column_stack([kind, catalogue.vectors, np.ones(len(kind))])
        second = weighted_mean(weights, design[:, :, None] * design[:, None])
        own = np.einsum("oa,lok->olak", design, scores.mean(axis=2))
        pulls = [PCAInfluence(layer, 8).on_moments(design) for layer in sky.proximity.by_layer()]
        moments = weighted_mean(weights, own + np.stack(pulls, axis=1))
        slopes = np.linalg.inv(second)[:, None] @ moments
        covariance = (second[:, :4, :4] - second[:, :4, 4:] * second[:, 4:, :4])[:, None]
        of_type = np.square(slopes[:, :, 0]).sum(axis=-1) * covariance[..., 0, 0]
        spread = np.linalg.cholesky(covariance[..., 1:, 1:]).mT @ slopes[:, :, 1:4]
        of_sky = np.linalg.eigvalsh(spread @ spread.mT)[..., -1]  # its strongest axis
        gap = slopes[0, :, 0]
        along = np.einsum("lotk,lk->lot", scores, unit(gap))
        return cls(
            ratio(of_type - of_sky, of_type + of_sky),
            ratio(along, np.linalg.norm(gap, axis=1)[:, None, None]),
        )

    def template_shift(self, sky: Sky) -> Estimate:
        """Templates that ask for a constellation, less those that ask for a star, on this axis.

        Any two templates differ somewhat, so the yardstick is the spread of the other templates.
        """
        texts = [f"{t.before} {t.after}" for t in sky.proximity.templates]
        asks = [
            np.array([bool(re.search(word, text)) for text in texts])
            for word in (r"\bconstellation\b", r"\bstar\b(?! (atlas|chart|map))")
        ]
        rest = ~(asks[0] | asks[1])
        if not (asks[0].any() and asks[1].any()) or rest.sum() < 3:
            raise NotApplicable('it needs templates that say "star", "constellation" and neither')
        means = self.along.mean(axis=1)
        shift = means[:, asks[0]].mean(axis=1) - means[:, asks[1]].mean(axis=1)
        error = means[:, rest].std(axis=1, ddof=1) * np.sqrt(1 / asks[0].sum() + 1 / asks[1].sum())
        return Estimate.student(shift, error, int(rest.sum()) - 1)


def last_words(sky: Sky) -> Array:
    """Empty where a template ends with the name."""
    return np.array([(t.after.split() or [""])[-1].lower() for t in sky.proximity.templates])


def last_word_share(sky: Sky, jackknife: Jackknife) -> Array:
    """The share of the top two components' variance that templates with one last word share.

    Two templates with different last words differ by that variance more than two with the same
    word do. The resampled unit is the template, and the result is [resamples, layers].
    """
    words, scores = last_words(sky), sky.proximity.scores(2)
    same = (words[:, None] == words) & (words != "") & ~np.eye(len(words), dtype=bool)
    kinds = [same, words[:, None] != words]
    if min(pairs.sum() / 2 - pairs.sum(axis=1).max() for pairs in kinds) < 1:
        raise NotApplicable("it needs several templates that share a last word, and several others")
    means = scores.mean(axis=1, dtype=np.float64)
    halved = np.square(means[:, :, None] - means[:, None]).sum(axis=-1) / 2
    weights = jackknife.weights
    within, between = (
        np.einsum("ri,lij,rj->rl", weights, halved * pairs, weights, optimize=True)
        / ((weights @ pairs) * weights).sum(axis=1, keepdims=True)
        for pairs in kinds
    )
    of_objects = weighted_mean(weights, scores.var(axis=1).sum(axis=-1).T)
    return ratio(between - within, between + of_objects)
