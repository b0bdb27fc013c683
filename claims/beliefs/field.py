"""The linear field probes: one 9-way probe for μ at each layer, and their Gram matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from refute.claims.beliefs.protocol import MU_CURVE, MUS
from refute.claims.beliefs.study import Beliefs
from refute.harness import Array, Estimate, Optimizer, Probes, fit_probes, progress, unit

# AdamW stops far from convergence, so its result depends on the number of updates. Every profile
# makes the paper's: 100 epochs over 4,000 rows a class, in batches of 2,048.
_EPOCHS, _ROWS_A_CLASS, _BATCH = 100, 4000, 2048
ALL_CLASSES = tuple(range(len(MUS)))


def paper_steps(classes: int, rows_a_class: int = _ROWS_A_CLASS) -> int:
    return _EPOCHS * -(-classes * rows_a_class // _BATCH)


def labels_and_folds(beliefs: Beliefs, classes: tuple[int, ...], rows: int) -> tuple[Array, Array]:
    """For states in the order class, sequence, place, with `rows` places in a sequence."""
    labels = [classes.index(c) if c in classes else -1 for c in ALL_CLASSES]
    folds = np.repeat(beliefs.folds, rows)
    return np.repeat(labels, len(folds)), np.tile(folds, len(labels))


def probes(
    beliefs: Beliefs,
    layers: Sequence[int],
    optimizer: Optimizer = "adamw",
    classes: tuple[int, ...] = ALL_CLASSES,
    **options: Any,
) -> list[Probes]:
    """For each layer. `classes` index the values of μ that are trained on. Each is fitted once."""
    settings, data = (
        beliefs.subject.settings,
        labels_and_folds(beliefs, classes, len(beliefs.settled)),
    )
    if optimizer == "adamw":
        options = {"steps": paper_steps(len(classes)), "seed": settings.seed} | options
    states, found = beliefs.run(MU_CURVE).states, []

    def fit(layer: int) -> Probes:
        return beliefs.subject.once(
            (layer, optimizer, classes, *sorted(options.items())),
            lambda: fit_probes(states, layer, *data, optimizer, device=settings.device, **options),
        )

    with progress(f"{optimizer} probes", len(layers), "layers") as bar:
        for layer in layers:
            found.append(fit(layer))
            bar.update()
    return found


def directions(weights: Array, *, centred: bool = True) -> Array:
    """Rows of [..., classes, width], less their mean (softmax ignores it), at length 1."""
    return unit(weights - centred * weights.mean(axis=-2, keepdims=True, dtype=np.float64))


def grams(fitted: Sequence[Probes]) -> Array:
    """[folds, layers, classes, classes]: the cosines between probes."""
    rows = directions(np.stack([probe.weights for probe in fitted], axis=1))
    return np.asarray(rows @ rows.mT)


def spectrum(gram: Array) -> Array:
    """The share of the Gram matrix's trace in its first 1, 2, … eigenvalues."""
    return np.asarray(np.linalg.eigvalsh(gram)[..., ::-1].cumsum(axis=-1) / gram.shape[-1])


def top_three(fitted: Sequence[Probes]) -> Array:
    """[folds, layers]. It is 3/8 for unrelated probes and 1 for a field of three dimensions."""
    return spectrum(grams(fitted))[..., 2]


def held_out_logits(beliefs: Beliefs, fitted: Sequence[Probes]) -> Array:
    """[sequences, layers, true class, commas, the probe's classes]."""
    logits = np.stack([probe.logits for probe in fitted])
    shape = len(fitted), len(MUS), beliefs.sizes.sequences, len(beliefs.settled), -1
    return np.moveaxis(logits.reshape(shape), 2, 0)


def accuracy(
    beliefs: Beliefs, layers: Sequence[int], classes: tuple[int, ...] = ALL_CLASSES
) -> Estimate:
    """Of the paper's probes at each layer, on held-out sequences of their own classes."""
    logits = held_out_logits(beliefs, probes(beliefs, layers, classes=classes))[:, :, classes]
    correct = logits.argmax(axis=-1) == np.arange(len(classes))[:, None]
    return beliefs.estimate(beliefs.average(correct.mean(axis=(2, 3))))
