"""Each piece that we wrote in place of a library's, alone, against what it replaces.

Times are processor seconds on one thread, so a busy machine moves them little.
"""

import time
from functools import cache

import numpy as np
import pytest
import torch
from scipy.special import log_softmax
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.loops import ROUNDING
from refute.claims.sphere.catalogue import DATA, paper_catalogue
from refute.harness import Settings, capture, load_model
from refute.harness.analysis.lbfgs import fit_lbfgs
from refute.harness.analysis.pca import principal_scores
from refute.harness.backend import attention, onednn
from refute.harness.support.templates import read_templates

SMALL, GPT2 = "HuggingFaceTB/SmolLM2-135M", "openai-community/gpt2"
NAMES, TEMPLATES = paper_catalogue().names, read_templates(DATA / "proximity.txt")
SKY = [template.fill(name) for template in TEMPLATES[:3] for name in NAMES]
NUMBERS = [",".join(map(str, np.random.default_rng(0).integers(100, 1000, 300)))]


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield
    torch.set_num_threads(threads)


@pytest.fixture
def race(request, row):
    """The best of several turns each. Every result must be within a tolerance of ours."""

    def run(tolerance, ours, turns=2, **alternatives):
        sides, seconds, results = {"ours": ours, **alternatives}, {}, {}
        for name, side in list(sides.items()) * turns:
            start = time.process_time()
            results[name] = side()
            seconds[name] = min(seconds.get(name, np.inf), time.process_time() - start)
        row(request.node.name.removeprefix("test_"), seconds["ours"], 1)
        for name in alternatives:
            row(f"  {name}", seconds[name], seconds[name] / seconds["ours"])
            gap = np.linalg.norm(results[name] - results["ours"])
            assert gap <= tolerance * np.linalg.norm(results["ours"]), name

    return run


@cache
def sky_states():
    """[prompts, 576] from a middle layer, since a solver's speed depends on the spectrum."""
    texts = [template.fill(name) for template in TEMPLATES[:5] for name in NAMES]
    return capture(load_model(SMALL, Settings(device="cpu")), texts)[15]


def test_pca(race):
    """The sky's size on the default model. The solvers that are exact are the suitable ones."""
    rng = np.random.default_rng(0)
    scales = np.arange(1, 2049, dtype=np.float32) ** -0.5
    rotation = np.linalg.qr(rng.standard_normal((2048, 2048), np.float32))[0]
    states = rng.standard_normal((4700, 2048), np.float32) * scales @ rotation

    def theirs(solver):
        pca = PCA(128, svd_solver=solver, random_state=0)
        return lambda: pca.fit_transform(StandardScaler().fit_transform(states)).var(axis=0)

    race(
        0.01,
        lambda: principal_scores(states, 128)["scores"].var(axis=0),
        covariance_eigh=theirs("covariance_eigh"),
        arpack=theirs("arpack"),
        randomized_and_inexact=theirs("randomized"),
    )


@pytest.mark.parametrize("standardise", [False, True], ids=["raw", "standardised"])
def test_logistic_regression(standardise, race):
    """Three classes in five folds. Each fold must reach the same value of the objective."""
    states = sky_states()
    labels, folds = (
        np.arange(len(states)) % len(NAMES) % 3,
        np.arange(len(states)) // len(NAMES) % 5,
    )
    data = (StandardScaler().fit_transform(states) if standardise else states).astype(np.float64)

    trains = [folds != fold for fold in range(5)]

    def objectives(weights):
        losses = -log_softmax(data @ np.transpose(weights, (0, 2, 1)), axis=2)
        own = losses[:, np.arange(len(data)), labels]
        return (own * trains).sum(axis=1) + np.square(weights).sum(axis=(1, 2)) / 2

    def theirs(solver):
        model = LogisticRegression(fit_intercept=False, solver=solver, max_iter=20_000, tol=1e-5)
        return objectives([model.fit(data[rows], labels[rows]).coef_ for rows in trains])

    race(
        1e-3,
        lambda: objectives(fit_lbfgs(states, labels, folds, standardise=standardise)["weights"]),
        1,
        newton_cg=lambda: theirs("newton-cg"),
        lbfgs=lambda: theirs("lbfgs"),
    )


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize("texts", [SKY, NUMBERS], ids=["trie", "long-text"])
def test_attention(texts, dtype, race):
    model = load_model(SMALL, Settings(device="cpu", dtype=dtype))

    def under(implementation):
        model.decoder.set_attn_implementation(implementation)
        return capture(model, texts)

    race(ROUNDING[model.dtype], lambda: under(attention.NAME), torch_sdpa=lambda: under("sdpa"))


def test_onednn_products(race, monkeypatch):
    model = load_model(GPT2, Settings(device="cpu"))

    def with_onednn(used):
        monkeypatch.setattr(onednn, "ONEDNN", used)
        return capture(model, SKY[:300])

    race(1e-4, lambda: with_onednn(True), torch_linear=lambda: with_onednn(False))
