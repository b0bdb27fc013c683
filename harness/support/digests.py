"""Content hashes: of values and of files."""

import hashlib
import json
from pathlib import Path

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
    """The SHA-256 of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
