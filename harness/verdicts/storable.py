"""Side results and figures, as the JSON that travels inside the results."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from refute.harness.errors import RefuteError
from refute.harness.verdicts.plots import Figure


def storable(value: Any, what: str, digits: int = 6) -> Any:
    """JSON types only. A number that is not finite becomes null. `what` is for the error."""
    if isinstance(value, np.ndarray | np.generic) or type(value).__name__ == "Tensor":
        value = value.tolist()
    if isinstance(value, Mapping):
        return {
            storable(str(key), what): storable(item, f"{what}[{key!r}]", digits)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple | range):
        return [storable(item, what, digits) for item in value]
    if isinstance(value, float):
        return float(f"{value:.{digits}g}") if np.isfinite(value) else None
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()  # half of a surrogate pair
    if value is None or isinstance(value, int):
        return value
    raise RefuteError(
        f"{what} holds a {type(value).__name__}, which cannot be saved in the results. Convert it "
        "to numbers, text, arrays, lists or dicts."
    )


def storable_figures(figures: Any) -> list[Figure]:
    """From one or more of our figures, Plotly's `Figure`s, or Plotly's dicts."""
    drawn = figures() if callable(figures) else figures
    return [_figure(one) for one in (drawn if isinstance(drawn, list | tuple) else [drawn])]


def _figure(given: Any) -> Figure:
    if hasattr(given, "to_plotly_json"):
        given = json.loads(given.to_json())
    if not isinstance(given, Mapping) or "data" not in given:
        raise RefuteError(
            f"A figure is a {type(given).__name__}. Give Finding.figures a list of Plotly figures."
        )
    layout = dict(given.get("layout", {}))
    title = layout.pop("title", "")  # a report shows it above the plot
    text = title.get("text", "") if isinstance(title, Mapping) else title
    figure = {"title": text, "caption": "", **given, "layout": layout}
    return dict(storable(figure, "A figure", digits=5))
