"""Each architecture through capture and read-out, against plain forward passes."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import tiny
from refute import harness
from refute.claims.beliefs.protocol import NUMBERS

TEXTS = ["a", "shared start, then", "shared start</s>and more", "shared star", "other", "a"]
CONTEXT, OPTIONS = "512,48,733,", ["0", "7", "42", "100", "999"]


@pytest.fixture(scope="module")
def subjects(tmp_path_factory):
    @cache
    def subject(kind):
        folder = tmp_path_factory.mktemp(kind)
        settings = harness.Settings(device="cpu", activation_cache=folder / "cache")
        return harness.ModelSubject(str(tiny.save(folder / "model", kind)), settings)

    return subject


@pytest.fixture(params=tiny.ARCHITECTURES)
def tested(request, subjects):
    return subjects(request.param)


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
    found = [output.states[layer][0] for layer in range(4)]
    np.testing.assert_allclose(found, expected, atol=2e-4, rtol=1e-4)
    for end, found in zip([7, 11], output.probabilities[0], strict=True):
        expected = tiny.brute_force(model, CONTEXT[:end], OPTIONS, ",")
        np.testing.assert_allclose(found[list(map(int, OPTIONS))], expected, rtol=2e-3)


def test_the_documented_table_is_the_one_that_these_models_generate(subjects):
    kinds = {path: [] for path in ("packed", "forked", "stepped", "plain")}
    for kind in sorted(tiny.ARCHITECTURES):
        kinds[tiny.path_of(subjects(kind).runner.model("float32"))].append(f"`{kind}`")
    table = "".join(f"| {path} | {', '.join(found)} |\n" for path, found in kinds.items())
    page = (Path(__file__).parents[1] / "docs/models.md").read_text(encoding="utf-8")
    assert table in page, f"Put these rows in docs/models.md:\n{table}"


@pytest.mark.parametrize("kind", ["mistral", "cohere2"])
def test_a_window_far_beyond_the_checks_texts_is_kept(kind, tmp_path, settings):
    subject = harness.ModelSubject(tiny.save(tmp_path / "m", kind, sliding_window=90), settings)
    model, text = subject.runner.model("float32"), "512,48,733," * 12
    assert tiny.path_of(model) == "packed"
    found = subject.forward([text], candidates=NUMBERS).probabilities[0, list(map(int, OPTIONS))]
    np.testing.assert_allclose(found, tiny.brute_force(model, text, OPTIONS, ","), rtol=2e-3)


@pytest.mark.parametrize(
    ("kind", "changes", "path"),
    [
        ("gpt_neo", {"window_size": 256}, "forked"),  # its attention applies the window itself
        ("llama4_text", {"attention_chunk_size": 1000}, "forked"),
        ("gpt_neox", {"dtype": "bfloat16"}, "packed"),
        ("mpt", {"dtype": "bfloat16"}, "forked"),
        ("jamba", {"dtype": "bfloat16", "initializer_range": 0.02}, "stepped"),
    ],
)
def test_the_path_does_not_rest_on_what_a_short_text_shows(kind, changes, path, tmp_path):
    settings = harness.Settings(device="cpu", dtype=changes.get("dtype", "auto"))
    assert tiny.path_of(harness.load_model(tiny.save(tmp_path, kind, **changes), settings)) == path


@pytest.mark.parametrize("kind", ["llama", "bloom", "lfm2", "rwkv", "bamba", "minimax"])
def test_a_text_is_run_once_and_its_continuations_in_batches(kind, subjects):
    subject, passes = subjects(kind), []
    subject.forward(["1,"], candidates=NUMBERS)  # gets the checks done
    prompt = harness.Prompt("123," * 20, marks={"commas": [40, 60, 80]})
    block = subject.runner.model("float32").blocks[0]
    with block.register_forward_pre_hook(lambda _, args: passes.append(args[0][..., 0].numel())):
        subject.forward([prompt], candidates=NUMBERS, read_at="commas")
    tokens_a_node = 4 if kind == "rwkv" else 1  # it cannot take one token at a time
    assert sum(passes) <= 81 + 3 * tokens_a_node * subject.reading_cost(NUMBERS, ",")
    assert len(passes) <= 15


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_model_that_mixes_its_rows_in_a_step_takes_no_steps(dtype, tmp_path):
    from refute.harness.inference.fork_checks import can_continue, can_step

    model = harness.load_model(tiny.save(tmp_path, "rwkv"), harness.Settings(dtype=dtype))
    assert can_continue(model) and not can_step(model)


@pytest.mark.parametrize("kind", ["bamba", "qwen3_5_text"])
def test_short_chunks_give_the_states_of_the_models_own_and_leave_no_trace(kind, settings):
    from transformers import AutoModelForCausalLM

    from refute.harness.models.live import fingerprint, is_altered

    module, texts = AutoModelForCausalLM.from_pretrained(tiny.save("m", kind)), ["a", CONTEXT * 9]
    expected, before = tiny.last_states(module, texts, 2), fingerprint(module)
    subject = harness.ModelSubject(module, settings, tokenizer=tiny.tokenizer())
    np.testing.assert_allclose(subject.states(texts)[2], expected, atol=2e-4, rtol=1e-4)
    assert fingerprint(module) == before and not is_altered(module)
