"""The part of a planted world that puts places on a sphere, or on one of its rivals."""

import numpy as np
from numpy.typing import ArrayLike

from refute.harness.cache.states import States
from refute.harness.manifolds.globe import to_angles
from refute.harness.stats.estimates import numbered
from refute.harness.subjects.planted import drift, rotation
from refute.harness.support.arrays import Array, unit

WIDTH = 160
# The spreads of what else differs between objects. The long tail is what a wide fit overfits.
_NUISANCE = np.concatenate([1.4 * 0.95 ** np.arange(12), 2.7 / np.sqrt(np.arange(13, 141))])
_LAYER_CORRELATION = 0.8


def place_code(
    random: np.random.Generator, vectors: Array, groups: Array, flat: float, lookup: float
) -> Array:
    """[objects, 3]: the sphere, blended with a flat chart and with a random code for each group.

    `flat` and `lookup` are the shares of those two, from 0 to 1.
    """
    longitude, latitude = standard_code(np.column_stack(to_angles(vectors))).T
    chart = np.column_stack([latitude, -longitude, np.zeros(len(vectors))])
    labels = numbered(groups)
    arbitrary = random.standard_normal((labels.max() + 1, 3))[labels] / np.sqrt(3)
    code = (1 - flat) * vectors + flat * chart
    return np.asarray(np.sqrt(1 - lookup) * code + np.sqrt(lookup) * arbitrary)


def rival_code(
    random: np.random.Generator, vectors: Array, shape: str, labels: ArrayLike | None = None
) -> Array:
    """[objects, d]: places on a shape that is no sphere, but from which much of one can be decoded.

    `shape` is "cylinder", "tilted cylinder", "torus", "rolled sheet", "latitude", "labels" or
    "labels and chart". Without `labels`, those are six regions around random centres.
    """
    if shape == "tilted cylinder":
        return rival_code(random, vectors @ rotation(random, 3, 3), "cylinder")
    if labels is None:
        labels = (vectors @ unit(random.standard_normal((6, 3))).T).argmax(axis=1)
    one_hot = np.equal.outer(np.unique(labels), labels)
    lon, lat = np.radians(to_angles(vectors))
    columns = {
        "cylinder": [lat, np.sin(lon), np.cos(lon)],
        "torus": [np.sin(2 * lat), np.sin(lon), np.cos(lon), np.cos(2 * lat)],
        "rolled sheet": [lat, np.sin(0.75 * lon), np.cos(0.75 * lon)],
        "latitude": [lat, np.sin(lat), np.sin(2 * lat)],
        "labels": list(one_hot),
        "labels and chart": [lat, lon, *one_hot],
    }
    return standard_code(np.column_stack(columns[shape]).astype(float))


def blend(code: Array, other: Array, share: float) -> Array:
    """The code that is `share` of the way to another, which may have more dimensions."""
    if not share:
        return code
    return np.asarray((1 - share) * np.pad(code, [(0, 0), (0, other.shape[1] - 3)]) + share * other)


def planted_states(
    random: np.random.Generator,
    code: Array,
    quality: Array,
    rivals: Array,
    spread: float = 1.8,
    noise: Array | float = 1.0,
    groups: ArrayLike | None = None,
) -> States:
    """States in which a code can be read with a known R², hidden among other directions.

    An object's prompts share most of their error, and so do neighbouring layers.

    Args:
        random: Draws the errors.
        code: [objects, d], with a variance near 1/3 in each column, as a unit sphere has.
        quality: [layers], the R².
        rivals: [layers, objects, templates, k], other directions that the states should have.
        spread: The code's standard deviation. The largest of the other directions has 1.4.
        noise: Scales each object's errors.
        groups: A label for each object. A group's objects then share half of their own error.

    Example:
        >>> planted_states(random, places.vectors, np.array([0, 0.8]), np.zeros((2, 188, 25, 0)))
    """
    layers, objects, templates, _ = rivals.shape

    def normal(*shape: int) -> Array:
        return drift(random.standard_normal((layers, *shape), np.float32), _LAYER_CORRELATION)

    def by_object(width: int) -> Array:
        own = normal(objects, 1, width)
        if groups is None:
            return own
        return np.asarray((own + normal(objects, 1, width)[:, numbered(groups)]) * 0.5**0.5)

    d, share = code.shape[1], quality[:, None, None, None]
    errors = np.sqrt(0.7) * by_object(d) + np.sqrt(0.3) * normal(objects, templates, d)
    errors *= np.reshape(noise, (-1, 1, 1))
    place = spread * (np.sqrt(3 * share) * code[:, None] + np.sqrt(1 - share) * errors)
    latent = np.concatenate([place, rivals], axis=-1, dtype=np.float32)
    other, main = _layout(latent.shape[-1])
    states = (latent.reshape(-1, len(main)) @ main).reshape(layers, objects, templates, -1)
    states += (by_object(len(_NUISANCE))[:, :, 0] * _NUISANCE @ other)[:, :, None]
    states += 0.15 * random.standard_normal(states.shape[1:], np.float32)
    return States(states.reshape(layers, objects * templates, -1))


def code_axes(dimensions: int, rivals: int, quality: Array, spread: float = 1.8) -> Array:
    """[layers, dimensions, width]: how far one unit of the code moves `planted_states`' states.

    `rivals` is how many other directions those were given.

    Example:
        >>> code_axes(3, 0, np.array([0, 0.8])).shape
        (2, 3, 160)
    """
    directions = _layout(dimensions + rivals)[1][:dimensions]
    return np.asarray(spread * np.sqrt(3 * quality)[:, None, None] * directions)


def _layout(latent: int) -> list[Array]:
    """The directions of the nuisance, and of the rest. They are the model's, so they are the same
    in every sample of one world."""
    layout = rotation(np.random.default_rng(0), len(_NUISANCE) + latent, WIDTH)
    return np.split(layout, [len(_NUISANCE)])


def standard_code(columns: Array) -> Array:
    """Each column with the mean and variance that a unit sphere's have."""
    return np.asarray((columns - columns.mean(axis=0)) / columns.std(axis=0) / np.sqrt(3))
