"""The calendar pack, against the counts that Engels et al. published."""

import pytest

from refute.claims.calendar import test_arithmetic as sums
from refute.harness import GPT2, ModelSubject, evaluate


@pytest.mark.hub
def test_gpt2_gets_exactly_the_published_counts(settings):
    result = evaluate(sums.test_arithmetic, ModelSubject(GPT2.repo, settings)).headline
    assert {check.name: check.estimate for check in result.checks} == {
        "right answers": 18,
        "right weekdays": 8,
        "right months": 10,
    }
    assert (result.role, result.verdict, result.comparison.agrees) == (
        "reproduction",
        "holds",
        True,
    )


def test_a_tokenizer_that_adds_its_own_bos_gets_no_second_one(llama):
    assert ModelSubject(llama).bos == ""
