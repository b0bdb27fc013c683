"""What a section says in prose: its finding, and how far that reaches."""

import re

from refute.harness.verdicts.results import Result
from refute.reports import wording
from refute.reports.outline import Section, Standing, grouped

_SENTENCE_BREAK = re.compile(r"(?<=[.!?])(?<!\bal\.)(?<!\be\.g\.)(?<!\bi\.e\.)\s+(?=[A-Z“])")
_OUTCOMES = {"holds": "holds", "refuted": "is refuted", "inconclusive": "is not decided"}


def summary(section: Section, subject: str) -> list[str]:
    """One model's result, sentence by sentence: in the pack's words, or from its main claims."""
    if own := section.info.summaries.get(subject, "").strip():
        return _SENTENCE_BREAK.split(own)
    found = [
        _outcome(row.statement, entry.shown)
        for row in section.only(subject).main
        for entry in row.entries
        if entry.shown.verdict in _OUTCOMES
    ]
    return found or ["No claim was measured."]


def _outcome(statement: str, result: Result) -> str:
    variant = f" ({wording.variant_words(result)})" if result.variant else ""
    check = wording.quantity(result)
    why = f": {check.name} is {check.reading}" if check else ""
    return f"The claim “{statement.removesuffix('.')}” {_OUTCOMES[result.verdict]}{variant}{why}."


def finding(section: Section, subject: str) -> str:
    return " ".join(summary(section, subject)[:2])


def account(section: Section, subject: str) -> str:
    """The whole summary, with any change to the protocol for this model."""
    remark = max((result.remark for result in section.models[subject]), key=len)
    return wording.sentences(*summary(section, subject), remark)


def scope(section: Section) -> str:
    """The count of verdicts, by what they can say about the paper."""
    groups = sorted(grouped(section.headlines, Standing.of).items())
    return " ".join(_count(section, standing, results) for standing, results in groups)


def _count(section: Section, standing: Standing, results: list[Result]) -> str:
    models = wording.counted(len({result.subject for result in results}), "model")
    limit = ", which can neither confirm nor disprove the paper" if section.has_a_paper else ""
    opening = {
        Standing.REPRODUCTION: f"Reproductions, on {models} that the paper used",
        Standing.GENERALISATION: f"{'Generalisations' if limit else 'Tests'} on {models}{limit}",
        Standing.OWN_INPUTS: f"Your own inputs, on {models}{limit}",
        Standing.CONTROL: "Controls, in which no structure is expected",
    }[standing]
    agree = [result.comparison.agrees for result in results if result.comparison]
    numbers = f"Published numbers that ours agree with: {sum(agree)} of {len(agree)}."
    return wording.sentences(f"{opening}: {wording.tally(results)}.", numbers if agree else "")


def standing(section: Section, result: Result) -> str:
    """What one result can say about the paper."""
    cannot = ", so this cannot disprove the paper" if section.has_a_paper else ""
    return {
        Standing.REPRODUCTION: "A reproduction: the claim was published on this model.",
        Standing.GENERALISATION: f"The claim was not published on this model{cannot}.",
        Standing.OWN_INPUTS: f"These are your own inputs{cannot}.",
        Standing.CONTROL: "A control: structure found here does not come from training.",
    }[Standing.of(result)]


def errors(section: Section) -> list[str]:
    """Each failure once for each model, however many claims it stopped."""
    failed = [result for result in section.headlines if result.verdict == "error"]
    messages = []
    for (subject, reason), stopped in grouped(failed, lambda r: (r.subject, r.reason)).items():
        whose = ", which the paper used" * any(r.role == "reproduction" for r in stopped)
        count = wording.counted(len(stopped), "test")
        messages.append(f"{count} not measured on {subject}{whose}: {reason}")
    return messages
