"""A fingerprint of a function: everything that decides what it returns.

That is its bytecode and defaults, the values that it closes over, and the globals that it reads,
followed through helpers, modules and classes. Live objects are read and not source files, so it
works in a notebook, and it describes the code that really runs.
"""

import builtins
import dis
import re
import sys
from collections.abc import Iterator
from functools import cache, cached_property, partial
from importlib.metadata import version
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any, get_origin

import numpy as np

from refute.harness.support.digests import digest

# These are taken on trust, by name and version. Our kernels differ between machines only in speed.
_DISTRIBUTIONS = {"numpy": "numpy", "scipy": "scipy", "sklearn": "scikit-learn", "torch": "torch"}
_STANDARD = "builtins collections contextlib functools _functools itertools math operator _operator"
_LIBRARIES = re.compile(
    rf"({'|'.join([*_DISTRIBUTIONS, *_STANDARD.split(), 'refute.harness.backend'])})(\.|$)"
)
# The ways in which those libraries reach what no fingerprint can cover, such as a file.
_OUTSIDE = re.compile(
    r"(load|read|fetch_|from_?file|genfromtxt|fromregex|memmap|open|mmread).*"
    r"|eval|exec|input|globals|vars|environ|__import__|__globals__"
)


class Opaque(Exception):
    """Something that the result may depend on cannot be fingerprinted."""


def fingerprint(value: object) -> str:
    """Hash a function, or plain data such as its arguments. Raises `Opaque` in case of doubt."""
    try:
        return digest([_versions(), _Walk().describe(value)])
    except RecursionError as error:
        raise Opaque("it is nested too deeply") from error


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[int, int] = {}

    def describe(self, value: Any) -> object:
        kind = type(value)
        if kind is LazyImportType:
            return self.describe(_imported(value))
        if value is None or value is ... or kind in (bool, int, float, complex, str, bytes, range):
            return repr(value)
        if get_origin(value) or value is Any:  # the annotation of a nested function
            return {"type": repr(value)}
        if kind is np.ndarray or isinstance(value, np.generic):
            if value.dtype.hasobject:
                raise Opaque("an array of objects")
            return {"array": value}
        if kind in (tuple, list):
            return [kind.__name__, *map(self.describe, value)]
        if kind is frozenset:  # a constant, as in `x in {1, 2}`; its order varies between runs
            return ["frozenset", *sorted(map(digest, map(self.describe, value)))]
        if kind in (dict, frozendict):
            return [kind.__name__, *map(self.describe, value.items())]
        if name := _library_name(value):
            return {"library": name}
        return [kind.__name__, self.describe(self._parts(value))]

    def _parts(self, value: Any) -> object:
        kind = type(value)
        if kind is slice:
            return value.start, value.stop, value.step
        if kind is partial:
            return value.func, value.args, value.keywords
        if kind is CodeType:
            names = value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
            shape = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            return value.co_code, value.co_exceptiontable, value.co_consts, names, shape
        if kind in (staticmethod, classmethod, property, cached_property):
            return [getattr(value, name, None) for name in ("__func__", "fget", "fset", "func")]
        if kind not in (FunctionType, ModuleType, type):
            raise Opaque(f"an object of type {kind.__name__}")
        if id(value) in self._seen:
            return self._seen[id(value)]
        self._seen[id(value)] = len(self._seen)
        if kind is FunctionType:
            return _function_parts(value)
        members = {
            name: member
            for name, member in vars(value).items()
            if not name.startswith("__") or (callable(member) and "__annotate" not in name)
        }
        if kind is ModuleType and (hasattr(value, "__path__") or "__getattr__" in members):
            raise Opaque("a package, whose members may not be loaded yet")
        return getattr(value, "__bases__", ()), members


def _imported(pending: LazyImportType) -> object:
    try:
        return pending.resolve()
    except ImportError as error:  # the function may never use it
        raise Opaque("a lazy import that fails") from error


def _function_parts(function: FunctionType) -> object:
    known = vars(builtins) | function.__globals__
    try:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        read = {name: known[name] for name in _globals_read(function.__code__)}
    except (KeyError, ValueError) as error:
        raise Opaque("a name that is not defined yet") from error
    defaults = function.__defaults__, function.__kwdefaults__
    return function.__code__, defaults, vars(function), cells, read


@cache
def _globals_read(code: CodeType) -> list[str]:
    names = []
    for step in _instructions(code):
        if step.opname == "IMPORT_NAME" and not _LIBRARIES.match(step.argval):
            raise Opaque(f"an import of {step.argval} inside the function")
        if step.opcode in dis.hasname and _OUTSIDE.fullmatch(step.argval):
            raise Opaque(f"a use of {step.argval}")
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
            names.append(step.argval)
    return names


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _library_name(value: Any) -> str | None:
    """The name under which a trusted library exports this very object, if one does."""
    if isinstance(value, ModuleType):
        return value.__name__ if _LIBRARIES.match(value.__name__) else None
    module, name = (getattr(value, field, None) for field in ("__module__", "__name__"))
    if not (isinstance(module, str) and isinstance(name, str) and _LIBRARIES.match(module)):
        return None
    if _OUTSIDE.fullmatch(name):
        raise Opaque(f"a use of {name}")
    return f"{module}.{name}" if getattr(sys.modules.get(module), name, None) is value else None


@cache
def _versions() -> list[object]:
    return [sys.version_info[:2], *map(version, ["refute", *_DISTRIBUTIONS.values()])]
