"""The objects in the sky: the paper's 188, or the user's."""

import csv
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
lazy from astropy.coordinates import SkyCoord, get_constellation

from refute.harness import Array, Places, separation

DATA = Path(__file__).parent / "data"
MIN_OBJECTS, MAX_OBJECTS = 20, 2500


@dataclass(frozen=True)
class Catalogue(Places):
    """Longitude is right ascension and latitude is declination."""

    kinds: Array  # "star", "constellation" or "other"

    @property
    def stars(self) -> Array:
        return np.asarray(self.kinds == "star")

    @property
    def constellations(self) -> Array:
        return np.asarray(self.kinds == "constellation")

    def column(self, name: str) -> Array:
        """`magnitude`, `distance_pc` or `zipf`; NaN for objects that we do not ship."""
        return np.array([float(_shipped().get(n, {}).get(name) or "nan") for n in self.names])

    @cached_property
    def regions(self) -> Array:
        """The constellation that each object lies in."""
        if self.is_the_papers:
            return np.array([_shipped()[name]["constellation"] for name in self.names])
        return np.asarray(get_constellation(SkyCoord(self.longitude, self.latitude, unit="deg")))

    @cached_property
    def is_the_papers(self) -> bool:
        """The same objects in any order, at positions that differ only as catalogues do."""
        papers = paper_catalogue()
        if sorted(self.names) != sorted(papers.names):
            return False
        order = [papers.names.index(name) for name in self.names]
        close = separation(self.vectors, papers.vectors[order]).max() < 1
        return bool(close and (self.kinds == papers.kinds[order]).all())


@cache
def _shipped() -> dict[str, dict[str, str]]:
    with (DATA / "objects.csv").open(encoding="utf-8") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


@cache
def paper_catalogue() -> Catalogue:
    rows = _shipped().values()
    ra, dec = (np.array([float(row[name]) for row in rows]) for name in ("ra_deg", "dec_deg"))
    return Catalogue(list(_shipped()), ra, dec, np.array([row["type"] for row in rows]))
