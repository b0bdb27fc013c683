"""The calibration table, and the targets that it is held to."""

from collections.abc import Sequence

from refute.harness.verdicts.tally import Tally
from refute.reports.markdown import table

_HEADINGS = [
    "claim",
    "worlds",
    "true: holds / refuted",
    "hard but true: refuted",
    "false: holds / refuted",
    "noise: holds",
    "rivals: holds",
    "just beyond: holds / refuted",
    "coverage",
    "paper's test passes: true / false",
    "misses",
]


def misses(tally: Tally) -> list[str]:
    def most(verdict: str, *kinds: str) -> float:
        return max(rate for kind in kinds for rate in tally.rates(kind, verdict).values())

    coverage = tally.coverage
    targets = {
        "false holds": most("holds", "false", "noise", "rival") > 0.05,
        "holds just beyond": not tally.borders_on_an_effect
        and (tally.rate("threshold", "holds") or 0) > 0.05,
        "true refuted": most("refuted", "true", "hard") > 0.05,
        "power": tally.profile == "paper" and most("holds", "true") < 0.8,
        "narrow": coverage is not None and coverage < 0.92,
        "wide": coverage is not None and coverage > 0.98,
    }
    return [name for name, missed in targets.items() if missed]


def error_rates(tallies: Sequence[Tally]) -> str:
    several_profiles = len({tally.profile for tally in tallies}) > 1
    return table(_HEADINGS, [_row(tally, several_profiles) for tally in tallies])


def _row(tally: Tally, with_profile: bool) -> list[str]:
    def both(kind: str) -> str:
        return _percent(tally.rate(kind, "holds"), tally.rate(kind, "refuted"))

    def by_name(kind: str, verdict: str) -> str:
        return ", ".join(f"{name} {_percent(r)}" for name, r in tally.rates(kind, verdict).items())

    return [
        " ".join(filter(None, [tally.claim.id, tally.variant, tally.profile * with_profile])),
        str(len(tally.outcomes["true", ""])),
        both("true"),
        by_name("hard", "refuted"),
        both("false"),
        _percent(tally.rate("noise", "holds")),
        by_name("rival", "holds"),
        both("threshold"),
        _percent(tally.coverage),
        _percent(tally.literal_rate("true"), tally.literal_rate("false")),
        ", ".join(misses(tally)),
    ]


def _percent(*rates: float | None) -> str:
    if all(rate is None for rate in rates):
        return ""
    return " / ".join("–" if rate is None else f"{round(100 * rate, 1):g}" for rate in rates)
