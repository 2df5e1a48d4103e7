"""Real numbers as balls that enclose them, in NumPy arrays of objects.

A number is an `arb`, an `acb` or a `Special`. A ball that is not finite is an unknown number.
"""

import itertools
import math
import sys
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from flint import acb, acb_mat, arb, arb_mat

Number = Any

ZERO, ONE, UNKNOWN = arb(0), arb(1), arb(0, math.inf)
_NEAR_AN_EDGE = 2.0**-30  # rounded constants may take an argument so far out of its domain


class UnsupportedError(Exception):
    """The draw has no exact form. The message says why."""


def _operator(function: np.ufunc) -> tuple[Callable[..., Number], Callable[..., Number]]:
    return lambda a, b: in_the_limit(function, a, b), lambda a, b: in_the_limit(function, b, a)


class Special:
    """inf, −inf or NaN, as from log(0) or 0/0, with the rules of floats."""

    imag = ZERO
    __add__, __radd__ = _operator(np.add)
    __sub__, __rsub__ = _operator(np.subtract)
    __mul__, __rmul__ = _operator(np.multiply)
    __truediv__, __rtruediv__ = _operator(np.divide)

    def __init__(self, value: float) -> None:
        self.value, self.real = value, self

    def __float__(self) -> float:
        return self.value

    def __neg__(self) -> "Special":
        return Special(-self.value)

    def __abs__(self) -> "Special":
        return Special(abs(self.value))


def number(value: Any) -> Number:
    """A float or an integer, exactly."""
    if isinstance(value, complex):
        return acb(value)
    return arb(value) if isinstance(value, int) or math.isfinite(value) else Special(value)


def complex_number(real: Number, imaginary: Number) -> Number:
    return acb(*(UNKNOWN if type(part) is Special else part for part in (real, imaginary)))


def is_nan(x: Number) -> bool:
    return type(x) is Special and math.isnan(x.value)


def each(function: Callable[..., Any], *arrays: Any) -> np.ndarray:
    """Apply a function of numbers to every entry, with broadcasting."""
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)


def exact(array: Any) -> np.ndarray:
    """Floats or integers as numbers."""
    array = np.asarray(array)
    if jnp.issubdtype(array.dtype, jnp.inexact):
        array = array.astype(complex if array.dtype.kind == "c" else float)
    return each(number, array)


def to_floats(array: np.ndarray, dtype: Any = float) -> np.ndarray:
    wide = complex if jnp.issubdtype(dtype, jnp.complexfloating) else float
    return each(wide, array).astype(wide).astype(dtype)


def conjugate(x: Number) -> Number:
    return x.conjugate() if type(x) is acb else x


def _ends(x: Number) -> set[float]:
    """Floats around a ball, with the signs of its ends."""
    if type(x) is Special:
        return {x.value}

    def outwards(end: arb, towards: float) -> float:
        if end == float(end):
            return float(end)
        size = abs(math.nextafter(float(end), towards))
        return min(max(size, sys.float_info.min), sys.float_info.max) * (1 if end > 0 else -1)

    return {outwards(x.lower(), -math.inf), outwards(x.upper(), math.inf)}


def in_the_limit(function: Callable[..., Any], *arguments: Number) -> Number:
    """What floats give at an infinity or a pole, if that is the same all over the balls."""
    balls = [arb(x) if type(x) is int else x for x in arguments]
    if not all(type(x) is Special or (type(x) is arb and x.is_finite()) for x in balls):
        return Special(math.nan) if any(map(is_nan, balls)) else UNKNOWN
    corners = itertools.product(*map(_ends, balls))
    value, *others = np.unique([float(function(*map(np.float64, at))) for at in corners]).tolist()
    if others:
        return UNKNOWN
    is_exact = value in (0, 1, -1) or not math.isfinite(value)
    return number(value) if is_exact else arb(value, 4 * math.ulp(value))


def exponent_of(x: arb) -> float:
    """About log₂ of a positive ball's middle."""
    digits, exponent = x.mid().man_exp()
    return float(max(min(exponent + digits.bit_length(), 2**60), -(2**60)))


def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of two matrices."""
    kinds = {*map(type, a.flat), *map(type, b.flat)}
    if not (a.size and b.size):
        return np.full((len(a), b.shape[1]), ZERO, object)
    if not kinds <= {arb, acb}:
        return a @ b
    matrix = acb_mat if acb in kinds else arb_mat
    return np.array((matrix(a.tolist()) * matrix(b.tolist())).tolist(), object)


class Arithmetic:
    """The operations that must choose, and a record of the choices that were not sure.

    No enclosure shows that 3·(1/3) is 1. So balls that overlap are taken as equal: a *tie*. It is
    to be believed only if they are far narrower than anything that the draw's numbers could differ
    by, as 1 + 10⁻²⁰⁰ does from 1.

    Attributes:
        widest_tie: The base-2 logarithm of its width.
        span: The largest binary exponent, of either sign, that was met.
        met_rounded: Whether a number came in with its last digits lost.
    """

    def __init__(self) -> None:
        self.widest_tie, self.span, self.met_rounded = -math.inf, 0.0, False

    @property
    def trusts_its_ties(self) -> bool:
        return self.widest_tie < -5 * self.span - 256

    def note_sizes(self, array: np.ndarray) -> None:
        sizes = (abs(x) for x in array.flat if type(x) is not Special)
        self.span = max([self.span, *(abs(exponent_of(x)) for x in sizes if x > 0)])

    def compare(self, a: Number, b: Number) -> float:
        """The sign of a − b, or NaN."""
        if type(a) is Special or type(b) is Special:
            return self._compare_special(a, b)
        if type(a) is acb or type(b) is acb:
            return self.compare(a.real, b.real) or self.compare(a.imag, b.imag)
        if a > b or a < b:
            return 1 if a > b else -1
        if a == b or (a is b and a.is_finite()):
            return 0
        gap = a - b
        width = exponent_of(gap.rad()) if gap.is_finite() else math.inf
        self.widest_tie = max(self.widest_tie, width)
        return 0

    def _compare_special(self, a: Number, b: Number) -> float:
        if any(type(x) in (arb, acb) and not x.is_finite() for x in (a, b)):
            self.widest_tie = math.inf
        first, second = (x.value if type(x) is Special else 0.0 for x in (a, b))
        return 0 if first == second else float(np.sign(first - second))

    def is_finite(self, x: Number) -> bool:
        return self.compare(abs(x), Special(math.inf)) < 0

    def divide(self, a: Number, b: Number) -> Number:
        if type(b) is arb and self.compare(b, ZERO) == 0:
            return (ZERO if self.compare(a, ZERO) == 0 else a) * Special(math.inf)
        return a / b

    def floor(self, x: Number) -> Number:
        if type(x) is Special:
            return x
        if (below := x.floor()).is_exact():
            return below
        nearest = (x.mid() + 0.5).floor().mid()
        return nearest if self.compare(x, nearest) >= 0 else nearest - 1

    def truncate(self, x: Number) -> Number:
        return -self.floor(-x) if float(x) < 0 else self.floor(x)

    def snapped(self, x: Number) -> Number:
        """The whole number that a ball ties with, if any. Poles and edges of domains are such."""
        if type(x) is not arb or not x.is_finite():
            return x
        nearest = (x.mid() + 0.5).floor().mid()
        is_near = self.met_rounded and abs(x - nearest) < _NEAR_AN_EDGE
        return nearest if self.compare(x, nearest) == 0 or is_near else x

    def rounded(self, x: Number, dtype: Any) -> Number:
        """To a float of few bits."""
        if type(x) is not arb or not x.is_finite():
            return x
        low, middle, high = np.array([x.lower(), x, x.upper()], float).astype(dtype).astype(float)
        if low != high:
            self.widest_tie = math.inf
        return number(float(middle))
