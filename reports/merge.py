"""Putting several runs into one report."""

import re
from collections.abc import Iterable, Mapping
from math import isclose

from refute.harness.errors import RefuteError
from refute.harness.verdicts.results import Result, Results
from refute.reports.losses import MEASURED
from refute.reports.outline import grouped

_Sourced = tuple[str, Result]  # with the name of its file

_COMMIT = re.compile(r"@[0-9a-f]{7,40}$")


def merge(runs: Mapping[str, Results]) -> Results:
    """By file name. Equal results are kept once, and a measurement replaces an error."""
    if len(runs) == 1:
        return next(iter(runs.values()))
    names = _usual_names(result for run in runs.values() for result in run.results)
    runs = {file: _renamed(run, names) for file, run in runs.items()}
    _refuse_mixed_columns(runs)
    merged, summaries = Results(results=[]), _summaries(runs.values())
    kept: dict[tuple[object, ...], _Sourced] = {}
    for file, run in runs.items():
        merged.absorb_context(run)
        for result in run.results:
            first_file, first = kept.setdefault(result.key, (file, result))
            if _gives_way(first, result):
                kept[result.key] = file, result
            elif not _gives_way(result, first) and not _same(first, result):
                raise _conflict(first_file, file, f"{result.title} on {result.subject}")
    merged.results = [result for _, result in kept.values()]
    for (pack, subject), summary in summaries.items():
        merged.packs[pack].summaries[subject] = summary
    parts = [part for run in runs.values() for part in run.run.get("merged", [run.run])]
    merged.run = {"partial": any(part.get("partial") for part in parts), "merged": parts}
    return merged


def _usual_names(results: Iterable[Result]) -> dict[str, str]:
    """A rerun command calls a model `id@commit`, or `final` where its run had `a:final`."""
    models = (result for result in results if result.revision and result.source == "model")
    names: dict[str, str] = {}
    for same_weights in grouped(models, lambda result: result.revision).values():
        known = dict.fromkeys(result.model for result in same_weights)
        for name in known:
            if usual := [other for other in known if _is_rerun_name(name, other)]:
                names[name] = usual[0]
    return names


def _is_rerun_name(name: str, usual: str) -> bool:
    if _COMMIT.search(name):
        return not _COMMIT.search(usual) and name.partition("@")[0] == usual.partition("@")[0]
    return usual.endswith(f":{name}")


def _renamed(run: Results, names: Mapping[str, str]) -> Results:
    results = [
        result.model_copy(update={"model": names[result.model]})
        if result.model in names
        else result
        for result in run.results
    ]
    subjects = {old.subject: new.subject for old, new in zip(run.results, results, strict=True)}
    packs = {
        name: pack.model_copy(
            update={"summaries": {subjects.get(s, s): text for s, text in pack.summaries.items()}}
        )
        for name, pack in run.packs.items()
    }
    facts = {subjects.get(subject, subject): own for subject, own in run.subjects.items()}
    return run.model_copy(update={"results": results, "packs": packs, "subjects": facts})


def _refuse_mixed_columns(runs: Mapping[str, Results]) -> None:
    """A pack's results on one model must be of the same weights, measured in the same way."""
    seen: dict[tuple[str, str, str], tuple[str, set[str]]] = {}
    for file, run in runs.items():
        reached = (result for result in run.results if result.verdict != "error")
        for (pack, subject), own in grouped(reached, lambda r: (r.pack, r.subject)).items():
            for field in ("revision", "profile", "inputs", "conditions"):
                # Claims of one pack may have inputs of their own, which a run can lack.
                counted = [r for r in own if field != "inputs" or r.verdict != "not_applicable"]
                if not (values := {repr(getattr(result, field)) for result in counted}):
                    continue
                first_file, first = seen.setdefault((pack, subject, field), (file, values))
                if not first & values:
                    raise _conflict(first_file, file, f"the {field} of {subject}")


def _gives_way(result: Result, other: Result) -> bool:
    """An error does, and so does a claim that was left out for want of its inputs."""
    if result.verdict == "not_applicable" and result.inputs != other.inputs:
        return other.verdict not in ("error", "not_applicable")
    return result.verdict == "error" != other.verdict


def _summaries(runs: Iterable[Results]) -> dict[tuple[str, str], str]:
    """For each pack and model: that of the run which measured most, and those of other claims."""
    written: dict[tuple[str, str], list[tuple[set[str], str]]] = {}
    for run in runs:
        measured = (result for result in run.headlines if result.verdict in MEASURED)
        for (pack, subject), own in grouped(measured, lambda r: (r.pack, r.subject)).items():
            if pack in run.packs and (summary := run.packs[pack].summaries.get(subject)):
                titles = {result.title for result in own}
                written.setdefault((pack, subject), []).append((titles, summary))
    return {key: _joined(summaries) for key, summaries in written.items()}


def _joined(summaries: list[tuple[set[str], str]]) -> str:
    covered: set[str] = set()
    kept = []
    for titles, summary in sorted(summaries, key=lambda written: -len(written[0])):
        if covered.isdisjoint(titles):
            covered |= titles
            kept.append(summary)
    return " ".join(dict.fromkeys(kept))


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
