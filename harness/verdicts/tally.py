"""One claim's outcomes over many planted worlds, and the rates that they give."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from refute.harness.verdicts.claims import Claim
from refute.harness.verdicts.findings import Where
from refute.harness.verdicts.results import Result


@dataclass(frozen=True)
class Outcome:
    headline: Result
    curve: dict[int, float]  # the first check's estimate at each layer


@dataclass(eq=False)
class Tally:
    """Outcomes are by the world's kind and name.

    The kinds are "true", "false", "noise" and "threshold", with no name, and "rival" and "hard".
    """

    claim: Claim
    variant: str
    profile: str
    outcomes: dict[tuple[str, str], list[Outcome]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def rate(self, kind: str, verdict: str, name: str = "") -> float | None:
        return _mean(o.headline.verdict == verdict for o in self.outcomes.get((kind, name), ()))

    def rates(self, kind: str, verdict: str) -> dict[str, float]:
        """For each of the named worlds of a kind."""
        names = [name for own, name in self.outcomes if own == kind]
        return {name: self.rate(kind, verdict, name) or 0 for name in names}

    def literal_rate(self, kind: str) -> float | None:
        found = (o.headline.as_published for o in self.outcomes[kind, ""])
        return _mean(met for met in found if met is not None)

    @property
    def borders_on_an_effect(self) -> bool:
        """Whether an `Effect` mostly decides at the threshold. It is real there, and may hold."""
        checks = [o.headline.deciding_check for o in self.outcomes.get(("threshold", ""), ())]
        return (_mean("smallest effect" in check.marks for check in checks if check) or 0) > 0.5

    @property
    def coverage(self) -> float | None:
        """How often the first check's interval holds its mean estimate over the true worlds."""
        outcomes = [o for o in self.outcomes["true", ""] if o.headline.checks]
        if not outcomes:
            return None
        checks = [o.headline.checks[0] for o in outcomes]
        places = [check.layer for check in checks]
        if self.claim.where in (Where.SOME, Where.EVERY):  # the target is the truly best layer
            places = [max(places, key=places.count)] * len(places)
        truth = {
            place: np.mean(
                [check.estimate for check in checks]
                if place is None
                else [o.curve[place] for o in outcomes if place in o.curve]
            )
            for place in set(places)
        }
        return _mean(
            bool(check.interval[0] <= truth[place] <= check.interval[1])
            for check, place in zip(checks, places, strict=True)
        )


def _mean(values: Iterable[bool]) -> float | None:
    found = list(values)
    return sum(found) / len(found) if found else None
