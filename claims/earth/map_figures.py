"""The world map's figures."""

import numpy as np

from refute.claims.earth.world_map import Decoded, WorldMap
from refute.harness import Array, plots

_MOST_DRAWN = 2000
_BAND = 10  # degrees of latitude


def decoded_map(world: WorldMap, decoded: Decoded, layer: int) -> list[plots.Figure]:
    """Predicted positions over the true ones, coloured by where each place really is."""
    drawn = slice(None, None, -(-len(decoded.rows) // _MOST_DRAWN))
    rows = decoded.rows[drawn]
    names, true = world.places.names[rows], world.places.chart[rows, ::-1].round(1)
    found = decoded.predictions[world.subject.layers.index(layer), drawn, 1::-1].round(1)
    thirds = np.digitize(true[:, 0], [-30, 60])
    traces = [plots.points("true positions", true, names, marker={"size": 3, "color": plots.GREY})]
    for third, name in enumerate(["west of 30° W", "30° W to 60° E", "east of 60° E"]):
        for south, side in enumerate(["north", "south"]):
            own = (thirds == third) & ((true[:, 1] < 0) == south)
            marker = {"size": 3, "color": plots.PALETTE[third + 3 * south]}
            traces.append(plots.points(f"{side}, {name}", found[own], names[own], marker=marker))
    caption = (
        f"Held-out predictions for {len(rows):,} of {len(decoded.rows):,} places, at layer {layer}."
        " The colour says where a place really is."
    )
    axes = {"xaxis": {"range": [-180, 180]}, "yaxis": {"range": [-70, 90]}}
    return [plots.figure("The decoded map", traces, "longitude", "latitude", caption, **axes)]


def error_by_latitude(latitude: Array, squared_errors: Array, layer: int) -> list[plots.Figure]:
    middles, bands = np.unique((latitude // _BAND + 0.5) * _BAND, return_inverse=True)
    counts = np.bincount(bands)
    errors = np.sqrt(np.bincount(bands, squared_errors) / counts)
    labels = [f"{count:,} places" for count in counts]
    trace = plots.line("error", middles, errors, mode="lines+markers", text=labels)
    caption = f"The test places in bands of {_BAND}°, at layer {layer}."
    return [plots.figure("Error by latitude", [trace], "latitude", "RMS error (°)", caption)]
