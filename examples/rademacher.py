"""A mean whose limits are known, so that alpha is guaranteed."""

import math

import jax
import jax.numpy as jnp
import ntk_consistency as ntk


class LinearRademacher(ntk.Claim):
    """For any n vectors of norm at most 1 and fair signs, E‖Σ σᵢxᵢ‖/n ≤ c/√n."""

    n: int = 50
    d: int = 20
    c: float = 1.0
    x: jax.Array = ntk.every(
        lambda claim: ntk.sets.Ball(1.0, shape=(claim.n, claim.d), norm="rows")
    )

    def bound(self):
        value = self.c / math.sqrt(self.n)
        return ntk.Bound(value, in_expectation=True, support=(-value, 1 - value))

    def draw(self, key, bound):
        signs = jax.random.rademacher(key, (self.n,), float)
        return ntk.Inequality(jnp.linalg.norm(signs @ self.x) / self.n, bound)


CLAIMS = [LinearRademacher(n=10, d=ntk.every([1, 3]))]
