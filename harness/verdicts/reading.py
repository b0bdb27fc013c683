"""Reading one finding: a result at each layer, and a headline for them all."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.stats.rules import Check
from refute.harness.stats.spending import at_look
from refute.harness.subjects.subject import Subject
from refute.harness.verdicts.findings import Finding, Where, check_finding
from refute.harness.verdicts.headlines import combined, deciding_layer, judged
from refute.harness.verdicts.results import CheckResult, Result
from refute.harness.verdicts.samples import Sample, what_would_decide
from refute.harness.verdicts.storable import storable

_NOT_MEASURED = "the claim is not measured at this layer"
# With some layers left out, these are the verdicts that the others could overturn.
_OVERTURNABLE = {Where.SOME: "refuted", Where.BEST: "refuted", Where.EVERY: "holds"}


def skipped(blank: Result, layer: int | None, reason: str) -> Result:
    return blank.model_copy(update={"layer": layer, "verdict": "not_applicable", "reason": reason})


class Reading:
    """`blank` says only which claim and subject this is. `sample` is the pack's."""

    def __init__(
        self, blank: Result, finding: Finding, where: Where, subject: Subject, sample: Sample | None
    ) -> None:
        if not isinstance(finding, Finding):
            raise RefuteError(
                f"The claim's function returned {type(finding).__name__}. Return a Finding."
            )
        self._blank, self._finding, self._subject = blank, finding, subject
        self._where = finding.where or where
        self._chosen = () if self._where is Where.OUTPUT else subject.layers
        check_finding(finding, self._where, self._chosen)
        self._sample, look = finding.sample or sample, subject.settings.look
        self._looks = None
        if look is not None and self._sample and self._sample.can_grow:
            self._looks = look + 1
            self._finding = replace(
                finding,
                checks=[at_look(check, look) for check in finding.checks],
                overall=[at_look(check, look) for check in finding.overall],
            )
        self._layers = list(map(int, self._chosen if finding.layers is None else finding.layers))
        requires, count = finding.requires, len(self._layers) if self._chosen else 1
        self._met = np.array(requires.met if requires else [True] * count, dtype=bool)
        self._unmet = requires.reason if requires else _NOT_MEASURED
        self._literal = np.asarray(finding.as_published)

    def layers(self) -> dict[int, Result]:
        return {layer: self._at(layer) for layer in self._chosen}

    def headline(self) -> Result:
        details = storable(self._finding.details, "details")
        try:
            result = self._judged_headline()
        except NotApplicable as reason:
            result = skipped(self._blank, None, str(reason))
        result.measures, result.looks = details | result.measures, self._looks
        return result

    def _at(self, layer: int) -> Result:
        if layer not in self._layers:
            return skipped(self._blank, layer, _NOT_MEASURED)
        index = self._layers.index(layer)
        if not self._met[index]:
            result = skipped(self._blank, layer, self._unmet)
        elif not self._finding.checks:
            result = skipped(self._blank, layer, "the claim is judged only across layers")
        else:
            result = self._result(judged(self._finding.checks, index), layer)
        result.layer, result.measures = layer, self._measures(index)
        result.as_published = bool(self._literal[index]) if self._literal.ndim else None
        return result

    def _judged_headline(self) -> Result:
        finding, where = self._finding, self._where
        index, checks = self._deciding_checks()
        layer = self._layers[index] if index is not None and self._chosen else None
        result = self._result(checks, layer, finding.overall)
        result.at_layer, result.as_published = layer, self._as_published(index)
        if index is not None:
            result.measures = self._measures(index)
        doubt = finding.inconclusive_because
        is_partial = self._chosen and not self._subject.has_all_layers
        if is_partial and _OVERTURNABLE.get(where) == result.verdict:
            doubt = "The layers that were not run could change this."
        if doubt:
            result.verdict = "inconclusive"
        result.note = storable(f"{doubt} {finding.explanation}".strip(), "The explanation")
        return result

    def _as_published(self, index: int | None) -> bool | None:
        literal = self._literal
        if not literal.ndim:
            return literal.item()  # type: ignore[no-any-return]
        if self._where in (Where.SOME, Where.EVERY):
            return bool(literal.any() if self._where is Where.SOME else literal.all())
        return None if index is None else bool(literal[index])

    def _deciding_checks(self) -> tuple[int | None, list[CheckResult]]:
        finding, where = self._finding, self._where
        if not self._met.any():
            raise NotApplicable(self._unmet)
        if where is Where.OUTPUT:
            return 0, judged(finding.checks, 0)
        if where is Where.ACROSS:
            return None, []
        if where in (Where.SOME, Where.EVERY):
            return deciding_layer(finding.checks, self._met, where)
        layer = {Where.FIRST: 1, Where.LAST: self._subject.depth}.get(where, finding.at)
        if layer not in self._layers:
            raise NotApplicable(f"it is judged at {where}, which was not run; see --layers")
        index = self._layers.index(layer)
        if not self._met[index]:
            raise NotApplicable(self._unmet)
        return index, judged(finding.checks, index)

    def _result(
        self, checks: list[CheckResult], layer: int | None, overall: Sequence[Check] = ()
    ) -> Result:
        for check in checks:
            check.layer = layer
        checks += judged(overall, 0)
        for check in checks:
            if check.times_the_sample:
                check.caveat = what_would_decide(check.times_the_sample, self._sample)
        result = self._blank.model_copy(update={"verdict": combined(checks), "checks": checks})
        if weakest := result.deciding_check:
            result.estimate, result.interval = weakest.estimate, weakest.interval
            reason = f"{weakest.name} is {weakest.reading}; the claim needs it {weakest.rule}."
            result.reason = f"{reason} {weakest.caveat}".strip()
        return result

    def _measures(self, index: int) -> dict[str, Any]:
        at_layer = {name: values[index] for name, values in self._finding.measures.items()}
        return dict(storable(at_layer, "measures"))
