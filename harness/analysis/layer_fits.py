"""One layer's held-out regressions, as pure functions whose results can be cached."""

import numpy as np

from refute.harness.analysis.influence import PCAInfluence
from refute.harness.analysis.regression import LeaveOneOut, leave_groups_out
from refute.harness.support.arrays import Array

_PERMUTATIONS = 999


def leave_one_out(scores: Array, targets: Array, components: int, seed: int) -> dict[str, Array]:
    """From scores [objects, templates, width]. The seed gives each layer the same permutations."""
    fit = LeaveOneOut(scores[..., :components])
    ranks = np.tile(np.arange(len(targets)), (_PERMUTATIONS, 1))
    return {
        "predictions": fit.predict(targets),
        "null": permuted_r2(fit, targets, np.random.default_rng(seed).permuted(ranks, axis=1)),
        "pulls": PCAInfluence(scores, components).on_explained(targets),
    }


def leave_folds_out(scores: Array, targets: Array, groups: Array, folds: Array) -> dict[str, Array]:
    """From each fold's scores, [folds, objects, templates, k]. `folds` has one entry a group."""
    parts = [
        leave_groups_out(features, targets, groups, np.flatnonzero(folds == fold))
        for fold, features in enumerate(scores)
    ]
    return {"predictions": np.sum(parts, axis=0)}


def permuted_r2(fit: LeaveOneOut, targets: Array, permutations: Array) -> Array:
    """Held-out R² with the targets dealt out to the objects as in each row of `permutations`."""
    shuffled = targets.take(permutations.T, axis=0).reshape(len(targets), -1)
    errors = fit.squared_error(shuffled).reshape(len(permutations), -1)
    return np.asarray((1 - errors / targets.var(axis=0)).mean(axis=1))
