"""Interventions on the residual stream. Everything downstream of an edit sees it.

Every edit has a `layer`, or a list of them, and a place `at`:

- "slot": the last token of the prompt's slot;
- "span": every token of the slot;
- "last": the token after which the candidates are read, which is normally the prompt's last;
- "candidates": the candidates' own tokens;
- "all": every token, the candidates' included;
- or the name of some of the prompt's `marks`.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
lazy from torch import Tensor

from refute.harness.errors import RefuteError
from refute.harness.support.arrays import Array, as_float32


class Edit:
    """`values` is [prompts, sweep, rows, width], where an axis of length 1 serves all."""

    by_token = True  # several rows mean one for each edited token

    def __init__(self, layer: int | Sequence[int], at: str, values: Array, is_sweep: bool) -> None:
        self.layers: list[int] = sorted(set(np.atleast_1d(layer).tolist()))
        if not self.layers:
            raise RefuteError("An edit needs at least one layer.")
        self.at, self.values, self.is_sweep = at, values, is_sweep

    def apply(self, states: Tensor, rows: Tensor) -> Tensor:
        """Return the edited states [tokens, width], given one entry of the sweep."""
        raise NotImplementedError


class _VectorEdit(Edit):
    def __init__(self, layer: int | Sequence[int], at: str, vectors: ArrayLike) -> None:
        given = _checked(vectors, "vectors")
        missing = {1: (0, 1, 2), 2: (0, 2), 3: (2,), 4: ()}[given.ndim]
        super().__init__(layer, at, np.expand_dims(given, missing), given.ndim > 1)


class Add(_VectorEdit):
    """Add a vector to the state: activation addition (Turner et al., arXiv:2308.10248).

    Args:
        layer: A layer, or several to edit at once. Layer n is the n-th block's output.
        at: "slot", "span", "last", "candidates", "all", or the name of some marks.
        vectors: [width] for one vector. [sweep, width] tries each in turn on every prompt, and
            adds that axis to the output. [prompts, sweep, width] gives each prompt its own, and
            [prompts, sweep, tokens, width] each edited token too.

    Example:
        >>> edit = Add(layer=6, at="slot", vectors=np.outer([0, 1, 2], np.ones(768)))
    """

    def apply(self, states: Tensor, rows: Tensor) -> Tensor:
        return states + rows


class Replace(_VectorEdit):
    """Overwrite the state: activation patching (Meng et al., arXiv:2202.05262).

    It takes the same arguments as `Add`.

    Example:
        >>> edit = Replace(layer=6, at="slot", vectors=np.zeros(768))
    """

    def apply(self, states: Tensor, rows: Tensor) -> Tensor:
        return rows.expand_as(states)


class ProjectOut(Edit):
    """Remove a subspace from the state: directional ablation (Arditi et al., arXiv:2406.11717).

    Args:
        layer: A layer, or several to edit at once.
        at: "slot", "span", "last", "candidates", "all", or the name of some marks.
        basis: [k, width], whose rows span the subspace; they need not be orthonormal.
            [sweep, k, width] tries several in turn, and [prompts, sweep, k, width] gives each
            prompt its own.
        centre: [width]. Within the subspace, the state becomes this and not zero. Pass the mean
            state for a mean ablation.

    Example:
        >>> edit = ProjectOut(layer=[6, 7], at="all", basis=np.eye(3, 768))
    """

    by_token = False

    def __init__(
        self, layer: int | Sequence[int], at: str, basis: ArrayLike, centre: ArrayLike | None = None
    ) -> None:
        given = _checked(basis, "basis")
        spans = np.expand_dims(given, tuple(range(4 - given.ndim)))
        _, lengths, axes = np.linalg.svd(spans.astype(float), full_matrices=False)
        axes *= (lengths > 1e-6 * lengths[..., :1])[..., None]  # dependent rows add nothing
        origin = np.zeros(spans.shape[-1]) if centre is None else _checked(centre, "centre")
        if origin.shape != spans.shape[-1:]:
            raise RefuteError(f"An edit's centre has shape {origin.shape}. Give it one vector.")
        first = np.broadcast_to(origin, axes[:, :, :1].shape)
        values = np.concatenate([first, axes], axis=2, dtype=np.float32)
        super().__init__(layer, at, values, given.ndim > 2)

    def apply(self, states: Tensor, rows: Tensor) -> Tensor:
        centre, axes = rows[0], rows[1:]
        return states - (states - centre) @ axes.T @ axes


def sweep_length(edits: Sequence[Edit]) -> int | None:
    """How many entries the edits step through together, or None if none of them is a sweep."""
    lengths = {edit.values.shape[1] for edit in edits if edit.is_sweep}
    if len(lengths - {1}) > 1:
        raise RefuteError(f"The edits are sweeps of {sorted(lengths)} entries. Make them equal.")
    return max(lengths, default=None)


def _checked(values: ArrayLike, name: str) -> Array:
    array = as_float32(values)
    if not 1 <= array.ndim <= 4 or not array.size:
        raise RefuteError(f"An edit's {name} cannot have shape {array.shape}. The width goes last.")
    if not np.isfinite(array).all():
        raise RefuteError(f"An edit's {name} must be finite.")
    return array
