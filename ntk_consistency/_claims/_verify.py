"""`verify`."""

import dataclasses

from jax.sharding import Mesh

from ._hunt import BUDGET
from ._methods import Request
from ._proofs import Checking
from ._result import Result
from ._run import request_of
from ._statement import (
    Claim,
    for_host,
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
        claim: What to check. If fields are `every`, the worst instance that a search finds is
            judged on fresh draws, and is the result's `claim`. If it returns a chain, each step
            is checked so, and `alpha` covers them together.
        seed: Draw i uses `fold_in(key(seed), i)`, whatever the batch size or mesh.
        draws: By default 20/q, up to `claim.max_draws`; `claim.default_draws` if q = 0 or q ≥ 1.
            With `every` or steps they go on until they decide, up to `claim.max_draws`.
        alpha: The chance of refuting a true claim, and of upholding a false one, is at most this.
        batch_size: Draws to run at once on each device; by default chosen from the draw's size.
        mesh: Devices to share the draws, the search and splitting among. A seed gives the same
            result on any number. A claim with `traced = False` ignores it.
        method: "draws" takes random draws and no more. "auto" goes on where they leave the
            question open: to a "search" if q = 0, and to "splitting" if q is too small for them.
            Name either to ask for it. Where nothing is found, "auto" tries briefly to prove the
            claim, and "proof" tries hard.
        progress: Whether to show a bar on standard error.
    """
    for_host(claim)
    options = {"seed": seed, "draws": draws, "alpha": alpha, "method": method, "progress": progress}
    request = dataclasses.replace(
        request_of(**options, batch_size=batch_size, mesh=mesh), simplifies=True
    )
    return at_its_worst(claim, request)


def at_its_worst(claim: Claim, request: Request, *, budget: int = BUDGET) -> Result:
    """`verify`, with options that have been checked."""
    if request.method == "auto":
        request = dataclasses.replace(request, proving=request.proving or "briefly")
    return Checking(request, budget=budget).result(claim)
