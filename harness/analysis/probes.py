"""Linear probes on one layer's states: one interface over the optimizers."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from refute.harness.cache.states import States
from refute.harness.errors import RefuteError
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
    """Cross-validated softmax probes without bias (Alain & Bengio, arXiv:1610.01644), cached.

    Args:
        states: Every axis of `states[layer]` but the last counts as rows.
        labels: [rows], from 0. Rows labelled −1 are not trained on.
        folds: [rows], from 0. Keep rows that are not independent in one fold.
        optimizer: "adamw", "lbfgs", or "scaled_lbfgs" for L-BFGS on standardised states.
        options: For AdamW, `steps`, `learning_rate`, `decay`, `batch` and `seed`. For L-BFGS, `c`
            as in scikit-learn. Both take `device`.

    Example:
        >>> (fit_probes(states, 8, labels, folds, "lbfgs").logits.argmax(axis=1) == labels).mean()
    """
    from refute.harness.analysis.adamw import fit_adamw
    from refute.harness.analysis.lbfgs import fit_lbfgs

    if optimizer not in OPTIMIZERS:
        raise RefuteError(f"There is no optimizer {optimizer!r}. Choose from {OPTIMIZERS}.")
    labels, folds = np.asarray(labels), np.asarray(folds)
    if optimizer == "scaled_lbfgs":
        options["standardise"] = True
    fit = fit_adamw if optimizer == "adamw" else fit_lbfgs
    found = states.derive(fit, layer, labels=labels, folds=folds, **options)
    return Probes(found["weights"], found["logits"], bool(np.all(found.get("converged", True))))
