"""The calibration table, and the targets that it is held to."""

from collections.abc import Sequence

from refute.harness.verdicts.calibration import Tally
from refute.reports.markdown import table

_HEADINGS = [
    "claim",
    "profile",
    "worlds",
    "true: holds / refuted",
    "false: holds / refuted",
    "noise: holds",
    "at the threshold: holds / refuted",
    "coverage",
    "paper's test passes: true / false / noise",
    "misses",
]


def misses(tally: Tally) -> list[str]:
    coverage = tally.coverage
    targets = {
        "false holds": max(tally.rate(kind, "holds") or 0 for kind in ("false", "noise")) > 0.05,
        "true refuted": (tally.rate("true", "refuted") or 0) > 0.05,
        "power": tally.profile == "paper" and (tally.rate("true", "holds") or 0) < 0.8,
        "narrow": coverage is not None and coverage < 0.92,
        "wide": coverage is not None and coverage > 0.98,
    }
    return [name for name, missed in targets.items() if missed]


def error_rates(tallies: Sequence[Tally]) -> str:
    def both(tally: Tally, kind: str) -> str:
        return _percent(tally.rate(kind, "holds"), tally.rate(kind, "refuted"))

    rows = [
        [
            tally.claim.id,
            tally.profile,
            str(len(tally.outcomes["true"])),
            both(tally, "true"),
            both(tally, "false"),
            _percent(tally.rate("noise", "holds")),
            both(tally, "threshold"),
            _percent(tally.coverage),
            _percent(*(tally.literal_rate(kind) for kind in ("true", "false", "noise"))),
            ", ".join(misses(tally)),
        ]
        for tally in tallies
    ]
    return table(_HEADINGS, rows)


def _percent(*rates: float | None) -> str:
    if all(rate is None for rate in rates):
        return ""
    return " / ".join("–" if rate is None else f"{round(100 * rate, 1):g}" for rate in rates)
