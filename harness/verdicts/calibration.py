"""Error rates of claims, measured on planted worlds through the code that real states take."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module

import numpy as np

from refute.harness.settings import Settings
from refute.harness.subjects.planted import Scenario, World
from refute.harness.support.progress import progress
from refute.harness.verdicts.claims import Claim
from refute.harness.verdicts.discovery import claims_of, scenarios_of
from refute.harness.verdicts.evaluation import measure
from refute.harness.verdicts.findings import Where
from refute.harness.verdicts.results import Result

KINDS = ("true", "false", "noise")
_HALVINGS, _TRIES = 6, 4  # of the search for a world at the threshold
_SEARCH_SEEDS = 10**6  # apart from the seeds that are scored


@dataclass(frozen=True)
class Trial:
    """One seeded world, and the claims that are measured on it together."""

    pack: str
    names: tuple[str, ...]
    world: World
    profile: str
    seed: int


@dataclass(frozen=True)
class Outcome:
    headline: Result
    curve: dict[int, float]  # the estimate at each layer


@dataclass
class Tally:
    """One claim's outcomes in one profile, by the kind of world."""

    claim: Claim
    profile: str
    outcomes: dict[str, list[Outcome]] = field(default_factory=lambda: defaultdict(list))

    def rate(self, kind: str, verdict: str) -> float | None:
        return _mean(o.headline.verdict == verdict for o in self.outcomes[kind])

    def literal_rate(self, kind: str) -> float | None:
        found = (o.headline.as_published for o in self.outcomes[kind])
        return _mean(met for met in found if met is not None)

    @property
    def coverage(self) -> float | None:
        """How often the headline's interval holds the estimate's mean over the true worlds."""
        outcomes = [o for o in self.outcomes["true"] if o.headline.interval]
        if not outcomes:
            return None
        places = [o.headline.at_layer for o in outcomes]
        if self.claim.where in (Where.SOME, Where.EVERY):  # the target is the truly best layer
            places = [max(places, key=places.count)] * len(places)
        truth = {
            place: np.mean(
                [o.headline.estimate or 0 for o in outcomes]
                if place is None
                else [o.curve[place] for o in outcomes if place in o.curve]
            )
            for place in set(places)
        }
        intervals = [o.headline.interval or (0, 0) for o in outcomes]
        return _mean(
            bool(lo <= truth[p] <= hi) for (lo, hi), p in zip(intervals, places, strict=True)
        )


Mapper = Callable[..., Iterable[object]]


def calibrate(
    pack: str, names: Iterable[str], worlds: int, *, thresholds: bool = True, spread: Mapper = map
) -> list[Tally]:
    """`worlds` of each kind, or a quarter as many where probes are trained or at the threshold.

    `spread` is `map`, or a process pool's.
    """
    claims, scenarios = _pack(pack)
    profiles = import_module(f"{pack}.worlds").PROFILES
    tallies = {(name, p): Tally(claims[name], p) for name in names for p in profiles}
    planted = {(name, p, k): getattr(scenarios[name], k) for name, p in tallies for k in KINDS}
    if thresholds:
        cells = [(pack, name) for name, profile in tallies if profile == "paper"]
        found = zip(cells, spread(at_threshold, *zip(*cells, strict=True)), strict=True)
        planted |= {(name, "paper", "threshold"): world for (_, name), world in found}
    users: dict[tuple[World, str, str | None, int], list[tuple[str, str]]] = defaultdict(list)
    for (name, profile, kind), world in planted.items():
        count = worlds // (4 if scenarios[name].slow else 1) // (4 if kind == "threshold" else 1)
        for seed in range(max(count, 1)):
            users[world, profile, scenarios[name].layers, seed].append((name, kind))
    trials = [
        Trial(pack, tuple(name for name, _ in shared), world, profile, seed)
        for (world, profile, _, seed), shared in users.items()
    ]
    with progress(pack.rpartition(".")[2], len(trials), "worlds") as bar:
        for trial, shared, outcomes in zip(
            trials, users.values(), spread(run, trials), strict=True
        ):
            for (name, kind), outcome in zip(shared, outcomes, strict=True):  # type: ignore[call-overload]
                tallies[name, trial.profile].outcomes[kind].append(outcome)
            bar.update()
    return list(tallies.values())


def run(trial: Trial) -> list[Outcome]:
    return list(_outcomes(trial))


def at_threshold(pack: str, name: str) -> World:
    """The world between the false and the true one in which the claim is, on average, just met."""
    scenario = _pack(pack)[1][name]
    low, high = 0.0, 1.0
    for step in range(_HALVINGS):
        middle = (low + high) / 2
        trial = Trial(pack, (name,), scenario.false.toward(scenario.true, middle), "paper", 0)
        seeds = _SEARCH_SEEDS + step * _TRIES + np.arange(1 if scenario.slow else _TRIES)
        found = [run(replace(trial, seed=int(seed)))[0].headline.checks for seed in seeds]
        slacks = [[check.slack for check in checks] for checks in found if checks]
        met = bool(slacks) and np.mean(slacks, axis=0).min() >= 0
        low, high = (low, middle) if met else (middle, high)
    return scenario.false.toward(scenario.true, (low + high) / 2)


def _outcomes(trial: Trial) -> Iterator[Outcome]:
    claims, scenarios = _pack(trial.pack)
    layers = scenarios[trial.names[0]].layers
    subject = trial.world.subject(Settings(layers, trial.profile, trial.seed, device="cpu"))
    for name in trial.names:
        evaluation = measure(
            claims[name], subject, scenarios[name].variant or next(iter(claims[name].variants))
        )
        if evaluation.error:
            raise evaluation.error
        results = evaluation.layers.items()
        curve = {layer: r.estimate for layer, r in results if r.estimate is not None}
        yield Outcome(evaluation.headline.model_copy(update={"measures": {}}), curve)
    subject.release()


@cache
def _pack(pack: str) -> tuple[dict[str, Claim], dict[str, Scenario]]:
    return {claim.name: claim for claim in claims_of(pack)}, scenarios_of(pack)


def _mean(values: Iterable[bool]) -> float | None:
    found = list(values)
    return sum(found) / len(found) if found else None
