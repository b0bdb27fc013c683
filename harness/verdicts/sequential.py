"""Sampling until there is an answer: the sample doubles for as long as a claim is undecided."""

import time
from collections.abc import Sequence

from refute.harness.subjects.subject import Subject
from refute.harness.support.progress import deadline
from refute.harness.verdicts.claims import Claim
from refute.harness.verdicts.evaluation import Evaluation, measure

MOST_LOOKS = 5  # so the sample grows to at most 16 times its size

Cell = tuple[Claim, str]  # a claim, and the name of a variant


def measure_all(cells: Sequence[Cell], subject: Subject) -> dict[Cell, Evaluation]:
    """Once each, unless the subject's settings ask for `until_decided`."""
    if subject.settings.until_decided is None:
        return {(claim, variant): measure(claim, subject, variant) for claim, variant in cells}
    return _until_decided(cells, subject, subject.settings.until_decided)


def _until_decided(
    cells: Sequence[Cell], subject: Subject, minutes: float
) -> dict[Cell, Evaluation]:
    """All claims take each look together, so that none can use up the time of the others.

    The first look is always finished. A later one is given up when the minutes have passed, and
    what it had computed stays in the cache.
    """
    end = time.monotonic() + 60 * minutes
    sampled = subject.under(look=0)
    found = {(claim, variant): measure(claim, sampled, variant) for claim, variant in cells}
    undecided = [cell for cell in cells if _more_would_help(found[cell])]
    for look in range(1, MOST_LOOKS):
        sampled = subject.under(look=look)
        for claim, variant in list(undecided):
            earlier = found[claim, variant]
            with deadline(end):
                later = measure(claim, sampled, variant)
            if later.error:
                why = f"A larger sample was given up. {later.headline.reason}"
                earlier.headline.note = f"{earlier.headline.note} {why}".strip()
            else:
                found[claim, variant] = later
            if later.error or not _more_would_help(later):
                undecided.remove((claim, variant))
    return found


def _more_would_help(evaluation: Evaluation) -> bool:
    """Not where the doubt has another cause than the width of an interval."""
    headline = evaluation.headline
    too_wide = any(check.times_the_sample for check in headline.checks)
    return bool(headline.looks and headline.verdict == "inconclusive" and too_wide)
