"""Content hashes: of values, of files, and of the code behind a function."""

import hashlib
import inspect
import json
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np


def digest(value: object) -> str:
    """Hash of anything made of JSON types and numpy arrays."""
    text = json.dumps(value, sort_keys=True, default=_describe_array)
    return hashlib.sha256(text.encode()).hexdigest()[:40]


def _describe_array(value: object) -> object:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"{type(value).__name__} cannot be part of a cache key")
    return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_digest(function: Callable[..., Any]) -> str:
    """Hash of a function's module and of all it imports from its own package or from refute."""
    packages = {"refute", function.__module__.partition(".")[0]}
    sources: dict[str, str] = {}
    pending = [function.__module__]
    while pending:
        name = pending.pop()
        if name in sources or name.partition(".")[0] not in packages:
            continue
        module = sys.modules[name]
        sources[name] = file_digest(Path(module.__file__)) if module.__file__ else ""
        pending += [
            origin.__name__
            for member in vars(module).values()
            if (origin := inspect.getmodule(member))
        ]
    return digest([function.__qualname__, sources])
