"""Matrix concentration in expectation, with a right side that draw computes."""

import math

import jax
import jax.numpy as jnp
import ntk_consistency as ntk


class MatrixSeries(ntk.Claim):
    """For any symmetric d×d matrices and fair signs, E‖Σ σᵢAᵢ‖ ≤ √(2‖Σ Aᵢ²‖ ln 2d)."""

    n: int = 20
    d: int = 8
    halves: jax.Array = ntk.every(lambda claim: ntk.sets.Box(-1, 1, (claim.n, claim.d, claim.d)))

    def bound(self):
        return ntk.Bound(None, in_expectation=True)

    def draw(self, key, bound):
        A = self.halves + self.halves.mT
        signs = jax.random.rademacher(key, (self.n,), float)
        variance = jnp.linalg.norm(jnp.sum(A @ A, axis=0), 2)
        size = jnp.linalg.norm(jnp.tensordot(signs, A, 1), 2)
        return ntk.Inequality(size, jnp.sqrt(2 * variance * math.log(2 * self.d)))


CLAIMS = [MatrixSeries(n=6, d=ntk.every([1, 3]))]
