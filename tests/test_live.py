"""A model that is already in memory: right states, a key that follows it, and no trace left."""

from dataclasses import replace

import numpy as np
import pytest

import tiny
from refute.harness import ModelSubject, RefuteError, Settings, Template
from refute.harness.cache.store import ActivationCache

TEXTS = [f"a long beginning, then {a} and {'b' * b}" for a in range(20) for b in range(20)]
FEW = TEXTS[::90]


def has_changed(runner):
    before = runner.revision
    runner.refresh()
    return runner.revision != before


@pytest.fixture
def module(llama):
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(llama, attention_dropout=0.5).train()


def live(module, words=None, settings=None, trained=True):
    from refute.harness.inference.live_runner import LiveRunner

    settings = settings or Settings()
    cache = ActivationCache(settings.activation_cache)
    return LiveRunner(module, words or tiny.tokenizer(), settings, cache, trained)


def job_for(runner, texts):
    from refute.harness.inference.recording import record

    prompts = runner.tokenizer.encode(texts)
    job = runner.job("states", [[prompts, layer] for layer in range(4)], runner.settings.dtype)
    return job, lambda model, job: record(model, job, prompts)


def states(runner, texts=FEW):
    job, fill = job_for(runner, texts)
    return job.read(fill)[2]["states"]


def assert_follows(runner, module):
    np.testing.assert_allclose(states(runner), tiny.last_states(module, FEW, 2), atol=2e-4)


def snapshot(module, words):
    parts = [
        {name: dict(v) if isinstance(v, dict) else v for name, v in vars(part).items()}
        for part in module.modules()
    ]
    flags = [(weight.requires_grad, weight.sum().item()) for weight in module.parameters()]
    return parts, flags, dict(vars(module.config)), words.backend_tokenizer.to_str()


def test_the_module_and_tokenizer_are_left_as_they_were(module):
    import torch

    words = tiny.tokenizer()
    words(["a"], padding="max_length", truncation=True, max_length=8)
    module.model.layers[0].eval().requires_grad_(False)
    before, runner = snapshot(module, words), live(module, words)
    found = states(runner, TEXTS)
    with pytest.raises(ZeroDivisionError):
        runner.job("test", [0], "auto").complete(lambda *_: 1 / 0)
    runner.release()
    assert snapshot(module, words) == before
    np.testing.assert_allclose(found[::90], tiny.last_states(module, FEW, 2), atol=2e-4)
    module(torch.tensor([[1, 2]])).logits.sum().backward()
    assert module.lm_head.weight.grad.any()


def test_the_same_weights_are_a_hit_and_changed_ones_a_miss(module):
    runner = live(module)
    assert_follows(runner, module)
    assert not has_changed(runner)
    assert not job_for(live(module.eval()), FEW)[0].missing
    weight = module.model.layers[0].mlp.up_proj.weight.data
    for change in (weight.neg_, lambda: weight.copy_(weight.flip(1)), lambda: weight[3, 4].add_(1)):
        change()
        assert has_changed(runner)
        assert_follows(runner, module)
    module.model.layers[0].input_layernorm.variance_epsilon = 0.5
    assert_follows(runner, module)


def test_lost_states_are_not_made_again_from_other_weights(module):
    job, fill = job_for(live(module), FEW)
    module.lm_head.weight.data += 1
    with pytest.raises(RefuteError, match="has changed"):
        job.complete(fill)


@pytest.mark.parametrize("how", ["hook", "patch"])
def test_a_users_hook_or_patch_acts_and_never_meets_the_plain_key(how, module):
    runner, mlp, strength = live(module), module.model.layers[0].mlp, [0]
    plain, own = states(runner), mlp.forward

    def push(output):
        output[:, -1] += strength[0]
        return output

    if how == "hook":
        undo = mlp.register_forward_hook(lambda *call: push(call[-1])).remove
    else:
        mlp.forward, undo = lambda hidden: push(own(hidden)), lambda: delattr(mlp, "forward")
    for strength[0] in (1, 2):
        assert_follows(runner, module)
    subject = ModelSubject(module, tokenizer=tiny.tokenizer())
    tiny.assert_slot_is_read_in_the_whole_prompt(
        subject, module, Template.parse("X, b").prompt("a")
    )
    undo()
    assert not job_for(runner, FEW)[0].missing
    np.testing.assert_array_equal(states(runner), plain)


def test_a_peft_model_runs_with_its_adapter_on_or_off(module):
    import peft

    tuned = peft.get_peft_model(module, peft.LoraConfig(init_lora_weights=False))
    runner = live(tuned)
    assert_follows(runner, tuned)
    with tuned.disable_adapter():
        assert has_changed(runner)
        assert_follows(runner, tuned)


def test_what_cannot_be_run_is_refused(module):
    import peft

    with pytest.raises(RefuteError, match="output head"):
        live(module.model)
    with pytest.raises(RefuteError, match="tokenizer"):
        live(module, "gpt2")
    with pytest.raises(RefuteError, match="own precision"):
        states(live(module, settings=replace(Settings(), dtype="bfloat16")))
    prompt = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    with pytest.raises(RefuteError, match="acts on the prompt"):
        live(peft.get_peft_model(module, prompt))


def test_it_runs_in_its_own_precision_and_has_an_untrained_control(module):
    runner = live(module)
    assert np.abs(states(live(module, trained=False)) - states(runner)).max() > 0.1
    module.bfloat16()
    assert states(runner).dtype.name == "bfloat16"


def test_an_offloaded_module_is_read_through_its_hooks(llama, module, tmp_path):
    from transformers import AutoModelForCausalLM

    places = {"device_map": "auto", "max_memory": {"cpu": "130KB"}, "offload_folder": tmp_path}
    runner = live(AutoModelForCausalLM.from_pretrained(llama, **places))
    assert_follows(runner, module)
    assert runner.model("float32").offloaded
    assert not has_changed(runner)
