"""A claim's own formula for its failure probability, tested against the draws."""

import dataclasses
import math

import numpy as np

from ..._support import as_number
from .._program import Program, program_of
from .._statement import Claim, as_written, shrunk, untightened
from ._binomial import failure_interval
from ._evidence import Evidence, Request, Verdict
from ._finding import Finding, Method
from ._sample import Sample, allowed_failures

_CONTRADICTION_LEVEL = 1e-9
_COMPARED_DRAWS = 8
_LOOSEST = 100.0  # the natural logarithm of the largest looseness that is looked for


def stated_probability(claim: Claim, bound: float | None) -> float | None:
    exact = type(claim).exact_failure_probability(claim, bound)
    return None if exact is None else as_number("exact_failure_probability", exact, least=0, most=1)


def formula_applies(program: Program) -> bool:
    """The formula takes a bound, so it knows of a tightening only where that is a smaller bound."""
    return set(program.factors) <= {1} or _is_a_smaller_bound(program, program.factors)


def _is_a_smaller_bound(program: Program, factors: tuple[float, ...]) -> bool:
    """Whether to tighten by `factors` is to shrink the bound by them. Not so for a lower bound."""
    if program.bound.value is None:
        return False
    claim = untightened(program.claim)
    smaller = dataclasses.replace(program.bound, value=shrunk(program.bound.value, factors))
    plain, moved = (program_of(claim, bound).batches(0) for bound in (program.bound, smaller))
    compared = 0
    while compared < _COMPARED_DRAWS:
        before, after = next(plain).sides, next(moved).sides
        assert before is not None
        assert after is not None
        wanted = dataclasses.replace(
            before, rhs=np.vectorize(shrunk, excluded={1})(before.rhs, factors)
        )
        for side in ("lhs", "rhs", "given"):
            pair = getattr(wanted, side), getattr(after, side)
            if not np.allclose(*pair, rtol=1e-12, atol=0, equal_nan=True):
                return False
        compared += len(before.lhs)
    return True


def exceeds(exact: float, q: float) -> bool:
    return exact > q * (1 + 1e-9)  # a sharp bound meets q only up to rounding


def _has_a_formula(program: Program, *_: object) -> bool:
    bound = program.bound
    return not bound.in_expectation and stated_probability(program.claim, bound.value) is not None


def _by_formula(program: Program, _: Request, known: Finding) -> Finding:
    exact, sample = stated_probability(program.claim, program.bound.value), known.sample
    q = program.bound.failure_probability
    assert exact is not None
    assert sample is not None
    if not formula_applies(program):
        note = (
            "The exact failure probability is not used: the right side is not proportional to the "
            "bound, so the formula says nothing of the tightened claim."
        )
        return Finding(evidence=Evidence(method="draws", evaluations=0), notes=(note,))

    if not program.ignores_key:
        _require_agreement(program.name, exact, sample)
    if not sample.given:
        verdict = None
    elif exceeds(exact, q):
        verdict = Verdict.refuted
    else:
        verdict = Verdict.inconclusive if sample.has_nan or sample.overflowed else Verdict.holds
    is_beyond_the_draws = 0 < q < 1 and not allowed_failures(q, sample.draws)
    return Finding(
        evidence=Evidence(method="exact", evaluations=0),
        verdict=verdict,
        notes=(f"The failure probability is exactly {exact:.6g}.",),
        looseness=_looseness(program) if is_beyond_the_draws else None,
        failure_interval=(exact, exact),
    )


FORMULA = Method(_has_a_formula, _by_formula)


def _require_agreement(name: str, exact: float, sample: Sample) -> None:
    possible = sample.violations + sample.undecided
    lower, upper = failure_interval(sample.draws, sample.violations, possible, _CONTRADICTION_LEVEL)
    if not lower <= exact <= upper:
        raise ValueError(
            f"{name}.exact_failure_probability gives {exact:.6g}, but {sample.violations} of "
            f"{sample.draws} draws were violated, which contradicts it. Either the formula or "
            "draw() is wrong: check that both describe the same event."
        )


def _looseness(program: Program) -> float | None:
    """The factor by which the bound could shrink before the formula gives q."""
    from scipy import optimize  # slow to import, and seldom needed

    value, q = shrunk(program.bound.value, program.factors), program.bound.failure_probability
    if value is None or not 0 < value < math.inf or not _is_a_smaller_bound(program, (2.0,)):
        return None

    def excess(log_factor: float) -> float:
        exact = stated_probability(as_written(program.claim), value / math.exp(log_factor))
        return math.nan if exact is None else exact - q

    try:
        towards = 1 if excess(0) <= 0 else -1
        near, far = 0.0, towards / 8
        while excess(far) * towards <= 0 and abs(far) < _LOOSEST:
            near, far = far, 2 * far
        return math.exp(optimize.brentq(excess, near, far))  # pyright: ignore[reportArgumentType]
    except (ValueError, ArithmeticError):  # no such factor, or none that the formula accepts
        return None
