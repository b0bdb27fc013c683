"""The results file, the reports made from it, and the page in a real browser."""

import csv
import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiny
from refute.fixtures import cli
from refute.harness.verdicts.results import Result, Results, read_results
from refute.reports.markdown import render_markdown
from refute.reports.spreadsheet import render_csv

HOSTILE = "=<bos><!--<script>|*x*_<img src=x onerror=alert(1)>"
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
    assert f"<th>{escape(HOSTILE)}</th>" in page
    (row,) = csv.DictReader(render_csv(results).splitlines())
    assert (row["model"], row["low"]) == (f"'{HOSTILE}", "0.15")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Two checkpoints, with hostile names for them and for an object."""
    from refute.claims.sphere.catalogue import DATA

    folder = tmp_path_factory.mktemp("report")
    lines = (DATA / "objects.csv").read_text(encoding="utf-8").splitlines()
    objects = "\n".join([lines[0], *lines[1::6]]).replace("Sirius", "</script><b>Sirius</b>")
    (folder / "o.csv").write_text(objects)
    models = [tiny.save(folder / f"{HOSTILE}-step{step}", seed=step) for step in (1, 2)]
    arguments = ["run", "-k", "sphere and (r2 or rises or recall)", "-p", "no:benchmark", "-s"]
    arguments += [f"--model={model}" for model in models] + [f"--objects={folder / 'o.csv'}"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        cli.main([*arguments, "--activation-cache=cache"])
    return folder / "reports/latest/index.html"


def test_a_report_names_no_folder(report):
    for path in report.parent.iterdir():
        assert str(report.parents[3]) not in path.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("chromium and chromedriver are not on PATH")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program
    flags = ["headless", "no-first-run", "disable-background-networking", "disable-sync"]
    flags += ["disable-component-update", "disable-quic", "enable-unsafe-swiftshader"]
    flags += ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in flags:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


def test_the_page_in_a_browser(report, browser):
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.support.wait import WebDriverWait

    def find(selector):
        return [
            item for item in browser.find_elements("css selector", selector) if item.is_displayed()
        ]

    def drawn(name):
        WebDriverWait(browser, 60).until(
            lambda _: find("dialog") and find("dialog")[0].get_attribute("data-drawn") == name
        )
        return [heading.text for heading in find("figure h3")]

    browser.get(report.as_uri())
    assert len(find(".cell")) == 6
    assert find("thead th[data-subject]")[0].text == f"{HOSTILE}-step1"

    find("[name=claim]")[0].send_keys("r2", Keys.TAB, "step2")
    assert browser.current_url.endswith("#claim=r2&model=step2")
    browser.refresh()
    (cell,) = find(".cell")

    cell.send_keys(Keys.ENTER)
    assert "The decoded sphere" in drawn(f"sphere.r2 on {HOSTILE}-step2")
    assert "refute run -k" in find("pre")[0].text
    names = browser.execute_script(
        "return document.querySelectorAll('.js-plotly-plot')[1].data.flatMap(t => t.text)"
    )
    assert "&lt;/script>&lt;b>Sirius&lt;/b>" in names
    ActionChains(browser).send_keys(Keys.ESCAPE).perform()
    WebDriverWait(browser, 10).until(lambda _: "open=" not in browser.current_url)
    assert browser.switch_to.active_element == cell

    browser.get(f"{report.as_uri()}#verdict=not_applicable&open=sphere.r2")
    assert drawn("sphere.r2") == ["By depth", "Headline by training step", "Step by layer"]
    assert [row.get_attribute("data-claim") for row in find("tr[data-claim]")] == ["sphere.recall"]

    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = [
        e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"
    ]
    assert report.as_uri() in urls
    assert not [url for url in urls if url.startswith(("http", "ws"))]
