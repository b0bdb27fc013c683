"""What must work on GPUs: real ones where torch sees any, and pretend ones otherwise.

test_gpu_path.py runs this file in a process of its own.
"""

import csv
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch

import tiny
from pretend_gpus import pretend_gpus
from refute import harness
from refute.claims.earth.pack import CITIES, COUNTRIES
from refute.harness.cache.prune import stored
from refute.harness.cache.store import ActivationCache
from refute.harness.verdicts.discovery import packs_in

PROMPTS = [harness.Template.parse("so X is").prompt(name) for name in ("Vega", "Vela", "Io")]
PLENTY = 10**10
# Each GPU's share of the model's bytes, and then the devices that hold blocks.
SETUPS = {
    "one": ([100], {"cuda:0"}),
    "two": ([0.95, 0.95], {"cuda:0", "cuda:1"}),
    "offloaded": ([0.95], {"meta"}),
}


REAL = torch.cuda.device_count()
KINDS = list(tiny.ARCHITECTURES) if REAL else ["gemma2", "gpt_oss", "bloom", "lfm2"]
only_real = pytest.mark.skipif(not REAL, reason="it needs CUDA's own kernels or allocator")


def gpus(*free, capability=None):
    """One GPU for each count of free bytes. A real one only says that it has so few."""
    if not REAL:
        return pretend_gpus(*free, capability=capability or (9, 0))
    if len(free) > REAL or capability not in (None, torch.cuda.get_device_capability()):
        pytest.skip("this machine has other GPUs")
    return patch.multiple(
        torch.cuda, device_count=lambda: len(free), mem_get_info=lambda index: (free[index],) * 2
    )


def gpus_for(folder, setup):
    weights = (Path(folder) / "model.safetensors").stat().st_size
    return gpus(*(int(share * weights) for share in SETUPS[setup][0]))


def devices_of(model):
    return {str(weight.device) for weight in model.module.parameters()}


def subject_of(folder, trained=True, **settings):
    return harness.ModelSubject(
        folder, harness.Settings(recapture=True, **settings), trained=trained
    )


def test_the_rules_are_enforced():
    with gpus(PLENTY, PLENTY):
        first, second = (torch.ones(3, device=f"cuda:{index}") for index in (0, 1))
        assert (first[torch.tensor([1])] * 2).device == torch.device("cuda:0")
        for mistake in (
            lambda: first + second,
            lambda: first + torch.ones(3),
            lambda: second[first.long()],
            lambda: torch.ones(3)[first.long()],
            lambda: first[1:].numpy(),
        ):
            with pytest.raises((RuntimeError, TypeError)):
                mistake()


@pytest.fixture
def small_inputs(small_sky, monkeypatch):
    """Options under which every pack runs, offline and in seconds."""
    monkeypatch.setattr("refute.claims.beliefs.field._EPOCHS", 2)
    with Path("places.csv").open("w", encoding="utf-8", newline="") as file:
        rows = zip(CITIES.names, COUNTRIES, CITIES.latitude, CITIES.longitude - 180, strict=True)
        csv.writer(file).writerows([["name", "country", "latitude", "longitude"], *list(rows)[::4]])
    Path("items.csv").write_text("name,size\n" + "".join(f"no{n}x,{n}\n" for n in range(12)))
    return [*small_sky, "--places=places.csv", "--items=items.csv", "--shape=line:size"]


@pytest.mark.parametrize("setup", SETUPS)
def test_every_pack(setup, small_inputs, refute, monkeypatch, tmp_path_factory):
    from refute.harness.models import loading

    # Analyses use one GPU wherever the weights are, so those of the first setup serve the others.
    cache = ActivationCache(tmp_path_factory.getbasetemp() / "every-pack")
    monkeypatch.setenv("REFUTE_CACHE", str(cache.folder.parent))
    assert all(file.delete() for file in stored(cache.folder) if file.kind != "derived")
    folder, models = tiny.save("m", numbers=True, max_position_embeddings=330), []
    real = loading.load_model
    monkeypatch.setattr(
        "refute.harness.inference.runner.load_model",
        lambda *a: models.append(real(*a)) or models[-1],
    )
    with gpus_for(folder, setup):
        run = refute("run", f"--model={folder}", *small_inputs, "--device=cuda", "-k", "headline")
        assert SETUPS[setup][1] <= devices_of(models[0])
    assert {r["claim"]: r["reason"] for r in run.headlines if r["verdict"] == "error"} == {}
    measured = {result["claim"].partition(".")[0] for result in run.headlines if result["checks"]}
    assert measured == {pack.rpartition(".")[2] for pack in packs_in("refute.claims")}


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_call_gives_the_cpus_numbers(kind, setup):
    folder, found = tiny.save("m", kind), []
    moves = np.random.default_rng(0).standard_normal((2, 32))
    conditions = {layer: [harness.Add(layer, "slot", moves)] for layer in range(4)}
    conditions[4] = [harness.ProjectOut(3, "all", moves)]
    for device, hardware in [("cpu", nullcontext()), ("cuda", gpus_for(folder, setup))]:
        with hardware:
            subject = subject_of(folder, device=device)
            swept = subject.sweep(PROMPTS, conditions, states_at="last", candidates=[" a", " b"])
            parts = [subject.states(PROMPTS)[3], subject.unembedding(["a"])]
            parts += [
                part for o in swept.values() for part in (np.log(o.probabilities), o.states[3])
            ]
            found.append((parts, subject.answers(["Why?", "Where?"], budget=3)))
            model = subject.runner.model("float32")
            assert device == "cpu" or SETUPS[setup][1] <= devices_of(model)
    for on_cpu, on_gpu in zip(found[0][0], found[1][0], strict=True):
        np.testing.assert_allclose(on_gpu, on_cpu, atol=2e-3)
    assert found[0][1] == found[1][1]


@pytest.mark.parametrize("setup", SETUPS)
def test_an_untrained_control_keeps_to_the_budget_and_to_its_weights(setup, llama):
    expected = subject_of(llama, trained=False, device="cpu").states(PROMPTS)[3]
    with gpus_for(llama, setup):
        subject = subject_of(llama, trained=False)
        np.testing.assert_allclose(subject.states(PROMPTS)[3], expected, atol=1e-3)
        assert SETUPS[setup][1] <= devices_of(subject.runner.model("float32"))


def test_a_gpu_without_room_is_passed_over_or_refused(llama):
    with gpus(1000, PLENTY):
        assert subject_of(llama).states(PROMPTS)[3].shape == (3, 32)
        with pytest.raises(harness.RefuteError, match="no room on cuda:0"):
            subject_of(llama, device="cuda:0").states(PROMPTS)


@pytest.mark.parametrize(
    ("kind", "trusted", "capability", "setup"),
    [
        ("llama", False, (9, 0), "one"),
        ("llama", True, (8, 0), "one"),  # too old for FP8
        ("llama", True, (9, 0), "offloaded"),
        ("gpt_oss", False, (9, 0), "one"),
        ("gpt_oss", True, (9, 0), "offloaded"),
    ],
)
def test_quantised_weights_are_widened_and_budgeted_as_such(
    kind, trusted, capability, setup, monkeypatch
):
    from refute.harness.models.placement import Room

    plain, folder = tiny.save_quantised("m", kind)
    expected, asked, real = tiny.last_states(plain, PROMPTS, 2), [], Room.place
    monkeypatch.setattr(Room, "place", lambda *a: asked.append(a[2]) or real(*a))
    wide = sum(weight.nbytes for weight in plain.parameters())
    files = (folder / "model.safetensors").stat().st_size
    with gpus(PLENTY if setup == "one" else files, capability=capability):
        subject = subject_of(folder, trust_remote_code=trusted, dtype="float32")
        np.testing.assert_allclose(subject.states(PROMPTS)[2], expected, atol=1e-3)
        assert SETUPS[setup][1] <= devices_of(subject.runner.model("float32"))
    assert asked == [pytest.approx(wide, rel=0.05)]


def test_fp8_keeps_its_kernels_only_on_a_gpu_that_has_them():
    from transformers import AutoConfig

    from refute.harness.models.hub_kernels import would_run

    config = AutoConfig.from_pretrained(tiny.save_quantised("m", "llama")[1])
    for capability, expected in [((9, 0), True), ((8, 0), False)]:
        with gpus(PLENTY, capability=capability):
            assert would_run(config, torch.device("cuda")) == expected


@only_real
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("kind", KINDS)
def test_half_precision_keeps_the_path_and_the_states(kind, dtype):
    """A check that took the GPU's rounding for a fault would silently choose a slower path."""
    folder = tiny.save("m", kind, initializer_range=0.05)
    exact = harness.load_model(folder, harness.Settings(device="cpu"))
    half = harness.load_model(folder, harness.Settings(device="cuda", dtype=dtype))
    assert tiny.path_of(half) == tiny.path_of(exact)
    expected, found = (harness.capture(model, PROMPTS) for model in (exact, half))
    assert np.linalg.norm(found - expected) < 0.05 * np.linalg.norm(expected)


@only_real
def test_a_seed_decides_sampled_replies():
    folder = tiny.save("m")
    (folder / "generation_config.json").write_text('{"do_sample": true, "eos_token_id": 1}')
    first, again, other = (
        subject_of(folder, seed=seed).answers(["Why?", "Where?"], budget=8) for seed in (0, 0, 1)
    )
    assert first == again != other


@only_real
@pytest.mark.parametrize("call", ["states", "sweep"])
def test_work_that_overflows_the_gpu_is_done_in_parts(call):
    subject = subject_of(tiny.save("m", intermediate_size=2**16), device="cuda:0")
    prompts = [harness.Template.parse("so X is").prompt(f"no. {n}") for n in range(2000)]
    edits = [harness.Add(1, "slot", np.random.default_rng(0).standard_normal((200, 32)))]

    def measure():
        if call == "states":
            return subject.states(prompts)[3]
        return subject.forward(prompts[:3], edits=edits, states_at="last").states[3]

    expected = measure()
    torch.cuda.empty_cache()
    room, failures = torch.cuda.memory_reserved() + 3e8, torch.cuda.memory_stats()["num_ooms"]
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        for file in stored(subject.runner.cache.folder):
            file.delete()
        np.testing.assert_allclose(measure(), expected, rtol=1e-3, atol=1e-2)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > failures
