"""The paper's proofs. `check --proofs` runs them all, which takes minutes."""

import math

import pytest

import ntk_consistency as ntk
from ntk_consistency import checks

LEDGERS = [checks.LemmaA5Ledger(), checks.LemmaA6Part2Ledger(), checks.LemmaA7Part3Ledger()]


@pytest.mark.slow
@pytest.mark.parametrize("ledger", LEDGERS, ids=lambda claim: type(claim).__name__)
def test_a_ledgers_factors_multiply_to_its_lemmas_looseness(ledger):
    (lemma,) = ledger.proves
    found = ntk.verify(ledger, draws=200)
    alone = ntk.verify(lemma(**vars(ledger)), draws=200, method="draws")
    assert found.verdict == "holds"
    assert found.bound.value == alone.bound.value
    assert math.prod(line.factor for line in found.ledger) == pytest.approx(found.looseness)
    assert found.looseness == pytest.approx(alone.looseness, rel=0.05)


def test_every_statement_has_a_proof_that_is_named_for_it():
    proved = {statement for case in checks.PROOFS for statement in case.claim.proves}
    unproved = {type(claim).__name__ for claim in checks.ALL if type(claim) not in proved}
    assert unproved == {"Equation21"}  # which the paper does not prove
    for case in checks.PROOFS:
        assert type(case.claim).__name__.startswith(case.claim.proves[0].__name__)


@pytest.mark.slow
def test_a_false_step_of_probability_is_found_from_ranges_alone():
    printed, repaired = (x.claim for x in checks.select(["A.6(1)"], among=checks.PROOFS))
    assert checks.false_steps(checks.check_proof(printed)) == {"Hoeffding"}
    assert checks.check_proof(repaired).verdict == "holds"
