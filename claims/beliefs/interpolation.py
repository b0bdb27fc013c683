"""Rebuilding a probe from its neighbours: the four schemes, and Mayner's sweep over them."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from refute.claims.beliefs.field import directions, probes
from refute.claims.beliefs.study import Beliefs
from refute.harness import Array, unit

TARGETS = (1, 3, 5, 7)  # μ = 350, 450, 550 and 650, each from the probes 50 either side
_RIDGE = 0.001
_RANK = 3  # Mayner's best
_SEEDS = 5

# From unit rows [probes, width], two of their indices and a share t of the way, to a direction.
Scheme = Callable[[Array, int, int, float], Array]


def linear(rows: Array, i: int, j: int, t: float) -> Array:
    return unit((1 - t) * rows[i] + t * rows[j])


def geodesic(rows: Array, i: int, j: int, t: float) -> Array:
    turns = np.arccos(np.clip(rows[i] @ rows[j], -1, 1)) / np.pi
    return unit((1 - t) * np.sinc((1 - t) * turns) * rows[i] + t * np.sinc(t * turns) * rows[j])


def kernel(rows: Array, i: int, j: int, t: float) -> Array:
    gram = rows @ rows.T
    mix = np.linalg.solve(gram + _RIDGE * np.eye(len(gram)), (1 - t) * gram[i] + t * gram[j])
    return unit(mix @ rows)


def eigenbasis(rows: Array, i: int, j: int, t: float) -> Array:
    """Linear in the field's leading kernel-PCA coordinates."""
    leading = np.linalg.eigh(rows @ rows.T)[1][:, -_RANK:]
    return unit(leading @ ((1 - t) * leading[i] + t * leading[j]) @ rows)


SCHEMES: dict[str, Scheme] = {s.__name__: s for s in (linear, geodesic, kernel, eigenbasis)}


def cosines(rows: Array, scheme: Scheme = kernel) -> Array:
    """[folds, 9, width] to [folds, targets]. A target's own row is left out of its rebuilding."""
    return np.array(
        [
            [scheme(np.delete(fold, k, axis=0), k - 1, k, 0.5) @ fold[k] for k in TARGETS]
            for fold in rows
        ]
    )


def never_trained(beliefs: Beliefs, layer: int) -> Array:
    """[targets]: the same, from probes whose training never saw the targets' classes."""
    if beliefs.subject.verdicts_only:
        return np.zeros(0)
    (whole,), (sparse,) = (
        probes(beliefs, [layer]),
        probes(beliefs, [layer], classes=(0, 2, 4, 6, 8)),
    )
    pairs = zip(directions(whole.weights), directions(sparse.weights), strict=True)
    found = [[kernel(s, k // 2, k // 2 + 1, 0.5) @ w[k] for k in TARGETS] for w, s in pairs]
    return np.asarray(np.mean(found, axis=0))


def sweep(beliefs: Beliefs) -> list[dict[str, object]]:
    """The mean cosine in each configuration. `quick` keeps those that need no more training."""
    wide = beliefs.sweeps
    switch, seed = (False, True) if wide else (False,), beliefs.subject.settings.seed
    table: list[dict[str, object]] = []
    for layer, one_vs_rest, bias in product(beliefs.probed[-2:], switch, switch):
        kind = {"one_vs_rest": one_vs_rest, "bias": bias}
        options: dict[str, Any] = {name: True for name in kind if kind[name]}
        # Seeds are averaged for the paper's own kind of probe only: each costs a full fit.
        seeds = _SEEDS if wide and not options else 1
        fits = [probes(beliefs, [layer], seed=seed + s, **options)[0].weights for s in range(seeds)]
        for count, centred, name in product(sorted({1, seeds}), (True, False), SCHEMES):
            rows = directions(np.mean(fits[:count], axis=0), centred=centred)
            table.append(
                {
                    "layer": layer,
                    **kind,
                    "seeds": count,
                    "centred": centred,
                    "scheme": name,
                    "cosine": cosines(rows, SCHEMES[name]).mean(),
                }
            )
    return table
