"""Probes from scikit-learn's logistic regression as it comes, iteration limit and all."""

from typing import Any

import numpy as np

from refute.harness.backend.threads import map_on_one_thread_each
from refute.harness.support.arrays import Array


def fit_stock_lbfgs(
    states: Array,
    labels: Array,
    folds: Array,
    *,
    c: float = 1.0,
    standardise: bool = False,
    max_iter: int = 100,
    device: str = "cpu",
) -> dict[str, Array]:
    """The objective and scaler of `fit_lbfgs`. It runs on the CPU, whatever the `device`.

    Each fold takes one thread, or where the solver stops would depend on the number of cores.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    data = states.reshape(-1, states.shape[-1])
    data = StandardScaler().fit_transform(data) if standardise else data

    def fit(fold: int) -> Any:
        trains = (folds != fold) & (labels >= 0)
        solver = LogisticRegression(alpha=1 / c, fit_intercept=False, max_iter=max_iter)
        return solver.fit(data[trains], labels[trains])

    solvers = map_on_one_thread_each(fit, range(folds.max() + 1))
    weights = np.stack([solver.coef_ for solver in solvers])
    if weights.shape[1] == 1:  # for two classes it fits the difference of a softmax's two rows
        weights = np.hstack([-weights, weights]) / 2
    logits = np.zeros((len(data), labels.max() + 1), np.float32)
    for fold, rows in enumerate(weights):
        logits[folds == fold] = data[folds == fold] @ rows.T
    converged = np.array([solver.n_iter_[0] < max_iter for solver in solvers])
    return {"weights": weights, "logits": logits, "converged": converged}
