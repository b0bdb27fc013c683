"""Looking inside torch modules, for what torch has no public call: their hooks and their state."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

_HOOKS = ("_forward_pre_hooks", "_forward_hooks")


def forward_hooks(model: torch.nn.Module) -> list[Callable[..., Any]] | None:
    """All that a forward pass would call, global ones too. None if this torch does not tell."""
    try:
        tables = [getattr(torch.nn.modules.module, f"_global{name}") for name in _HOOKS]
        tables += [getattr(module, name) for module in model.modules() for name in _HOOKS]
    except AttributeError:
        return None
    return [hook for table in tables for hook in table.values()]


@contextmanager
def restored(model: torch.nn.Module) -> Iterator[None]:
    """Afterwards, every module has the attributes, hooks and buffers that it had before.

    Values that are written into a tensor are not put back.
    """
    tables = [vars(module) for module in model.modules()]
    tables += [value for table in tables for value in table.values() if isinstance(value, dict)]
    with unchanged(tables):
        yield


@contextmanager
def unchanged(tables: list[dict[Any, Any]]) -> Iterator[None]:
    saved = [dict(table) for table in tables]
    try:
        yield
    finally:
        for table, before in zip(tables, saved, strict=True):
            table.clear()
            table.update(before)
