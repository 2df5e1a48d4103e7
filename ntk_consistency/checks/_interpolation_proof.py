"""The proof of Lemma B.1 and Proposition 1.3, step by step."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._claims import Bound, Inequality, chain, every
from ..sets import Box, Simplex
from ._interpolation import LemmaB1, Proposition13
from ._notation import between, decades, ln, rarely_exceeds, sqrt
from ._proof import Proof

_POINTS, _DRAWN = 5, 32


class LemmaB1Proof(Proof):
    """Lemma B.1. Many neighbours in I are both wrong, and few neighbours are very close.

    As in the paper ŷ = −1. μₓ is uniform, which a change of variable makes it. n is `spare` times
    the least that a step asks for. The steps about a sample have five points, and any Δ. The repair
    has c₁² for (1 − c₁)², and ≥ for the last = in the excess error.
    """

    proves: ClassVar = (LemmaB1, Proposition13)
    false_steps: ClassVar = ("both labels are wrong", "their mass is c₂")
    untestable: ClassVar = (
        "continuity gives an interval I on which p stays away from 0, ½ and 1",
        "the case ŷ = +1 is symmetric",
        "the labels of disjoint pairs are independent",
    )

    p: float = between(0.01, 0.49)
    nearby: Array = every(Box(0.0, 1.0, shape=2))  # where p lies in [c₁, ½ − c₁] at two points of I
    mass: Array = every(Simplex(3))  # between wrong pairs; elsewhere where f errs; the rest
    mu_I: float = decades(1e-2, 0.99)
    spare: float = decades(1, 100)
    delta: float = decades(0.01, 0.14)
    Delta: float = decades(1e-3, 0.25)
    x: Array = every(Box(0.0, 1.0, shape=_POINTS + 1))  # the last is the one that is swapped in
    repaired: bool = False

    def bound(self) -> Bound:
        return Bound(None, failure_probability=7 * self.delta)

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        p = self.p
        c_1 = jnp.minimum(jnp.minimum(p, abs(p - 1 / 2)), 1 - p) / 2
        p_near = c_1 + self.nearby * (1 / 2 - 2 * c_1)
        wrong = c_1**2 if self.repaired else (1 - c_1) ** 2
        return {
            "c₁ is at most ¼": Inequality(c_1, 1 / 4),
            "p is in [c₁, ½ − c₁]": Inequality(c_1, jnp.stack([p, 1 / 2 - p])),
            **self._excess_error(c_1, p_near, wrong),
            **self._pairs(p_near, wrong),
            **self._close_neighbours(key),
            **self._occupied_bins(),
            **self._sum(c_1, wrong),
        }

    def _excess_error(self, c_1: Array, p: Array, wrong: Array) -> dict[str, Any]:
        mass, c_2 = self.mass[:2], self.mu_I**2 * wrong**2 / 8192
        steps = (
            chain(mass @ (1 - p) - mass @ p, given=mass[0] >= c_2)
            .eq(mass @ abs(1 - 2 * p), "a wrong sign costs |1 − 2p|")
            .ge(mass[0] * abs(1 - 2 * p[0]), "f errs between the pairs")
            .ge(2 * c_1 * mass[0], "p is c₁ from ½")
        )
        last = steps.ge if self.repaired else steps.eq
        return {"the excess error": last(2 * c_1 * c_2, "their mass is c₂")}

    def _pairs(self, p: Array, wrong: Array) -> dict[str, Any]:
        """A count is too small when its complement is too large."""
        mu, L = self.mu_I, ln(1 / self.delta)
        n = jnp.ceil(self.spare * 32 * L / mu)
        more = jnp.ceil(self.spare * 256 * L / (mu * wrong))
        pairs = jnp.ceil(more * mu / 8)
        return {
            "Chernoff for the points": rarely_exceeds(n, 1 - mu, n - n * mu / 2, ln(3) - L),
            "the pairs": Inequality(n * mu / 4, n * mu / 2 - 1),
            "the disjoint pairs": Inequality(n * mu / 8, jnp.floor(jnp.ceil(n * mu / 2) / 2)),
            "both labels are wrong": Inequality(wrong, p[0] * p[1]),
            "Chernoff for the pairs": rarely_exceeds(
                pairs, 1 - wrong, pairs - more * mu * wrong / 16, ln(3) - L
            ),
        }

    def _close_neighbours(self, key: Array) -> dict[str, Any]:
        x, Delta, n, delta = self.x[:-1], self.Delta, _DRAWN, self.delta

        def F(x: Array) -> Array:
            return jnp.sum((x[:, None] > x) & (x[:, None] - x < Delta), axis=1).clip(max=1).sum()

        bins = jnp.floor(jnp.stack([x, x + Delta]) / (2 * Delta))  # in the systems I and J
        shares_a_bin = bins[:, :, None] == bins[:, None, :]
        B_n = jnp.tril(shares_a_bin, -1).any(axis=2).sum()
        mean = (n - 1) * (1 - (1 - Delta) ** n)  # a spacing is Beta(1, n)
        is_distinct = jnp.sum(self.x[:, None] == self.x) == len(self.x)
        return {
            "removing a point": chain(-2, given=is_distinct)
            .le(F(x[1:]) - F(x), "F falls by at most 2")
            .le(0, "F does not rise"),
            "bounded differences": Inequality(abs(F(x) - F(self.x[1:])), 2, given=is_distinct),
            "F concentrates": chain(F(jax.random.uniform(key, (n,)))).le(
                mean + sqrt(2 * n * ln(1 / delta)), "McDiarmid", failure_probability=delta
            ),
            "close points share a bin": Inequality(
                1, shares_a_bin.sum(axis=0), given=abs(x[:, None] - x) < Delta
            ),
            "F is at most Bₙ": Inequality(F(x), B_n),
        }

    def _occupied_bins(self) -> dict[str, Any]:
        Delta, n, i = self.Delta, _POINTS, np.arange(1, _POINTS + 1)[:, None, None]
        # Each system has a first bin, some whole ones, and a last.
        first = jnp.stack([0.0, Delta])
        whole = jnp.floor((1 - first) / (2 * Delta))
        masses = jnp.stack([first, jnp.full(2, 2 * Delta), 1 - first - whole * 2 * Delta])
        occupied = jnp.stack([jnp.ones(2), whole, jnp.ones(2)]) * (1 - (1 - masses) ** i)
        B = 2 * i.ravel() - occupied.sum(axis=(1, 2))  # E Bᵢ
        lands = (masses * occupied).sum(axis=1).max(axis=1)  # in the likelier system
        return {
            "the mean of F": chain((n - 1) * (1 - (1 - Delta) ** n))
            .le(B[-1], "E F ≤ E Bₙ")
            .le(2 * lands[:-1].sum(), "two throws for each point")
            .le(4 * Delta * jnp.sum(2 * i.ravel()[:-1] - B[:-1]), "a bin has mass 2Δ")
            .le(4 * Delta * (n - 1) * n, "Bᵢ ≥ 0")
        }

    def _sum(self, c_1: Array, wrong: Array) -> dict[str, Any]:
        mu, L = self.mu_I, ln(1 / self.delta)
        least = 8192 * L / (mu**2 * wrong**2)
        n, c_2 = self.spare * least, mu**2 * wrong**2 / 8192
        Delta, S_0 = mu * wrong / (256 * n), n * mu * wrong / 16
        return {
            "F is small": chain(4 * Delta * (n - 1) * n + sqrt(2 * n * L))
            .le(n * mu * wrong / 64 + sqrt(2 * n * L), "the choice of Δ")
            .le(n * mu * wrong / 32, "n is large")
            .le(S_0 / 2, "half of S₀"),
            "the mass of S₁": Inequality(c_2, n * mu * wrong / 32 * Delta),
            "n ≥ L/c is enough": Inequality(
                jnp.stack([32 * L / mu, 256 * L / (mu * wrong), least]), L / (2 * c_1 * c_2)
            ),
        }


PROOFS = [LemmaB1Proof()]
