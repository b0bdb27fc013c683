"""When a verdict counts as lost. The ledger, `--baseline` and `refute diff --check` all ask."""

from pydantic import Field

from refute.harness.stats.rules import Verdict
from refute.harness.verdicts.results import CONTROLS, Record, Result, Results

Numbers = tuple[float, float, float]  # estimate, low, high

SMALL_PART = 0.1  # of an interval's width
_STRENGTH = {"refuted": 0, "inconclusive": 1, "not_applicable": 1, "holds": 2}
MEASURED = ("holds", "inconclusive", "refuted")


class Outcome(Record):
    """What is kept of a headline, so that a later one can be compared with it."""

    verdict: Verdict
    checks: dict[str, Numbers]
    rules: dict[str, str] = Field(default_factory=dict)  # by check; older ledgers have none
    at_layer: int | None = None


def outcome(headline: Result) -> Outcome:
    checks, rules = {}, {}
    for position, check in enumerate(headline.checks, 1):
        name = f"{check.name} ({position})" if check.name in checks else check.name
        value, low, high = (float(f"{x:.8g}") for x in (check.estimate, *check.interval))
        checks[name], rules[name] = (value, low, high), check.rule
    return Outcome(verdict=headline.verdict, checks=checks, rules=rules, at_layer=headline.at_layer)


def is_lost(before: Outcome, now: Result) -> bool:
    """Whether the verdict is weaker than it was, or could no longer be reached."""
    if before.verdict == "error":
        return False
    if now.verdict not in MEASURED:
        return before.verdict in MEASURED
    return _STRENGTH[now.verdict] < _STRENGTH[before.verdict] and not only_tipped(before, now)


def only_tipped(before: Outcome, now: Result) -> bool:
    """Whether a verdict on the edge of its rule changed through no more than rounding could do."""
    after = outcome(now)
    if (
        not before.rules
        or before.rules != after.rules
        or before.checks.keys() != after.rules.keys()
    ):
        return False
    weakest = min((check.verdict for check in now.checks), key=_STRENGTH.__getitem__)
    if weakest != now.verdict or before.checks == after.checks:
        return False  # something other than the numbers changed the verdict
    # A p-value has no interval to measure a move by. It may move only while it goes on holding.
    return all(
        _barely_moved(before.checks[name], after.checks[name])
        or (check.interval[0] == check.interval[1] and check.verdict == "holds" != now.verdict)
        for name, check in zip(after.checks, now.checks, strict=True)
    )


def _barely_moved(old: Numbers, new: Numbers) -> bool:
    width = min(old[2] - old[1], new[2] - new[1])
    return all(abs(b - a) <= SMALL_PART * width for a, b in zip(old, new, strict=True))


def describe_loss(before: Outcome, now: Result) -> str:
    was, reached = (verdict.replace("_", " ") for verdict in (before.verdict, now.verdict))
    cause = " ".join(filter(None, [now.reason.rstrip(".") + ".", now.note]))
    return f"the verdict was “{was}”, and is now “{reached}”: {cause}"


class Baseline:
    """An earlier run's headlines, matched by claim, whatever the weights."""

    def __init__(self, results: Results) -> None:
        self.headlines = [
            result
            for result in results.headlines
            if result.source not in CONTROLS and result.verdict != "error"
        ]

    def counterparts(self, headline: Result) -> list[Result]:
        """The same claim on the model of the same name, or failing that on every model."""
        if headline.source in CONTROLS:
            return []
        same_claim = [result for result in self.headlines if result.title == headline.title]
        return [result for result in same_claim if result.subject == headline.subject] or same_claim

    def lost_by(self, headline: Result) -> list[Result]:
        """The counterparts whose verdict this headline has lost."""
        return [was for was in self.counterparts(headline) if is_lost(outcome(was), headline)]

    def left_out_of(self, results: Results) -> list[Result]:
        """The headlines that held, and that nothing in these results answers to."""
        matched = {was.key for now in results.headlines for was in self.counterparts(now)}
        return [was for was in self.headlines if was.verdict == "holds" and was.key not in matched]
