"""The functions that JAX computes by series, as the functions that they are named for."""

import functools
from collections.abc import Sequence

import numpy as np
from flint import arb, arb_mat
from scipy import special

from ._constants import Constants
from ._functions import FUNCTIONS, Function, log_gamma
from ._numbers import Arithmetic, each, to_floats

_ERROR = 1e-5  # of JAX's value, at most, as a share of it


def _log_ndtr(x: arb) -> arb:
    tail = (abs(x) / arb(2).sqrt()).erfc() / 2
    return (
        tail.log()
        if x < 0
        else (-tail).log1p()
        if x > 0
        else ((-x / arb(2).sqrt()).erfc() / 2).log()
    )


_NAMED = {
    "betaln": Function(lambda a, b: log_gamma(a) + log_gamma(b) - log_gamma(a + b), special.betaln),
    "erfcx": Function(lambda x: (x * x).exp() * x.erfc(), special.erfcx),
    "expi": Function("ei", special.expi),
    "expn": Function(lambda n, x: x.expint(n), special.expn, reach=1e4),
    "hyp1f1": Function(lambda a, b, x: x.hypgeom_1f1(a, b), special.hyp1f1, reach=1e4),
    "hyp2f1": Function(lambda a, b, c, x: x.hypgeom_2f1(a, b, c), special.hyp2f1, reach=1e4),
    "log_ndtr": Function(_log_ndtr, special.log_ndtr),
    "ndtri": Function(lambda p: -arb(2).sqrt() * (2 * p).erfcinv(), special.ndtri),
    "zeta": FUNCTIONS["zeta"],
}


def _exponentials(x: np.ndarray) -> np.ndarray:
    matrices = x.reshape(-1, *x.shape[-2:])
    return np.array([arb_mat(a.tolist()).exp().tolist() for a in matrices], object).reshape(x.shape)


def as_named(
    arithmetic: Arithmetic, name: str, operands: Sequence[np.ndarray], by_jax: np.ndarray
) -> np.ndarray | None:
    """`None` if it is not at hand. A batch along another axis keeps the name, hence the check."""
    operands = [each(lambda x: arb(x) if type(x) is int else x, array) for array in operands]
    try:
        if name == "expm":
            value = _exponentials(*operands)
        else:
            value = each(functools.partial(_NAMED[name], arithmetic), *operands)
        floats = to_floats(value)
    except (KeyError, TypeError, ValueError):  # other operands than the function's own
        return None
    if value.shape != by_jax.shape:
        return None
    is_compared = np.isfinite(by_jax) & np.isfinite(floats)
    errors, sizes = abs(floats - by_jax)[is_compared], abs(by_jax)[is_compared]
    return value if errors.max(initial=0) <= 10 * _ERROR * sizes.max(initial=1) else None


def approximately(constants: Constants, by_jax: np.ndarray) -> np.ndarray:
    return each(lambda x: constants.within(x, _ERROR * abs(x)), by_jax.astype(float))
