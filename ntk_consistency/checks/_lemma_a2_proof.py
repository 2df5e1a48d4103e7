"""The proof of Lemma A.2, step by step."""

import math
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import erf, gammaln

from .._claims import Bound, Inequality, chain
from ._lemma_a2 import LemmaA2Part1, LemmaA2Part2, LemmaA2Part3, LemmaA2Part4
from ._notation import (
    between,
    decades,
    exp,
    first,
    ln,
    log_binomial,
    norm,
    normals,
    rarely_exceeds,
    relu,
    sqrt,
    weights,
)
from ._proof import Proof

_LARGEST = 64
_LARGEST_MATRIX = 4


class LemmaA2Part1Proof(Proof):
    """Lemma A.2(1). The count is binomial, and a Chernoff bound limits it.

    The repair asks x ≠ 0, and uses Bernstein's inequality.
    """

    proves: ClassVar = (LemmaA2Part1,)
    false_steps: ClassVar = ("rotational invariance", "Chernoff")

    m: float = decades(1, 1e9)
    tau: float = decades(1e-12, 100)
    x_norm: float = between(0, 10)
    delta: float = decades(1e-30, 0.33)
    repaired: bool = False

    def bound(self) -> Bound:
        hypotheses = {"x ≠ 0": self.x_norm > 0} if self.repaired else {}
        return Bound(None, failure_probability=3 * self.delta, hypotheses=hypotheses)

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        m, tau, L = jnp.round(self.m), self.tau, ln(1 / self.delta)
        p = _chance_within(tau, deviation=1.0)

        def limit(mean: Array) -> Array:
            return mean + (sqrt(2 * mean * L) + 2 * L / 3 if self.repaired else sqrt(8 * mean * L))

        return {
            "one row": chain(_chance_within(tau * self.x_norm, deviation=self.x_norm))
            .eq(p, "rotational invariance")
            .le(2 * tau / math.sqrt(2 * math.pi), "the density is greatest at 0")
            .le(tau, "2 ≤ √(2π)"),
            "Chernoff": rarely_exceeds(m, p, limit(m * p), ln(3 * self.delta)),
            "the limit grows with the mean": Inequality(limit(m * p), limit(m * tau)),
        }


def _chance_within(limit: Any, *, deviation: Any) -> Array:
    """Pr[|g| ≤ limit], for a centred Gaussian g."""
    return jnp.where(deviation > 0, erf(limit / (math.sqrt(2) * deviation)), 1.0)


class LemmaA2Part2Proof(Proof):
    """Lemma A.2(2). It is a theorem of Davidson and Szarek."""

    proves: ClassVar = (LemmaA2Part2,)

    m: float = between(1, _LARGEST_MATRIX)
    d: float = between(1, _LARGEST_MATRIX)
    delta: float = decades(0.01, 0.99)

    def bound(self) -> Bound:
        return Bound(None, failure_probability=self.delta)

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        m, d, delta = jnp.round(self.m), jnp.round(self.d), self.delta
        (W,) = normals(key, (_LARGEST_MATRIX, _LARGEST_MATRIX))
        W = W * jnp.outer(first(m, _LARGEST_MATRIX), first(d, _LARGEST_MATRIX))
        limit = sqrt(m) + sqrt(d) + sqrt(2 * ln(1 / delta))
        return {
            "the spectral norm": chain(jnp.linalg.norm(W, 2)).le(
                limit, "Davidson and Szarek", failure_probability=delta
            )
        }


class LemmaA2Part3Proof(Proof):
    """Lemma A.2(3). Two moments of ‖relu(Wx)‖² bracket the mean, and the norm is Lipschitz in W."""

    proves: ClassVar = (LemmaA2Part3,)

    m: float = decades(1, _LARGEST)
    x_norm: float = decades(1e-3, 1e3)
    angle: float = between(0, 2 * math.pi)
    u: float = decades(1e-9, 1e9)
    A: Array = weights(2, 2)
    B: Array = weights(2, 2)
    delta: float = decades(0.01, 0.49)

    def bound(self) -> Bound:
        return Bound(None, failure_probability=2 * self.delta)

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        m, length, delta = jnp.round(self.m), self.x_norm, self.delta
        x = length * jnp.stack([jnp.cos(self.angle), jnp.sin(self.angle)])
        (products,) = normals(key, (_LARGEST,))  # Wx/‖x‖
        A, B = self.A, self.B
        mean, second, fourth = _moments(m)
        variance = 4 * fourth / m**2 - 4 * second / m + 1  # E(u − 1)², for u = 2‖relu(Wx̃)‖²/m
        deviation = length * (norm(relu(products) * first(m, _LARGEST)) - mean)
        width = length * sqrt(2 * ln(1 / delta))
        u = self.u
        close: dict[str, Any] = {"rtol": 1e-9, "atol": 1e-12}
        return {
            "one row": self._one_row(x),
            "the mean from above": chain(length * mean)
            .le(length * sqrt(second), "Jensen")
            .eq(length * sqrt(m / 2), "summing the rows", **close),
            "a parabola under the root": Inequality(1 + (u - 1) / 2 - (u - 1) ** 2 / 2, sqrt(u)),
            "the mean from below": chain(mean * sqrt(2 / m))
            .ge(1 + (2 * second / m - 1) / 2 - variance / 2, "the parabola's mean")
            .eq(1 - variance / 2, "the linear term has mean 0", **close)
            .eq(3 / 2 - m * (m - 1) / (2 * m**2) - 6 * m / (2 * m**2), "the fourth moment", **close)
            .eq(1 - 5 / (2 * m), "collecting terms")
            .eq((sqrt(m / 2) - 5 / sqrt(8 * m)) / sqrt(m / 2), "the lemma's form"),
            "a Lipschitz function of W": chain(norm(relu(A @ x)) - norm(relu(B @ x)))
            .le(norm(relu(A @ x) - relu(B @ x)), "the triangle inequality")
            .le(norm(A @ x - B @ x), "the ReLU is 1-Lipschitz")
            .le(norm(A - B) * norm(x), "Cauchy–Schwarz"),
            "upwards": chain(deviation).le(width, "concentration above", failure_probability=delta),
            "downwards": chain(deviation).ge(
                -width, "concentration below", failure_probability=delta
            ),
        }

    def _one_row(self, x: Array) -> Any:
        """A symmetric rule that is exact for t² is exact for relu(t)² too."""
        nodes, mass = np.polynomial.hermite_e.hermegauss(3)
        mass = mass / mass.sum()
        products = nodes[:, None] * x[0] + nodes * x[1]
        return (
            chain(mass @ relu(products) ** 2 @ mass)
            .eq(x @ x * (mass @ relu(nodes) ** 2), "rotational invariance")
            .eq(x @ x * (mass @ nodes**2) / 2, "symmetry")
            .eq(x @ x / 2, "a variance of 1")
        )


def _mean_chi(k: Any) -> Array:
    return math.sqrt(2) * exp(gammaln((k + 1) / 2) - gammaln(k / 2))


def _moments(m: Array) -> tuple[Array, Array, Array]:
    """Of ‖relu(Wx)‖ at ‖x‖ = 1, to the powers 1, 2 and 4. With k open gates it is a χ variable."""
    k = np.arange(1.0, _LARGEST + 1)
    mass = first(m, _LARGEST) * exp(log_binomial(jnp.minimum(k, m), m, 0.5))
    return mass @ _mean_chi(k), mass @ k, mass @ (k * (k + 2))


def mean_relu_norm(m: Array) -> Array:
    """E‖relu(Wx)‖ at ‖x‖ = 1, for up to 64 rows."""
    return _moments(m)[0]


class LemmaA2Part4Proof(Proof):
    """Lemma A.2(4). The norm is 1-Lipschitz, so it concentrates about its mean."""

    proves: ClassVar = (LemmaA2Part4,)

    d: float = decades(1, _LARGEST)
    delta: float = decades(0.01, 0.99)

    def bound(self) -> Bound:
        return Bound(None, failure_probability=self.delta)

    def draw(self, key: Array, bound: None) -> Any:
        d, delta = jnp.round(self.d), self.delta
        (w,) = normals(key, (_LARGEST,))
        width = sqrt(2 * ln(1 / delta))
        return (
            chain(norm(w * first(d, _LARGEST)))
            .le(_mean_chi(d) + width, "Gaussian concentration", failure_probability=delta)
            .le(sqrt(d) + width, "Jensen")
        )


PROOFS = [LemmaA2Part1Proof(), LemmaA2Part2Proof(), LemmaA2Part3Proof(), LemmaA2Part4Proof()]
