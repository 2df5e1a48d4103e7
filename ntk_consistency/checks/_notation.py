"""The paper's notation on small plain arrays, for stating its proofs.

A matrix has one row for each unit. `x` is one input, or one input in each row.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from .._claims import Range, every

e = math.e
ln, sqrt, exp = jnp.log, jnp.sqrt, jnp.exp


def decades(low: float, high: float) -> Any:
    """A field that takes every value between two positive limits."""
    return every(Range(low, high, log=True))


def between(low: float, high: float) -> Any:
    return every(Range(float(low), float(high)))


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
