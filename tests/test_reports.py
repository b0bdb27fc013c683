"""The results file, and the reports made from it. test_page.py has the page in a browser."""

import csv
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import made_up
from made_up import HOSTILE
from refute.harness import PublishedValue, RefuteError
from refute.harness.verdicts.results import Rerun, Result, Results, read_results
from refute.reports import abstract, terminal
from refute.reports.markdown import render_markdown
from refute.reports.merge import merge
from refute.reports.outline import sections
from refute.reports.spreadsheet import render_csv
from refute.reports.strips import Forest, belies_its_picture
from refute.reports.sweeps import sweeps

FORMAT_1 = {
    "format": 1,
    "run": {},
    "results": [
        {"claim": "sphere.r2", "model": "a/b", "layer": None, "params": {"components": 8}}
        | {"verdict": "refuted", "estimate": 0.22, "interval": [0.15, 0.28]}
        | {"as_published": False, "measures": {}}
    ],
}


def saved(name, **changes):
    content = FORMAT_1 | {"results": [FORMAT_1["results"][0] | changes]}
    Path(name).write_text(json.dumps(content))
    return name


@given(st.text(), st.floats(allow_nan=False, allow_infinity=False))
def test_results_round_trip(text, value):
    result = Result(
        claim="a.b", model=text, layer=None, verdict="holds", estimate=value, later=text
    )
    results = Results(results=[result])
    assert Results.model_validate_json(results.model_dump_json()) == results


def test_the_least_that_format_1_allows_still_renders(refute):
    assert refute("report", saved("a.json"), "-o", "out").status == 0
    assert read_results(Path("out")).results[0].estimate == 0.22


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": 1, "resu', "not a readable results file"),
        pytest.param("[" * 100_000, "not a readable results file", id="nested"),
        ('{"format": 2}', "Upgrade refute"),
        (json.dumps(FORMAT_1).replace("refuted", "fine"), "results.0.verdict"),
        (json.dumps(FORMAT_1).replace("0.22", "NaN"), "results.0.estimate"),
    ],
)
def test_a_damaged_results_file_is_named(content, message, refute):
    Path("a.json").write_text(content)
    run = refute("report", "a.json", "-o", "out")
    assert (run.status, message in run.output, Path("out").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("arguments", "limit"),
    [(("report", "big.json", "-o", "out"), 200), (("run", "--ledger=big.json"), 50)],
)
def test_an_oversized_file_is_refused_unread(arguments, limit, refute):
    with Path("big.json").open("wb") as file:
        file.truncate(10**11)  # sparse, and more than fits in memory
    run = refute(*arguments)
    assert run.status in (2, 4)
    assert f"larger than the limit of {limit} MB" in run.output


def test_merging_keeps_each_result_once_and_prefers_a_measurement(refute):
    parts = (
        saved("0.json", verdict="error"),
        saved("1.json"),
        saved("2.json"),
        saved("3.json", model="c"),
    )
    assert refute("report", *parts, "-o", "out").status == 0
    assert [r.verdict for r in read_results(Path("out")).results] == ["refuted"] * 2


@pytest.mark.parametrize(
    "changes",
    [{"estimate": 0.3}, {"claim": "sphere.seam", "profile": "paper"}, {"revision": "new"}],
)
def test_results_that_conflict_are_not_blended(changes, refute):
    run = refute("report", saved("a.json"), saved("b.json", **changes), "-o", "out")
    assert (run.status, "a.json and b.json disagree" in run.output) == (2, True)


@pytest.mark.parametrize(
    ("changes", "heading"),
    [
        ({"verdict": "holds"}, "Changed verdicts"),
        ({"verdict": "error"}, "Lost verdicts"),
        ({"estimate": 0.3}, "Moved estimates"),
        ({"claim": "sphere.seam"}, "Only in one run"),
        ({"estimate": 0.2201}, "No change"),
    ],
)
def test_diff(changes, heading, refute):
    assert heading in refute("diff", saved("a.json"), saved("b.json", **changes)).output


def test_names_stay_text_in_markdown_and_csv():
    from markdown_it import MarkdownIt
    from markupsafe import escape

    results = read_results(Path(saved("a.json", model=HOSTILE)))
    page = MarkdownIt("commonmark").enable("table").render(render_markdown(results))
    assert f"<td>{escape(HOSTILE)}</td>" in page
    (row,) = csv.DictReader(render_csv(results).splitlines())
    assert (row["model"], row["low"]) == (f"'{HOSTILE}", "0.15")


def as_text(results):
    """The terminal, the Markdown and the CSV, each on one line and without Markdown's escapes."""
    texts = "\n".join(terminal.lines(results, 80)), render_markdown(results), render_csv(results)
    return [" ".join(text.replace("\\", "").split()) for text in texts]


def test_every_format_has_the_same_words():
    for text in as_text(made_up.report()):
        assert "Generic prompts leave almost nothing." in text
        assert "the gap: 0.021 [-0.029, 0.071]; needs to be at least 0.05." in text
        assert (
            "Published 0.557 (read off Figure 2a), ours 0.566. They agree to within 0.02." in text
        )


@pytest.mark.parametrize(
    ("precision", "measured", "words", "agrees"),
    [
        (0, 8, "They agree exactly.", "True"),
        (0, 7, "They do not agree: they differ by 1.", "False"),
        (0.5, 9, "They do not agree: they differ by 1, and 0.5 is allowed.", "False"),
    ],
)
def test_a_reproduction_says_whether_the_numbers_agree(precision, measured, words, agrees):
    comparison = PublishedValue(8, precision, "Table 1").beside(measured)
    result = made_up.headline("a", "m", measured, role="reproduction", comparison=comparison)
    results = Results(results=[result])
    for text in as_text(results):
        assert f"Published 8 (Table 1), ours {measured}. {words}" in text
    (row,) = csv.DictReader(render_csv(results).splitlines())
    assert (row["published_value"], float(row["measured"]), row["agrees"]) == (
        "8.0",
        measured,
        agrees,
    )


def test_a_choice_that_could_not_be_run_is_no_changed_verdict():
    verdicts = {"another seed": "holds", "float32": "error"}
    reruns = {name: Rerun(change=name, verdict=v, estimate=None) for name, v in verdicts.items()}
    text = as_text(Results(results=[made_up.headline("a", "m", 0.9, fragility=reruns)]))[0]
    assert "1 of 1 other choices keep the verdict. It could not be run with float32." in text


def test_folding_widths_hides_no_verdict():
    on_terminal, in_markdown, _ = as_text(made_up.report())
    assert "Refuted in top 8." in on_terminal
    assert "✓ holds in top 32; refuted in top 8" in in_markdown


def test_variants_that_are_not_widths_keep_a_line_each():
    both = [made_up.headline("a", "m", 0.9, variant=name, params={"of": name}) for name in "xy"]
    ((row,),) = [section.rows for section in sections(Results(results=both))]
    assert [entry.shown.variant for entry in row.entries] == ["x", "y"]
    both[1].verdict = "not_applicable"
    on_terminal, in_markdown, _ = as_text(Results(results=both))
    assert ("not applicable: a y" in on_terminal, "| y on m |" in in_markdown) == (True, True)


def test_a_pack_without_main_claims_or_a_summary_still_has_a_finding():
    results = made_up.report()
    results.packs["sky"].main, results.packs["sky"].summaries = [], {}
    (section,) = sections(results)
    assert [row.name for row in section.main] == ["axes", "chart", "generic", "map"]
    assert abstract.finding(section, "lab/small") == (
        "The claim “Position is decodable along three axes” holds (top 32): top-32 R² is 0.800 "
        "[0.750, 0.850]. The claim “A flat chart gets no weight” holds: β is 0.700 [0.650, 0.750]."
    )


def test_a_paper_opens_with_its_own_model_or_the_largest_whatever_they_found():
    def lead(**more):
        found = [made_up.headline("a", "small", 0.9, **more), made_up.headline("a", "large", 0.1)]
        sizes = {"small": {"parameters": 1}, "large": {"parameters": 2}}
        return sections(Results(results=found, subjects=sizes))[0].lead

    assert (lead(), lead(role="reproduction")) == ("large", "small")


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ((0.1, 0.9, 0.9), "First holds at step 500, and at every later one."),
        ((0.1, 0.9, 0.1), "First holds at step 500, but not at step 1000."),
        ((0.1, 0.5, 0.9), "First holds at step 1000, the last."),
        ((0.9, 0.9, 0.9), "Already holds at step 20, and at every later one."),
        ((0.1, 0.1, 0.5), "Holds at none of 3 checkpoints, from step 20 to 1000."),
    ],
)
def test_a_sweep_says_when_a_claim_first_holds(values, words):
    results = made_up.sweep(dict(zip((20, 500, 1000), values, strict=True)))
    results.results.reverse()
    assert all(words in text for text in as_text(results)[:2])


def test_two_training_runs_are_two_sweeps():
    runs = {run: made_up.sweep({1: 0.1, 2: last}, run) for run, last in (("a", 0.9), ("b", 0.1))}
    (section,) = sections(merge(runs))
    found = {sweep.name: sweep.first_held for sweep in sweeps(section, section.rows[0])}
    assert found == {"a-step*": 2, "b-step*": None}


def test_a_strip_puts_an_interval_on_the_right_side_of_its_threshold():
    peers = [made_up.headline("a", "m", v) for v in (0.9, 0.5, -500)]
    forest = Forest.of_results(peers)
    first, second, third = (forest.strip(result.checks[0], result) for result in peers)
    threshold = first.thresholds["0.5"]
    assert first.wanted == second.wanted == (threshold, 100)
    assert second.interval[0] < threshold < second.interval[1] < first.interval[0] - 30
    assert third.interval == (0, 0)


def test_a_miss_that_is_no_refutation_says_why():
    missed, straddling = (made_up.headline("a", "m", value) for value in (0.1, 0.5))
    for result in (missed, straddling):
        result.verdict = result.checks[0].verdict = "inconclusive"
        result.checks[0].caveat = "Our sample is small."
    assert [*map(belies_its_picture, (missed, straddling))] == ["Our sample is small.", ""]


@pytest.mark.parametrize("rerun_first", [False, True])
@pytest.mark.parametrize(
    ("usual", "rerun"),
    [("lab/m", f"lab/m@{'c' * 40}"), ("lab/m@step5", f"lab/m@{'c' * 40}"), ("a:final", "final")],
)
def test_a_rerun_merges_into_its_column_and_keeps_the_summary(usual, rerun, rerun_first):
    def run(model, claims, summary):
        found = [made_up.headline(claim, model, 0.9, revision="c" * 40) for claim in claims]
        pack = {"title": "Sky", "summaries": {model: summary}}
        return Results(results=found, packs={"sky": pack}, subjects={model: {"depth": 2}})

    runs = [("whole", run(usual, "ab", "Both hold.")), ("rerun", run(rerun, "a", "One holds."))]
    merged = merge(dict(runs[::-1] if rerun_first else runs))
    assert [(r.claim, r.model) for r in merged.results] == [("sky.a", usual), ("sky.b", usual)]
    assert (merged.packs["sky"].summaries, [*merged.subjects]) == ({usual: "Both hold."}, [usual])


def test_runs_on_different_claims_both_keep_their_summaries():
    def run(claim):
        packs = {"sky": {"title": "Sky", "summaries": {"m": f"{claim} holds."}}}
        return Results(results=[made_up.headline(claim, "m", 0.9)], packs=packs)

    assert merge({name: run(name) for name in "ab"}).packs["sky"].summaries == {
        "m": "a holds. b holds."
    }


def test_another_commit_of_a_model_keeps_its_own_column():
    names = {"lab/m": "a" * 40, f"lab/m@{'b' * 40}": "b" * 40}
    runs = {
        n: Results(results=[made_up.headline("a", n, 0.9, revision=r)]) for n, r in names.items()
    }
    assert [result.model for result in merge(runs).results] == [*names]


def test_a_claim_that_lacked_its_inputs_gives_way_to_a_run_that_had_them():
    skipped = Result(claim="sky.b", model="m", layer=None, verdict="not_applicable", inputs="none")
    first = Results(results=[made_up.headline("a", "m", 0.9), skipped])
    merged = merge({"1": first, "2": Results(results=[made_up.headline("b", "m", 0.9)])})
    assert [result.verdict for result in merged.results] == ["holds", "holds"]
    with pytest.raises(RefuteError, match="the inputs of m"):
        merge(
            {"1": first, "2": Results(results=[made_up.headline("c", "m", 0.9, inputs="custom")])}
        )
