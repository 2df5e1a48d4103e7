"""From one instance of a claim to its result."""

import dataclasses
import math
from typing import Any

import numpy as np

from .._support import as_count, as_mesh, as_number, as_seed, claim_settings
from ._budgets import TRACING_FOR_A_PROOF
from ._cautions import cautions, on_tightening
from ._methods import METHODS, Evidence, Finding, Request, Sample, Verdict, Witness, investigate
from ._program import OneStep, Program, program_of
from ._result import Result
from ._statement import (
    Bound,
    Claim,
    Remarking,
    Role,
    checked_bound,
    for_host,
    name_of,
    parameters_of,
    plain,
    shrunk,
    statement_of,
    tightenings,
)


def request_of(
    *,
    seed: Any = 0,
    draws: Any = None,
    alpha: Any = 1e-3,
    method: Any = "auto",
    progress: Any = False,
    batch_size: Any = None,
    mesh: Any = None,
) -> Request:
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, but is {method!r}.")
    return Request(
        seed=as_seed(seed),
        draws=None if draws is None else as_count("draws", draws),
        alpha=as_number("alpha", alpha, above=0, below=0.5),
        method="auto" if method == "proof" else method,
        proving="hard" if method == "proof" else None,
        progress=bool(progress),
        batch_size=None if batch_size is None else as_count("batch_size", batch_size),
        mesh=as_mesh(mesh),
    )


def run(claim: Claim, request: Request) -> Result:
    """`verify` of an instance, with options that have been checked."""
    with claim_settings():
        program = program_of(
            claim,
            batch_size=request.batch_size,
            mesh=request.mesh,
            is_quantified=request.is_quantified,
        )
        found = investigate(program, request)
        sample = found.sample
        assert sample is not None
        notes = cautions(program, request, sample, found)

    assert found.verdict is not None
    assert found.failure_interval is not None
    bound = _as_held(program, sample)
    return _result(
        claim,
        request,
        verdict=found.verdict,
        notes=(*found.notes, *bound.notes, *notes),
        looseness=found.looseness,
        draws=sample.draws,
        violations=sample.violations,
        undecided=sample.undecided,
        failure_interval=found.failure_interval,
        bound=bound,
        lhs=sample.lhs,
        rhs=sample.rhs,
        witness=found.witness or sample.witness,
        evidence=dataclasses.replace(found.evidence, obstacle=_obstacle(program, request, found)),
    )


def _obstacle(program: Program, request: Request, found: Finding) -> str | None:
    """One that is plain without tracing the claim again for a prover."""
    is_open = found.verdict in (Verdict.holds, Verdict.inconclusive)
    if not (request.proving and program.bound._is_sure and is_open):
        return None
    if program.rests_on_search:
        return "it uses for_all, in place of a field that is every"
    is_large = program.claim.traced and program.exact_work > TRACING_FOR_A_PROOF
    return "it is too large" if is_large else None


def computed(claim: Claim, request: Request, lhs: float, rhs: float, evidence: Evidence) -> Result:
    """For an instance that is one computation, and is known to hold with these sides."""
    bound = checked_bound(for_host(claim))
    sides: dict[str, Any] = {"lhs": np.float64(lhs), "rhs": np.float64(rhs)}
    return _result(
        claim,
        request,
        verdict=Verdict.holds,
        notes=(*bound.notes, *on_tightening(tightenings(claim))),
        looseness=None,
        draws=1,
        violations=0,
        undecided=0,
        failure_interval=(0.0, 0.0),
        bound=dataclasses.replace(bound, value=shrunk(bound.value, tightenings(claim))),
        **{name: side[None] for name, side in sides.items()},
        witness=Witness(index=0, **sides, lhs_upper=None, data=None),
        evidence=evidence,
    )


def _result(claim: Claim, request: Request, **found: Any) -> Result:
    host, bound = for_host(claim), found["bound"]
    result = Result(
        claim=claim,
        name=name_of(host),
        parameters={name: plain(value) for name, value in parameters_of(host).items()},
        statement=statement_of(host),
        vacuous=bound.failure_probability >= 1 or _no_better_than_trivial(bound, found["rhs"]),
        seed=request.seed,
        alpha=request.alpha,
        **found,
    )
    if isinstance(claim, OneStep):
        return _as_a_step(result, claim)
    if isinstance(host, Remarking):
        return dataclasses.replace(result, notes=(*result.notes, *host.remarks(result)))
    return result


def _as_a_step(result: Result, step: OneStep) -> Result:
    named = {"name": step.part.name, "step_of": result.name, "relation": step.relation}
    result = dataclasses.replace(result, claim=step.claim, **named)
    if result.verdict == Verdict.holds and result.looseness is not None:
        # Less than 1 is then rounding, or a tolerance. An equality has no room to speak of.
        room = None if step.relation == "=" else max(result.looseness, 1.0)
        result = dataclasses.replace(result, looseness=room)
    if step.part.role == Role.conclusion:
        return result
    bound = dataclasses.replace(result.bound, value=None)  # which was the lemma's
    return dataclasses.replace(
        result, statement="", bound=bound, vacuous=bound.failure_probability >= 1
    )


def _as_held(program: Program, sample: Sample) -> Bound:
    """The bound that the draws are in effect held to. Tightening leaves a lower bound as it is."""
    bound = program.bound
    if not program.factors or np.all(sample.lhs == bound.value):
        return bound
    return dataclasses.replace(bound, value=shrunk(bound.value, program.factors), support=None)


def _no_better_than_trivial(bound: Bound, measured_rhs: np.ndarray) -> bool:
    if bound.value == math.inf:
        return True
    if bound.trivial is None:
        return False
    values = (
        measured_rhs[~np.isnan(measured_rhs)] if bound.value is None else np.array([bound.value])
    )
    return len(values) > 0 and bool(np.all(values >= bound.trivial))
