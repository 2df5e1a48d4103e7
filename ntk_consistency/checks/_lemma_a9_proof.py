"""The proof of Lemma A.9, step by step."""

from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from .._claims import chain
from ._descent_notation import Training, ell_prime, entries, square
from ._lemma_a9 import LemmaA9
from ._notation import decades, ell, gates, inner
from ._proof import Proof

_M, _D, _N = 4, 2, 3


class LemmaA9Proof(Proof):
    """The proof of Lemma A.9, for one step from any Wᵢ, on any sample.

    It says that ‖∇f‖² ≤ 1. `repaired=True` has ρ², which is what its later steps use.
    """

    rho: float = decades(1e-2, 1e2)
    eta: float = decades(1e-4, 1e4)
    W: Array = entries(_M, _D, limit=3)
    a: Array = entries(_M)
    x: Array = entries(_N, _D)
    y: Array = entries(_N)
    repaired: bool = False

    proves: ClassVar = (LemmaA9,)
    false_steps: ClassVar = ("the norm of ∇f",)

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        rho, eta, W = self.rho, self.eta, self.W
        on = Training.of(self.a, rho, self.x, self.y)
        grad_R, grad_g = on.gradient(W), on.grad_g(W)
        W_next = W - eta * grad_R
        g, g_next = on.g(W, W), on.g(W, W_next)
        slope = ell_prime(g)[:, None, None] * grad_g
        rows = (on.a * gates(on.x, W))[:, :, None] * on.x[:, None, :]

        move = W_next - W
        linear = ell(g) - eta * inner(slope, grad_R)
        curvature = rho**2 * eta**2 / 8 * square(grad_R)
        R, factor = on.risk(W, W), eta * (1 - rho**2 * eta / 8)
        return {
            "features": chain(square(grad_g))
            .eq(rho**2 * jnp.sum(rows**2, axis=(1, 2)) / _M, "∇f, row by row")
            .le(rho**2 if self.repaired else 1.0, "the norm of ∇f"),
            "one example": chain(ell(g_next))
            .le(ell(g) + ell_prime(g) * (g_next - g) + (g_next - g) ** 2 / 8, "ℓ is ¼-smooth")
            .eq(ell(g) + inner(slope, move) + inner(grad_g, move) ** 2 / 8, "g⁽ⁱ⁾ is linear")
            .eq(linear + inner(grad_g, eta * grad_R) ** 2 / 8, "the step of descent")
            .le(linear + curvature, "Cauchy-Schwarz"),
            "all examples": chain(on.risk(W, W_next))
            .le(R - eta / _N * inner(slope, grad_R).sum() + curvature, "averaging")
            .eq(R - factor * square(grad_R), "the slopes average to ∇R̂"),
            "no rise": chain(factor, given=eta <= 8 / rho**2).ge(0.0, "η ≤ 8/ρ²"),
            "a sure fall": chain(factor, given=eta <= 4 / rho**2).ge(eta / 2, "η ≤ 4/ρ²"),
        }


PROOFS = [LemmaA9Proof()]
