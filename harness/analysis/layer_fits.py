"""One layer's held-out regressions, as pure functions whose results can be cached."""

import numpy as np

from refute.harness.analysis.influence import PCAInfluence
from refute.harness.analysis.regression import LeaveGroupOut, LeaveOneOut, held_out_fit
from refute.harness.stats.permutations import permutations
from refute.harness.support.arrays import Array


def item_means(states: Array, items: int, kept: Array) -> dict[str, Array]:
    """[items, width] from [items × templates, width], over the templates numbered in `kept`."""
    return {"means": states.reshape(items, -1, states.shape[-1])[:, kept].mean(axis=1)}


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


def shuffled_null_r2(scores: Array, targets: Array, groups: Array, seed: int) -> dict[str, Array]:
    """As `null_r2`, with each group's items shuffled among themselves too.

    Groups that each span the whole shape, as languages span the months, have one centre, and
    moving those alone would change nothing.
    """
    orders = permutations(groups.max() + 1, seed)
    members = np.equal.outer(np.arange(groups.max() + 1), groups)
    centres = members @ targets / members.sum(axis=1, keepdims=True)
    draws = np.random.default_rng([seed, 1]).random((len(groups), len(orders)))
    partners = np.empty(draws.shape, int)
    partners[np.argsort(groups, kind="stable")] = np.argsort(groups[:, None] + draws, axis=0)
    moved = centres[orders.T[groups]] + (targets - centres[groups])[partners]
    errors = held_out_fit(scores, groups).squared_error(moved.reshape(len(targets), -1))
    return {"r2": (1 - errors.reshape(len(orders), -1) / moved.var(axis=0)).mean(axis=1)}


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
