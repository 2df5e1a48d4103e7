"""The proof of Theorems A.13 and 1.1, step by step."""

from collections.abc import Callable
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from .._claims import Inequality, chain
from ._descent_notation import cover_log, tau, tau_0, tau_n
from ._notation import between, decades, e, exp, ln, sqrt
from ._proof import Proof
from ._theorem_a13 import TheoremA13


class TheoremA13Proof(Proof):
    """Theorem A.13. Lemma 2.2, with the Ū of Lemma A.11 for Z. Theorem 1.1 is its Õ form.

    Each risk is any share of the most that its cited bound allows. Lemma 2.2 is read with δ/n for
    its first event alone, as τ₁ and 19δ imply. The repair gives Theorem 1.1's τ₀ its d and R.
    """

    proves: ClassVar = (TheoremA13,)
    false_steps: ClassVar = ("Õ of τ₀, in d", "Õ of τ₀, in R")

    m: float = decades(1, 1e12)
    n: float = decades(1, 1e12)
    d: float = decades(1, 1e4)
    rho: float = decades(1e-6, 1e3)
    sup_U: float = decades(1e-3, 1e3)
    delta: float = decades(1e-12, 0.04)
    epsilon_gd: float = decades(1e-9, 0.125)
    any_tau_0: float = decades(1e-6, 10)
    any_tau_1: float = decades(1e-6, 2)
    R_infinity: float = decades(1e-6, 10)
    bayes_share: float = between(0, 1)
    sampled_share: float = between(0, 1)
    empirical_share: float = between(0, 1)
    repaired: bool = False

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        m, n, d = jnp.round(self.m), jnp.round(self.n), jnp.round(self.d)
        R = jnp.maximum(jnp.maximum(4, self.rho), self.sup_U)
        return self._invocation(m, n, d, R) | self._growth(m, n, d, R)

    def _invocation(self, m: Array, n: Array, d: Array, R: Array) -> dict[str, Any]:
        rho, delta, epsilon, R_infinity = self.rho, self.delta, self.epsilon_gd, self.R_infinity
        eta, t, R_Z, gap = 4 / rho**2, 1 / (8 * epsilon), R / rho, tau_n(m, n, d, delta)
        tau_0, tau_1, bayes = self.any_tau_0, self.any_tau_1, self.bayes_share * R_infinity
        R_0 = self.sampled_share * exp(tau_0) * R_infinity
        hat_R_0 = self.empirical_share * (R_0 + R * gap)
        B = 3 * R / rho + 4 * e / rho * sqrt(t) * sqrt(exp(tau_0) * R_infinity + R * gap)
        lemma = exp(tau_1) * (R_0 + (B + R_Z) * rho * gap)
        lemma += exp(3 * tau_1 / 4) * (rho * R_Z) ** 2 * epsilon
        return {
            "R_Z is large enough": Inequality(jnp.stack([1.0, eta * rho, self.sup_U / rho]), R_Z),
            "t is large enough": Inequality(1 / (2 * eta * rho**2 * epsilon), t),
            "Lemma 2.2 costs 19δ": Inequality(3 * n * (delta / n) + 16 * delta, 19 * delta),
            "Lemma 2.2 at δ/n gives τ₁/4": chain(4 * tau(m, d, rho, B, delta / n)).eq(
                _tau_1(m, n, d, rho, B, delta)
            ),
            "its radius is at most B": Inequality(3 * R_Z + 2 * e * sqrt(eta * t * hat_R_0), B),
            "the risk": chain(lemma - bayes)
            .le(
                exp(tau_1) * (R_0 + (rho * R_Z) ** 2 * epsilon + (rho * B + rho * R_Z) * gap)
                - bayes,
                "τ = τ₁/4",
            )
            .le(
                (exp(tau_1 + tau_0) - 1) * R_infinity
                + (R_infinity - bayes)
                + exp(tau_1) * (R**2 * epsilon + (rho * B + R) * gap),
                "Lemma A.11, and the divergence",
            ),
        }

    def _growth(self, m: Array, n: Array, d: Array, R: Array) -> dict[str, Any]:
        """Õ hides only constants and logarithms, so the powers of each parameter must agree."""
        rho, delta, L = self.rho, self.delta, ln(1 / self.delta)

        def refined(d: Any, R: Any) -> Array:
            return jnp.add(*tau_0(m, d, rho, R, delta))

        def simple(d: Any, R: Any) -> Array:
            sampling = sqrt(d * L) / m ** (1 / 4)
            return rho * d * L + R * sampling if self.repaired else rho * L + sampling

        return {
            "Õ of τₙ, in d": _no_faster(lambda d: tau_n(m, n, d, delta), lambda d: (d * L) ** 1.5),
            "Õ of τ₁, in d": _no_faster(
                lambda d: _tau_1(m, n, d, rho, R / rho, delta), lambda d: sqrt(d * L)
            ),
            "Õ of τ₀, in d": _no_faster(lambda d: refined(d, R), lambda d: simple(d, R)),
            "Õ of τ₀, in R": _no_faster(lambda R: refined(d, R), lambda R: simple(d, R)),
        }


def _tau_1(m: Any, n: Any, d: Any, rho: Any, B: Any, delta: Any) -> Array:
    return 100 * rho * B ** (4 / 3) * sqrt(cover_log(m, d, delta) + d * ln(n)) / m ** (1 / 6)


def _no_faster(g: Callable[[float], Array], h: Callable[[float], Array]) -> Inequality:
    """The powers of growth from 10⁴⁰ to 10⁸⁰, to which a logarithm adds under 0.008."""
    powers = (ln(each(1e80) / each(1e40)) / ln(1e40) for each in (g, h))
    return Inequality(*powers, atol=0.02)


PROOFS = [TheoremA13Proof()]
