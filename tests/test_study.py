"""`refute study`, and its forms for pytest and for a notebook."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from refute.harness import (
    GPT2,
    Circle,
    Decoder,
    Items,
    ItemWorld,
    Line,
    ModelSubject,
    RefuteError,
    SavedStates,
    Settings,
    Subspace,
    evaluate,
    read_items,
    study_claims,
)

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
MONTHS = [EXAMPLES / "months.csv", "--shape=circle:number:12"]
ELEMENTS = [EXAMPLES / "elements.csv", "--shape=line:atomic_number"]
ON_GPT2 = f"--model={GPT2.repo}"


@pytest.fixture
def study(refute):
    quiet = ["-s", "-p", "no:benchmark", "-p", "no:hypothesispytest"]
    return lambda *arguments: refute("study", *arguments, *quiet)


def verdicts(headlines):
    return {result["claim"].partition(".")[2]: result["verdict"] for result in headlines}


def ring(items=12, templates=(), noise=0.03):
    """States on a narrow ellipse, which is as good a circle as any."""
    angles = np.arange(items) * 2 * np.pi / 12
    states = noise * np.random.default_rng(0).standard_normal((2, *templates, items, 16))
    states[1] += np.c_[np.cos(angles), np.sin(angles)] @ np.random.default_rng(1).random((2, 16))
    return np.moveaxis(states, -2, 1)


@pytest.mark.parametrize("templates", [(), (3,)])
def test_saved_states_need_no_model_and_no_prompts(study, loads, templates):
    np.save("saved.npy", ring(templates=templates))
    run = study(*MONTHS, "--labels=season", "--states=saved.npy")
    assert (run.status, loads) == (0, []), run.output
    assert verdicts(run.headlines) == {
        "decodable": "holds",
        "shape": "holds",
        "used": "not_applicable",
    }
    there, shape, _ = run.headlines
    assert there["at_layer"] == 1
    assert "lead over the items' labels" in [check["name"] for check in shape["checks"]]
    assert "December" in there["figures"][0]["data"][-1]["text"]
    assert "and they lie on a circle" in " ".join(run.output.split())


def test_the_rerun_command_reruns_a_study(study, refute):
    np.save("saved.npy", ring())
    Path("months.csv").write_text(MONTHS[0].read_text())
    first = study("months.csv", MONTHS[1], "--states=saved.npy").headlines[1]
    again = refute(*shlex.split(first["rerun"])[1:], "--report-dir=again")
    assert again.status == 0, again.output
    assert (
        json.loads(Path("again/results.json").read_bytes())["results"][0]["checks"]
        == first["checks"]
    )


def test_states_of_another_number_of_items_are_refused(study):
    np.save("saved.npy", ring(items=24))  # which could pass for two templates
    run = study(*MONTHS, "--states=saved.npy")
    assert (run.status, "there are 12 items" in run.output) == (1, True)


def test_a_slip_in_the_file_is_one_line_and_no_report(study):
    run = study(MONTHS[0], "--shape=circle:season:4")
    assert (run.status, run.output.count("\n"), Path("reports").exists()) == (2, 1, False)
    assert "line 2: season is 'winter', which is not a number" in run.output


def test_a_run_of_all_packs_leaves_the_study_out(refute):
    listed = refute("run", "--co", "-q").output
    assert ("test_circles.py" in listed, "test_items.py" in listed) == (True, False)


@pytest.mark.parametrize("token", ["slot", "last"])
def test_a_study_runs_on_a_model_and_its_controls(study, llama, token):
    run = study(*MONTHS, f"--model={llama}", f"--token={token}", "--controls", "--record")
    assert run.status == 0, run.output
    measured = {
        r["source"] for r in run.headlines if r["claim"] == "study.decodable" and r["checks"]
    }
    assert measured == {"model", "untrained", "spelling"}
    assert "holds" not in [r["verdict"] for r in run.headlines if r["claim"] == "study.used"]


def test_the_pytest_form_is_ten_lines_at_most(refute, llama):
    example = EXAMPLES / "test_months_study.py"
    assert len(example.read_text().splitlines()) <= 10
    assert example.read_text() in (ROOT / "docs/study.md").read_text(encoding="utf-8")
    run = refute("run", example, f"--model={llama}", "--record")
    assert [r["claim"] for r in run.headlines] == [
        "months.decodable",
        "months.shape",
        "months.used",
    ]
    assert run.headlines[0]["rerun"].startswith("refute run test_months_study.py -k")


def test_the_notebook_form(llama):
    page = (ROOT / "docs/study.md").read_text(encoding="utf-8")
    (cell,) = [
        block for block in re.findall("```python\n(.*?)```", page, re.S) if "evaluate" in block
    ]
    exec(cell.replace(GPT2.repo, str(llama)), names := {})
    assert names["found"].error is None
    assert names["found"].figures[0].layout.title.text == "The decoded circle"


@pytest.mark.hub
def test_the_examples_on_gpt2(study):
    months = study(*MONTHS, f"--prompts={EXAMPLES / 'months.txt'}", "--layers=3,8", ON_GPT2)
    assert verdicts(months.headlines)["decodable"] == verdicts(months.headlines)["used"] == "holds"
    prompts = f"--prompts={EXAMPLES / 'elements.txt'}"
    elements = study(*ELEMENTS, prompts, "--layers=6", ON_GPT2, "--report-dir=elements")
    assert elements.status == 0, elements.output
    found = json.loads(Path("elements/results.json").read_bytes())["results"][0]
    assert found["checks"][0]["estimate"] == pytest.approx(0.28, abs=0.02)


def planted(name, templates=None, **world):
    subject = ItemWorld(**world).subject(Settings(device="cpu"))
    claims = {claim.name: claim for claim in study_claims(subject.items, templates)}
    found = evaluate(claims[name], subject)
    assert found.error is None
    return found.headline


@pytest.mark.parametrize(
    ("shape", "rival"),
    [("line", "closed loop"), ("plane", "four clusters"), ("sphere", "cylinder")],
)
def test_each_shape_holds_is_drawn_and_is_told_from_a_rival(shape, rival):
    subject = ItemWorld(shape).subject(Settings("1", device="cpu"))
    subject.verdicts_only = False
    found = evaluate(study_claims(subject.items), subject)
    assert [result.verdict for result in found.headlines] == ["holds"] * 3
    assert len(found.figures) == 4
    assert planted("shape", shape=shape, rival=rival, unshape=1).verdict == "refuted"


def test_enough_items_refute_a_code_that_is_not_there():
    assert planted("decodable", items=500, r2=0).verdict == "refuted"


def test_only_closure_tells_an_open_curve_from_a_circle():
    checks = planted("shape", rival="open curve", unshape=1).checks
    assert [check.name for check in checks if check.verdict != "holds"] == [
        "closure at the weakest seam"
    ]


def test_the_share_of_the_move_is_the_planted_one():
    result = planted("used", shape="plane", use=0.5)
    assert result.measures["share"] == pytest.approx([0.5, 1], abs=0.15)
    assert result.measures["shuffled_share"] == pytest.approx([0, 0], abs=0.15)
    assert result.measures["probability_on_names"] == pytest.approx([0.4, 0.4])


def test_blur_along_a_line_is_no_use_of_it():
    result = planted("used", shape="line", items=12, use=0, brittle=2)
    assert abs(result.estimate) < 0.1


def test_used_says_why_there_is_nothing_to_steer():
    assert "not shown to depend on the item" in planted("used", knows=0).reason
    assert "goes on after the name" in planted("used", ["It was in X"]).reason


def test_groups_that_each_span_the_shape_can_be_significant():
    names, languages = list(map(str, range(96))), np.arange(96) // 12
    items = Items(names, Circle(range(96), 12), groups=languages)
    assert evaluate(study_claims(items)[0], SavedStates(ring(96))).headline.verdict == "holds"


def test_a_subspace_never_sees_its_item_or_that_items_neighbours():
    def axes(states):
        decoder = Decoder(SavedStates(states), list("abcdefghijkl"), range(12), ["X"])
        return Subspace(decoder, np.eye(12, k=1, dtype=bool)).axes(1, np.array([3, 7]))

    changed = ring()
    changed[:, 3:5] += 5
    np.testing.assert_allclose(axes(changed)[:, 0], axes(ring())[:, 0], atol=1e-5)
    assert not np.allclose(axes(changed)[:, 1], axes(ring())[:, 1], atol=0.01)


def test_items_that_share_their_tokens_are_an_error(llama):
    with pytest.raises(RefuteError, match="Two items are named 'a'"):
        Items("aabcdefg", Line(range(8)))
    claims = study_claims(Items("abcdefgh", Line(range(8))), token="first")
    assert "'slot' or 'last'" in str(evaluate(claims, ModelSubject(llama)).error)


def table(cells, header="name;value"):
    rows = [f"item {index};{cell}" for index, cell in enumerate(cells)]
    Path("items.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    return "items.csv"


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "−2", "'+3"], [1.5, -2, 3]),
        (["1.250", "2e3", "10°"], [1.25, 2000, 10]),
        (["1,234.5", "1,234", "1 234"], [1234.5, 1234, 1234]),
        (["1.234,5", "1.234", "0,125"], [1234.5, 1234, 0.125]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, values):
    items = read_items(table([*cells, 4, 5, 6, 7], " Name ;VALUE"), "line:value")
    assert items.shape.values[:3, 0].tolist() == values


@pytest.mark.parametrize(
    ("cells", "shape", "message"),
    [
        (["1,234", *range(7)], "line:value", "may be 1234 or 1.234"),
        (["1.5", "2,5", *range(7)], "line:value", "line 3: value is '2,5'"),
        (["", *range(7)], "line:value", "line 2: value is ''"),
        (["1e999", *range(7)], "line:value", "not a number"),
        (range(6), "line:value", "at least 7 items"),
        (range(2501), "line:value", "at most 2,500"),
        ([3] * 8, "line:value", "vary too little"),
        (range(8), "plane:value,value", "vary too little"),
        (range(100, 130), "sphere:value,value", "beyond the pole"),
        (range(8), "line:size", "None of its first lines has size"),
        (range(8), "circle:value", "Write it as line:COLUMN"),
        (range(8), "circle:value:year", "Write a number"),
        (range(8), "circle:value:0", "must be above 0"),
    ],
)
def test_a_bad_table_is_refused_by_its_cause(cells, shape, message):
    with pytest.raises(RefuteError, match=re.escape(message)):
        read_items(table(cells), shape)


def test_a_row_of_totals_is_no_item():
    path = Path(table(range(8)))
    path.write_text(path.read_text() + "\nTotal;28")
    with pytest.raises(RefuteError, match="line 10: 'Total' looks like a summary"):
        read_items(path, "line:value")


def test_too_few_groups_and_too_many_labels_are_refused():
    with pytest.raises(RefuteError, match="fall in 4 groups"):
        read_items(MONTHS[0], "circle:number:12", group="season")
    with pytest.raises(RefuteError, match="12 different labels"):
        read_items(MONTHS[0], "circle:number:12", labels="number")
