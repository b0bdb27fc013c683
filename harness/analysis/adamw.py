"""Probes trained by AdamW, with all folds stepping together through shared batches.

The optimizer is Loshchilov & Hutter's (arXiv:1711.05101).
"""

from collections.abc import Iterator
from itertools import islice
from math import ceil, sqrt

import numpy as np
import torch

from refute.harness.backend.hardware import choose_device
from refute.harness.backend.onednn import linear
from refute.harness.support.arrays import Array


def fit_adamw(
    states: Array,
    labels: Array,
    folds: Array,
    *,
    steps: int,
    learning_rate: float = 0.01,
    decay: float = 0.01,
    batch: int = 2048,
    one_vs_rest: bool = False,
    bias: bool = False,
    seed: int = 0,
    device: str = "cpu",
) -> dict[str, Array]:
    """`folds` gives each row's fold; a row of fold −1 is never held out."""
    where = choose_device(device)
    data = torch.from_numpy(states).flatten(0, -2).to(where)
    if bias:
        data = torch.cat([data, torch.ones_like(data[:, :1])], dim=1)
    count, classes = folds.max() + 1, labels.max() + 1
    weights = initial_weights(count, classes, data.shape[1], seed).to(where)
    weights.grad = torch.zeros_like(weights)
    optimizer = torch.optim.AdamW([weights], lr=learning_rate, weight_decay=decay, fused=True)
    flat, gradient = weights.view(count * classes, -1), weights.grad.view(count * classes, -1)
    row_labels, row_folds = torch.from_numpy(labels).to(where), torch.from_numpy(folds).to(where)
    probes, minus_one = torch.arange(count, device=where)[:, None], -torch.ones(1, device=where)
    buffer = torch.empty(min(len(data), 2 * batch + count), data.shape[1], device=where)
    for rows in islice(batches(labels, folds, batch, seed, where), steps):
        inputs = torch.index_select(data, 0, rows, out=buffer[: len(rows)])
        logits = linear(flat, inputs).view(count, classes, -1)
        # The loss's gradient in the logits is probabilities minus targets, so no graph is needed.
        errors = logits.sigmoid_() if one_vs_rest else _softmax(logits)
        targets = row_labels[rows].expand(count, 1, -1)
        errors.scatter_add_(1, targets, minus_one.expand(targets.shape))
        trains = (row_folds[rows] != probes).float()
        errors *= (trains / trains.sum(dim=1, keepdim=True).clamp_(min=1))[:, None]
        gradient.copy_(linear(errors.view(count * classes, -1), inputs.T))
        optimizer.step()
    logits = (data @ flat.T).view(len(data), count, classes)[torch.arange(len(data)), row_folds]
    return {
        "weights": weights[..., : states.shape[-1]].cpu().numpy(),
        "logits": logits.cpu().numpy(),
    }


def _softmax(logits: torch.Tensor) -> torch.Tensor:
    """Over axis 1, in place. The floor keeps out denormal numbers, which stall a CPU."""
    logits -= logits.amax(dim=1, keepdim=True)
    logits.clamp_(min=-50).exp_()
    return logits.div_(logits.sum(dim=1, keepdim=True))


def initial_weights(count: int, classes: int, width: int, seed: int) -> torch.Tensor:
    """As torch.nn.Linear draws them, independently for each fold."""
    uniform = torch.rand(count, classes, width, generator=torch.Generator().manual_seed(seed))
    return (2 * uniform - 1) / sqrt(width)


def batches(
    labels: Array, folds: Array, batch: int, seed: int, device: torch.device
) -> Iterator[torch.Tensor]:
    """Shuffled epochs for ever. A batch draws evenly on all folds, so that `batch` of its rows
    are left for each probe after its own fold is masked."""
    random = np.random.default_rng(seed)
    groups = [np.flatnonzero((folds == fold) & (labels >= 0)) for fold in np.unique(folds)]
    share = ceil(batch / (len(groups) - 1))
    while True:
        shuffled = [random.permutation(group) for group in groups]
        starts = range(0, max(map(len, groups)), share)
        epoch = [np.concatenate([rows[at : at + share] for rows in shuffled]) for at in starts]
        yield from torch.from_numpy(np.concatenate(epoch)).to(device).split(list(map(len, epoch)))
