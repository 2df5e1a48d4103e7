"""A bound for every input: where no draw violates it, verify searches."""

import math

import jax
import jax.numpy as jnp
import ntk_consistency as ntk


class Hedge(ntk.Claim):
    """For any losses in [0, 1], exponential weights over K experts has regret ≤ √(T ln K/2)."""

    T: int = 30
    K: int = 4

    def bound(self):
        return ntk.Bound(math.sqrt(self.T * math.log(self.K) / 2))

    def draw(self, key, bound):
        losses = jax.random.uniform(key, (self.T, self.K))
        rate = math.sqrt(8 * math.log(self.K) / self.T)
        weights = jax.nn.softmax(-rate * (jnp.cumsum(losses, axis=0) - losses))
        regret = jnp.sum(weights * losses) - losses.sum(axis=0).min()
        return ntk.Inequality(regret, bound, witness=losses)


CLAIMS = [Hedge(T=ntk.every([3, 30]), K=ntk.every([2, 4]))]
