"""Each architecture through capture and read-out, against plain forward passes."""

from pathlib import Path

import numpy as np
import pytest

import tiny
from refute import harness
from refute.claims.beliefs.protocol import NUMBERS

TEXTS = ["a", "shared start, then", "shared start</s>and more", "shared star", "other", "a"]
CONTEXT, OPTIONS = "512,48,733,", ["0", "7", "42", "100", "999"]


@pytest.fixture(scope="module", params=tiny.ARCHITECTURES)
def tested(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    settings = harness.Settings(device="cpu", activation_cache=folder / "cache")
    return harness.ModelSubject(str(tiny.save(folder / "model", request.param)), settings)


@pytest.fixture
def model(tested):
    return tested.runner.model("float32")


def test_capture_equals_one_prompt_at_a_time(model):
    from refute.harness.inference import activations, batches

    assert activations.can_pack(model) == (model.config.model_type not in tiny.PLAIN_ONLY)
    prompts = model.tokenizer.encode(TEXTS)
    expected = np.stack([tiny.alone(model, ids)[:, -1] for ids in prompts], axis=1)
    np.testing.assert_allclose(harness.capture(model, TEXTS), expected, atol=2e-4, rtol=1e-4)
    for arrange in [batches.plain_batches, batches.packed_batches][
        : 1 + activations.can_pack(model)
    ]:
        (batch,) = arrange(set(prompts), 1000)
        found = activations.run(model, batch)[:, activations.order([batch], prompts)]
        np.testing.assert_allclose(found, expected, atol=2e-4, rtol=1e-4)


def test_read_out_equals_scoring_each_continuation(tested, model):
    prompt = harness.Prompt(CONTEXT, marks={"commas": [7, 11]})
    output = tested.forward([prompt], states_at="commas", candidates=NUMBERS, read_at="commas")
    expected = tiny.alone(model, model.tokenizer.encode([CONTEXT])[0])[:, [7, 11]]
    np.testing.assert_allclose([output.states[n][0] for n in range(4)], expected, atol=2e-4)
    for end, found in zip([7, 11], output.probabilities[0], strict=True):
        expected = tiny.brute_force(model, CONTEXT[:end], OPTIONS, ",")
        np.testing.assert_allclose(found[list(map(int, OPTIONS))], expected, rtol=2e-3)


def test_the_documented_support_table_is_what_is_tested():
    page = (Path(__file__).parents[1] / "docs/models.md").read_text(encoding="utf-8")
    rows = {line.split("|")[1].strip(): line for line in page.splitlines() if line.startswith("| ")}
    for kind in tiny.ARCHITECTURES:
        assert f"`{kind}`" in rows["plain" if kind in tiny.PLAIN_ONLY else "packed"]
