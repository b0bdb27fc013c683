"""The activation cache: what is a hit, and what happens when things go wrong."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import tiny
from refute.harness import ModelSubject
from refute.harness.cache import store as cache_module
from refute.harness.cache.store import ActivationCache

TEXTS = [f"{n} is a prompt with nothing to share" for n in range(120)]
KEY = "0123456789" * 4


def files(settings):
    return sorted(ActivationCache(settings.activation_cache).folder.glob("*.safetensors"))


@given(arrays(st.sampled_from(["f4", "f2", "i4", "?"]), array_shapes(min_side=0)))
def test_any_array_survives_the_disk(array):
    with TemporaryDirectory() as folder:
        ActivationCache(Path(folder)).write(KEY, {"a": array.T}, {})
        np.testing.assert_array_equal(
            ActivationCache(Path(folder)).read(KEY, "a"), array.T, strict=True
        )


def test_values_beyond_float16_survive(tmp_path):
    ActivationCache(tmp_path).write(KEY, {"a": np.array([1e5], ml_dtypes.bfloat16)}, {})
    assert float(ActivationCache(tmp_path).read(KEY, "a")[0]) == pytest.approx(1e5, rel=0.01)


def test_a_second_run_loads_no_weights(llama, settings, loads):
    first, second = (ModelSubject(str(llama), settings).states(TEXTS)[2] for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert loads == ["tiny-llama"]
    assert len(files(settings)) == 4  # one a layer, and no pieces left over


def test_whatever_decides_the_states_is_in_the_key(tmp_path, settings, loads, monkeypatch):
    folder = str(tiny.save(tmp_path / "m"))

    def misses(request, **changes):
        before = len(loads)
        request(ModelSubject(folder, replace(settings, **changes)))
        return len(loads) > before

    def capture(subject):
        subject.states(["a"])

    for request in (capture, lambda s: s.states(["b"]), lambda s: s.states(["a"], chat=True)):
        assert misses(request)
    assert not misses(capture, seed=5, device="auto")
    assert misses(capture, dtype="bfloat16")
    assert misses(capture, recapture=True)
    tiny.save(folder, seed=1)
    assert misses(capture)
    for name in ("_TRANSFORMERS", "CAPTURE_VERSION"):
        monkeypatch.setattr(f"refute.harness.inference.runner.{name}", "another")
        assert misses(capture)


def test_a_machine_slow_in_half_precision_reads_what_a_fast_one_captured(
    tmp_path, settings, loads, monkeypatch
):
    folder = str(tiny.save(tmp_path / "m", dtype="bfloat16"))
    ModelSubject(folder, replace(settings, dtype="bfloat16")).states(["a"])
    monkeypatch.setattr("torch.cpu.get_capabilities", dict)
    laptop = ModelSubject(folder, settings)
    laptop.states(["a"])
    assert (len(loads), laptop.provenance["dtype"]) == (1, "bfloat16")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data, other: data[: len(data) // 2],
        lambda data, other: b"",
        lambda data, other: data[:-3] + b"\x01\x02\x03",
        lambda data, other: data.replace(b'"F32"', b'"I32"'),
        lambda data, other: data.replace(b'"device"', b'"devize"'),
        lambda data, other: other,
    ],
    ids=["truncated", "emptied", "altered", "retyped", "relabelled", "swapped"],
)
@pytest.mark.parametrize("memory", [None, "100KB"])
def test_a_damaged_file_is_captured_again(damage, memory, llama, settings):
    settings = replace(settings, max_memory=memory)
    expected = [ModelSubject(str(llama), settings).states(TEXTS)[layer] for layer in range(4)]
    victim, other = files(settings)[:2]
    victim.write_bytes(damage(victim.read_bytes(), other.read_bytes()))
    states = ModelSubject(str(llama), settings).states(TEXTS)
    np.testing.assert_array_equal([states[layer] for layer in range(4)], expected)
    assert len(files(settings)) == 4


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_cache_that_cannot_be_written_loses_nothing(code, llama, settings, monkeypatch, capsys):
    kept = ModelSubject(str(llama), settings).states(TEXTS[:60])[3]
    before = files(settings)

    def refuse(tensors, path, metadata):
        path.write_bytes(b"half")
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(cache_module, "save_file", refuse)
    subject = ModelSubject(str(llama), settings)
    np.testing.assert_allclose(subject.states(TEXTS)[3][:60], kept, atol=1e-4)
    np.testing.assert_array_equal(subject.states(TEXTS[:60])[3], kept)
    assert files(settings) == before
    assert not list(before[0].parent.glob("*.tmp"))
    assert capsys.readouterr().err.count("cannot write to the cache") == 1


def test_two_runs_on_one_cache_capture_once(llama, settings, loads):
    subjects = [ModelSubject(str(llama), settings) for _ in range(2)]
    for subject in subjects:
        assert subject.runner.tokenizer
    with ThreadPoolExecutor() as pool:
        found = list(pool.map(lambda subject: subject.states(TEXTS)[3], subjects))
    np.testing.assert_array_equal(*found)
    assert len(loads) == 1


KILLED = """
import os, signal, sys
from refute.harness import ModelSubject, Settings
from refute.harness.cache import store
real, writes = store.save_file, []
def dying(tensors, path, metadata):
    writes.append(path)
    if len(writes) == int(os.environ["FATAL_WRITE"]):
        path.write_bytes(b"half a file")
        os.kill(os.getpid(), signal.SIGKILL)
    real(tensors, path, metadata)
store.save_file = dying
ModelSubject(sys.argv[1], Settings(device="cpu", max_memory=sys.argv[2])).states(sys.argv[3:])
"""


@pytest.mark.parametrize(("memory", "write"), [("1GB", "5"), ("100KB", "5"), ("100KB", "10")])
def test_a_capture_killed_during_a_write_resumes(memory, write, llama, settings, tmp_path):
    """Offloaded, the fifth write is between blocks, and the tenth is of a finished layer."""
    command = [sys.executable, "-c", KILLED, llama, memory, *TEXTS]
    assert subprocess.run(command, env=os.environ | {"FATAL_WRITE": write}).returncode == -9
    work = []
    for cache in (settings.activation_cache, tmp_path / "fresh"):
        subject = ModelSubject(
            str(llama), replace(settings, max_memory=memory, activation_cache=cache)
        )
        tokens = []
        mlp = subject.runner.model("float32").blocks[0].mlp
        mlp.register_forward_hook(lambda *call, tokens=tokens: tokens.append(call[-1].numel()))
        work.append((subject.states(TEXTS)[3], sum(tokens)))
    np.testing.assert_array_equal(work[0][0], work[1][0])
    assert work[0][1] < work[1][1] / 2
    assert len(files(settings)) == 4


def test_ls_and_prune_touch_only_the_caches_own_files(llama, settings, refute):
    ModelSubject(str(llama), settings).states(TEXTS)
    folder = files(settings)[0].parent
    (folder / f"{KEY}.safetensors").write_text("damaged")
    theirs = [folder / "model.safetensors", folder.parent / f"{KEY}.safetensors"]
    for path in theirs:
        path.write_text("not ours")
    assert "states      tiny-llama" in refute("cache", "ls").output
    assert "in 1 files" in refute("cache", "prune").output
    assert "in 0 files" in refute("cache", "prune", "--model=other").output
    assert "in 0 files" in refute("cache", "prune", "--older-than=1").output
    refute("cache", "prune", "--all")
    assert list(folder.iterdir()) == theirs[:1]
    assert [path.read_text() for path in theirs] == ["not ours"] * 2


@pytest.mark.hub
def test_a_warm_cache_works_offline(settings, loads, monkeypatch):
    name = "HuggingFaceTB/SmolLM2-135M"
    expected = ModelSubject(name, settings).states(["Vega is near"])[30]
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    np.testing.assert_array_equal(
        ModelSubject(name, settings).states(["Vega is near"])[30], expected
    )
    assert len(loads) == 1
