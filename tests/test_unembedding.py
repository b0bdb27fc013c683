"""Tokens' output vectors, against the weights that they are made of."""

import numpy as np
import pytest

import tiny
from refute import harness

TEXTS = ["Vega", " Rigel", "7"]


def subject_of(folder, **settings):
    chosen = harness.Settings(device="cpu", activation_cache=folder / "cache", **settings)
    return harness.ModelSubject(folder / "model", chosen)


@pytest.mark.parametrize(
    ("kind", "norm", "offset", "settings"),
    [
        ("llama", "norm", 0, {}),
        ("llama", "norm", 0, {"max_memory": "50KB"}),
        ("gpt2", "ln_f", 0, {}),
        ("gemma2", "norm", 1, {}),
    ],
)
def test_a_vector_is_the_heads_row_times_the_gain(tmp_path, kind, norm, offset, settings):
    from transformers import AutoModelForCausalLM

    module = AutoModelForCausalLM.from_pretrained(tiny.save(tmp_path / "model", kind))
    first = [tiny.tokenizer()(text).input_ids[1] for text in TEXTS]
    expected = module.lm_head.weight[first] * (offset + getattr(module.base_model, norm).weight)
    subject = subject_of(tmp_path, **settings)
    np.testing.assert_allclose(subject.unembedding(TEXTS), expected.detach(), atol=1e-5)
    assert subject.runner.model("float32").offloaded == bool(settings)


def test_a_second_run_loads_no_weights(tmp_path, monkeypatch):
    tiny.save(tmp_path / "model")
    first, again = subject_of(tmp_path).unembedding(TEXTS), subject_of(tmp_path)
    monkeypatch.setattr(again.runner, "_load", None)
    np.testing.assert_array_equal(again.unembedding(TEXTS), first)
    with pytest.raises(harness.RefuteError, match="empty"):
        again.unembedding([""])
