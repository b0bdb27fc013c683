"""Telling a sphere from a flat chart of longitude and latitude."""

import numpy as np
from scipy.spatial.distance import cdist

from refute.harness.analysis.regression import held_out_fit
from refute.harness.errors import NotApplicable
from refute.harness.manifolds.atlas import Atlas
from refute.harness.stats.estimates import Estimate, Jackknife, numbered
from refute.harness.stats.rules import Absence, Check
from refute.harness.support.arrays import Array, ratio

COORDINATES = ("x", "y", "z", "latitude", "longitude")
_NEIGHBOURS = 30  # degrees


class DistanceRegression:
    """Squared distances between objects' states, regressed on those of five coordinates.

    Squared distances add over independent directions, so each β is the variance that the states
    give to one unit-variance coordinate. `beta[name]` is [1 + groups, layers]: the fit on all
    objects, then without each of the atlas's groups. The method is that of Berdnikov & Liokumovich
    (arXiv:2607.27092, Appendix E.1).

    Example:
        >>> Finding([DistanceRegression.of(atlas, components=8).no_chart("β for longitude")])
    """

    def __init__(self, atlas: Atlas, points: Array, kept: Array) -> None:
        """`points` is [layers, objects, k], for the objects marked in `kept`."""
        places = atlas.places
        if kept.sum() < 12:
            raise NotApplicable("too few objects are left for the distance regression")
        coordinates = np.column_stack([places.vectors, places.latitude, places.longitude])[kept]
        coordinates /= coordinates.std(axis=0)
        design = np.ones((kept.sum(), kept.sum(), 6))
        design[..., 1:] = np.square(coordinates[:, None] - coordinates)
        design[np.diag_indices(len(design))] = 0
        groups = numbered(atlas.groups[kept])
        inside = design * np.equal.outer(groups, groups)[..., None]
        products = [
            [distances @ pairs for pairs in (design, inside)]
            for distances in (cdist(layer, layer, "sqeuclidean")[:, None] for layer in points)
        ]
        of_all, of_own = (np.concatenate(part, axis=1).mT for part in zip(*products, strict=True))
        squares, moments = (
            (design.mT @ design, inside.mT @ inside, groups),
            (of_all, of_own, groups),
        )
        beta = np.linalg.solve(_without_each(*squares), _without_each(*moments))
        self.beta = dict(zip(COORDINATES, beta.swapaxes(0, 1)[1:], strict=True))
        self._jackknife = Jackknife(groups)

    @classmethod
    def of(cls, atlas: Atlas, components: int, kept: Array | None = None) -> DistanceRegression:
        """On template averages, scaled so that the first component has variance 1."""
        kept = np.ones(len(atlas.places.names), bool) if kept is None else kept
        scores = atlas.scores(components)
        spread = scores[..., 0].std(axis=(1, 2))[:, None, None]
        return cls(atlas, ratio(scores.mean(axis=2, dtype=np.float64), spread)[:, kept], kept)

    @property
    def sphere_weight(self) -> Estimate:
        """β_y + β_z: what only the sphere has. Its x is almost the chart's latitude."""
        return self._jackknife.estimate(self.beta["y"] + self.beta["z"])

    def no_chart(self, name: str) -> Check:
        """Longitude, which only the chart has, weighs at most a third of a sphere's axis."""
        margins = np.maximum(self.sphere_weight.value / 6, 0)
        rules = [Absence(margin, one_sided=True) for margin in margins]
        return Check(name, self._jackknife.estimate(self.beta["longitude"]), rules)


def _without_each(of_all: Array, of_own: Array, groups: Array) -> Array:
    """A sum over all pairs, and then without each group.

    The first two arguments have each object's sum over all its pairs, and over those in its group.
    """
    lost = np.zeros((groups.max() + 1, *of_all.shape[1:]))
    np.add.at(lost, groups, of_all - of_own / 2)
    total = of_all.sum(axis=0) / 2
    return np.concatenate([total[None], total - lost])


def no_seam(atlas: Atlas, components: int, name: str) -> Check:
    """Neighbours across longitude 0 are decoded at most twice as far apart as other neighbours."""
    places = atlas.places
    near = places.vectors @ places.vectors.T > np.cos(np.radians(_NEIGHBOURS))
    np.fill_diagonal(near, False)
    crosses = np.abs(places.longitude[:, None] - places.longitude) > 180
    positions = atlas.decoding(components).positions
    means = []
    for pairs in (near & crosses, near & ~crosses):
        inside = pairs & np.equal.outer(atlas.groups, atlas.groups)
        counts = _without_each(pairs.sum(axis=1), inside.sum(axis=1), atlas.groups)
        if counts.min() < 3:
            raise NotApplicable(f"too few objects lie within {_NEIGHBOURS}° across the seam")
        distances = (cdist(layer, layer) for layer in positions)
        sums = [[np.einsum("ij,ij->i", d, kind) for kind in (pairs, inside)] for d in distances]
        of_all, of_own = np.moveaxis(np.array(sums), 0, -1)
        means.append(_without_each(of_all, of_own, atlas.groups) / counts[:, None])
    stretch = Jackknife(atlas.groups).estimate(ratio(*means))
    return Check(name, stretch, Absence(2, null=1, one_sided=True), "×")


def chart_r2(atlas: Atlas, components: int) -> Array:
    """[layers, 2]: held-out R² of a direct linear fit to longitude and to latitude."""
    chart = np.column_stack([atlas.places.longitude, atlas.places.latitude])
    errors = [held_out_fit(s, atlas.groups).squared_error(chart) for s in atlas.scores(components)]
    return np.asarray(1 - np.array(errors) / chart.var(axis=0))
