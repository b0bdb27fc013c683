"""The shapes that could pass for a sphere."""

import numpy as np
from numpy.typing import ArrayLike

from refute.harness.manifolds.atlas import Places
from refute.harness.manifolds.contest import Rival
from refute.harness.support.arrays import Array, unit

_AXES = 200  # over a hemisphere, so that any axis is within about 7° of one


def sphere_rivals(places: Places, **labels: ArrayLike) -> dict[str, Rival]:
    """The rivals for `contest`, under the keys "chart", "cylinder", "product" and "regions".

    Each keyword is a labelling of the places, and adds two more: those labels alone, and with a
    flat chart.

    Example:
        >>> list(sphere_rivals(cities, continents=continent_of_each_city).values())
    """
    longitude, latitude = _about_each_axis(places.vectors)
    own_longitude, own_latitude = np.radians(places.longitude), np.radians(places.latitude)
    own_charts = _charts(own_longitude[None], own_latitude[None], cuts=24)
    charts = np.concatenate([own_charts, _charts(longitude[1::3], latitude[1::3], cuts=8)])
    cylinders = np.stack([np.cos(longitude), np.sin(longitude), latitude, np.sin(latitude)], -1)
    waves = [wave(k * own_longitude) for k in (1, 2, 3) for wave in (np.cos, np.sin)]
    product = np.column_stack([*waves, own_longitude, *(own_latitude**k for k in (1, 2, 3, 4))])
    cut_along = np.column_stack([places.vectors, own_longitude, (own_longitude + np.pi) % _TURN])
    rivals = {
        "chart": Rival.linear("a flat chart", charts),
        "cylinder": Rival.linear("a cylinder", cylinders),
        "product": Rival.linear("f(longitude) + g(latitude)", product),
        "regions": Rival.regions("a few regions", cut_along),
    }
    for name, given in labels.items():
        rivals[name] = Rival.labels(name, given)
        rivals[f"{name} and chart"] = Rival.labels(f"{name} plus a flat chart", given, own_charts)
    return rivals


_TURN = 2 * np.pi


def _charts(longitude: Array, latitude: Array, cuts: int) -> Array:
    """[axes × cuts, places, 2]: each chart cut at evenly spaced longitudes."""
    shifted = (longitude[:, None] + np.arange(cuts)[:, None] * _TURN / cuts) % _TURN
    both = np.stack(np.broadcast_arrays(shifted, latitude[:, None]), axis=-1)
    return both.reshape(-1, *both.shape[2:])


def _about_each_axis(vectors: Array) -> tuple[Array, Array]:
    """Longitude and latitude in radians, [axes, places]. The poles are a Fibonacci lattice."""
    height, turn = 1 - np.arange(_AXES) / _AXES, np.arange(_AXES) * np.pi * (3 - np.sqrt(5))
    radius = np.sqrt(1 - height**2)
    poles = np.column_stack([height, radius * np.cos(turn), radius * np.sin(turn)])
    east = np.column_stack([np.zeros(_AXES), -np.sin(turn), np.cos(turn)])
    meridian = unit(np.cross(poles, east))
    longitude = np.arctan2(east @ vectors.T, meridian @ vectors.T)
    return longitude, np.arcsin(np.clip(poles @ vectors.T, -1, 1))
