"""Statements about every law or every parameter, each with a false form and a true neighbour."""

import math

import jax
import jax.numpy as jnp

import ntk_consistency as ntk
from ntk_consistency.sets import Box, Law, Laws, Simplex

REALS, POSITIVE = Box(-math.inf, math.inf), Box(0, math.inf)


class Bernstein(ntk.Claim):
    """For every law on [0, 1], the mean exceeds the sample's by at most √(2V̂L/n) + cL/(n − 1)."""

    c: float = 0.0
    law: Law = ntk.every(Laws(Box(0, 1)))
    n: int = ntk.every([5, 20, 100])
    delta: float = ntk.every(ntk.Range(1e-6, 0.5, log=True))

    def bound(self):
        return ntk.Bound(None, failure_probability=self.delta)

    def draw(self, key, bound):
        x, level = self.law.sample(key, (self.n,)), jnp.log(2 / self.delta)
        width = jnp.sqrt(2 * x.var(ddof=1) * level / self.n) + self.c * level / (self.n - 1)
        return ntk.Inequality(self.law.mean - x.mean(), width)


class Cantelli(ntk.Claim):
    """P(X − EX ≥ t) ≤ c·σ²/(σ² + t²), for every law and every t > 0."""

    c: float
    law: Law = ntk.every(Laws(REALS))
    t: float = ntk.every(POSITIVE)

    def bound(self):
        return ntk.Bound(None, hypotheses={"t > 0": self.t > 0})

    def draw(self, key, bound):
        tail = self.law.expect(lambda x: x - self.law.mean >= self.t)
        return ntk.Inequality(tail, self.c * self.law.variance / (self.law.variance + self.t**2))


class SampledCantelli(ntk.Claim):
    """The same, with the probability as a promise about draws."""

    c: float
    law: Law = ntk.every(Laws(REALS))
    t: float = ntk.every(ntk.Range(0.01, 100, log=True))

    def bound(self):
        variance = self.law.variance
        return ntk.Bound(self.t, failure_probability=self.c * variance / (variance + self.t**2))

    def draw(self, key, bound):
        return ntk.Inequality(self.law.sample(key) - self.law.mean, bound)


class Markov(ntk.Claim):
    """P(X ≥ t) ≤ c/t for every X ≥ 0 of mean 1."""

    c: float
    law: Law = ntk.every(Laws(POSITIVE, mean=1.0))
    t: float = ntk.every(ntk.Range(2, 50))

    def draw(self, key, bound):
        return ntk.Inequality(self.law.expect(lambda x: x >= self.t), self.c / self.t)


class HoeffdingsLemma(ntk.Claim):
    """E exp(λ(X − EX)) ≤ exp(cλ²/8), for every law on [0, 1] and every real λ."""

    c: float
    law: Law = ntk.every(Laws(Box(0, 1)))
    tilt: float = ntk.every(REALS)

    def draw(self, key, bound):
        moment = self.law.expect(lambda x: jnp.exp(self.tilt * (x - self.law.mean)))
        return ntk.Inequality(moment, jnp.exp(self.c * self.tilt**2 / 8))


class Feige(ntk.Claim):
    """Five copies of an X ≥ 0 of mean 1 sum to more than 6 with probability at most q."""

    q: float
    law: Law = ntk.every(Laws(POSITIVE, mean=1.0))

    def bound(self):
        return ntk.Bound(6.0, failure_probability=self.q)

    def draw(self, key, bound):
        return ntk.Inequality(self.law.sample(key, (5,)).sum(), bound)


class Coins(ntk.Claim):
    """20 coins, flipped 100 times each, all have shares within √(ln(k/δ)/200) of their biases."""

    k: float
    biases: jax.Array = ntk.every(Box(0, 1, (20,)))
    delta: float = 0.05

    def bound(self):
        return ntk.Bound(
            math.sqrt(math.log(self.k / self.delta) / 200), failure_probability=self.delta
        )

    def draw(self, key, bound):
        flips = jax.random.bernoulli(key, self.biases, (100, 20))
        return ntk.Inequality(abs(flips.mean(axis=0, dtype=float) - self.biases), bound)


class GreedyPolicy(ntk.Claim):
    """A greedy policy for v loses at most cγ‖v* − v‖∞/(1 − γ), in every MDP."""

    c: float
    transitions: jax.Array = ntk.every(Simplex(3, shape=(3, 2)))
    rewards: jax.Array = ntk.every(Box(0, 1, (3, 2)))
    v: jax.Array = ntk.every(Box(-math.inf, math.inf, (3,)))
    gamma: float = 0.9

    def draw(self, key, bound):
        def value(policy):
            rows = jnp.arange(3), policy
            return jnp.linalg.solve(
                jnp.eye(3) - self.gamma * self.transitions[rows], self.rewards[rows]
            )

        best = jax.vmap(value)(jnp.indices((2, 2, 2)).reshape(3, 8).T).max(axis=0)
        greedy = jnp.argmax(self.rewards + self.gamma * self.transitions @ self.v, axis=1)
        allowed = self.c * self.gamma * abs(best - self.v).max() / (1 - self.gamma)
        return ntk.Inequality((best - value(greedy)).max(), allowed)


class AdamsSum(ntk.Claim):
    """Σ|gₜ|/√t ≤ 2G‖g‖₂ if each |gₜ| ≤ G. The repair has √(1 + ln T) for 2G."""

    repaired: bool
    steps: int = ntk.every(ntk.Range(1, 100))
    limit: float = ntk.every(ntk.Range(0.01, 100, log=True))
    g: jax.Array = ntk.every(lambda claim: Box(-claim.limit, claim.limit, (claim.steps,)))

    def draw(self, key, bound):
        factor = math.sqrt(1 + math.log(self.steps)) if self.repaired else 2 * self.limit
        total = jnp.sum(abs(self.g) / jnp.sqrt(jnp.arange(1, self.steps + 1)))
        return ntk.Inequality(total, factor * jnp.linalg.norm(self.g))


# Each false statement, and its true neighbour.
PAIRS = {
    "Bernstein": (Bernstein(n=20, delta=0.05), Bernstein(7 / 3, n=20, delta=0.05)),
    "Bernstein at every n and δ": (Bernstein(), Bernstein(7 / 3)),
    "Cantelli": (Cantelli(0.99), Cantelli(1.0)),
    "Cantelli, sampled": (SampledCantelli(0.99), SampledCantelli(1.1)),
    "Markov": (Markov(0.99), Markov(1.0)),
    "Hoeffding's lemma": (HoeffdingsLemma(0.99), HoeffdingsLemma(1.0)),
    "Feige": (Feige(0.57), Feige(0.65)),
    "no union bound": (Coins(2.0), Coins(40.0)),
    "a greedy policy": (GreedyPolicy(1.0), GreedyPolicy(2.0)),
    "Adam's sum": (AdamsSum(False), AdamsSum(True)),
    "Adam's sum at G = 1": (AdamsSum(False, limit=1.0), AdamsSum(True, limit=1.0)),
}
