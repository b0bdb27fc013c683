"""What changed between two runs, as Markdown that also reads in a terminal."""

from math import isclose

from refute.harness.verdicts.results import Result, Results, number
from refute.reports.losses import SMALL_PART, Baseline, Numbers, outcome
from refute.reports.markdown import table
from refute.reports.wording import deciding_check

Pair = tuple[Result | None, Result | None]  # before and after

LOST = "Lost verdicts"


def changes(old: Results, new: Results) -> dict[str, list[Pair]]:
    """The headlines that differ, under a heading for each kind of difference."""
    baseline = Baseline(old)
    lost: list[Pair] = [(was, now) for now in new.headlines for was in baseline.lost_by(now)]
    lost += [(was, None) for was in baseline.left_out_of(new)]
    sections = {LOST: lost} if lost else {}
    listed = {id(result) for pair in lost for result in pair if result}
    for was, now in _pairs(old, new, baseline):
        if id(now or was) not in listed and (heading := _change(was, now)):
            sections.setdefault(heading, []).append((was, now))
    return sections


def render_diff(old: Results, new: Results) -> str:
    parts = [
        f"## {heading}\n\n{table(['claim', 'model', 'before', 'after'], [*map(_row, pairs)])}"
        for heading, pairs in changes(old, new).items()
    ]
    return "\n\n".join(parts) or f"No change in {len(new.headlines)} headlines."


def _pairs(old: Results, new: Results, baseline: Baseline) -> list[Pair]:
    before = {result.key: result for result in old.headlines}
    pairs: list[Pair] = []
    for now in new.headlines:
        matches = [before[now.key]] if now.key in before else baseline.counterparts(now)
        pairs += [(was, now) for was in matches] or [(None, now)]
    matched = {was.key for was, _ in pairs if was}
    return pairs + [(was, None) for key, was in before.items() if key not in matched]


def _change(was: Result | None, now: Result | None) -> str | None:
    if was is None or now is None:
        return "Only in one run"
    if was.verdict != now.verdict:
        return "Changed verdicts"
    if outcome(was).rules != outcome(now).rules:
        return "Changed checks or rules"
    return "Moved estimates" if _moved(was, now) else None


def _numbers(result: Result) -> dict[str, Numbers]:
    """By check. The format lets a result have an estimate and no checks."""
    if result.checks or result.estimate is None:
        return outcome(result).checks
    return {"": (result.estimate, *(result.interval or (result.estimate, result.estimate)))}


def _moved(was: Result, now: Result) -> list[str]:
    after = _numbers(now)
    return [
        name
        for name, (value, low, high) in _numbers(was).items()
        if name in after
        and not isclose(after[name][0], value, rel_tol=1e-6, abs_tol=SMALL_PART * (high - low))
    ]


def _row(pair: Pair) -> list[str]:
    was, now = pair
    present = [result for result in pair if result]
    models = " → ".join(dict.fromkeys(result.subject for result in present))
    # Both sides show one check: the first that moved, or else the one that decided.
    moved = _moved(was, now) if was and now and was.verdict == now.verdict else []
    deciding = [check.name for result in present[::-1] if (check := deciding_check(result))]
    shown = next(iter(moved + deciding), "")
    return [present[0].title, models, _state(was, now, shown), _state(now, was, shown)]


def _state(result: Result | None, other: Result | None, check: str) -> str:
    """With whatever else differs between the two, since that may be the cause."""
    if result is None:
        return "not run"
    words = [result.verdict.replace("_", " ")]
    if numbers := _numbers(result).get(check):
        words.append(f"{number(numbers[0])} ({check})" if check else number(numbers[0]))
    for field in ("revision", "profile", "inputs"):
        if other and (value := getattr(result, field)) and value != getattr(other, field):
            words.append(f"({field} {value[:19]})")
    if other and result.conditions != other.conditions:
        words += [f"({name} {value})" for name, value in result.conditions.items()]
    return " ".join(words)
