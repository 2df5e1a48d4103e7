"""The proof of Lemmas A.7 and 2.1, step by step, and the ledger of the third part."""

import math
import sys
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import erf

from .. import bounds, suprema
from .._claims import Bound, Chain, Inequality, chain, every
from .._model import init_network
from ..sets import Box
from ._lemma_a7 import LemmaA7Part1, LemmaA7Part2, LemmaA7Part3, LemmaA7Part4
from ._notation import (
    cost_of_moving,
    decades,
    e,
    ell,
    exp,
    f,
    gates,
    grad_f,
    inner,
    is_wide,
    ln,
    log_cost,
    log_cover,
    norm,
    rarely_exceeds,
    risk,
    spectral_norm,
    sqrt,
    unit_ball,
    weights,
)
from ._proof import Proof

_SIGNS = np.array([1.0, 1.0, -1.0])
_ROWS = len(_SIGNS)


def _tau_1(m: Any, rho: Any, R_V: Any, R_B: Any, L: Any) -> Array:
    """At ‖x‖ = 1."""
    return 3 * rho * (R_B + 2 * R_V) * R_V ** (1 / 3) * (1 + L) ** (1 / 4) / m ** (1 / 6)


def _most_in_s(m: Any, R_V: Any, L: Any) -> Array:
    r = R_V ** (2 / 3) * m ** (-1 / 3)
    return r * m + sqrt(8 * r * m * L) + R_V**2 / r**2


class LemmaA7Part1Proof(Proof):
    """Lemma A.7(1). Only a set S of units can flip: those near their kink, and those that move far.

    `m` is for the arithmetic, and L = ln(1/δ). The steps about matrices have three units, and any
    r. The repair sets aside the networks that are so narrow that |S| ≤ m proves the lemma.
    """

    proves: ClassVar = (LemmaA7Part1,)
    false_steps: ClassVar = ("Lemma A.2(1) limits S₁",)

    m: float = decades(1, 1e12)
    L: float = decades(1.1, 1e12)
    rho: float = decades(1e-3, 1e3)
    R_V: float = decades(1, 1e3)
    R_B: float = decades(1e-3, 1e3)
    r: float = decades(1e-2, 1e2)
    x: Array = weights(2)
    W: Array = weights(_ROWS, 2)
    to_V: Array = unit_ball(_ROWS, 2)
    to_B: Array = unit_ball(_ROWS, 2)
    repaired: bool = False

    def bound(self) -> Bound:
        return Bound(None, failure_probability=max(3 * math.exp(-self.L), sys.float_info.min))

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        x, W, r = self.x, self.W, self.r
        V = W + self.R_V * self.to_V
        S_1, S_2 = abs(W @ x) <= r * norm(x), norm(V - W, axis=1) >= r
        return self._the_sets(V, S_1, S_2) | self._the_terms(V, S_1 | S_2) | self._arithmetic()

    def _the_sets(self, V: Array, S_1: Array, S_2: Array) -> dict[str, Any]:
        x, W, r = self.x, self.W, self.r
        moves, side, outside = norm(V - W, axis=1), jnp.sign(W @ x), ~(S_1 | S_2)
        return {
            "the size of S₂": chain(self.R_V**2)
            .ge(S_2 @ moves**2, "V is within R_V")
            .ge(S_2.sum() * r**2, "each unit of S₂ moves r"),
            "outside S": chain(side * (V @ x), given=outside)
            .ge(side * (W @ x) - moves * norm(x), "Cauchy–Schwarz on one row")
            .ge(0.0, "the gap exceeds the move"),
            "the gates": chain(gates(x, V), given=outside).eq(gates(x, W), "no flip outside S"),
        }

    def _the_terms(self, V: Array, S: Array) -> dict[str, Any]:
        x, W, a, rho, R_V, R_B = self.x, self.W, _SIGNS, self.rho, self.R_V, self.R_B
        B, moves, root = W + R_B * self.to_B, norm(V - W, axis=1), sqrt(S.sum())
        change = (grad_f(x, V, a, rho) - grad_f(x, W, a, rho)) * math.sqrt(_ROWS) / rho
        flips = gates(x, V) - gates(x, W)
        first_term, second_term = abs((a * flips) @ V @ x), abs((a * flips) @ (V - B) @ x)
        return {
            "the two terms": chain(abs(inner(change, B)))
            .le(abs(inner(change, V)) + abs(inner(change, V - B)), "B = V − (V − B)")
            .eq(first_term + second_term, "the gradients differ by their gates")
            .le(root * norm(x) * (2 * R_V + R_B), "adding the two bounds"),
            "the second term": chain(second_term)
            .le(root * norm((V - W - (B - W)) @ x), "Cauchy–Schwarz over S")
            .le(root * (R_V + R_B) * norm(x), "the two radii"),
            "the first term": chain(first_term)
            .le(abs(flips) @ abs(V @ x), "the triangle inequality")
            .le(abs(flips) @ abs(V @ x - W @ x), "a flip crosses 0")
            .le(abs(flips) @ moves * norm(x), "Cauchy–Schwarz on each row")
            .le(S @ moves * norm(x), "every flip is in S")
            .le(root * norm(V - W) * norm(x), "Cauchy–Schwarz on the moves")
            .le(R_V * root * norm(x), "‖V − W‖ ≤ R_V"),
        }

    def _arithmetic(self) -> dict[str, Any]:
        """At ‖x‖ = 1."""
        m, L, rho, R_V, R_B = jnp.round(self.m), self.L, self.rho, self.R_V, self.R_B
        r, scale = R_V ** (2 / 3) * m ** (-1 / 3), rho * (R_B + 2 * R_V) / sqrt(m)
        tau_1, is_narrow = _tau_1(m, rho, R_V, R_B, L), m <= 9 * r * m * sqrt(1 + L)
        steps = {
            "Lemma A.2(1) limits S₁": rarely_exceeds(
                m,
                erf(r / math.sqrt(2)),
                r * m + sqrt(8 * r * m * L),
                ln(3) - L,
                given=~is_narrow if self.repaired else True,
            ),
            "the choice of r": chain(scale * sqrt(_most_in_s(m, R_V, L)))
            .le(
                scale * (R_V * m) ** (1 / 3) * (1 + L) ** (1 / 4) * sqrt(1 + sqrt(8) + 1),
                "rm = R_V²/r² ≥ 1",
            )
            .le(tau_1, "√(2 + √8) ≤ 3"),
        }
        narrow = {"if narrow, |S| ≤ m will do": Inequality(scale * sqrt(m), tau_1, given=is_narrow)}
        return steps | narrow if self.repaired else steps


class LemmaA7Part2Proof(Proof):
    """Lemma A.7(2) = 2.1(1). Part 1 at each example, and Lemma A.1 twice.

    `n` is for the union bound. The risks are of three units on two examples, with the largest
    change of an output in place of its bound τ₁. The repair reads 3nδ for δ, and R_B for R_V.
    """

    proves: ClassVar = (LemmaA7Part2,)
    false_steps: ClassVar = ("the cost of n examples", "B is among the matrices covered")

    n: float = decades(1, 1e6)
    delta: float = decades(1e-12, 0.33)
    rho: float = decades(1e-3, 3)
    R_V: float = decades(1, 100)
    R_B: float = decades(1e-3, 100)
    x: Array = every(Box(-0.7, 0.7, shape=(2, 2)))
    W: Array = weights(_ROWS, 2)
    to_i: Array = unit_ball(_ROWS, 2)
    to_j: Array = unit_ball(_ROWS, 2)
    to_B: Array = unit_ball(_ROWS, 2)
    repaired: bool = False

    def bound(self) -> Bound:
        return Bound(None, failure_probability=3 * round(self.n) * self.delta)

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        n, delta, W, R_V, R_B = jnp.round(self.n), self.delta, self.W, self.R_V, self.R_B
        B, y = W + R_B * self.to_B, jnp.array([1.0, -1.0])
        f_0, f_i, f_j = (
            inner(grad_f(self.x, W + R_V * move, _SIGNS, self.rho), B)
            for move in (0.0, self.to_i, self.to_j)
        )
        risk_0, risk_i, risk_j = (ell(y * outputs).mean() for outputs in (f_0, f_i, f_j))
        tau = jnp.maximum(abs(f_i - f_0).max(), abs(f_j - f_0).max())
        # Part 1 at n examples, were its failures independent.
        some_example_fails = -jnp.expm1(n * jnp.log1p(-3 * delta))
        return {
            "the cost of n examples": Inequality(
                some_example_fails / delta, 3 * n if self.repaired else 1.0
            ),
            "B is among the matrices covered": Inequality(
                norm(B - W), R_B if self.repaired else R_V, rtol=1e-9
            ),
            "once": chain(exp(-tau))
            .le(risk_i / risk_0, "Lemma A.1, from below")
            .le(exp(tau), "Lemma A.1, from above"),
            "twice": chain(exp(-2 * tau))
            .le(risk_i / risk_j, "both ratios, from below")
            .le(exp(2 * tau), "both ratios, from above"),
        }


class LemmaA7Part3Proof(Proof):
    """Lemma A.7(3) and (4) = 2.1(2). Part 1 on a grid, Lemma A.3 between its points, then A.1.

    δ is such that the lemma promises `q`, and probabilities are logarithms of multiples of δ. The
    repair takes r₂ from the first term of part 1, uses the repaired Lemma A.3, and runs at δ/2.
    """

    proves: ClassVar = (LemmaA7Part3, LemmaA7Part4)
    false_steps: ClassVar = ("part 1 at B = V gives r₂",)

    m: float = decades(1, 1e12)
    d: float = decades(1, 1e3)
    rho: float = decades(1e-3, 3)
    R_V: float = decades(1, 100)
    q: float = decades(1e-12, 0.99)
    x: Array = unit_ball(2)
    z: Array = unit_ball(2)
    p: Array = every(Box(0.0, 1.0, shape=2))
    W: Array = weights(_ROWS, 2)
    to_V: Array = unit_ball(_ROWS, 2)
    repaired: bool = False

    def bound(self) -> Bound:
        return Bound(None, failure_probability=self.q, hypotheses=is_wide(self.m, self.d))

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        return self._on_matrices() | self._arithmetic() | self._part_4()

    def _on_matrices(self) -> dict[str, Any]:
        x, z, W, a, rho = self.x, self.z, self.W, _SIGNS, self.rho
        V = W + self.R_V * self.to_V
        at_V, at_W = grad_f(x, V, a, rho), grad_f(x, W, a, rho)

        def h_V(x: Array) -> Array:
            return f(x, W, a, rho) - f(x, V, a, rho)

        def drift(W: Array) -> Array:
            return abs(f(x, W, a, rho) - f(z, W, a, rho))

        return {
            "the class": chain(inner(at_V - at_W, V))
            .eq(inner(at_V, V) - inner(at_W, W) - inner(at_W, V - W), "V = W + (V − W)", atol=1e-11)
            .eq(-h_V(x) - inner(at_W, V - W), "the ReLU is homogeneous", atol=1e-11),
            "condition 1": chain(abs(h_V(x) - h_V(z)))
            .le(drift(V) + drift(W), "the triangle inequality")
            .le(rho * norm(V @ (x - z)) + rho * norm(W @ (x - z)), "the ReLU is 1-Lipschitz")
            .le(2 * rho * norm(x - z) * (self.R_V / 2 + spectral_norm(W)), "‖V‖₂ ≤ R_V + ‖W‖₂"),
        }

    def _arithmetic(self) -> dict[str, Any]:
        m, d, rho, R_V = jnp.round(self.m), jnp.round(self.d), self.rho, self.R_V
        promised = log_cost(d * ln(d**2 * m), 3)
        stated = promised - ln(self.q)  # ln(1/δ)
        if self.repaired:
            L, spent = stated + ln(2), log_cost(log_cover(m, d, whole=True), 4) - ln(2)
            size = 9 * (R_V * m) ** (2 / 3) * sqrt(1 + L)  # of S, in both cases of part 1
            at_one_input = rho * R_V * sqrt(size / m)
        else:
            L, spent = stated, log_cost(log_cover(m, d), 3)
            at_one_input = _tau_1(m, rho, R_V, R_V, L)
        r_1, r_2, between_points = _terms_of_a3(m, d, rho, R_V, L)
        tau_3 = 25 * rho * R_V ** (4 / 3) * sqrt(ln(e * d * m) + stated) / m ** (1 / 6)
        return {
            "part 1 at B = V gives r₂": Inequality(at_one_input, r_2),
            "the spectral norm and the grid cost q": Inequality(spent, promised),
            "rounding up to 25": Inequality(r_2 + r_1 + between_points, tau_3),
        }

    def _part_4(self) -> dict[str, Any]:
        """On two atoms, with the largest error there in place of its bound τ₃."""
        x, W, a, rho = jnp.stack([self.x, self.z]), self.W, _SIGNS, self.rho
        V = W + self.R_V * self.to_V
        actual, linear = f(x, V, a, rho), inner(grad_f(x, W, a, rho), V)
        errors = inner(grad_f(x, V, a, rho) - grad_f(x, W, a, rho), V)
        return {
            "Lemma A.1 on the population": Inequality(
                risk(actual, self.p, 0.5), exp(abs(errors).max()) * risk(linear, self.p, 0.5)
            )
        }


def _terms_of_a3(m: Any, d: Any, rho: Any, R_V: Any, L: Any) -> tuple[Array, Array, Array]:
    """r₁, r₂ and the term of Lemma A.5, at ε = 1/(dm)."""
    return (
        2 * rho / (d * m) * (R_V / 2 + sqrt(m) + sqrt(d) + sqrt(2 * L)),
        6 * rho * R_V ** (4 / 3) * (1 + L) ** (1 / 4) / m ** (1 / 6),
        cost_of_moving(m, d, rho, R_V, L),
    )


class LemmaA7Part3Ledger(Proof):
    """Lemma A.7(3) as one chain, from the largest value found to its bound, at q = 0.1."""

    proves: ClassVar = (LemmaA7Part3,)

    m: int = 256
    d: int = 2
    rho: float = 1.0
    R_V: float = 2.0

    def bound(self) -> Bound:
        return bounds.lemma_a7_part3(m=self.m, d=self.d, rho=self.rho, R_V=self.R_V)

    def draw(self, key: Array, bound: Any) -> Chain:
        m, d, rho, R_V, q = self.m, self.d, self.rho, self.R_V, 0.1
        net = init_network(key, m=m, d=d, rho=rho)
        L = log_cost(d * ln(d**2 * m), 3) - ln(q)
        r_1, r_2, between_points = _terms_of_a3(m, d, rho, R_V, L)

        def first_term(L: Any) -> Array:
            return rho * R_V * sqrt(_most_in_s(m, R_V, L) / m)

        return (
            chain(suprema.linearization_error(net, radius=R_V).lower)
            .le(first_term(0.0), "Cauchy–Schwarz, on rm + R_V²/r² units", failure_probability=q)
            .le(first_term(L), "Chernoff on the grid")
            .le(r_2, "rounding up to r₂")
            .le(r_2 + r_1, "h_V between the points")
            .le(r_2 + r_1 + between_points, "Lemma A.5 between the points")
            .le(bound, "rounding up to 25")
        )


PROOFS = [LemmaA7Part1Proof(), LemmaA7Part2Proof(), LemmaA7Part3Proof()]
