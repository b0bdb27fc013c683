"""Decoded positions on one equal-area map of the whole sphere, in Hammer's projection."""

import numpy as np
from numpy.typing import ArrayLike

from refute.harness.manifolds.globe import to_angles
from refute.harness.support.arrays import Array, unit
from refute.harness.verdicts.plots import Figure, Trace, figure, line, points

_INK = "#30343a"
_MOST_NAMED = 16
_NAME_BOX = np.array([0.7, 0.19])  # the room that a name needs, on a map of 4 by 2
# It ends as it starts, since longitude does.
_HUES = ("#7b4fa3", "#2f6fba", "#1fa39a", "#7fae2f", "#e3a11c", "#d6483b", "#7b4fa3")


def whole_map(names: Array, true: Array, decoded: Array, where: str, *, sky: bool) -> Figure:
    """`true` and `decoded` are [places, 3], with the places most worth naming first."""
    flip = np.array([-1 if sky else 1, 1])
    start, end = _hammer(*to_angles(true)) * flip, _hammer(*to_angles(decoded)) * flip
    is_above = end[:, 1] >= start[:, 1]  # a name goes on the side away from its line
    labels = end + np.outer(np.where(is_above, 1, -1), [0, _NAME_BOX[1] / 2])
    # Chosen by their true positions, since among the decoded ones it is the misses that have room.
    spread = np.array(_with_room(start))
    named = spread[_with_room(labels[spread])]
    dots = {
        "size": 7 if len(names) < 400 else 4,
        "color": to_angles(true)[0],
        "colorscale": [[i / (len(_HUES) - 1), hue] for i, hue in enumerate(_HUES)],
        "cmin": 0,
        "cmax": 360,
        "opacity": 0.85,
    }
    misses = np.concatenate([_arc(true[place], decoded[place]) for place in named]) * flip
    ring = {"symbol": "circle-open", "size": 6, "color": _INK}
    traces = [
        *_graticule(flip),
        points("decoded", end, names, marker=dots),
        line("", *misses.T, line={"color": _INK, "width": 0.8}, hoverinfo="skip"),
        points("true", start[named], names[named], marker=ring),
        points(
            "named",
            end[named],
            names[named],
            mode="markers+text",
            marker={"size": 4, "color": _INK},
            textposition=np.where(is_above[named], "top center", "bottom center"),
            textfont={"size": 12, "color": "#000", "shadow": "0 0 3px #fff, 0 0 3px #fff"},
            cliponaxis=False,
        ),
    ]
    longitude = "right ascension" if sky else "longitude"
    hidden = {"visible": False, "constrain": "domain"}
    return figure(
        "The decoded sky" if sky else "The decoded globe",
        traces,
        caption=f"Each dot is the direction of a held-out prediction ({where}). Its colour is its "
        f"true {longitude}, so a dot that is in place matches the meridians near it. A line joins "
        "each named dot to a ring at its true position.",
        xaxis={**hidden, "range": [-2.04, 2.04]},
        yaxis={**hidden, "range": [-1.04, 1.04], "scaleanchor": "x"},
        showlegend=False,
        height=300,
        margin=dict.fromkeys("lrtb", 4),
    )


def _hammer(longitude: Array, latitude: Array) -> Array:
    """[..., 2], within an ellipse of 4 by 2 that is cut at longitude 0."""
    half, lat = np.radians(longitude - 180) / 2, np.radians(latitude)
    scale = np.sqrt(1 + np.cos(lat) * np.cos(half))
    return np.stack([2 * np.cos(lat) * np.sin(half) / scale, np.sin(lat) / scale], axis=-1)


def _with_room(places: Array) -> list[int]:
    """The first places whose names do not collide."""
    named: list[int] = []
    for index, place in enumerate(places):
        if len(named) < _MOST_NAMED and (abs(places[named] - place) > _NAME_BOX).any(axis=1).all():
            named.append(index)
    return named


def _arc(start: Array, end: Array) -> Array:
    """The great circle between two vectors, with a gap at the map's cut and at its own end."""
    longitude, latitude = to_angles(np.linspace(unit(start), unit(end), 32))
    cuts = np.flatnonzero(abs(np.diff(longitude)) > 180) + 1
    return np.insert(_hammer(longitude, latitude), [*cuts, len(longitude)], np.nan, axis=0)


def _graticule(flip: Array) -> list[Trace]:
    def drawn(longitude: ArrayLike, latitude: ArrayLike, colour: str, opacity: float) -> Trace:
        x, y = (_hammer(*np.broadcast_arrays(longitude, latitude)) * flip).round(3).T
        style = {"color": colour, "width": 1.2}
        return line("", x, y, line=style, opacity=opacity, hoverinfo="skip")

    around, up = np.linspace(0, 360, 37), np.linspace(-90, 90, 37)
    parallels = [drawn(around, latitude, _INK, 0.12) for latitude in np.arange(-60, 61, 30)]
    meridians = zip(np.linspace(0, 360, len(_HUES)), _HUES, strict=True)
    return parallels + [drawn(longitude, up, hue, 0.55) for longitude, hue in meridians]
