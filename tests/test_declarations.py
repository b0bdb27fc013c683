"""A slip in a claim file is an error for that claim, and a claim file is an ordinary module."""

import sys
from pathlib import Path

import pytest

from claim_files import MODEL, verdicts, write
from refute.harness.verdicts.results import read_results

HOLDS, REFUTED = "return near(0.9)", "return near(0.1)"


@pytest.mark.parametrize(
    ("first", "second", "advice"),
    [
        ({"a": REFUTED}, {"a": HOLDS}, "different claims with one id, mine.a"),
        ({"more": f"@claim\ndef test_a(s): {REFUTED}", "a": HOLDS}, {}, "defines test_a on lines"),
        ({"more": f"@claim\ndef a(s): {HOLDS}"}, {}, "Rename it test_a"),
        (
            {"more": "f = lambda v: claim(lambda s: near(v))\ntest_1, test_2 = f(0), f(1)"},
            {},
            "test_1 in test_a.py and test_2 in test_a.py are different claims",
        ),
    ],
)
def test_a_claim_that_would_vanish_is_an_error_and_the_rest_run(first, second, advice, refute):
    run = refute("run", write(**first), write("test_b.py", fine=HOLDS, **second), MODEL)
    assert (run.status, list(verdicts(run).values())) == (1, ["error", "holds"])
    assert advice in run.headlines[0]["reason"]


@pytest.mark.parametrize(
    ("more", "advice"),
    [
        ("def test_a(): return near(0.1)", "Declare it with @pack.claim"),
        ("Bound()", "tests nothing"),
    ],
)
def test_what_never_becomes_a_claim_is_red_and_the_rest_run(more, advice, refute):
    run = refute("run", write(more=more), write("test_b.py", fine=HOLDS), MODEL)
    assert (run.status, verdicts(run)) == (1, {"fine": "holds"})
    assert advice in run.output


def with_an_option(name):
    """Named for the option, since pytest keeps a conftest for the next run in a process."""
    write(f"{name}/own_pack.py", pack=f"options=[Option({name!r}, 'a number')]")
    Path(name, "conftest.py").write_text("from own_pack import PACK")
    value = f"float(s.settings.options.get({name!r}, 0.9))"
    return write(
        f"{name}/test_a.py",
        "from own_pack import claim",
        a=f"return near({value})",
    )


def test_a_packs_own_option_is_read_and_has_its_own_record(refute):
    path = with_an_option("share")
    assert verdicts(refute("run", path, MODEL, "--record")) == {"a": "holds"}
    other = refute("run", path, MODEL, "--record", "--share=0.1")
    assert (verdicts(other), other.headlines[0]["inputs"][:7]) == ({"a": "refuted"}, "custom-")
    assert refute("run", path, MODEL).status == 0


def test_a_packs_option_cannot_take_the_name_of_ours(refute):
    run = refute("run", with_an_option("seed"), MODEL)
    assert run.status == 4
    assert "--seed, which is already an option" in run.output


def test_two_packs_of_one_name_do_not_blend(refute):
    run = refute("run", write(a=HOLDS), write("test_b.py", title="Other", b=HOLDS), MODEL)
    assert verdicts(run) == {"a": "error", "b": "error"}
    assert "Rename one pack" in run.output


def test_a_claim_imported_from_another_file_is_one_claim(refute):
    second = write("test_b.py", "from test_a import test_a, test_a as base", b=HOLDS)
    run = refute("run", write(a=HOLDS), second, MODEL)
    assert (run.status, verdicts(run)) == (0, {"a": "holds", "b": "holds"})


@pytest.mark.parametrize("body", ["1 / 0", "None"])
def test_a_summary_that_fails_is_red_and_costs_no_verdict(body, refute):
    run = refute("run", write(pack=f"summarise=lambda results: {body}", a=HOLDS, b=HOLDS), MODEL)
    assert (run.status, verdicts(run)) == (1, {"a": "holds", "b": "holds"})
    assert "The `summarise` of the pack 'mine' failed" in run.output


def test_a_variant_may_take_any_value(refute):
    variants = "{'v': {'f': np.mean, 'x': np.ones(2)}}"
    more = f"@PACK.claim('', source='', rule='', where=Where.OUTPUT, variants={variants})\n"
    run = refute("run", write(more=f"{more}def test_a(s, f, x): return near(f(x))"), MODEL)
    assert (run.status, run.headlines[0]["params"]) == (0, {"f": "mean", "x": [1, 1]})


def two_folders():
    """Named for the test, since pytest keeps the modules of one run for the next in a process."""
    folders = [f"{Path.cwd().name}_{number}" for number in (1, 2)]
    for folder, value in zip(folders, (0.7, 0.8), strict=True):
        lines = {folder: "import late; return near(helper.VALUE + late.VALUE)"}
        write(f"{folder}/test_it.py", "import helper", **lines)
        Path(folder, "helper.py").write_text(f"VALUE = {value}")
        Path(folder, "late.py").write_text(f"VALUE = {10 * value}")
    return folders


@pytest.mark.parametrize("command", [["run"], ["submit", "--local"]], ids=["run", "submit"])
def test_each_claim_file_imports_the_modules_beside_it(command, refute):
    run = refute(*command, *two_folders(), MODEL)
    assert [result["estimate"] for result in run.headlines] == pytest.approx([7.7, 8.8])
    assert "helper" not in sys.modules


def test_so_it_does_in_a_users_own_suite_with_one_folder_on_the_path():
    folders = two_folders()
    addopts = "-p refute.fixtures.plugin --import-mode=importlib"
    Path("pytest.ini").write_text(f"[pytest]\naddopts = {addopts}\npythonpath = {folders[0]}")
    try:
        assert pytest.main([*folders, MODEL, "-s", "-p", "no:benchmark"]) == 0
    finally:
        for name in ("helper", "late"):
            sys.modules.pop(name, None)
    found = [result.estimate for result in read_results(Path("reports/latest")).headlines]
    assert found == pytest.approx([7.7, 8.8])


def test_another_folders_helper_is_not_borrowed(refute):
    folders = two_folders()
    Path(folders[1], "helper.py").unlink()
    assert "No module named 'helper'" in refute("run", *folders, MODEL).output


@pytest.mark.parametrize("target", ["test_a.py", "."])
def test_lf_reruns_what_failed_and_all_that_an_error_stopped(target, refute):
    needs_file = "open('needed').close(); return near(0.9)"
    write(a=HOLDS, b=REFUTED, c=needs_file, d=needs_file)
    refute("run", target, MODEL)
    Path("needed").touch()
    again = refute("run", target, MODEL, "--lf")
    assert verdicts(again) == {"b": "refuted", "c": "holds", "d": "holds"}
    assert verdicts(refute("run", target, MODEL, "--lf")) == {"b": "refuted"}
