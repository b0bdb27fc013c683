"""Finding claims and their planted worlds without pytest."""

import sys
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType

from refute.harness.errors import RefuteError
from refute.harness.subjects.planted import Scenario
from refute.harness.verdicts.claims import Claim


@dataclass(frozen=True)
class Suite:
    """The claims of a pack or of a user's file. Claims and scenarios are by the claim's name."""

    claims: dict[str, Claim]
    scenarios: dict[str, Scenario]
    profiles: tuple[str, ...]


def packs_in(package: str) -> list[str]:
    """The importable names of the packs in a package of packs."""
    return [f"{package}.{m.name}" for m in iter_modules(import_module(package).__path__) if m.ispkg]


@cache
def suite(source: str | Path) -> Suite:
    """From a pack's importable name, or from the path of a claim file.

    A pack keeps `SCENARIOS` in its `worlds.py`. A file has them itself, or in a `worlds.py` beside.
    """
    if isinstance(source, Path):
        modules = [worlds := _import_file(source)]
        if not hasattr(worlds, "SCENARIOS") and source.with_name("worlds.py").is_file():
            worlds = _import_file(source.with_name("worlds.py"))
    else:
        names = [module.name for module in iter_modules(import_module(source).__path__)]
        modules = [import_module(f"{source}.{name}") for name in names if name.startswith("test_")]
        worlds = import_module(f"{source}.worlds")
    members = [member for module in modules for member in vars(module).values()]
    return Suite(
        {member.name: member for member in members if isinstance(member, Claim)},
        dict(getattr(worlds, "SCENARIOS", {})),
        tuple(getattr(worlds, "PROFILES", ["paper"])),
    )


def _import_file(path: Path) -> ModuleType:
    """By its plain name, so that its worlds can be sent to worker processes."""
    if not path.is_file():
        raise RefuteError(f"There is no claim file {path}.")
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.insert(0, folder)
    module = import_module(path.stem)
    if Path(module.__file__ or "").resolve() != path.resolve():
        raise RefuteError(f"Another module is named {path.stem}. Calibrate {path} by itself.")
    return module
