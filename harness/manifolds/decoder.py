"""Named items with known coordinates, put to a model in templates, and decoded from its states."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refute.harness.analysis.layer_fits import item_means, leave_each_out, leave_folds_out, null_r2
from refute.harness.analysis.ridge import tuned_ridge
from refute.harness.cache.states import States
from refute.harness.cache.store import Arrays
from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.manifolds.decoding import Decoding
from refute.harness.stats.estimates import Bootstrap, Estimate, numbered
from refute.harness.stats.permutations import significance
from refute.harness.stats.rules import SHARE, Check
from refute.harness.subjects.subject import Subject
from refute.harness.support.arrays import Array
from refute.harness.support.templates import Template
lazy from refute.harness.analysis.pca import held_out_scores, principal_scores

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


class Decoder:
    """Held-out linear decoding of any coordinates, from the leading principal components.

    At each of `subject.layers`, the states of all prompts are standardised and reduced by PCA.
    Least squares then predicts each item's coordinates from a fit that never saw its group.
    Intervals resample those groups. Everything is computed once, and cached.

    Args:
        subject: What to read states from.
        names: The items.
        coordinates: [items] or [items, dimensions].
        templates: Each name goes into every one of them.
        groups: A label for each item, if some are not independent. By default each is its own.
        at: Where to read each prompt: "last", "slot" or "span".
        chat: Whether each prompt begins the assistant's answer.

    Example:
        >>> decoder = Decoder(subject, elements, atomic_numbers, [Template.parse("The element X")])
        >>> Finding(decoder.above_chance(components=8))
    """

    _null_fit = staticmethod(null_r2)

    def __init__(
        self,
        subject: Subject,
        names: Sequence[str],
        coordinates: ArrayLike,
        templates: Sequence[Template | str] | Template,
        *,
        groups: ArrayLike | None = None,
        at: str = "last",
        chat: bool = False,
    ) -> None:
        self.subject, self.names, self.at, self._chat = subject, list(names), at, chat
        self.coordinates = _checked(coordinates, len(names))
        self.groups = self._numbered(np.arange(len(names)) if groups is None else groups)
        self._choice = subject.settings.choice or ""
        halves = {"odd_templates": slice(0, None, 2), "even_templates": slice(1, None, 2)}
        self._kept = halves.get(self._choice, slice(None))
        self._all_templates = Template.all_of(templates)
        self.templates = self._all_templates[self._kept]
        if not self.templates:
            raise NotApplicable("it needs more templates")
        self.bootstrap = self.bootstrap_of(self.groups)
        self._in_memory: dict[int, Array] = {}

    @cached_property
    def states(self) -> States:
        """`states[layer]` is [items × templates, width], with each item's rows together."""
        subject, templates = self.subject, self._all_templates
        for template in templates:
            self._need_distinct(subject.token_ids([template.fill(name) for name in self.names]))
        prompts = [template.prompt(name) for name in self.names for template in templates]
        if self.at == "last":
            return subject.states(prompts, chat=self._chat)
        return subject.forward(prompts, states_at=self.at, chat=self._chat).states

    def means(self, layer: int) -> Array:
        """[items, width]: each item's state, averaged over the templates."""
        kept = np.arange(len(self._all_templates))[self._kept]
        return self.states.derive(item_means, layer, items=len(self.names), kept=kept)["means"]

    def states_in(self, template: Template, layer: int) -> Array:
        """[items, width]: each item's state in one of the templates."""
        return self.states[layer][self._all_templates.index(template) :: len(self._all_templates)]

    def scores(self, components: int | None = None) -> Array:
        """[layers, items, templates, components] in the leading principal components."""
        self._need(components or 0)
        return np.stack([layer[..., :components].copy() for layer in self.by_layer()])

    def by_layer(self) -> Iterator[Array]:
        """Each layer's scores, [items, templates, width]. They may not all fit in memory."""
        return map(self._layer, self.subject.layers)

    def principal_scores(self, layer: int) -> Array:
        """[items × templates, components]. Override this to use components computed elsewhere."""
        options = {"components": MOST_COMPONENTS, **self._options}
        return self.states.derive(principal_scores, layer, **options)["scores"]

    @cached_property
    def width(self) -> int:
        """How many principal components there are."""
        return int(self._layer(self.subject.layers[0]).shape[-1])

    def decoding(self, components: int, groups: ArrayLike | None = None) -> Decoding:
        """Each group's items, predicted by least squares on all the other groups."""
        labels = self.groups if groups is None else self._numbered(groups)
        if self._choice == "pca_in_fold":
            return self.held_out(labels, components)
        return self._leave_each_out(components, labels)

    def ridge(self, components: int, groups: ArrayLike | None = None) -> Decoding:
        """The same by ridge regression, tuned inside 8 folds. It does not overfit a wide PCA."""
        labels = self.groups if groups is None else self._numbered(groups)
        return self._ridge(components, self._leave_each_out(components, labels), labels)

    def _ridge(self, components: int, least_squares: Decoding, labels: Array) -> Decoding:
        def compute() -> Decoding:
            options = {"targets": self.coordinates, "folds": self.folds(labels, _FOLDS)}
            predictions = self._each_layer(tuned_ridge, components, **options)["predictions"]
            return replace(least_squares, predictions=predictions)

        return self.subject.once((self, "ridge", components, labels.tobytes()), compute)

    def r2(self, components: int) -> Estimate:
        """Held-out R² at each layer, averaged over the coordinates."""
        return self.bootstrap.estimate(self.decoding(components).r2)

    def above_chance(self, components: int) -> list[Check]:
        """R² above 0, and a permutation test. The test alone would pass a negative R².

        This check and the next two are refuted only where a ridge finds nothing either.
        """
        decoding, null = self._leave_each_out(components, self.groups), self._null(components)
        found = self.decoding(components).r2, self.ridge(components).r2
        return [self._is_there(f"top-{components} R²", *found), significance(decoding.r2[0], null)]

    def is_decodable(self, components: int) -> Array:
        """[layers]: whether `above_chance` holds there."""
        return np.asarray(np.all([check.holds for check in self.above_chance(components)], axis=0))

    def all_axes(self, components: int) -> Check:
        """R² above 0 in the direction of the coordinates that is decoded worst."""
        found = self.decoding(components).worst_r2, self.ridge(components).worst_r2
        return self._is_there(f"top-{components} R² in the worst direction", *found)

    def generalises(self, groups: ArrayLike, components: int) -> Check:
        """R² above 0 on groups that neither the regression nor the PCA has seen."""
        found = self.held_out(groups, components).r2, self.ridge(components, groups).r2
        return self._is_there(f"top-{components} R²", *found)

    def _is_there(self, name: str, least_squares: Array, ridge: Array) -> Check:
        second = Check("a tuned ridge's", self.bootstrap.estimate(ridge), SHARE)
        return Check(name, self.bootstrap.estimate(least_squares), SHARE, second_opinion=second)

    def null_r2(self, components: int, quantile: float = 0.95) -> Array:
        """For each layer, a quantile of R² when the coordinates are dealt out at random."""
        return np.asarray(np.quantile(self._null(components), quantile, axis=0))

    def bootstrap_of(self, groups: Array) -> Bootstrap:
        return Bootstrap(groups, self.subject.settings.seed)

    def folds(self, groups: Array, count: int) -> Array:
        """[items]: a fold for each item, with whole groups dealt out at random."""
        dealt = np.random.default_rng(self.subject.settings.seed).permutation(groups.max() + 1)
        return np.asarray(dealt[groups] % count)

    def best_layer(self, components: int) -> int:
        """The layer of highest R²."""
        return self.subject.layers[int(self.decoding(components).r2[0].argmax())]

    def held_out(self, groups: ArrayLike, components: int) -> Decoding:
        """Each of these groups, predicted by a regression and a PCA that never saw it.

        One PCA serves an eighth of the groups, and is fitted without any of them.
        """
        labels = self._numbered(groups)
        if labels.max() + 1 < _FOLDS:
            raise NotApplicable(f"it needs at least {_FOLDS} groups to hold out")
        self._need(components)
        key = self, "held out", labels.tobytes(), components
        return self.subject.once(key, lambda: self._held_out(labels, components))

    def _held_out(self, labels: Array, components: int) -> Decoding:
        seed, targets = self.subject.settings.seed, self.coordinates
        folds = self.folds(labels, _FOLDS)
        rows = np.repeat(folds, len(self._all_templates))
        predictions = []
        for layer in self.subject.layers:
            # Narrower fits are leading columns of a wider one, so 8 and 32 share their PCA.
            scores = self.states.derive(
                held_out_scores, layer, folds=rows, components=max(components, 32), **self._options
            )["scores"]
            grids = np.stack([self._grid(fold[:, :components]) for fold in scores])
            fit = self.subject.remember(
                leave_folds_out, scores=grids, targets=targets, groups=labels, folds=folds
            )
            predictions.append(fit["predictions"])
        influence = self._leave_each_out(components, labels).influence
        return Decoding(np.stack(predictions), targets, Bootstrap(labels, seed).weights, influence)

    def _leave_each_out(self, components: int, labels: Array) -> Decoding:
        def compute() -> Decoding:
            options = {"targets": self.coordinates, "groups": labels, "components": components}
            fits = self._each_layer(leave_each_out, None, **options)
            weights = Bootstrap(labels, self.subject.settings.seed).weights
            return Decoding(fits["predictions"], self.coordinates, weights, fits["influence"])

        self._need(components)
        return self.subject.once((self, components, labels.tobytes()), compute)

    def _null(self, components: int) -> Array:
        """R² under each permutation, [permutations, layers]."""
        self._need(components)
        options = {"targets": self.coordinates, "groups": self.groups}
        seed = self.subject.settings.seed
        compute = partial(self._each_layer, self._null_fit, components, seed=seed)
        return self.subject.once((self, "null", components), lambda: compute(**options))["r2"].T

    def _each_layer(self, fit: Callable[..., Arrays], width: int | None, **options: Any) -> Arrays:
        """A cached fit to each layer's leading scores, with its results stacked."""
        fits = [
            self.subject.remember(fit, scores=s[..., :width], **options) for s in self.by_layer()
        ]
        return {name: np.stack([own[name] for own in fits]) for name in fits[0]}

    def _need(self, components: int) -> None:
        if components > self.width:
            raise NotApplicable(f"it needs {components} components, and there are {self.width}")

    def _need_distinct(self, prompts: Sequence[Sequence[object]]) -> None:
        """No model could tell such names apart, so a miss would say nothing about this one."""
        first: dict[tuple[object, ...], str] = {}
        for name, ids in zip(self.names, map(tuple, prompts), strict=True):
            if ids in first:
                raise RefuteError(
                    f"{first[ids]!r} and {name!r} are the same tokens to this model, so it cannot "
                    "be tested on both. Rename one of them, or check --tokenizer."
                )
            first[ids] = name

    def _numbered(self, groups: ArrayLike) -> Array:
        if np.shape(groups) != (len(self.names),):
            raise RefuteError(f"Give one group label for each of the {len(self.names)} items.")
        if (labels := numbered(groups)).max() < 3:
            raise NotApplicable("it needs at least four items, or groups of them, to hold out")
        return labels

    def _layer(self, layer: int) -> Array:
        if layer in self._in_memory:
            return self._in_memory[layer]
        scores = self._grid(self.principal_scores(layer))
        if scores.nbytes * len(self._in_memory) < _IN_MEMORY:
            self._in_memory[layer] = scores
        return scores

    def _grid(self, rows: Array) -> Array:
        return rows.reshape(len(self.names), -1, rows.shape[-1])[:, self._kept]

    @property
    def _options(self) -> dict[str, object]:
        standardise = self._choice != "unstandardised"
        return {"standardise": standardise, "device": self.subject.settings.device}


def _checked(coordinates: ArrayLike, items: int) -> Array:
    given = np.asarray(coordinates, dtype=float)
    if given.ndim not in (1, 2) or len(given) != items or not np.isfinite(given).all():
        raise RefuteError(
            f"The coordinates have shape {given.shape}. They must be finite, with one row for "
            f"each of the {items} items."
        )
    columns = given.reshape(items, -1)
    if np.linalg.matrix_rank(columns - columns.mean(axis=0)) < columns.shape[1]:
        raise RefuteError("A coordinate is constant, or a sum of the others. Leave it out.")
    return columns
