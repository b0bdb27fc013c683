"""The HTML report: one file, which fetches nothing."""

from base64 import b64encode
from functools import cache
from importlib.resources import files
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from refute.harness.verdicts.results import Result, Results, number
from refute.reports import abstract, strips, wording
from refute.reports.gallery import Gallery
from refute.reports.outline import Standing, by_reason, sections
from refute.reports.spreadsheet import render_headlines
from refute.reports.sweeps import sweeps


def render_page(results: Results) -> str:
    plotly = files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")
    template = _environment().get_template("index.html")
    return template.render(
        results=results,
        sections=sections(results),
        runs=[run for run in results.run.get("merged", [results.run]) if run.get("started")],
        gallery=Gallery(results),
        table=b64encode(render_headlines(results).encode()).decode(),
        plotly=Markup(plotly),
    )


def view_id(result: Result) -> str:
    """What the page's address calls a result's details."""
    return f"{result.title} on {result.subject}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("refute.reports"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters["belies_its_picture"] = strips.belies_its_picture
    environment.globals |= {
        "abstract": abstract,
        "Forest": strips.Forest,
        "wording": wording,
        "sweeps": sweeps,
        "standing": lambda result: Standing.of(result).name.lower(),
        "by_reason": by_reason,
        "view_id": view_id,
        "link": lambda view: f"#{urlencode({'open': view})}",
        "number": number,
    }
    return environment
