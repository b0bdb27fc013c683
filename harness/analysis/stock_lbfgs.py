"""Probes from scikit-learn's logistic regression as it comes, iteration limit and all."""

import numpy as np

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
    """The objective and scaler of `fit_lbfgs`. It runs on the CPU, whatever the `device`."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    data = states.reshape(-1, states.shape[-1])
    data = StandardScaler().fit_transform(data) if standardise else data
    weights, converged = [], []
    logits = np.zeros((len(data), labels.max() + 1), np.float32)
    for fold in range(folds.max() + 1):
        trains = (folds != fold) & (labels >= 0)
        solver = LogisticRegression(C=c, fit_intercept=False, max_iter=max_iter)
        rows = solver.fit(data[trains], labels[trains]).coef_
        # For two classes it fits one row, which is the difference of a softmax's two.
        weights.append(rows if len(rows) > 1 else np.vstack([-rows, rows]) / 2)
        converged.append(solver.n_iter_[0] < max_iter)
        logits[folds == fold] = data[folds == fold] @ weights[-1].T
    return {"weights": np.stack(weights), "logits": logits, "converged": np.array(converged)}
