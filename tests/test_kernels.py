"""The faster CPU paths give what transformers and torch give by themselves."""

import re
from pathlib import Path

import numpy as np
import pytest

import tiny
from refute import harness
from refute.harness.inference.trie import build_tries

CPU = harness.Settings(device="cpu")
TEXTS = [f"{a} and then a shared part, {b * 37} of it" for a in "abc" for b in range(120)]


def tree_bias(nodes):
    paths = np.random.default_rng(0).integers(0, 3, (400, 7))
    tree, _ = build_tries(map(tuple, paths), nodes)[0]
    return np.where(tree.ancestry(nodes), 0, -np.inf)[None, None]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("groups", [2, 6])
@pytest.mark.parametrize(
    ("method", "masked", "cached"),
    [("in_runs", True, 0), ("in_runs", True, 70), ("in_tiles", True, 0), ("in_tiles", False, 0)],
)
def test_attention_is_as_precise_as_torchs(method, masked, cached, groups, dtype):
    import torch

    from refute.harness.backend import attention

    method, dtype = getattr(attention, method), getattr(torch, dtype)
    torch.manual_seed(0)
    query, key, value = (
        (3 * torch.randn(1, 301, heads, 64)).to(dtype).transpose(1, 2)
        for heads in (6, groups, groups)
    )
    mask = torch.tensor(tree_bias(301), dtype=dtype)[:, :, cached:] if masked else None
    query = query[:, :, cached:]

    def torchs(dtype):
        inputs = (part if part is None else part.to(dtype) for part in (query, key, value, mask))
        found = torch.nn.functional.scaled_dot_product_attention(
            *inputs, is_causal=not masked, scale=0.11, enable_gqa=True
        )
        return found[0].transpose(0, 1)

    exact, ours = torchs(torch.float64), method(query[0], key[0], value[0], mask, 0.11)
    assert ours.dtype == dtype
    assert (ours - exact).norm() < 2 * (torchs(dtype) - exact).norm()


@pytest.mark.parametrize("kind", sorted(tiny.ARCHITECTURES.keys() - tiny.PLAIN_ONLY))
def test_each_architecture_agrees_with_its_own_attention(kind, tmp_path, monkeypatch):
    from refute.harness.backend import attention

    monkeypatch.setattr(attention, "MKL_IS_SLOW", True)
    model = harness.load_model(tiny.save(tmp_path, kind), CPU)
    long = ["512,487," * 40 + str(end) for end in range(40)]

    def measure():
        return [harness.capture(model, texts) for texts in (TEXTS, long, long[:1])]

    ours = measure()
    assert model.config._attn_implementation != "sdpa"
    model.module.set_attn_implementation("eager")
    for found, expected in zip(ours, measure(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("kernel", "masked"), [("in_runs", True), ("in_tiles", True), ("in_tiles", False)]
)
def test_a_faulty_attention_kernel_is_caught_and_left_out(kernel, masked, llama, monkeypatch):
    from refute.harness.backend import attention
    from refute.harness.inference.activations import can_pack

    real = getattr(attention, kernel)

    def faulty(query, key, value, mask, scale):
        return real(query, key, value, mask, scale * (2 if (mask is not None) == masked else 1))

    monkeypatch.setattr(attention, "MKL_IS_SLOW", True)
    monkeypatch.setattr(attention, kernel, faulty)
    model, text = harness.load_model(llama, CPU), "512,487," * 40
    found = harness.capture(model, [text])[:, 0]
    assert model.config._attn_implementation == "sdpa"
    assert can_pack(model)
    expected = tiny.alone(model, model.tokenizer.encode([text])[0])[:, -1]
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("fault", ["raises", "is wrong"])
def test_a_private_operator_that_fails_is_tried_once(fault, llama, monkeypatch):
    from functools import cache

    import torch

    from refute.harness.backend import onednn

    if not torch.backends.mkldnn.is_available():
        pytest.skip("needs oneDNN")
    monkeypatch.setattr(onednn, "ONEDNN", True)
    expected, calls = harness.capture(harness.load_model(llama, CPU), TEXTS), []
    real = torch.ops.mkldnn._linear_pointwise

    def broken(first, *rest):
        calls.append(first)
        if fault == "raises":
            raise RuntimeError("the signature has changed")
        return real(first + 1, *rest)

    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", broken)
    monkeypatch.setattr(onednn, "_works", cache(onednn._works.__wrapped__))
    for _ in range(2):
        found, ones = harness.capture(harness.load_model(llama, CPU), TEXTS), torch.ones(200, 200)
        np.testing.assert_allclose(found, expected, atol=2e-4)
        assert torch.equal(onednn.linear(ones, ones), 200 * ones)
    assert len(calls) == 1


def test_onednn_is_never_given_a_weight_with_gaps(monkeypatch):
    import torch

    from refute.harness.backend import onednn

    def strict(inputs, weight, bias):
        assert weight.is_contiguous() or weight.T.is_contiguous()
        return torch.nn.functional.linear(inputs, weight, bias)

    monkeypatch.setattr(onednn, "_product", strict)
    monkeypatch.setattr(onednn, "_works", lambda: True)
    monkeypatch.setattr(onednn, "ONEDNN", True)
    inputs, weight = torch.randn(300, 256), torch.randn(256, 3, 64)[:, 0].T
    torch.testing.assert_close(onednn.linear(inputs, weight), inputs @ weight.T)


def test_private_operators_are_called_only_by_the_backend():
    root = Path(__file__).parents[1]
    folders = ("claims", "fixtures", "reports", "harness")
    sources = [path for folder in folders for path in (root / folder).rglob("*.py")]
    private = [path for path in sources if re.search(rb"torch\.(ops|_[A-Za-z])", path.read_bytes())]
    assert {path.parent.name for path in private} == {"backend"}
