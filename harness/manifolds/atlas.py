"""Named places on a sphere, put to a model in templates, and decoded from its states."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from refute.harness.analysis.layer_fits import leave_folds_out, leave_one_out
from refute.harness.cache.states import States
from refute.harness.errors import NotApplicable
from refute.harness.manifolds.decoding import Decoding, familywise_p
from refute.harness.manifolds.globe import to_vectors
from refute.harness.stats.estimates import Bootstrap, Estimate
from refute.harness.stats.rules import SHARE, Check, Significant
from refute.harness.subjects.subject import Subject
from refute.harness.support.arrays import Array
from refute.harness.support.templates import Template
from refute.harness.verdicts.claims import Requirement

MOST_COMPONENTS = 128
_FOLDS = 8
_IN_MEMORY = 100_000_000  # bytes of scores; further layers are read from the cache each time

# What a study of this kind leaves open. `Settings.choice` names the one being tried.
ATLAS_CHOICES = {
    "unstandardised": "PCA of the raw states",
    "pca_in_fold": "PCA fitted without the held-out object",
    "odd_templates": "only the first, third, … template",
    "even_templates": "only the second, fourth, … template",
}


@dataclass(frozen=True)
class Places:
    names: Sequence[str]
    longitude: Array  # degrees, 0 to 360; a flat chart is cut at 0
    latitude: Array

    @cached_property
    def vectors(self) -> Array:
        return to_vectors(self.longitude, self.latitude)


class Atlas:
    """Everything here covers `subject.layers`, and is computed once."""

    def __init__(
        self, subject: Subject, places: Places, templates: Sequence[Template], *, chat: bool = False
    ) -> None:
        self.subject, self.places, self.chat = subject, places, chat
        self._choice = subject.settings.choice or ""
        halves = {"odd_templates": slice(0, None, 2), "even_templates": slice(1, None, 2)}
        self._kept = halves.get(self._choice, slice(None))
        self._all_templates = templates
        self.templates = templates[self._kept]
        self.bootstrap = Bootstrap(len(places.names), subject.settings.seed)
        self._in_memory: dict[int, Array] = {}

    def scores(self, components: int | None = None) -> Array:
        """[layers, objects, templates, components] in the leading principal components."""
        self._need(components or 0)
        return np.stack([layer[..., :components].copy() for layer in self.by_layer()])

    def by_layer(self) -> Iterator[Array]:
        """Each layer's [objects, templates, width]. They may be too large to hold all at once."""
        return map(self._layer, self.subject.layers)

    @cached_property
    def width(self) -> int:
        """How many principal components there are."""
        return int(self._layer(self.subject.layers[0]).shape[-1])

    def decoding(self, components: int) -> Decoding:
        """Each object predicted by a regression fitted on all the others."""
        if self._choice == "pca_in_fold":
            return self.held_out(np.arange(len(self.places.names)), components)
        return self._leave_one_out(components)[0]

    def r2(self, components: int) -> Estimate:
        return self.bootstrap.estimate(self.decoding(components).r2)

    def above_chance(self, components: int) -> list[Check]:
        """Beating the null is not enough, since held-out R² under permutation is well below 0."""
        decoding, null = self._leave_one_out(components)
        p_value = Estimate.exact(familywise_p(decoding.r2[0], null))
        return [
            Check(f"top-{components} R²", self.r2(components), SHARE),
            Check("permutation p", p_value, Significant(0.05)),
        ]

    def all_axes(self, components: int) -> Check:
        worst = self.bootstrap.estimate(self.decoding(components).worst_r2)
        return Check(f"top-{components} R² in the worst direction", worst, SHARE)

    def null_r2(self, components: int) -> Array:
        """For each layer, the 95th percentile of R² when positions are dealt out at random."""
        return np.asarray(np.quantile(self._leave_one_out(components)[1], 0.95, axis=0))

    def best_layer(self, components: int) -> int:
        return self.subject.layers[int(self.decoding(components).r2[0].argmax())]

    def has_longitude(self, components: int) -> Requirement:
        """Either equatorial axis is decoded, with an interval above 0."""
        axes = self.decoding(components).axis_r2
        y, z = (self.bootstrap.estimate(axes[..., axis]).low > 0 for axis in (1, 2))
        reason = f"the top {components} components are not shown to hold east and west"
        return Requirement(y | z, reason)

    def held_out(self, groups: Array, components: int) -> Decoding:
        """Each group of objects predicted by a regression and a PCA that never saw it.

        One PCA serves an eighth of the groups, and is fitted without any of them. The resampled
        unit is the group.
        """
        labels = np.unique(groups, return_inverse=True)[1]
        if labels.max() + 1 < _FOLDS:
            raise NotApplicable(f"it needs at least {_FOLDS} groups to hold out")
        self._need(components)
        key = self, labels.tobytes(), components
        return self.subject.once(key, lambda: self._held_out(labels, components))

    def _held_out(self, labels: Array, components: int) -> Decoding:
        from refute.harness.analysis.pca import held_out_scores

        seed, targets = self.subject.settings.seed, self.places.vectors
        folds = np.random.default_rng(seed).permutation(labels.max() + 1) % _FOLDS
        rows = np.repeat(folds[labels], len(self._all_templates))
        predictions = []
        for layer in self.subject.layers:
            # Narrower fits are leading columns of a wider one, so 8 and 32 share their PCA.
            scores = self._states.derive(
                held_out_scores, layer, folds=rows, components=max(components, 32), **self._options
            )["scores"]
            grids = np.stack([self._grid(fold[:, :components]) for fold in scores])
            fit = self.subject.remember(
                leave_folds_out, scores=grids, targets=targets, groups=labels, folds=folds
            )
            predictions.append(fit["predictions"])
        weights = Bootstrap(len(folds), seed).weights[:, labels]
        pulls = self._leave_one_out(components)[0].pulls
        return Decoding(np.stack(predictions), targets, weights, pulls)

    def _leave_one_out(self, components: int) -> tuple[Decoding, Array]:
        """With the null R², [permutations, layers]."""

        def compute() -> tuple[Decoding, Array]:
            targets, seed = self.places.vectors, self.subject.settings.seed
            fits = [
                self.subject.remember(
                    leave_one_out, scores=scores, targets=targets, components=components, seed=seed
                )
                for scores in self.by_layer()
            ]
            predictions, pulls, null = (
                np.stack([fit[name] for fit in fits]) for name in ("predictions", "pulls", "null")
            )
            return Decoding(predictions, targets, self.bootstrap.weights, pulls), null.T

        self._need(components)
        return self.subject.once((self, components), compute)

    def _need(self, components: int) -> None:
        if components > self.width:
            holder = "the states have" if self.subject.source != "features" else "the file holds"
            raise NotApplicable(f"it needs {components} components, and {holder} {self.width}")

    def _layer(self, layer: int) -> Array:
        if layer in self._in_memory:
            return self._in_memory[layer]
        scores = self._grid(self._layer_scores(layer))
        if scores.nbytes * len(self._in_memory) < _IN_MEMORY:
            self._in_memory[layer] = scores
        return scores

    def _layer_scores(self, layer: int) -> Array:
        from refute.harness.analysis.pca import principal_scores

        derived = self._states.derive(
            principal_scores, layer, components=MOST_COMPONENTS, **self._options
        )
        return derived["scores"]

    def _grid(self, rows: Array) -> Array:
        return rows.reshape(len(self.places.names), -1, rows.shape[-1])[:, self._kept]

    @property
    def _options(self) -> dict[str, object]:
        standardise = self._choice != "unstandardised"
        return {"standardise": standardise, "device": self.subject.settings.device}

    @cached_property
    def _states(self) -> States:
        bare = self.subject.names_only
        texts = [n if bare else t.fill(n) for n in self.places.names for t in self._all_templates]
        return self.subject.states(texts, chat=self.chat)
