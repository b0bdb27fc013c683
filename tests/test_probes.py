"""Our probes against the plain ways of fitting them."""

from itertools import islice

import numpy as np
import pytest
from scipy.special import softmax

from refute.harness import States
from refute.harness.analysis.probes import fit_probes
from refute.harness.support.arrays import unit

LABELS, FOLDS = np.arange(900) % 9, np.arange(900) // 300


@pytest.fixture(scope="module")
def states():
    """Badly conditioned, and far from the origin, as real states are."""
    random = np.random.default_rng(0)
    signal = random.standard_normal((9, 30))[LABELS] + 2 * random.standard_normal((900, 30))
    return (signal * np.geomspace(0.05, 20, 30) + 10).astype(np.float32)


@pytest.mark.parametrize(
    ("optimizer", "c"), [("lbfgs", 1.0), ("lbfgs", 0.01), ("scaled_lbfgs", 1.0)]
)
def test_lbfgs_reaches_scikit_learns_optimum(states, optimizer, c):
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import scale

    found = fit_probes(States([states]), 0, LABELS, FOLDS, optimizer, c=c)
    data = scale(states.astype(float)) if optimizer == "scaled_lbfgs" else states.astype(float)
    assert found.converged
    for fold, weights in enumerate(found.weights):
        theirs = LogisticRegression(alpha=1 / c, fit_intercept=False, tol=1e-9, max_iter=50000)
        theirs.fit(data[fold != FOLDS], LABELS[fold != FOLDS])
        assert (unit(weights) * unit(theirs.coef_)).sum(axis=1).min() >= 0.999
        np.testing.assert_allclose(
            found.logits[fold == FOLDS], data[fold == FOLDS] @ weights.T, atol=0.01
        )


def test_a_fit_that_is_cut_short_says_so(states):
    assert not fit_probes(States([states]), 0, LABELS, FOLDS, "lbfgs", stages=1).converged


@pytest.mark.parametrize("options", [{}, {"one_vs_rest": True}, {"bias": True}])
def test_adamw_equals_a_plain_loop_on_the_same_batches(states, options):
    import torch
    from torch.nn import functional

    from refute.harness.analysis.adamw import batches, initial_weights

    found = fit_probes(States([states]), 0, LABELS, FOLDS, "adamw", steps=40, batch=128, **options)
    data = functional.pad(torch.tensor(states), (0, int("bias" in options)), value=1)
    labels = torch.tensor(LABELS)
    for fold, start in enumerate(initial_weights(3, 9, data.shape[1], seed=0)):
        weights = start.clone().requires_grad_()
        optimizer = torch.optim.AdamW([weights], lr=0.01, weight_decay=0.01)
        for step, rows in enumerate(islice(batches(LABELS, FOLDS, 128, 0, "cpu"), 40)):
            rows = rows[FOLDS[rows] != fold]
            assert len(rows) == (88 if step % 5 == 4 else 128)
            logits = data[rows] @ weights.T
            if "one_vs_rest" in options:
                targets = functional.one_hot(labels[rows], 9).float()
                loss = 9 * functional.binary_cross_entropy_with_logits(logits, targets)
            else:
                loss = functional.cross_entropy(logits, labels[rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        np.testing.assert_allclose(found.weights[fold], weights.detach()[:, :30], atol=1e-3)


@pytest.mark.parametrize("classes", [2, 9])
def test_the_stock_solver_is_scikit_learns_and_says_when_it_stopped_short(states, classes):
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    labels, held_out = np.where(classes > LABELS, LABELS, -1), FOLDS == 0
    found = fit_probes(States([states]), 0, labels, FOLDS, "stock_lbfgs", max_iter=5)
    trains = ~held_out & (labels >= 0)
    with pytest.warns(ConvergenceWarning):
        theirs = LogisticRegression(fit_intercept=False, max_iter=5)
        theirs.fit(states[trains], labels[trains])
    ours = softmax(found.logits[held_out], axis=1)
    np.testing.assert_allclose(ours, theirs.predict_proba(states[held_out]), atol=1e-4)
    assert not found.converged


def test_each_token_gets_the_probes_that_it_would_get_alone(states):
    tokens = np.stack([states, states[:, ::-1]], axis=1)
    both = fit_probes(States([tokens]), 0, LABELS, FOLDS, "adamw", by_token=True, steps=5)
    for token in (0, 1):
        alone = fit_probes(States([tokens[:, token].copy()]), 0, LABELS, FOLDS, "adamw", steps=5)
        np.testing.assert_array_equal(both.weights[token], alone.weights)
