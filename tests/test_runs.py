"""Whole runs, through the command line, on tiny models."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import weakref
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tiny
from claim_files import MODEL, write
from refute.claims.beliefs import protocol
from refute.fixtures.scheduling import worker_environment
from refute.harness import RefuteError
from refute.harness.verdicts.results import read_results

ROOT = Path(__file__).parents[1]


def numbers(results):
    return {
        (r["claim"], r["variant"], r["model"], r["layer"]): (r["verdict"], r["estimate"])
        for r in results["results"]
    }


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("r2", {"r2"}),
        ("flat_chart", {"flat_chart_top8", "flat_chart_top32"}),
        (
            "radial and top8",
            {f"radial_{x}_top8" for x in ("distance", "type", "frequency", "brightness")},
        ),
        ("spline", {"spline_preserves_sigma"}),
        ("late_layer", {"late_layer_anomaly", "late_layer_optimizer"}),
        *((pack, pack) for pack in ("sphere", "beliefs", "earth")),
    ],
)
def test_what_each_documented_word_selects(word, expected, refute):
    items = re.findall(
        r"(\w+)/test_\w+\.py::test_(\w+)\[", refute("run", "--co", "-q", "-k", word).output
    )
    if isinstance(expected, str):
        assert {pack for pack, _ in items} == {expected}
    else:
        assert {name for _, name in items} == expected


def test_a_refutation_is_red_until_it_is_recorded(llama, small_sky, refute, loads):
    arguments = "run", f"--model={llama}", *small_sky, "-k", "r2", "--junitxml=junit.xml"
    first = refute(*arguments)
    assert first.status == 1
    assert "1 failed" in first.output  # the headline; misses at layers are only points on a curve
    cases = list(ElementTree.parse("junit.xml").iter("testcase"))
    assert [len(case.findall("failure")) for case in cases] == [1, 0, 0, 0, 0]
    assert "1 failed" in refute(*arguments, "--lf").output
    assert len(list(ElementTree.parse("junit.xml").iter("testcase"))) == 1
    assert refute(*arguments, "--record").status == 0
    again = refute(*arguments)
    assert again.status == 0
    # The last line counts verdicts, and none of the layers.
    assert re.search(r"= \d+ deselected, 1 refuted as expected in", again.output)
    assert loads == ["tiny-llama"]
    (headline,) = again.headlines
    assert headline["inputs"].startswith("custom")
    assert headline["params"] == {"components": 8}
    assert "1 not met at this layer" in refute(*arguments, "-k", "r2 and L01").output


def test_selecting_items_cannot_change_a_verdict(llama, small_sky, refute):
    whole = numbers(refute("run", f"--model={llama}", *small_sky, "-k", "sphere").results)
    assert "error" not in {verdict for verdict, _ in whole.values()}
    part = numbers(
        refute("run", f"--model={llama}", *small_sky, "-k", "above_chance and L02").results
    )
    assert len(part) == 4
    assert part.items() <= whole.items()


def test_the_rerun_command_reruns_that_cell(small_sky, refute):
    tiny.save("it's mine")
    cell = refute("run", "--model=it's mine", *small_sky, "--seed=3", "-k", "all_axes").headlines[1]
    shutil.copytree("reports/latest", "whole")
    (again,) = refute(*shlex.split(cell["rerun"])[1:]).headlines
    assert (again["variant"], again["interval"]) == (cell["variant"], cell["interval"])
    assert refute("report", "whole", "reports/latest", "-o", "merged").status == 0
    whole, merged = (read_results(Path(name)) for name in ("whole", "merged"))
    assert (merged.results, merged.packs) == (whole.results, whole.packs)


def test_figures_are_drawn_at_the_layer_that_was_judged(refute):
    drawn = "lambda layer: [plots.figure(f'At {layer}', [])]"
    line = f"return near([0.6, 0.9, 0.7], figures_at={drawn}, figures=[plots.figure('All', [])])"
    (headline,) = refute("run", write(a=line, where="SOME"), MODEL).headlines
    assert [figure["title"] for figure in headline["figures"]] == ["At 1", "All"]
    (headline,) = refute("run", write("test_b.py", b=line, where="EVERY"), MODEL).headlines
    assert headline["figures"][0]["title"] == "At 0"


def test_a_published_model_that_fails_to_load_is_an_error_among_the_reproductions(
    refute, monkeypatch
):
    def refuse(*_):
        raise RefuteError("It is gated.")

    monkeypatch.setattr("refute.harness.models.checkpoints.fetch_metadata", refuse)
    run = refute("run", "--model=Qwen/Qwen3-32B", "-k", "r2 or all_axes_top8")
    found = {(r["claim"], r["verdict"], r["role"]) for r in run.headlines}
    assert found == {
        ("sphere.r2", "error", "reproduction"),
        ("sphere.all_axes", "error", "generalisation"),  # the paper does not make this claim
    }
    said = " ".join(run.output.split())
    assert "Reproductions, on 1 model that the paper used: 1 not measured." in said


@pytest.mark.parametrize(
    ("inputs", "role"), [("paper", "reproduction"), ("none", "generalisation")]
)
def test_a_pack_without_its_inputs_reproduces_nothing(inputs, role, refute):
    more = """
    published = Published("so", [KnownModel("model", "main", 2)])
    claim = PACK.claim("So.", source="me", rule="See.", where=Where.OUTPUT, published=published)
    """
    file = write(more=more, pack=f"inputs=lambda subject: {inputs!r}", a="return near(0.9)")
    assert refute("run", file, MODEL).headlines[0]["role"] == role


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("--layers=9", "has layers 0 (the embedding) to 3, so there is no layer 9"),
        ("--layers=one", "--layers cannot read 'one'"),
        ("--device=cuda:99", "--device=cuda:99 is not available"),
        ("--objects=absent.csv", "absent.csv cannot be read"),
        ("--max-memory=lots", "needs a unit"),
    ],
)
def test_bad_options_give_one_message_and_an_error(option, advice, llama, refute, tmp_path):
    run = refute(
        "run",
        f"--model={llama}",
        option,
        "-k",
        "sphere and not recall",
        "-rN",
        "--junitxml=junit.xml",
    )
    assert (run.status, run.output.count(advice)) == (1, 1)
    assert len(list(ElementTree.parse("junit.xml").iter("error"))) == 1
    assert str(tmp_path) not in json.dumps(run.results)


def test_a_bad_model_can_be_deselected_and_does_not_stop_the_others(llama, small_sky, refute):
    arguments = "run", f"--model={llama}", "--model=./absent", *small_sky, "--record", "-k"
    assert [r["verdict"] for r in refute(*arguments, "r2").headlines] == ["refuted", "error"]
    assert refute(*arguments, "r2 and not absent").status == 0


def test_checkpoints_run_in_step_order_and_one_at_a_time(small_sky, refute, monkeypatch):
    from refute.harness.models import loading

    for step in (1000, 500, 20):
        tiny.save(f"run/checkpoint-{step}", seed=step)
    alive, real = [], loading.load_model

    def watched(*arguments):
        assert not [model for model in alive if model()]
        model = real(*arguments)
        alive.append(weakref.ref(model.module))
        return model

    monkeypatch.setattr("refute.harness.inference.runner.load_model", watched)
    run = refute("run", "--model=run/checkpoint-*", *small_sky, "-k", "r2 or all_axes")
    assert [facts["step"] for facts in run.results["subjects"].values()] == [20, 500, 1000]
    assert len(alive) == 3


def test_two_folders_with_one_name_stay_apart(small_sky, refute):
    models = [f"--model={tiny.save(f'{run}/final', seed=seed)}" for seed, run in enumerate("ab")]
    first, second = refute("run", *models, *small_sky, "-k", "r2", "--layers=2").headlines
    assert (first["model"], second["model"]) == ("a:final", "b:final")
    assert first["estimate"] != second["estimate"]


def test_parallel_and_submitted_runs_equal_the_serial_one(llama, small_sky, refute):
    arguments = (
        f"--model={llama}",
        f"--model={tiny.save('other', seed=1)}",
        *small_sky,
        "-k",
        "r2 or all_axes",
    )
    serial = numbers(refute("run", *arguments).results)
    parallel = refute("run", *arguments, "-n", "2", "-v", "--activation-cache=cold")
    placed = set(re.findall(r"\[(gw\d)\].*::test_\w+\[(\w+)-", parallel.output))
    assert len(placed) == len({worker for worker, _ in placed}) == 2
    found = [numbers(parallel.results)]
    submitted = refute("submit", "--local", *arguments)
    assert submitted.status == 1  # the refutations are new
    for other in [*found, numbers(submitted.results)]:
        assert other == {key: (v, pytest.approx(e, abs=1e-3)) for key, (v, e) in serial.items()}


def test_a_job_that_dies_is_an_error_for_its_model(llama, refute):
    Path("test_fatal.py").write_text(
        "import os\nfrom refute.harness import *\n"
        "P = Pack('p', 'P', lambda subject: subject, 'a/b')\n"
        "@P.claim('So.', source='', rule='', where=Where.SOME)\n"
        "def test_fatal(subject): os._exit(3)\n"
    )
    run = refute("submit", "--local", "test_fatal.py", f"--model={llama}")
    assert (run.status, [result["verdict"] for result in run.headlines]) == (1, ["error"])


def test_workers_share_out_the_gpus(monkeypatch):
    monkeypatch.setattr("refute.fixtures.scheduling._gpus", lambda: ["4", "5", "6", "7"])
    assert worker_environment(1, 2, "auto")["CUDA_VISIBLE_DEVICES"] == "5,7"
    assert worker_environment(5, 6, "cuda")["CUDA_VISIBLE_DEVICES"] == "5"
    assert "CUDA_VISIBLE_DEVICES" not in worker_environment(0, 2, "cuda:1")


def test_ctrl_c_leaves_a_partial_report(llama, small_sky, refute, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("refute.harness.manifolds.atlas.Atlas.all_axes", interrupt)
    run = refute("run", f"--model={llama}", *small_sky, "-k", "r2 or all_axes")
    assert (run.status, run.results["run"]["partial"], len(run.headlines)) == (2, True, 1)
    assert "partial" in Path("reports/latest/summary.md").read_text(encoding="utf-8")


def test_controls_and_fragility(llama, small_sky, refute):
    run = refute(
        "run", f"--model={llama}", *small_sky, "-k", "r2", "--controls", "--fragility", "--record"
    )
    own, untrained, spelling = run.headlines
    assert (untrained["source"], spelling["source"]) == ("untrained", "spelling")
    assert len({r["estimate"] for r in run.results["results"] if r["layer"] == 1}) == 3
    assert not untrained["fragility"]
    (last,) = refute(
        "run", f"--model={llama}", *small_sky, "-k", "r2", "--fragility", "--layers=3"
    ).headlines
    assert len(own["fragility"]) == len({r["estimate"] for r in last["fragility"].values()}) == 5
    assert len(json.loads(Path("reports/ledger.json").read_text())["entries"]) == 1


def test_recall_generates_once_and_only_in_the_paper_profile(
    llama, small_sky, refute, loads, monkeypatch
):
    from refute.harness.inference import generation

    real = generation.generate
    monkeypatch.setattr(generation, "generate", lambda model, prompts, _: real(model, prompts, 5))
    arguments = "run", f"--model={llama}", *small_sky, "-k", "recall"
    assert refute(*arguments).headlines[0]["verdict"] == "not_applicable"
    for _ in range(2):
        assert refute(*arguments, "--profile=paper").headlines[0]["verdict"] == "refuted"
    assert len(loads) == 1
    (tiny.save("base") / "chat_template.jinja").unlink()
    run = refute("run", "--model=base", "-k", "recall", "--profile=paper")
    assert run.headlines[0]["reason"] == "the model has no chat template"


def test_one_token_a_number_through_the_whole_beliefs_pack(refute, monkeypatch):
    monkeypatch.setattr("refute.claims.beliefs.field._EPOCHS", 2)
    model = tiny.save("numbers", numbers=True, max_position_embeddings=700)
    run = refute("run", f"--model={model}", "-k", "beliefs")
    assert len(run.headlines) == 27
    assert "error" not in {result["verdict"] for result in run.headlines}
    verdicts = {result["claim"]: result["verdict"] for result in run.headlines}
    assert verdicts["beliefs.output_tracks_input"] == "inconclusive"
    assert "shortened each side of the switch from 200 numbers to 150" in " ".join(
        run.output.split()
    )


def test_a_context_that_is_too_short_is_not_applicable(refute):
    (result,) = refute("run", f"--model={tiny.save('m', 'gpt2')}", "-k", "converges").headlines
    assert result["verdict"] == "not_applicable"
    assert f"too short for sequences of {protocol.SHORTEST} numbers" in result["reason"]


def test_a_models_folder_is_never_taken_for_a_folder_of_tests(tmp_path):
    (tmp_path / "conftest.py").write_text("raise SystemExit('ran')")
    command = [sys.executable, "-m", "pytest", "claims", "--co", "-q", "--model", tmp_path]
    assert subprocess.run(command, cwd=ROOT, capture_output=True).returncode == 0


def test_an_ordinary_test_is_run_over_models_and_layers(llama, refute):
    Path("test_plain.py").write_text(
        "def test_width(subject, layer, activation_cache):\n"
        "    assert subject.states(['a'])[layer].shape == (1, 32)\n"
        "    assert any(activation_cache.folder.iterdir())\n"
    )
    run = refute("run", "test_plain.py", f"--model={llama}", "--layers=1,last", "-v")
    assert (run.status, re.findall(r"test_width\[(.*?)\]", run.output)) == (
        0,
        ["tiny-llama-L01", "tiny-llama-L03"],
    )
