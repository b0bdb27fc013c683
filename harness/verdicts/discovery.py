"""Finding a pack's claims and planted worlds without pytest."""

from importlib import import_module
from pkgutil import iter_modules

from refute.harness.subjects.planted import Scenario
from refute.harness.verdicts.claims import Claim


def packs_in(package: str) -> list[str]:
    """The importable names of the packs in a package of packs."""
    return [f"{package}.{m.name}" for m in iter_modules(import_module(package).__path__) if m.ispkg]


def claims_of(pack: str) -> list[Claim]:
    modules = [m.name for m in iter_modules(import_module(pack).__path__)]
    return [
        member
        for module in modules
        if module.startswith("test_")
        for member in vars(import_module(f"{pack}.{module}")).values()
        if isinstance(member, Claim)
    ]


def scenarios_of(pack: str) -> dict[str, Scenario]:
    """By claim name, from the pack's `worlds.py`."""
    return dict(import_module(f"{pack}.worlds").SCENARIOS)
