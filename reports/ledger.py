"""The ledger: headlines of real runs, against which a new run is green or red.

No measurement reads it.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import Field

from refute.harness.errors import RefuteError
from refute.harness.support.files import read_bytes, write_text
from refute.harness.verdicts.findings import Where
from refute.harness.verdicts.results import CONTROLS, Record, Result, brief, number
from refute.reports.losses import SMALL_PART, Outcome, describe_loss, is_lost, only_tipped, outcome

SHIPPED = Path(__file__).with_name("ledger.json")
SIZE_LIMIT = 50_000_000

Standing = Literal["unrecorded", "recorded", "changed"]

_ROUNDING = 0.02  # of an estimate: how far precision and hardware may move it


class _Identity(Record):
    claim: str
    variant: str
    model: str
    revision: str
    inputs: str
    profile: str
    conditions: dict[str, str] = Field(default_factory=dict)


class Entry(Outcome, _Identity):
    """One line of the ledger: what was run, and how it came out."""


class _File(Record):
    format: Literal[1]
    entries: list[Entry]


def _plain_key(item: Entry | Result) -> tuple[str, ...]:
    return item.revision or "", item.claim, item.variant, item.inputs, item.profile


def _key(item: Entry | Result) -> tuple[str, ...]:
    return *_plain_key(item), *sorted(f"{name}={value}" for name, value in item.conditions.items())


class Ledger:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = {_key(entry): entry for entry in entries}

    @classmethod
    def read(cls, *paths: Path) -> Ledger:
        """Later files override earlier ones, and an absent file is empty."""
        return cls(entry for path in paths for entry in _read(path).entries)

    def compare(self, headline: Result) -> tuple[Standing, str | None]:
        """How a headline stands against its record, and the reason if that makes the run red."""
        entry = self.entries.get(_key(headline)) or self.entries.get(_plain_key(headline))
        if entry is None or (headline.checks and not entry.checks):
            refuted = headline.verdict == "refuted"
            return "unrecorded", f"refuted: {headline.reason}" if refuted else None
        change = _change(entry, headline)
        return ("changed", f"changed: {change}") if change else ("recorded", None)


def _change(entry: Entry, headline: Result) -> str | None:
    if _is_down_to_layers(entry, headline):
        return None
    # The weights are the same, so a refutation that goes away needs explaining too.
    withdrawn = entry.verdict == "refuted" != headline.verdict and not only_tipped(entry, headline)
    if withdrawn or is_lost(entry, headline):
        return describe_loss(entry, headline)
    return _drift(entry, headline) if headline.all_layers else None


def _is_down_to_layers(entry: Entry, headline: Result) -> bool:
    """Whether the layers that --layers left out could explain a verdict unlike the record's."""
    if headline.all_layers or headline.verdict == "refuted":
        return False
    if entry.verdict != "holds":
        return True
    left_out = entry.at_layer not in headline.layers
    if not headline.checks:
        return left_out or "--layers" in headline.reason
    if all(check.verdict == "holds" for check in headline.checks):
        return headline.where == Where.EVERY
    return left_out and headline.where in (Where.SOME, Where.BEST)


def _drift(entry: Entry, headline: Result) -> str | None:
    """The first estimate that has left its recorded interval."""
    decimals_lost = 0.0 if entry.rules else 5e-5  # entries without rules have four decimals
    for name, check in zip(outcome(headline).checks, headline.checks, strict=True):
        width = check.interval[1] - check.interval[0]
        if name not in entry.checks or not width:
            continue  # a p-value has no interval to leave
        value, low, high = entry.checks[name]
        margin = SMALL_PART * max(width, high - low) + _ROUNDING * abs(value) + decimals_lost
        if not low - margin <= check.estimate <= high + margin:
            recorded = f"[{number(low)}, {number(high)}]"
            return f"{check.name} is {check.reading}, outside the recorded {recorded}."
    return None


def record(path: Path, headlines: Iterable[Result]) -> int:
    """Add or replace entries. Errors, controls and planted worlds are left out."""
    new = [
        Entry(**result.model_dump(include=set(_Identity.model_fields)), **dict(outcome(result)))
        for result in headlines
        if result.verdict != "error" and result.source not in (*CONTROLS, "planted")
    ]
    path = path.resolve()  # a link to a shared ledger stays a link
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f"{path.name}.lock")):
        file = _read(path)
        entries = Ledger([*file.entries, *new]).entries.values()
        ordered = sorted(entries, key=lambda entry: (entry.model, *_key(entry)))
        # One entry a line, for diffs.
        lines = ",\n".join(entry.model_dump_json(exclude_defaults=True) for entry in ordered)
        opening = json.dumps(file.model_dump(exclude={"entries"})).removesuffix("}")
        write_text(path, f'{opening}, "entries": [\n{lines}\n]}}\n')
    return len(new)


def _read(path: Path) -> _File:
    if not path.exists():
        return _File(format=1, entries=[])
    try:
        return _File.model_validate(json.loads(read_bytes(path, SIZE_LIMIT)))
    except (ValueError, RecursionError) as error:
        raise RefuteError(
            f"{path} is not a ledger that this release can read ({brief(error)}). "
            "Restore it from version control, name another with --ledger, or upgrade refute."
        ) from error
