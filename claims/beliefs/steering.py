"""Steering held-out N(300, 100) sequences toward μ = 700."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import make_interp_spline

from refute.claims.beliefs.field import directions, probes
from refute.claims.beliefs.interpolation import kernel
from refute.claims.beliefs.outputs import Outputs
from refute.claims.beliefs.protocol import MU_CURVE, NUMBERS
from refute.claims.beliefs.study import Beliefs
from refute.claims.beliefs.trajectories import Trajectory, peak_note
from refute.harness import Add, Array

ALPHAS = np.linspace(0, 1, 11)

# From the study, a layer and the held-out fold to the vectors, [alphas, width].
Scheme = Callable[[Beliefs, int, int], Array]


def steered_layers(beliefs: Beliefs) -> list[int]:
    """The quick profile steers at three layers, unless --layers names them."""
    settings, depth = beliefs.subject.settings, beliefs.subject.depth
    if settings.profile == "paper" or not beliefs.subject.has_all_layers:
        return beliefs.layers
    return sorted({max(depth // 2, 1), max(depth * 5 // 6, 1), depth})


def training_centroids(beliefs: Beliefs, layer: int, fold: int) -> Array:
    """[9, width], along μ, from the sequences outside the fold."""
    means = beliefs.means(MU_CURVE)[beliefs.layers.index(layer)]
    return np.asarray(means[:, beliefs.folds != fold].mean(axis=1, dtype=np.float64))


def linear(beliefs: Beliefs, layer: int, fold: int) -> Array:
    centroids = training_centroids(beliefs, layer, fold)
    return np.outer(ALPHAS, centroids[-1] - centroids[0])


def spline(beliefs: Beliefs, layer: int, fold: int, degree: int = 3) -> Array:
    """s(α) − s(0), for a spline s through the centroids."""
    centroids = training_centroids(beliefs, layer, fold)
    knots, ends = np.linspace(0, 1, len(centroids)), "natural" if degree == 3 else None
    path = make_interp_spline(knots, centroids, degree, bc_type=ends)(ALPHAS)
    return np.asarray(path - path[0])


def notebook(beliefs: Beliefs, layer: int, fold: int) -> Array:
    """The authors' notebook joins the centroids by straight lines, and multiplies by α again."""
    return np.asarray(ALPHAS[:, None] * spline(beliefs, layer, fold, degree=1))


def field(beliefs: Beliefs, layer: int, fold: int) -> Array:
    """α times the probe interpolated to μ = 300 + 400α, ending as far away as the chord does."""
    rows = directions(probes(beliefs, [layer])[0].weights[fold])
    places = ALPHAS * (len(rows) - 1)
    starts = np.minimum(places.astype(int), len(rows) - 2).tolist()
    path = [kernel(rows, i, i + 1, at - i) for i, at in zip(starts, places, strict=True)]
    return np.asarray(np.linalg.norm(linear(beliefs, layer, fold), axis=1)[:, None] * path)


def fixed_probe(beliefs: Beliefs, layer: int, fold: int) -> Array:
    """Straight to the same end point: the probe for μ = 700."""
    return np.outer(ALPHAS, field(beliefs, layer, fold)[-1])


def steer(
    beliefs: Beliefs, scheme: Scheme, layers: list[int], *, padded: bool = False
) -> list[Trajectory]:
    """One trajectory for each layer; with `padded`, as if no number ended early."""

    def moments(outputs: Outputs) -> list[Array]:
        outputs = outputs.by_leading_digit if padded else outputs
        return [beliefs.average(values.mean(axis=-1)) for values in (outputs.mean, outputs.sd)]

    natural_mean, natural_sd = moments(beliefs.outputs(MU_CURVE))
    found = [moments(outputs) for outputs in _outputs(beliefs, scheme, layers)]
    return [Trajectory(mean, sd, natural_mean, natural_sd, beliefs.jackknife) for mean, sd in found]


def early_endings(beliefs: Beliefs, scheme: Scheme, layers: list[int]) -> str:
    """A warning, if steering at the last of the layers makes numbers end before their third digit.

    The vector is added at the comma, as the authors add it. Where a number is several tokens,
    the later ones still hold the old belief, and may stop at 63 when steered to begin 6.
    """
    short = _outputs(beliefs, scheme, layers)[-1].distribution[..., :100].sum(-1).mean(axis=(0, 2))
    if short.max() < short[0] + 0.1:
        return ""
    paths = {"same": steer(beliefs, scheme, layers, padded=True)}
    return (
        f"Up to {short.max():.0%} of the steered numbers end before their third digit, since only "
        f"the first token of a number is steered. Read as three digits, {peak_note(paths)}"
    )


def _outputs(beliefs: Beliefs, scheme: Scheme, layers: list[int]) -> list[Outputs]:
    """For each layer, [sequences, alphas, places]."""

    def compute() -> list[Outputs]:
        places = beliefs.sample_of_settled(beliefs.sizes.steering_budget, most=10)
        sequences = beliefs.sequences(MU_CURVE[0], beliefs.numbers)
        prompts = [beliefs.prompt(numbers, read=places) for numbers in sequences]
        conditions = {
            layer: [Add(layer, "last", [scheme(beliefs, layer, f) for f in beliefs.folds.tolist()])]
            for layer in layers
        }
        steered = beliefs.subject.sweep(prompts, conditions, candidates=NUMBERS, read_at="read")
        return [Outputs(steered[layer].probabilities) for layer in layers]

    return beliefs.subject.once((scheme, *layers), compute)
