"""Decoded positions: on a map of the whole sphere, in three dimensions, and by hemisphere."""

import numpy as np

from refute.harness.manifolds.atlas import Atlas
from refute.harness.manifolds.globe import to_vectors
from refute.harness.manifolds.whole_map import whole_map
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

_Group = tuple[str, Array, dict[str, str]]  # a kind of place, its mask, and its marker's colour


def globe_figures(
    atlas: Atlas,
    components: int,
    kinds: Array,
    *,
    layer: int | None = None,
    prominence: Array | None = None,
    sky: bool = False,
) -> list[Figure]:
    """The atlas's held-out predictions, drawn in four ways.

    Args:
        kinds: A label for each place, which sets its colour in all but the first figure.
        layer: The layer to draw. By default it is that of highest R².
        prominence: [places]. The map names the highest, as far as there is room. NaN comes last.
        sky: Whether the sphere is seen from inside, so that east is on the left.

    Example:
        >>> Finding(checks, figures_at=lambda layer: globe_figures(atlas, 32, kinds, layer=layer))
    """
    layer = atlas.best_layer(components) if layer is None else layer
    names, true = np.array(atlas.places.names), atlas.places.vectors
    decoded = atlas.decoding(components).positions[atlas.subject.layers.index(layer)]
    where = f"top {components} components, layer {layer}"
    groups = [
        (kind, kinds == kind, {"color": PALETTE[i % 6]}) for i, kind in enumerate(np.unique(kinds))
    ]
    order = np.arange(len(names)) if prominence is None else np.argsort(-prominence, kind="stable")
    return [
        whole_map(names[order], true[order], decoded[order], where, sky=sky),
        _cloud(names, decoded, groups, where),
        *(_hemisphere(pole, names, true, decoded, groups, where) for pole in (1, -1)),
    ]


def _cloud(names: Array, decoded: Array, groups: list[_Group], where: str) -> Figure:
    cloud = [
        points(kind, decoded[own][:, _NORTH_UP], names[own], marker={"size": 3, **colour})
        for kind, own, colour in groups
    ]
    caption = (
        f"Held-out predictions, averaged over templates ({where}). The grey sphere has radius 1."
    )
    return figure_3d("The decoded sphere", [_wire_sphere(), *cloud], ("z", "y", "north"), caption)


def _hemisphere(
    pole: int, names: Array, true: Array, decoded: Array, groups: list[_Group], where: str
) -> Figure:
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 73))
    shown = true[:, 0] * pole >= 0
    shown &= shown.cumsum() % -(-max(int(shown.sum()), 1) // _MOST_DRAWN) == 0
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
    return figure(
        "Northern hemisphere" if pole > 0 else "Southern hemisphere",
        traces,
        caption=f"Stereographic, with the pole at the centre ({where}). A line joins each true "
        "position to its decoded one. Far misses are cut off.",
        xaxis=hidden,
        yaxis={**hidden, "scaleanchor": "x"},
        height=460,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
    )


def _stereographic(vectors: Array, pole: int) -> Array:
    return np.asarray(vectors[:, :0:-1] / np.maximum(1 + pole * vectors[:, :1], 0.05))


def _wire_sphere() -> dict[str, object]:
    turn = np.append(np.linspace(0, 360, 37), np.nan)
    rings = [to_vectors(turn, np.full(len(turn), latitude)) for latitude in (-60, -30, 0, 30, 60)]
    rings += [to_vectors(np.full(len(turn), longitude), turn) for longitude in (0, 60, 120)]
    style = {"mode": "lines", "line": {"color": GREY, "width": 1}, "hoverinfo": "skip"}
    return points("", np.concatenate(rings)[:, _NORTH_UP], [], showlegend=False, **style)
