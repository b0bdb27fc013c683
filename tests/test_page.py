"""The page in a real browser, doing what a referee would do with it."""

import base64
import csv
import io
import json
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

import made_up
import tiny
from made_up import HOSTILE, SIZES, STATEMENTS
from refute.fixtures import cli
from refute.harness.verdicts.results import read_results
from refute.reports.merge import merge
from refute.reports.publish import publish

AXES = "sky.axes top32 on lab/small"
DESKTOP = {"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": False}


class Page:
    def __init__(self, browser):
        self.browser, self.run = browser, browser.execute_script
        self.command = browser.execute_cdp_cmd

    def visit(self, folder, **address):
        self.browser.get("about:blank")
        self.browser.get(f"{(folder / 'index.html').absolute().as_uri()}#{urlencode(address)}")
        return self.settled()

    def settled(self):
        self.until(lambda: self.run("return document.body.ariaBusy") == "false")
        return self

    def until(self, condition):
        return WebDriverWait(self.browser, 60, 0.05).until(lambda _: condition())

    def find(self, selector):
        """The elements that show."""
        found = "[...document.querySelectorAll(arguments[0])]"
        return self.run(f"return {found}.filter((e) => e.checkVisibility())", selector)

    def texts(self, selector):
        texts = self.run("return arguments[0].map((e) => e.innerText)", self.find(selector))
        return [" ".join(text.split()) for text in texts]

    def claims(self):
        return [row.get_attribute("data-claim") for row in self.find("article")]

    def plots(self, within="dialog"):
        """The traces and layout of each plot, as Plotly has filled them in."""
        script = """return arguments[0].map(({ _fullData, _fullLayout: { xaxis, yaxis } }) => ({
            traces: _fullData.map(({ name, text, line, fill, error_y }) => (
                { name, text, fill, colour: line?.color, bars: error_y?.visible })),
            range: yaxis?.range }))"""
        return self.run(script, self.find(f"{within} .js-plotly-plot"))

    def download(self, selector):
        folder = Path("downloads").absolute()
        shutil.rmtree(folder, ignore_errors=True)
        self.command(
            "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)}
        )
        self.find(selector)[-1].click()
        return self.until(lambda: [*folder.glob("*.svg"), *folder.glob("*.csv")])[0]

    def printed(self):
        if not shutil.which("pdftotext"):
            pytest.skip("pdftotext is not on PATH")
        Path("page.pdf").write_bytes(base64.b64decode(self.command("Page.printToPDF", {})["data"]))
        return squeezed(subprocess.check_output(["pdftotext", "-raw", "page.pdf", "-"]).decode())


def squeezed(text):
    """As `Page.printed` has it, since a PDF does not keep its spaces."""
    return "".join(text.split())


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("chromium and chromedriver are not on PATH")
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


@pytest.fixture
def page(browser):
    """Whatever a test does, the page must raise no error and fetch nothing."""
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", DESKTOP)
    browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})
    yield Page(browser)
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    sent = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
    schemes = {params["request"]["url"].partition(":")[0] for params in sent}
    assert ("file" in schemes, schemes & {"http", "https", "ws", "wss"}) == (True, set())


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made-up")
    publish(made_up.report(), folder)
    return folder


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """The sky of two tiny checkpoints, with hostile names for them and for an object."""
    from refute.claims.sphere.catalogue import DATA

    folder = tmp_path_factory.mktemp("measured")
    lines = (DATA / "objects.csv").read_text(encoding="utf-8").splitlines()
    objects = "\n".join([lines[0], *lines[1::6]]).replace("Sirius", "</script><b>Sirius</b>")
    (folder / "o.csv").write_text(objects)
    models = [tiny.save(folder / f"{HOSTILE}-step{step}", seed=step) for step in (1, 2)]
    arguments = ["run", "-k", "sphere and (r2 or all_axes)", "-p", "no:benchmark", "-s"]
    arguments += [f"--model={model}" for model in models] + [f"--objects={folder / 'o.csv'}"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        # So that the layer of highest R² is not the one at which the claims are judged.
        patch.setattr("refute.harness.Atlas.best_layer", lambda *_: 3)
        cli.main([*arguments, "--activation-cache=cache"])
    return folder / "reports/latest"


def test_the_first_screen_has_the_finding_its_figure_and_the_main_claims(page, report):
    page.visit(report)
    assert page.texts(".finding") == ["On published. First of lab/published. Second."]
    assert page.texts("figcaption b") == ["The sky, on published."]
    assert page.texts(".main h3") == [STATEMENTS[name] for name in ("axes", "generic", "map")]
    line = page.find(".main a.line")[0]
    assert line.rect["y"] < DESKTOP["height"]
    assert page.texts(".main a.line")[0] == (
        "published top-32 R² 0.5 0.800 [0.750, 0.850] ✓ holds top 8✗ 32✓"
    )
    threshold, interval = (
        page.find(f".main .{part}")[0].rect for part in ("threshold", "interval")
    )
    assert threshold["x"] < interval["x"]
    assert len(page.find("[data-claim='sky.axes'] a.line")) == len(SIZES)  # widths are folded
    assert "sky.recall" not in page.claims()  # and so is what does not apply


def test_a_reproduction_has_the_published_value_beside_ours(page, report):
    assert page.visit(report, claim="reproduction").claims() == ["sky.map"]
    words = "Published 0.557 (read off Figure 2a), ours 0.566. They agree to within 0.02."
    assert (page.texts(".agreement"), len(page.find(".strip .published"))) == ([words], 1)
    page.find("a:has(.agreement)")[0].click()
    assert words in page.texts("dd")
    assert "Sampled until decided: 3 looks, the last at 4 times" in " ".join(page.texts("dd"))


def test_a_published_model_that_failed_is_among_the_reproductions(page, report):
    page.visit(report, verdict="error")
    assert page.texts("a.line") == ["gated REPRODUCTION It is gated. ! error"]
    assert "on 2 models that the paper used: 1 held, 1 not measured" in page.texts(".scope")[0]
    page.find("a.line")[0].click()
    assert "A reproduction: the claim was published on this model." in page.texts("dd")


def test_a_result_has_one_number_on_its_line_in_its_panel_and_in_the_table(page, report):
    page.visit(report, claim="generic", model="lab/small")
    assert page.texts("a.line .quantity, a.line .estimate b") == ["the gap", "0.021"]
    table = page.download("#table").read_text(encoding="utf-8-sig")
    rows = {(r["claim"], r["variant"], r["model"]): r for r in csv.DictReader(io.StringIO(table))}
    assert len(table.splitlines()) - 1 == len(rows) == len(made_up.report().headlines)
    row = rows["sky.generic", "", "lab/small"]
    assert (row["statement"], row["check"]) == (STATEMENTS["generic"], "the gap")
    page.find("a.line")[0].click()
    assert page.texts(".answer") == [f"? inconclusive {row['evidence']}"]
    assert page.texts(".deciding .estimate b") == [row["estimate"]] == ["0.021"]


def test_back_closes_the_panel_and_then_clears_the_filter(page, report):
    every = page.visit(report).claims()
    page.find("[name=claim]")[0].send_keys("flat chart")
    page.find("[name=model]")[0].send_keys("lab/small")
    (line,) = page.find("a.line")
    for close in (ActionChains(page.browser).send_keys(Keys.ESCAPE).perform, page.browser.back):
        line.send_keys(Keys.ENTER)
        assert page.texts("dialog h2") == [STATEMENTS["chart"]]
        close()
        page.until(lambda: "open=" not in page.browser.current_url and not page.find("dialog"))
        assert (page.claims(), page.browser.switch_to.active_element) == (["sky.chart"], line)
    page.browser.back()
    page.until(lambda: page.claims() == every)
    assert page.find("[name=claim]")[0].get_property("value") == ""


def test_closing_a_panel_that_a_link_opened_stays_in_the_report(page, report):
    page.visit(report, open="sky.chart on lab/small").find("dialog form button")[0].click()
    page.until(lambda: "open=" not in page.browser.current_url)
    assert page.find(".finding")


def test_search_finds_words_quantities_widths_and_names(page, report):
    page.visit(report, model="lab/small")

    def search(query):
        page.find("[name=claim]")[0].send_keys(Keys.CONTROL, "a", Keys.NULL, query)
        return page.settled().claims(), page.texts("a.line .quantity")

    assert search("Flat chart") == (["sky.chart"], ["β"])
    assert search("R²") == search("r2") == (["sky.axes"], ["top-32 R²"])
    assert search("top 8") == search("top8") == (["sky.axes"], ["top-8 R²"])
    assert search("recalls") == (["sky.recall"], [])  # its fold opens
    assert (search("top 3"), page.texts("#nothing")) == (
        ([], []),
        ["No result matches these filters."],
    )
    assert search("Vega")[0] == ["sky.axes"]
    ring = page.plots(".opening")[0]["traces"][-1]
    assert (ring["name"], ring["text"]) == ("found", ["Vega"])


def test_a_figure_is_saved_as_svg_with_its_title_and_caption(page, report):
    page.visit(report, open=AXES)
    for figure, words in (
        (1, ["The sky, on small.", "A & B."]),
        (2, ["The sphere, on small.", "Turned."]),
    ):
        svg = ElementTree.parse(page.download(f"dialog figure:nth-child({figure}) .save"))
        assert set(words) <= {text.text for text in svg.iterfind(".//{*}text")}
        stars = svg.findall(".//{*}g[@class='points']/{*}path")
        assert (len(stars), svg.findall(".//{*}image")) == (3, [])  # drawn as lines, not pixels


def test_models_are_compared_on_a_readable_range(page, report):
    page.visit(report, open="sky.axes")
    assert page.texts("dialog figcaption b")[2:] == ["By depth, top 32.", "By size, top 32."]
    names = {model.removeprefix("lab/") for model in SIZES}
    depth, size = page.plots()[2:]
    for plot in (depth, size):
        assert -1 < plot["range"][0] < 0.5 < 0.85 < plot["range"][1] < 1  # one model is at -900
        assert {trace["name"] for trace in plot["traces"]} >= {*names, "at least"}
    assert len({trace["colour"] for trace in depth["traces"] if trace["name"] in names}) == 9
    assert sum(trace["fill"] == "toself" for trace in depth["traces"]) == 9
    assert sum(bool(trace["bars"]) for trace in size["traces"]) == 9
    ticks = page.find("dialog figure:last-child .xtick text")
    assert [tick.text for tick in ticks] == ["50M", "100M", "200M", "500M", "1B", "2B"]


def test_paper_has_every_claim_model_and_main_figure(page, report):
    printed = page.visit(report).printed()
    for name, statement in STATEMENTS.items():
        assert squeezed(statement) in printed
        assert squeezed(f"Rule: The {name} rule.") in printed
    assert printed.count("0.021[-0.029,0.071]") == len(SIZES)
    for model in SIZES:
        assert printed.count(squeezed(f"The sky, on {model.removeprefix('lab/')}.")) == 1
    assert printed.count("00.20.40.60.81") >= len(SIZES)  # the figures' axes, so they were drawn
    assert "sky.recall" not in page.claims()  # and the screen is as it was


def test_an_open_panel_is_printed_whole_and_alone(page, report):
    page.command("Emulation.setDeviceMetricsOverride", DESKTOP | {"height": 400})
    printed = page.visit(report, open="sky.axes").printed()
    assert (printed.count("[0.150,0.250]"), printed.count("Bydepth")) == (len(SIZES), 2)
    assert squeezed(STATEMENTS["generic"]) not in printed


def test_a_phone_scrolls_past_plots_and_nothing_overflows(page, report):
    page.command("Emulation.setDeviceMetricsOverride", DESKTOP | {"width": 390, "mobile": True})
    page.command("Emulation.setTouchEmulationEnabled", {"enabled": True})
    page.visit(report, open=AXES)
    for box in (*page.find("html"), *page.find("dialog")):
        assert box.get_property("scrollWidth") <= 390
    (panel,) = page.find("dialog")
    for plot in page.find("dialog .plot")[:2]:  # one is flat, and one has three dimensions
        page.run("arguments[0].scrollIntoView({ block: 'center' })", plot)
        before = panel.get_property("scrollTop")
        for kind, y in [("Start", 400), *(("Move", y) for y in range(420, 520, 20)), ("End", None)]:
            touches = [{"x": 200, "y": y}] if y else []
            page.command(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches}
            )
        page.until(lambda before=before: panel.get_property("scrollTop") < before - 50)


def test_the_page_follows_the_system_into_the_dark(page, report):
    def lightness():
        (body,) = page.find("body")
        colours = (body.value_of_css_property(name) for name in ("background-color", "color"))
        return [int(colour.partition("(")[2].partition(",")[0]) > 128 for colour in colours]

    page.visit(report)
    assert lightness() == [True, False]
    dark = {"name": "prefers-color-scheme", "value": "dark"}
    page.command("Emulation.setEmulatedMedia", {"features": [dark]})
    assert lightness() == [False, True]
    assert "invert" in page.find(".plot")[0].value_of_css_property("filter")


def test_a_long_sweep_shows_the_step_at_which_a_claim_first_holds(page):
    publish(made_up.sweep({step: 0.1 if step < 5 else 0.9 for step in range(1, 10)}), Path("out"))
    page.visit(Path("out"))
    assert page.texts(".sweep")[0].startswith("First holds at step 5, and at every later one.")
    assert page.texts("a.line .model") == ["run-step1", "run-step5", "run-step9"]
    page.find(".sweep a")[0].click()
    assert len(page.find("dialog a.line")) == 9


def test_a_merged_rerun_adds_no_model_and_keeps_the_finding(page):
    whole = made_up.report()
    for result in whole.results:
        result.revision = result.model
    rerun = whole.model_copy(deep=True)
    rerun.results = [r for r in rerun.results if (r.claim, r.model) == ("sky.map", "lab/published")]
    rerun.results[0].model = pinned = "lab/published@0123abc"
    rerun.packs["sky"].summaries = {pinned: "Only the map."}
    publish(merge({"whole": whole, "rerun": rerun}), Path("out"))
    page.visit(Path("out"))
    assert page.texts(".finding") == ["On published. First of lab/published. Second."]
    assert page.texts("[data-claim='sky.map'] a .model") == [
        "published REPRODUCTION",
        "gated REPRODUCTION",
    ]


def test_the_sky_is_drawn_at_the_layer_that_was_judged(page, measured):
    result = next(r for r in read_results(measured).headlines if r.claim == "sphere.all_axes")
    page.visit(measured, open=f"{result.title} on {result.model}")
    assert result.at_layer != 3
    assert f"at layer {result.at_layer};" in page.texts(".answer")[0]
    drawn = [f"layer {result.at_layer})" in text for text in page.texts("dialog figcaption")]
    assert drawn[:4] == [True] * 4


def test_names_stay_text_and_no_folder_is_named(page, measured):
    for path in measured.iterdir():
        assert str(measured.parents[2]) not in path.read_text(encoding="utf-8")
    page.visit(measured, open="sphere.r2")
    assert page.texts("dialog a .model") == [f"{HOSTILE}-step1", f"{HOSTILE}-step2"]
    assert page.texts("dialog figcaption b") == ["By depth.", "By training step.", "Step by layer."]
    names = [name for trace in page.plots(".opening")[0]["traces"] for name in trace["text"] or ()]
    assert "&lt;/script>&lt;b>Sirius&lt;/b>" in names
