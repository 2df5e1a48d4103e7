"""Matrix concentration with an unknown constant, which fit_constant finds."""

import math

import jax
import jax.numpy as jnp
import ntk_consistency as ntk


class Covariance(ntk.Claim):
    """With probability 1 − δ, ‖Σ̂ − I‖ ≤ C(√r + r) for n Gaussian rows; r = (d + ln(1/δ))/n."""

    n: int = 256
    d: int = 8
    delta: float = 0.1
    C: float = 1.0

    def bound(self):
        r = (self.d + math.log(1 / self.delta)) / self.n
        return ntk.Bound(self.C * (math.sqrt(r) + r), failure_probability=self.delta)

    def draw(self, key, bound):
        x = jax.random.normal(key, (self.n, self.d))
        error = x.T @ x / self.n - jnp.eye(self.d)
        return ntk.Inequality(jnp.abs(jnp.linalg.eigvalsh(error)).max(), bound)


CLAIMS = [
    Covariance(n=ntk.every([4, 256]), d=ntk.every([1, 8]), delta=ntk.every([0.02, 0.5]), C=3.0)
]
