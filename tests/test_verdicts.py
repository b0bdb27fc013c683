"""From rules to verdicts, and from layers to headlines."""

import csv

import numpy as np
import pytest

from refute.harness import (
    Absence,
    Bound,
    Check,
    Effect,
    Estimate,
    Finding,
    KnownModel,
    NotApplicable,
    Pack,
    Published,
    Requirement,
    Settings,
    Subject,
    Where,
    evaluate,
)
from refute.harness.verdicts.results import Results
from refute.reports.spreadsheet import render_csv


@pytest.mark.parametrize(
    ("rule", "estimate", "verdict"),
    [
        (Bound(at_least=0.65), (0.66, 0.6, 0.7), "inconclusive"),
        (Bound(at_least=0.65), (0.7, 0.65, 0.75), "holds"),
        (Bound(at_least=0.65), (0.64, 0.6, 0.7), "inconclusive"),
        (Bound(at_least=0.65), (0.5, 0.4, 0.6), "refuted"),
        (Bound(at_most=22), (30, 25, 35), "refuted"),
        (Effect(0.05), (0.04, 0.01, 0.07), "inconclusive"),
        (Effect(0.05), (0.06, 0.01, 0.11), "holds"),
        (Effect(0.05), (0.02, 0.01, 0.03), "refuted"),
        (Effect(0.05), (0.2, -0.1, 0.5), "inconclusive"),
        (Effect(1.1, null=1), (1.2, 0.9, 1.5), "inconclusive"),
        (Absence(0.4), (0.1, -0.2, 0.39), "holds"),
        (Absence(0.4), (0.0, -0.6, 0.6), "inconclusive"),
        (Absence(0.4), (-0.5, -0.7, -0.2), "inconclusive"),
        (Absence(0.4), (-0.6, -0.7, -0.5), "refuted"),
        (Absence(0.4), (0.5, -0.1, 0.9), "inconclusive"),
        (Absence(0.4, one_sided=True), (-0.5, -0.7, -0.2), "holds"),
        (Absence(2, null=1, one_sided=True), (3, 2.5, 3.5), "refuted"),
    ],
)
def test_rules(rule, estimate, verdict):
    assert rule.judge(*estimate) == verdict


@pytest.mark.parametrize(
    ("rule", "estimate", "factor"),
    [
        (Bound(at_least=0.65), (0.67, 0.63, 0.71), 4),
        (Bound(at_least=0.65), (0.63, 0.6, 0.69), 9),
        (Effect(0.05), (0.1, -0.1, 0.3), 4),
        (Effect(0.05), (0.0, -0.1, 0.15), 9),
        (Absence(0.3), (-0.2, -0.4, 0.0), 4),
    ],
)
def test_an_inconclusive_check_says_what_would_decide_it(rule, estimate, factor):
    headline = measure([0.9] * 4, overall=[Check("y", Estimate(*estimate), rule)]).headline
    assert f"about {factor} times the sample would decide it" in headline.reason


class Three(Subject):
    depth, revision = 3, "abc"


def measure(values, where=Where.SOME, layers=None, name="a/b", reach=0.01, inputs="paper", **more):
    pack = Pack("pack", "Title", lambda subject: subject, "a/b", inputs=lambda subject: inputs)
    published = Published("0.7", [KnownModel("a/b", "abc", 3)])

    @pack.claim("So.", source="§1", rule="≥ 0.5", where=where, published=published)
    def test_it(subject):
        if isinstance(values, Exception):
            raise values
        found = np.array(values)[list(subject.layers)]
        estimate = Estimate(found, found - reach, found + reach)
        return Finding([Check("x", estimate, Bound(at_least=0.5))], **more)

    return evaluate(test_it, Three(name, Settings(layers=layers)))


@pytest.mark.parametrize(
    ("values", "where", "layers", "verdict", "at"),
    [
        ([0, 0.9, 0.2, 0.1], Where.SOME, None, "holds", 1),
        ([0, 0.3, 0.2, 0.1], Where.SOME, None, "refuted", 1),
        ([0, 0.9, 0.2, 0.1], Where.SOME, "2-last", "inconclusive", 2),
        ([0, 0.9, 0.2, 0.1], Where.SOME, "1", "holds", 1),
        ([0.9, 0.9, 0.2, 0.8], Where.EVERY, None, "refuted", 2),
        ([0.9, 0.9, 0.2, 0.8], Where.EVERY, "0,3", "inconclusive", 3),
        ([0.9, 0.9, 0.2, 0.8], Where.EVERY, "2", "refuted", 2),
        ([0.9, 0.9, 0.7, 0.8], Where.EVERY, None, "holds", 2),
        ([0.9, 0.9, 0.9, 0.1], Where.LAST, None, "refuted", 3),
        ([0.9, 0.9, 0.9, 0.1], Where.LAST, "1", "not_applicable", None),
        ([0.1, 0.9, 0.1, 0.1], Where.FIRST, None, "holds", 1),
    ],
)
def test_headlines(values, where, layers, verdict, at):
    headline = measure(values, where, layers).headline
    assert (headline.verdict, headline.at_layer) == (verdict, at)


def test_a_lucky_layer_does_not_carry_a_headline():
    evaluation = measure([0.59, 0.61, 0.59, 0.59], reach=0.1)
    layer, headline = evaluation.layers[1], evaluation.headline
    assert (layer.verdict, headline.verdict) == ("holds", "inconclusive")
    assert (headline.estimate, headline.interval[1]) == (0.61, layer.interval[1])


def test_a_results_one_number_is_that_of_the_check_that_decided_it():
    checks = [
        Check(n, Estimate(v, v - 0.01, v + 0.01), Effect(0.5)) for n, v in [("y", 0.4), ("z", 0.1)]
    ]
    headline = measure([0.9] * 4, overall=checks).headline
    assert (headline.verdict, headline.estimate, headline.reason[:2]) == ("refuted", 0.1, "z ")
    (row,) = csv.DictReader(render_csv(Results(results=[headline])).splitlines())
    assert (row["check"], row["estimate"]) == ("z", "0.1")


def test_an_unlucky_layer_does_not_refute_an_every_claim():
    evaluation = measure([0.42, 0.39, 0.42, 0.42], Where.EVERY, reach=0.1)
    assert (evaluation.layers[1].verdict, evaluation.headline.verdict) == (
        "refuted",
        "inconclusive",
    )


def test_preconditions_doubts_and_failures_are_never_verdicts_on_the_paper():
    unmet = measure([0, 0.9, 0, 0], requires=Requirement([False] * 4, "no sphere")).headline
    assert (unmet.verdict, unmet.reason) == ("not_applicable", "no sphere")
    assert measure(NotApplicable("short")).layers[2].verdict == "not_applicable"
    assert (
        measure([0, 0, 0, 0], inconclusive_because="It did not converge.").headline.verdict
        == "inconclusive"
    )
    assert measure([0, np.nan, 0.9, 0]).headline.verdict == "error"
    assert measure(ZeroDivisionError("oops")).headline.reason == "ZeroDivisionError: oops"


def test_only_the_published_model_and_inputs_make_a_reproduction():
    assert measure([0] * 4).headline.role == "reproduction"
    assert measure([0] * 4, name="a/small").headline.role == "generalisation"
    assert measure([0] * 4, inputs="custom-1").headline.role == "generalisation"
