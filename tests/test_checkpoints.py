"""Folders and adapters as people save them: the states of a plain forward pass, or one line."""

import json
import os

import numpy as np
import pytest

import tiny
from refute import harness
from refute.harness import ModelSubject, RefuteError, Settings

TEXTS = ["Hi", "The star next to Sirius", "The star next to Vega, and then many more words"]
UP = "model.layers.1.mlp.up_proj"


def stock(folder):
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(folder)


def assert_states_of(module, folder, **options):
    found = ModelSubject(str(folder), Settings(device="cpu", **options)).states(TEXTS)[2]
    np.testing.assert_allclose(found, tiny.last_states(module, TEXTS, 2), atol=2e-4, rtol=1e-4)


def assert_refused(folder, cause):
    with pytest.raises(RefuteError, match=cause) as refusal:
        ModelSubject(str(folder), Settings(device="cpu")).states(TEXTS)
    assert "\n" not in str(refusal.value)
    assert str(folder.parent) not in str(refusal.value)


def rewrite(path, change):
    from safetensors.numpy import load_file, save_file

    save_file(change(load_file(path)), path)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def folder(tmp_path):
    return tiny.save(tmp_path / "m")


@pytest.mark.parametrize(
    ("old", "new", "memory"),
    [
        ("", "_orig_mod.", None),
        ("", "module.", "130KB"),
        ("", "module._orig_mod.", None),
        ("mlp.", "mlp._checkpoint_wrapped_module._orig_mod.", None),
    ],
)
@pytest.mark.parametrize("kind", ["llama", "qwen3_moe"])
def test_names_from_a_training_wrapper_load(kind, old, new, memory, tmp_path):
    folder = tiny.save(tmp_path / "m", kind)
    plain = stock(tiny.save(tmp_path / "plain", kind))
    rewrite(
        folder / "model.safetensors", lambda t: {k.replace(old, new, 1): v for k, v in t.items()}
    )
    assert_states_of(plain, folder, max_memory=memory)


@pytest.mark.parametrize(
    ("name", "shape", "cause"),
    [
        (f"{UP}.bias", 48, "up_proj.bias, for which"),
        (f"{UP}.lora_A.weight", (4, 32), "lora_A"),
        ("model.layers.3.mlp.up_proj.weight", (48, 32), r"layers\.3"),
        ("steering", 32, "steering"),
        (f"{UP}.weight", 0, r"shape \[0\].*\[48, 32\]"),
        ("model.embed_tokens.weight", (300, 32), "embed_tokens.*shape"),
    ],
)
def test_an_unused_or_misshapen_tensor_is_refused(name, shape, cause, folder):
    rewrite(folder / "model.safetensors", lambda t: t | {name: np.ones(shape, np.float32)})
    assert_refused(folder, cause)


def test_a_misshapen_expert_is_refused(tmp_path):
    folder, name = tiny.save(tmp_path / "m", "qwen3_moe"), "model.layers.0.mlp.experts.1.up_proj"
    rewrite(folder / "model.safetensors", lambda t: t | {f"{name}.weight": np.ones(0, np.float32)})
    assert_refused(folder, "would not load|shape")


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("gpt2", ["transformer.h.0.attn.bias", "transformer.h.0.attn.masked_bias"]),
        ("gpt_neox", [f"gpt_neox.layers.0.attention.{n}" for n in ("bias", "rotary_emb.inv_freq")]),
        ("llama", ["v_head.summary.weight", "mtp.fc.weight", "vision_tower.patches.weight"]),
        ("glm4_moe", ["model.layers.3.eh_proj.weight"]),
    ],
)
def test_harmless_leftover_tensors_load(kind, names, tmp_path):
    plain, folder = stock(tiny.save(tmp_path / "plain", kind)), tiny.save(tmp_path / "m", kind)
    rewrite(folder / "model.safetensors", lambda t: t | {n: np.ones(2, np.float32) for n in names})
    edit(folder / "config.json", num_nextn_predict_layers=1)
    assert_states_of(plain, folder)


def test_weights_left_beside_new_shards_are_refused_until_they_are_deleted(folder, tmp_path):
    new = stock(tiny.save(tmp_path / "new", seed=1))
    new.save_pretrained(folder, max_shard_size="40KB")
    assert_refused(folder, "two sets of weights")
    (folder / "model.safetensors").unlink()
    assert_states_of(new, folder)


def test_shards_states_under_the_plain_key_count_only_if_the_folder_is_older(
    folder, settings, loads, monkeypatch
):
    from refute.harness.inference.runner import Runner

    stock(folder).save_pretrained(folder, max_shard_size="40KB")
    (folder / "model.safetensors").unlink()
    os.utime(folder, (0, 0))
    with monkeypatch.context() as patch:
        patch.setattr(Runner, "_marks", lambda _: [])
        ModelSubject(str(folder), settings).states(TEXTS)
    ModelSubject(str(folder), settings).states(TEXTS)
    assert len(loads) == 1
    os.utime(folder, (2**32, 2**32))
    for _ in range(2):
        ModelSubject(str(folder), settings).states(TEXTS)
    assert len(loads) == 2


def test_weights_saved_after_the_hash_do_not_run_under_it(folder, settings):
    subject = ModelSubject(str(folder), settings)
    assert subject.revision
    tiny.save(folder, seed=1)
    with pytest.raises(RefuteError, match="changed while"):
        subject.states(TEXTS)


def test_an_index_whose_shards_are_gone_is_ignored(folder):
    index = {"metadata": {}, "weight_map": {UP: "model-00001-of-00002.safetensors"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    assert_states_of(stock(folder), folder)


def test_the_file_that_the_config_names_is_the_one_that_is_hashed(folder, tmp_path):
    edit(folder / "config.json", transformers_weights="best.safetensors")
    for seed in (1, 2):
        other = tiny.save(tmp_path / str(seed), seed=seed)
        (folder / "best.safetensors").write_bytes((other / "model.safetensors").read_bytes())
        assert_states_of(stock(other), folder)


def pickled(folder, content, **options):
    import torch

    torch.save(content, folder / "pytorch_model.bin", **options)
    (folder / "model.safetensors").unlink()


@pytest.mark.parametrize("memory", [None, "130KB"])
def test_pickled_tensors_load(memory, folder, llama):
    plain = stock(llama)
    pickled(folder, plain.state_dict())
    assert_states_of(plain, folder, max_memory=memory)


def test_the_oldest_format_is_refused_with_a_remedy_that_works(folder, llama):
    import torch

    plain, path = stock(llama), folder / "pytorch_model.bin"
    pickled(folder, plain.state_dict(), _use_new_zipfile_serialization=False)
    assert_refused(folder, "the format of torch 1.5")
    torch.save(torch.load(path, weights_only=False), path)
    assert_states_of(plain, folder)


def test_pickled_tensors_load_from_the_hub(folder, llama, monkeypatch):
    plain, fetched = stock(llama), []
    pickled(folder, plain.state_dict())
    remote = (folder / "pytorch_model.bin").rename(folder.parent / "remote")

    def download(repo, commit, names):
        fetched.extend(names)
        remote.rename(folder / names[0])

    monkeypatch.setattr("refute.harness.models.checkpoints.fetch_metadata", lambda *_: folder)
    monkeypatch.setattr(
        "refute.harness.models.checkpoints.list_files",
        lambda *_: {"pytorch_model.bin", "tf_model.h5"},
    )
    monkeypatch.setattr("refute.harness.models.checkpoints.fetch_weights", download)
    assert_states_of(plain, "someone/model")
    assert fetched == ["pytorch_model.bin"]


def test_a_pickle_that_holds_other_objects_is_refused_and_not_run(folder, llama):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(folder / "ran"),)

    pickled(folder, stock(llama).state_dict() | {"extra": Call()})
    assert_refused(folder, "not a plain dictionary of tensors")
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.json", "{", "config.json"),
        ("config.json", "[1]", "config.json"),
        ("config.json", '{"model_type": "llama", "num_hidden_layers": "3"}', "config.json"),
        ("config.json", '{"model_type": "new", "num_hidden_layers": 3}', "config.json"),
        ("config.json", '{"model_type": "t5"}', "not a decoder-only"),
        ("config.json", '{"model_type": "vit"}', "not a decoder-only"),
        ("tokenizer.json", "{}", "no usable tokenizer"),
        ("tokenizer_config.json", "{", "no usable tokenizer"),
        ("model.safetensors", "version https://git-lfs", "damaged"),
    ],
)
def test_a_damaged_or_foreign_file_gives_one_line(name, content, cause, folder):
    (folder / name).write_text(content)
    assert_refused(folder, cause)


def test_a_token_without_an_embedding_is_refused(folder):
    words = tiny.tokenizer()
    words.add_tokens(["Sirius"])
    words.save_pretrained(folder)
    assert_refused(folder, "resize_token_embeddings")


def test_a_rope_that_switches_with_length_sees_each_long_prompt_alone(tmp_path):
    from refute.harness.inference.activations import can_pack

    rope = {"rope_type": "longrope", "original_max_position_embeddings": 30, "rope_theta": 1e4}
    rope |= {"short_factor": [1.0] * 4, "long_factor": [8.0] * 4, "factor": 2.0}
    folder = tiny.save(tmp_path / "m", rope_parameters=rope)
    assert_states_of(stock(folder), folder)
    model = harness.load_model(folder)
    assert (can_pack(model, 30), can_pack(model, 31)) == (True, False)
    short = ["a" * 29, "a" * 20 + "b"]
    expected = tiny.last_states(stock(folder), short, 2)
    np.testing.assert_allclose(harness.capture(model, short)[2], expected, atol=1e-4)
    prompt = harness.Template.parse("a long X" + ", and so on" * 9).prompt("b")
    tiny.assert_slot_is_read_in_the_whole_prompt(
        harness.ModelSubject(folder), stock(folder), prompt
    )


def saved(module, folder):
    module.save_pretrained(folder)
    tiny.tokenizer().save_pretrained(folder)
    return folder


def test_a_wrapper_that_is_not_listed_as_causal_loads(tmp_path):
    from transformers import Mistral3Config, Mistral3ForConditionalGeneration

    text = tiny.ARCHITECTURES["mistral"] | {"model_type": "mistral", "vocab_size": 300}
    vision = {"num_hidden_layers": 3, "hidden_size": 16, "num_attention_heads": 2}
    config = Mistral3Config(text_config=text, vision_config=vision | {"intermediate_size": 16})
    module = Mistral3ForConditionalGeneration(config)
    assert_states_of(module, saved(module, tmp_path / "m"))


@pytest.mark.parametrize(
    ("kind", "changes", "cause"),
    [
        ("bert", {}, "not a causal"),
        ("gemma3_text", {"use_bidirectional_attention": True}, "not a causal"),
        ("llama", {"is_causal": False}, "not a causal"),
        (
            "gemma3n_text",
            {"num_kv_shared_layers": 0, "vocab_size_per_layer_input": 300},
            "several residual streams",
        ),
    ],
)
def test_a_model_without_one_causal_stream_is_refused(kind, changes, cause, tmp_path):
    from transformers import AutoConfig, AutoModelForCausalLM

    from refute.harness.models.configs import is_ordinary

    config = AutoConfig.for_model(kind, **tiny.ARCHITECTURES["llama"], vocab_size=300, **changes)
    assert_refused(saved(AutoModelForCausalLM.from_config(config), tmp_path / "m"), cause)
    assert not is_ordinary(config.to_dict())


def test_no_kernel_is_fetched_from_the_hub_unasked(folder, settings, monkeypatch):
    from transformers import PreTrainedModel
    from transformers.integrations import hub_kernels

    plain, asked = stock(folder), []
    monkeypatch.setattr(hub_kernels, "get_kernel_hub", lambda *a, **_: asked.append(a), False)
    monkeypatch.setattr(PreTrainedModel, "set_use_kernels", lambda _, use, *a: asked.append(use))
    edit(folder / "config.json", attn_implementation="someone/attention")
    assert_states_of(plain, folder)
    assert asked == [False]
    job = ModelSubject(str(folder), settings).runner.job("test", [0], "auto")
    with pytest.raises(RefuteError, match="--trust-remote-code"):
        job.complete(lambda *_: hub_kernels.get_kernel("someone/kernel"))
    assert asked == [False, False]


@pytest.mark.parametrize("kind", ["llama", "gpt_oss"], ids=["fp8", "mxfp4"])
@pytest.mark.parametrize("memory", [None, "250KB"])
def test_quantised_weights_are_expanded_and_need_no_kernel(kind, memory):
    assert_states_of(*tiny.save_quantised("m", kind), max_memory=memory)


def adapter(base, folder, kind, rows=None, **options):
    import peft
    import torch

    module = stock(base)
    if rows:
        module.resize_token_embeddings(rows, mean_resizing=False)
    tuned = peft.get_peft_model(module, getattr(peft, kind)(task_type="CAUSAL_LM", **options))
    with torch.no_grad():
        for weight in filter(lambda weight: weight.requires_grad, tuned.parameters()):
            weight.add_(0.2 * torch.randn_like(weight))
    tuned.save_pretrained(folder)
    return tuned


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("LoraConfig", {"target_modules": ["q_proj", "embed_tokens", "lm_head"]}),
        ("LoraConfig", {"use_dora": True}),
        ("LoraConfig", {"modules_to_save": ["embed_tokens", "input_layernorm"]}),
        ("LoraConfig", {"trainable_token_indices": list(range(60, 90))}),
        ("LoraConfig", {"rows": 264}),
        ("LoraConfig", {"rows": 264, "modules_to_save": ["embed_tokens", "lm_head"]}),
        ("LoraConfig", {"rows": 264, "target_modules": ["embed_tokens", "lm_head"]}),
        ("IA3Config", {}),
    ],
)
def test_an_adapter_gives_pefts_states(kind, options, llama, tmp_path):
    assert_states_of(adapter(llama, tmp_path / "a", kind, **options), tmp_path / "a")


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("PromptTuningConfig", {"num_virtual_tokens": 2}),
        ("PrefixTuningConfig", {"num_virtual_tokens": 2}),
        ("LoraConfig", {"alora_invocation_tokens": [5]}),
    ],
)
def test_an_adapter_that_acts_on_the_prompt_is_refused(kind, options, llama, tmp_path):
    adapter(llama, tmp_path / "a", kind, **options)
    assert_refused(tmp_path / "a", "acts on the prompt")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"target_modules": ["q_proj"]}, "v_proj.*no place"),
        ({"target_modules": ["q_proj", "v_proj", "up_proj"]}, "lacks.*up_proj"),
        ({"modules_to_save": ["input_layernorm"]}, "input_layernorm"),
        ({"r": 2}, "does not fit"),
        ({"base_model_name_or_path": "/moved/base"}, "base_model_name_or_path.*not found"),
        ({"base_model_name_or_path": "a"}, "holds an adapter"),
    ],
)
def test_an_adapter_that_does_not_fit_is_refused(changes, cause, llama, tmp_path):
    adapter(llama, tmp_path / "a", "LoraConfig")
    edit(tmp_path / "a/adapter_config.json", **changes)
    assert_refused(tmp_path / "a", cause)
