"""Steering held-out N(300, 100) sequences toward μ = 700.

A number may be several tokens, and each of them is predicted from a state that has its own belief.
So every node of the numbers' token trie is moved along that node's own centroids. Where a number
is one token, the only node is the comma, and this is the paper's method.
"""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import make_interp_spline

from refute.claims.beliefs.field import directions, probes
from refute.claims.beliefs.interpolation import kernel
from refute.claims.beliefs.outputs import Outputs
from refute.claims.beliefs.protocol import MU_CURVE, NUMBERS
from refute.claims.beliefs.study import Beliefs
from refute.claims.beliefs.trajectories import Trajectory
from refute.harness import Add, Array, States

ALPHAS = np.linspace(0, 1, 11)

# From the study, a layer and the held-out fold to the vectors, [alphas, nodes, width]. Node 0 is
# the comma. A scheme that gives only that node leaves the later tokens unsteered.
Scheme = Callable[[Beliefs, int, int], Array]


def steered_layers(beliefs: Beliefs) -> list[int]:
    """The quick profile steers at three layers, unless --layers names them."""
    settings, depth = beliefs.subject.settings, beliefs.subject.depth
    if settings.profile == "paper" or not beliefs.subject.has_all_layers:
        return beliefs.layers
    return sorted({max(depth // 2, 1), max(depth * 5 // 6, 1), depth})


def _places(beliefs: Beliefs) -> Array:
    return beliefs.sample_of_settled(beliefs.sizes.steering_budget, most=10)


def _at_the_comma(beliefs: Beliefs, layer: int) -> Array:
    """[9, sequences, 1, width]: each sequence's mean state."""
    return beliefs.means(MU_CURVE)[beliefs.layers.index(layer), :, :, None]


def _within_the_number(beliefs: Beliefs, layer: int) -> Array:
    """The same for the nodes after the comma."""

    def capture() -> States:
        prompts = [
            beliefs.prompt(numbers, read=_places(beliefs))
            for source in MU_CURVE
            for numbers in beliefs.sequences(source, beliefs.numbers)
        ]
        forward = beliefs.subject.forward
        return forward(prompts, states_at="candidates", candidates=NUMBERS, read_at="read").states

    def means() -> Array:
        found = beliefs.subject.once(_within_the_number, capture)[layer].mean(axis=1)
        return np.asarray(found.reshape(len(MU_CURVE), -1, *found.shape[1:]))

    return beliefs.subject.once((_within_the_number, layer), means)


def training_centroids(beliefs: Beliefs, layer: int, fold: int, *, whole: bool = True) -> Array:
    """[9, nodes, width], along μ, from the sequences outside the fold."""
    parts = [_at_the_comma(beliefs, layer)]
    if whole and beliefs.reading_cost > 1:
        parts.append(_within_the_number(beliefs, layer))
    means = np.concatenate(parts, axis=2)[:, beliefs.folds != fold]
    return np.asarray(means.mean(axis=1, dtype=np.float64))


def linear(beliefs: Beliefs, layer: int, fold: int, *, whole: bool = True) -> Array:
    centroids = training_centroids(beliefs, layer, fold, whole=whole)
    return np.asarray(np.multiply.outer(ALPHAS, centroids[-1] - centroids[0]))


def linear_at_the_comma(beliefs: Beliefs, layer: int, fold: int) -> Array:
    """The control for field steering, since the probes are trained at the comma alone."""
    return linear(beliefs, layer, fold, whole=False)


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
    rows = directions(probes(beliefs, [layer])[0].weights[fold])
    places = ALPHAS * (len(rows) - 1)
    starts = np.minimum(places.astype(int), len(rows) - 2).tolist()
    path = [kernel(rows, i, i + 1, at - i) for i, at in zip(starts, places, strict=True)]
    lengths = np.linalg.norm(linear_at_the_comma(beliefs, layer, fold), axis=-1, keepdims=True)
    return np.asarray(lengths * np.array(path)[:, None])


def fixed_probe(beliefs: Beliefs, layer: int, fold: int) -> Array:
    """Straight to the same end point: the probe for μ = 700."""
    return np.asarray(np.multiply.outer(ALPHAS, field(beliefs, layer, fold)[-1]))


def steer(beliefs: Beliefs, scheme: Scheme, layers: list[int]) -> list[Trajectory]:
    """One trajectory for each layer."""

    def moments(outputs: Outputs) -> list[Array]:
        return [beliefs.average(values.mean(axis=-1)) for values in (outputs.mean, outputs.sd)]

    def compute() -> list[Trajectory]:
        sequences = beliefs.sequences(MU_CURVE[0], beliefs.numbers)
        prompts = [beliefs.prompt(numbers, read=_places(beliefs)) for numbers in sequences]
        conditions = {layer: _edits(beliefs, scheme, layer) for layer in layers}
        steered = beliefs.subject.sweep(prompts, conditions, candidates=NUMBERS, read_at="read")
        natural_mean, natural_sd = moments(beliefs.outputs(MU_CURVE))
        found = [moments(Outputs(steered[layer].probabilities)) for layer in layers]
        return [Trajectory(m, sd, natural_mean, natural_sd, beliefs.jackknife) for m, sd in found]

    return beliefs.subject.once((scheme, *layers), compute)


def _edits(beliefs: Beliefs, scheme: Scheme, layer: int) -> list[Add]:
    vectors = np.array([scheme(beliefs, layer, fold) for fold in beliefs.folds.tolist()], "float32")
    later = [Add(layer, "candidates", vectors[:, :, 1:])] if vectors.shape[2] > 1 else []
    return [Add(layer, "last", vectors[:, :, 0]), *later]
