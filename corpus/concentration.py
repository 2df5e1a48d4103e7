"""Twenty consecutive statements of a public introduction to concentration inequalities, restated.

All are true. Sizes range over a few values, since each is a compilation.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np

from ntk_consistency import Bound, Claim, Inequality, Range, every
from ntk_consistency.sets import Box, Choice, Law, Laws, Simplex

REALS, POSITIVE = Box(-math.inf, math.inf), Box(0, math.inf)
SCALES, DELTAS = Range(1e-3, 1e3, log=True), Range(1e-3, 0.99, log=True)


class AboveAnIndicator(Claim):
    """P(X ∈ A) ≤ E g(X), if g ≥ 0, and g ≥ 1 on A. An atom holds 1{X ∈ A} and what g adds."""

    law: Law = every(Laws((Choice([0.0, 1.0]), POSITIVE)))

    def draw(self, key, bound):
        return Inequality(self.law.expect(lambda x: x[0]), self.law.expect(lambda x: x[0] + x[1]))


class Markov(Claim):
    """P(X ≥ a) ≤ E X/a, for X ≥ 0."""

    law: Law = every(Laws(POSITIVE))
    a: float = every(SCALES)

    def draw(self, key, bound):
        return Inequality(self.law.expect(lambda x: x >= self.a), self.law.mean / self.a)


class MarkovIsAttained(Claim):
    """E X/a ≤ P(X ≥ a), if X is 0 or a."""

    a: float = every(SCALES)
    law: Law = every(lambda claim: Laws(Choice([0.0, claim.a]), atoms=2))

    def draw(self, key, bound):
        return Inequality(self.law.mean / self.a, self.law.expect(lambda x: x >= self.a))


class ReversedMarkov(Claim):
    """P(X ≤ a) ≤ (U − E X)/(U − a), for X ≤ U and a < U."""

    top: float = every(Range(-10, 10))
    a: float = every(REALS)
    law: Law = every(lambda claim: Laws(Box(-math.inf, claim.top)))

    def bound(self):
        return Bound(None, hypotheses={"a < U": self.a < self.top})

    def draw(self, key, bound):
        share = (self.top - self.law.mean) / (self.top - self.a)
        return Inequality(self.law.expect(lambda x: x <= self.a), share)


class Chebyshev(Claim):
    """P(|X − E X| ≥ ε) ≤ Var X/ε²."""

    law: Law = every(Laws(REALS))
    epsilon: float = every(SCALES)

    def draw(self, key, bound):
        tail = self.law.expect(lambda x: abs(x - self.law.mean) >= self.epsilon)
        return Inequality(tail, self.law.variance / self.epsilon**2)


class WeakLaw(Claim):
    """With probability 1 − δ, the mean of n copies is within σ/√(nδ) of its own."""

    law: Law = every(Laws(REALS, variance=1.0))
    n: int = every([2, 10, 50])
    delta: float = every(DELTAS)

    def bound(self):
        return Bound(1 / math.sqrt(self.n * self.delta), failure_probability=self.delta)

    def draw(self, key, bound):
        return Inequality(abs(self.law.sample(key, self.n).mean() - self.law.mean), bound)


class Chernoff(Claim):
    """P(X ≥ a) ≤ E exp(t(X − a)), for every t > 0."""

    law: Law = every(Laws(REALS))
    a: float = every(REALS)
    t: float = every(POSITIVE)

    def draw(self, key, bound):
        moment = self.law.expect(lambda x: jnp.exp(self.t * (x - self.a)))
        return Inequality(self.law.expect(lambda x: x >= self.a), moment)


class MomentsMultiply(Claim):
    """E exp(t(X + Y)) = E exp(tX)·E exp(tY), for independent X and Y."""

    laws: tuple = every((Laws(REALS), Laws(REALS)))
    t: float = every(REALS)

    def draw(self, key, bound):
        first, second = self.laws
        joint = first.expect(lambda x: second.expect(lambda y: jnp.exp(self.t * (x + y))))
        product = math.prod(law.expect(lambda x: jnp.exp(self.t * x)) for law in self.laws)
        return Inequality(jnp.stack([joint, product]), jnp.stack([product, joint]))


class GaussianTail(Claim):
    """P(X ≥ a) ≤ exp(−a²/2σ²), for X ~ N(0, σ²)."""

    sigma: float = every(SCALES)
    a: float = every(POSITIVE)

    def draw(self, key, bound):
        ratio = self.a / self.sigma
        return Inequality(jax.scipy.special.ndtr(-ratio), jnp.exp(-(ratio**2) / 2))


class SubGaussianTail(Claim):
    """P(X − E X ≥ a) ≤ exp(−a²/2s²), if X is sub-Gaussian with the constant s."""

    s: float = every(Range(0.1, 10, log=True))
    a: float = every(POSITIVE)
    law: Law = every(lambda claim: Laws(REALS, subgaussian=claim.s))

    def draw(self, key, bound):
        tail = self.law.expect(lambda x: x - self.law.mean >= self.a)
        return Inequality(tail, jnp.exp(-(self.a**2) / (2 * self.s**2)))


class HoeffdingsLemma(Claim):
    """E exp(tX) ≤ exp(t²(b − a)²/8), if E X = 0 and a ≤ X ≤ b."""

    a: float = every(Range(-10, 0))
    b: float = every(Range(0, 10))
    t: float = every(REALS)
    law: Law = every(lambda claim: Laws(Box(claim.a, claim.b), mean=0.0))

    def draw(self, key, bound):
        moment = self.law.expect(lambda x: jnp.exp(self.t * x))
        return Inequality(moment, jnp.exp(self.t**2 * (self.b - self.a) ** 2 / 8))


class Hoeffding(Claim):
    """With probability 1 − δ, S − E S ≤ √(Σwᵢ² ln(1/δ)/2), for independent Xᵢ of ranges wᵢ."""

    n: int = every([1, 4])
    delta: float = every(DELTAS)
    widths: jax.Array = every(lambda claim: Box(0, 10, (claim.n,)))
    laws: tuple = every(lambda claim: tuple(Laws(Box(0, w), atoms=2) for w in claim.widths))

    def bound(self):
        value = math.sqrt(np.sum(self.widths**2) * math.log(1 / self.delta) / 2)
        return Bound(value, failure_probability=self.delta)

    def draw(self, key, bound):
        pairs = zip(self.laws, jax.random.split(key, self.n), strict=True)
        return Inequality(sum(law.sample(own) - law.mean for law, own in pairs), bound)


class HoeffdingForAMean(Claim):
    """P(|X̄ − μ| ≥ ε) ≤ 2 exp(−2nε²), for n copies in [0, 1]."""

    law: Law = every(Laws(Box(0, 1)))
    n: int = every([2, 10, 50])
    epsilon: float = every(Range(0, 1))

    def bound(self):
        return Bound(self.epsilon, failure_probability=2 * math.exp(-2 * self.n * self.epsilon**2))

    def draw(self, key, bound):
        return Inequality(abs(self.law.sample(key, self.n).mean() - self.law.mean), bound)


class SampleSize(HoeffdingForAMean):
    """n ≥ ln(2/δ)/2ε² copies in [0, 1] put their mean within ε, with probability 1 − δ."""

    delta: float = every(DELTAS)

    def bound(self):
        is_enough = 2 * self.n * self.epsilon**2 >= math.log(2 / self.delta)
        return Bound(self.epsilon, failure_probability=self.delta, hypotheses={"n": is_enough})


class UnionBound(Claim):
    """P(∪Aⱼ) ≤ ΣP(Aⱼ). An atom says which of the events happen."""

    m: int = every([2, 5])
    law: Law = every(lambda claim: Laws(Choice([0.0, 1.0], shape=claim.m), atoms=6))

    def draw(self, key, bound):
        return Inequality(self.law.expect(jnp.max), self.law.mean.sum())


class FiniteClass(Claim):
    """With probability 1 − δ, all H risks in [0, 1] are within √(ln(2H/δ)/2n) of the sample's."""

    size: int = every([1, 8])
    n: int = every([5, 40])
    delta: float = every(DELTAS)
    losses: Law = every(lambda claim: Laws(Box(0, 1, (claim.size,)), atoms=8))

    def bound(self):
        value = math.sqrt(math.log(2 * self.size / self.delta) / (2 * self.n))
        return Bound(value, failure_probability=self.delta)

    def draw(self, key, bound):
        return Inequality(abs(self.losses.sample(key, self.n).mean(0) - self.losses.mean), bound)


class RandomFeatures(Claim):
    """With probability 1 − δ, D Fourier features give a kernel to within √(8 ln(2/δ)/D)."""

    spectrum: Law = every(Laws(Box(-math.inf, math.inf, (2,))))
    points: jax.Array = every(Box(-3, 3, (2, 2)))
    count: int = every([8, 64])
    delta: float = every(DELTAS)

    def bound(self):
        return Bound(
            math.sqrt(8 * math.log(2 / self.delta) / self.count), failure_probability=self.delta
        )

    def draw(self, key, bound):
        first, second = jax.random.split(key)
        phases = 2 * jnp.pi * jax.random.uniform(second, (self.count, 1))
        waves = jnp.cos(self.spectrum.sample(first, self.count) @ self.points.T + phases)
        kernel = self.spectrum.expect(lambda w: jnp.cos(w @ (self.points[0] - self.points[1])))
        return Inequality(abs(2 * waves.prod(axis=1).mean() - kernel), bound)


class NormsConcentrate(Claim):
    """P(|‖z‖²/d − 1| ≥ ε) ≤ 2 exp(−dε²/8), for a standard Gaussian z and ε ≤ 1."""

    d: int = every(Range(1, 200, log=True))
    epsilon: float = every(Range(0, 1))

    def bound(self):
        return Bound(self.epsilon, failure_probability=2 * math.exp(-self.d * self.epsilon**2 / 8))

    def draw(self, key, bound):
        return Inequality(abs(jnp.mean(jax.random.normal(key, (self.d,)) ** 2) - 1), bound)


class Bernstein(Claim):
    """P(ΣXᵢ ≥ s) ≤ exp(−s²/2(v + s/3)), for independent Xᵢ in ±1 of mean 0; v = ΣVar Xᵢ."""

    n: int = every([1, 4])
    s: float = every(Range(0, 4))
    laws: tuple = every(lambda claim: (Laws(Box(-1, 1), atoms=3, mean=0.0),) * claim.n)

    def bound(self):
        v = sum(law.variance for law in self.laws)
        return Bound(self.s, failure_probability=math.exp(-(self.s**2) / (2 * (v + self.s / 3))))

    def draw(self, key, bound):
        pairs = zip(self.laws, jax.random.split(key, self.n), strict=True)
        return Inequality(sum(law.sample(own) for law, own in pairs), bound)


class McDiarmid(Claim):
    """P(f − E f ≥ s) ≤ exp(−2s²/Σcᵢ²), for any f of three independent variables of three values."""

    table: jax.Array = every(Box(0, 1, (3, 3, 3)))
    laws: jax.Array = every(Simplex(3, shape=3))
    s: float = every(Range(1e-3, 1))

    def draw(self, key, bound):
        weights = jnp.einsum("i,j,k->ijk", *self.laws)
        tail = jnp.sum(weights * (self.table - jnp.sum(weights * self.table) >= self.s))
        squares = sum(jnp.ptp(self.table, axis=axis).max() ** 2 for axis in range(3))
        return Inequality(tail, jnp.exp(-2 * self.s**2 / squares))


STATEMENTS = [
    value()
    for value in list(vars().values())
    if isinstance(value, type) and value.__module__ == __name__
]
