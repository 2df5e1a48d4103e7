"""How much to search. Times are in estimated nanoseconds."""

import math
from typing import NamedTuple

import numpy as np
from jax.sharding import Mesh

from ...._interpreter import Cost, Crew, measure
from ...._support import on_cpu
from ..._budgets import (
    COMPILING_SLOPES,
    FEWEST_SEARCH_EVALUATIONS,
    GAINING,
    LONGEST_CALL,
    LONGEST_SEARCH,
    SEARCH_EVALUATIONS,
    SEARCHING,
)
from .._evidence import Request
from ._phase import readings_at
from ._reader import Reader

_COMPILING_AN_EQUATION = 3e6
_SLOPE_FACTOR = 3  # a value and its slope, against the value alone, to compile and to run
_VALUE_FACTOR = 2  # unfused code compiled in haste, against `Cost.time`
_MOVING_A_COORDINATE = 150
_LONGEST_STEP = 5e7  # so that a round stays short
_TRIP_LIMITS = (64, 512, 4096, 32768)
_MOST_STARTS, _STEPS_WANTED, _FEWEST_STEPS = 128, 450, 8
_MOST_TEAMS, _MOST_COORDINATES = 256, 2**22  # in all teams together
_FILLING = 32  # the teams that an accelerator takes at once. Further ones go to further devices


class Plan(NamedTuple):
    starts: int  # the rows of a team, which set the compiled shape
    teams: int
    abreast: int  # the teams that a CPU takes at once, since few rows are mostly overhead
    each: float  # the time of one evaluation
    steps: int  # evaluations of each row, in all rounds together
    most_steps: int  # if it is still gaining by then
    with_slopes: bool
    is_long: bool  # so that compiling for speed pays
    is_cut: bool  # to under a twentieth of what a small claim gets, or to no slopes

    @property
    def rows(self) -> int:
        return self.teams * self.starts

    @property
    def stride(self) -> int:
        """The most steps in one call."""
        return math.ceil(LONGEST_CALL / (self.abreast * self.starts * self.each))

    @property
    def is_empty(self) -> bool:
        return self.steps < _FEWEST_STEPS


def plan_of(
    size: int, cost: Cost, effort: float, share: float = 1.0, mesh: Mesh | None = None
) -> Plan:
    """For a tape of `size` numbers. Steps that each take a `share` compile only once."""
    compiling = _SLOPE_FACTOR * cost.equations * _COMPILING_AN_EQUATION
    with_slopes = compiling <= COMPILING_SLOPES * max(effort, 1) / math.sqrt(share)
    each = _VALUE_FACTOR * cost.time * (_SLOPE_FACTOR if with_slopes else 1)
    each += _MOVING_A_COORDINATE * size
    fewest = min(FEWEST_SEARCH_EVALUATIONS, LONGEST_SEARCH / each)
    usual = max(min(SEARCH_EVALUATIONS, SEARCHING / each), fewest)
    evaluations = effort * max(share * usual, min(usual, fewest))
    is_few = evaluations < min(effort, 1) * share * SEARCH_EVALUATIONS / 20
    more = (
        0
        if is_few
        else GAINING * min(effort, math.sqrt(effort)) * share * min(usual, SEARCHING / each)
    )

    # Many short climbs beat a few long ones, but a climb needs some length. The effort has no say
    # in the size of a team.
    entries = 2**19 if on_cpu(mesh) else 2**24
    fitting = min(_MOST_STARTS, entries / max(cost.largest, size), _LONGEST_STEP / each)
    starts = min(fitting, max(usual / _STEPS_WANTED, usual**0.5 / 4))
    starts = 2 ** int(math.log2(max(starts, 1)))
    # More effort makes the search both wider and longer. The devices have no say in this.
    teams = min(math.sqrt(effort * share), _MOST_TEAMS, _MOST_COORDINATES / (starts * size))
    teams = 2 ** int(math.log2(max(teams, 1)))
    abreast = min(teams, 2 ** int(math.log2(max(fitting / starts, 1))))
    return Plan(
        starts=starts,
        teams=teams,
        abreast=abreast,
        each=each,
        steps=int(evaluations / (teams * starts)),
        most_steps=int((evaluations + more) / (teams * starts)),
        with_slopes=with_slopes,
        is_long=effort * usual * each > 20 * compiling + 10 * SEARCHING,
        is_cut=is_few or not with_slopes,
    )


def planned(read: Reader, request: Request, rng: np.random.Generator) -> Plan:
    """It also tells the reader how to compile and run, and where to give up a loop."""

    def with_trips(trips: int) -> Plan:
        cost = measure(read.graph.jaxpr, trips=trips)
        plan = plan_of(read.size, cost, request.effort, request.share, request.mesh)
        read.most_trips = int(trips * np.clip(SEARCHING / plan.starts / cost.time, 4, 2**11))
        read.trips, read.is_long = trips, plan.is_long
        read.has_slopes &= plan.with_slopes
        return plan

    plan = with_trips(_TRIP_LIMITS[0])
    read.starts = plan.starts
    read.crew = Crew(request.mesh, min(plan.teams, _FILLING), plan.abreast)
    if read.has_loop and not plan.is_empty:
        longer = with_trips(_trips_to_allow(read, rng))  # which compiles the first plan's shape
        plan = longer._replace(starts=plan.starts, teams=plan.teams, abreast=plan.abreast)
    read.stride = plan.stride
    return plan


def _trips_to_allow(read: Reader, rng: np.random.Generator) -> int:
    """Several times what the claim's `while` loops take on typical draws."""
    points = rng.standard_normal((read.starts, read.size))
    words = rng.integers(2**32, size=(read.starts, 2), dtype=np.uint32)
    for trips in _TRIP_LIMITS:
        read.trips = trips // 4
        if readings_at(read, points, words).is_lost.mean() < 0.5:
            return trips
    return _TRIP_LIMITS[-1]
