"""The proof of Lemma A.12, step by step."""

from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array
from jax.scipy.special import xlogy

from .._claims import chain
from ._lemma_a12 import LemmaA12
from ._notation import between, decades, ell, ln, risk
from ._proof import Proof


class LemmaA12Proof(Proof):
    """The proof of Lemma A.12, on two inputs: one in Lusin's set S, and one outside.

    Outside, g is `g_share` of |f₁|, and the mass is `mass_share` of the most allowed. Ū∞ misses g
    by `miss`·τ. The proof twice has the wrong sign inside ℓ, which `repaired=True` turns.
    """

    epsilon: float = decades(1e-6, 10)
    p_inside: float = between(0, 1)
    p_outside: float = between(0, 1)
    g_share: float = between(-1, 1)
    mass_share: float = between(0, 1)
    miss: float = between(-1, 1)
    r: float = between(-30, 30)
    repaired: bool = False

    proves: ClassVar = (LemmaA12,)
    false_steps: ClassVar = ("g = f₁ on S", "the worse label")
    untestable: ClassVar = (
        "p₁ and f₁ are measurable",
        "Lusin's theorem gives g and S, though with sup|g| ≤ sup|f₁| and not |g| ≤ |f₁|",
        "g is uniformly continuous",
        "universal approximation gives Ū∞",
    )

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        tau = jnp.minimum(self.epsilon / 4, 1 / 2)
        p = jnp.array([self.p_inside, self.p_outside])
        p_1 = jnp.maximum(tau, jnp.minimum(1 - tau, p))
        f_1 = ln(p_1 / (1 - p_1))
        g = jnp.array([f_1[0], self.g_share * abs(f_1[1])])
        outside = self.mass_share * tau / (ell(0.0) + abs(f_1).max())
        mass = jnp.array([1 - outside, outside])

        bayes = -mass @ (xlogy(p, p) + xlogy(1 - p, 1 - p))
        R_1, R_g, R_U = (risk(h, p, mass) for h in (f_1, g, g + self.miss * tau))
        clamped = jnp.where(p <= tau, _kl(p, tau), 0) + jnp.where(p > 1 - tau, _kl(p, 1 - tau), 0)
        s = 1 if self.repaired else -1
        return {
            "the best logit": chain(risk(self.r, p, mass)).ge(bayes, "f̄ is the logit of p"),
            "clamping": chain(R_1 - bayes)
            .eq(mass @ _kl(p, p_1), "the excess risk is a KL")
            .eq(mass @ clamped, "p₁ = p in between")
            .le(tau / (1 - tau), "ln u ≤ u − 1")
            .le(2 * tau, "τ ≤ ½"),
            "Lusin": chain(R_g - R_1)
            .le(outside * (p[1] * ell(s * g[1]) + (1 - p[1]) * ell(-s * g[1])), "g = f₁ on S")
            .le(outside * ell(-s * abs(g[1])), "the worse label")
            .le(outside * (ell(0.0) + abs(g).max()), "ℓ grows with slope at most 1")
            .le(tau, "the mass outside S"),
            "approximation": chain(R_U - R_g).le(tau, "ℓ is 1-Lipschitz"),
            "together": chain(R_U - bayes)
            .le(tau + tau + 2 * tau, "the three pieces")
            .le(self.epsilon, "the choice of τ"),
        }


def _kl(p: Array, q: Array) -> Array:
    return xlogy(p, p / q) + xlogy(1 - p, (1 - p) / (1 - q))


PROOFS = [LemmaA12Proof()]
