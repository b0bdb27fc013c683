"""The words for results, shared by every kind of report."""

from collections import Counter
from collections.abc import Iterable

from refute.harness.verdicts.results import CONTROLS, CheckResult, Result, Results, number

SYMBOLS = {"holds": "✓", "refuted": "✗", "inconclusive": "?", "not_applicable": "–", "error": "!"}
KINDS = ("Reproduction", "Generalisation", "Your own inputs, not the paper's", "Control")
PARTIAL = "This run was stopped early, so these results are partial."


def grouped(results: Results) -> dict[str, dict[str, list[Result]]]:
    """Headlines by pack, then by subject, with claims in their paper's order."""
    groups: dict[str, dict[str, list[Result]]] = {}
    for result in results.headlines:
        groups.setdefault(result.pack, {}).setdefault(result.subject, []).append(result)
    for pack, subjects in groups.items():
        order = results.packs[pack].order if pack in results.packs else []
        rank = {f"{pack}.{name}": index for index, name in enumerate(order)}
        for headlines in subjects.values():
            headlines.sort(key=lambda result: rank.get(result.claim, len(rank)))
    return groups


def grid(subjects: dict[str, list[Result]]) -> dict[str, list[Result | None]]:
    """For each claim, its headline on each subject."""
    columns = [{result.title: result for result in headlines} for headlines in subjects.values()]
    titles = dict.fromkeys(t for column in sorted(columns, key=len, reverse=True) for t in column)
    return {title: [column.get(title) for column in columns] for title in titles}


def cell_id(result: Result) -> str:
    return f"{result.title} on {result.subject}"


def verdict_words(result: Result) -> str:
    words = result.verdict.replace("_", " ") + (" (marginal)" if result.marginal else "")
    if result.ledger == "changed":
        return f"{words} (changed)"
    new = (result.verdict, result.ledger) == ("refuted", "unrecorded")
    return f"{words} (new)" if new else words


def deciding_check(result: Result) -> CheckResult | None:
    return next((check for check in result.checks if check.verdict == result.verdict), None)


def short_number(result: Result) -> str:
    check = deciding_check(result)
    return f"{number(check.estimate)}{check.unit}" if check else ""


def evidence(result: Result) -> str:
    """The number that decided a verdict, or the reason that there is none."""
    if check := deciding_check(result):
        parts = [f"{check.name}: {check.reading}.", result.note]
    else:
        parts = [result.note if result.checks else result.reason]
    return " ".join(filter(None, [*parts, fragility(result)]))


def fragility(result: Result) -> str:
    tried = [rerun for rerun in result.fragility.values() if rerun.verdict != "not_applicable"]
    flips = [rerun for rerun in tried if rerun.verdict != result.verdict]
    if not tried:
        return ""
    which = "".join(f"; with {rerun.change} it is “{rerun.verdict}”" for rerun in flips)
    return f"{len(tried) - len(flips)} of {len(tried)} other choices keep the verdict{which}."


def tally(headlines: Iterable[Result]) -> str:
    counts: Counter[str] = Counter(result.verdict for result in headlines)
    names = {"holds": "held", "not_applicable": "not applicable", "error": "not measured"}
    return ", ".join(f"{counts[v]} {names.get(v, v)}" for v in SYMBOLS if counts[v])


def kind(headlines: list[Result]) -> str:
    if headlines[0].source in CONTROLS:
        return KINDS[3]
    if any(result.inputs.startswith("custom") for result in headlines):
        return KINDS[2]
    return KINDS[0] if any(result.role == "reproduction" for result in headlines) else KINDS[1]


def summary(results: Results, headlines: list[Result]) -> str:
    """For one pack on one subject: the pack's own answer, then the count of verdicts."""
    pack, subject = headlines[0].pack, headlines[0].subject
    own = results.packs[pack].summaries.get(subject, "") if pack in results.packs else ""
    remark = max((result.remark for result in headlines), key=len)
    return " ".join(filter(None, [own, remark, f"{kind(headlines)}: {tally(headlines)}."]))


def answer(subjects: dict[str, list[Result]]) -> str:
    """One paper's result over all subjects."""
    real = [r for headlines in subjects.values() for r in headlines if r.source not in CONTROLS]
    own = [result for result in real if result.role == "reproduction"]
    others = [result for result in real if result.role != "reproduction"]
    sentences = [f"On the paper's own models: {_outcome(own)}"] if own else []
    if others:
        count = len({result.subject for result in others})
        caveat = "" if own else ", which can neither confirm nor disprove a paper"
        where = f"{count} model{'s' * (count != 1)}"
        sentences.append(f"In tests of generalisation on {where}{caveat}: {_outcome(others)}")
    return " ".join(sentences)


def _outcome(headlines: list[Result]) -> str:
    """The counts, then the claims on which every decided verdict agrees."""
    decided: dict[str, set[str]] = {}
    for result in headlines:
        if result.verdict in ("holds", "refuted"):
            decided.setdefault(result.claim.partition(".")[2], set()).add(result.verdict)
    sentences = [f"{tally(headlines)}."]
    for verdict, opening in (("holds", "Held"), ("refuted", "Refuted")):
        if names := [name for name, verdicts in decided.items() if verdicts == {verdict}]:
            more = f" and {len(names) - 5} more" if len(names) > 5 else ""
            sentences.append(f"{opening} wherever decided: {', '.join(names[:5])}{more}.")
    return " ".join(sentences)
