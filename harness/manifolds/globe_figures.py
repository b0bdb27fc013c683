"""Decoded positions, drawn on the sphere and on its two hemispheres."""

import numpy as np

from refute.harness.manifolds.atlas import Atlas
from refute.harness.manifolds.globe import to_vectors
from refute.harness.support.arrays import Array, unit
from refute.harness.verdicts.plots import (
    GREY,
    PALETTE,
    Figure,
    figure,
    figure_3d,
    guide,
    points,
    segments,
)

_MOST_DRAWN = 400  # on a hemisphere, beyond which the lines only make a thicket
_NORTH_UP = [2, 1, 0]


def globe_figures(atlas: Atlas, components: int, kinds: Array) -> list[Figure]:
    """At the layer of highest R². `kinds` has a label for each place, which sets its colour."""
    layer, names = atlas.best_layer(components), np.array(atlas.places.names)
    decoded = atlas.decoding(components).positions[atlas.subject.layers.index(layer)]
    true = atlas.places.vectors
    where = f"top {components} components, layer {layer}"
    groups = [
        (kind, kinds == kind, {"color": PALETTE[i % 6]}) for i, kind in enumerate(np.unique(kinds))
    ]
    cloud = [
        points(kind, decoded[own][:, _NORTH_UP], names[own], marker={"size": 3, **colour})
        for kind, own, colour in groups
    ]
    caption = (
        f"Held-out predictions, averaged over templates ({where}). The grey sphere has radius 1."
    )
    figures = [
        figure_3d("The decoded sphere", [_wire_sphere(), *cloud], ("z", "y", "north"), caption)
    ]
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 73))
    for title, pole in (("Northern hemisphere", 1), ("Southern hemisphere", -1)):
        shown = true[:, 0] * pole >= 0
        shown &= shown.cumsum() % -(-max(shown.sum(), 1) // _MOST_DRAWN) == 0
        start, end = _stereographic(true, pole), _stereographic(unit(decoded), pole)
        traces = [
            guide("equator", circle.real, circle.imag, hoverinfo="skip"),
            segments(start[shown], end[shown]),
            points("true", start[shown], names[shown], marker={"size": 4, "color": "#000"}),
        ] + [
            points(kind, end[own & shown], names[own & shown], marker={"size": 6, **colour})
            for kind, own, colour in groups
        ]
        hidden = {"visible": False, "range": [-1.45, 1.45], "constrain": "domain"}
        figures.append(
            figure(
                title,
                traces,
                caption=f"Stereographic, with the pole at the centre ({where}). A line joins "
                "each true position, in black, to its decoded one. Far misses are cut off.",
                xaxis=hidden,
                yaxis={**hidden, "scaleanchor": "x"},
                height=460,
                margin={"l": 0, "r": 0, "t": 0, "b": 0},
            )
        )
    return figures


def _stereographic(vectors: Array, pole: int) -> Array:
    return np.asarray(vectors[:, :0:-1] / np.maximum(1 + pole * vectors[:, :1], 0.05))


def _wire_sphere() -> dict[str, object]:
    turn = np.append(np.linspace(0, 360, 37), np.nan)
    rings = [to_vectors(turn, np.full(len(turn), latitude)) for latitude in (-60, -30, 0, 30, 60)]
    rings += [to_vectors(np.full(len(turn), longitude), turn) for longitude in (0, 60, 120)]
    style = {"mode": "lines", "line": {"color": GREY, "width": 1}, "hoverinfo": "skip"}
    return points("", np.concatenate(rings)[:, _NORTH_UP], [], showlegend=False, **style)
