"""`verify` and `replay`."""

import dataclasses
import math
from typing import Any

import numpy as np
from jax.sharding import Mesh

from .._support import as_count, as_mesh, as_number, as_seed, claim_settings
from ._cautions import cautions
from ._methods import METHODS, Request, Sample, investigate
from ._program import Program, program_of
from ._result import Result
from ._statement import (
    Bound,
    Claim,
    Inequality,
    Remarking,
    as_written,
    for_host,
    name_of,
    parameters_of,
    plain,
    shrunk,
    statement_of,
)


def verify(
    claim: Claim,
    *,
    seed: int = 0,
    draws: int | None = None,
    alpha: float = 1e-3,
    batch_size: int | None = None,
    mesh: Mesh | None = None,
    method: str = "auto",
    progress: bool = False,
) -> Result:
    """Test a claim, in float64 whatever the caller's settings.

    Args:
        claim: What to check.
        seed: Draw i uses `fold_in(key(seed), i)`, whatever the batch size or mesh.
        draws: By default 20/q, up to `claim.max_draws`; `claim.default_draws` if q = 0 or q ≥ 1.
        alpha: The chance of refuting a true claim, and of upholding a false one, is at most this.
        batch_size: Draws to run at once on each device; by default chosen from the draw's size.
        mesh: Devices to spread the draws over. A claim with `traced = False` ignores it.
        method: "draws" takes random draws and no more. "auto" goes on where they leave the
            question open: to a "search" if q = 0, and to "splitting" if q is too small for them.
            Name either to ask for it.
        progress: Whether to show a bar on standard error.
    """
    for_host(claim)
    options = {"seed": seed, "draws": draws, "alpha": alpha, "method": method, "progress": progress}
    return run(claim, request_of(**options), **placement_of(batch_size=batch_size, mesh=mesh))


def request_of(
    *,
    seed: Any = 0,
    draws: Any = None,
    alpha: Any = 1e-3,
    method: Any = "auto",
    progress: Any = False,
) -> Request:
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, but is {method!r}.")
    return Request(
        seed=as_seed(seed),
        draws=None if draws is None else as_count("draws", draws),
        alpha=as_number("alpha", alpha, above=0, below=0.5),
        method=method,
        progress=bool(progress),
    )


def placement_of(*, batch_size: Any = None, mesh: Any = None) -> dict[str, Any]:
    size = None if batch_size is None else as_count("batch_size", batch_size)
    return {"batch_size": size, "mesh": as_mesh(mesh)}


def run(claim: Claim, request: Request, **placement: Any) -> Result:
    """`verify`, with options that have been checked."""
    with claim_settings():
        program = program_of(claim, **placement)
        found = investigate(program, request)
        sample = found.sample
        assert sample is not None
        notes = cautions(program, request, sample, found)

    host, bound = program.claim, _as_held(program, sample)
    assert found.verdict is not None
    assert found.failure_interval is not None
    result = Result(
        verdict=found.verdict,
        claim=claim,
        name=program.name,
        parameters={name: plain(value) for name, value in parameters_of(host).items()},
        statement=statement_of(host),
        notes=(*found.notes, *bound.notes, *notes),
        vacuous=bound.failure_probability >= 1 or _no_better_than_trivial(bound, sample.rhs),
        looseness=found.looseness,
        draws=sample.draws,
        violations=sample.violations,
        undecided=sample.undecided,
        failure_interval=found.failure_interval,
        bound=bound,
        seed=request.seed,
        alpha=request.alpha,
        lhs=sample.lhs,
        rhs=sample.rhs,
        witness=found.witness or sample.witness,
        evidence=found.evidence,
    )
    if isinstance(host, Remarking):
        return dataclasses.replace(result, notes=(*result.notes, *host.remarks(result)))
    return result


def replay(result: Result, *, claim: Claim | None = None) -> Inequality:
    """The witness's `Inequality`, computed again. A result loaded from a file needs its `claim`."""
    if not isinstance(result, Result):
        raise TypeError(f"replay takes the Result of verify, but got a {type(result).__name__}.")
    claim = result.claim if claim is None else claim
    if claim is None:
        raise ValueError(
            f"This result was loaded without its claim. Pass claim={result.name}(...)."
        )
    if name_of(for_host(claim)) != result.name:
        raise ValueError(
            f"This result is about {result.name}, so its witness means nothing to a "
            f"{type(as_written(claim)).__name__}. Pass claim={result.name}(...)."
        )
    with claim_settings():
        if result.witness.index is None:
            return _replayed(program_of(claim), result.witness)
        return program_of(claim).inequality(result.seed, result.witness.index)


def _replayed(program: Program, witness: Any) -> Inequality:
    taped, quantiles = program.taped, witness.quantiles or "stored"
    if isinstance(taped, str) or np.shape(witness.tape) != (taped.tape.size,):
        raise ValueError(
            f"This {program.name} does not sample the {np.size(witness.tape)} numbers that the "
            "counterexample holds. Pass the claim with the result's own parameters."
        )
    return taped.instance(witness.tape, witness.key, quantiles).drawn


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
