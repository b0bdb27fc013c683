"""Each architecture through capture, steering and read-out, against plain forward passes."""

from pathlib import Path

import numpy as np
import pytest

import tiny
from refute import harness
from refute.claims.beliefs.protocol import NEXT_INTEGER
from refute.harness.inference.candidates import OptionTree

TEXTS = ["a", "shared start, then", "shared start</s>and more", "shared star", "other", "a"]
CONTEXT, OPTIONS = "512,48,733,", ["0", "7", "42", "100", "999"]


@pytest.fixture(scope="module", params=tiny.ARCHITECTURES)
def model(request, tmp_path_factory):
    folder = tiny.save(tmp_path_factory.mktemp(request.param), request.param)
    return harness.load_model(folder, harness.Settings(device="cpu"))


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


@pytest.mark.parametrize("layer", [0, 2, 3])
def test_steering_moves_every_row_by_the_vector(model, layer):
    import torch

    from refute.harness.models.hooks import steering

    vector, plain = torch.linspace(-1, 1, 32), harness.capture(model, TEXTS)
    with steering(model, layer, vector):
        steered = harness.capture(model, TEXTS)
    with steering(model, layer, 0 * vector):
        np.testing.assert_array_equal(harness.capture(model, TEXTS), plain)
    np.testing.assert_allclose(steered[layer], plain[layer] + vector.numpy(), atol=1e-4)
    np.testing.assert_array_equal(steered[:layer], plain[:layer])


def test_read_out_equals_scoring_each_continuation(model):
    from refute.harness.inference.readout import Reader

    ids, places = model.tokenizer.locate(CONTEXT, [7, 11])
    reader = Reader(model, ids, OptionTree(model.tokenizer, NEXT_INTEGER), places)
    np.testing.assert_allclose(reader.states, tiny.alone(model, ids)[:, places], atol=2e-4)
    for end, found in zip([7, 11], reader.probabilities(places), strict=True):
        expected = tiny.brute_force(model, CONTEXT[:end], OPTIONS, ",")
        np.testing.assert_allclose(found[list(map(int, OPTIONS))], expected, rtol=2e-3)


def test_steered_read_out_equals_steering_a_full_pass(model):
    import torch

    from refute.harness.inference.readout import Reader
    from refute.harness.models.hooks import steering

    ids, places = model.tokenizer.locate(CONTEXT, [11])
    vector = np.random.default_rng(0).standard_normal((1, 32), np.float32)
    reader = Reader(model, ids, OptionTree(model.tokenizer, NEXT_INTEGER))
    for layer, found in reader.steered(places, {1: vector, 3: vector}).items():

        def steer(place, layer=layer):
            return steering(model, layer, torch.tensor(vector[0]), torch.tensor([place]))

        expected = tiny.brute_force(model, CONTEXT, OPTIONS, ",", steer)
        np.testing.assert_allclose(found[0, 0, list(map(int, OPTIONS))], expected, rtol=2e-3)


def test_the_documented_support_table_is_what_is_tested():
    page = (Path(__file__).parents[1] / "docs/models.md").read_text(encoding="utf-8")
    rows = {line.split("|")[1].strip(): line for line in page.splitlines() if line.startswith("| ")}
    for kind in tiny.ARCHITECTURES:
        assert f"`{kind}`" in rows["plain" if kind in tiny.PLAIN_ONLY else "packed"]
