import numpy as np

from refute.harness import Bound, Check, Estimate, Finding, NotApplicable, Pack, Where

PACK = Pack("released", "Released", study=lambda subject: subject, default_model="a/b")
TEXTS = ["Vega is near", "Sirius is near", "Hi"]
claim = PACK.claim("So.", source="nowhere", rule="See the check.", where=Where.LAST)


def length(subject, rule):
    states = subject.states(TEXTS)
    found = np.array([np.linalg.norm(states[layer], axis=1).mean() for layer in subject.layers])
    figure = {"title": "Lengths", "data": [{"type": "scatter", "y": found}], "layout": {}}
    check = Check("length", Estimate(found, 0.9 * found, 1.1 * found), rule)
    return Finding([check], measures={"twice": 2 * found}, figures=lambda: [figure])


@claim
def test_long(subject):
    return length(subject, Bound(at_least=0.01))


@claim
def test_short(subject):
    return length(subject, Bound(at_most=0.01))


@claim
def test_absent(subject):
    raise NotApplicable("there is nothing to measure")
