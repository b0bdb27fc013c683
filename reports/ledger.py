"""The ledger: headlines of real runs, against which a new run is green or red.

No measurement reads it.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from filelock import FileLock

from refute.harness.errors import RefuteError
from refute.harness.stats.rules import Verdict
from refute.harness.support.files import read_text, write_text
from refute.harness.verdicts.results import CONTROLS, Record, Result, brief, number

SHIPPED = Path(__file__).with_name("ledger.json")

Standing = Literal["unrecorded", "recorded", "changed"]


class Entry(Record):
    claim: str
    variant: str
    model: str
    revision: str
    inputs: str
    profile: str
    verdict: Verdict
    checks: dict[str, tuple[float, float, float]]  # estimate, low, high


class _File(Record):
    format: Literal[1]
    entries: list[Entry]


def _key(item: Entry | Result) -> tuple[str, ...]:
    return item.revision or "", item.claim, item.variant, item.inputs, item.profile


def rounding(value: float) -> float:
    """How far precision and hardware may move an estimate; docs/models.md has the evidence."""
    return 0.01 + 0.02 * abs(value)


class Ledger:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = {_key(entry): entry for entry in entries}

    @classmethod
    def read(cls, *paths: Path) -> "Ledger":
        """Later files override earlier ones, and an absent file is empty."""
        return cls(entry for path in paths for entry in _read(path).entries)

    def compare(self, headline: Result) -> tuple[Standing, str | None]:
        """How a headline stands against its record, and the reason if that makes the run red."""
        entry = self.entries.get(_key(headline))
        new = f"refuted: {headline.reason} If that is expected, run again with --record."
        if entry is None or (headline.checks and not entry.checks):
            return "unrecorded", new if headline.verdict == "refuted" else None
        # The record is over all layers, so with fewer only its verdict can be compared.
        moved = False
        if headline.all_layers:
            if change := _change(entry, headline):
                return "changed", f"changed: {change} If that is expected, run again with --record."
            moved = any(
                check.name not in entry.checks
                or abs(check.estimate - entry.checks[check.name][0]) > rounding(check.estimate)
                for check in headline.checks
            )
        if headline.verdict == "refuted" != entry.verdict and (moved or not headline.all_layers):
            return "changed", new
        return "recorded", None


def _change(entry: Entry, headline: Result) -> str | None:
    if entry.checks and not headline.checks:
        return f"it was recorded as {entry.verdict}, but now {headline.reason}."
    for check in headline.checks:
        if check.name not in entry.checks or check.interval[0] == check.interval[1]:
            continue  # a p-value has no interval to leave
        value, low, high = entry.checks[check.name]
        if not low - rounding(value) <= check.estimate <= high + rounding(value):
            recorded = f"[{number(low)}, {number(high)}]"
            return f"{check.name} is {check.reading}, outside the recorded {recorded}."
    return None


def record(path: Path, headlines: Iterable[Result]) -> int:
    """Add or replace entries. Errors, controls and planted worlds are left out."""
    new = [
        Entry(
            **result.model_dump(include=set(Entry.model_fields) - {"checks"}),
            checks={c.name: _rounded(c.estimate, *c.interval) for c in result.checks},
        )
        for result in headlines
        if result.verdict != "error" and result.source not in (*CONTROLS, "planted")
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f"{path.name}.lock")):
        entries = Ledger([*_read(path).entries, *new]).entries.values()
        ordered = sorted(entries, key=lambda entry: (entry.model, *_key(entry)))
        lines = ",\n".join(entry.model_dump_json() for entry in ordered)  # one a line, for diffs
        write_text(path, f'{{"format": 1, "entries": [\n{lines}\n]}}\n')
    return len(new)


def _rounded(value: float, low: float, high: float) -> tuple[float, float, float]:
    return round(value, 4), round(low, 4), round(high, 4)


def _read(path: Path) -> _File:
    if not path.exists():
        return _File(format=1, entries=[])
    try:
        return _File.model_validate_json(read_text(path, limit=10**9))
    except ValueError as error:
        raise RefuteError(
            f"{path} is not a ledger that this release can read ({brief(error)}). "
            "Restore it from version control, or upgrade refute."
        ) from error
