"""Coordinates on the unit sphere. Angles are in degrees."""

import numpy as np

from refute.harness.support.arrays import Array, unit


def to_vectors(longitude: Array, latitude: Array) -> Array:
    """[..., 3]: (sin lat, cos lat sin lon, cos lat cos lon)."""
    lon, lat = np.radians(longitude), np.radians(latitude)
    return np.stack([np.sin(lat), np.cos(lat) * np.sin(lon), np.cos(lat) * np.cos(lon)], axis=-1)


def to_angles(vectors: Array) -> tuple[Array, Array]:
    """Longitude in [0, 360) and latitude."""
    x, y, z = np.moveaxis(unit(vectors), -1, 0)
    return np.degrees(np.arctan2(y, z)) % 360, np.degrees(np.arcsin(np.clip(x, -1, 1)))


def separation(a: Array, b: Array) -> Array:
    """The angle between vectors of any length. A zero vector is at 90° from everything."""
    return np.asarray(np.degrees(np.arccos(np.clip((unit(a) * unit(b)).sum(axis=-1), -1, 1))))
