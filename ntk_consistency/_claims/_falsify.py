"""`falsify`: a hunt for a counterexample, and one confirmation on fresh draws."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any

from jax.sharding import Mesh

from .._support import as_count, as_number
from ._hunt import BUDGET, affordable_draws
from ._methods import Request, Verdict, default_draws
from ._program import program_of
from ._proofs import Checking
from ._result import NOTHING_FOUND, Result
from ._run import request_of, run
from ._statement import Claim, for_host, quantified_fields

_EFFORT, _EFFORT_WITH_OVER, _MOST_EFFORT = 60.0, 10.0, 1e6


def falsify(
    claim: Claim,
    *,
    over: Mapping[str, Any] | None = None,
    seed: int = 0,
    budget: int = BUDGET,
    effort: float | None = None,
    draws: int | None = None,
    alpha: float = 1e-3,
    mesh: Mesh | None = None,
    progress: bool = True,
) -> Result:
    """Hunt for a counterexample: among a claim's draws and, with `over`, its parameters too.

    The hunt over parameters only nominates one point. That is then judged on draws that the hunt
    never saw, so a claim that is true at every point is refuted with probability at most `alpha`.

    Args:
        claim: What to attack. Fields that `over` does not name keep their values, or `every`.
        over: For each field to vary, a sequence of choices, a `Range` or a set.
        seed: Of the hunt and of the confirming draws.
        budget: The most points of `over` to measure. Those that break a hypothesis are not
            counted. Apart from the choices and the ends of ranges, one in twelve may need a new
            compilation.
        effort: The work of search and splitting, as a multiple of `verify`'s. By default 60, or
            10 with `over` or `every`, where half is shared between up to 20 points and half goes
            to the best. The search has more rows from an effort of 4 on, by its square root.
        draws: How many confirming draws; by default, enough for the failure rate that was seen.
        alpha: The chance of refuting a true claim is at most this.
        mesh: As in `verify`.
        progress: Whether to show a bar on standard error.

    Returns:
        A `Result` at the parameters found: `refuted`, or `inconclusive` at the nearest miss. It is
        `hypothesis_unmet` if no point met the hypotheses. `evidence.points` lists what was tried.
    """
    for_host(claim)
    is_hunt, budget = over is not None or bool(quantified_fields(claim)), as_count("budget", budget)
    if effort is None:
        effort = _EFFORT_WITH_OVER if is_hunt else _EFFORT
    work = as_number("effort", effort, above=0, most=_MOST_EFFORT)
    request = request_of(seed=seed, draws=draws, alpha=alpha, mesh=mesh, progress=progress)
    request = dataclasses.replace(request, effort=work / 2 if is_hunt else work, simplifies=True)
    concluded = functools.partial(_never_holding, is_hunt=is_hunt)
    return Checking(request, over, budget, _at_one_point, concluded).result(claim)


def _never_holding(result: Result, *, is_hunt: bool) -> Result:
    if result.proved:
        return result
    if result.verdict == Verdict.refuted or (
        result.verdict == Verdict.hypothesis_unmet and not result.evidence.points
    ):
        return result
    notes = (NOTHING_FOUND, *result.notes)
    if is_hunt and not result.steps:  # whose first note says what this point is
        notes = (" ".join(notes[:2]), *notes[2:])
    return dataclasses.replace(result, verdict=Verdict.inconclusive, notes=notes)


def _at_one_point(claim: Claim, request: Request) -> Result:
    program = program_of(claim)
    q, most = program.bound.failure_probability, program.claim.max_draws
    if request.draws is None and 0 < q < 1 and (usual := default_draws(program.claim, q)) < most:
        more = request.effort * min(usual, affordable_draws(program))
        request = dataclasses.replace(request, draws=max(usual, min(math.ceil(more), int(most))))
    return run(claim, request)
