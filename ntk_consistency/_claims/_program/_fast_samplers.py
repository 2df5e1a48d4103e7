"""The same random numbers, in a form that XLA vectorises on a CPU. It is slower to compile.

JAX keeps the rounds of its generator in a loop, and XLA's inverse error function takes its
logarithms one by one. Uniform numbers keep their bits, and Gaussians agree to rounding.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.core
import jax.numpy as jnp
import numpy as np
from jax.extend.core import JaxprEqn
from jaxtyping import Array, Float, UInt32
from scipy import special

from ..._interpreter import rewritten, sampler_name
from ..._support import computed_once

_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
_DEGREE, _SPLIT, _FARTHEST = 24, 6.25, 6.1  # of the polynomials in `_erf_inv`, and their ranges


def vectorised(equation: JaxprEqn) -> Callable[..., Sequence[Any]] | None:
    """A rule for `rewritten`. `computed_once` stops XLA from sampling again for each use."""
    name, output = equation.primitive.name, equation.outvars[0].aval if equation.outvars else None
    if getattr(output, "dtype", None) != np.float64:
        return None
    if name == "erf_inv":
        return lambda x: [computed_once(_erf_inv(x))]
    if sampler_name(equation) == "_uniform":
        closed = equation.params["jaxpr"]
        jaxpr = rewritten(closed.jaxpr, _unrolled_bits)
        return lambda *operands: [
            computed_once(output) for output in jax.core.eval_jaxpr(jaxpr, closed.consts, *operands)
        ]
    return None


def _unrolled_bits(equation: JaxprEqn) -> Callable[..., Sequence[Any]] | None:
    if equation.primitive.name != "random_bits" or equation.params["bit_width"] != 64:
        return None
    shape, key_type = equation.params["shape"], equation.invars[0].aval.dtype  # pyright: ignore
    if str(key_type) != "key<fry>" or math.prod(shape) >= 2**32:
        return None

    def bits(keys: Array) -> list[Array]:
        counts = jnp.arange(math.prod(shape), dtype=jnp.uint32)
        high, low = threefry(jax.random.key_data(keys)[..., None, :], counts)
        words = (high.astype(jnp.uint64) << 32) | low.astype(jnp.uint64)
        return [words.reshape((*keys.shape, *shape))]

    return bits


def threefry(key: UInt32[Any, "*k 2"], counts: UInt32[Any, "*n"]) -> tuple[Any, Any]:
    """Threefry-2x32 of the counters (0, count), in NumPy or JAX. It is also `fold_in`."""
    words = key[..., 0], key[..., 1], key[..., 0] ^ key[..., 1] ^ np.uint32(0x1BD11BDA)
    a, b = words[0], counts + words[1]
    for group in range(1, 6):
        for rotation in _ROTATIONS[(group - 1) % 2]:
            a = a + b
            b = ((b << rotation) | (b >> (32 - rotation))) ^ a
        a, b = a + words[group % 3], b + words[(group + 1) % 3] + np.uint32(group)
    return a, b


def _erf_inv(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """x times a polynomial in w = −ln(1 − x²), or in √w in the tails."""
    w = -_log(1 - x * x)
    is_central = w < _SPLIT
    t = jnp.where(is_central, w - _SPLIT / 2, jnp.sqrt(w) - (_SPLIT**0.5 + _FARTHEST) / 2)
    factor = jnp.zeros_like(x)
    for central, tail in zip(*_coefficients(), strict=True):
        factor = factor * t + jnp.where(is_central, central, tail)
    return jnp.where(abs(x) < 1, x * factor, jnp.where(abs(x) == 1, x * np.inf, np.nan))


@functools.cache
def _coefficients() -> tuple[np.ndarray, np.ndarray]:
    """Of the interpolants about the middle of each range, highest power first."""

    def factor(w: np.ndarray) -> np.ndarray:
        x = np.sqrt(-np.expm1(-w))
        return np.where(x < 0.5, special.erfinv(x), special.erfcinv(np.exp(-w) / (1 + x))) / x

    def fitted(function: Callable[[np.ndarray], np.ndarray], low: float, high: float) -> np.ndarray:
        nodes = np.polynomial.chebyshev.chebpts1(16 * _DEGREE)
        values = function((low + high) / 2 + nodes * (high - low) / 2)
        series = np.polynomial.Chebyshev.fit(nodes, values, _DEGREE, domain=[-1, 1])
        series += np.polynomial.Chebyshev.fit(nodes, values - series(nodes), _DEGREE, [-1, 1])
        powers = np.polynomial.chebyshev.cheb2poly(series.coef)
        return (powers / ((high - low) / 2) ** np.arange(_DEGREE + 1))[::-1]

    return fitted(factor, 0, _SPLIT), fitted(lambda root: factor(root**2), _SPLIT**0.5, _FARTHEST)


def _log(y: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """For y = 2^e·m with m near 1, e·ln 2 plus the series of 2·artanh((m − 1)/(m + 1))."""
    bits = jax.lax.bitcast_convert_type(y, jnp.int64)
    exponent = (bits - np.float64(0.5**0.5).view(np.int64)) >> 52
    mantissa = jax.lax.bitcast_convert_type(bits - (exponent << 52), jnp.float64)
    s = (mantissa - 1) / (mantissa + 1)
    series = jnp.zeros_like(y)
    for power in range(21, 0, -2):
        series = series * (s * s) + 1 / power
    return exponent.astype(jnp.int32) * math.log(2) + 2 * s * series
