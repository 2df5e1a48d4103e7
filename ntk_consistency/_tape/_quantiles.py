"""Each law as a function of a standard Gaussian z, accurate in both tails.

A function rises or falls with z as JAX's sampler does with its bits, so that two samplers that
share a key stay coupled as they were.
"""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy import special
from jaxtyping import Array

from .._support import computed_once

_NEWTON_STEPS = 100
_UNDERFLOW = 37.0  # Φ(−z) is then near the least float
_SERIES_BELOW = -40.0  # at this log x, the series of P(a, x) is its first term
# Beyond this variance XLA's distribution functions are slow, and less accurate than the expansions
# of Cornish and Fisher.
_WIDE = 1e6
_MOST_TRIALS = 1e10  # beyond which `betainc` loses its digits


def uniform(z: Array) -> Array:
    return computed_once(lax.erfc(-z * math.sqrt(0.5)) / 2)


def log_uniform(z: Array) -> Array:
    """log Φ(z), without the loss of log(1 − tiny), and beyond where Φ underflows."""
    size = jnp.where(z < 0, -z, z)
    tail, far = uniform(-jnp.minimum(size, _UNDERFLOW)), jnp.maximum(size, _UNDERFLOW)
    series = jnp.log1p(-(1 - (3 - 15 / far**2) / far**2) / far**2)
    log_tail = -(far**2 + math.log(2 * math.pi)) / 2 - jnp.log(far) + series
    low = jnp.where(size < _UNDERFLOW, jnp.log(tail), log_tail)
    return jnp.where(z < 0, low, jnp.where(size < _UNDERFLOW, jnp.log1p(-tail), -jnp.exp(log_tail)))


def unit_interval(z: Array, dtype: Any) -> Array:
    """Rounding must give neither 0 nor 1."""
    limits = jnp.finfo(dtype)
    return jnp.clip(uniform(z), float(limits.tiny), 1 - float(limits.eps))


def exponential(z: Array) -> Array:
    return -log_uniform(-z)


def log_exponential(z: Array) -> Array:
    near, far = jnp.maximum(z, -_UNDERFLOW), jnp.minimum(z, -_UNDERFLOW)
    return jnp.where(z > -_UNDERFLOW, jnp.log(exponential(near)), log_uniform(far))


def gumbel(z: Array) -> Array:
    return -log_exponential(-z)


def logistic(z: Array) -> Array:
    return log_uniform(z) - log_uniform(-z)


def laplace(z: Array) -> Array:
    side = jnp.where(z < 0, -1.0, 1.0)
    return side * (math.log(2) + log_uniform(-side * z))


def cauchy(z: Array) -> Array:
    """Past a probability of 10⁻⁸⁸ it grows only as z does, so that it stays finite."""
    side = jnp.where(z < 0, -1.0, 1.0)
    size = side * z
    return side * jnp.maximum(size / 20, 1) / jnp.tan(math.pi * uniform(-jnp.minimum(size, 20)))


def truncated_normal(z: Array, lower: Array, upper: Array, dtype: Any) -> Array:
    """In logarithms of the nearer tail, so that limits far out keep their digits."""
    a, b = (jnp.clip(limit.astype(float), -1e150, 1e150) for limit in (lower, upper))
    below, above = (
        jnp.logaddexp(log_uniform(s * a) + log_uniform(-z), log_uniform(s * b) + log_uniform(z))
        for s in (1, -1)
    )
    target = jnp.minimum(below, above)

    def improve(_: Any, x: Array) -> Array:
        mills = jnp.exp(jnp.clip(log_uniform(x) + (x**2 + math.log(2 * math.pi)) / 2, -9, 1))
        return x + (target - log_uniform(x)) * jnp.where(x < -1e3, -1 / jnp.minimum(x, -1), mills)

    x = jnp.where(below < above, 1, -1) * lax.fori_loop(0, 7, improve, -jnp.sqrt(-2 * target))
    x = jnp.where(b - a < 1e-8, a + (b - a) * uniform(z), x).astype(dtype)
    ends = lax.stop_gradient((lower.astype(dtype), upper.astype(dtype)))
    return jnp.clip(x, jnp.nextafter(ends[0], jnp.inf), jnp.nextafter(ends[1], -jnp.inf))


def below(z: Array, limit: Any) -> Array:
    """Uniform on the integers below a limit of at most 2³²."""
    limit = jnp.asarray(limit, float)
    return jnp.minimum(jnp.floor(limit * uniform(z)), limit - 1).astype(jnp.uint64)


def long_word(high: Array, low: Array) -> Array:
    """64 bits. A float64 has too few digits to give them all."""
    return (below(high, 2.0**32) << 32) | below(low, 2.0**32)


def high_word(a: Array, b: Array) -> Array:
    """The upper half of the product of two numbers of 64 bits."""
    (a1, a0), (b1, b0) = ((x >> 32, x & (2**32 - 1)) for x in (a, b))
    middle = a1 * b0 + (a0 * b0 >> 32)
    return a1 * b1 + (middle >> 32) + (a0 * b1 + (middle & (2**32 - 1)) >> 32)


def rough_log_gamma(z: Array, a: Array) -> Array:
    """The lower tail's first term, or the approximation of Wilson and Hilferty."""
    series = (log_uniform(z) + special.gammaln(a + 1)) / a  # never above the true quantile
    cube_root = jnp.maximum(1 - 1 / (9 * a) + z / (3 * jnp.sqrt(a)), 1e-300)
    is_central = cube_root > 1e-300
    central = jnp.where(is_central, jnp.log(a) + 3 * jnp.log(cube_root), -jnp.inf)
    return jnp.where(a == 1, log_exponential(z), jnp.maximum(series, central))


def _log_gamma_density(t: Array, a: Array) -> Array:
    """The log of the density of log Gamma(a), at t."""
    return a * t - jnp.exp(t) - special.gammaln(a)


@jax.custom_jvp
def log_gamma(z: Array, a: Array) -> Array:
    """Newton's method on the log of the nearer tail. That is concave in log x, so it converges."""
    is_low = z < 0
    target = log_uniform(-jnp.abs(z))
    series = (log_uniform(z) + special.gammaln(a + 1)) / a  # never above the root
    start = rough_log_gamma(z, a)
    expansion = a + jnp.sqrt(a) * z + (z**2 - 1) / 3 + (z**3 - 7 * z) / (36 * jnp.sqrt(a))
    solution = jnp.where(a > _WIDE, jnp.log(expansion), series)
    is_solved = (a > _WIDE) | ~(series > _SERIES_BELOW)
    safe_a = jnp.where(is_solved, 1.0, a)

    def improve(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        t, is_done, steps = state
        x = jnp.where(is_done, 1.0, jnp.exp(t))
        log_tail = jnp.log(jnp.where(is_low, lax.igamma(safe_a, x), lax.igammac(safe_a, x)))
        slope = jnp.where(is_low, 1, -1) * jnp.exp(_log_gamma_density(t, safe_a) - log_tail)
        change = jnp.minimum((target - log_tail) / slope, 1.0)  # a long step up would underflow
        is_close = ~(jnp.abs(target - log_tail) > 1e-7 * jnp.minimum(safe_a, 1))
        return jnp.where(is_done, t, t + change), is_done | is_close, steps + 1

    t, _, _ = lax.while_loop(
        lambda state: ~state[1].all() & (state[2] < _NEWTON_STEPS),
        improve,
        (start, is_solved, jnp.asarray(0)),
    )
    return jnp.where(a == 0, -jnp.inf, jnp.where(is_solved, solution, t))


def _slope_in_z(tangent: Array, t: Array, z: Array, a: Array) -> Array:
    return tangent * jnp.exp(-(z**2 + math.log(2 * math.pi)) / 2 - _log_gamma_density(t, a))


def _slope_in_a(tangent: Array, t: Array, _: Array, a: Array) -> Array:
    is_wide = a > _WIDE
    x = jnp.where(is_wide, 1.0, jnp.maximum(jnp.exp(t), jnp.finfo(t.dtype).tiny))
    slope = lax.random_gamma_grad(jnp.where(is_wide, 1.0, a), x) / x  # pyright: ignore
    return tangent * jnp.where(is_wide, 1 / a, slope)


log_gamma.defjvps(_slope_in_z, _slope_in_a)


def _least_count(is_enough: Callable[[Array], Array], guess: Array, most: Array) -> Array:
    """The least count in [0, most] that is enough: strides that double, and then bisection."""

    def narrow(state: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        short, enough, probe, stride = state
        is_open, passes = enough - short > 1, is_enough(probe)
        short = jnp.where(is_open & ~passes, probe, short)
        enough = jnp.where(is_open & passes, probe, enough)
        middle = jnp.floor((short + enough) / 2)
        probe = jnp.where(
            passes, jnp.maximum(probe - stride, middle), jnp.minimum(probe + stride, middle)
        )
        return short, enough, jnp.maximum(probe, 0), 2 * stride

    first = jnp.maximum(jnp.minimum(jnp.nan_to_num(guess), most - 1), 0)
    state = (jnp.full_like(first, -1), jnp.broadcast_to(most, first.shape), first, jnp.asarray(1.0))
    return lax.while_loop(lambda state: (state[1] - state[0] > 1).any(), narrow, state)[1]


def _count_near(z: Array, mean: Array, p: Any) -> Array:
    """Of a binomial law, or with p = 0 of Poisson's."""
    return jnp.round(mean + jnp.sqrt(mean * (1 - p)) * z + (1 - 2 * p) * (z**2 - 1) / 6)


def rough_count(z: Array, mean: Array, p: Any = 0, most: Any = 2.0**62) -> Array:
    """It takes every count from 0 to the most, and the usual ones about as often as the law."""
    z, mean, p, most = lax.stop_gradient((z, mean.astype(float), p, most))
    count = mean + jnp.sqrt(mean * (1 - p)) * z + z * abs(z) / 6
    return jnp.where(mean > 0, jnp.clip(jnp.round(count), 0, most), 0)


def wide_poisson(z: Array, rate: Array) -> Array:
    """From a rate of 1000 on, the probabilities are right to about six digits."""
    root = jnp.sqrt(rate.astype(float))
    terms = (
        (2 + z**2) / 6 - (2 * z + z**3) / (72 * root) + (3 * z**4 + 7 * z**2 - 16) / (810 * rate)
    )
    return jnp.floor(rate + root * z + terms)


def wide_binomial(z: Array, count: Array, p: Array) -> Array:
    return _count_near(z, count.astype(float) * p, p.astype(float))


def poisson(z: Array, rate: Array) -> Array:
    z, rate = lax.stop_gradient((z, rate.astype(float)))
    is_narrow, tail = (rate >= 0) & (rate <= _WIDE), uniform(-jnp.abs(z))
    mean = jnp.where(is_narrow, rate, 0.0)

    def is_enough(k: Array) -> Array:
        return jnp.where(z < 0, lax.igammac(k + 1, mean) >= tail, lax.igamma(k + 1, mean) <= tail)

    exact = _least_count(is_enough, _count_near(z, mean, 0), jnp.asarray(2 * _WIDE))
    return jnp.where(is_narrow, exact, jnp.where(rate > 0, _count_near(z, rate, 0), -1))


def binomial(z: Array, count: Array, p: Array) -> Array:
    """For p ≤ 1/2. Where the count is not a finite number, JAX overwrites the result."""
    z, count, p = lax.stop_gradient((z, count.astype(float), p.astype(float)))
    is_narrow = (count >= 0) & (count * p * (1 - p) <= _WIDE)
    trials = jnp.where(is_narrow, jnp.minimum(count, _MOST_TRIALS), 0)
    chance = jnp.where(is_narrow & (count > _MOST_TRIALS), count * p / _MOST_TRIALS, p)
    is_low, tail = z < 0, uniform(-jnp.abs(z))

    def is_enough(k: Array) -> Array:
        failures = jnp.maximum(trials - k, 1)
        mass = lax.betainc(  # at or below k in the low half, and above k in the high half
            jnp.where(is_low, failures, k + 1),
            jnp.where(is_low, k + 1, failures),
            jnp.where(is_low, 1 - chance, chance),
        )
        return jnp.where(is_low, mass >= tail, mass <= tail)

    exact = _least_count(is_enough, _count_near(z, trials * chance, chance), trials)
    return jnp.where(is_narrow, exact, _count_near(z, count * p, p))
