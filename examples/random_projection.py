"""A bound on many pairs at once, under a hypothesis."""

import math

import jax
import jax.numpy as jnp
import ntk_consistency as ntk


class RandomProjection(ntk.Claim):
    """With probability 1 − δ, a Gaussian map to k dimensions keeps the squared distances of any n
    points within a factor of 1 ± ε, where ε = √(8 ln(n²/δ)/k) ≤ 1."""

    k: int = 128
    n: int = 10
    delta: float = 0.1
    points: jax.Array = ntk.every(lambda claim: ntk.sets.Box(-1, 1, (claim.n, claim.n)))

    def bound(self):
        epsilon = math.sqrt(8 * math.log(self.n**2 / self.delta) / self.k)
        met = {"ε ≤ 1": epsilon <= 1}
        return ntk.Bound(epsilon, failure_probability=self.delta, hypotheses=met)

    def draw(self, key, bound):
        i, j = jnp.triu_indices(self.n, 1)
        gaps = self.points[i] - self.points[j]
        images = gaps @ jax.random.normal(key, (self.n, self.k)) / math.sqrt(self.k)
        before, after = jnp.sum(gaps**2, axis=1), jnp.sum(images**2, axis=1)
        return ntk.Inequality(abs(after - before), bound * before)


CLAIMS = [RandomProjection()]
