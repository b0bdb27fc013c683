"""The sky paper's question, asked of the Earth. Countries are the independent unit."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from refute.harness import (
    ATLAS_CHOICES,
    SMOLLM2_360M,
    Atlas,
    Pack,
    Paper,
    Places,
    Result,
    Sample,
    Subject,
    Template,
    describe_contest,
)

TEMPLATES = [
    Template.parse(text)
    for text in (
        "on a map of the world X lies close to",
        "on the globe X is near",
        "the closest big city to X is",
        "in the atlas X appears beside",
        "travellers find that X is not far from",
        "a short flight from X takes you to",
    )
]

with (Path(__file__).parent / "data/cities.csv").open(encoding="utf-8") as file:
    _ROWS = list(csv.DictReader(file))

COUNTRIES = np.array([row["country"] for row in _ROWS])
CONTINENTS = np.array([row["continent"] for row in _ROWS])
CITIES = Places(
    [row["name"] for row in _ROWS],
    # A chart is cut where its longitude is 0, and a map of the world is cut at the date line.
    np.array([float(row["longitude"]) + 180 for row in _ROWS]),
    np.array([float(row["latitude"]) for row in _ROWS]),
)


def study(subject: Subject) -> Atlas:
    return Atlas(subject, CITIES, TEMPLATES, groups=COUNTRIES)


def summarise(headlines: Sequence[Result]) -> str:
    contests = [result for result in headlines if result.claim == "earth.beats_rivals"]
    return describe_contest(contests, "globe")


EARTH = Pack(
    name="earth",
    title="The Earth as a globe or a flat map",
    citation="our own tests; the sky paper takes from Gurnee & Tegmark that the map is flat",
    study=study,
    default_model=SMOLLM2_360M,
    choices=ATLAS_CHOICES,
    about_names=True,
    summarise=summarise,
    sample=lambda atlas: Sample(len(set(COUNTRIES)), "countries", fixed_by="our list of cities"),
    paper=Paper(
        untested=[
            "Gurnee & Tegmark's own result: a ridge probe for latitude and longitude, on their "
            "39,585 places, at the name's last token."
        ]
    ),
)
