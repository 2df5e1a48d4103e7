"""Where the paper says only that a constant exists, or that a limit is reached."""

import dataclasses
import re

import pytest

import ntk_consistency as ntk
from ntk_consistency import checks, data
from ntk_consistency.checks._catalogue import CASES

FALLS, FAINT = (case.claim for case in CASES if isinstance(case.claim, checks.Corollary23))


def best_seen(result):
    return float(re.search(r"seen at this n is . = (\S+)\.$", "\n".join(result.notes), re.M)[1])


@pytest.mark.parametrize(
    "claim",
    [
        checks.Corollary23(n=128),
        checks.Corollary23(n=256, xi=0.9),
        checks.LemmaB1(distribution=data.Interval(0.1)),
        checks.LemmaB1(delta=1e-6),
        checks.Proposition13(repaired=True, n=148),
        checks.Proposition13(repaired=True, n=148, distribution=data.Interval(0.001)),
    ],
    ids=str,
)
def test_our_choice_of_a_constant_refutes_nothing(claim):
    result = ntk.verify(claim, draws=100)
    assert result.violations == 0
    assert "seen" in result.notes[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "field", "easier"),
    [(checks.Proposition13(n=2000), "c", 2 / 3), (checks.Corollary23(n=128), "epsilon", 3 / 2)],
    ids=["c", "epsilon"],
)
def test_a_callers_constant_is_tested_as_given_and_turns_at_the_best_one_seen(claim, field, easier):
    best = best_seen(ntk.verify(claim))
    ntk.testing.assert_holds(dataclasses.replace(claim, **{field: best * easier}), seed=1)
    ntk.testing.assert_refuted(dataclasses.replace(claim, **{field: best / easier}), seed=1)


def test_the_corollary_fails_with_no_training():
    assert ntk.verify(dataclasses.replace(FAINT, step_factor=0), draws=20).verdict == "refuted"
    untrained = ntk.verify(dataclasses.replace(FALLS, step_factor=0), draws=20)
    assert (untrained.verdict, untrained.undecided) == ("inconclusive", 20)


@pytest.mark.slow
def test_the_corollary_fails_with_far_too_much_training():
    assert ntk.verify(dataclasses.replace(FAINT, step_factor=100), draws=40).verdict == "refuted"


@pytest.mark.slow
def test_b1_finds_an_interval_on_one_side_of_a_half():
    claim = checks.LemmaB1(c=0.05, n=4000, distribution=data.Interval(data.Sigmoid(2.0), low=-0.5))
    found = ntk.verify(claim, draws=4).witness.data
    # sigmoid(2x) is within [0.55, 0.95] from ln(11/9)/2 up to the end.
    assert found["bayes_label"] == 1
    assert found["interval"] == pytest.approx([0.10034, 1], abs=2e-3)
