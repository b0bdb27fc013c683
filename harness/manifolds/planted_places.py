"""The part of a planted world that puts places on a sphere, or on a flat chart."""

import numpy as np

from refute.harness.cache.states import States
from refute.harness.manifolds.globe import to_angles
from refute.harness.subjects.planted import drift, rotation
from refute.harness.support.arrays import Array

WIDTH = 48
_NUISANCE = 1.4 * 0.95 ** np.arange(12)  # spreads of what else differs between objects
_LAYER_CORRELATION = 0.8


def place_code(
    random: np.random.Generator, vectors: Array, groups: Array, flat: float, lookup: float
) -> Array:
    """[objects, 3]: the sphere, blended with a flat chart and with a random code for each group."""
    angles = np.column_stack(to_angles(vectors))
    longitude, latitude = ((angles - angles.mean(axis=0)) / angles.std(axis=0) / np.sqrt(3)).T
    chart = np.column_stack([latitude, -longitude, np.zeros(len(vectors))])
    labels = np.unique(groups, return_inverse=True)[1]
    arbitrary = random.standard_normal((labels.max() + 1, 3))[labels] / np.sqrt(3)
    code = (1 - flat) * vectors + flat * chart
    return np.asarray(np.sqrt(1 - lookup) * code + np.sqrt(lookup) * arbitrary)


def planted_states(
    random: np.random.Generator,
    code: Array,
    quality: Array,
    rivals: Array,
    spread: float = 1.8,
    noise: Array | float = 1.0,
) -> States:
    """States in which `code` [objects, 3] can be read with an R² of `quality` [layers].

    `rivals` [layers, objects, templates, k] are other directions, and `noise` scales each
    object's errors. An object's prompts share most of their error, as do neighbouring layers.
    """
    layers, objects, templates, _ = rivals.shape

    def normal(*shape: int) -> Array:
        return drift(random.standard_normal((layers, *shape), np.float32), _LAYER_CORRELATION)

    errors = np.sqrt(0.7) * normal(objects, 1, 3) + np.sqrt(0.3) * normal(objects, templates, 3)
    errors *= np.reshape(noise, (-1, 1, 1))
    share = quality[:, None, None, None]
    place = spread * (np.sqrt(3 * share) * code[:, None] + np.sqrt(1 - share) * errors)
    other = np.repeat(normal(objects, 1, len(_NUISANCE)) * _NUISANCE, templates, axis=2)
    latent = np.concatenate([place, rivals, other], axis=-1, dtype=np.float32)
    states = latent.reshape(layers, objects * templates, -1) @ rotation(
        random, latent.shape[-1], WIDTH
    )
    return States(states + 0.15 * random.standard_normal(states.shape[1:], np.float32))
