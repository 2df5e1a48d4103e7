"""From a claim to its program."""

from jax.sharding import Mesh

from ..._support import tracing_afresh
from .._statement import Bound, Claim, checked_bound, for_host
from ._eager import EagerProgram
from ._program import Program
from ._traced import TracedProgram


def program_of(
    claim: Claim,
    bound: Bound | None = None,
    *,
    batch_size: int | None = None,
    mesh: Mesh | None = None,
) -> Program:
    """Callers enter `claim_settings`. `bound` is the claim's own unless it is given."""
    host = for_host(claim)
    occasion = object()
    with tracing_afresh(occasion):
        bound = checked_bound(host) if bound is None else bound
    if host.traced:
        return TracedProgram(host, bound, occasion, batch_size=batch_size, mesh=mesh)
    return EagerProgram(host, bound, occasion)
