"""The elementwise operations. A rule takes the arithmetic and numbers, and returns one."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from flint import acb, arb, ctx
from scipy import special

from ._numbers import (
    ONE,
    UNKNOWN,
    ZERO,
    Arithmetic,
    Number,
    Special,
    complex_number,
    conjugate,
    in_the_limit,
    is_nan,
    number,
)

_NO_OVERFLOW = 2.0**60  # below this, a function that gives no ball has met a pole or its edge


class Function(NamedTuple):
    """A function whose values are irrational.

    Attributes:
        enclosed: The name of a ball's method, or a function of balls.
        on_floats: The same, for poles, infinities and NaN. No other value of it is used.
        saturation: If it comes within about exp(−|x|^p) of a limit, the power p.
        reach: If FLINT, which cannot be interrupted, may take minutes: the largest argument that
            it is given at 192 bits. With more bits it is given less.
    """

    enclosed: str | Callable[..., Number]
    on_floats: Callable[..., Any]
    saturation: int = 0
    reach: float | None = None

    def __call__(self, arithmetic: Arithmetic, *arguments: Number) -> Number:
        if Special in map(type, arguments):
            return in_the_limit(self.on_floats, *arguments)
        if self.reach and max(map(abs, arguments)) > self.reach * (192 / ctx.prec) ** 2:
            return UNKNOWN
        if self.saturation:
            size = min(float(abs(arguments[0])), _NO_OVERFLOW)
            arithmetic.span = max(arithmetic.span, size**self.saturation)
        name = self.enclosed
        enclosed = operator.methodcaller(name) if isinstance(name, str) else name
        if (value := enclosed(*arguments)).is_finite():
            return value
        arguments = tuple(map(arithmetic.snapped, arguments))
        if (value := enclosed(*arguments)).is_finite():
            return value
        if not all(abs(x) < _NO_OVERFLOW and x.rad() < 2.0**-20 for x in arguments):
            return UNKNOWN
        limit = in_the_limit(self.on_floats, *arguments)
        return limit if type(limit) is Special else UNKNOWN


def log_gamma(x: arb) -> arb:
    """Of the absolute value."""
    return x.lgamma() if x > 0 else abs(x.gamma()).log()


def _lower_gamma(a: arb, x: arb) -> arb:
    """FLINT's own takes minutes for a large shape."""
    return x.gamma_lower(a, regularized=1) if a < 100 else 1 - x.gamma_upper(a, regularized=1)


def _cube_root(x: arb) -> arb:
    return -(-x).root(3) if x < 0 else x.root(3)


FUNCTIONS = {
    **{
        name: Function(name, getattr(np, name))
        for name in ("cos", "cosh", "exp", "log", "log1p", "sin", "sinh", "sqrt", "tan")
    },
    **{
        f"a{name}": Function(f"a{name}", getattr(np, f"arc{name}"))
        for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh")
    },
    "atan2": Function(arb.atan2, np.arctan2),
    "bessel_i0e": Function(lambda x: abs(x).bessel_i(0, scaled=True), special.i0e),
    "bessel_i1e": Function(lambda x: x.sgn() * abs(x).bessel_i(1, scaled=True), special.i1e),
    "cbrt": Function(_cube_root, np.cbrt),
    "cospi": Function("cos_pi", np.cos),
    "digamma": Function("digamma", special.digamma),
    "erf": Function("erf", special.erf, 2),
    "erf_inv": Function("erfinv", special.erfinv),
    "erfc": Function("erfc", special.erfc, 2),
    "exp2": Function(lambda x: 2**x, np.exp2),
    "expm1": Function("expm1", np.expm1, 1),
    "igamma": Function(_lower_gamma, special.gammainc, reach=1e9),
    "igammac": Function(lambda a, x: x.gamma_upper(a, regularized=1), special.gammaincc, reach=1e9),
    "lgamma": Function(log_gamma, lambda x: abs(special.gammaln(x))),
    "log2": Function(lambda x: x.log() / arb.const_log2(), np.log2),
    "logistic": Function(lambda x: 1 / (1 + (-x).exp()), special.expit, 1),
    "polygamma": Function(lambda n, x: acb(x).polygamma(n).real, special.polygamma, reach=1e4),
    "regularized_incomplete_beta": Function(
        lambda a, b, x: x.beta_lower(a, b, regularized=1), special.betainc, reach=5e4
    ),
    "rsqrt": Function("rsqrt", lambda x: 1 / np.sqrt(x)),
    "sinpi": Function("sin_pi", np.sin),
    "tanh": Function("tanh", np.tanh, 1),
    "zeta": Function(lambda s, a: s.zeta(a), special.zeta, reach=1e4),
}
_POWER = Function(operator.pow, np.power)


def integer_power(arithmetic: Arithmetic, x: Number, exponent: int) -> Number:
    """By squaring, which also takes a ball around 0."""
    if exponent < 0:
        return arithmetic.divide(ONE, integer_power(arithmetic, x, -exponent))
    if exponent <= 1:
        return x if exponent else 1 if type(x) is int else ONE
    half = integer_power(arithmetic, x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


def _power(arithmetic: Arithmetic, x: Number, y: Number) -> Number:
    y = number(y) if type(y) is int else y
    if type(y) is arb and y.is_integer() and abs(y) < 2**63:
        return integer_power(arithmetic, x, int(y.unique_fmpz() or 0))
    return _POWER(arithmetic, x, y)


def maximum(arithmetic: Arithmetic, a: Number, b: Number) -> Number:
    if type(a) is arb and type(b) is arb:
        return a if a >= b or a is b else b if a <= b else a.max(b)
    return a if is_nan(a) or arithmetic.compare(a, b) > 0 else b


def minimum(arithmetic: Arithmetic, a: Number, b: Number) -> Number:
    if type(a) is arb and type(b) is arb:
        return a if a <= b or a is b else b if a >= b else a.min(b)
    return a if is_nan(a) or arithmetic.compare(a, b) < 0 else b


def log_add_exp(arithmetic: Arithmetic, a: Number, b: Number) -> Number:
    larger, smaller = maximum(arithmetic, a, b), minimum(arithmetic, a, b)
    if type(larger) is Special:
        return larger
    return larger + FUNCTIONS["log1p"](arithmetic, FUNCTIONS["exp"](arithmetic, smaller - larger))


def round_half(arithmetic: Arithmetic, x: Number, *, to_even: bool) -> Number:
    shifted = abs(x) + arb(0.5)
    size = arithmetic.floor(shifted)
    if type(size) is Special:
        return x
    if to_even and arithmetic.compare(shifted, size) == 0 and not (size / 2).is_integer():
        size -= 1
    return -size if float(x) < 0 else size


def _remainder(arithmetic: Arithmetic, a: Number, b: Number) -> Number:
    if type(a) is Special or is_nan(b):
        return Special(math.nan)
    return a if type(b) is Special else a - arithmetic.truncate(arithmetic.divide(a, b)) * b


def _sign(arithmetic: Arithmetic, x: Number) -> Number:
    sign = arithmetic.compare(x, ZERO)
    return x / abs(x) if type(x) is acb and sign else number(sign)


def _comparison(relation: Callable[[float, float], bool]) -> Callable[..., bool]:
    return lambda arithmetic, a, b: relation(arithmetic.compare(a, b), 0)


def _in_total_order(relation: Callable[[float, float], bool]) -> Callable[..., bool]:
    """NaN is above every number."""
    return lambda arithmetic, a, b: (
        relation(is_nan(a), is_nan(b))
        if is_nan(a) or is_nan(b)
        else relation(arithmetic.compare(a, b), 0)
    )


ELEMENTWISE_RULES: dict[str, Callable[..., Any]] = {
    **FUNCTIONS,
    **{name: _comparison(getattr(operator, name)) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{f"{name}_to": _in_total_order(getattr(operator, name)) for name in ("eq", "lt", "le")},
    "ceil": lambda arithmetic, x: -arithmetic.floor(-x),
    "clamp": lambda a, low, x, high: minimum(a, maximum(a, x, low), high),
    "complex": lambda _, *parts: complex_number(*parts),
    "conj": lambda _, x: conjugate(x),
    "div": Arithmetic.divide,
    "floor": Arithmetic.floor,
    "imag": lambda _, x: x.imag,
    "is_finite": Arithmetic.is_finite,
    "max": maximum,
    "min": minimum,
    "nextafter": lambda _, x, towards: number(math.nextafter(float(x), float(towards))),
    "pow": _power,
    "real": lambda _, x: x.real,
    "rem": _remainder,
    "sign": _sign,
}
# These never choose, so NumPy can apply them to whole arrays.
RING_RULES: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "add": np.add,
    "add_any": np.add,
    "fma": lambda a, b, c: a * b + c,
    "fmuladd": lambda a, b, c: a * b + c,
    "mul": np.multiply,
    "neg": np.negative,
    "one_minus_square": lambda x: ONE - x * x,
    "square": lambda x: x * x,
    "sub": np.subtract,
}
