"""Faults of capture that would give a believable wrong number."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiny
from refute import harness
from refute.claims.beliefs.protocol import NUMBERS
from refute.harness import Add, ModelSubject, NotApplicable, Prompt, RefuteError

TEXTS = [f"the same long beginning, then {a} and {b}" for a in range(12) for b in range(12)]


@pytest.fixture(scope="module")
def model(llama):
    return harness.load_model(llama, harness.Settings(device="cpu"))


@given(st.lists(st.text("ab ", min_size=1, max_size=60), min_size=1, max_size=20))
def test_packed_equals_plain_on_any_prompts(model, texts):
    from refute.harness.inference import activations, batches

    prompts, found = model.tokenizer.encode(texts), []
    for arrange in (batches.packed_batches, batches.plain_batches):
        parts = arrange(set(prompts), 200)
        states = np.concatenate([activations.run(model, part) for part in parts], axis=1)
        found.append(states[:, activations.order(parts, prompts)])
    np.testing.assert_allclose(*found, atol=2e-4)


def test_a_shared_prefix_is_computed_once(model):
    from refute.harness.inference.activations import plan

    prompts = model.tokenizer.encode(TEXTS)
    assert sum(batch.size for batch in plan(model, prompts)) < sum(map(len, prompts)) / 8


def test_a_model_that_disobeys_the_mask_gets_plain_batches(llama, settings):
    from refute.harness.inference.tree_checks import can_pack

    model = harness.load_model(llama, settings)
    model.blocks[1].mlp.register_forward_hook(lambda _, __, output: output.cumsum(dim=1))
    assert not can_pack(model)


@pytest.mark.parametrize(
    ("errors", "agrees"),
    [([0, 0.002, 0.006, 0.015], True), ([0, 0, 0, 0.015], False), ([0.007, 0.02, 0.04], False)],
    ids=["as in Pythia", "sudden", "large"],
)
def test_rounding_that_grows_with_depth_is_not_taken_for_a_fault(errors, agrees):
    import torch

    from refute.harness.models.validation import agree

    found = 1 + torch.tensor(errors)[:, None]
    assert agree(found, torch.ones_like(found), torch.float16, 1e-3) == agrees


def test_under_eager_attention_a_branch_ignores_its_sibling(llama, settings):
    model = harness.load_model(llama, settings)
    model.module.set_attn_implementation("eager")
    first, second = (harness.capture(model, [*TEXTS[:3], TEXTS[0][:-3] + end]) for end in "!#")
    np.testing.assert_allclose(first[:, :3], second[:, :3], atol=1e-6)


def test_identical_prompts_get_identical_states_in_half_precision(tmp_path):
    model = harness.load_model(tiny.save(tmp_path), harness.Settings(dtype="bfloat16"))
    states = harness.capture(model, [*TEXTS, "x" * 90, *TEXTS])
    np.testing.assert_array_equal(states[:, : len(TEXTS)], states[:, -len(TEXTS) :])


def test_a_token_may_span_the_join_of_prefix_and_name(tmp_path, settings):
    model = harness.load_model(tiny.save(tmp_path, numbers=True), settings)
    texts = ["long shared prefix 1" + name for name in ("", "2", "23", "2 a")]
    expected = [tiny.alone(model, ids)[:, -1] for ids in model.tokenizer.encode(texts)]
    np.testing.assert_allclose(harness.capture(model, texts), np.stack(expected, 1), atol=2e-4)


def test_bos_comes_once_on_every_path(model):
    words = model.tokenizer
    paths = words.encode(["a"]), words.prefills(["a"]), words.questions(["a"])
    for ids in (*(path[0] for path in paths), words.offsets(["1,"])[0][0]):
        assert (ids[0], ids.count(0)) == (0, 1)


def test_a_prefill_ends_with_the_phrase_and_ignores_the_clock(model):
    (ids,) = model.tokenizer.prefills(["Vega is near"])
    assert model.tokenizer.decode(ids) == "<s>01 Jul[user]</s>[assistant]Vega is near"


def test_hooks_do_not_survive_an_exception(model):
    from refute.harness.models.hooks import hooked, replaced

    before = harness.capture(model, TEXTS[:2])
    with (
        pytest.raises(KeyError),
        hooked(model, [1], lambda _, h: h + 1),
        replaced(model.blocks[2], id),
    ):
        raise KeyError
    np.testing.assert_array_equal(harness.capture(model, TEXTS[:2]), before)


def test_states_that_are_not_finite_are_an_error(llama, settings):
    model = harness.load_model(llama, settings)
    model.blocks[1].mlp.down_proj.weight[0, 0] = float("nan")
    with pytest.raises(RefuteError, match="not finite"):
        harness.capture(model, TEXTS[:2])


def test_a_prompt_longer_than_the_context_is_never_cut(tmp_path):
    with pytest.raises(NotApplicable, match="601 tokens"):
        harness.capture(harness.load_model(tiny.save(tmp_path, "gpt2")), ["a" * 600])


def test_out_of_memory_shrinks_the_batch(llama, settings):
    import torch

    model = harness.load_model(llama, settings)
    model.module.set_attn_implementation("sdpa")  # as on a GPU, where batches have many rows
    expected, refused = harness.capture(model, TEXTS), []

    def scarce(_, args):
        if len(args[0]) > 1:
            refused.append(len(args[0]))
            raise torch.OutOfMemoryError

    with model.blocks[1].register_forward_pre_hook(scarce):
        np.testing.assert_allclose(harness.capture(model, TEXTS), expected, atol=2e-4)
    assert refused


def test_with_one_token_a_number_the_read_out_is_the_softmax(tmp_path, settings):
    import torch

    subject = ModelSubject(str(tiny.save(tmp_path / "m", numbers=True)), settings)
    found = subject.forward(["512,48,733,"], candidates=NUMBERS).probabilities
    model = subject.runner.model("float32")
    logits = model.module(torch.tensor(model.tokenizer.encode(["512,48,733,"]))).logits[0, -1]
    ids = model.tokenizer.backend.convert_tokens_to_ids(list(NUMBERS))
    assert subject.reading_cost(NUMBERS, ",") == 1
    np.testing.assert_allclose(found[0], logits.softmax(-1)[ids], rtol=1e-3)


def test_the_integers_share_out_the_probability_of_starting_one(model, llama, settings):
    import torch

    found = ModelSubject(str(llama), settings).forward(["512,"], candidates=NUMBERS).probabilities
    (ids,) = model.tokenizer.encode(["512,"])
    digits = model.tokenizer.backend.convert_tokens_to_ids(list("0123456789"))
    expected = model.module(torch.tensor([ids])).logits[0, -1].softmax(-1)[digits].sum()
    assert found.sum() == pytest.approx(float(expected), rel=1e-4)


@pytest.mark.hub
@pytest.mark.parametrize("name", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"])
def test_read_out_on_a_real_tokenizer(name, settings):
    subject = ModelSubject(name, replace(settings, dtype="float32"))
    text, options = "512,48,733,601,", ["0", "5", "52", "487", "521", "600", "873", "999"]
    prompt = Prompt(text, marks={"commas": [11, 15]})
    found = subject.forward([prompt], candidates=NUMBERS, read_at="commas").probabilities[0]
    for end, row in zip((11, 15), found, strict=True):
        expected = tiny.brute_force(subject.runner.model("float32"), text[:end], options, "1,")
        np.testing.assert_allclose(row[list(map(int, options))], expected, rtol=2e-3)


def test_replies_in_a_batch_equal_replies_alone(model):
    from refute.harness.inference.generation import generate

    prompts = model.tokenizer.questions(["Where is Vega?", "Why?"])
    assert generate(model, prompts, 6) == [generate(model, [prompt], 6)[0] for prompt in prompts]


@pytest.mark.gpu
def test_a_gpu_gives_the_cpus_numbers(llama, tmp_path):
    from refute.harness.analysis.pca import principal_scores
    from refute.harness.analysis.probes import OPTIMIZERS, fit_probes
    from refute.harness.backend.hardware import choose_device

    if (device := choose_device("auto").type) == "cpu":
        pytest.skip("this machine has no CUDA or MPS device")
    found = []
    for where in ("cpu", device):
        settings = harness.Settings(device=where, activation_cache=tmp_path / where)
        subject, rows = ModelSubject(str(llama), settings), np.arange(len(TEXTS))
        states = subject.states(TEXTS)
        steered = subject.forward(["512,"], candidates=NUMBERS, edits=[Add(2, "last", np.ones(32))])
        parts = [states[3], steered.probabilities]
        parts.append(np.abs(principal_scores(states[3], 3, device=where)["scores"]))
        for optimizer in OPTIMIZERS:
            options = {"device": where} | ({"steps": 20} if optimizer == "adamw" else {})
            parts.append(fit_probes(states, 3, rows % 3, rows % 4, optimizer, **options).weights)
        found.append(parts)
    for on_cpu, on_gpu in zip(*found, strict=True):
        assert np.linalg.norm(on_cpu - on_gpu) < 0.03 * np.linalg.norm(on_cpu)
