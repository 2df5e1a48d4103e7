"""A tail bound with an explicit constant."""

import math

import jax
import jax.numpy as jnp
import ntk_consistency as ntk


class EmpiricalCdf(ntk.Claim):
    """With probability 1 − δ, the empirical CDF of n draws is within √(c ln(2/δ)/n) everywhere."""

    n: int = 50
    delta: float = 0.1
    c: float = 0.5

    def bound(self):
        value = math.sqrt(self.c * math.log(2 / self.delta) / self.n)
        return ntk.Bound(value, failure_probability=self.delta, trivial=1.0)

    def draw(self, key, bound):
        u, below = jnp.sort(jax.random.uniform(key, (self.n,))), jnp.arange(self.n) / self.n
        return ntk.Inequality(jnp.maximum(u - below, below + 1 / self.n - u).max(), bound)


# Every continuous law gives the distance that the uniform one does, and atoms only lower it.
CLAIMS = [EmpiricalCdf(n=ntk.every([5, 50]), delta=ntk.every(ntk.Range(0.01, 0.9)), c=1.0)]
