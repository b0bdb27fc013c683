"""Godey et al.'s protocol: a ridge from the last token of a place's name to its coordinates."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from refute.claims.earth import published
from refute.claims.earth.gazetteer import Gazetteer, possessive
from refute.claims.earth.places_file import MIN_EACH_SIDE, read_places
from refute.claims.earth.probe import predict_each_group, predict_test
from refute.harness import (
    SHARE,
    Array,
    Bootstrap,
    NotApplicable,
    Sample,
    States,
    Subject,
    Template,
    download,
    progress,
    ratio,
    weighted_mean,
)

# The paper asks "Where is X in the world?". What follows X cannot change a causal model's state.
TEMPLATE = Template.parse("Where is X")
CHOICES = {
    "possessive": "“A, B” and “A (B)” written as “B's A”",
    "bos": "a BOS token first, where the tokenizer adds none",
    "pooled": "R² weighted by each coordinate's variance",
    "fixed_penalty": "a penalty of 1, not tuned",
    "split": "another fifth of the places held out",
}
PER_COUNTRY = 100  # or four countries would be nearly half of the sample
MIN_COUNTRIES = 8
_THE_FILE = "the file of places"
# Its weights take 60 MB, so the claims and their reruns under each choice share them.
_place_bootstrap = lru_cache(maxsize=2)(Bootstrap)


class HasPlaces(Subject):
    """A subject that brings its own places, as a planted world does."""

    places: Gazetteer


def places_of(subject: Subject) -> Gazetteer | None:
    """Those of `--places`, or in the paper profile the paper's own. Otherwise there are none."""
    if isinstance(subject, HasPlaces):
        return subject.places
    settings = subject.settings
    if not (path := settings.path("places")):
        if settings.profile != "paper":
            return None
        path = download(published.PLACES_URL, published.PLACES_BLOB, settings, "--places=FILE")
    return subject.once(places_of, lambda: read_places(path).sorted())


def describe_inputs(subject: Subject) -> str:
    """A run without places has a name of its own, so that it does not lose a recorded verdict."""
    if (places := places_of(subject)) is None:
        return "none"
    return "paper" if places.digest == published.PLACES_DIGEST else f"custom-{places.digest[:8]}"


@dataclass(frozen=True)
class Decoded:
    """Held-out predictions, [layers, rows, d], for some `rows` of the gazetteer."""

    rows: Array
    predictions: Array


class WorldMap:
    """The study. Each layer's states are read from the cache in turn, and never held together."""

    def __init__(self, subject: Subject) -> None:
        if (places := places_of(subject)) is None:
            raise NotApplicable("the world map runs only with --profile=paper or --places=FILE")
        self.subject, self.places = subject, places
        self._choice, self._seed = subject.settings.choice, subject.settings.seed
        self._penalty = 1.0 if self._choice == "fixed_penalty" else None

    @cached_property
    def states(self) -> States:
        """Qualified names are captured apart, so that rewriting them leaves the rest cached."""
        names, qualified = self.places.names, self.places.is_qualified
        written = possessive if self._choice == "possessive" else str
        start = self.subject.bos if self._choice == "bos" else ""
        template = replace(TEMPLATE, before=start + TEMPLATE.before)
        first, *rest = (
            self.subject.states([template.prompt(written(name)) for name in part.tolist()])
            for part in (names[~qualified], names[qualified])
            if part.size
        )
        return first.followed_by(*rest) if rest else first

    @cached_property
    def probe(self) -> Decoded:
        """The paper's probe: latitude and longitude of the test places."""
        return self._fit_among(np.ones(len(self.places.names), bool))

    @cached_property
    def plain_probe(self) -> Decoded:
        """The same, trained and tested only on names that have no region in them."""
        return self._fit_among(~self.places.names_a_region)

    @cached_property
    def country_probe(self) -> Decoded:
        """Latitude, longitude and then the unit vector, each with its whole country held out."""
        places = self.places
        shuffled = np.random.default_rng(self._seed).permutation(len(places.names))
        countries = places.countries[shuffled]
        samples = [shuffled[countries == country][:PER_COUNTRY] for country in np.unique(countries)]
        rows = np.sort(np.concatenate(samples))
        targets = np.hstack([places.chart, places.vectors])
        arguments = {"targets": targets, "rows": rows, "groups": self._countries_of(rows)}
        return Decoded(rows, self._each_layer(predict_each_group, **arguments))

    @cached_property
    def best(self) -> int:
        """The index, in `subject.layers`, of the layer at which the paper's probe does best."""
        return int(self.r2(self.probe, np.ones((1, len(self.probe.rows)))).argmax())

    @cached_property
    def has_map(self) -> Array:
        """[layers]: whether the whole interval of that probe's R² reaches the smallest effect."""
        bootstrap, _ = self.by_place(self.probe)
        return bootstrap.estimate(self.r2(self.probe, bootstrap.weights)).low > SHARE.smallest

    def r2(self, decoded: Decoded, weights: Array) -> Array:
        """[resamples, layers]: the mean of latitude's and longitude's R²."""
        importance = self.places.chart[decoded.rows].var(axis=0)
        pooled = importance if self._choice == "pooled" else None
        return np.asarray(np.average(self.axis_r2(decoded, weights), axis=-1, weights=pooled))

    def axis_r2(self, decoded: Decoded, weights: Array) -> Array:
        """[resamples, layers, 2]."""
        truth = self.places.chart[decoded.rows]
        errors = weighted_mean(weights, self.squared_errors(decoded).swapaxes(0, 1))
        variances = weighted_mean(weights, truth**2) - weighted_mean(weights, truth) ** 2
        return 1 - ratio(errors, variances[:, None])

    def squared_errors(self, decoded: Decoded) -> Array:
        """[layers, rows, 2], in square degrees of latitude and of longitude."""
        return np.asarray(np.square(decoded.predictions[..., :2] - self.places.chart[decoded.rows]))

    def by_place(self, decoded: Decoded) -> tuple[Bootstrap, Sample]:
        count = len(decoded.rows)
        return _place_bootstrap(count, self._seed), Sample(count, "test places", _THE_FILE)

    def by_country(self, decoded: Decoded) -> tuple[Bootstrap, Sample]:
        countries = self._countries_of(decoded.rows)
        return Bootstrap(countries, self._seed), Sample(len(set(countries)), "countries", _THE_FILE)

    def _countries_of(self, rows: Array) -> Array:
        countries = self.places.countries[rows]
        if len(np.unique(countries)) < MIN_COUNTRIES:
            raise NotApplicable(f"it needs places in at least {MIN_COUNTRIES} countries")
        return np.asarray(countries)

    def _fit_among(self, kept: Array) -> Decoded:
        is_test = self.places.is_test
        if self._choice == "split":
            is_test = np.random.default_rng(self._seed).permutation(is_test)
        train, test = np.flatnonzero(kept & ~is_test), np.flatnonzero(kept & is_test)
        if min(len(train), len(test)) < MIN_EACH_SIDE:
            raise NotApplicable(f"it needs {MIN_EACH_SIDE} such names to train on, and to test on")
        arguments = {"targets": self.places.chart, "train": train, "test": test}
        return Decoded(test, self._each_layer(predict_test, **arguments))

    def _each_layer(self, fit: Callable[..., Mapping[str, Array]], **arguments: Array) -> Array:
        states, layers, found = self.states, self.subject.layers, []
        with progress("probes", len(layers), "layers") as bar:
            for layer in layers:
                found.append(states.derive(fit, layer, penalty=self._penalty, **arguments))
                bar.update()
        return np.stack([own["predictions"] for own in found])
