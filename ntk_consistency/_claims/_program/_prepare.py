"""From a claim to its program."""

from jax.sharding import Mesh

from ..._support import tracing_afresh
from .._statement import (
    Bound,
    Claim,
    UnpinnedError,
    checked_bound,
    for_host,
    name_of,
    quantified_fields,
)
from ._eager import EagerProgram
from ._program import Program
from ._traced import TracedProgram


def program_of(
    claim: Claim,
    bound: Bound | None = None,
    *,
    batch_size: int | None = None,
    mesh: Mesh | None = None,
    is_quantified: bool = False,
) -> Program:
    """Callers enter `claim_settings`. `bound` is the claim's own unless it is given.

    With `is_quantified`, the claim is an instance of one that has `every`.
    """
    host = for_host(claim)
    if fields := ", ".join(quantified_fields(host)):
        raise UnpinnedError(f"{name_of(host)} is made for every {fields}. Pin each to one value.")
    with tracing_afresh():
        bound = checked_bound(host) if bound is None else bound
    if host.traced:
        program = TracedProgram(host, bound, batch_size=batch_size, mesh=mesh)
    else:
        program = EagerProgram(host, bound)
    program.is_one_by_design |= is_quantified or program.part is not None
    return program
