"""Principal components of a layer's states."""

from collections.abc import Callable

import numpy as np
import scipy.linalg
import torch

from refute.harness.backend.hardware import choose_device
from refute.harness.backend.onednn import linear
from refute.harness.support.arrays import Array

# A component with less than this share of the first one's variance is rounding error.
_RANK_TOLERANCE = 1e-6
_ROWS = 512  # at a time, so that no step needs another copy of the states


def principal_scores(
    states: Array, components: int, standardise: bool = True, device: str = "cpu"
) -> dict[str, Array]:
    """Exact PCA of [rows, width]: `scores` is [rows, components], zero beyond the data's rank."""
    data = torch.from_numpy(states).to(choose_device(device))
    data = _normalised(data, torch.ones_like(data[:, 0]), standardise)
    rows, width = data.shape
    gram = _gram(data if width <= rows else data.T)
    variances, vectors = _leading_eigenvectors(gram, min(components, len(gram)))
    scores = linear(data, vectors.T) if width <= rows else vectors * variances.clamp(min=0).sqrt()
    scores = scores * (variances > _RANK_TOLERANCE * variances[0])
    # Signs are arbitrary, so fix them: figures then look the same on every machine.
    scores = scores * scores.pow(3).sum(dim=0).sign().add(0.5).sign()
    return {"scores": scores.cpu().numpy()}


def held_out_scores(
    states: Array, folds: Array, components: int, standardise: bool = True, device: str = "cpu"
) -> dict[str, Array]:
    """`scores` [folds, rows, components]: all rows, in a PCA fitted without each fold's rows."""
    data = torch.from_numpy(states).to(choose_device(device))
    scores, scaled = [], torch.empty_like(data)
    for fold in range(folds.max() + 1):
        train = torch.from_numpy(folds != fold).to(data)
        _normalised(data, train, standardise, out=scaled)
        scores.append(linear(scaled, _leading_directions(scaled, train, components).T))
    return {"scores": torch.stack(scores).cpu().numpy()}


def _normalised(
    data: torch.Tensor, fitted: torch.Tensor, standardise: bool, out: torch.Tensor | None = None
) -> torch.Tensor:
    """By the mean and spread of the rows at which `fitted` is 1 and not 0."""

    def mean(of: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
        parts = zip(fitted.split(_ROWS), data.split(_ROWS), strict=True)
        return torch.stack([counts @ of(rows) for counts, rows in parts]).sum(dim=0) / fitted.sum()

    # Subtracting one row first makes a constant feature exactly zero, not rounding error.
    data = torch.sub(data, data[fitted.argmax()], out=out)
    data -= mean(lambda rows: rows)
    if standardise:
        spread = mean(torch.square).sqrt()
        data /= torch.where(spread > 0, spread, torch.inf)
    return data


def _gram(data: torch.Tensor) -> torch.Tensor:
    gram = data.new_zeros(data.shape[1], data.shape[1])
    for rows in data.split(_ROWS * 4):
        columns = rows.T.contiguous()
        for start in range(0, len(gram), _ROWS):  # only the lower triangle is read
            end = start + _ROWS
            gram[start:end, :end] += linear(columns[start:end], columns[:end])
    return gram


def _leading_eigenvectors(gram: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    if gram.is_cuda:
        values, vectors = torch.linalg.eigh(gram)
    else:  # LAPACK can stop at the vectors that are wanted, and torch cannot
        wanted = (len(gram) - count, len(gram) - 1)
        found = scipy.linalg.eigh(gram.cpu().numpy(), subset_by_index=wanted)
        values, vectors = (torch.from_numpy(part).to(gram.device) for part in found)
    return values[-count:].flip(0), vectors[:, -count:].flip(1)


def _leading_directions(data: torch.Tensor, fitted: torch.Tensor, count: int) -> torch.Tensor:
    """[width, count] by subspace iteration from a random start, which knows no held-out row."""
    start = np.random.default_rng(0).standard_normal((data.shape[1], count + 16), np.float32)
    basis = torch.from_numpy(start).to(data.device)
    for _ in range(5):
        projected = linear(data, basis.T) * fitted[:, None]
        basis = torch.linalg.qr(linear(projected.T, data.T).T.cpu()).Q.to(data.device)
    projected = linear(data, basis.T) * fitted[:, None]
    variances, vectors = _leading_eigenvectors(projected.T @ projected, min(count, basis.shape[1]))
    return basis @ vectors * (variances > _RANK_TOLERANCE * variances[0])
