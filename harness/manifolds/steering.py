"""Is it used? Edits inside the subspace that holds the items' coordinates.

The model's answer is its distribution over the items' names, and the answer's position is the mean
of their coordinates under that distribution. The edits are activation addition (Turner et al.,
arXiv:2308.10248), and a mean ablation of a subspace (Arditi et al., arXiv:2406.11717).
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from refute.harness.errors import NotApplicable
from refute.harness.inference.edits import Add
from refute.harness.manifolds.subspace import Subspace
from refute.harness.stats.estimates import Estimate, Jackknife, weighted_mean
from refute.harness.stats.rules import Check, Effect
from refute.harness.support.arrays import Array, ratio, unit
from refute.harness.verdicts import plots
from refute.harness.verdicts.findings import Finding
from refute.harness.verdicts.headlines import holds_somewhere
from refute.harness.verdicts.samples import Sample

_SOURCES = 48  # items whose prompts are edited
_MOVES = 48  # at least, over all sources
_DISTRICTS = 16  # each has a name among the answers
_TOKENS = 16_000  # to run under each strength, which decides how many layers `quick` edits
_FEWEST_LAYERS = 3
_SMALLEST = 0.1  # of the unsteered answer's dependence on the item


class Steering:
    """Causal tests of a `Subspace`, in the first of its decoder's templates that goes on after the
    name. That template should ask for something near the item, as "The month after X is" does.

    Args:
        subspace: Where to edit, for each item.
        components: Only layers at which the coordinates are decodable from these are edited.
        answers: For each item that the model might name, its index and its text. By default, all.

    Example:
        >>> Steering(Subspace(decoder), components=8).moves_answer(strengths=(1, 2))  # a Finding
    """

    def __init__(
        self, subspace: Subspace, components: int, answers: Mapping[int, str] | None = None
    ) -> None:
        self._subspace, self._components = subspace, components
        self._decoder = decoder = subspace.decoder
        self._subject, self._places = decoder.subject, decoder.coordinates
        self._answers = dict(enumerate(decoder.names)) if answers is None else answers
        asking = [template for template in decoder.templates if template.after.strip()]
        if not asking:
            raise NotApplicable(
                "it needs a prompt that goes on after the name and asks for a nearby item, such as "
                "'The month after X is'"
            )
        self.template = asking[0]
        self._sources = np.sort(self._random(0).permutation(len(decoder.names))[:_SOURCES])
        self._prompts = [self.template.prompt(decoder.names[item]) for item in self._sources]
        self._jackknife = Jackknife(decoder.groups[self._sources])
        self._offsets = self._places[self._sources] - self._places[self._sources].mean(axis=0)

    def moves_answer(self, strengths: Sequence[float] = (1,)) -> Finding:
        """For a `Where.SOME` claim: moving the state toward another item moves the answer there.

        Each prompt is steered toward several targets, and the share is the slope of the answer's
        position on the target's. Damage that only blurs the answer therefore counts for nothing.
        The control is a move of the same length in the shuffled subspace. The first strength is
        the one that is judged.
        """
        steps = self._places[self._targets()] - self._places[self._sources, None]

        def edits(layer: int) -> Array:
            true, shuffled = (steps @ axes for axes in self._subspace.axes(layer, self._sources))
            both = np.hstack([true, _as_long_as(true, shuffled)])
            return np.hstack([strength * both for strength in strengths])

        answers, mass = self._edited(edits, (len(strengths), 2, steps.shape[1]))
        spread = _apart_from_blur(steps, self._offsets)
        moved = np.einsum("slkctd,std->slkc", answers, spread)
        shares = self._slope(moved, np.square(spread).sum(axis=(1, 2)))
        true, control = shares[..., 0], shares[..., 1]  # [resamples, layers, strengths]
        curves = {
            f"{name}, strength {strength:g}": self._jackknife.estimate(values[..., index])
            for index, strength in enumerate(strengths)
            for name, values in (("steered", true), ("shuffled", control))
        }
        measures = {"share": true[0], "shuffled_share": control[0]}
        measures["probability_on_names"] = mass[:, :, :, 0].mean(axis=(0, 3))
        name, lead = "the share of the move, beyond the control's", (true - control)[..., 0]
        return self._finding(name, lead, curves, "share of the move", measures, strengths)

    def ablation_hurts(self) -> Finding:
        """For a `Where.SOME` claim: with the subspace set to its mean, the answer depends less on
        the item. The control removes as long a vector, in the shuffled subspace."""

        def edits(layer: int) -> Array:
            states = self._decoder.states_in(self.template, layer)
            own = (states[self._sources] - states.mean(axis=0))[:, None]
            spans = self._subspace.axes(layer, self._sources)
            true, shuffled = (-own @ np.linalg.pinv(axes) @ axes for axes in spans)
            return np.hstack([true, _as_long_as(true, shuffled)])

        answers, mass = self._edited(edits, (2,))
        ablated, control = np.moveaxis(self._dependence_of(answers), -1, 0)
        estimate = self._jackknife.estimate
        curves = {"ablated": estimate(ablated), "shuffled": estimate(control)}
        measures = {"dependence": ablated[0], "shuffled_dependence": control[0]}
        measures["probability_on_names"] = mass[..., 0].mean(axis=0)
        name = "the loss of dependence, beyond the control's"
        return self._finding(name, control - ablated, curves, "dependence on the item", measures)

    @cached_property
    def dependence(self) -> Estimate:
        """The slope of the unsteered answer's position on the item's own. 1 is a perfect answer."""
        return self._jackknife.estimate(self._dependence_of(self._position(self._unsteered)))

    @cached_property
    def layers(self) -> list[int]:
        """Those that are edited. If all would be dear, `quick` takes a few, evenly spaced."""
        cost = self._subject.reading_cost(self._candidates, self._prompts[0])
        cost += len(self.template.after.split()) * (self._decoder.at != "last")
        count = max(_TOKENS // (2 * self._targets().size * cost), _FEWEST_LAYERS)
        if self._subject.settings.profile == "paper" or count >= len(self._decodable):
            return self._decodable
        middles = (np.arange(count) + 0.5) * len(self._decodable) / count
        return [self._decodable[int(index)] for index in middles]

    @cached_property
    def _decodable(self) -> list[int]:
        # Nothing reads the name's own token after the last block.
        unread = None if self._decoder.at == "last" else self._subject.depth
        found = zip(self._subject.layers, self._decoder.is_decodable(self._components), strict=True)
        layers = [layer for layer, met in found if met and layer != unread]
        if not (layers and holds_somewhere(self._decoder.above_chance(self._components))):
            raise NotApplicable("the coordinates are not shown to be decodable at a layer to edit")
        return layers

    @cached_property
    def _named(self) -> list[int]:
        """The items whose probabilities are read. Each token of a name after its first costs as
        much as a token of the prompt, so these are the names of one token, and the shortest of
        each district that has none. Districts are cut by farthest-point sampling."""
        items, subject = np.array(list(self._answers)), self._subject
        names = self._answers.values()
        costs = np.array([subject.reading_cost([f" {name}"], self._prompts[0]) for name in names])
        places = self._places[items]
        distances = [np.linalg.norm(places - places[0], axis=1)]
        while len(distances) < _DISTRICTS:
            farthest = places[np.min(distances, axis=0).argmax()]
            distances.append(np.linalg.norm(places - farthest, axis=1))
        districts, chosen = np.argmin(distances, axis=0), costs == 1
        for district in np.unique(districts):
            chosen[np.where(districts == district, costs, np.inf).argmin()] = True
        return list(items[chosen])

    @property
    def _candidates(self) -> list[str]:
        return [f" {self._answers[item]}" for item in self._named]

    @cached_property
    def _unsteered(self) -> Array:
        return self._subject.forward(self._prompts, candidates=self._candidates).probabilities

    def _targets(self) -> Array:
        """[sources, targets]: other items, drawn at random."""
        random, items = self._random(1), np.arange(len(self._places))
        count = min(max(_MOVES // len(self._sources), 2), len(items) - 1)
        return np.array([random.permutation(items[items != own])[:count] for own in self._sources])

    def _edited(self, edits: Callable[[int], Array], sweep: tuple[int, ...]) -> tuple[Array, Array]:
        """The answers' positions, [sources, layers, *sweep, d], and the probability on names."""
        layers = self.layers  # first, since it needs no forward pass
        if self.dependence.low[0] <= 0 or self.dependence.value[0] < 0.05:
            raise NotApplicable(
                f"the model's answer to {self.template.fill('X')!r} is not shown to depend on the "
                f"item's coordinates (slope {self.dependence.value[0]:.2f}), so there is none to "
                "move; the first prompt that goes on after the name should ask for a nearby item"
            )
        conditions = {n: [Add(n, self._decoder.at, edits(n))] for n in layers}
        outputs = self._subject.sweep(self._prompts, conditions, candidates=self._candidates)
        found = np.stack([output.probabilities for output in outputs.values()], axis=1)
        found = found.reshape(*found.shape[:2], *sweep, -1)
        return self._position(found), found.sum(axis=-1)

    def _position(self, probabilities: Array) -> Array:
        given = probabilities.astype(float)
        return np.asarray(
            ratio(given, given.sum(axis=-1, keepdims=True)) @ self._places[self._named]
        )

    def _dependence_of(self, answers: Array) -> Array:
        along = np.einsum("s...d,sd->s...", answers - answers.mean(axis=0), self._offsets)
        return self._slope(along, np.square(self._offsets).sum(axis=1))

    def _slope(self, products: Array, squares: Array) -> Array:
        """Pooled over the sources, which are the first axis, under each row of the jackknife."""
        weights = self._jackknife.weights
        return ratio(weighted_mean(weights, products).T, weighted_mean(weights, squares)).T

    def _finding(
        self,
        name: str,
        lead: Array,
        curves: Mapping[str, Estimate],
        quantity: str,
        measures: Mapping[str, Array],
        strengths: Sequence[float] = (),
    ) -> Finding:
        dependence, layers = float(self.dependence.value[0]), self.layers
        rule = Effect(float(f"{_SMALLEST * dependence:.2g}"))
        some = f"Only {len(layers)} layers were edited. --profile=paper edits them all."
        doubt = some if layers != self._decodable else ""
        details = {
            "prompt": self.template.fill("X"),
            "names": [self._answers[item] for item in self._named],
            "unsteered_dependence": dependence,
            "unsteered_probability_on_names": self._unsteered.sum(axis=1).mean(),
        }
        return Finding(
            [Check(name, self._jackknife.estimate(lead), rule, cannot_refute=doubt)],
            layers=layers,
            measures=measures,
            sample=Sample(len(self._sources), "edited items", fixed_by="this test"),
            details=details | ({"strengths": list(strengths)} if strengths else {}),
            figures=lambda: self._figures(curves, quantity, measures["probability_on_names"]),
        )

    def _figures(self, curves: Mapping[str, Estimate], y: str, mass: Array) -> list[plots.Figure]:
        layers, ends = self.layers, [self.layers[0], self.layers[-1]]
        traces = [
            plots.line(
                name,
                layers,
                curve.value,
                mode="lines+markers",
                line={"color": plots.PALETTE[index // 2], "dash": ("solid", "dot")[index % 2]},
                error_y=plots.error_bars(curve.low, curve.value, curve.high),
            )
            for index, (name, curve) in enumerate(curves.items())
        ]
        traces.append(
            plots.guide("unsteered, from item to item", ends, self.dependence.value[[0, 0]])
        )
        by_edit = zip(list(curves)[::2], mass.reshape(len(layers), -1).T, strict=True)
        left = [plots.line(name, layers, own, mode="lines+markers") for name, own in by_edit]
        left.append(plots.guide("unsteered", ends, [self._unsteered.sum(axis=1).mean()] * 2))
        caption = (
            f"The answer to “{self.template.fill('X')}”, read over {len(self._named)} names, when "
            "one layer is edited."
        )
        return [
            plots.figure("The answer under each edit", traces, "layer", y, caption),
            plots.figure(
                "The probability left on the names",
                left,
                "layer",
                "probability",
                "If it collapses, the edit has pushed the model away from naming any item.",
                yaxis={"rangemode": "tozero"},
            ),
        ]

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self._subject.settings.seed, stream])


def _apart_from_blur(steps: Array, offsets: Array) -> Array:
    """The steps [sources, targets, d], less what a blurred answer would follow.

    Blur draws an answer from its item toward the centre, the more so the longer the step. On a
    line, long steps mostly lead that way too. `offsets` are the items' places from the centre.
    """
    lengths = np.linalg.norm(steps, axis=-1, keepdims=True)
    drifts = [offsets[:, None] * lengths**power for power in (0.5, 1, 2)]
    own, *others = ((part - part.mean(axis=1, keepdims=True)).ravel() for part in (steps, *drifts))
    design = np.transpose(others)
    return np.asarray(own - design @ np.linalg.lstsq(design, own)[0]).reshape(steps.shape)


def _as_long_as(model: Array, vectors: Array) -> Array:
    return np.asarray(unit(vectors) * np.linalg.norm(model, axis=-1, keepdims=True))
