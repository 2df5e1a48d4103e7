"""The proof of Lemma A.8, step by step."""

import math
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from .._claims import Bound, Inequality, chain
from ._descent_notation import Training, cover_log, entries, sign_vectors, square
from ._lemma_a8 import LemmaA8
from ._notation import decades, e, ell, inner, is_wide, ln, log_cost, norm, sqrt, unit_ball
from ._proof import Proof

_M, _D, _N, _DRAWN = 3, 2, 3, 32


class LemmaA8Proof(Proof):
    """Lemma A.8. Rademacher's bound for linear predictors, whose range Lemma A.6 limits.

    `m` and `d` are for the arithmetic. The other steps have three units and three examples, and
    two matrices V stand for the ball wherever the loss is applied. Those examples are the atoms of
    the population, from which 32 are drawn.
    """

    proves: ClassVar = (LemmaA8,)
    untestable: ClassVar = ("negating the loss class gives the reverse inequality",)

    m: float = decades(1, 1e12)
    d: float = decades(1, 1e4)
    rho: float = decades(1e-3, 1e3)
    R_V: float = decades(1, 1e3)
    delta: float = decades(0.01, 0.16)
    W_0: Array = entries(_M, _D, limit=4)
    move: Array = unit_ball(2, _M, _D)
    x: Array = entries(_N, _D)
    y: Array = entries(_N)

    def bound(self) -> Bound:
        return Bound(None, failure_probability=6 * self.delta, hypotheses=is_wide(self.m, self.d))

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        rho, R_V, W_0, L = self.rho, self.R_V, self.W_0, ln(1 / self.delta)
        on = Training.of(jnp.array([1.0, 1.0, -1.0]), rho, self.x, self.y)
        V, features, epsilon = W_0 + R_V * self.move, on.grad_g(W_0), sign_vectors(_N)
        summed = jnp.tensordot(epsilon, features, 1)  # Σ εₖ∇f(xₖ; W₀), for each choice of signs
        reach = R_V * norm(summed, axis=(1, 2))
        margins = jax.vmap(on.g, (None, 0))(W_0, V)
        losses = ell(margins)

        drawn = jax.random.randint(key, (_DRAWN,), 0, _N)
        gap = jnp.max(losses.mean(axis=1) - losses[:, drawn].mean(axis=1))
        amplitude = 2 * abs(margins).max()
        return {
            "the complexity": chain((epsilon @ losses.T).max(axis=1).mean())
            .le((epsilon @ margins.T).max(axis=1).mean(), "contraction, as ℓ is 1-Lipschitz")
            .le(jnp.mean(inner(summed, W_0) + reach), "the supremum over the ball")
            .eq(reach.mean(), "the signs have mean 0")
            .le(R_V * sqrt(square(features).sum()), "Jensen")
            .le(rho * R_V * math.sqrt(_N), "‖∇f‖ ≤ ρ"),
            "the losses vary no more than f": Inequality(abs(losses - ell(0.0)), abs(margins)),
            "the gap": chain(gap).le(
                2 * rho * R_V / math.sqrt(_DRAWN) + 3 * amplitude * sqrt(L / (2 * _DRAWN)),
                "the Rademacher bound",
                failure_probability=2 * self.delta,
            ),
        } | self._arithmetic()

    def _arithmetic(self) -> dict[str, Any]:
        """In units of ρR_V/√n. Probabilities are logarithms of multiples of δ₀."""
        m, d = jnp.round(self.m), jnp.round(self.d)
        points = d * ln(m * d**2)
        L = points + ln(1 / self.delta)  # ln(1/δ₀)
        log = ln(e * m * d) + L
        return {
            "Lemma A.6(2) costs no more": Inequality(
                log_cost(d * ln(m * d**1.5), 3), log_cost(points, 3)
            ),
            "the total cost": Inequality(ln(3) + log_cost(points, 1), ln(6) + points),
            "the sum": chain(2 + 3 * 36 * log * sqrt(L / 2))
            .le(80 * log**1.5, "rounding up to 80")
            .le(80 * cover_log(m, d, self.delta) ** 1.5, "δ₀ = δ/(md²)^d"),
        }


PROOFS = [LemmaA8Proof()]
