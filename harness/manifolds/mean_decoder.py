"""The decoder of a manifold study, where nobody knows how many components the code needs."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from refute.harness.analysis.layer_fits import shuffled_null_r2
from refute.harness.manifolds.decoder import MOST_COMPONENTS, Decoder
from refute.harness.manifolds.decoding import Decoding
from refute.harness.stats.estimates import TAIL, Bootstrap, Estimate, critical
from refute.harness.stats.permutations import significance
from refute.harness.stats.rules import SHARE, Check
from refute.harness.support.arrays import Array
lazy from refute.harness.analysis.pca import principal_scores


class _Expanded(Bootstrap):
    """Percentile intervals are too narrow for few units, by the factor that Student's t makes up
    (Hesterberg, What Teachers Should Know About the Bootstrap, 2015)."""

    def __init__(self, groups: Array, seed: int) -> None:
        super().__init__(groups, seed)
        self._units = len(np.unique(groups))

    def estimate(self, statistic: Array) -> Estimate:
        plain, units = super().estimate(statistic), self._units
        factor = critical(TAIL, units - 1) / critical(TAIL, np.inf) * np.sqrt(units / (units - 1))
        low, high = (plain.value + factor * (end - plain.value) for end in (plain.low, plain.high))
        return replace(plain, low=low, high=high)


class MeanDecoder(Decoder):
    """It reads each item's mean state, since templates would fill the few components there are.

    Its predictions are a ridge's, whose width and penalty are tuned inside the folds. `components`
    is the width of least squares, which must agree to any refutation.
    """

    _null_fit = staticmethod(shuffled_null_r2)

    def principal_scores(self, layer: int) -> Array:
        options = {"states": self.means(layer), "components": MOST_COMPONENTS, **self._options}
        return self.subject.remember(principal_scores, **options)["scores"]

    def bootstrap_of(self, groups: Array) -> Bootstrap:
        return _Expanded(groups, self.subject.settings.seed)

    def decoding(self, components: int, groups: ArrayLike | None = None) -> Decoding:
        labels = self.groups if groups is None else self._numbered(groups)
        narrow = self._leave_each_out(components, labels)
        uncut = replace(narrow, influence=np.zeros_like(narrow.influence))
        return self._ridge(self.width, uncut, labels)

    def above_chance(self, components: int) -> list[Check]:
        """The permutation test is on least squares, which is fast enough for it, and allows for
        picking the best of three widths as well as the best layer."""
        least = min(self.coordinates.shape[1] + 1, components)
        widths = sorted({max(components // share, least) for share in (1, 2, 4)})
        fits = [self._leave_each_out(width, self.groups).r2 for width in widths]
        null = np.hstack([self._null(width) for width in widths])
        test = significance(np.hstack([fit[0] for fit in fits]), null)
        p = Estimate.exact(test.estimate.value.reshape(len(widths), -1).min(axis=0))
        there = self._check("held-out R²", self.decoding(components).r2, fits[-1])
        return [there, replace(test, estimate=p)]

    def all_axes(self, components: int) -> Check:
        fits = self.decoding(components), self._leave_each_out(components, self.groups)
        return self._check("R² in the worst direction", *(fit.worst_r2 for fit in fits))

    def _check(self, name: str, ridge: Array, least_squares: Array) -> Check:
        second = Check("that of least squares", self.bootstrap.estimate(least_squares), SHARE)
        found = self.bootstrap.estimate(ridge)
        return Check(
            name, replace(found, high=found.high.clip(max=1)), SHARE, second_opinion=second
        )

    def _grid(self, rows: Array) -> Array:
        return rows[:, None]
