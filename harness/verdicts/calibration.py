"""Error rates of claims, measured on planted worlds through the code that real states take."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from refute.harness.errors import RefuteError
from refute.harness.settings import Settings
from refute.harness.subjects.planted import Scenario, World
from refute.harness.support.progress import progress
from refute.harness.verdicts.discovery import suite
from refute.harness.verdicts.sequential import measure_all
from refute.harness.verdicts.tally import Outcome, Tally

_STEPS = 24  # of the search for a world at the threshold
_SEARCH_SEEDS = 10**6  # apart from the seeds that are scored

Mapper = Callable[..., Iterable[Any]]


@dataclass(frozen=True)
class Trial:
    """One seeded world, and the claims and variants that are measured on it together."""

    source: str | Path
    cells: tuple[tuple[str, str], ...]
    world: World
    profile: str
    seed: int
    until_decided: bool = False


def calibrate(
    source: str | Path,
    names: Iterable[str],
    worlds: int,
    *,
    thresholds: bool = True,
    until_decided: bool = False,
    spread: Mapper = map,
) -> list[Tally]:
    """Run every variant of these claims on `worlds` seeds of each of their scenario's worlds.

    A slow scenario gets a quarter as many, and so does the world just beyond the threshold.
    With `until_decided`, each is sampled as by that option, from the smallest profile.
    `spread` is `map`, or a process pool's.
    """
    found, tallies = suite(source), []
    profiles = found.profiles[:1] if until_decided else found.profiles
    for name in names:
        if name not in found.scenarios:
            raise RefuteError(
                f"The claim {name} has no planted worlds. Add SCENARIOS = {{{name!r}: "
                "Scenario(true, false, noise)} to its file, as docs/calibration.md shows."
            )
        claim, only = found.claims[name], found.scenarios[name].variant
        variants = claim.variants if only is None else [only]
        tallies += [Tally(claim, v, profile) for v in variants for profile in profiles]
    planted = {tally: _worlds_of(found.scenarios[tally.claim.name]) for tally in tallies}
    if searched := [t for t in tallies if thresholds and t.profile == profiles[-1]]:
        cells = [(source, t.claim.name, t.variant, t.profile) for t in searched]
        with progress("thresholds", len(cells), "claims") as bar:
            for tally, world in zip(searched, spread(_beyond_threshold, cells), strict=True):
                planted[tally] |= {("threshold", ""): world} if world else {}
                bar.update()
    users: dict[tuple[World, str, str | None, int], list[tuple[Tally, tuple[str, str]]]]
    users = defaultdict(list)
    for tally, own in planted.items():
        scenario = found.scenarios[tally.claim.name]
        for kind, world in own.items():
            count = worlds // (4 if scenario.slow else 1) // (4 if kind[0] == "threshold" else 1)
            for seed in range(max(count, 1)):
                users[world, tally.profile, scenario.layers, seed].append((tally, kind))
    trials = [
        Trial(
            source,
            tuple((t.claim.name, t.variant) for t, _ in shared),
            world,
            profile,
            seed,
            until_decided,
        )
        for (world, profile, _, seed), shared in users.items()
    ]
    with progress("calibrating", len(trials), "worlds") as bar:
        for shared, outcomes in zip(users.values(), spread(run, trials), strict=True):
            for (tally, kind), outcome in zip(shared, outcomes, strict=True):
                tally.outcomes[kind].append(outcome)
            bar.update()
    return tallies


def _worlds_of(scenario: Scenario) -> dict[tuple[str, str], World]:
    """By kind and name."""
    plain = {"true": scenario.true, "false": scenario.false, "noise": scenario.noise}
    named = {"rival": scenario.rivals, "hard": scenario.hard}
    return {(kind, ""): world for kind, world in plain.items()} | {
        (kind, name): world for kind, own in named.items() for name, world in own.items()
    }


def run(trial: Trial) -> list[Outcome]:
    found = suite(trial.source)
    layers = found.scenarios[trial.cells[0][0]].layers
    minutes = inf if trial.until_decided else None
    settings = Settings(layers, trial.profile, trial.seed, device="cpu", until_decided=minutes)
    subject = trial.world.subject(settings)
    cells, outcomes = [(found.claims[name], variant) for name, variant in trial.cells], []
    evaluations = measure_all(list(dict.fromkeys(cells)), subject)  # a world can serve twice
    for evaluation in (evaluations[cell] for cell in cells):
        if evaluation.error:
            raise evaluation.error
        curve = {n: r.checks[0].estimate for n, r in evaluation.layers.items() if r.checks}
        outcomes.append(Outcome(evaluation.headline.model_copy(update={"measures": {}}), curve))
    subject.release()
    return outcomes


def _beyond_threshold(cell: tuple[str | Path, str, str, str]) -> World | None:
    """The world between the false and the true one in which the claim is only just missed.

    An up-and-down search (Robbins & Monro, 1951) closes in on where the estimate meets the rule
    half the time. The nearest miss is then the world one last step toward the false one.
    """
    source, name, variant, profile = cell
    scenario = suite(source).scenarios[name]
    trial = Trial(source, ((name, variant),), scenario.true, profile, 0)
    share, step, history = 0.5, 0.25, []
    for index in range(_STEPS // 2 if scenario.slow else _STEPS):
        world = scenario.false.toward(scenario.true, share)
        checks = run(replace(trial, world=world, seed=_SEARCH_SEEDS + index))[0].headline.checks
        history.append(bool(checks) and min(check.slack for check in checks) >= 0)
        step = 0.25 / (1 + _reversals(history))
        share = float(np.clip(share - step if history[-1] else share + step, 0, 1))
    if not any(history):
        return None
    return scenario.false.toward(scenario.true, max(share - step, 0))


def _reversals(history: Sequence[bool]) -> int:
    return int(np.count_nonzero(np.diff(history)))
