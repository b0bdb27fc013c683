"""Measuring a claim on a subject: the one path from a claim to its results."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.inference.runner import Runner
from refute.harness.subjects.model_subject import ModelSubject
from refute.harness.subjects.subject import Subject
from refute.harness.verdicts.claims import Claim, PublishedValue
from refute.harness.verdicts.findings import Where
from refute.harness.verdicts.reading import Reading, skipped
from refute.harness.verdicts.results import CONTROLS, Result
from refute.harness.verdicts.storable import storable


@dataclass(frozen=True)
class Evaluation:
    """One variant of one claim on one subject. `error` is what stopped it, if anything did."""

    headline: Result
    layers: dict[int, Result]
    error: Exception | None = None


def measure_once(claim: Claim, subject: Subject, variant: str) -> Evaluation:
    """`measure`, shared by all of a run's tests that read it."""
    return subject.once((claim, variant), lambda: measure(claim, subject, variant))


def keep(claim: Claim, subject: Subject, variant: str, evaluation: Evaluation) -> None:
    """Make this the evaluation that `measure_once` gives."""
    subject.once((claim, variant), lambda: evaluation)


def measure(claim: Claim, subject: Subject, variant: str) -> Evaluation:
    """Measure a claim over all the chosen layers. A failure becomes an `error` result."""
    start = time.perf_counter()
    blank = blank_result(claim, subject, variant)
    layers: Sequence[int] = ()
    try:
        if claim.slip:
            raise RefuteError(claim.slip)
        _name_inputs(blank, claim, subject)
        layers = () if claim.where is Where.OUTPUT else subject.layers
        blank.revision = subject.revision
        evaluation = _measured(claim, subject, blank)
    except NotApplicable as reason:
        results = {layer: skipped(blank, layer, str(reason)) for layer in layers}
        evaluation = Evaluation(skipped(blank, None, str(reason)), results)
    except Exception as error:
        known = isinstance(error, RefuteError)
        blank.reason = storable(str(error) if known else f"{type(error).__name__}: {error}", "")
        evaluation = Evaluation(blank, {}, error)
    headline = evaluation.headline
    headline.all_layers = not layers or subject.has_all_layers
    headline.seconds = round(time.perf_counter() - start, 2)
    if claim.published and headline.role == "reproduction":
        published = claim.published.values.get(subject.name, claim.published.value)
        headline.published = str(published)
        if isinstance(published, PublishedValue) and headline.checks:
            headline.comparison = published.beside(headline.checks[0].estimate)
    return evaluation


def blank_result(claim: Claim, subject: Subject, variant: str) -> Result:
    """A headline that is an error until something is measured. It needs nothing of the model."""
    published_on = [model.repo for model in claim.published.models] if claim.published else []
    is_published = subject.name in published_on and subject.source not in CONTROLS
    return Result(
        claim=claim.id,
        model=subject.name,
        layer=None,
        params={name: _shown(value) for name, value in claim.variants[variant].items()},
        variant=variant,
        verdict="error",
        source=subject.source,
        profile=subject.settings.profile,
        role="reproduction" if is_published else "generalisation",
    )


def _measured(claim: Claim, subject: Subject, blank: Result) -> Evaluation:
    if claim.where is Where.ACROSS:
        subject.need_all_layers()
    if claim.pack.paper.float32 and blank.role == "reproduction":
        subject = _in_float32(subject)
    with _no_way_out():
        study = subject.once(claim.pack, lambda: claim.pack.study(subject))
        finding = claim.measure(study, **claim.variants[blank.variant])
    sample = claim.pack.sample(study) if claim.pack.sample else None
    reading = Reading(blank, finding, claim.where, subject, sample)
    headline = reading.headline()
    if not subject.verdicts_only:
        headline.figures = finding.draw(headline.at_layer)
    headline.remark = storable(str(claim.pack.deviations(study)), "")
    return Evaluation(headline, reading.layers())


def _in_float32(subject: Subject) -> Subject:
    """Unless the user has chosen a precision, by an option or by passing a model in memory."""
    is_loaded_by_us = isinstance(subject, ModelSubject) and type(subject.runner) is Runner
    if subject.settings.dtype != "auto" or not is_loaded_by_us:
        return subject
    return subject.once(_in_float32, lambda: subject.under(dtype="float32"))


@contextmanager
def _no_way_out() -> Iterator[None]:
    """pytest's `skip` and `fail`, and `sys.exit`, would leave the claim with no result."""
    try:
        yield
    except Exception, KeyboardInterrupt:
        raise
    except BaseException as stop:
        kind = type(stop).__name__
        if kind == "Skipped":
            raise NotApplicable(str(stop)) from stop
        raise RefuteError(f"The claim stopped with {kind}: {stop}. Return a Finding.") from stop


def _name_inputs(blank: Result, claim: Claim, subject: Subject) -> None:
    blank.inputs = subject.once((claim.pack, "inputs"), lambda: claim.pack.name_inputs(subject))
    if blank.inputs.startswith("custom") or blank.inputs == "none":
        blank.role = "generalisation"


def _shown(parameter: object) -> object:
    """A variant may pass anything to its claim, such as a function. Results then name it."""
    try:
        return storable(parameter, "")
    except RefuteError:
        return getattr(parameter, "__name__", type(parameter).__name__)
