"""Measuring a claim on a subject: the one path from a finding to results."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.stats.rules import Check
from refute.harness.subjects.subject import Subject
from refute.harness.verdicts.claims import Claim, Finding, Where
from refute.harness.verdicts.headlines import combined, deciding_layer, judged
from refute.harness.verdicts.results import CONTROLS, CheckResult, Result


@dataclass(frozen=True)
class Evaluation:
    headline: Result
    layers: dict[int, Result]
    error: Exception | None = None


def evaluate(claim: Claim, subject: Subject, variant: str | None = None) -> Evaluation:
    """Measure a claim once, over all the chosen layers. Failures become `error` results."""
    chosen = next(iter(claim.variants)) if variant is None else variant
    return subject.once((claim, chosen), lambda: _evaluate(claim, subject, chosen))


def blank_result(claim: Claim, subject: Subject, variant: str) -> Result:
    """A headline that is an error until something is measured."""
    return Result(
        claim=claim.id,
        model=subject.name,
        layer=None,
        params=dict(claim.variants[variant]),
        variant=variant,
        verdict="error",
        source=subject.source,
        profile=subject.settings.profile,
    )


def _evaluate(claim: Claim, subject: Subject, variant: str) -> Evaluation:
    start = time.perf_counter()
    blank = blank_result(claim, subject, variant)
    layers: Sequence[int] = ()
    try:
        layers = () if claim.where is Where.OUTPUT else subject.layers
        blank = _identified(blank, claim, subject)
        study = subject.once(claim.pack, lambda: claim.pack.study(subject))
        finding = claim.measure(study, **blank.params)
        evaluation = _Reading(blank, finding, finding.where or claim.where, subject).evaluation()
        if not subject.verdicts_only:
            evaluation.headline.figures = _plain(finding.figures(), digits=4)
        evaluation.headline.remark = claim.pack.remark(study)
    except NotApplicable as reason:
        results = {layer: _skipped(blank, layer, str(reason)) for layer in layers}
        evaluation = Evaluation(_skipped(blank, None, str(reason)), results)
    except Exception as error:
        known = isinstance(error, RefuteError)
        blank.reason = str(error) if known else f"{type(error).__name__}: {error}"
        evaluation = Evaluation(blank, {}, error)
    headline = evaluation.headline
    headline.all_layers = not layers or subject.has_all_layers
    headline.seconds = round(time.perf_counter() - start, 2)
    if claim.published and headline.role == "reproduction":
        headline.published = claim.published.values.get(subject.name, claim.published.value)
    return evaluation


def _identified(blank: Result, claim: Claim, subject: Subject) -> Result:
    inputs = subject.once((claim.pack, "inputs"), lambda: claim.pack.inputs(subject))
    published_on = [model.repo for model in claim.published.models] if claim.published else []
    same = subject.name in published_on and subject.source not in CONTROLS
    role = "reproduction" if same and not inputs.startswith("custom") else "generalisation"
    return blank.model_copy(update={"revision": subject.revision, "inputs": inputs, "role": role})


def _skipped(blank: Result, layer: int | None, reason: str) -> Result:
    return blank.model_copy(update={"layer": layer, "verdict": "not_applicable", "reason": reason})


class _Reading:
    """One finding, read at each layer and as a whole."""

    def __init__(self, blank: Result, finding: Finding, where: Where, subject: Subject) -> None:
        self.blank, self.finding, self.where, self.subject = blank, finding, where, subject
        self.chosen = () if where is Where.OUTPUT else subject.layers
        self.layers = list(self.chosen if finding.layers is None else finding.layers)
        requires = finding.requires
        self.met = np.array(requires.met if requires else [True] * len(self.layers), dtype=bool)
        self.unmet = requires.reason if requires else finding.unmeasured
        self.literal = np.asarray(finding.as_published)
        for check in finding.checks if self.chosen else ():
            if len(check.estimate.value) != len(self.layers):
                raise RefuteError(
                    f"The check {check.name!r} has {len(check.estimate.value)} values for "
                    f"{len(self.layers)} layers. Give it one for each of `subject.layers`."
                )

    def evaluation(self) -> Evaluation:
        layers = {layer: self._at(layer) for layer in self.chosen}
        try:
            return Evaluation(self._headline(), layers)
        except NotApplicable as reason:
            headline = _skipped(self.blank, None, str(reason))
            headline.measures = _plain(self.finding.details)
            return Evaluation(headline, layers)

    def _at(self, layer: int) -> Result:
        if layer not in self.layers:
            return _skipped(self.blank, layer, self.finding.unmeasured)
        index = self.layers.index(layer)
        if self.met[index]:
            result = self._result(judged(self.finding.checks, index), layer)
        else:
            result = _skipped(self.blank, layer, self.unmet)
        result.layer, result.measures = layer, self._measures(index)
        result.as_published = bool(self.literal[index]) if self.literal.ndim else None
        return result

    def _headline(self) -> Result:
        finding, where = self.finding, self.where
        index, checks = self._deciding_checks()
        result = self._result(
            checks, None if index is None else self.layers[index], finding.overall
        )
        result.measures = _plain(finding.details)
        if index is not None:
            result.at_layer = self.layers[index]
            result.measures |= self._measures(index)
            result.measures["uncorrected"] = finding.checks[0].point(index)[0]
        if not self.literal.ndim:
            result.as_published = self.literal.item()
        elif where in (Where.SOME, Where.EVERY):
            meets = self.literal.any() if where is Where.SOME else self.literal.all()
            result.as_published = bool(meets)
        elif index is not None:
            result.as_published = bool(self.literal[index])
        undecidable = {Where.SOME: "refuted", Where.BEST: "refuted", Where.EVERY: "holds"}
        if undecidable.get(where) == result.verdict and not self.subject.has_all_layers:
            finding = replace(finding, doubt="The layers that were not run could change this.")
        if finding.doubt:
            result.verdict, result.marginal = "inconclusive", False
        result.note = " ".join(filter(None, [finding.doubt, finding.note]))
        return result

    def _deciding_checks(self) -> tuple[int | None, list[CheckResult]]:
        finding, where = self.finding, self.where
        if where is Where.OUTPUT:
            return None, judged(finding.checks, 0)
        if not self.met.any():
            raise NotApplicable(self.unmet)
        if where is Where.ACROSS:
            return None, []
        if where in (Where.SOME, Where.EVERY):
            return deciding_layer(finding.checks, self.met, where)
        layer = {Where.FIRST: 1, Where.LAST: self.subject.depth}.get(where, finding.at)
        if layer not in self.layers:
            raise NotApplicable(f"it is judged at {where}, which --layers leaves out")
        index = self.layers.index(layer)
        if not self.met[index]:
            raise NotApplicable(self.unmet)
        return index, judged(finding.checks, index)

    def _result(
        self, checks: list[CheckResult], layer: int | None, overall: Sequence[Check] = ()
    ) -> Result:
        for check in checks:
            check.layer = layer
        checks += judged(overall, 0)
        verdict = combined(checks)
        decisive = next(check for check in checks if check.verdict == verdict)
        return self.blank.model_copy(
            update={
                "verdict": verdict,
                "estimate": checks[0].estimate,
                "interval": checks[0].interval,
                "checks": checks,
                "marginal": verdict == "holds" and any(check.marginal for check in checks),
                "reason": f"{decisive.name} is {decisive.reading}; "
                f"the claim needs it {decisive.rule}.",
            }
        )

    def _measures(self, index: int) -> dict[str, Any]:
        return {name: _plain(values[index]) for name, values in self.finding.measures.items()}


def _plain(value: Any, digits: int = 6) -> Any:
    """JSON types only. A side measure that is undefined at a layer becomes null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item, digits) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, digits) for item in value]
    if isinstance(value, float):
        return float(f"{value:.{digits}g}") if np.isfinite(value) else None
    return value
