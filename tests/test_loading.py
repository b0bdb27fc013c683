"""Finding and loading checkpoints, and what is said when that fails."""

import json
import os
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

import tiny
from refute import harness
from refute.harness import ModelSubject, RefuteError
from refute.harness.models.checkpoints import Checkpoint

TEXTS = [f"a long beginning, then {a} and {b} too" for a in range(20) for b in range(20)]


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_checkpoint_with_a_tensor_removed_is_refused(tmp_path):
    from safetensors.numpy import load_file, save_file

    path = tiny.save(tmp_path) / "model.safetensors"
    tensors = load_file(path)
    del tensors["model.layers.1.mlp.up_proj.weight"]
    save_file(tensors, path)
    with pytest.raises(RefuteError, match=r"incomplete.*layers\.1\.mlp\.up_proj"):
        harness.load_model(tmp_path)


def test_quantisation_scales_that_would_be_dropped_are_refused(tmp_path):
    from safetensors.numpy import load_file, save_file

    path = tiny.save(tmp_path) / "model.safetensors"
    scale = {"model.layers.1.mlp.up_proj.weight_scale_inv": np.ones(1, np.float32)}
    save_file(load_file(path) | scale, path)
    with pytest.raises(RefuteError, match="weight_scale_inv"):
        harness.load_model(tmp_path)


def test_a_models_own_code_does_not_run_unasked(tmp_path):
    (tiny.save(tmp_path) / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit_config(tmp_path, model_type="unheard-of", auto_map=classes)
    with pytest.raises(RefuteError, match="--trust-remote-code"):
        harness.load_model(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_multimodal_wrapper_gives_its_text_blocks(tmp_path):
    from transformers import Gemma3Config, Gemma3ForConditionalGeneration

    text = tiny.ARCHITECTURES["gemma3_text"] | {"num_hidden_layers": 2, "layer_types": None}
    vision = {"num_hidden_layers": 3, "hidden_size": 16, "num_attention_heads": 2}
    vision |= {"intermediate_size": 16, "image_size": 28, "patch_size": 14}
    config = Gemma3Config(
        text_config=text | {"vocab_size": 300}, vision_config=vision, mm_tokens_per_image=4
    )
    Gemma3ForConditionalGeneration(config).save_pretrained(tmp_path)
    tiny.tokenizer().save_pretrained(tmp_path)
    assert Checkpoint.named(tmp_path).depth == 2
    assert harness.capture(harness.load_model(tmp_path), TEXTS[:5]).shape == (3, 5, 32)


def test_a_checkpoint_is_not_narrowed_even_if_its_config_says_so(tmp_path, settings):
    edit_config(tiny.save(tmp_path / "m"), dtype="bfloat16")
    subject = ModelSubject(str(tmp_path / "m"), settings)
    subject.states(["a"])
    assert subject.provenance["dtype"] == "float32"


@pytest.mark.parametrize(
    ("stored", "units", "expected"),
    [
        ("bfloat16", {"avx512_bf16": True}, "bfloat16"),
        ("bfloat16", {}, "float32"),
        ("float16", {"avx512_bf16": True}, "float32"),
        ("float32", {"amx_bf16": True}, "float32"),
    ],
)
def test_half_precision_is_widened_where_it_is_slow(stored, units, expected, monkeypatch):
    import torch

    from refute.harness.backend.hardware import default_dtype

    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: units)
    assert default_dtype(stored, torch.device("cpu")) == expected


def test_a_device_that_is_absent_is_an_error(llama):
    with pytest.raises(RefuteError, match="--device=cuda:99 is not available"):
        harness.load_model(llama, harness.Settings(device="cuda:99"))


def test_a_folder_without_a_tokenizer_can_borrow_one(tmp_path, llama, settings):
    for path in tiny.save(tmp_path / "m").glob("token*"):
        path.unlink()
    with pytest.raises(RefuteError, match="--tokenizer"):
        harness.load_model(tmp_path / "m")
    borrowed = harness.load_model(tmp_path / "m", replace(settings, tokenizer=str(llama)))
    expected = harness.capture(harness.load_model(llama, settings), ["a b"])
    np.testing.assert_array_equal(harness.capture(borrowed, ["a b"]), expected)


def test_a_lora_adapter_changes_its_base_as_peft_does(tmp_path, llama, settings):
    import peft
    import torch
    from transformers import AutoModelForCausalLM

    config = peft.LoraConfig(target_modules=["up_proj"], init_lora_weights=False)
    tuned = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(llama), config)
    tuned.save_pretrained(tmp_path / "adapter")
    subject, base = (ModelSubject(str(path), settings) for path in (tmp_path / "adapter", llama))
    ids = torch.tensor(subject.runner.tokenizer.encode(["a b"]))
    expected = tuned(ids, output_hidden_states=True).hidden_states[2][:, -1].detach()
    np.testing.assert_allclose(subject.states(["a b"])[2], expected, atol=1e-4)
    assert np.abs(base.states(["a b"])[2] - expected.numpy()).max() > 0.01


@pytest.mark.parametrize("kind", ["llama", "mixtral", "gpt_oss", "gpt2", "gptj", "bloom"])
def test_offloaded_weights_give_the_same_states(kind, tmp_path, settings):
    folder = str(tiny.save(tmp_path / "m", kind))
    expected = ModelSubject(folder, settings).states(TEXTS)[3]
    subject = ModelSubject(folder, replace(settings, max_memory="130KB", recapture=True))
    np.testing.assert_allclose(subject.states(TEXTS)[3], expected, atol=1e-4)
    assert subject.runner.model("float32").offloaded


def test_an_offloaded_block_is_read_once_for_all_batches(llama, settings, monkeypatch):
    from accelerate.utils import OffloadedWeightsLoader

    from refute.harness.inference.activations import plan

    subject = ModelSubject(str(llama), replace(settings, max_memory="100KB"))
    model = subject.runner.model("float32")
    assert len(plan(model, model.tokenizer.encode(TEXTS))) > 1
    reads, real = [], OffloadedWeightsLoader.__getitem__
    monkeypatch.setattr(
        OffloadedWeightsLoader, "__getitem__", lambda s, k: reads.append(k) or real(s, k)
    )
    subject.states(TEXTS)
    assert reads.count("model.layers.2.mlp.up_proj.weight") == 1


def test_many_prompts_go_through_offloaded_blocks_in_passes(llama, settings, monkeypatch):
    from refute.harness.inference import blockwise

    expected = harness.capture(harness.load_model(llama, settings), TEXTS)
    held, real = [], blockwise._advance

    def watched(model, index, streams, calls):
        held.append(sum(stream.nbytes for stream in streams))
        real(model, index, streams, calls)

    monkeypatch.setattr(blockwise, "_advance", watched)
    monkeypatch.setattr(blockwise, "_STREAM", 200_000)
    subject = ModelSubject(str(llama), replace(settings, max_memory="100KB"))
    states = subject.states(TEXTS)
    np.testing.assert_allclose([states[layer] for layer in range(4)], expected, atol=1e-3)
    assert len(held) > 3
    assert max(held) < 300_000
    assert len(list(subject.runner.cache.folder.glob("*.safetensors"))) == 4


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401)
        self.send_header("X-Error-Code", "GatedRepo" if "gated" in self.path else "RepoNotFound")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("name", "online", "advice"),
    [
        ("HuggingFaceTB/SmolLM2-1.7b-", True, "neither a folder nor"),
        ("HuggingFaceTB/SmolLM-1.7B", True, "Did you mean HuggingFaceTB/SmolLM2-1.7B?"),
        ("someone/gated", True, "is gated: accept its terms"),
        ("HuggingFaceTB/SmolLM2-1.7B", False, "cannot be reached"),
    ],
)
def test_a_model_that_cannot_be_fetched_gives_one_message(name, online, advice, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        if online:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        else:
            server.server_close()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        hub |= {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "0", "NO_PROXY": "127.0.0.1"}
        command = [sys.executable, "-m", "refute.fixtures.cli", "run", "-k", "sphere", "-rN"]
        run = subprocess.run(
            [*command, f"--model={name}"], env=os.environ | hub, capture_output=True, text=True
        )
        if online:
            server.shutdown()
    assert run.returncode == 1
    assert run.stdout.count(advice) == 1
    assert "Traceback" not in run.stdout + run.stderr
