"""The Earth: the sky paper's question asked of 1,000 cities, and the published world map."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from refute.claims.earth import published, world_map
from refute.claims.earth.summary import summarise
from refute.harness import (
    ATLAS_CHOICES,
    SMOLLM2_360M,
    Atlas,
    Option,
    Pack,
    Paper,
    Places,
    Sample,
    Subject,
    Template,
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


EARTH: Pack[Any] = Pack(
    name="earth",
    title="The Earth as a globe or a flat map",
    citation="The world map is from Godey et al., arXiv:2402.19406, on the places of Gurnee & "
    "Tegmark, arXiv:2310.02207. The other tests are ours",
    study=study,
    default_model=SMOLLM2_360M,
    choices=ATLAS_CHOICES,
    about_names=True,
    summarise=summarise,
    sample=lambda atlas: Sample(len(set(COUNTRIES)), "countries", fixed_by="our list of cities"),
    main=("decodable", "globe", "world_map", "flat_map"),
    order=(
        *("decodable", "unseen_countries", "globe", "beats_rivals", "no_flat_map", "date_line"),
        *("world_map", "plain_names", "held_out_countries", "flat_map", "south_error"),
        "south_beyond_shrinkage",
    ),
    paper=Paper(
        untested=[
            "Godey et al.'s scaling with model size, and their finding that a country's error "
            "follows its frequency in the training text.",
            "Gurnee & Tegmark's own figures, which are for other prompts and larger models.",
        ]
    ),
)

# The same pack to a reader, with a protocol of its own. So `--places` and the map's choices leave
# the cities' claims, and their keys in the ledger, as they are.
WORLD_MAP: Pack[world_map.WorldMap] = replace(
    EARTH,
    study=world_map.WorldMap,
    options=[Option("places", "the world map's places (CSV), in place of the download")],
    inputs=world_map.describe_inputs,
    choices=world_map.CHOICES,
    sample=None,
    paper=replace(EARTH.paper, models=published.MODELS),
)
