"""One layer's held-out regressions, as pure functions whose results can be cached."""

import numpy as np

from refute.harness.analysis.influence import PCAInfluence
from refute.harness.analysis.regression import LeaveGroupOut, LeaveOneOut, held_out_fit
from refute.harness.stats.permutations import permutations
from refute.harness.support.arrays import Array


def leave_each_out(
    scores: Array, targets: Array, groups: Array, components: int
) -> dict[str, Array]:
    """From scores [items, templates, width]."""
    return {
        "predictions": held_out_fit(scores[..., :components], groups).predict(targets),
        "influence": PCAInfluence(scores, components).on_explained(targets),
    }


def null_r2(scores: Array, targets: Array, groups: Array, seed: int) -> dict[str, Array]:
    """[permutations]. The seed gives each layer the same ones."""
    orders = permutations(groups.max() + 1, seed)
    return {"r2": permuted_r2(held_out_fit(scores, groups), targets, groups, orders)}


def leave_folds_out(scores: Array, targets: Array, groups: Array, folds: Array) -> dict[str, Array]:
    """From each fold's scores, [folds, items, templates, k]. `folds` has one entry an item."""
    parts = [
        LeaveGroupOut(features, groups, np.unique(groups[folds == fold])).predict(targets)
        for fold, features in enumerate(scores)
    ]
    return {"predictions": np.sum(parts, axis=0)}


def permuted_r2(
    fit: LeaveOneOut | LeaveGroupOut, targets: Array, groups: Array, orders: Array
) -> Array:
    """Held-out R² with the groups' positions dealt out as in each row of `orders`.

    A group moves as a whole: its items keep their offsets from its centre.
    """
    members = np.equal.outer(np.arange(groups.max() + 1), groups)
    centres = members @ targets / members.sum(axis=1, keepdims=True)
    moved = centres[orders.T[groups]] + (targets - centres[groups])[:, None]
    errors = fit.squared_error(moved.reshape(len(targets), -1)).reshape(len(orders), -1)
    return np.asarray((1 - errors / moved.var(axis=0)).mean(axis=1))
