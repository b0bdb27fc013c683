"""A claim author's slip is an error for that claim, in words that say what to change."""

import sys

import numpy as np
import pytest

from refute.harness import (
    Absence,
    Add,
    Bootstrap,
    Bound,
    Check,
    Effect,
    Estimate,
    Finding,
    Pack,
    RefuteError,
    Requirement,
    SavedStates,
    Settings,
    Where,
    evaluate,
)

RULE = Bound(at_least=0.5)


def check(count=3, name="x"):
    return Check(name, Estimate(np.ones(count), np.full(count, 0.9), np.full(count, 1.1)), RULE)


def outcome(finding, where=Where.SOME, **declared):
    pack = Pack("p", "P", lambda subject: subject, "a/b")
    claim = pack.claim("So.", source="", rule="", where=where, **declared)(lambda _: finding())
    return evaluate(claim, SavedStates(np.zeros((3, 2, 4))))


@pytest.mark.parametrize(
    ("finding", "where", "advice"),
    [
        (lambda: None, Where.SOME, "Return a Finding"),
        (lambda: Finding(), Where.SOME, "judged on Finding.checks"),
        (lambda: Finding(check()), Where.SOME, "must be a list of Checks"),
        (lambda: Finding([check()]), Where.ACROSS, "judged on Finding.overall"),
        (lambda: Finding([check()]), Where.OUTPUT, "has 3 values, where 1 are read"),
        (lambda: Finding([check(1)]), Where.SOME, "has 1 values, where 3 are read"),
        (lambda: Finding([check()], [check(3, "y")]), Where.SOME, "overall check 'y' has 3"),
        (lambda: Finding([check(), check()]), Where.SOME, "Two checks are named 'x'"),
        (lambda: Finding([check()]), Where.BEST, "names its layer in Finding(at=...)"),
        (lambda: Finding([check()], at=7), Where.BEST, "7 is not a layer"),
        (lambda: Finding([check()], at=1), Where.SOME, "read only by Where.BEST"),
        (lambda: Finding([check(2)], layers=[1, 9]), Where.SOME, "from `subject.layers`"),
        (lambda: Finding([check()], measures={"m": 0.5}), Where.SOME, "move it to `details`"),
        (lambda: Finding([check()], as_published=[True]), Where.SOME, "`as_published` has 1"),
        (lambda: Finding([check()], as_published=0.3), Where.SOME, "must be True or False"),
        (lambda: Finding([check()], requires=Requirement(True, "")), Where.SOME, "requirement has"),
        (lambda: Finding([check()], details={"d": [{1}]}), Where.SOME, "details['d'] holds a set"),
        (lambda: Finding([check()], figures=[3]), Where.SOME, "list of Plotly figures"),
        (lambda: Finding([check()], figures_at=[]), Where.SOME, "must be a function"),
        (lambda: Finding(overall=[check(1)], figures_at=list), Where.ACROSS, "no one layer"),
        (lambda: Estimate(0.9, 0.1, 0.2), Where.SOME, "0.9 is outside its interval [0.1, 0.2]"),
        (lambda: Estimate([1, 2], 0, 3), Where.SOME, "one number for each layer"),
        (lambda: Estimate.of_mean([1.0]), Where.SOME, "at least two independent units"),
        (lambda: Bootstrap(9, 0).estimate(np.ones(9)), Where.SOME, "each row of `weights`"),
        (lambda: Check("x", 0.7, RULE), Where.SOME, "needs an Estimate"),
        (lambda: Check("x", check().estimate, Bound), Where.SOME, "needs a rule"),
        (lambda: Check("x", check().estimate, [RULE]), Where.SOME, "one for each of its values"),
        (lambda: Finding([check()], requires=np.False_), Where.SOME, "must be a Requirement"),
        (lambda: Finding([check()], where="some layer"), Where.SOME, "must be a member of Where"),
        (lambda: pytest.fail("no"), Where.SOME, "stopped with Failed: no"),
        (lambda: pytest.xfail("no"), Where.SOME, "stopped with XFailed: no"),
        (sys.exit, Where.SOME, "stopped with SystemExit"),
        (lambda: Add([], "last", np.ones(4)), Where.SOME, "at least one layer"),
        (lambda: SavedStates(np.eye(3)[None], list("aba")), Where.SOME, "Rows 0 and 2 are both"),
        (Bound, Where.SOME, "tests nothing"),
        (lambda: Effect(-0.1), Where.SOME, "test -estimate"),
        (lambda: Absence(-1), Where.SOME, "needs a finite margin"),
        (lambda: Finding([check()]), "some", "where= a member of Where"),
    ],
)
def test_a_slip_says_what_to_change(finding, where, advice):
    found = outcome(finding, where)
    assert (found.headline.verdict, type(found.error)) == ("error", RefuteError)
    assert advice in found.headline.reason


@pytest.mark.parametrize("declared", [{"published": "0.7"}, {"variants": [8]}, {"threshold": "x"}])
def test_a_slip_in_a_declaration_waits_for_the_claim_to_run(declared):
    assert f"{next(iter(declared))}=" in outcome(lambda: None, **declared).headline.reason


def test_a_declaration_that_lacks_something_waits_too():
    claim = Pack("p", "P", lambda subject: subject, "a/b").claim("So.")(lambda _: None)
    reason = evaluate(claim, SavedStates(np.zeros((3, 2, 4)))).headline.reason
    assert all(f"{name}=" in reason for name in ("source", "rule", "where"))


def test_a_claim_that_skips_is_not_applicable():
    found = outcome(lambda: pytest.skip("no data")).headline
    assert (found.verdict, found.reason) == ("not_applicable", "no data")


@pytest.mark.parametrize("missing", [{"first_layer": 2}, {"settings": Settings(layers="1,2")}])
def test_layers_that_are_missing_refute_nothing(missing):
    def measure(subject):
        low = Check("x", Estimate.exact(np.zeros(len(subject.layers))), RULE)
        return Finding([low], [Check("y", Estimate.exact(0.0), RULE)] * (where is Where.ACROSS))

    pack = Pack("p", "P", lambda subject: subject, "a/b")
    for where, verdict in ((Where.SOME, "inconclusive"), (Where.ACROSS, "not_applicable")):
        claim = pack.claim("So.", source="", rule="", where=where)(measure)
        whole, part = SavedStates(np.zeros((3, 2, 4))), SavedStates(np.zeros((3, 2, 4)), **missing)
        assert [evaluate(claim, s).headline.verdict for s in (whole, part)] == ["refuted", verdict]


def test_a_second_evaluation_sees_what_was_edited_since_the_first():
    subject, words = SavedStates(np.zeros((3, 2, 4))), ["a"]
    pack = Pack("p", "P", lambda _: len(words), "a/b")
    declare = pack.claim("So.", source="", rule="", where=Where.OUTPUT)
    claim = declare(lambda count: Finding([Check("x", Estimate.exact(count), RULE)]))
    assert evaluate(claim, subject).headline.estimate == 1
    words.append("b")
    assert evaluate(claim, subject).headline.estimate == 2


@pytest.mark.parametrize("kind", [bool, float])
def test_seven_hits_in_seven_are_no_certainty(kind):
    hits = np.array([[1, 1]] * 6 + [[1, 0]], kind)
    np.testing.assert_allclose(Estimate.of_mean(hits).low, [0.6457, 0.4869], atol=1e-4)
    assert Estimate.of_mean(hits[:, 0]).low == pytest.approx(0.6457, abs=1e-4)


def test_a_claim_about_the_output_obeys_its_precondition():
    found = outcome(lambda: Finding([check(1)], requires=Requirement([False], "no")), Where.OUTPUT)
    assert (found.headline.verdict, found.headline.reason) == ("not_applicable", "no")


def test_plotly_figures_are_taken_as_they_are():
    from plotly.graph_objects import Figure, Scatter

    drawn = Figure(Scatter(x=np.arange(3.0), y=[1, 4, 9]), {"title": "Squares"})
    for given in (drawn, [drawn], lambda: [drawn], [drawn.to_dict()]):
        found = outcome(lambda given=given: Finding([check()], figures=given))
        (stored,) = found.headline.figures
        assert (stored["title"], stored["data"][0]["y"]) == ("Squares", [1, 4, 9])
        assert found.figures[0].layout.title.text == "Squares"
