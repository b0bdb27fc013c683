"""From headlines to red or green: the ledger, --require, --baseline and `refute diff --check`."""

import json
import shutil
from pathlib import Path

import pytest

from claim_files import MODEL, verdicts, write
from refute.harness import RefuteError
from refute.harness.verdicts.results import CheckResult, Result
from refute.reports.ledger import Ledger, record

HOLDS, UNSURE, REFUTED = "return near(0.9)", "return near(0.49, 0.1)", "return near(0.1)"
ABSENT = "raise NotApplicable('no sphere')"
LEDGER = Path("ledger.json")


@pytest.fixture(autouse=True)
def no_bytecode(monkeypatch):
    """A claim file is rewritten here within a second, which Python's own cache cannot see."""
    monkeypatch.setattr("sys.dont_write_bytecode", True)


def headline(verdict, value=None, reach=0.1, name="x", rule="at least 0.5", own=None, **more):
    checks = []
    if value is not None:
        numbers = {"estimate": value, "interval": (value - reach, value + reach)}
        checks = [CheckResult(name=name, rule=rule, verdict=own or verdict, **numbers)]
    identity = {"claim": "a.b", "model": "m", "revision": "r", "layer": None}
    return Result(**identity, verdict=verdict, checks=checks, **more)


CHANGES = {
    "a new claim holds": (None, headline("holds", 0.9), False),
    "a new refutation": (None, headline("refuted", 0.2), True),
    "the same refutation": (headline("refuted", 0.2), headline("refuted", 0.25), False),
    "left its interval": (headline("refuted", 0.2), headline("refuted", 0.35), True),
    "left a tiny interval": (headline("holds", 1e-6, 1e-7), headline("holds", 3e-6, 1e-7), True),
    "a tiny one unmoved": (headline("holds", 1e-6, 1e-7), headline("holds", 1e-6, 1e-7), False),
    "lost within its interval": (headline("holds", 0.65), headline("inconclusive", 0.57), True),
    "tipped": (headline("holds", 0.601), headline("inconclusive", 0.599), False),
    "tipped to refuted": (headline("inconclusive", 0.401), headline("refuted", 0.399), False),
    "tipped from refuted": (headline("refuted", 0.399), headline("inconclusive", 0.401), False),
    "grew wider": (headline("holds", 0.61), headline("inconclusive", 0.61, 0.3), True),
    "a new rule": (headline("holds", 0.7), headline("refuted", 0.701, rule="at least 9"), True),
    "a looser rule": (headline("refuted", 0.2), headline("holds", 0.2, rule="at least 0"), True),
    "renamed": (headline("holds", 0.601), headline("inconclusive", 0.599, name="y"), True),
    "judged otherwise": (headline("holds", 0.55), headline("inconclusive", 0.55), True),
    "doubted": (headline("holds", 0.9), headline("inconclusive", 0.901, own="holds"), True),
    "tiny and lost": (headline("holds", 1e-3, 2e-4), headline("refuted", 1e-2, 2e-4), True),
    "no width": (headline("holds", 0.0499, 0), headline("inconclusive", 0.0501, 0), True),
    "a p-value moved": (headline("holds", 0.001, 0), headline("holds", 0.02, 0), False),
    "gained": (headline("inconclusive", 0.55), headline("holds", 0.62), False),
    "no longer applies": (headline("holds", 0.9), headline("not_applicable"), True),
    "now applies": (headline("not_applicable"), headline("holds", 0.9), False),
    "now applies and fails": (headline("not_applicable"), headline("refuted", 0.2), True),
}


@pytest.mark.parametrize(("recorded", "now", "red"), CHANGES.values(), ids=CHANGES)
def test_what_turns_a_run_red(recorded, now, red):
    record(LEDGER, [recorded] if recorded else [])
    assert bool(Ledger.read(LEDGER).compare(now)[1]) == red


def test_recording_keeps_what_else_is_in_the_file_and_skips_errors():
    LEDGER.write_text('{"format": 1, "owner": "me", "entries": []}', encoding="utf-8-sig")
    record(LEDGER, [headline("holds", 0.9, name="a\N{NO-BREAK SPACE}b", inputs="other")])
    record(LEDGER, [headline("holds", 0.9), headline("error", inputs="third")])
    content = json.loads(LEDGER.read_bytes())
    assert content["owner"] == "me"
    assert [(entry["inputs"], *entry["checks"]) for entry in content["entries"]] == [
        ("other", "a\N{NO-BREAK SPACE}b"),
        ("paper", "x"),
    ]


@pytest.mark.parametrize("content", ["{half", '{"my": "notes"}'])
def test_what_is_not_a_ledger_is_reported_and_not_overwritten(content):
    LEDGER.write_text(content)
    with pytest.raises(RefuteError, match="not a ledger"):
        record(LEDGER, [])
    assert LEDGER.read_text() == content


@pytest.mark.parametrize("option", ["--seed=1", "--dtype=float16", "--tokenizer=a/b"])
def test_another_condition_has_an_entry_of_its_own(option, refute):
    refute("run", write(a=HOLDS), MODEL, "--record")
    arguments = "run", write(a=REFUTED), MODEL
    assert "was “holds”" in refute(*arguments, option).output  # the plain entry guards it at first
    assert refute(*arguments, option, "--record").status == 0
    assert (refute(*arguments, option).status, refute(*arguments).status) == (0, 1)


@pytest.mark.parametrize(
    ("where", "now", "layers", "status"),
    [
        ("SOME", [0.1, 0.6, 0.9], "0", 0),
        ("SOME", [0.1, 0.1, 0.1], "2", 1),
        ("EVERY", [0.9, 0.9, 0.9], "1", 0),
        ("EVERY", [0.9, 0.499, 0.9], "1", 1),
        ("LAST", [0.1, 0.6, 0.9], "1", 0),
        ("LAST", [0.1, 0.6, 0.499], "2", 1),
    ],
)
def test_fewer_layers_neither_hide_a_loss_nor_invent_one(where, now, layers, status, refute):
    def claims(values):
        other = "@PACK.claim('', source='', rule='', where=Where.OUTPUT)\n"
        line = f"return near(np.array({values})[list(s.layers)])"
        return write(more=f"{other}def test_other(s): {HOLDS}", where=where, a=line)

    first = [0.9] * 3 if where == "EVERY" else [0.1, 0.6, 0.9]
    assert verdicts(refute("run", claims(first), MODEL, "--record"))["a"] == "holds"
    assert refute("run", claims(now), MODEL, f"--layers={layers}").status == status


def test_a_run_that_measured_nothing_is_red(refute):
    run = refute("run", write(a=ABSENT), MODEL)
    assert (run.status, "No claim was measured" in run.output) == (1, True)
    skipped = write(more="import pytest; pytestmark = pytest.mark.skip", a=HOLDS)
    assert refute("run", skipped, MODEL).status == 1
    assert refute("run", write(a=ABSENT, b=UNSURE), MODEL).status == 0


@pytest.mark.parametrize(("line", "status"), [(HOLDS, 0), (UNSURE, 1), (REFUTED, 1), (ABSENT, 1)])
def test_require_holds_is_not_silenced_by_a_record(line, status, refute):
    arguments = write(a=line, b=HOLDS), MODEL, "--require=holds", "--record"
    assert refute("run", *arguments).status == status


def test_a_gate_with_no_headline_to_judge_is_red(refute):
    file = write(where="SOME", a="return near([0.9] * 3)")
    assert refute("run", file, MODEL, "--require=holds", "-k", "L01").status == 1


@pytest.mark.parametrize(
    ("after", "status"),
    [
        ({"a": "return near(0.7)", "b": "return near(0.3)"}, 0),
        ({"a": HOLDS, "b": HOLDS}, 0),
        ({"a": UNSURE, "b": REFUTED}, 1),
        ({"a": ABSENT, "b": REFUTED}, 1),
        ({"a": "raise KeyError", "b": REFUTED}, 1),
        ({"renamed": HOLDS, "b": REFUTED}, 1),
    ],
)
def test_a_fine_tune_is_gated_against_its_base(after, status, refute):
    refute("run", write(a=HOLDS, b=REFUTED), MODEL, "--report-dir=base")
    shutil.copytree(MODEL.partition("=")[2], "tuned")
    with Path("tuned/config.json").open("a") as file:
        file.write("\n")  # another revision
    assert refute("run", write(**after), "--model=tuned", "--baseline=base").status == status
    assert refute("diff", "--check", "base", "reports/latest").status == status
    assert refute("diff", "base", "reports/latest").status == 0


def test_a_baseline_allows_a_selection_but_not_an_empty_comparison(refute):
    refute("run", write(a=HOLDS, b=HOLDS), MODEL, "--report-dir=base")
    arguments = "run", write(a=HOLDS, b=HOLDS, c=HOLDS), MODEL, "--baseline=base", "-k"
    assert refute(*arguments, "test_b").status == 0
    assert "nothing was compared" in refute(*arguments, "test_c").output


@pytest.mark.parametrize("command", [("run", "-n", "1"), ("submit", "--local")], ids=["-n", "jobs"])
def test_other_processes_lose_nothing_either(command, refute):
    refute("run", write(a=HOLDS, b=HOLDS), MODEL, "--record")
    lost = refute(*command, write(a=UNSURE, b=HOLDS), MODEL)
    assert (lost.status, "inconclusive (changed)" in lost.output) == (1, True)
    empty = refute(*command, write(c=ABSENT), MODEL)
    assert (empty.status, "No claim was measured" in empty.output) == (1, True)
