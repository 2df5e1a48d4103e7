"""The proof of Lemma 2.2, step by step."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._claims import Inequality, chain, every
from ..sets import Box
from ._descent_notation import Training, entries, square, tau
from ._lemma_22 import Lemma22
from ._notation import between, decades, e, exp, ln, log_cost, norm, sqrt, unit_ball
from ._proof import Proof

_M, _D, _N, _T = 2, 1, 2, 12


class Lemma22Proof(Proof):
    """Lemma 2.2. Lemma A.10 keeps descent within B, and compares it with Z until it leaves 2R_Z.

    Descent takes twelve steps on two units and two examples, with η a share of its limit. τ is the
    least for which eq. A.4 holds on this run, and `m` and `d` are for its formula. The repair asks
    R_gd ≥ 3R_Z, and averages the risks of W₁, …, W_T, which are those that eq. A.5 bounds.
    """

    proves: ClassVar = (Lemma22,)
    false_steps: ClassVar = ("2R_Z ≤ B", "2R_Z + ηρ ≤ B", "cancelling from both sides")
    untestable: ClassVar = (
        "Lemmas A.7 and A.8 are for a fixed radius, but B depends on W₀ and on the sample",
    )

    m: float = decades(1, 1e12)
    d: float = decades(1, 1e4)
    delta: float = decades(1e-12, 0.33)
    rho: float = decades(1e-3, 3)
    R_Z: float = decades(1, 10)
    radii: float = decades(1, 100)  # R_gd, over the least that is allowed
    step_share: float = between(0.1, 1)
    W_0: Array = entries(_M, _D, limit=30)
    to_Z: Array = unit_ball(_M, _D)
    x: Array = entries(_N, _D)
    y: Array = entries(_N)
    any_tau: float = between(0, 2)
    tau_n: float = decades(1e-6, 10)
    shares: Array = every(Box(0.0, 1.0, shape=6))
    repaired: bool = False

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        rho, R_Z, W_0 = self.rho, self.R_Z, self.W_0
        eta = self.step_share * jnp.minimum(4 / rho**2, R_Z / rho)
        on = Training.of(jnp.array([1.0, -1.0]), rho, self.x, self.y)
        R_gd = (3 if self.repaired else 1) * self.radii * R_Z
        run = _Run(on, eta, on.descend(W_0, eta, _T), W_0 + R_Z * self.to_Z, R_Z, R_gd)
        return (
            self._citations(run.B)
            | _norm(run)
            | _if_it_leaves(run, repaired=self.repaired)
            | _if_it_stays(run)
            | self._risk(run.B)
        )

    def _citations(self, B: Array) -> dict[str, Any]:
        m, d, rho, delta = jnp.round(self.m), jnp.round(self.d), self.rho, self.delta
        points, scale = d * ln(d**2 * m), rho * B ** (4 / 3) / m ** (1 / 6)
        stated = tau(m, d, rho, B, delta)
        return {
            "Lemma A.7(2) gives eq. A.4": Inequality(
                2 * 3 * 3 * scale * ln(e / delta) ** (1 / 4), stated
            ),
            "Z is within B": Inequality(self.R_Z, B),
            "Lemma A.7(4) gives τ": Inequality(
                25 * scale * sqrt(ln(e * d * m / delta) + points), stated
            ),
            "Lemma A.7(4) costs 4δ": Inequality(log_cost(points, 3), ln(4) + points),
        }

    def _risk(self, B: Array) -> dict[str, Any]:
        """Each risk is any share of the most that its cited bound allows."""
        rho, R_Z, tau, tau_n, share = self.rho, self.R_Z, self.any_tau, self.tau_n, self.shares
        R_0_of_Z, optimization = share[0], (rho * R_Z) ** 2 / _T
        hat_R_0_of_Z = share[1] * (R_0_of_Z + rho * R_Z * tau_n)
        hat_R = share[2] * (exp(2 * tau) * hat_R_0_of_Z + exp(tau) * optimization)
        hat_R_0 = share[3] * exp(tau) * hat_R
        R_0 = share[4] * (hat_R_0 + rho * B * tau_n)
        gap, rest = exp(tau) * rho * B * tau_n, exp(3 * tau) * optimization
        return {
            "the risk": chain(share[5] * exp(tau) * R_0)
            .le(exp(tau) * R_0, "Lemma A.7(4)")
            .le(exp(tau) * hat_R_0 + gap, "Lemma A.8 at the radius B")
            .le(exp(2 * tau) * hat_R + gap, "eq. A.4 at the selected iterate")
            .le(exp(4 * tau) * hat_R_0_of_Z + rest + gap, "eq. A.7")
            .le(
                exp(4 * tau) * R_0_of_Z + rest + rho * (exp(tau) * B + exp(4 * tau) * R_Z) * tau_n,
                "Lemma A.8 at the radius R_Z",
            )
            .le(exp(4 * tau) * (R_0_of_Z + rho * (B + R_Z) * tau_n) + rest, "τ ≥ 0")
        }


class _Run:
    """The proof's quantities along W₀, …, Wₜ. Those of one step are indexed by i < t."""

    def __init__(self, on: Training, eta: Any, W: Array, Z: Array, R_Z: Any, R_gd: Any) -> None:
        risks = jax.vmap(on.risk)
        self.rho, self.eta, self.R_Z, self.R_gd = on.rho, eta, R_Z, R_gd
        self.moved, self.to_Z = norm(W - W[0], axis=(1, 2)), square(W - Z)
        self.gradients = norm(jax.vmap(on.gradient)(W[:-1]), axis=(1, 2))
        self.R = risks(W, W)  # R̂(Wᵢ)
        self.R_next = risks(W[:-1], W[1:])  # R̂⁽ⁱ⁾(Wᵢ₊₁)
        self.R_of_Z = jax.vmap(on.risk, (0, None))(W[:-1], Z)  # R̂⁽ⁱ⁾(Z)
        self.R_0 = self.R_of_Z[0]
        self.tau = jnp.max(ln(jnp.maximum(self.R[1:] / self.R_next, self.R_of_Z / self.R_0)))
        self.B = jnp.minimum(R_gd, 3 * R_Z + 2 * e * sqrt(eta * _T * self.R_0))
        self.selected = jnp.min(jnp.where(self.moved <= R_gd, self.R, jnp.inf))
        self.has_room = 2 * R_Z + eta * on.rho <= self.B
        self.inside = jnp.cumsum(self.moved > 2 * R_Z) == 0  # i < T


def _norm(run: _Run) -> dict[str, Any]:
    """For each s ≤ t."""
    eta, start, to_Z, R_0 = run.eta, run.to_Z[0], run.to_Z[1:], run.R_0
    return {
        "the norm": chain(run.moved[1:] ** 2, given=(run.tau <= 2) & (run.R_gd > run.B))
        .le(2 * to_Z + 2 * start, "‖u + v‖² ≤ 2‖u‖² + 2‖v‖²")
        .le(2 * to_Z + 4 * eta * jnp.cumsum(run.R_next) + 2 * start, "ℓ ≥ 0")
        .le(4 * start + 4 * eta * jnp.cumsum(run.R_of_Z), "eq. A.5 at s")
        .le(4 * start + 4 * eta * _T * e**2 * R_0, "eq. A.4, with τ ≤ 2")
        .le((2 * sqrt(start) + 2 * e * sqrt(eta * _T * R_0)) ** 2, "completing the square")
        .le(run.B**2, "the definition of B")
    }


def _if_it_leaves(run: _Run, *, repaired: bool) -> dict[str, Any]:
    eta, R_Z, tau, start, before = run.eta, run.R_Z, run.tau, run.to_Z[0], run.inside[:-1]
    T, leaves = before.sum(), ~run.inside[-1]
    at_T, at_last = np.arange(_T + 1) == T, np.arange(_T) == T - 1
    averaged = run.R[1:] if repaired else run.R[:-1]
    return {
        "2R_Z ≤ B": Inequality(2 * R_Z, run.B),
        "the edge case": chain(at_T @ run.moved, given=leaves)
        .le(at_last @ (run.moved[:-1] + eta * run.gradients), "one step of descent")
        .le(2 * R_Z + eta * run.rho, "‖∇R̂‖ ≤ ρ"),
        "2R_Z + ηρ ≤ B": Inequality(2 * R_Z + eta * run.rho, run.B, given=2 * R_Z <= run.B),
        "W_T is far from Z": chain(2 * sqrt(start), given=leaves)
        .le(at_T @ run.moved, "the definition of T")
        .le(sqrt(at_T @ run.to_Z) + sqrt(start), "the triangle inequality"),
        "up to T": chain(start + 2 * eta * exp(-tau) * before @ run.R[1:], given=leaves)
        .le(at_T @ run.to_Z + 2 * eta * before @ run.R_next, "that, and eq. A.4")
        .le(start + 2 * eta * before @ run.R_of_Z, "eq. A.5 at T")
        .le(start + 2 * eta * T * exp(tau) * run.R_0, "eq. A.4 at Z, up to T"),
        "if T ≤ t": chain(run.selected, given=leaves & run.has_room)
        .le(jnp.where(before, averaged, jnp.inf).min(), "those iterates can be selected")
        .le(before @ averaged / T, "the least is at most the mean")
        .le(exp(2 * tau) * run.R_0, "cancelling from both sides"),
    }


def _if_it_stays(run: _Run) -> dict[str, Any]:
    eta, rho, tau, start, t = run.eta, run.rho, run.tau, run.to_Z[0], _T
    epsilon_gd = 1 / (2 * eta * rho**2 * t)
    return {
        "up to t": chain(2 * eta * exp(-tau) * run.R[1:].sum())
        .le(2 * eta * run.R_next.sum(), "eq. A.4 at the next iterate")
        .le(run.to_Z[-1] + 2 * eta * run.R_next.sum(), "adding a square")
        .le(start + 2 * eta * run.R_of_Z.sum(), "eq. A.5 at t")
        .le(start + 2 * t * eta * exp(tau) * run.R_0, "eq. A.4 at Z, up to t"),
        "if T > t": chain(run.selected, given=run.inside[-1] & run.has_room)
        .le(run.R[1:].mean(), "every iterate can be selected")
        .le(exp(2 * tau) * run.R_0 + exp(tau) * start / (2 * t * eta), "rearranging")
        .le(exp(2 * tau) * run.R_0 + exp(tau) * (rho * run.R_Z) ** 2 * epsilon_gd, "t is large"),
    }


PROOFS = [Lemma22Proof()]
