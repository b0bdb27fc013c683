"""A study's items, drawn and named: as they are decoded, and as the states have them."""

from typing import Any

import numpy as np

from refute.harness.manifolds.decoder import Decoder
from refute.harness.manifolds.items import Items
from refute.harness.manifolds.shapes import TURN, Circle, Plane, Sphere
from refute.harness.manifolds.whole_map import whole_map
from refute.harness.support.arrays import Array, ratio
from refute.harness.verdicts.plots import Figure, Trace, figure, guide, points, segments

_NAME_BOX = np.array([0.16, 0.075])  # the room that a name needs, as shares of the plot
_MOST_JOINED = 100  # beyond which the lines only make a thicket


def study_figures(decoder: Decoder, items: Items, components: int, layer: int) -> list[Figure]:
    index = decoder.subject.layers.index(layer)
    decoded = decoder.decoding(components).positions[index]
    where = f"layer {layer}"
    figures = [_decoded(items, decoded, where)]
    if decoder.width > 1:
        caption = (
            f"The items' mean states at layer {layer}, with no decoder. The colour is the "
            f"{items.shape.axes[0]}."
        )
        traces, title = _named(items, decoder.scores(2)[index, :, 0]), "The leading components"
        figures.append(_plot(title, traces, "component 1", "component 2", caption))
    return figures


def _decoded(items: Items, decoded: Array, where: str) -> Figure:
    shape, title = items.shape, f"The decoded {items.shape.name}"
    caption = f"Each dot is predicted by a fit that never saw its item ({where})."
    if isinstance(shape, Sphere):
        return whole_map(np.array(items.names), shape.coordinates, decoded, where, sky=False)
    if isinstance(shape, Circle):
        turn, hidden = np.linspace(0, TURN, 73), {"visible": False}
        # Clockwise from the top, as on a dial.
        true, decoded = shape.coordinates[:, ::-1], decoded[:, ::-1]
        traces = [guide("", np.cos(turn), np.sin(turn), hoverinfo="skip"), *_joined(true, decoded)]
        caption += " Its true place is on the dashed circle."
        axes = {"xaxis": hidden, "yaxis": {**hidden, "scaleanchor": "x"}}
        return _plot(title, traces + _named(items, decoded), "", "", caption, **axes)
    values = decoded * shape.values.std(axis=0) + shape.values.mean(axis=0)
    if isinstance(shape, Plane):
        traces = [*_joined(shape.values, values), *_named(items, values)]
        caption += " A line leads to its true place." * (len(values) <= _MOST_JOINED)
        return _plot(title, traces, shape.axes[0], shape.axes[1], caption)
    ends, axis = [shape.values.min(), shape.values.max()], shape.axes[0]
    traces = [guide("", ends, ends), *_named(items, np.hstack([shape.values, values]))]
    caption += " A perfect one would lie on the dashed line."
    return _plot(title, traces, axis, f"decoded {axis}", caption)


def _plot(title: str, traces: list[Trace], x: str, y: str, caption: str, **axes: Any) -> Figure:
    margin = {"l": 10, "r": 40, "t": 16, "b": 10}
    return figure(title, traces, x, y, caption, showlegend=False, margin=margin, **axes)


def _joined(true: Array, decoded: Array) -> list[Trace]:
    return [segments(true, decoded)] if len(true) <= _MOST_JOINED else []


def _named(items: Items, places: Array) -> list[Trace]:
    """Every name shows on hover, and as many as there is room for are written."""
    shape, names = items.shape, np.array(items.names)
    colours: dict[str, Any] = {"color": shape.values[:, 0], "colorscale": "Viridis"}
    if isinstance(shape, Circle):
        wheel = [[step / 6, f"hsl({60 * step},60%,45%)"] for step in range(7)]
        colours = {"color": shape.angles, "colorscale": wheel, "cmin": 0, "cmax": TURN}
    scaled, written = ratio(places, np.ptp(places, axis=0)), []
    for index, place in enumerate(scaled):
        if len(names) <= 12 or (abs(scaled[written] - place) > _NAME_BOX).any(axis=1).all():
            written.append(index)
    size = 9 if len(names) <= _MOST_JOINED else 5
    above = {"mode": "markers+text", "textposition": "top center", "cliponaxis": False}
    unseen = {"size": size, "opacity": 0}  # it lifts the name clear of its dot
    return [
        points("items", places, names, marker={"size": size, **colours}),
        points("names", places[written], names[written], marker=unseen, **above),
    ]
