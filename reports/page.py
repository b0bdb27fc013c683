"""The HTML report: one file, which fetches nothing."""

from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from refute.harness.verdicts.results import CONTROLS, Result, Results
from refute.reports import wording

_GROUPS = ("Reproductions", "Generalisations", "Your own inputs", "Controls")


def render_page(results: Results) -> str:
    environment = Environment(
        loader=PackageLoader("refute.reports"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    plotly = files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")
    papers = [
        _paper(results, pack, subjects) for pack, subjects in wording.grouped(results).items()
    ]
    return environment.get_template("index.html").render(
        results=results,
        papers=papers,
        runs=results.run.get("merged", [results.run]),
        wording=wording,
        data=_data(results),
        plotly=Markup(plotly),
    )


def _paper(results: Results, pack: str, subjects: dict[str, list[Result]]) -> dict[str, Any]:
    groups: dict[str, list[str]] = {name: [] for name in _GROUPS}
    for subject, headlines in subjects.items():
        groups[_group(headlines)].append(subject)
    columns = {subject: subjects[subject] for group in groups.values() for subject in group}
    sections: dict[str, dict[str, list[Result | None]]] = {
        "The paper's claims": {},
        "Our added tests": {},
    }
    for title, cells in wording.grid(columns).items():
        info = results.claims.get(title.partition(" ")[0])
        sections["Our added tests" if info and not info.published else "The paper's claims"][
            title
        ] = cells
    return {
        "name": pack,
        "info": results.packs.get(pack),
        "answer": wording.answer(subjects),
        "groups": {name: group for name, group in groups.items() if group},
        "summaries": {subject: wording.summary(results, own) for subject, own in columns.items()},
        "sections": {name: rows for name, rows in sections.items() if rows},
    }


def _group(headlines: list[Result]) -> str:
    return _GROUPS[wording.KINDS.index(wording.kind(headlines))]


def _data(results: Results) -> dict[str, Any]:
    """What the page's script needs: each headline with its curve, and no more."""
    cells: dict[str, dict[str, Any]] = {
        wording.cell_id(result): result.model_dump(exclude={"measures"})
        | {
            "title": result.title,
            "subject": result.subject,
            "words": wording.verdict_words(result),
            "control": result.source in CONTROLS,
            "readings": [check.reading for check in result.checks],
            "fragility_words": wording.fragility(result),
            "curve": [],
        }
        for result in results.headlines
    }
    for result in results.results:
        cell = cells.get(wording.cell_id(result))
        # A curve follows one check, whichever of them decided each layer.
        first = result.checks[0] if result.checks else result
        if cell and result.layer is not None and first.interval and first.estimate is not None:
            numbers = [float(f"{value:.5g}") for value in (first.estimate, *first.interval)]
            cell["curve"].append([result.layer, *numbers, result.measures.get("null")])
            cell["curve_of"] = result.checks[0].model_dump() if result.checks else None
    context = results.model_dump(include={"claims", "packs", "subjects"})
    return {"cells": cells, "symbols": wording.SYMBOLS, **context}
