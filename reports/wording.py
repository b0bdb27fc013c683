"""The words for one result. The page, the terminal, the Markdown and the CSV all use them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from refute.harness.verdicts.results import CheckResult, ClaimInfo, Result
from refute.reports.losses import MEASURED

SYMBOLS = {"holds": "✓", "refuted": "✗", "inconclusive": "?", "not_applicable": "–", "error": "!"}
PARTIAL = "This run was stopped early, so these results are partial."
INTERVALS = "Intervals are 95%. Where the best or worst layer was picked, they allow for that."


def verdict_name(verdict: str) -> str:
    return verdict.replace("_", " ")


def verdict_words(result: Result) -> str:
    """The verdict, and whether it surprises the ledger."""
    words = verdict_name(result.verdict)
    if result.ledger == "changed":
        return f"{words} (changed)"
    new = (result.verdict, result.ledger) == ("refuted", "unrecorded")
    return f"{words} (new)" if new else words


def variant_words(result: Result) -> str:
    return re.sub(r"^top(?=\d)", "top ", result.variant).replace("_", " ")


def quantity(result: Result) -> CheckResult | None:
    """The check that decided a verdict. The format lets a result have an estimate and no checks."""
    if result.checks or result.estimate is None:
        return result.deciding_check
    interval = result.interval or (result.estimate, result.estimate)
    return CheckResult(
        name="estimate",
        estimate=result.estimate,
        interval=interval,
        rule="",
        verdict=result.verdict,
    )


def rule(claim: ClaimInfo) -> str:
    """With where it is judged, and whose thresholds it has."""
    where = claim.where if claim.where.startswith("across") else f"at {claim.where}"
    papers = "The threshold is the paper's; the interval is ours."
    whose = papers if claim.threshold == "paper" else "The thresholds are ours."
    return f"{claim.rule} Judged {where}. {whose}"


def decided_by(result: Result) -> str:
    """The number that decided a verdict and what it had to be, or the reason that there is none."""
    check = quantity(result)
    if check is None:
        return result.reason
    needs = f"; needs to be {check.rule}" if check.rule else ""
    return f"{check.name}: {check.reading}{needs}."


def evidence(result: Result) -> str:
    """That, with all that qualifies it."""
    check = quantity(result)
    caveat = check.caveat if check else ""
    return sentences(decided_by(result), caveat, result.note, agreement(result), fragility(result))


def agreement(result: Result) -> str:
    """For a reproduction: the published value, and ours beside it if the paper gives a number."""
    found = result.comparison
    if found is None:
        return f"Published for this model: {result.published}." if result.published else ""
    unit = result.checks[0].unit if result.checks else ""
    digits = max(
        3, len(re.sub(r"\D", "", f"{found.value:g}").lstrip("0"))
    )  # as many as the paper's
    published, ours, precision, gap = (
        f"{np.format_float_positional(value, digits, fractional=False, trim='-')}{unit}"
        for value in (found.value, found.measured, found.precision, found.measured - found.value)
    )
    if found.agrees:
        outcome = f"agree to within {precision}" if found.precision else "agree exactly"
    else:
        allowed = f", and {precision} is allowed" if found.precision else ""
        outcome = f"do not agree: they differ by {gap.removeprefix('-')}{allowed}"
    # The line that this goes beside may show another of the claim's checks.
    opening = f"For {result.checks[0].name}: published" if result.checks[1:] else "Published"
    return f"{opening} {published} ({found.reading}), ours {ours}. They {outcome}."


def by_width(widths: Sequence[Result]) -> str:
    """The verdict at each width, as in "holds in top 32; inconclusive in top 4, top 8"."""
    names: dict[str, list[str]] = {}
    for result in widths:
        names.setdefault(verdict_words(result), []).append(variant_words(result))
    return "; ".join(f"{verdict} in {', '.join(own)}" for verdict, own in names.items())


def sampling(result: Result) -> str:
    if result.looks is None:
        return ""
    grown = f", the last at {2 ** (result.looks - 1)} times the first sample" * (result.looks > 1)
    looks = counted(result.looks, "look")
    return f"Sampled until decided: {looks}{grown}. The intervals allow for looking again."


def fragility(result: Result) -> str:
    reruns = result.fragility.values()
    tried = [rerun for rerun in reruns if rerun.verdict in MEASURED]
    flips = [rerun for rerun in tried if rerun.verdict != result.verdict]
    which = "".join(f"; with {rerun.change} it is “{rerun.verdict}”" for rerun in flips)
    kept = f"{len(tried) - len(flips)} of {len(tried)} other choices keep the verdict{which}."
    failed = [f"It could not be run with {r.change}." for r in reruns if r.verdict == "error"]
    return sentences(kept if tried else "", *failed)


def tally(headlines: Iterable[Result]) -> str:
    counts: Counter[str] = Counter(result.verdict for result in headlines)
    names = {"holds": "held", "not_applicable": "not applicable", "error": "not measured"}
    return ", ".join(f"{counts[v]} {names.get(v, v)}" for v in SYMBOLS if counts[v])


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
