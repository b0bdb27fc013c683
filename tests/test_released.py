"""Results, a ledger and a cache that an earlier release wrote still open, whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from refute.harness import Add, ModelSubject, Prompt
from refute.reports.ownership import FILES

RELEASED = Path(__file__).parent / "data/released"
RUN = "run", "test_old.py", "--model=model", "--ledger=ledger.json", "--device=cpu"


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    """The files, in the current folder, under the version of transformers that is in their keys."""
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    Path(tmp_path, "claims.py").rename(tmp_path / "test_old.py")
    monkeypatch.setattr("refute.harness.inference.runner._TRANSFORMERS", "5.27.1")


def contains(new, old):
    if isinstance(old, dict):
        return all(key in new and contains(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(contains, new, old, strict=True))
    return new == old


@pytest.mark.parametrize("copies", [["report"], ["report", "report/results.json"]])
def test_results_render_and_merge_whole(copies, refute):
    assert refute("report", *copies, "-o", "out").status == 0
    old, new = (json.loads(Path(name, "results.json").read_bytes()) for name in ("report", "out"))
    assert contains(new, old | {"run": {"merged": [old["run"]] * 2}} if copies[1:] else old)
    assert "Lengths" in Path("out/index.html").read_text(encoding="utf-8")
    assert "No change in 3 headlines" in refute("diff", "--check", "report", "out").output


def test_the_report_is_known_as_ours_and_is_kept(refute):
    assert refute(*RUN, "--report-dir=report", "--baseline=report").status == 0
    (kept,) = Path("report/earlier").iterdir()
    for name in FILES:
        assert (kept / name).read_bytes() == (RELEASED / "report" / name).read_bytes()
    assert refute("diff", "--check", kept, "report").status == 0


def test_the_ledger_expects_its_refutation(refute):
    run = refute(*RUN)
    assert (run.status, [result["ledger"] for result in run.headlines]) == (0, ["recorded"] * 3)


def test_the_ledger_guards_its_verdicts_though_it_has_no_rules(refute):
    file = Path("test_old.py")
    file.write_text(file.read_text().replace("at_least=0.01", "at_least=1.2"))
    run = refute(*RUN)
    assert (run.status, "was “holds”, and is now “inconclusive”" in run.output) == (1, True)


def test_the_cached_states_are_hits(settings, loads):
    states = ModelSubject("model", settings).states(["Vega is near", "Sirius is near", "Hi"])
    assert states[2][:, 0] == pytest.approx([-0.10111441, -0.07700789, -0.44617313])
    assert loads == []


def test_the_cached_sequences_and_their_steering_are_hits(settings, loads):
    model, numbers = ModelSubject("model", settings), list(map(str, range(1000)))
    prompts = [Prompt("1,2,3,", marks={"commas": [2, 6]})]
    plain = model.forward(prompts, states_at="commas", candidates=numbers)
    assert plain.states[2][0, :, 0] == pytest.approx([-0.39979205, -0.3680841])
    assert plain.probabilities[0, :2] == pytest.approx([0.00722464, 0.00104254], rel=1e-5)
    steered = model.forward(prompts, candidates=numbers, edits=[Add(1, "last", np.full(8, 0.5))])
    assert steered.probabilities[0, :2] == pytest.approx([0.00376174, 0.0031242], rel=1e-5)
    assert loads == []
