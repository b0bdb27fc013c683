"""Capture, PCA and decoding of the sky."""

import time

import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

from benchmarks.loops import ROUNDING, Loops
from benchmarks.shapes import LLAMA_1B
from refute.claims.earth.pack import CITIES
from refute.claims.earth.pack import TEMPLATES as CITY_TEMPLATES
from refute.claims.sphere.catalogue import DATA, paper_catalogue
from refute.harness import Atlas, ModelSubject, Settings, capture, load_model
from refute.harness.analysis.regression import LeaveOneOut
from refute.harness.backend.onednn import linear
from refute.harness.inference.activations import plan
from refute.harness.support.templates import read_templates

SKY, TEMPLATES = paper_catalogue(), read_templates(DATA / "proximity.txt")
PROMPTS = {
    "sky": [t.fill(name) for name in SKY.names for t in TEMPLATES],
    "cities": [t.fill(name) for name in CITIES.names[:100] for t in CITY_TEMPLATES],
    "unshared": [f"{name} was seen last night" for name in CITIES.names[:600]],
    "few": [t.fill("Vega") for t in TEMPLATES],
}
SMALL = "HuggingFaceTB/SmolLM2-135M"


@pytest.mark.parametrize(
    ("name", "prompts"),
    [
        *((SMALL, prompts) for prompts in ("sky", "unshared", "few")),
        ("openai-community/gpt2", "cities"),
        ("EleutherAI/pythia-410m", "cities"),
        *(pytest.param(LLAMA_1B, prompts, marks=pytest.mark.gpu) for prompts in ("sky", "few")),
    ],
    ids=lambda value: value.rpartition("/")[2],
)
def test_capture(name, prompts, device, checkpoint, side_by_side):
    texts = PROMPTS[prompts]
    assert_equal_in_float32(checkpoint(name), texts[:: len(texts) // 25], device)
    model = load_model(checkpoint(name), Settings(device=device))
    loops = Loops.load(model.module.name_or_path, model.dtype, device)
    for warm_up in (lambda texts: capture(model, texts), loops.length_sorted, loops.authors):
        warm_up(texts[:30])
    side_by_side(
        lambda: capture(model, texts)[:-1],
        ROUNDING[model.dtype],
        rounds=3,
        length_sorted_loop=lambda: loops.length_sorted(texts),
        authors_loop=lambda: loops.authors(texts),
        transformer_lens=loops.transformer_lens(texts),
        nnsight=loops.nnsight(texts),
    )


def assert_equal_in_float32(name, texts, device):
    """Half precision's rounding is wide enough to hide a fault."""
    model = load_model(name, Settings(device=device, dtype="float32"))
    theirs = Loops.load(model.module.name_or_path, model.dtype, device).authors(texts)
    gaps = np.linalg.norm(capture(model, texts)[:-1] - theirs, axis=-1)
    assert (gaps <= ROUNDING[torch.float32] * np.linalg.norm(theirs, axis=-1)).all()


def test_capture_with_pca_on_the_default_model(side_by_side, row, tmp_path):
    """From weights on disk to each layer's components. Ours also writes the cache."""
    settings = Settings(device="cpu", activation_cache=tmp_path)
    subject, texts, capturing = (
        ModelSubject("HuggingFaceTB/SmolLM2-1.7B", settings),
        PROMPTS["sky"],
        [],
    )
    folder = subject.runner.checkpoint.weights()[0].parent

    def ours():
        start = time.perf_counter()
        subject.states(texts)
        capturing.append(time.perf_counter() - start)
        return Atlas(subject, SKY, TEMPLATES).scores(8).std(axis=(1, 2))[:-1]

    def authors():
        states = Loops.load(folder, subject.provenance["dtype"]).authors(texts)
        reduced = (PCA(128).fit_transform(StandardScaler().fit_transform(s)) for s in states)
        return [scores[:, :8].std(axis=0) for scores in reduced]

    side_by_side(ours, 0.01, authors_script=authors)
    model = subject.runner.model(subject.provenance["dtype"])
    tokens = sum(batch.size for batch in plan(model, model.tokenizer.encode(texts)))
    work = 2 * tokens * sum(w.numel() for block in model.blocks for w in block.parameters())
    rate = product_rate(model.dtype)
    row("  our loading and capture alone", capturing[0])
    row(f"  which is {work / capturing[0] / rate:.0%} of the machine's {rate / 1e9:.0f} GFLOP/s")


def product_rate(dtype):
    """The best that either of torch's libraries reaches on a square product, per second."""
    matrix, seconds = torch.randn(2048, 2048).to(dtype), []
    for product in (torch.nn.functional.linear, linear) * 50:
        start = time.perf_counter()
        product(matrix, matrix)
        seconds.append(time.perf_counter() - start)
    return 2 * 2048**3 / min(seconds)


def test_leave_one_out(side_by_side):
    targets = SKY.vectors
    layers = np.random.default_rng(0).standard_normal((31, 188, 25, 128))
    problems = [layer[..., :width] for layer in layers for width in (4, 8, 32, 128)]

    def refit(features, out):
        kept = np.arange(188) != out
        rows = features[kept].reshape(187 * 25, -1)
        return LinearRegression().fit(rows, targets[kept].repeat(25, axis=0)).predict(features[out])

    side_by_side(
        lambda: [LeaveOneOut(features).predict(targets) for features in problems],
        1e-8,
        scikit_learn_refits=lambda: np.array([[refit(f, o) for o in range(188)] for f in problems]),
    )
