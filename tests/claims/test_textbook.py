"""Inequalities from outside the paper, written with the public interface alone.

Each class is true at its defaults. One field turns it into a false variant.
"""

import dataclasses
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import ntk_consistency as ntk


class GaussianTail(ntk.Claim):
    delta: float = 0.1
    c: float = 2.0

    def bound(self):
        return ntk.Bound(math.sqrt(-self.c * math.log(self.delta)), failure_probability=self.delta)

    def draw(self, key, bound):
        return ntk.Inequality(jax.random.normal(key), bound)


class Bernstein(ntk.Claim):
    n: int = 30
    p: float = 0.5
    delta: float = 0.1
    linear: float = 2 / 3

    def bound(self):
        t = -math.log(self.delta) / self.n
        deviation = math.sqrt(2 * self.p * (1 - self.p) * t) + self.linear * t
        return ntk.Bound(deviation, failure_probability=self.delta)

    def draw(self, key, bound):
        return ntk.Inequality(jnp.mean(jax.random.uniform(key, (self.n,)) < self.p) - self.p, bound)


class Chebyshev(ntk.Claim):
    """Sharp: X is ±1 with probability p, and else 0."""

    p: float = 0.1
    k: float = 2.0
    c: float = 1.0

    def bound(self):
        return ntk.Bound(self.k * math.sqrt(self.p), failure_probability=self.c / self.k**2)

    def draw(self, key, bound):
        return ntk.Inequality(jax.random.uniform(key) < self.p, bound)


class LaurentMassart(ntk.Claim):
    d: int = 2
    delta: float = 0.1
    linear: float = 2.0

    def bound(self):
        t = -math.log(self.delta)
        value = self.d + 2 * math.sqrt(self.d * t) + self.linear * t
        return ntk.Bound(value, failure_probability=self.delta)

    def draw(self, key, bound):
        return ntk.Inequality(jnp.sum(jax.random.normal(key, (self.d,)) ** 2), bound)


class LargestSingularValue(ntk.Claim):
    n: int = 16
    delta: float = 0.1
    c: float = 2.0

    def bound(self):
        value = self.c * math.sqrt(self.n) + math.sqrt(-2 * math.log(self.delta))
        return ntk.Bound(value, failure_probability=self.delta)

    def draw(self, key, bound):
        return ntk.Inequality(jnp.linalg.norm(jax.random.normal(key, (self.n, self.n)), 2), bound)


class Edelman(ntk.Claim):
    """The least singular value is below ε/√n with probability at most ε. Nearly sharp."""

    n: int = 3
    epsilon: float = 0.1
    power: float = 1.0

    def bound(self):
        return ntk.Bound(self.n**0.5 / self.epsilon, failure_probability=self.epsilon**self.power)

    def draw(self, key, bound):
        least = jnp.linalg.norm(jax.random.normal(key, (self.n, self.n)), -2)
        return ntk.Inequality(1 / least, bound)


class Weyl(ntk.Claim):
    scale: float = 1.0
    floor: float = 0.0

    def draw(self, key, bound):
        a, e = (g + g.T for g in jax.random.normal(key, (2, 3, 3)))
        before, after, change = jnp.linalg.eigvalsh(jnp.stack([a, a + self.scale * e, e]))
        allowed = self.scale * jnp.abs(change).max() - self.floor
        return ntk.Inequality(jnp.abs(after - before), allowed, atol=1e-9)


class Jensen(ntk.Claim):
    p: float = 2.0
    spread: float = 1.0
    least_p: float = 1.0

    def bound(self):
        return ntk.Bound(None, hypotheses={"convex": self.p >= self.least_p})

    def draw(self, key, bound):
        x = 1 + self.spread * jax.random.uniform(key, (3,))
        return ntk.Inequality(x.mean() ** self.p, jnp.mean(x**self.p))


class LogSumExp(ntk.Claim):
    scale: float = 1.0
    c: float = 1.0

    def draw(self, key, bound):
        x = self.scale * jax.random.uniform(key, (8,))
        return ntk.Inequality(jax.nn.logsumexp(x) - x.max(), self.c * math.log(8))


class Pinsker(ntk.Claim):
    p: float = 0.5
    q: float = 0.5
    c: float = 2.0
    traced, default_draws = False, 1

    def draw(self, key, bound):
        divergence = stats.entropy([self.p, 1 - self.p], [self.q, 1 - self.q])
        return ntk.Inequality(self.c * (self.p - self.q) ** 2, divergence, atol=1e-14)


class DescentLemma(ntk.Claim):
    """On an L-smooth quadratic, a gradient step of size at most 2/L does not go uphill."""

    smoothness: float = 1.0
    step: float = 1.0
    limit: float = 2.0

    def bound(self):
        return ntk.Bound(None, hypotheses={"η ≤ 2/L": self.step * self.smoothness <= self.limit})

    def draw(self, key, bound):
        curvature, x = self.smoothness * jnp.array([1, 0.3]), jax.random.uniform(key, (2,))
        return ntk.Inequality(curvature @ (x - self.step * curvature * x) ** 2, curvature @ x**2)


class QuadraticAboveExp(ntk.Claim):
    x: float = 0.0
    limit: float = 1.79
    traced, default_draws = False, 1

    def bound(self):
        return ntk.Bound(1 + self.x + self.x**2, hypotheses={"x small": self.x <= self.limit})

    def draw(self, key, bound):
        return ntk.Inequality(math.exp(self.x), bound)


def decades(low, high):
    return ntk.Range(low, high, log=True)


DELTA = decades(1e-3, 0.3)
# The claim, where to search, the false variant, and what must be so wherever that fails.
CASES = [
    (
        GaussianTail(),
        {"delta": DELTA},
        {"c": 1.2},
        lambda c: stats.norm.sf(c.bound().value) > c.delta,
    ),
    (
        Bernstein(),
        {"p": decades(1e-4, 0.9), "delta": DELTA},
        {"linear": 0},
        lambda c: stats.binom.sf(c.n * (c.p + c.bound().value), c.n, c.p) > c.delta,
    ),
    (
        Chebyshev(),
        {"p": decades(0.02, 0.9), "k": ntk.Range(1.1, 6)},
        {"c": 0.8},
        lambda c: 0.8 < c.p * c.k**2 < 1,
    ),
    (
        LaurentMassart(),
        {"d": [1, 30], "delta": DELTA},
        {"linear": 0.5},
        lambda c: stats.chi2.sf(c.bound().value, c.d) > c.delta,
    ),
    (
        LargestSingularValue(),
        {"delta": decades(0.05, 0.5)},
        {"c": 1.4},
        lambda c: c.bound().value < 8.1,
    ),
    (Edelman(), {"epsilon": decades(0.01, 0.9)}, {"power": 1.15}, lambda c: c.epsilon < 0.6),
    (Weyl(), {"scale": decades(1e-6, 100)}, {"floor": 1e-6}, lambda c: c.scale < 0.1),
    (
        Jensen(),
        {"p": ntk.Range(0.1, 10), "spread": decades(1e-3, 10)},
        {"least_p": 0.95},
        lambda c: 0.95 <= c.p < 1,
    ),
    (LogSumExp(), {"scale": decades(1e-3, 1e3)}, {"c": 0.999}, lambda c: c.scale < 0.05),
    (
        Pinsker(),
        {"p": ntk.Range(0.001, 0.999), "q": ntk.Range(0.001, 0.999)},
        {"c": 2.02},
        lambda c: abs(c.p - 0.5) < 0.2 and abs(c.q - 0.5) < 0.2,
    ),
    (
        DescentLemma(),
        {"smoothness": decades(0.01, 100), "step": decades(1e-3, 10)},
        {"limit": 2.2},
        lambda c: 2 < c.step * c.smoothness <= 2.2,
    ),
    (QuadraticAboveExp(), {"x": ntk.Range(-5, 5)}, {"limit": 1.85}, lambda c: 1.793 < c.x <= 1.85),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "over", "mistake", "fails_at"), CASES, ids=[type(c[0]).__name__ for c in CASES]
)
def test_only_the_false_variant_is_refuted(claim, over, mistake, fails_at):
    true = ntk.falsify(claim, over=over, budget=30, progress=False)
    assert true.verdict == "inconclusive"
    assert np.isfinite(true.lhs).all()

    false = ntk.falsify(dataclasses.replace(claim, **mistake), over=over, progress=False)
    assert false.verdict == "refuted"
    assert fails_at(false.claim)
