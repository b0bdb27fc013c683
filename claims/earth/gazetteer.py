"""The world map's places: their names, positions and countries, and which are held out."""

import re
from collections import Counter
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
lazy from scipy.spatial import KDTree

from refute.harness import Array, digest, to_vectors

_QUALIFIED = re.compile(r"(?P<place>.*?) *\((?P<region>[^()]*)\)|(?P<town>.*), *(?P<area>[^,]*)")
_REGION_USES = 3  # a qualifier that so many names have is a region's name
_INTERLEAVED = 0.3  # of a label's places


@dataclass(frozen=True)
class Gazetteer:
    """Each field has one entry for each place. Angles are in degrees, north and east."""

    names: Array
    latitude: Array
    longitude: Array
    country_labels: Array
    is_test: Array

    def sorted(self) -> Gazetteer:
        """By name, with qualified names last, so that a file's own order changes nothing."""
        columns = [getattr(self, field.name) for field in fields(self)]
        order = np.lexsort([*columns[::-1], self.is_qualified])
        return Gazetteer(*(column[order] for column in columns))

    @cached_property
    def digest(self) -> str:
        """A hash of the places, whatever their order."""
        ordered = self.sorted()
        return digest([getattr(ordered, field.name).tolist() for field in fields(self)])

    @cached_property
    def chart(self) -> Array:
        """[places, 2]: latitude and longitude."""
        return np.column_stack([self.latitude, self.longitude])

    @cached_property
    def vectors(self) -> Array:
        """[places, 3], on the unit sphere."""
        return to_vectors(self.longitude, self.latitude)

    @cached_property
    def countries(self) -> Array:
        """[places]: a number for each country.

        The paper's file has "United_Kingdom", "England" and "Kent" as countries, and holding out
        one of those would leave its neighbours in. So a label joins a commoner one if that has
        the nearest place to many of its own.
        """
        labels = np.unique(self.country_labels, return_inverse=True)[1]
        sizes = np.bincount(labels)
        closest = KDTree(self.vectors).query(self.vectors, k=2)[1]
        is_itself = closest[:, 0] == np.arange(len(labels))  # not so, if two places coincide
        neighbours = labels[np.where(is_itself, closest[:, 1], closest[:, 0])]
        joined = np.arange(len(sizes))
        for label in np.argsort(-sizes, kind="stable"):
            beside = neighbours[(labels == label) & (sizes[neighbours] > sizes[label])]
            votes = np.bincount(joined[beside], minlength=1)
            if votes.max() >= _INTERLEAVED * sizes[label]:
                joined[label] = votes.argmax()
        return np.unique(joined[labels], return_inverse=True)[1]

    @cached_property
    def is_qualified(self) -> Array:
        """[places]: whether the name is like "Paris, Texas" or "Taman Sari (Yogyakarta)"."""
        return np.array(["," in name or name.endswith(")") for name in self.names.tolist()])

    @cached_property
    def names_a_region(self) -> Array:
        """[places]: whether the name is qualified, or has a region in it, as "Kansas City" has.

        The regions are the countries, and the qualifiers of other names.
        """
        names = self.names.tolist()
        # A qualifier in lower case, as in "Crescent (lake)", is a kind of place.
        uses = Counter(region for _, region in map(split, names) if region[:1].isupper())
        regions = {_words(region) for region, count in uses.items() if count >= _REGION_USES}
        regions |= {_words(split(label)[0]) for label in set(self.country_labels.tolist())}

        def has_region(words: tuple[str, ...]) -> bool:
            ends = range(1, len(words) + 1)
            return any(words[start:end] in regions for end in ends for start in range(end))

        return np.asarray(self.is_qualified | [has_region(_words(name)) for name in names])


def split(name: str) -> tuple[str, str]:
    """A name's place and its qualifier, which is "" if it has none."""
    if not (match := _QUALIFIED.fullmatch(name)):
        return name, ""
    return match["place"] or match["town"] or "", match["region"] or match["area"] or ""


def possessive(name: str) -> str:
    """The name as Gurnee & Tegmark's code rewrites it: "Paris, Texas" is "Texas's Paris"."""
    place, region = split(name)
    return f"{region}'s {place}" if place and region else name


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))
