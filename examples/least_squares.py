"""A fast rate with an unknown constant, under a hypothesis that ties two fields."""

import math

import jax
import jax.numpy as jnp
import ntk_consistency as ntk


class LeastSquares(ntk.Claim):
    """With probability 1 − δ, least squares on n ≥ 4d Gaussian rows with unit noise has
    ‖ŵ − w‖² ≤ C(d + ln(1/δ))/n."""

    n: int = 64
    d: int = 4
    delta: float = 0.1
    C: float = 1.0

    def bound(self):
        value = self.C * (self.d + math.log(1 / self.delta)) / self.n
        met = {"n ≥ 4d": self.n >= 4 * self.d}
        return ntk.Bound(value, failure_probability=self.delta, hypotheses=met)

    def draw(self, key, bound):
        rows, noise = jax.random.split(key)
        x = jax.random.normal(rows, (self.n, self.d))
        error = jnp.linalg.solve(x.T @ x, x.T @ jax.random.normal(noise, (self.n,)))
        return ntk.Inequality(error @ error, bound)


CLAIMS = [
    LeastSquares(n=ntk.every([16, 64]), d=ntk.every([1, 4]), delta=ntk.every([0.02, 0.5]), C=3.0)
]
