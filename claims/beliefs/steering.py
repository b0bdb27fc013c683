"""Steering held-out N(300, 100) sequences toward μ = 700.

A number may be several tokens, and each of them is predicted from a state that has its own belief.
So every node of the numbers' token trie is moved along that node's own centroids or probes.
Where a number is one token, the only node is the comma, and this is the paper's method.
"""

from collections.abc import Callable
from functools import cache
from itertools import product

import numpy as np
from scipy.interpolate import make_interp_spline

from refute.claims.beliefs.field import (
    ALL_CLASSES,
    directions,
    labels_and_folds,
    paper_steps,
    probes,
)
from refute.claims.beliefs.interpolation import kernel
from refute.claims.beliefs.outputs import Outputs
from refute.claims.beliefs.protocol import MU_CURVE, MUS, NUMBERS
from refute.claims.beliefs.study import Beliefs
from refute.claims.beliefs.trajectories import Trajectory
from refute.harness import Add, Array, States, fit_probes

ALPHAS = np.linspace(0, 1, 11)
ENDS = (0, len(MUS) - 1)  # the classes μ = 300 and μ = 700

# From the study, a layer and the held-out fold to the vectors, [alphas, nodes, width]. Node 0 is
# the comma.
Scheme = Callable[[Beliefs, int, int], Array]


def steered_layers(beliefs: Beliefs) -> list[int]:
    depth = beliefs.subject.depth
    return beliefs.some_layers([depth // 2, depth * 5 // 6, depth])


def _places(beliefs: Beliefs) -> Array:
    return beliefs.sample_of_settled(beliefs.sizes.steering_budget, most=10)


def _later_states(beliefs: Beliefs) -> States:
    """At the nodes after the comma. A layer is [classes × sequences, places, nodes, width]."""

    def capture() -> States:
        prompts = [
            beliefs.prompt(numbers, read=_places(beliefs))
            for source in MU_CURVE
            for numbers in beliefs.sequences(source, beliefs.numbers)
        ]
        forward = beliefs.subject.forward
        return forward(prompts, states_at="candidates", candidates=NUMBERS, read_at="read").states

    return beliefs.subject.once(_later_states, capture)


def training_centroids(beliefs: Beliefs, layer: int, fold: int) -> Array:
    """[9, nodes, width], along μ, from the sequences outside the fold."""

    def sequence_means() -> Array:
        means = beliefs.means(MU_CURVE)[beliefs.layers.index(layer), :, :, None]
        if beliefs.reading_cost == 1:
            return means
        later = _later_states(beliefs)[layer].mean(axis=1)
        return np.concatenate([means, later.reshape(*means.shape[:2], *later.shape[1:])], axis=2)

    means = beliefs.subject.once((training_centroids, layer), sequence_means)
    return np.asarray(means[:, beliefs.folds != fold].mean(axis=1, dtype=np.float64))


def training_probes(beliefs: Beliefs, layer: int, fold: int) -> Array:
    """[nodes, classes, width], at length 1, from the sequences outside the fold."""

    def weights() -> Array:
        at_the_comma = probes(beliefs, [layer])[0].weights[None]
        if beliefs.reading_cost == 1:
            return at_the_comma
        rows, settings = len(_places(beliefs)), beliefs.subject.settings
        later = fit_probes(
            _later_states(beliefs),
            layer,
            *labels_and_folds(beliefs, ALL_CLASSES, rows),
            "adamw",
            by_token=True,
            steps=paper_steps(len(MUS), rows * beliefs.sizes.sequences),
            seed=settings.seed,
            device=settings.device,
        )
        return np.concatenate([at_the_comma, later.weights])

    return directions(beliefs.subject.once((training_probes, layer), weights)[:, fold])


def linear(beliefs: Beliefs, layer: int, fold: int) -> Array:
    centroids = training_centroids(beliefs, layer, fold)
    return np.asarray(np.multiply.outer(ALPHAS, centroids[-1] - centroids[0]))


def spline(beliefs: Beliefs, layer: int, fold: int, degree: int = 3) -> Array:
    """s(α) − s(0), for a spline s through the centroids."""
    centroids = training_centroids(beliefs, layer, fold)
    knots, ends = np.linspace(0, 1, len(centroids)), "natural" if degree == 3 else None
    path = make_interp_spline(knots, centroids, degree, bc_type=ends)(ALPHAS)
    return np.asarray(path - path[0])


def notebook(beliefs: Beliefs, layer: int, fold: int) -> Array:
    """The authors' notebook joins the centroids by straight lines, and multiplies by α again."""
    return np.asarray(ALPHAS[:, None, None] * spline(beliefs, layer, fold, degree=1))


def field(beliefs: Beliefs, layer: int, fold: int) -> Array:
    """α times the probe interpolated to μ = 300 + 400α, ending as far away as the chord does."""
    nodes = training_probes(beliefs, layer, fold)
    places = ALPHAS * (len(MUS) - 1)
    starts = np.minimum(places.astype(int), len(MUS) - 2).tolist()
    path = [
        [kernel(rows, i, i + 1, at - i) for rows in nodes]
        for i, at in zip(starts, places, strict=True)
    ]
    return _as_far_as_the_chord(np.array(path), beliefs, layer, fold)


def fixed_probe(beliefs: Beliefs, layer: int, fold: int) -> Array:
    """Straight to the same end point: the probe for μ = 700."""
    return np.asarray(np.multiply.outer(ALPHAS, field(beliefs, layer, fold)[-1]))


def separating_probe(beliefs: Beliefs, layer: int, fold: int) -> Array:
    """Along the comma's probe that tells μ = 700 from μ = 300. Use it with `first_token_of`."""
    toward_700 = directions(probes(beliefs, [layer], classes=ENDS)[0].weights[fold])[-1]
    return _as_far_as_the_chord(toward_700, beliefs, layer, fold)


def _as_far_as_the_chord(units: Array, beliefs: Beliefs, layer: int, fold: int) -> Array:
    return np.asarray(units * np.linalg.norm(linear(beliefs, layer, fold), axis=-1, keepdims=True))


@cache
def first_token_of(scheme: Scheme) -> Scheme:
    """The scheme at the comma, and the spline at the later nodes.

    A later node's probe has only a few rows to learn from, so its failure would be our own.
    """

    def mixed(beliefs: Beliefs, layer: int, fold: int) -> Array:
        first, later = scheme(beliefs, layer, fold)[:, :1], spline(beliefs, layer, fold)[:, 1:]
        return np.concatenate([first, later], axis=1)

    return mixed


def steer(beliefs: Beliefs, layers: list[int], **schemes: Scheme) -> dict[str, list[Trajectory]]:
    """For each scheme by its name, one trajectory for each layer. They share one sweep."""

    def moments(outputs: Outputs) -> list[Array]:
        return [beliefs.average(values.mean(axis=-1)) for values in (outputs.mean, outputs.sd)]

    done: dict[tuple[Scheme, int], Trajectory] = beliefs.subject.once(steer, dict)
    if missing := [key for key in product(schemes.values(), layers) if key not in done]:
        sequences = beliefs.sequences(MU_CURVE[0], beliefs.numbers)
        prompts = [beliefs.prompt(numbers, read=_places(beliefs)) for numbers in sequences]
        conditions = {key: _edits(beliefs, *key) for key in missing}
        steered = beliefs.subject.sweep(prompts, conditions, candidates=NUMBERS, read_at="read")
        natural_mean, natural_sd = moments(beliefs.outputs(MU_CURVE))
        for key, output in steered.items():
            mean, sd = moments(Outputs(output.probabilities))
            done[key] = Trajectory(mean, sd, natural_mean, natural_sd, beliefs.jackknife)
    return {name: [done[scheme, layer] for layer in layers] for name, scheme in schemes.items()}


def _edits(beliefs: Beliefs, scheme: Scheme, layer: int) -> list[Add]:
    by_fold = [scheme(beliefs, layer, fold) for fold in range(beliefs.fold_count)]
    vectors = np.array(by_fold, "float32")[beliefs.folds]
    later = [Add(layer, "candidates", vectors[:, :, 1:])] if vectors.shape[2] > 1 else []
    return [Add(layer, "last", vectors[:, :, 0]), *later]
