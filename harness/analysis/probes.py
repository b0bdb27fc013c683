"""Linear probes on one layer's states: one interface over the optimizers."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from refute.harness.cache.states import States
from refute.harness.errors import RefuteError
from refute.harness.support.arrays import Array
lazy from refute.harness.analysis.adamw import fit_adamw
lazy from refute.harness.analysis.lbfgs import fit_lbfgs
lazy from refute.harness.analysis.stock_lbfgs import fit_stock_lbfgs

Optimizer = Literal["adamw", "lbfgs", "scaled_lbfgs", "stock_lbfgs", "scaled_stock_lbfgs"]
OPTIMIZERS: tuple[Optimizer, ...] = get_args(Optimizer)
Fit = Callable[..., dict[str, Array]]


@dataclass(frozen=True)
class Probes:
    """One probe for each fold, trained on the other folds."""

    weights: Array  # [folds, classes, width]
    logits: Array  # [rows, classes], each row from the probe that never saw it
    converged: bool  # AdamW runs for a set number of steps, and is always called converged


def fit_probes(
    states: States,
    layer: int,
    labels: Array,
    folds: Array,
    optimizer: Optimizer,
    *,
    by_token: bool = False,
    **options: Any,
) -> Probes:
    """Cross-validated softmax probes without bias (Alain & Bengio, arXiv:1610.01644), cached.

    Args:
        states: Every axis of `states[layer]` but the last counts as rows.
        labels: [rows], from 0. Rows labelled −1 are not trained on.
        folds: [rows], from 0. Keep rows that are not independent in one fold.
        optimizer: "adamw"; "lbfgs", which runs to the optimum; or "stock_lbfgs", scikit-learn's own
            solver, which stops at its iteration limit. With "scaled_" in front, either L-BFGS is
            fitted to standardised states.
        by_token: Fit other probes for each entry of the axis before the width, such as each of the
            candidates' tokens. The weights and logits then start with that axis.
        options: For AdamW, `steps`, `learning_rate`, `decay`, `batch` and `seed`. For L-BFGS, `c`
            as in scikit-learn, and for the stock one `max_iter` too. All take `device`.

    Example:
        >>> (fit_probes(states, 8, labels, folds, "lbfgs").logits.argmax(axis=1) == labels).mean()
    """
    if optimizer not in OPTIMIZERS:
        raise RefuteError(f"There is no optimizer {optimizer!r}. Choose from {OPTIMIZERS}.")
    labels, folds = np.asarray(labels), np.asarray(folds)
    if optimizer.startswith("scaled_"):
        options["standardise"] = True
    fits: dict[str, Fit] = {"adamw": fit_adamw, "lbfgs": fit_lbfgs, "stock_lbfgs": fit_stock_lbfgs}
    fit = fits[optimizer.removeprefix("scaled_")]
    if by_token:
        fit, options["fit"] = _for_each_token, fit
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "lbfgs failed to converge")  # `converged` says so
        found = states.derive(fit, layer, labels=labels, folds=folds, **options)
    return Probes(found["weights"], found["logits"], bool(np.all(found.get("converged", True))))


def _for_each_token(states: Array, fit: Fit, **options: Any) -> dict[str, Array]:
    found = [fit(np.ascontiguousarray(one), **options) for one in np.moveaxis(states, -2, 0)]
    return {name: np.stack([one[name] for one in found]) for name in found[0]}
