"""Planted calendars, in which each claim is true or false."""

from dataclasses import dataclass

import numpy as np

from refute.claims.calendar.pack import NAMES
from refute.claims.calendar.test_arithmetic import NUMBERS
from refute.harness import (
    ItemWorld,
    Output,
    Planted,
    Request,
    Scenario,
    Settings,
    Subject,
    World,
    study_scenarios,
)


@dataclass(frozen=True)
class Sums(World):
    right: float = 0.8  # the share of sums that are worked out
    repeats: bool = False  # whether the others repeat the prompt's own name, or are guessed

    def subject(self, settings: Settings) -> Subject:
        return PlantedSums(self, settings)


class PlantedSums(Planted):
    depth = 1

    def __init__(self, world: Sums, settings: Settings) -> None:
        super().__init__(settings)
        self.world = world

    def run(self, request: Request) -> list[Output]:
        names = next(own for own in NAMES.values() if len(own) == len(request.candidates))
        random, answers = self.random(len(names)), []
        for prompt in request.prompts:
            *_, number, _, _, name, _ = prompt.split()
            start = names.index(name)
            wrong = start if self.world.repeats else int(random.integers(len(names)))
            right = start + NUMBERS.index(number) + 1
            answers.append(right % len(names) if random.random() < self.world.right else wrong)
        return [Output(probabilities=np.eye(len(names))[answers])]


SCENARIOS = {
    "arithmetic": Scenario(Sums(), Sums(0.2), Sums(0), rivals={"repeats": Sums(0, repeats=True)}),
    **study_scenarios(ItemWorld(items=12), variant="months"),
}
