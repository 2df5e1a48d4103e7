"""Right sides as the paper prints them, in mpmath. `bounds` rearranges them, in logarithms."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import mpmath

_mp: Any = mpmath.mp.clone()  # of our own, so that nobody else's precision matters
e, pi, mpf, ceil = _mp.e, _mp.pi, _mp.mpf, _mp.ceil
exp, ln, sqrt, cbrt, root = _mp.exp, _mp.ln, _mp.sqrt, _mp.cbrt, _mp.root

Letters = SimpleNamespace
Formula = Callable[[Letters], Any]


def capped_exp(exponent: Any) -> Any:
    return exp(min(exponent, 10**4))  # which is infinite as a float already


def cover_logs(p: Letters) -> Any:
    return p.d * ln(e * p.m**2 * p.d**3 / p.delta)


def tau_n(p: Letters) -> Any:
    return 80 * sqrt(cover_logs(p)) ** 3 / sqrt(p.n)


def tau_0(p: Letters, R: Any) -> Any:
    initial = 6 * p.rho * p.d * ln(e * p.m * p.d**2 / p.delta)
    return initial + 20 * R * sqrt(cover_logs(p)) / root(p.m, 4)
