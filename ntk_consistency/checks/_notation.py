"""The paper's notation on small plain arrays, for stating its proofs.

A matrix has one row for each unit. `x` is one input, or one input in each row.
"""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import gammaln, xlog1py, xlogy

from .._claims import Inequality, Range, every
from ..sets import Ball, Box

e = math.e
ln, sqrt, exp = jnp.log, jnp.sqrt, jnp.exp


def decades(low: float, high: float) -> Any:
    """A field that takes every value between two positive limits."""
    return every(Range(low, high, log=True))


def between(low: float, high: float) -> Any:
    return every(Range(float(low), float(high)))


def weights(*shape: int) -> Any:
    """A field for every array of plausible Gaussians. A step that draws nothing is faster."""
    return every(Box(-4.0, 4.0, shape=shape))


def unit_ball(*shape: int) -> Any:
    return every(Ball(1.0, shape=shape))


def phi(r: Any) -> Array:
    """The sigmoid φ."""
    return 1 / (1 + exp(-r))


def ell(r: Any) -> Array:
    """The logistic loss ℓ."""
    return jnp.logaddexp(0.0, -r)


def relu(r: Any) -> Array:
    return jnp.maximum(r, 0.0)


def norm(v: Any, axis: int | tuple[int, ...] | None = None) -> Array:
    """The Euclidean or Frobenius norm."""
    return sqrt(jnp.sum(v * v, axis=axis))


def inner(A: Any, B: Any) -> Array:
    """⟨A, B⟩ of matrices, for each leading index."""
    return jnp.sum(A * B, axis=(-2, -1))


def gates(x: Any, W: Any) -> Array:
    """1[wⱼ·x ≥ 0], with the units on the last axis."""
    return jnp.where(x @ W.T >= 0, 1.0, 0.0)


def f(x: Any, W: Any, a: Any, rho: Any) -> Array:
    """The network's output f(x; W)."""
    return rho / math.sqrt(len(W)) * relu(x @ W.T) @ a


def grad_f(x: Any, W: Any, a: Any, rho: Any) -> Array:
    """∇f(x; W), a matrix for each input."""
    return rho / math.sqrt(len(W)) * (a * gates(x, W))[..., None] * x[..., None, :]


def risk(logits: Any, p: Any, mass: Any) -> Array:
    """The logistic risk on atoms, where p = Pr[y = +1 | x]."""
    return jnp.sum(mass * (p * ell(logits) + (1 - p) * ell(-logits)), axis=-1)


def signs(g: Any) -> Array:
    """±1, with sgn 0 = +1. Gaussians give fair signs."""
    return jnp.where(g >= 0, 1.0, -1.0)


def in_ball(g: Any, radius: Any = 1.0, axis: int | tuple[int, ...] | None = None) -> Array:
    """The nearest point of the ball about 0."""
    length = sqrt(jnp.sum(g * g, axis=axis, keepdims=True))
    return g * radius / jnp.maximum(length, radius)


def normals(key: Array, *shapes: tuple[int, ...]) -> list[Array]:
    """Independent Gaussian arrays, from one call of the sampler, which is slow to compile."""
    sizes = [math.prod(shape) for shape in shapes]
    flat = jax.random.normal(key, (sum(sizes),))
    starts = [sum(sizes[:i]) for i in range(len(sizes))]
    return [flat[i : i + n].reshape(s) for i, n, s in zip(starts, sizes, shapes, strict=True)]


def first(count: Any, size: int) -> Array:
    """A mask of the first `count` entries, so that a size can vary in one compiled program."""
    return jnp.where(np.arange(size) < count, 1.0, 0.0)


def integral(g: Callable[[Array], Array], low: Any, high: Any, panels: int = 1) -> Array:
    """∫ g, by Gauss and Legendre's rule with 16 nodes on each panel."""
    nodes, weights = np.polynomial.legendre.leggauss(16)
    shares = (np.arange(panels)[:, None] + (nodes + 1) / 2).ravel() / panels
    return (high - low) / (2 * panels) * (g(low + (high - low) * shares) @ np.tile(weights, panels))


def log_binomial(k: Any, m: Any, p: Any) -> Array:
    """ln Pr[Binomial(m, p) = k]."""
    ways = gammaln(m + 1) - gammaln(k + 1) - gammaln(m - k + 1)
    return ways + xlogy(k, p) + xlog1py(m - k, -p)


def rarely_exceeds(m: Any, p: Any, limit: Any, log_chance: Any, given: Any = True) -> Inequality:
    """ln Pr[Binomial(m, p) > limit] ≤ log_chance, for a limit above the mean.

    The tail lies between its first term and exp(−m·KL), and is 0 unless limit < m and p > 0.
    """
    k = jnp.minimum(jnp.floor(limit) + 1, m)
    divergence = k * ln(k / (m * p)) + xlog1py(m - k, -k / m) - xlog1py(m - k, -p)
    is_possible = (limit < m) & (p > 0)
    return Inequality(
        log_binomial(k, m, p), log_chance, lhs_upper=-divergence, given=is_possible & given
    )


def is_wide(m: float, d: float) -> dict[str, bool]:
    """The paper's standing hypothesis, for sizes that a proof rounds."""
    return {"m ≥ ln(edm)": round(m) >= 1 + math.log(round(d) * round(m))}


def log_cover(m: Any, d: Any, *, whole: bool = False) -> Array:
    """ln of the size of Lemma A.3's grid at ε = 1/(md): as printed, or with whole sides."""
    side = sqrt(d) * m * d
    return d * ln(jnp.ceil(side) if whole else side)


def log_cost(points: Any, each: int) -> Array:
    """ln(1 + each·N), from ln N: the multiple of δ that one event and a grid of N points cost."""
    return jnp.logaddexp(0.0, math.log(each) + points)


def cost_of_moving(m: Any, d: Any, rho: Any, R_V: Any, L: Any) -> Array:
    """Lemma A.3's last term, for the move from an input to the grid. L = ln(1/δ)."""
    return 11 * R_V * rho * ((ln(e * d * m) + L) / m) ** (1 / 4)


def spectral_norm(W: Any) -> Array:
    """‖W‖₂, for a matrix with two columns."""
    (a, b), (_, c) = W.T @ W
    return sqrt((a + c) / 2 + sqrt((a - c) ** 2 / 4 + b**2))
