"""Adaptations: the paper found its circles in sparse-autoencoder features, and we read states."""

from refute.claims.calendar.pack import CALENDAR, NAMES, Calendar
from refute.harness import STUDY_RULES, Finding, Where

CYCLES = {cycle: {"cycle": cycle} for cycle in NAMES}
SOURCE = "our adaptation to raw states; the paper used sparse-autoencoder features"


@CALENDAR.claim(
    "A name's place in its cycle is decodable (an adaptation).",
    source=SOURCE,
    rule=STUDY_RULES["decodable"],
    where=Where.SOME,
    variants=CYCLES,
)
def test_decodable(calendar: Calendar, cycle: str) -> Finding:
    return calendar.studies[cycle].decodable()


@CALENDAR.claim(
    "The code is a circle, and not an arc or clusters (an adaptation).",
    source=SOURCE,
    rule=STUDY_RULES["shape"],
    where=Where.BEST,
    variants=CYCLES,
)
def test_shape(calendar: Calendar, cycle: str) -> Finding:
    return calendar.studies[cycle].shape()


@CALENDAR.claim(
    "Rotating the name's own token rotates the answer (an adaptation).",
    source="our adaptation; the paper patches larger models as they do its sums",
    rule=STUDY_RULES["used"],
    where=Where.SOME,
    variants=CYCLES,
)
def test_used(calendar: Calendar, cycle: str) -> Finding:
    return calendar.studies[cycle].used()
