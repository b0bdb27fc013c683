"""Figures as plain data, in Plotly's JSON form, so that they travel inside the results.

Plotly's own `Figure`s serve as well. These are lighter, and need no import of Plotly.

Example:
    >>> plots.figure("Accuracy by layer", [plots.line("probe", layers, accuracy)], "layer")
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from refute.harness.support.arrays import Array

Figure = dict[str, Any]
Trace = dict[str, Any]
Values = Sequence[Any] | Array

GREY = "#8c959f"
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


def figure(
    title: str, traces: Sequence[Trace], x: str = "", y: str = "", caption: str = "", **layout: Any
) -> Figure:
    """`x` and `y` label the axes. Any other keyword goes into Plotly's layout."""
    for name, text in (("xaxis", x), ("yaxis", y)):
        layout[name] = {"title": {"text": text}, "automargin": True, **layout.get(name, {})}
    return {"title": title, "caption": caption, "data": list(traces), "layout": layout}


def figure_3d(title: str, traces: Sequence[Trace], axes: Sequence[str], caption: str) -> Figure:
    """For `points` in three dimensions. `axes` has their three labels."""
    scene: dict[str, Any] = {
        f"{letter}axis": {"title": {"text": text}, "showticklabels": False}
        for letter, text in zip("xyz", axes, strict=True)
    }
    scene |= {"aspectmode": "data", "camera": {"eye": {"x": 1.4, "y": 1.4, "z": 0.7}}}
    margin = dict.fromkeys("lrtb", 0)
    return figure(title, traces, caption=caption, scene=scene, margin=margin, height=420)


def line(name: str, x: Values, y: Values, **more: Any) -> Trace:
    """Any other keyword goes into Plotly's trace."""
    return {"name": name, "x": x, "y": y, "mode": "lines", **more}


def guide(name: str, x: Values, y: Values, **more: Any) -> Trace:
    """A dashed grey line, for what the data are compared with."""
    return line(name, x, y, line={"color": GREY, "dash": "dash", "width": 1.5}, **more)


def points(name: str, places: Array, labels: Values, **more: Any) -> Trace:
    """[n, 2] or [n, 3], with a label on hover."""
    trace = {"name": name, "mode": "markers", "text": labels, "hoverinfo": "text"}
    kind = "scatter3d" if places.shape[1] == 3 else "scatter"
    return {"type": kind, **trace, **dict(zip("xyz", places.T, strict=False)), **more}


def segments(starts: Array, ends: Array) -> Trace:
    """Thin lines that join pairs of points, [n, 2]."""
    x, y = np.stack([starts, ends, np.full(starts.shape, np.nan)], axis=1).reshape(-1, 2).T
    return line("", x, y, line={"color": GREY, "width": 0.6}, showlegend=False, hoverinfo="skip")


def heatmap(x: Values, y: Values, z: Array, colours: str, low: float, high: float) -> Trace:
    """`z` is [y, x]. `colours` is a Plotly scale, or one colour such as "#08306b"."""
    scale: Any = [[0, "#ffffff"], [1, colours]] if colours.startswith("#") else colours
    return {
        "type": "heatmap",
        "x": x,
        "y": y,
        "z": z,
        "colorscale": scale,
        "zmin": low,
        "zmax": high,
    }


def error_bars(low: Array, value: Array, high: Array) -> dict[str, Any]:
    """For a trace's `error_y` or `error_x`."""
    return {"array": high - value, "arrayminus": value - low, "thickness": 1, "width": 0}


def shades(count: int) -> list[str]:
    """Light to dark blue, for an ordered family of lines."""
    return [f"hsl(210,75%,{lightness:.0f}%)" for lightness in np.linspace(80, 18, count)]
