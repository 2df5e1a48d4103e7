"""How much to search. Times are in estimated nanoseconds."""

import math
from typing import NamedTuple

from ...._interpreter import Cost
from ...._support import on_cpu
from ..._budgets import (
    COMPILING_SLOPES,
    FEWEST_SEARCH_EVALUATIONS,
    LONGEST_SEARCH,
    SEARCH_EVALUATIONS,
    SEARCHING,
)

_COMPILING_AN_EQUATION = 3e6
_SLOPE_FACTOR = 3  # a value and its slope, against the value alone, to compile and to run
_VALUE_FACTOR = 2  # unfused code compiled in haste, against `Cost.time`
_MOVING_A_COORDINATE = 150
_LONGEST_CALL = 5e7  # so that a round stays short, and Ctrl-C is heard
_MOST_STARTS, _STEPS_WANTED, _FEWEST_STEPS = 128, 450, 8


class Plan(NamedTuple):
    starts: int  # climbs side by side; it sets the compiled shape
    steps: int  # evaluations of each, in all rounds together
    with_slopes: bool
    is_long: bool  # so that compiling for speed pays
    is_cut: bool  # to under a twentieth of what a small claim gets, or to no slopes

    @property
    def is_empty(self) -> bool:
        return self.steps < _FEWEST_STEPS


def plan_of(size: int, cost: Cost, effort: float, share: float = 1.0) -> Plan:
    """For a tape of `size` numbers. Steps that each take a `share` compile only once."""
    compiling = _SLOPE_FACTOR * cost.equations * _COMPILING_AN_EQUATION
    with_slopes = compiling <= COMPILING_SLOPES * max(effort, 1) / math.sqrt(share)
    each = _VALUE_FACTOR * cost.time * (_SLOPE_FACTOR if with_slopes else 1)
    each += _MOVING_A_COORDINATE * size
    fewest = min(FEWEST_SEARCH_EVALUATIONS, LONGEST_SEARCH / each)
    usual = max(min(SEARCH_EVALUATIONS, SEARCHING / each), fewest)
    evaluations = effort * max(share * usual, min(usual, fewest))

    # Many short climbs beat a few long ones, but a climb needs some length. The effort has no say
    # in this, so that all efforts share one compiled program.
    entries = 2**19 if on_cpu() else 2**24
    fitting = min(_MOST_STARTS, entries / max(cost.largest, size), _LONGEST_CALL / each)
    starts = min(fitting, max(usual / _STEPS_WANTED, usual**0.5 / 4))
    starts = 2 ** int(math.log2(max(starts, 1)))
    return Plan(
        starts=starts,
        steps=int(evaluations / starts),
        with_slopes=with_slopes,
        is_long=effort * usual * each > 20 * compiling + 10 * SEARCHING,
        is_cut=evaluations < min(effort, 1) * share * SEARCH_EVALUATIONS / 20 or not with_slopes,
    )
