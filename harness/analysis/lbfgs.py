"""Probes fitted by L-BFGS to the optimum of scikit-learn's logistic regression, without intercept.

Raw states are so badly conditioned that plain L-BFGS needs thousands of steps. Here it runs in
stages, each in coordinates that whiten the current curvature. The optimum is the same.
"""

import numpy as np
import torch

from refute.harness.backend.hardware import choose_device
from refute.harness.backend.onednn import linear
from refute.harness.support.arrays import Array

_STAGE = 40  # L-BFGS steps
_SETTLED = 0.01  # the most that any row of weights may move in a stage, relative to its length
_FLAT = 1e-3  # squared gradient over loss, in whitened coordinates


def fit_lbfgs(
    states: Array,
    labels: Array,
    folds: Array,
    *,
    c: float = 1.0,
    standardise: bool = False,
    stages: int = 50,
    device: str = "cpu",
) -> dict[str, Array]:
    """Minimise the summed cross-entropy plus |w|²/2c, for all folds at once.

    With `standardise`, one scaler is fitted on all rows, and the weights are in its units.
    """
    where = choose_device(device)
    data = (
        torch.from_numpy(states).flatten(0, -2).to("cpu" if where.type == "mps" else where).double()
    )
    if standardise:
        spread = data.std(dim=0, correction=0)
        data = (data - data.mean(dim=0)) / torch.where(spread > 0, spread, 1)
    problem = _Problem(data, labels, folds, c)
    converged = False
    for _ in range(stages):
        before = problem.weights
        flat = problem.run_stage()
        moved = (problem.weights - before).norm(dim=1) > _SETTLED * problem.weights.norm(dim=1)
        if converged := flat and not moved.any():
            break
    return {
        "weights": problem.weights.float().view(*problem.shape[:2], -1).cpu().numpy(),
        "logits": problem.logits().cpu().numpy()[folds, :, np.arange(len(folds))],
        "converged": np.array([converged]),
    }


class _Problem:
    """The objective in its current coordinates: weights = variables @ basis."""

    def __init__(self, data: torch.Tensor, labels: Array, folds: Array, c: float) -> None:
        self.shape = count, classes, rows = folds.max() + 1, labels.max() + 1, len(data)
        self._trains, self._targets = (
            torch.from_numpy(mask).to(data.device, torch.float32)
            for mask in (
                ((folds != np.arange(count)[:, None]) & (labels >= 0))[:, None],
                labels == np.arange(classes)[:, None],
            )
        )
        self._data = data
        self._basis = torch.eye(data.shape[1], dtype=torch.float64, device=data.device)
        self._c = c
        self._variables = data.new_zeros(count * classes, data.shape[1], dtype=torch.float32)
        self._curvature = data.new_full((rows,), 1 / classes)

    @property
    def weights(self) -> torch.Tensor:
        return self._variables.double() @ self._basis

    def logits(self) -> torch.Tensor:
        return linear(self._variables, self._data).view(self.shape)

    def run_stage(self) -> bool:
        """Return whether the gradient has become small."""
        self._whiten()
        variables, transposed = self._variables, self._data.T.contiguous()
        penalty = (self._basis @ self._basis.T / self._c).float()

        def objective() -> torch.Tensor:
            logits = self.logits()
            logits -= logits.amax(dim=1, keepdim=True)
            own = (logits * self._targets).sum(dim=1, keepdim=True)
            total = logits.clamp_(min=-50).exp_().sum(dim=1, keepdim=True)  # no denormals
            self._probabilities = logits.div_(total)
            errors = (self._probabilities - self._targets).mul_(self._trains)
            pull = linear(variables, penalty)
            variables.grad = linear(errors.flatten(0, 1), transposed) + pull
            loss = ((total.log() - own) * self._trains).sum(dtype=torch.float64)
            return loss + (pull * variables).sum(dtype=torch.float64) / 2

        torch.optim.LBFGS(
            [variables],
            max_iter=_STAGE,
            history_size=_STAGE // 2,
            tolerance_grad=0,
            tolerance_change=1e-12,
            line_search_fn="strong_wolfe",
        ).step(objective)
        loss, found = objective(), self._probabilities
        self._curvature = (found * (1 - found) * self._trains).mean(dim=(0, 1))
        assert variables.grad is not None
        return bool(variables.grad.square().sum() < _FLAT * loss)

    def _whiten(self) -> None:
        """The first time, the data are raw and in float64. After that, float32 is enough."""
        weighted = self._data.T * self._curvature.sqrt()
        hessian = linear(weighted, weighted).double() + self._basis @ self._basis.T / self._c
        hessian.diagonal().mul_(1 + 8 * torch.finfo(self._data.dtype).eps)
        root = torch.linalg.cholesky(hessian)
        inverse = torch.linalg.solve_triangular(root, torch.eye(len(root)).to(root), upper=False)
        self._data = linear(self._data, inverse.to(self._data.dtype)).float()
        self._variables = (self._variables.double() @ root).float()
        self._basis = inverse @ self._basis
