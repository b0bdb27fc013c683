"""Linear probes on one layer's states: one interface over the optimizers."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from refute.harness.cache.states import States
from refute.harness.support.arrays import Array

Optimizer = Literal["adamw", "lbfgs", "scaled_lbfgs"]
OPTIMIZERS: tuple[Optimizer, ...] = get_args(Optimizer)


@dataclass(frozen=True)
class Probes:
    """One probe for each fold, trained on the other folds."""

    weights: Array  # [folds, classes, width]
    logits: Array  # [rows, classes], each row from the probe that never saw it
    converged: bool  # AdamW runs for a set number of steps, and is always called converged


def fit_probes(
    states: States, layer: int, labels: Array, folds: Array, optimizer: Optimizer, **options: Any
) -> Probes:
    """Softmax probes without bias, cached with the states. Rows labelled −1 are not trained on.

    `options` go to `fit_adamw` or `fit_lbfgs`.
    """
    from refute.harness.analysis.adamw import fit_adamw
    from refute.harness.analysis.lbfgs import fit_lbfgs

    if optimizer == "scaled_lbfgs":
        options["standardise"] = True
    fit = fit_adamw if optimizer == "adamw" else fit_lbfgs
    found = states.derive(fit, layer, labels=labels, folds=folds, **options)
    return Probes(found["weights"], found["logits"], bool(np.all(found.get("converged", True))))


def area_under_roc(negatives: Array, positives: Array) -> Array:
    """How often a positive outscores a negative, over the last axis. Ties count half."""
    areas = []
    flat = (scores.reshape(-1, scores.shape[-1]) for scores in (np.sort(negatives), positives))
    for ordered, scores in zip(*flat, strict=True):
        below = ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")
        areas.append(below.mean() / 2 / len(ordered))
    return np.reshape(areas, negatives.shape[:-1])
