"""Table 1: how many sums of days and of months a model gets right."""

import numpy as np

from refute.claims.calendar.pack import CALENDAR, NAMES, Calendar
from refute.harness import (
    GPT2,
    Bound,
    Check,
    Estimate,
    Finding,
    Published,
    PublishedValue,
    Subject,
    Where,
)

NUMBERS = ["One", "Two", "Three", "Four", "Five", "Six"]
NUMBERS += ["Seven", "Eight", "Nine", "Ten", "Eleven", "Twelve"]
PUBLISHED = {"weekdays": 8, "months": 10}  # GPT-2's right answers


def question(cycle: str, name: str, steps: int) -> str:
    """The authors' prompts, which write "One day" but "One months"."""
    number = NUMBERS[steps - 1]
    if cycle == "months":
        return f"Let's do some calendar math. {number} months from {name} is"
    return f"Let's do some days of the week math. {number} day{'s' * (steps > 1)} from {name} is"


def right_answers(subject: Subject, cycle: str, space: str) -> int:
    """How often the right name is the likeliest of the names, each written after `space`."""
    names = NAMES[cycle]
    sums = [(start, steps) for start in range(len(names)) for steps in range(1, len(names) + 1)]
    prompts = [subject.bos + question(cycle, names[start], steps) for start, steps in sums]
    output = subject.forward(prompts, candidates=[space + name for name in names])
    return int((output.probabilities.argmax(axis=1) == np.sum(sums, axis=1) % len(names)).sum())


@CALENDAR.claim(
    "A model gets most calendar sums right, but GPT-2 only 18 of 193.",
    source="Table 1",
    rule="At least half of the 49 sums of weekdays, and of the 144 of months. GPT-2 must match its "
    "published counts exactly, with the names scored as the authors do, without a leading space.",
    where=Where.OUTPUT,
    published=Published(
        "18 of 193",
        [GPT2],
        {GPT2.repo: PublishedValue(18, 0, "8 of 49 weekdays and 10 of 144 months, in Table 1")},
    ),
)
def test_arithmetic(calendar: Calendar) -> Finding:
    subject = calendar.subject
    spaced = {cycle: right_answers(subject, cycle, " ") for cycle in PUBLISHED}
    counts = spaced
    bounds = {cycle: Bound(at_least=len(NAMES[cycle]) ** 2 / 2) for cycle in PUBLISHED}
    in_all = Bound(at_least=193 / 2)
    if (subject.name, subject.source) == (GPT2.repo, "model"):
        counts = {cycle: right_answers(subject, cycle, "") for cycle in PUBLISHED}
        bounds, in_all = {c: Bound(n, n) for c, n in PUBLISHED.items()}, Bound(18, 18)
    # These are all the sums that there are, so a count has no sampling error.
    checks = [Check(f"right {c}", Estimate.exact(counts[c]), bounds[c]) for c in PUBLISHED]
    total = Check("right answers", Estimate.exact(sum(counts.values())), in_all)
    return Finding([total, *checks], details={"with_a_leading_space": spaced})
