"""The notation that the proofs about descent and generalization add to `_notation`."""

import itertools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._claims import every
from ..sets import Box
from ._notation import e, ell, grad_f, in_ball, inner, ln, phi, signs, sqrt


def entries(*shape: int, limit: float = 1.0) -> Any:
    """A field that takes every array of this shape, with entries up to ±limit."""
    return every(Box(-limit, limit, shape=shape))


def ell_prime(r: Any) -> Array:
    return -phi(-r)


def square(A: Any) -> Array:
    """‖A‖² of a matrix, for each leading index."""
    return inner(A, A)


def sign_vectors(n: int) -> np.ndarray:
    """All 2ⁿ of them, so that a mean over fair signs is an exact sum."""
    return np.array(list(itertools.product((1.0, -1.0), repeat=n)))


def cover_log(m: Any, d: Any, delta: Any) -> Array:
    """d·ln(em²d³/δ)."""
    return d * (2 * ln(m) + ln(e * d**3 / delta))


def tau_n(m: Any, n: Any, d: Any, delta: Any) -> Array:
    """The generalization error τₙ."""
    return 80 * cover_log(m, d, delta) ** 1.5 / sqrt(n)


def tau_0(m: Any, d: Any, rho: Any, R: Any, delta: Any) -> tuple[Array, Array]:
    """The two terms of the sampling error τ₀."""
    return 6 * rho * d * ln(e * m * d**2 / delta), 20 * R * sqrt(cover_log(m, d, delta)) / m**0.25


def tau(m: Any, d: Any, rho: Any, B: Any, delta: Any) -> Array:
    """Lemma 2.2's linearization error τ."""
    return 25 * rho * B ** (4 / 3) * sqrt(cover_log(m, d, delta)) / m ** (1 / 6)


class Training(NamedTuple):
    """A network's signs and temperature, with a sample."""

    a: Array
    rho: Any
    x: Array
    y: Array

    @classmethod
    def of(cls, a: Array, rho: Any, x: Array, y: Array) -> "Training":
        """From arrays of any real numbers."""
        return cls(signs(a), rho, in_ball(x, axis=-1), signs(y))

    def grad_g(self, W: Array) -> Array:
        """yₖ∇f(xₖ; W), for each example."""
        return self.y[:, None, None] * grad_f(self.x, W, self.a, self.rho)

    def g(self, W: Array, V: Array) -> Array:
        """The margins of V, with the features of W."""
        return inner(self.grad_g(W), V)

    def risk(self, W: Array, V: Array) -> Array:
        """R̂⁽ⁱ⁾(V), where Wᵢ = W."""
        return ell(self.g(W, V)).mean()

    def gradient(self, W: Array) -> Array:
        """∇R̂(W)."""
        return jax.grad(self.risk, argnums=1)(W, W)

    def descend(self, W_0: Array, eta: Any, t: int) -> Array:
        """W₀, …, Wₜ."""
        _, W = jax.lax.scan(lambda W, _: (W - eta * self.gradient(W), W), W_0, length=t + 1)
        return jnp.asarray(W)
