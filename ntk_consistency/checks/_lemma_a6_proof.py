"""The proof of Lemma A.6, step by step, and the ledger of its second part."""

import math
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from .. import bounds, suprema
from .._claims import Bound, Chain, Inequality, chain
from .._model import init_network
from ._lemma_a2_proof import mean_relu_norm
from ._lemma_a6 import LemmaA6Part1, LemmaA6Part2
from ._notation import (
    cost_of_moving,
    decades,
    e,
    f,
    first,
    grad_f,
    inner,
    is_wide,
    ln,
    log_cost,
    log_cover,
    norm,
    normals,
    relu,
    signs,
    spectral_norm,
    sqrt,
    unit_ball,
    weights,
)
from ._proof import Proof

_ROWS, _LARGEST = 3, 64


class LemmaA6Part1Proof(Proof):
    """Lemma A.6(1). Hoeffding's inequality bounds f(x; W₀), and Cauchy–Schwarz the rest.

    The steps about matrices have three units. The repair conditions on the gates alone: with K of
    them open, f(x; W₀) is a sum of K Gaussians, whose tail needs no bound on ‖relu(Wx)‖.
    """

    proves: ClassVar = (LemmaA6Part1,)
    false_steps: ClassVar = ("Hoeffding",)

    m: float = decades(1, _LARGEST)
    rho: float = decades(1e-3, 1e3)
    R_V: float = decades(1e-3, 1e3)
    delta: float = decades(0.01, 0.33)
    x: Array = weights(2)
    W: Array = weights(_ROWS, 2)
    move: Array = unit_ball(_ROWS, 2)
    repaired: bool = False

    def bound(self) -> Bound:
        return Bound(None, failure_probability=3 * self.delta)

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        rho, x, W, a = self.rho, self.x, self.W, jnp.array([1.0, 1.0, -1.0])
        V, gradient = W + self.R_V * self.move, grad_f(x, W, a, rho)
        return {
            "the two terms": chain(abs(inner(gradient, V)))
            .le(abs(inner(gradient, W)) + abs(inner(gradient, V - W)), "V = W + (V − W)")
            .eq(abs(f(x, W, a, rho)) + abs(inner(gradient, V - W)), "the ReLU is homogeneous"),
            "the second term": chain(abs(inner(gradient, V - W)))
            .le(norm(gradient) * norm(V - W), "Cauchy–Schwarz")
            .le(rho * norm(x) * norm(V - W), "‖∇f‖ ≤ ρ‖x‖"),
        } | self._first_term(key)

    def _first_term(self, key: Array) -> dict[str, Any]:
        """In units of ρ‖x‖."""
        m, delta, L = jnp.round(self.m), self.delta, ln(1 / self.delta)
        products, a = normals(key, (_LARGEST,), (_LARGEST,))
        active = relu(products) * first(m, _LARGEST)
        output = chain(abs(signs(a) @ active) / sqrt(m))
        if self.repaired:
            deviation = sqrt(jnp.sum(active > 0) / m)
            return {
                "the signs": output.le(
                    deviation * sqrt(2 * L), "Hoeffding", failure_probability=2 * delta
                ),
                "√(2L) ≤ 2L, as 3δ < 1": Inequality(sqrt(2 * L), 2 * L),
            }
        length = mean_relu_norm(m) + sqrt(2 * L)
        return {
            "the signs": output.le(
                norm(active) / sqrt(m) * sqrt(L / 2), "Hoeffding", failure_probability=2 * delta
            ),
            "the activations": chain(norm(active)).le(
                length, "Lemma A.2(3)", failure_probability=delta
            ),
            "the first term": chain(length / sqrt(m) * sqrt(L / 2))
            .le((sqrt(m / 2) + sqrt(2 * L)) / sqrt(m) * sqrt(L / 2), "the mean is at most √(m/2)")
            .le((1 + sqrt(2 * L / m)) * sqrt(L / 2), "1/√2 ≤ 1")
            .eq(sqrt(L / 2) + L / sqrt(m), "multiplying out")
            .le(2 * L, "√(L/2) ≤ L, as 3δ < 1"),
        }


class LemmaA6Part2Proof(Proof):
    """Lemma A.6(2). Part 1 at each point of a grid, and Lemma A.3 between them.

    δ is such that the lemma promises `q`, and probabilities are logarithms of multiples of δ. The
    repair charges part 1 its 3δ, uses the repaired Lemma A.3, and runs the proof at δ/2.
    """

    proves: ClassVar = (LemmaA6Part2,)
    false_steps: ClassVar = ("the cost of part 1",)

    m: float = decades(1, 1e12)
    d: float = decades(1, 1e3)
    rho: float = decades(1e-3, 1e3)
    R_V: float = decades(1, 1e4)
    q: float = decades(1e-12, 0.99)
    x: Array = unit_ball(2)
    z: Array = unit_ball(2)
    W: Array = weights(_ROWS, 2)
    move: Array = unit_ball(_ROWS, 2)
    repaired: bool = False

    def bound(self) -> Bound:
        return Bound(None, failure_probability=self.q, hypotheses=is_wide(self.m, self.d))

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        return self._on_matrices() | self._arithmetic()

    def _on_matrices(self) -> dict[str, Any]:
        rho, x, z, W, a = self.rho, self.x, self.z, self.W, jnp.array([1.0, 1.0, -1.0])
        V, gradient = W + self.R_V * self.move, grad_f(x, W, a, rho)
        return {
            "the class": chain(inner(gradient, V)).eq(
                inner(gradient, V - W) + f(x, W, a, rho), "h_V is the output at W₀"
            ),
            "condition 1": chain(abs(f(x, W, a, rho) - f(z, W, a, rho)))
            .le(rho / math.sqrt(_ROWS) * norm(a) * norm(W @ (x - z)), "the ReLU is 1-Lipschitz")
            .le(rho * spectral_norm(W) * norm(x - z), "‖a‖ = √m"),
        }

    def _arithmetic(self) -> dict[str, Any]:
        m, d, rho, R_V = jnp.round(self.m), jnp.round(self.d), self.rho, self.R_V
        promised = log_cost(d * ln(m * d**1.5), 3)
        stated = promised - ln(self.q)  # ln(1/δ)
        if self.repaired:
            L, spent = stated + ln(2), log_cost(log_cover(m, d, whole=True), 4) - ln(2)
        else:
            L, spent = stated, log_cost(log_cover(m, d), 3)
        r_1, r_2, between_points = _terms_of_a3(m, d, rho, R_V, L)
        return {
            "the cost of part 1": Inequality(ln(3) - L, ln(3 if self.repaired else 1) - L),
            "the spectral norm and the grid cost q": Inequality(spent, promised),
            "rounding up to 18": Inequality(
                r_2 + r_1 + between_points, 18 * R_V * rho * (ln(e * d * m) + stated)
            ),
        }


def _terms_of_a3(m: Any, d: Any, rho: Any, R_V: Any, L: Any) -> tuple[Array, Array, Array]:
    """r₁, r₂ and the term of Lemma A.5, at ε = 1/(dm)."""
    r_1 = rho * (sqrt(m) + sqrt(d) + sqrt(2 * L)) / (m * d)
    return r_1, rho * (R_V + 2 * L), cost_of_moving(m, d, rho, R_V, L)


class LemmaA6Part2Ledger(Proof):
    """Lemma A.6(2) as one chain, from the largest value found to its bound, at q = 0.1."""

    proves: ClassVar = (LemmaA6Part2,)

    m: int = 256
    d: int = 2
    rho: float = 1.0
    R_V: float = 2.0

    def bound(self) -> Bound:
        return bounds.lemma_a6_part2(m=self.m, d=self.d, rho=self.rho, R_V=self.R_V)

    def draw(self, key: Array, bound: Any) -> Chain:
        m, d, rho, R_V, q = self.m, self.d, self.rho, self.R_V, 0.1
        net = init_network(key, m=m, d=d, rho=rho)
        L = log_cost(log_cover(m, d), 3) - ln(q)
        r_1, r_2, between_points = _terms_of_a3(m, d, rho, R_V, L)
        return (
            chain(suprema.linearized_output(net, radius=R_V).lower)
            .le(suprema.linearized_output(net, radius=0.0).lower + rho * R_V, "‖∇f‖ ≤ ρ")
            .le(
                rho * (R_V + sqrt(2 * L)) + r_1,
                "a Gaussian tail on the grid",
                failure_probability=q,
            )
            .le(r_2 + r_1, "√(2L) ≤ 2L")
            .le(r_2 + r_1 + between_points, "Lemma A.5 between the points")
            .le(bound, "rounding up to 18")
        )


PROOFS = [LemmaA6Part1Proof(), LemmaA6Part2Proof()]
