"""The late-layer anomaly as a number: how much the top-3 share jumps at the last block."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from refute.claims.beliefs.field import paper_steps, probes, top_three
from refute.claims.beliefs.study import Beliefs
from refute.harness import SHARE, Array, Check, Estimate, NotApplicable, Optimizer

OPTIMIZERS: tuple[Optimizer, ...] = ("adamw", "lbfgs", "scaled_lbfgs")

# Mayner's regularisation is unknown, and he found AdamW sensitive to its settings.
_SWEEP: list[tuple[Optimizer, dict[str, Any]]] = [
    ("adamw", {"learning_rate": 0.001}),
    ("adamw", {"learning_rate": 0.1}),
    ("adamw", {"steps": paper_steps(9) // 4}),
    ("adamw", {"steps": paper_steps(9) * 4}),
    ("lbfgs", {"c": 0.0001}),
    ("lbfgs", {"c": 0.01}),
    ("lbfgs", {"c": 100.0}),
]


@dataclass(frozen=True)
class Curve:
    """The top-3 share, [folds, blocks]. Folds differ in their sequences and in their seed."""

    share: Array
    unconverged: list[int]

    @classmethod
    def of(cls, beliefs: Beliefs, optimizer: Optimizer) -> "Curve":
        beliefs.subject.need_all_layers()
        if beliefs.subject.depth < 3:
            raise NotApplicable("a rise and a drop need at least three blocks")
        fitted = probes(beliefs, beliefs.layers, optimizer)
        failed = [layer for layer, p in zip(beliefs.layers, fitted, strict=True) if not p.converged]
        return cls(top_three(fitted), failed)

    @property
    def jumps(self) -> Array:
        """From the block before; 0 at the first."""
        return np.diff(self.share, axis=1, prepend=self.share[:, :1])

    @property
    def rise(self) -> Array:
        """In dimension, from the first third of the blocks to the last third before the last."""
        third = self.share.shape[1] // 3
        early, late = self.share[:, :third], self.share[:, -third - 1 : -1]
        return np.asarray(early.mean(axis=1) - late.mean(axis=1))

    @property
    def checks(self) -> tuple[Check, Check]:
        return (
            Check("the jump in top-3 share", Estimate.of_folds(self.jumps), SHARE),
            Check("its fall with depth before that", Estimate.of_folds(self.rise), SHARE),
        )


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
