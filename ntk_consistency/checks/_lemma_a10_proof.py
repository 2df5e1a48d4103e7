"""The proof of Lemma A.10, step by step."""

from typing import Any, ClassVar

import jax
from jax import Array

from .._claims import chain
from ._descent_notation import Training, ell_prime, entries, square
from ._lemma_a10 import LemmaA10
from ._notation import decades, ell, f, inner
from ._proof import Proof

_M, _D, _N, _T = 4, 2, 3, 3


class LemmaA10Proof(Proof):
    """The proof of Lemma A.10, from any W₀, on any sample, for any Z of about the size `scale`.

    `step` is ηρ², which the lemma limits to 4.
    """

    rho: float = decades(1e-2, 1e2)
    step: float = decades(1e-3, 4)
    scale: float = decades(1e-2, 1e2)
    W_0: Array = entries(_M, _D, limit=3)
    Z: Array = entries(_M, _D)
    a: Array = entries(_M)
    x: Array = entries(_N, _D)
    y: Array = entries(_N)

    proves: ClassVar = (LemmaA10,)

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        W_0, Z, eta = self.W_0, self.scale * self.Z, self.step / self.rho**2
        on = Training.of(self.a, self.rho, self.x, self.y)
        W = on.descend(W_0, eta, _T)
        reached = jax.vmap(on.risk)(W[:-1], W[1:]).sum()
        compared = jax.vmap(on.risk, (0, None))(W[:-1], Z).sum()
        return _one_step(on, eta, W[0], W[1], Z) | {
            "all steps": chain(square(W[-1] - Z) + 2 * eta * reached).le(
                square(W_0 - Z) + 2 * eta * compared, "telescoping"
            )
        }


def _one_step(on: Training, eta: Any, W: Array, W_next: Array, Z: Array) -> dict[str, Any]:
    grad_R, g = on.gradient(W), on.y * f(on.x, W, on.a, on.rho)
    R_W, R_next, R_Z = on.risk(W, W), on.risk(W, W_next), on.risk(W, Z)
    before = square(W - Z)
    return {
        "the distance": chain(square(W_next - Z))
        .eq(before - 2 * eta * inner(grad_R, W - Z) + eta**2 * square(grad_R), "the square")
        .le(before + 2 * eta * inner(grad_R, Z - W) + 2 * eta * (R_W - R_next), "Lemma A.9")
        .le(before + 2 * eta * (R_Z - R_next), "the bound on the inner product"),
        "the inner product": chain(inner(grad_R, Z - W))
        .eq((ell_prime(g) * inner(on.grad_g(W), Z - W)).mean(), "the chain rule")
        .eq((ell_prime(g) * (on.g(W, Z) - on.g(W, W))).mean(), "f⁽ⁱ⁾ is linear")
        .le((ell(on.g(W, Z)) - ell(on.g(W, W))).mean(), "ℓ is convex")
        .eq(R_Z - ell(g).mean(), "the ReLU is homogeneous"),
    }


PROOFS = [LemmaA10Proof()]
