"""A refutation with its simplest counterexample."""

import dataclasses
from typing import Any

import numpy as np

from .._budgets import RESIZING, SHRINKING
from .._hunt import Screen, Setting, Space
from .._methods import Request, Verdict, Witness, usual_size
from .._program import AT_ONCE, Program, derived_seed, program_of
from .._result import Result
from .._run import run
from .._statement import Claim, with_fields
from ._fields import Judge, is_off_the_borders, with_short_numbers, with_small_sizes
from ._samples import LEAST_EXCESS, Choice, confirmed, digest_at, simpler_choices

_PURPOSE = 13  # of the seed
_KEPT, _PLAIN = 0.7, 0.3  # of the evidence against a rate or a mean, of which this much is plenty
_FEWEST_DRAWS = 256
_TRACING = 1e8  # nanoseconds, for each new size; and so much for each equation to compile it
_COMPILING_AN_EQUATION = 3e6


def _is_wanted(result: Result, request: Request) -> bool:
    return request.simplifies and result.verdict == Verdict.refuted


def simplified(claim: Claim, result: Result, request: Request) -> Result:
    """With `simplest`, if it has one. `claim` is the instance that was run."""
    if not (_is_wanted(result, request) and result.bound._is_sure):
        return result
    rng, simplest = np.random.default_rng(derived_seed(request.seed, _PURPOSE)), result.witness
    program = None if result.evidence.method == "estimation" else program_of(claim)
    if program is not None and program.chooser is not None and program.chooser.calls:
        found = Choice.of(result.witness, result.seed, program.chooser)
        choices = [*simpler_choices(program, found, rng), found]
        simplest = next(filter(None, (_confirmed(program, x, result) for x in choices)), simplest)
    simplest = dataclasses.replace(simplest, instance=result.evidence.instance)
    return dataclasses.replace(result, simplest=simplest)


def _confirmed(program: Program, choice: Choice, result: Result) -> Witness | None:
    is_sure = bool(result.evidence.confirmed)
    return confirmed(program, choice, usual=usual_size(result), is_sure=is_sure)


def simplified_instance(
    space: Space, setting: Setting, result: Result, request: Request
) -> tuple[Setting, Result]:
    """A simpler instance, if it is refuted in its turn. The verdict stands either way."""
    if not (_is_wanted(result, request) and space.quantified):
        return setting, result
    rng = np.random.default_rng(derived_seed(request.seed, _PURPOSE, 1))
    program = program_of(with_fields(space.claim, **setting.values), is_quantified=True)
    # At chosen samples a loop is stopped and a hidden NaN is seen, and no search need be repeated.
    chooser, choice, is_searched = program.chooser, None, result.witness.index is None
    if chooser and result.bound._is_sure and (is_searched or result.draws == 1 or chooser.has_loop):
        choice = Choice.of(result.witness, result.seed, chooser)
    elif is_searched or (chooser and chooser.has_loop):
        return setting, result
    if (judged := _judge_of(space, setting, program, result, choice)) is None:
        return setting, result
    (judge, time), small = judged, setting
    if choice is None or not choice.values:
        each = _TRACING + _COMPILING_AN_EQUATION * program.equations + 12 * AT_ONCE * time
        small = with_small_sizes(space, setting, judge, int(RESIZING / each), rng)
    for simpler in [
        *with_short_numbers(space, small, judge, time, rng),
        *[small] * (small is not setting),
    ]:
        claim = with_fields(space.claim, **simpler.values)
        if (again := _refuted_again(claim, result, request, choice)) is not None:
            return simpler, again
    return setting, result


def _judge_of(
    space: Space,
    setting: Setting,
    program: Program,
    result: Result,
    choice: Choice | None,
) -> tuple[Judge, float] | None:
    """And its time for one instance. `None` if few draws cannot compare them, as in a far tail."""
    digest = None if choice is None else digest_at(program, choice)

    def at_the_choice(other: Any) -> Program:
        return other.with_trace(other.chooser.traced(*choice, digest=digest)) if choice else other

    def judge(settings: list[Setting | Exception]) -> np.ndarray:
        try:
            heights = screen.of_settings(settings, seed, draws) - floor
            for row in np.flatnonzero(heights > 0) if result.bound.hypotheses else ():
                heights[row] = heights[row] if is_off_the_borders(space, settings[row]) else -np.inf
            return heights
        except Exception:  # the user's code may raise anything at a size or a value of our choosing
            if program.claim.traced or len(settings) == 1:
                return np.full(len(settings), -np.inf)
            return np.concatenate([judge([setting]) for setting in settings])

    screen = Screen(space, by_level=False, most_forms=64, board=None, prepared=at_the_choice)
    is_one = result.draws == 1 or choice is not None
    is_sure = is_one or result.bound._is_sure
    # A rate is judged again on the result's own draws, so the shrinker must not see those.
    seed = result.seed if is_sure else derived_seed(result.seed, _PURPOSE, 2)
    draws = 1 if is_one else max(_FEWEST_DRAWS, is_sure * (result.witness.index or 0) + 1)
    edge = 0 if is_sure or result.bound.in_expectation else 1
    while AT_ONCE * (time := space.time / 3 + draws * program.time_of_a_draw) < SHRINKING / 4:
        lead = screen.of_settings([setting], seed, draws)[0] - edge
        if is_sure or lead > (0 if result.bound.in_expectation else 2.5 / draws**0.5):
            floor = edge + (
                np.clip(lead / 2, 0, LEAST_EXCESS) if is_sure else _KEPT * min(lead, _PLAIN)
            )
            return judge, time
        draws *= 4
    return None


def _refuted_again(
    claim: Claim, result: Result, request: Request, choice: Choice | None
) -> Result | None:
    """The looseness stays that of the worst instance."""
    changes = {"seed": result.seed, "progress": False}
    if result.bound._is_sure:
        changes |= {"method": "draws", "draws": result.draws}
    again = run(claim, dataclasses.replace(request, **changes))
    evidence = again.evidence
    if again.verdict != Verdict.refuted and choice is not None:
        if (witness := _confirmed(program_of(claim), choice, result)) is None:
            return None
        kept = {"verdict": result.verdict, "notes": result.notes, "witness": witness}
        again, evidence = dataclasses.replace(again, **kept), result.evidence
    if again.verdict != Verdict.refuted or (result.evidence.confirmed and not evidence.confirmed):
        return None
    evidence = dataclasses.replace(evidence, evaluations=result.evidence.evaluations)
    rooms = [room for room in (result.looseness, again.looseness) if room is not None]
    return dataclasses.replace(again, evidence=evidence, looseness=min(rooms, default=None))
