"""Putting several runs into one report."""

from collections.abc import Mapping
from math import isclose

from refute.harness.errors import RefuteError
from refute.harness.verdicts.results import Result, Results


def merge(runs: Mapping[str, Results]) -> Results:
    """By file name. Equal results are kept once, and a measurement replaces an error."""
    if len(runs) == 1:
        return next(iter(runs.values()))
    merged = Results(results=[])
    kept: dict[tuple[object, ...], tuple[str, Result]] = {}
    conditions: dict[tuple[str, str], tuple[str, Result]] = {}
    for name, run in runs.items():
        merged.absorb_context(run)
        for result in run.results:
            earlier = kept.setdefault(result.key, (name, result))
            if result.verdict == "error":
                continue
            # One column of the grid must be one model, measured in one way.
            column = conditions.setdefault((result.pack, result.subject), (name, result))
            for field in ("revision", "profile", "inputs", "conditions"):
                if getattr(result, field) != getattr(column[1], field):
                    raise _conflict(column[0], name, f"the {field} of {result.subject}")
            if earlier[1].verdict == "error":
                kept[result.key] = name, result
            elif not _same(earlier[1], result):
                raise _conflict(earlier[0], name, f"{result.title} on {result.subject}")
    merged.results = [result for _, result in kept.values()]
    parts = [part for run in runs.values() for part in run.run.get("merged", [run.run])]
    merged.run = {"partial": any(part.get("partial") for part in parts), "merged": parts}
    return merged


def _same(a: Result, b: Result) -> bool:
    first, second = ([check.estimate for check in r.checks] or [r.estimate or 0] for r in (a, b))
    if a.verdict != b.verdict or len(first) != len(second):
        return False
    return all(isclose(x, y, abs_tol=1e-6) for x, y in zip(first, second, strict=True))


def _conflict(first: str, second: str, what: str) -> RefuteError:
    return RefuteError(
        f"{first} and {second} disagree about {what}, so they cannot be one report. "
        "Leave one out, or compare them with `refute diff`."
    )
