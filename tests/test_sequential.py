"""Sampling until a claim is decided, and what an undecided one says."""

import numpy as np
import pytest

import claim_files
from refute.harness import (
    Bound,
    Check,
    Estimate,
    Finding,
    KnownModel,
    ModelSubject,
    Pack,
    Paper,
    Planted,
    Published,
    Sample,
    Settings,
    Where,
    evaluate,
    progress,
)


class Draws(Planted):
    depth = 1


def mean_claim(truth, *, fixed_by="", cannot_refute="", sizes=None):
    """The mean of five or more standard normal draws, shifted by `truth`, is at least 0."""

    def size(subject):
        return 5 * (1 if fixed_by else subject.settings.sample_factor)

    pack = Pack("p", "", lambda s: s, "a/b", sample=lambda s: Sample(size(s), "draws", fixed_by))

    @pack.claim("So.", source="", rule="", where=Where.OUTPUT)
    def test_mean(subject):
        with progress("drawing", 2, "halves") as bar:
            bar.update()
        (sizes if sizes is not None else []).append(size(subject))
        mean = Estimate.of_mean(truth + subject.random().standard_normal(size(subject)))
        return Finding([Check("the mean", mean, Bound(at_least=0), cannot_refute=cannot_refute)])

    return test_mean


def headline(claim, **settings):
    return evaluate(claim, Draws(Settings(**settings))).headline


def test_the_error_rate_holds_over_all_looks_and_would_not_without_spending(monkeypatch):
    def decided():
        claim = mean_claim(0)
        found = [headline(claim, seed=seed, until_decided=1).verdict for seed in range(400)]
        return np.mean(np.not_equal(found, "inconclusive"))

    assert decided() <= 0.06
    monkeypatch.setattr("refute.harness.verdicts.reading.at_look", lambda check, look: check)
    assert decided() > 0.15


@pytest.mark.parametrize(("truth", "verdict"), [(0.6, "holds"), (-0.6, "refuted")])
def test_a_weak_effect_is_decided_by_doubling_the_sample(truth, verdict):
    sizes = []
    assert headline(mean_claim(truth)).verdict == "inconclusive"
    found = headline(mean_claim(truth, sizes=sizes), until_decided=1)
    assert (found.verdict, found.looks > 1) == (verdict, True)
    assert sizes == [5 * 2**look for look in range(found.looks)]


def test_when_the_time_is_up_the_last_finished_look_stands():
    found = headline(mean_claim(0.1), until_decided=0)
    assert (found.verdict, found.looks) == ("inconclusive", 1)
    assert "The time ran out." in found.note


def test_no_more_is_drawn_where_it_cannot_help():
    sizes = []
    found = headline(mean_claim(-9, cannot_refute="Too short.", sizes=sizes), until_decided=1)
    assert (found.verdict, sizes) == ("inconclusive", [5])


def test_a_fixed_sample_spends_nothing_and_says_that_it_cannot_grow():
    claim = mean_claim(0.6, fixed_by="the list")
    plain, sequential = headline(claim), headline(claim, until_decided=1)
    assert (sequential.interval, sequential.looks) == (plain.interval, None)
    factor = ((plain.estimate - plain.interval[0]) / plain.estimate) ** 2
    more = int(plain.reason.partition("about ")[2].split()[0])
    assert more == pytest.approx(5 * (factor - 1), abs=1)
    assert plain.reason.endswith("more draws would decide it, and the list has only these 5.")


def test_the_option_samples_the_selected_claims_and_keeps_its_own_ledger_entry(refute):
    path = claim_files.write(
        pack="sample=lambda s: Sample(s.settings.sample_factor, 'units')",
        slow="return near(0.6, 0.2 / s.settings.sample_factor)",
        quick="return near(0.9)",
    )
    run = refute("run", path, claim_files.MODEL, "--until-decided")
    assert [(r["verdict"], r["looks"]) for r in run.headlines] == [("holds", 3), ("holds", 1)]
    assert run.headlines[0]["conditions"] == {"sampling": "until decided"}
    assert "--until-decided=60" in run.headlines[0]["rerun"]
    refused = refute("run", path, "--until-decided=soon")
    assert (refused.status, "no number of minutes" in refused.output) == (4, True)


@pytest.mark.parametrize(
    ("published", "asked", "used"),
    [(True, "auto", "float32"), (True, "bfloat16", "bfloat16"), (False, "auto", "auto")],
)
def test_a_reproduction_runs_in_the_authors_precision(llama, published, asked, used):
    subject = ModelSubject(llama, Settings(dtype=asked))
    pack = Pack("p", "", lambda s: s, "a/b", paper=Paper(float32=True))
    on = Published("", [KnownModel(subject.name if published else "a/b", "main", 2)])

    @pack.claim("So.", source="", rule="", where=Where.OUTPUT, published=on)
    def test_dtype(s):
        check = Check("one", Estimate.exact(1), Bound(at_least=0))
        return Finding([check], explanation=s.settings.dtype)

    assert evaluate(test_dtype, subject).headline.note == used
