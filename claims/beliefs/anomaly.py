"""The field's dimension over layers, as the share of the Gram matrix in three eigenvalues.

A higher share is a lower dimension. The late-layer anomaly is a jump in it at the last block.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from refute.claims.beliefs.field import accuracy, grams, paper_steps, probes, spectrum, top_three
from refute.claims.beliefs.protocol import MUS
from refute.claims.beliefs.study import Beliefs
from refute.harness import Array, NotApplicable, Optimizer, Probes, highest

NAMES: dict[Optimizer, str] = {
    "adamw": "AdamW",
    "lbfgs": "converged L-BFGS",
    "stock_lbfgs": "stock L-BFGS",
    "scaled_lbfgs": "converged L-BFGS after StandardScaler",
    "scaled_stock_lbfgs": "stock L-BFGS after StandardScaler",
}
SCALED: dict[Optimizer, Optimizer] = {"lbfgs": "scaled_lbfgs", "stock_lbfgs": "scaled_stock_lbfgs"}

_SEED_NOISE = 0.004  # in one fold's jump. Below it, the seeds widen the interval by under 0.02.

# Mayner's regularisation is unknown, and he found AdamW sensitive to its settings.
_SWEEP: list[tuple[Optimizer, dict[str, Any]]] = [
    ("adamw", {"learning_rate": 0.001}),
    ("adamw", {"learning_rate": 0.1}),
    ("adamw", {"steps": paper_steps(9) // 4}),
    ("adamw", {"steps": paper_steps(9) * 4}),
    ("lbfgs", {"c": 0.0001}),
    ("lbfgs", {"c": 0.01}),
    ("lbfgs", {"c": 100.0}),
    ("stock_lbfgs", {"max_iter": 20}),
]


@dataclass(frozen=True)
class Curve:
    """One optimizer's probes at some blocks. `spectra` is [folds, blocks, eigenvalues]."""

    optimizer: Optimizer
    layers: list[int]
    spectra: Array
    unconverged: list[int]

    @classmethod
    def of(cls, beliefs: Beliefs, optimizer: Optimizer, layers: list[int]) -> Curve:
        _need_a_field(beliefs)
        fitted = probes(beliefs, layers, optimizer)
        stopped = [layer for layer, p in zip(layers, fitted, strict=True) if not p.converged]
        # The stock solver is tested as it is, so its stopping short is no fault in the test.
        return cls(optimizer, layers, _spectra(fitted), [] if "stock" in optimizer else stopped)

    @classmethod
    def at_the_end(cls, beliefs: Beliefs, optimizer: Optimizer) -> Curve:
        """The last two blocks.

        AdamW's result varies with its seed by as much as the anomaly, so it is averaged over seeds
        that both blocks share. Only their spread says when there are enough, and never their mean.
        """
        layers, first = beliefs.layers[-2:], beliefs.subject.settings.seed
        if optimizer != "adamw":
            return cls.of(beliefs, optimizer, layers)
        _need_a_field(beliefs)
        curves = []
        for seed in range(first, first + beliefs.sizes.seeds):
            curves.append(cls(optimizer, layers, _spectra(probes(beliefs, layers, seed=seed)), []))
            if len(curves) > 1:
                variance = np.var([curve.jump for curve in curves], axis=0, ddof=1).mean()
                if variance / len(curves) < _SEED_NOISE**2:
                    break
        return cls(optimizer, layers, np.mean([curve.spectra for curve in curves], axis=0), [])

    @property
    def share(self) -> Array:
        """[folds, blocks]."""
        return self.spectra[..., 2]

    @property
    def jump(self) -> Array:
        """[folds]: from the last block but one to the last."""
        return np.asarray(self.share[:, -1] - self.share[:, -2])

    @property
    def fall(self) -> Array:
        """[folds]: from the first third of the blocks to the last third before the last."""
        layers, depth = np.array(self.layers), self.layers[-1]
        early, late = layers <= depth // 3, (layers >= depth - depth // 3) & (layers < depth)
        return np.asarray(self.share[:, early].mean(axis=1) - self.share[:, late].mean(axis=1))


def _spectra(fitted: list[Probes]) -> Array:
    return spectrum(grams(fitted))


def _need_a_field(beliefs: Beliefs) -> None:
    """Probes fitted to noise have a dimension too, and it also depends on the optimizer."""
    if beliefs.subject.depth < 3:
        raise NotApplicable("a rise and a drop need at least three blocks")
    if highest(accuracy(beliefs, beliefs.surveyed)).low[0] <= 1 / len(MUS):
        raise NotApplicable("the probes do not beat chance at any layer")


def not_converged(*curves: Curve) -> str:
    layers = sorted({layer for curve in curves for layer in curve.unconverged})
    return f"L-BFGS did not converge at layers {layers}." if layers else ""


def sensitivity(beliefs: Beliefs) -> list[dict[str, object]]:
    """The last two blocks' top-3 share under other settings; in the `paper` profile only."""
    table: list[dict[str, object]] = []
    for optimizer, options in _SWEEP if beliefs.sweeps else ():
        fitted = probes(beliefs, beliefs.layers[-2:], optimizer, **options)
        table.append(
            {
                "setting": ", ".join([optimizer, *(f"{k} {v:g}" for k, v in options.items())]),
                "top_three": top_three(fitted).mean(axis=0),
                "converged": all(probe.converged for probe in fitted),
            }
        )
    return table
