"""The proof of Lemma A.11, step by step."""

import math
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from .._claims import Bound, Inequality, chain, every
from ..sets import Ball
from ._descent_notation import sign_vectors, tau_0
from ._lemma_a11 import LemmaA11
from ._notation import (
    decades,
    e,
    f,
    first,
    gates,
    grad_f,
    in_ball,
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

_ROWS, _LARGEST = 3, 32
_SIGNS = sign_vectors(_ROWS)[1]


class LemmaA11Proof(Proof):
    """Lemma A.11. McDiarmid's inequality at one input, and Lemma A.3 for all inputs.

    Ū∞ takes the value R·`right` on the right half of the plane, and R·`left` on the other. `m` and
    `d` are for the arithmetic, `rows` for the draws, and the other steps have three units. The
    repair has Ū − W₀ for Ū, keeps a square root where the proof takes a fourth root, and runs the
    repaired Lemma A.3 at δ/2.
    """

    proves: ClassVar = (LemmaA11,)
    false_steps: ClassVar = ("McDiarmid", "rounding up to 6 and 20")
    untestable: ClassVar = ("the mean of each term is f(x; Ū∞) by definition",)

    m: float = decades(1, 1e6)
    d: float = decades(1, 1e6)
    rows: float = decades(1, _LARGEST)
    rho: float = decades(1e-6, 1e3)
    R: float = decades(1e-3, 1e3)
    delta: float = decades(0.01, 0.16)
    epsilon: float = decades(1e-3, 1)
    right: Array = unit_ball(2)
    left: Array = unit_ball(2)
    x: Array = unit_ball(2)
    offset: Array = every(Ball(1.0, shape=2))
    W: Array = weights(_ROWS + 1, 2)  # the last row is the one that is swapped in
    repaired: bool = False

    def bound(self) -> Bound:
        return Bound(None, failure_probability=5 * self.delta, hypotheses=is_wide(self.m, self.d))

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        return self._sampling() | self._one_input(key) | self._continuity() | self._arithmetic()

    def _u_infinity(self, W: Array) -> Array:
        return self.R * jnp.where(W[:, :1] >= 0, self.right, self.left)

    def _f_infinity(self, x: Array) -> Array:
        on_left = jnp.arctan2(abs(x[1]), x[0]) / (2 * math.pi)  # the mass of open gates there
        return self.R * x @ ((1 / 2 - on_left) * self.right + on_left * self.left)

    def _u_bar(self, W: Array, a: Any) -> Array:
        return a[:, None] * self._u_infinity(W) / (self.rho * math.sqrt(len(W))) + W

    def _sampling(self) -> dict[str, Any]:
        x, W, a, rho, R = self.x, self.W[:-1], _SIGNS, self.rho, self.R
        other_W, other_a = W.at[0].set(self.W[-1]), a * jnp.array([-1, 1, 1])
        U, rounding = self._u_bar(W, a), 1e-13 * (rho + R)

        def sampled(W: Array, a: Any) -> Array:
            return inner(grad_f(x, W, a, rho), self._u_bar(W, a) - W)

        terms = gates(x, self.W) * (self._u_infinity(self.W) @ x)
        return {
            "the sampled part": chain(sampled(W, a))
            .eq(rho / math.sqrt(_ROWS) * (a * gates(x, W)) @ (U - W) @ x, "∇f, row by row")
            .eq(terms[:-1].mean(), "the definition of Ū", atol=rounding),
            "the initial part": chain(f(x, W, sign_vectors(_ROWS).T, rho).mean()).eq(
                0.0, "the signs have mean 0"
            ),
            "bounded differences": chain(abs(sampled(W, a) - sampled(other_W, other_a)))
            .eq(abs(terms[0] - terms[-1]) / _ROWS, "the other rows cancel", atol=rounding)
            .le(2 * R * norm(x) / _ROWS, "Cauchy–Schwarz"),
            "Ū is within R/ρ": Inequality(norm(U - W), R / rho, atol=1e-14),
            "the class": chain(f(x, W, a, rho) + sampled(W, a)).eq(
                inner(grad_f(x, W, a, rho), U), "the ReLU is homogeneous"
            ),
        }

    def _one_input(self, key: Array) -> dict[str, Any]:
        x, rho, R, delta, m = self.x, self.rho, self.R, self.delta, jnp.round(self.rows)
        W, a = normals(key, (_LARGEST, 2), (_LARGEST,))
        units, L = first(m, _LARGEST), ln(1 / delta)
        initial = rho / sqrt(m) * (units * signs(a)) @ relu(W @ x)  # f⁽⁰⁾(x; W)
        sampled = (units * gates(x, W)) @ self._u_infinity(W) @ x / m - self._f_infinity(x)
        width, size = sqrt(2 * R**2 * (x @ x) * L / m), 2 * rho * norm(x) * L
        return {
            "the sample": chain(abs(sampled if self.repaired else sampled + initial)).le(
                width, "McDiarmid", failure_probability=2 * delta
            ),
            "the start": chain(abs(initial)).le(
                size, "Lemma A.6(1)", failure_probability=3 * delta
            ),
            "together they give r₂": Inequality(width + size, 2 * rho * L + R * sqrt(2 * L / m)),
        }

    def _continuity(self) -> dict[str, Any]:
        x, W, a, rho, R, epsilon = self.x, self.W[:-1], _SIGNS, self.rho, self.R, self.epsilon
        z = in_ball(x + epsilon * self.offset)
        X, Z, gap = norm(x), norm(z), norm(z - x)
        angle = jnp.arctan2(abs(x[0] * z[1] - x[1] * z[0]), x @ z)
        differ, last_term = angle / math.pi, R * (X + Z) * 2 * angle / (2 * math.pi)
        return {
            "the network": chain(abs(f(x, W, a, rho) - f(z, W, a, rho)))
            .le(rho * norm(relu(W @ x) - relu(W @ z)), "‖a‖ = √m")
            .le(rho * norm(W @ (x - z)), "the ReLU is 1-Lipschitz")
            .le(rho * spectral_norm(W) * epsilon, "the spectral norm"),
            "the reference model": chain(abs(self._f_infinity(z) - self._f_infinity(x)))
            .le(R * (gap * (1 - differ) + (X + Z) * differ) / 2, "‖Ū∞‖ ≤ R, under the integral")
            .le(R * gap * (1 - differ) + R * (X + Z) * differ, "the gates agree or differ")
            .le(R * gap + last_term, "they differ by the angle"),
            "a small x": chain(last_term, given=2 * epsilon >= X).le(5 * R * epsilon, "‖z‖ ≤ 3ε"),
            "a large x": chain(last_term, given=2 * epsilon < X)
            .le(R * (X + Z) * epsilon * math.sqrt(8) / (X * math.pi), "Lemma A.4")
            .le(3 * R * epsilon, "‖x‖ + ‖z‖ ≤ 3‖x‖"),
        }

    def _arithmetic(self) -> dict[str, Any]:
        """Probabilities are logarithms of multiples of δ/(md²)^d."""
        m, d, rho, R, delta = jnp.round(self.m), jnp.round(self.d), self.rho, self.R, self.delta
        epsilon, points = 1 / (d * m), d * ln(m * d**2)
        stated = points + ln(e / delta)  # ln(e/δ₀)
        if self.repaired:
            L, spent = stated + ln(2), log_cost(log_cover(m, d, whole=True), 6) - ln(2)
        else:
            L, spent = stated, log_cost(log_cover(m, d), 5)
        r_2 = 2 * rho * L + R * sqrt(2 * L / m)
        r_1 = epsilon * rho * (sqrt(m) + sqrt(d) + sqrt(2 * L)) + (1 + 5) * R * epsilon
        root = (ln(d * m) + stated) ** (1 / 2 if self.repaired else 1 / 4)
        return {
            "the spectral norm and the grid cost 6δ": Inequality(spent, ln(6) + points),
            "all inputs": chain(r_2 + r_1 + 11 * R * ((ln(d * m) + L) / m) ** (1 / 4))
            .le(6 * rho * stated + 20 * R * root / m ** (1 / 4), "rounding up to 6 and 20")
            .le(sum(tau_0(m, d, rho, R, delta)), "δ₀ = δ/(md²)^d"),
        }


PROOFS = [LemmaA11Proof()]
