"""Appendix E.2: what the distance from the decoded sphere's centre goes with."""

import warnings
from dataclasses import dataclass

import numpy as np
lazy from scipy.stats import pearsonr, rankdata, spearmanr

from refute.claims.sphere.study import Sky
from refute.harness import Array, Estimate, weighted_correlation


@dataclass(frozen=True)
class RadialCorrelation:
    """One entry a layer. `estimate` is for our radius; `length` and `p` are for the paper's."""

    estimate: Estimate
    length: Array
    p: Array

    @property
    def significant(self) -> Array:
        return self.p <= 0.05


def radial_correlation(
    sky: Sky, components: int, values: Array, domain: Array, *, ranks: bool = False
) -> RadialCorrelation:
    """Between the radius and `values`, over the objects in `domain`.

    The paper's radius is the mean length of an object's predictions, which noise inflates. Ours
    is the template-averaged prediction projected on the true direction, which it does not. The
    paper also drops objects with a large angular error. We keep them: a large angle goes with a
    short projection, so dropping them pushes the noisier kind of object outward.
    """
    domain = domain & np.isfinite(values)
    sky.need_kinds(domain)
    decoding, bootstrap = sky.proximity.decoding(components), sky.proximity.bootstrap
    errors = np.square(decoding.angles).mean(axis=2)
    inliers = domain & (errors <= 2 * errors.mean(axis=1, keepdims=True))
    projections = (decoding.positions * decoding.targets).sum(axis=-1)
    lengths = np.linalg.norm(decoding.predictions, axis=-1).mean(axis=2)

    values, weights = values.astype(float), bootstrap.weights[:, domain]
    scale = rankdata if ranks else np.asarray
    ours = [
        weighted_correlation(weights, scale(r[domain]), scale(values[domain])) for r in projections
    ]
    test = spearmanr if ranks else pearsonr
    with warnings.catch_warnings(action="ignore"):  # where every object has one radius, r is NaN
        theirs = [test(r[kept], values[kept]) for r, kept in zip(lengths, inliers, strict=True)]
    return RadialCorrelation(bootstrap.estimate(np.stack(ours, axis=1)), *np.transpose(theirs))
