"""Checkpoints of one training run, and the step at which a claim first holds."""

import re
from dataclasses import dataclass

from refute.harness.verdicts.results import CONTROLS, Result
from refute.reports.outline import Row, Section

_LONG = 6  # checkpoints, beyond which the page lists only those that matter


@dataclass(frozen=True)
class Sweep:
    """One claim's results by training step, in order. `name` tells it from the row's others."""

    name: str
    steps: dict[int, Result]

    @property
    def first_held(self) -> int | None:
        return next((step for step, r in self.steps.items() if r.verdict == "holds"), None)

    @property
    def words(self) -> str:
        return f"{self.name}: {self._words}" if self.name else self._words.capitalize()

    @property
    def _words(self) -> str:
        first, (start, *_, end) = self.first_held, self.steps
        if first is None:
            return f"holds at none of {len(self.steps)} checkpoints, from step {start} to {end}."
        opening = f"{'already' if first == start else 'first'} holds at step {first}"
        for step, result in self.steps.items():
            if step > first and result.verdict != "holds":
                return f"{opening}, but not at step {step}."
        return f"{opening}, the last." if first == end else f"{opening}, and at every later one."

    @property
    def minor(self) -> set[str]:
        """The checkpoints that a long sweep can leave to the claim's own page."""
        kept = (min(self.steps), self.first_held, max(self.steps))
        is_long = len(self.steps) > _LONG
        return {
            result.subject for step, result in self.steps.items() if is_long and step not in kept
        }


def sweeps(section: Section, row: Row) -> list[Sweep]:
    """Models are of one run if their names differ only in the step."""
    runs: dict[tuple[str, str], dict[int, Result]] = {}
    for entry in (*row.entries, *row.inapplicable):
        result, step = entry.shown, section.facts(entry.shown.subject).get("step")
        if step is not None and result.source not in CONTROLS and result.verdict != "error":
            run = re.sub(r"\d+(?=\D*$)", "*", section.names[result.subject])
            runs.setdefault((run, entry.variant), {})[step] = result
    return [
        Sweep(" ".join(key).strip() if len(runs) > 1 else "", dict(sorted(steps.items())))
        for key, steps in runs.items()
        if len(steps) > 1
    ]
