"""One figure of a result, against the limits that an independent computation puts on it."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ._plain import Net

DEVIATIONS = 7.0  # a right figure is this far from its law about once in 10¹¹
ROUNDING = 1e-7  # relative; an arccosine near 1 loses half of the digits


class CrossCheck(NamedTuple):
    what: str
    measured: float
    low: float
    high: float

    @property
    def agrees(self) -> bool:
        return self.low <= self.measured <= self.high

    def __str__(self) -> str:
        relation = "within" if self.agrees else "outside"
        return f"{self.what}: {self.measured:.9g}, {relation} [{self.low:.9g}, {self.high:.9g}]"


def between(what: str, measured: Any, low: Any, high: Any, *, slack: Any = 0.0) -> CrossCheck:
    """Up to rounding and `slack`. Of arrays, the entry that is furthest out."""
    measured, low, high, slack = (
        np.ravel(part).astype(float) for part in np.broadcast_arrays(measured, low, high, slack)
    )
    low = np.where(np.isinf(low), low, low - ROUNDING * np.abs(low) - slack)
    high = np.where(np.isinf(high), high, high + ROUNDING * np.abs(high) + slack)
    worst = np.argmax(np.nan_to_num(np.fmax(low - measured, measured - high), nan=-np.inf))
    return CrossCheck(what, float(measured[worst]), float(low[worst]), float(high[worst]))


def same(what: str, measured: Any, expected: Any, *, slack: Any = 0.0) -> CrossCheck:
    return between(what, measured, expected, expected, slack=slack)


def at_least(what: str, measured: Any, least: Any, *, slack: Any = 0.0) -> CrossCheck:
    return between(what, measured, least, math.inf, slack=slack)


def at_most(what: str, measured: Any, most: Any, *, slack: Any = 0.0) -> CrossCheck:
    return between(what, measured, -math.inf, most, slack=slack)


def mean_is(
    what: str, draws: np.ndarray, mean: float, *, spread: float, slack: float
) -> CrossCheck:
    """For draws whose standard deviation is at most `spread`."""
    return same(what, draws.mean(), mean, slack=slack + DEVIATIONS * spread / math.sqrt(len(draws)))


def is_gaussian(weights: np.ndarray, shape: tuple[int, ...]) -> Iterator[CrossCheck]:
    size, level = weights.size, special.ndtr(-DEVIATIONS)
    yield same("the number of weights", size, math.prod(shape))
    yield same("the mean weight", weights.mean(), 0, slack=DEVIATIONS / math.sqrt(size))
    low, high = special.gammaincinv(size / 2, level), special.gammainccinv(size / 2, level)
    yield between("the mean squared weight", np.mean(weights**2), 2 * low / size, 2 * high / size)


def is_initial(net: Net, shape: tuple[int, int]) -> Iterator[CrossCheck]:
    yield from is_gaussian(net.start, shape)
    yield same("the mean sign", net.signs.mean(), 0, slack=DEVIATIONS / math.sqrt(shape[0]))
