"""No run destroys another's results, or a file of the user's."""

import errno
import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from claim_files import MODEL, verdicts, write
from refute.harness.verdicts.results import Result, Results, read_results
from refute.reports.ownership import FILES
from refute.reports.publish import publish

HOLDS = "return near(0.9)"
OUT = Path("out")


def results(model):
    return Results(results=[Result(claim="a.b", model=model, layer=None, verdict="holds")])


def models_under(folder):
    return sorted(read_results(path).results[0].model for path in folder.rglob("results.json"))


def contents(folder):
    return {name: (folder / name).read_bytes() for name in FILES}


def test_a_mistyped_model_costs_no_earlier_results(refute):
    refute("run", write(a=HOLDS), MODEL)
    assert verdicts(refute("run", "test_a.py", "--model=./typo")) == {"a": "error"}
    assert models_under(Path("reports/latest/earlier")) == ["model"]


def test_runs_at_once_are_all_kept_and_the_report_is_of_one():
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda model: publish(results(model), OUT), ["one", "two", "three"]))
    assert models_under(OUT) == ["one", "three", "two"]
    newest = read_results(OUT).results[0].model
    assert f"a.b,,{newest}," in (OUT / "results.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "command"),
    [*((name, ["run"]) for name in FILES), ("results.csv", ["submit", "--local"])],
)
def test_a_users_file_stops_the_run_before_it_starts(name, command, refute):
    Path(name).write_text('{"results": []}')
    file = write(a="open('measured', 'w').close()")
    run = refute(*command, file, MODEL, "--report-dir=.")
    assert (run.status in (2, 4), f"{name}, which refute did not write" in run.output) == (
        True,
    ) * 2
    assert (Path(name).read_text(), Path("measured").exists()) == ('{"results": []}', False)


def test_a_users_file_stops_workers_too(refute):
    Path("results.csv").write_text("mine")
    run = refute("run", write(a="open('measured', 'w').close()"), MODEL, "--report-dir=.", "-n1")
    assert (run.status, Path("measured").exists()) == (4, False)


@pytest.mark.parametrize("name", FILES)
def test_an_edited_file_is_the_users(name, refute):
    publish(results("one"), OUT)
    shutil.copy(OUT / "results.json", "copy.json")
    with (OUT / name).open("a") as file:
        file.write(" ")
    before = contents(OUT)
    assert refute("report", "copy.json", "-o", OUT).status == 2
    assert contents(OUT) == before


def test_the_ledger_cannot_be_a_file_of_the_report(refute):
    run = refute("run", write(a=HOLDS), MODEL, "--record", "--ledger=reports/latest/results.json")
    assert (run.status, Path("reports").exists()) == (4, False)


@pytest.mark.parametrize("step", ["write_text", "replace"])
def test_a_report_is_replaced_whole_or_not_at_all(step, monkeypatch):
    publish(results("one"), OUT)
    before, real = contents(OUT), getattr(Path, step)

    def failing(path, *arguments, **options):
        is_last = path.name.startswith("index.html") if step == "write_text" else False
        if is_last or (path.name, arguments) == ("index.html", (OUT / "index.html",)):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, *arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, step, failing)
        publish(results("two"), OUT)
    assert contents(OUT) == before
    publish(results("three"), OUT)
    assert models_under(OUT) == ["one", "three"]


def test_a_failed_report_cancels_neither_the_record_nor_the_results(refute, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    Path("blocked").write_text("")
    run = refute("run", write(a=HOLDS), MODEL, "--record", "--report-dir=blocked/out")
    assert (run.status, "The results are safe" in run.output) == (3, True)
    assert len(json.loads(Path("reports/ledger.json").read_bytes())["entries"]) == 1
    assert models_under(tmp_path) == ["model"]


def test_sigterm_leaves_a_partial_report(refute):
    handler = signal.getsignal(signal.SIGTERM)
    file = write(more="import signal", a=HOLDS, b="signal.raise_signal(signal.SIGTERM)")
    run = refute("run", file, MODEL)
    assert (run.status, run.results["run"]["partial"], verdicts(run)) == (2, True, {"a": "holds"})
    assert signal.getsignal(signal.SIGTERM) == handler
