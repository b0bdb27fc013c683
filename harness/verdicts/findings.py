"""What a claim's function returns, and the slips that are caught in it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from refute.harness.errors import RefuteError
from refute.harness.stats.rules import Check
from refute.harness.support.arrays import Array
from refute.harness.verdicts.plots import Figure
from refute.harness.verdicts.samples import Sample
from refute.harness.verdicts.storable import storable_figures


class Where(StrEnum):
    """Where a claim applies, which decides how its layers make one headline.

    `SOME` is judged at its best layer and `EVERY` at its worst. `BEST` is judged at the layer
    that the finding names in `at`. `ACROSS` is judged on the finding's `overall` checks alone.
    An `OUTPUT` claim has no layers, so each of its checks has one value.
    """

    SOME = "some layer"
    EVERY = "every layer"
    FIRST = "the first block"
    LAST = "the last block"
    BEST = "the best layer"
    ACROSS = "across layers"
    OUTPUT = "the output"


@dataclass(frozen=True)
class Requirement:
    """A precondition at each layer. Where it is not met, the claim is not applicable.

    Example:
        >>> Requirement(accuracy.low > 0.5, "the probe does not beat chance")
    """

    met: Sequence[bool] | Array
    reason: str


@dataclass(frozen=True)
class Finding:
    """What a claim measured.

    Args:
        checks: They must all hold. Each has one value for each of `layers`.
        overall: Checks of one value each, which the headline must also meet.
        as_published: Whether the paper's literal test is met, at each layer or overall. Leave it
            out unless the paper states a test.
        requires: A precondition.
        measures: Side results by name, with one entry for each layer.
        details: Side results of the whole claim: numbers, text, arrays, lists and dicts.
        layers: The layers that were measured, if not all of `subject.layers`.
        at: The layer at which a `Where.BEST` claim is judged.
        where: Replaces the claim's own, for a model of which the paper claims something else.
        figures: Plotly figures, or a function that draws them when they are wanted.
        figures_at: For figures of one layer: a function that draws them at the layer it is given,
            which is the one that the verdict was reached at. They come before `figures`.
        explanation: A sentence to show beside the verdict.
        inconclusive_because: A sentence, if these numbers cannot decide the headline.
        sample: The units behind its intervals, if they are not those of the pack's `sample`.

    Example:
        >>> Finding([Check("accuracy", Estimate.of_mean(correct), Bound(at_least=0.85))])
    """

    checks: Sequence[Check] = ()
    overall: Sequence[Check] = ()
    as_published: Sequence[bool] | Array | bool | None = None
    requires: Requirement | None = None
    measures: Mapping[str, Sequence[Any] | Array] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    layers: Sequence[int] | None = None
    at: int | None = None
    where: Where | None = None
    figures: Callable[[], Sequence[Any]] | Sequence[Any] = ()
    explanation: str = ""
    inconclusive_because: str = ""
    sample: Sample | None = None
    figures_at: Callable[[int], Sequence[Any]] | None = None

    def draw(self, judged_layer: int | None) -> list[Figure]:
        """All its figures, as they are stored. A claim that is not applicable has no layer."""
        if self.figures_at is None or judged_layer is None:
            return storable_figures(self.figures)
        return storable_figures(self.figures_at(judged_layer)) + storable_figures(self.figures)


def check_finding(finding: Finding, where: Where, chosen: Sequence[int]) -> None:
    """Raise an error that says what to change, if the finding could be misread."""
    if not isinstance(where, Where):
        raise RefuteError("Finding.where must be a member of Where, such as Where.SOME.")
    layers = list(chosen if finding.layers is None else finding.layers)
    if len(set(layers)) < len(layers) or not set(layers) <= set(chosen):
        raise RefuteError(
            f"The finding's layers are {layers}. Name each once, and take them from "
            "`subject.layers`. A Where.OUTPUT claim has none."
        )
    _check_checks(finding, where)
    count = 1 if where is Where.OUTPUT else len(layers)
    each = "one for each of `subject.layers`, or name those that were measured in `layers`"
    advice = "a single one, as a Where.OUTPUT claim has no layers" if not chosen else each
    for check in finding.checks:
        _need(f"The check {check.name!r}", check.estimate.value, count, advice)
    for check in finding.overall:
        _need(f"The overall check {check.name!r}", check.estimate.value, 1, "a single one")
    if not isinstance(finding.requires, Requirement | None):
        raise RefuteError("Finding.requires must be a Requirement(met, reason), or None.")
    if finding.requires:
        _need("The requirement", _truths(finding.requires.met, "A requirement"), count, advice)
    if finding.as_published is not None:
        literal = _truths(finding.as_published, "`as_published`")
        if literal.ndim:
            _need("`as_published`", literal, count, advice)
    for name, values in finding.measures.items():
        _need(f"The measure {name!r}", values, count, f"{advice}, or move it to `details`")
    if finding.figures_at is not None and not callable(finding.figures_at):
        raise RefuteError("Finding.figures_at must be a function, as in `lambda layer: [...]`.")
    if finding.figures_at and where in (Where.ACROSS, Where.OUTPUT):
        raise RefuteError(f"A Where.{where.name} claim is judged at no one layer. Use `figures`.")
    if where is Where.BEST and finding.at not in layers:
        raise RefuteError(
            f"A Where.BEST claim names its layer in Finding(at=...), and {finding.at} is not a "
            "layer that was measured. To pick the layer by the claim's own number, use Where.SOME."
        )
    if where is not Where.BEST and finding.at is not None:
        raise RefuteError("Finding(at=...) is read only by Where.BEST. Use that, or drop `at`.")


def _check_checks(finding: Finding, where: Where) -> None:
    for name in ("checks", "overall"):
        given = getattr(finding, name)
        if not isinstance(given, Sequence) or not all(isinstance(c, Check) for c in given):
            raise RefuteError(f"Finding.{name} must be a list of Checks, as in [Check(...)].")
    needed = "overall" if where is Where.ACROSS else "checks"
    if not getattr(finding, needed) and not (where is Where.OUTPUT and finding.overall):
        raise RefuteError(f"A Where.{where.name} claim is judged on Finding.{needed}. Give it one.")
    names = Counter(check.name for check in (*finding.checks, *finding.overall))
    if repeated := [name for name, count in names.items() if count > 1]:
        raise RefuteError(f"Two checks are named {repeated[0]!r}. Rename one of them.")


def _truths(values: Any, what: str) -> Array:
    array = np.asarray(values)
    if array.size and array.dtype != bool:
        raise RefuteError(f"{what} must be True or False, and it is {array.dtype}.")
    return array


def _need(what: str, values: Any, count: int, advice: str) -> None:
    is_list = isinstance(values, Sized) and getattr(values, "ndim", 1) > 0
    found = len(values) if is_list and not isinstance(values, str | Mapping) else "no list of"
    if found != count:
        raise RefuteError(f"{what} has {found} values, where {count} are read. Give it {advice}.")
