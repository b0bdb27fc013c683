"""Appendix E.2: what the distance from the decoded sphere's centre goes with."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from refute.claims.sphere.study import Sky
from refute.harness import Estimate
from refute.harness.stats.estimates import weighted_correlation
from refute.harness.support.arrays import Array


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

    def correlate(radius: Array, kept: Array, weights: Array) -> Array:
        pair = radius[kept], values[kept].astype(float)
        return weighted_correlation(weights[:, kept], *(map(_ranks, pair) if ranks else pair))

    ours = [correlate(layer, domain, bootstrap.weights) for layer in projections]
    theirs = np.concatenate(
        [correlate(*layer, bootstrap.weights[:1]) for layer in zip(lengths, inliers, strict=True)]
    )
    p = special.betainc((inliers.sum(axis=1) - 2) / 2, 0.5, 1 - np.square(theirs))
    return RadialCorrelation(bootstrap.estimate(np.stack(ours, axis=1)), theirs, p)


def _ranks(values: Array) -> Array:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[places])
