"""One claim across models: by depth, by size and by training step."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log10
from typing import Any

import numpy as np

from refute.harness.verdicts import plots
from refute.harness.verdicts.results import CONTROLS, CheckResult, Result
from refute.reports import wording
from refute.reports.curves import Curve, axis_label, check_names, level, named_check
from refute.reports.outline import Section
from refute.reports.scales import readable_range

Layers = Mapping[tuple[str, str], Sequence[Result]]  # by subject and title

_MOST_NAMED = 12  # beyond which names would cover the plot, and are left to hovering


@dataclass(frozen=True)
class _Model:
    name: str
    colour: str
    facts: Mapping[str, Any]
    is_control: bool
    check: CheckResult
    curve: Curve | None


def across_models(
    section: Section, headlines: Sequence[Result], layers: Layers
) -> list[plots.Figure]:
    """For one variant. All models show one check: that which most often failed to hold."""
    unmet = [result for result in headlines if result.checks and result.verdict != "holds"]
    deciding = Counter(name for result in unmet or headlines for name in check_names(result)[:1])
    if not deciding:
        return []
    name = deciding.most_common(1)[0][0]
    colours = dict(zip(section.models, _colours(len(section.models)), strict=True))
    models = [
        _Model(
            section.names[result.subject],
            colours[result.subject],
            section.facts(result.subject),
            result.source in CONTROLS,
            check,
            Curve.of(layers.get((result.subject, result.title), ()), name),
        )
        for result in headlines
        if (check := named_check(result, name))
    ]
    figures = [*_by_depth(models), *_by_size(models), *_by_step(models)]
    count = max(len(result.checks) for result in headlines)
    for figure in figures:
        if variant := wording.variant_words(headlines[0]):
            figure["title"] += f", {variant}"
        if count > 1:
            figure["caption"] += f" This is one of {count} checks, which must all hold."
    return figures


def _colours(count: int) -> list[str]:
    if count <= len(plots.PALETTE):
        return list(plots.PALETTE[:count])
    return [
        f"hsl({(210 + 360 * i / count) % 360:.1f},70%,{(32, 52)[i % 2]}%)" for i in range(count)
    ]


def _by_depth(models: list[_Model]) -> list[plots.Figure]:
    traces, values = [], []
    for model in models:
        if curve := model.curve:
            depth = model.facts.get("depth") or max(curve.checks)
            x = [layer / depth for layer in curve.checks]
            traces += curve.traces(model.name, x, model.colour, dash=_dash(model))
            values += curve.estimates + curve.limits
    if not traces:
        return []
    xaxis = {"title": {"text": "depth, as a share of the blocks"}, "range": [0, 1]}
    return [_figure("By depth", "Bands", traces, models, (0, 1), xaxis, values)]


def _dash(model: _Model) -> str:
    return "dot" if model.is_control else "solid"


def _by_size(models: list[_Model]) -> list[plots.Figure]:
    sized = _along("parameters", models)
    if not sized:
        return []
    ends = sized[0].facts["parameters"] / 2.5, sized[-1].facts["parameters"] * 2.5
    ticks = [step * 10**power for power in range(14) for step in (1, 2, 5)]
    ticks = [tick for tick in ticks if ends[0] <= tick <= ends[1]]
    xaxis = {
        "title": {"text": "parameters"},
        "type": "log",
        "range": [log10(end) for end in ends],
        "tickvals": ticks,
        "ticktext": list(map(_in_millions, ticks)),
    }
    traces = [
        _estimates(model.name, [model], "parameters", model.colour, showlegend=False)
        | {"mode": "markers+text" if len(sized) <= _MOST_NAMED else "markers"}
        | {"textposition": ("middle left", "middle right")[index % 2]}
        for index, model in enumerate(sized)
    ]
    return [_figure("By size", "Bars", traces, sized, ends, xaxis)]


def _in_millions(count: int) -> str:
    scale, letter = next(
        (s, x) for s, x in ((1e9, "B"), (1e6, "M"), (1e3, "k"), (1, "")) if count >= s
    )
    return f"{count / scale:g}{letter}"


def _by_step(models: list[_Model]) -> list[plots.Figure]:
    saved = _along("step", models)
    if not saved:
        return []
    steps, label = [model.facts["step"] for model in saved], "training step"
    trace = _estimates("estimate", saved, "step", plots.PALETTE[0], mode="lines+markers")
    ends, xaxis = (steps[0], steps[-1]), {"title": {"text": label}, "tickformat": "~s"}
    figures = [_figure("By training step", "Bars", [trace], saved, ends, xaxis)]
    cells = [
        (str(model.facts["step"]), layer, check.estimate)
        for model in saved
        for layer, check in (model.curve.checks.items() if model.curve else ())
    ]
    if cells:
        grid = dict(zip("xyz", zip(*cells, strict=True), strict=True))
        heatmap = {"type": "heatmap", "colorscale": "Viridis", **grid}
        caption, xaxis = f"Colour is {saved[0].check.name}.", {"type": "category"}
        figures.append(
            plots.figure("Step by layer", [heatmap], label, "layer", caption, xaxis=xaxis)
        )
    return figures


def _along(fact: str, models: list[_Model]) -> list[_Model]:
    """The trained models in order of a fact, if they differ in it."""
    known = [m for m in models if not m.is_control and m.facts.get(fact) is not None]
    differ = len({model.facts[fact] for model in known}) > 1
    return sorted(known, key=lambda model: model.facts[fact]) if differ else []


def _estimates(name: str, models: list[_Model], fact: str, colour: str, **more: Any) -> plots.Trace:
    value, low, high = np.transpose([(m.check.estimate, *m.check.interval) for m in models])
    return plots.line(
        name,
        [model.facts[fact] for model in models],
        value,
        text=[model.name for model in models],
        error_y=plots.error_bars(low, value, high) | {"color": colour},
        marker={"color": colour, "size": 8},
        textfont={"size": 11, "color": colour},
        **more,
    )


def _figure(
    title: str,
    intervals: str,
    traces: list[plots.Trace],
    models: list[_Model],
    ends: tuple[float, float],
    xaxis: dict[str, Any],
    curve_values: Sequence[float] = (),
) -> plots.Figure:
    """With the levels that all the models share, and a range that no outlier can stretch."""
    check = models[0].check
    marks = {k: v for k, v in check.marks.items() if all(m.check.marks.get(k) == v for m in models)}
    low, high = readable_range([model.check for model in models], marks.values(), curve_values)
    drawn = curve_values or [limit for model in models for limit in model.check.interval]
    is_cut = not low <= min(drawn) <= max(drawn) <= high
    caption = f"{intervals} are 95% intervals." + " Far values are cut off." * is_cut
    return plots.figure(
        title,
        traces + [level(name, ends, [value, value]) for name, value in marks.items()],
        y=axis_label(check),
        caption=caption,
        xaxis=xaxis,
        yaxis={"range": [low, high]},
        showlegend=len(models) <= _MOST_NAMED,
        height=380,
    )
