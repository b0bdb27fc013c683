"""The part of a planted world that names items near the one it is asked about."""

from collections.abc import Mapping

import numpy as np

from refute.harness.inference.request import Output, Request
from refute.harness.support.arrays import Array, ratio

_SHARPNESS = 4  # of the answer, on coordinates with a total variance of 1
_ERROR = 0.3  # of where an item is believed to be, and of the response to any other direction
_ON_NAMES = 0.4  # the probability of naming any item


def planted_answers(
    random: np.random.Generator,
    request: Request,
    places: Mapping[str, Array],
    axes: Array,
    *,
    use: float,
    brittle: float = 0,
    touchy: float = 0,
    knows: float = 1,
) -> list[Output]:
    """Answer a request for the names' probabilities, under edits that are each one `Add`.

    The world looks up where the prompt's item is, so its answer depends on the item even where it
    never reads the code.

    Args:
        random: Must give the same draws for each request.
        places: [d] for each name, as prompts and candidates have it.
        axes: [layers, d, width], how far the state moves for one unit of each coordinate.
        use: The share of a move along those axes that the believed position makes.
        brittle: How much such a move blurs the answer, whichever way it goes.
        touchy: How much a move in any direction at all does.
        knows: 0 makes the answer the same for every item.

    Example:
        >>> planted_answers(self.random(1), request, dict(zip(names, vectors)), axes, use=0)
    """
    known = np.array(list(places.values()))
    centre, scale = known.mean(axis=0), np.sqrt(known.var(axis=0).sum())
    true = dict(zip(places, (known - centre) / scale, strict=True))
    errors = _ERROR * random.standard_normal(known.shape) / np.sqrt(known.shape[1])
    believed = {name: knows * true[name] + e for name, e in zip(places, errors, strict=True)}
    favour = dict(zip(places, 0.5 * random.standard_normal(len(places)), strict=True))
    stray = _ERROR * random.standard_normal(axes.mT.shape) / np.sqrt(axes.shape[-1])
    stray = ratio(stray, np.linalg.norm(axes, axis=-1)[:, None])
    names = [candidate.strip() for candidate in request.candidates]
    named, outputs = np.array([true[name] for name in names]), []
    for edits in request.conditions:
        position = np.array([[believed[prompt.name]] for prompt in request.prompts])
        sharpness = np.array([[[_SHARPNESS]]])
        for edit in edits:
            moves, layer = edit.values[:, :, 0] / scale, edit.layers[0]
            along = moves @ np.linalg.pinv(axes[layer])
            position = position + use * along + moves @ stray[layer]
            anywhere = np.square(moves).sum(axis=-1) / np.square(axes[layer]).sum(axis=-1).mean()
            blur = brittle * np.square(along).sum(axis=-1) + touchy * anywhere
            sharpness = sharpness / (1 + blur[..., None])
        distances = np.square(position[:, :, None] - named).sum(axis=-1)
        odds = np.exp([favour[name] for name in names] - sharpness * distances)
        found = _ON_NAMES * ratio(odds, odds.sum(axis=-1, keepdims=True))
        outputs.append(Output(probabilities=found.reshape(*request.shape(edits, "last"), -1)))
    return outputs
