"""Budgets for weights: under a job's or a container's limit, on Apple silicon, and for controls."""

from dataclasses import replace

import numpy as np
import pytest

import tiny
from refute.harness import ModelSubject, Settings
from refute.harness.models import memory

GB = 10**9


@pytest.fixture(autouse=True)
def groups(tmp_path, monkeypatch):
    """A stand-in for the system's control groups, with no limit in it yet."""
    for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE"):
        monkeypatch.delenv(f"SLURM_{name}", raising=False)
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write


@pytest.mark.parametrize(
    "files",
    [
        {"cgroup": "0::/", "memory.max": 8 * GB, "memory.stat": f"anon {GB}\nfile {5 * GB}"},
        {"cgroup": "0::/job/step", "job/memory.max": 8 * GB, "job/memory.stat": f"anon {GB}"}
        | {"job/step/memory.max": "max", "job/step/memory.stat": "anon 0"},
        {"cgroup": "3:cpu,cpuacct:/a\n2:memory:/docker/a", "memory/memory.stat": f"total_rss {GB}"}
        | {"memory/memory.limit_in_bytes": 8 * GB},
    ],
    ids=["container", "job", "version 1"],
)
def test_a_control_group_limits_the_host(files, groups):
    assert memory.within_limits(500 * GB) == 500 * GB
    groups(files)
    assert (memory.within_limits(500 * GB), memory.within_limits(GB)) == (7 * GB, GB)


def test_slurm_limits_the_host(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")  # all of it
    assert memory.within_limits(500 * GB) == 500 * GB
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "1024")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4")
    assert memory.within_limits(500 * GB) == 4 * 2**30


def test_a_model_over_the_limit_is_offloaded_unasked(groups, llama, settings):
    groups({"cgroup": "0::/", "memory.max": 130_000, "memory.stat": "anon 0"})
    assert ModelSubject(llama, settings).runner.model("float32").offloaded


@pytest.mark.parametrize(
    ("free", "device", "budgets"),
    [({"mps": GB}, "cpu", ["cpu"]), ({"mps": GB}, "mps", ["mps"]), ({0: GB}, "cuda:0", [0])],
)
def test_memory_that_a_gpu_shares_with_the_host_counts_once(free, device, budgets, monkeypatch):
    import torch

    from refute.harness.models import placement

    monkeypatch.setattr(placement, "get_max_memory", lambda: free)
    options, _ = placement.Room(Settings(), torch.device(device)).place("m", 0.9 * GB, "float32")
    assert options["max_memory"] == dict.fromkeys(budgets, 0.85 * GB)


@pytest.mark.parametrize("kind", ["gpt2", "mixtral"])  # tied embeddings, and fused experts
def test_an_untrained_control_has_the_same_weights_within_a_budget(kind, settings):
    folder, texts = tiny.save("m", kind), ["a b", "Vega"]
    expected = ModelSubject(folder, settings, trained=False).states(texts)[3]
    small = replace(settings, max_memory="130KB", recapture=True)
    subject = ModelSubject(folder, small, trained=False)
    np.testing.assert_allclose(subject.states(texts)[3], expected, atol=1e-4)
    assert subject.runner.model("float32").offloaded


def test_a_rerun_that_fails_leaves_the_headline(small_sky, refute, monkeypatch):
    from refute.harness import RefuteError
    from refute.harness.backend import hardware
    from refute.harness.models import loading

    def no_room_when_wider(checkpoint, settings, real=loading.load_model):
        if settings.dtype == "float32":
            raise RefuteError("There is no room.")
        return real(checkpoint, settings)

    monkeypatch.setattr("refute.harness.inference.runner.load_model", no_room_when_wider)
    monkeypatch.setattr(hardware, "is_fast_in", lambda *_: True)
    folder = tiny.save("m", dtype="bfloat16")
    run = refute("run", f"--model={folder}", *small_sky, "-k", "test_r2", "--fragility")
    (result,) = run.headlines
    assert result["verdict"] != "error"
    assert [name for name, r in result["fragility"].items() if r["verdict"] == "error"] == ["dtype"]
    assert "could not be rerun with the model run in float32: There is no room." in run.output
