"""Weekdays and months, which Engels et al. found on circles."""

from collections.abc import Sequence

from refute.harness import (
    GPT2,
    STUDY_CHOICES,
    Circle,
    Items,
    ManifoldStudy,
    Pack,
    Paper,
    Result,
    Subject,
    describe_study,
)

MONTHS = "January February March April May June July August September October November December"
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
NAMES = {"months": MONTHS.split(), "weekdays": WEEKDAYS.split()}
# Ours. The first asks for a nearby item, so that there is an answer to steer.
TEMPLATES = {
    "months": ["The month after X is", "It happened in X", "We met last X", "By the end of X"],
    "weekdays": ["The day after X is", "It happened on X", "We met last X", "By the end of X"],
}


class Calendar:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.studies = subject, {}
        for cycle, names in NAMES.items():
            items = Items(names, Circle(range(len(names)), period=len(names), axis="date"))
            self.studies[cycle] = ManifoldStudy(subject, items, TEMPLATES[cycle])


def summarise(headlines: Sequence[Result]) -> str:
    sums = [
        f"The model gets {result.checks[0].estimate:.0f} of the 193 sums right."
        for result in headlines
        if result.claim == "calendar.arithmetic" and result.checks
    ]
    cycles = [
        describe_study([result for result in headlines if result.variant == cycle], cycle.title())
        for cycle in NAMES
    ]
    return " ".join(filter(None, sums + cycles))


CALENDAR = Pack(
    name="calendar",
    title="Circles of weekdays and months",
    citation="Engels et al., arXiv:2405.14860",
    study=Calendar,
    default_model=GPT2,
    paper=Paper(
        models=[GPT2],
        untested=[
            "That sparse autoencoders find these circles, and that they are irreducible.",
            "That Mistral 7B and Llama 3 8B compute their sums with the circles.",
        ],
    ),
    choices=STUDY_CHOICES,
    about_names=True,
    order=("arithmetic", "decodable", "shape", "used"),
    main=("decodable", "shape", "used", "arithmetic"),
    summarise=summarise,
)
