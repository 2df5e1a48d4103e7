"""How many draws a point gets when a study wants a figure, rather than a verdict."""

import dataclasses
import functools
import math
from collections.abc import Callable

from ..._support import as_count, claim_settings
from .._budgets import MEASURING
from .._classes import hunt_in
from .._hunt import Space
from .._methods import Request, Verdict, default_draws
from .._program import HasStepsError, Program, program_of
from .._proofs import conclusion_of, with_steps
from .._result import Result
from .._run import run
from .._statement import Claim, quantified_fields
from ._estimates import is_within_reach

_FEWEST_FOR_A_MEAN, _FEWEST_FOR_A_RATIO = 4, 100
_MOST_GROWTH = 16
_WANTED_OF_A_MEAN, _WANTED_OF_A_FACTOR = 0.015, 0.01  # relative errors

Noise = Callable[[Result], float]  # the relative error of the figure that is wanted


def _at_the_worst_instance(measure: Callable[..., Result]) -> Callable[..., Result]:
    """With `every`, that is the one that needs the largest factor. A chain's ends are measured."""

    def at_the_worst(claim: Claim, request: Request, noise: Noise) -> Result:
        if not quantified_fields(claim):
            return measure(claim, request, noise)
        with claim_settings():
            hunt = hunt_in(Space(claim), request, by_level=True)
            instance = hunt.claim
        request = dataclasses.replace(request, is_quantified=True)
        return hunt.described(measure(instance, request, noise))

    @functools.wraps(measure)
    def measured(claim: Claim, request: Request, noise: Noise) -> Result:
        try:
            return at_the_worst(claim, request, noise)
        except HasStepsError as error:
            instance = error.claim
        with claim_settings(), with_steps(instance) as proof:
            return at_the_worst(conclusion_of(claim, proof), request, noise)

    return measured


@_at_the_worst_instance
def measure_mean(claim: Claim, request: Request, noise: Noise) -> Result:
    """A mean can need far fewer draws than a verdict, or far more, so a first run decides."""
    if request.draws is not None:
        return run(claim, request)
    program = _program(claim)
    first = run(claim, _with_draws(request, _first_draws(program, _FEWEST_FOR_A_MEAN)))
    wanted = first.draws * min((noise(first) / _WANTED_OF_A_MEAN) ** 2, _MOST_GROWTH)
    return _again(first, claim, request, wanted)


@_at_the_worst_instance
def measure_level(claim: Claim, request: Request, noise: Noise) -> Result:
    """For a quantile, or a ratio of means. Search and splitting take part as in `verify`."""
    if request.draws is not None:
        return run(claim, request)
    program = _program(claim)
    bound, q = program.bound, program.bound.failure_probability
    draws = _first_draws(program, _FEWEST_FOR_A_RATIO) if bound.in_expectation else None
    first = run(claim, _with_draws(request, draws))
    if not (q or bound.in_expectation):  # no number of draws pins a maximum down
        return first
    if not is_within_reach(q, first.draws):
        # Draws that refute the claim end `verify`, but do not give the level.
        if (
            first.looseness is None
            and first.verdict == Verdict.refuted
            and request.method == "auto"
        ):
            return run(claim, dataclasses.replace(request, method="splitting"))
        return first
    most = max(_MOST_GROWTH * first.draws, _affordable(program))
    wanted = min(first.draws * min(noise(first) / _WANTED_OF_A_FACTOR, most) ** 2, most)
    return _again(first, claim, request, wanted)


def _again(first: Result, claim: Claim, request: Request, wanted: float) -> Result:
    draws = min(math.ceil(wanted), as_count("max_draws", claim.max_draws))
    is_worthwhile = draws > 1.5 * first.draws
    return run(claim, _with_draws(request, draws)) if is_worthwhile else first


def _program(claim: Claim) -> Program:
    with claim_settings():
        return program_of(claim)


def _affordable(program: Program) -> int:
    return MEASURING // program.work_of_a_draw


def _first_draws(program: Program, fewest: int) -> int:
    usual = default_draws(program.claim, program.bound.failure_probability)
    return min(usual, max(_affordable(program), fewest))


def _with_draws(request: Request, draws: int | None) -> Request:
    return dataclasses.replace(request, draws=draws)
