"""Every instance has its documented verdict, can fail, and lowers for accelerators."""

import dataclasses

import equinox as eqx
import jax
import numpy as np
import pytest

import ntk_consistency as ntk
from ntk_consistency import checks
from ntk_consistency._claims._program import program_of
from ntk_consistency._support import claim_settings
from ntk_consistency.checks._catalogue import CASES

CLASSES = {getattr(checks, name) for name in checks.__all__ if name not in ("ALL", "expected")}
FALSE_AS_PRINTED = {"TheoremA13", "Lemma22", "LemmaA2Part1", "LemmaA3", "LemmaA4", "Proposition13"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", CASES, ids=lambda case: f"{type(case.claim).__name__} {case.label}"
)
def test_instance(case):
    result = ntk.verify(case.claim, method="draws")
    assert result.verdict == checks.expected(case.claim), result
    assert result.undecided == 0
    assert result.statement.startswith(("Lemma", "Theorem", "Corollary", "Proposition", "Equation"))
    compared = checks.cross_checks(result)
    assert len(compared) >= 2
    assert [str(check) for check in compared if not check.agrees] == []
    assert notices_a_fifth_less(result)
    if result.verdict != "holds" or getattr(case.claim, "h", None) == "tents":
        return  # where no tent is raised the left side is 0, which no tightening reaches
    assert result.looseness >= 1 - 1e-9
    assert result.witness.lhs_upper is None or np.isfinite(result.witness.lhs_upper).all()
    tightened = ntk.tighten(case.claim, 2 * result.looseness)
    assert ntk.verify(tightened, method="draws").verdict == "refuted"

    if case.claim.traced:
        with claim_settings():
            program = program_of(case.claim)
            draw = jax.jit(lambda key: program.trace.draw(key, program.inputs)[0][0].lhs)
            exported = jax.export.export(draw, platforms=["cuda", "tpu"])(jax.random.key(0))
        assert "callback" not in exported.mlir_module()


@pytest.mark.parametrize("seed", [9, 64, 65, 202])
def test_a_descent_that_ends_on_a_kink_raises_no_false_alarm(seed):
    result = ntk.verify(checks.LemmaA10(), seed=seed, method="draws")
    assert [str(check) for check in checks.cross_checks(result) if not check.agrees] == []
    assert notices_a_fifth_less(result)


def notices_a_fifth_less(result):
    """Whether a cross-check disagrees once the measured side, unless it is 0, is 20% lower."""
    witness = result.witness
    if "c" in result.parameters:  # a lower bound
        measured, wrong = witness.rhs, dataclasses.replace(witness, rhs=0.8 * witness.rhs)
    else:
        upper = None if witness.lhs_upper is None else 0.8 * witness.lhs_upper
        measured, wrong = (
            witness.lhs,
            dataclasses.replace(witness, lhs=0.8 * witness.lhs, lhs_upper=upper),
        )
    compared = checks.cross_checks(dataclasses.replace(result, witness=wrong))
    return not np.any(measured) or not all(check.agrees for check in compared)


def test_every_statement_holds_somewhere_and_six_are_refuted():
    def with_verdict(verdict):
        return [claim for claim in checks.ALL if checks.expected(claim) == verdict]

    assert {type(claim) for claim in with_verdict("holds")} == CLASSES
    assert {type(claim).__name__ for claim in with_verdict("refuted")} == FALSE_AS_PRINTED
    repaired = [claim for claim in with_verdict("holds") if getattr(claim, "repaired", False)]
    assert {type(claim).__name__ for claim in repaired} == FALSE_AS_PRINTED
    assert not with_verdict("inconclusive")


def test_restatements_are_other_names():
    assert checks.Theorem11 is checks.TheoremA13
    assert (checks.Lemma21Part1, checks.Lemma21Part2) == (checks.LemmaA7Part2, checks.LemmaA7Part4)


def test_expected_knows_only_the_listed_instances():
    assert checks.expected(checks.LemmaA4(epsilon=1.001)) == "refuted"
    with pytest.raises(ValueError, match="Compute one with"):
        checks.expected(checks.LemmaA4(epsilon=1.002))


@pytest.mark.parametrize("statement", sorted(CLASSES, key=lambda cls: cls.__name__))
def test_fields_are_keywords_with_defaults(statement):
    claim = statement()
    assert all(field.kw_only for field in dataclasses.fields(claim))
    assert eqx.tree_equal(dataclasses.replace(claim), claim)
    if hasattr(claim, "delta"):
        assert claim.delta is claim.log_delta is None
        assert claim.bound().failure_probability == 0.1
