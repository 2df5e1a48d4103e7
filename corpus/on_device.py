"""One small claim for each compiled loop: the search, its populations, splitting and `every`."""

import jax
import jax.numpy as jnp
import numpy as np

import ntk_consistency as ntk


class Smooth(ntk.Claim):
    """Σ xᵢ tanh xᵢ ≤ c‖x‖² + 1, for 20 numbers. It is true from c = 1 on."""

    c: float = 1.0

    def draw(self, key, bound):
        x = jax.random.normal(key, (20,))
        return ntk.Inequality(jnp.sum(x * jnp.tanh(x)), self.c * jnp.sum(x * x) + 1)


class Cyclic(ntk.Claim):
    """Shapiro's sum of 20 numbers is at least c. It is false at c = 10."""

    c: float = 9.0

    def draw(self, key, bound):
        x = jax.random.uniform(key, (20,))
        return ntk.Inequality(self.c, jnp.sum(x / (jnp.roll(x, -1) + jnp.roll(x, -2))))


class Table(ntk.Claim):
    """Twelve look-ups in a table of noise, which give no slope. The sum is at most 12."""

    def draw(self, key, bound):
        table = np.random.default_rng(0).random((12, 5, 5))
        x = jax.random.randint(key, (12,), 0, 5)
        return ntk.Inequality(jnp.asarray(table)[np.arange(12), x, jnp.roll(x, 1)].sum(), 12.0)


class FarTail(ntk.Claim):
    """False: a Gaussian exceeds 5.5 with probability 1.9·10⁻⁸."""

    max_draws = 5000

    def bound(self):
        return ntk.Bound(5.5, failure_probability=1e-9)

    def draw(self, key, bound):
        return ntk.Inequality(jax.random.normal(key), bound)


class AnyShift(ntk.Claim):
    """False near the shift 0.3 alone."""

    shift: float = ntk.every(ntk.Range(0.0, 1.0))

    def bound(self):
        return ntk.Bound(1.0, failure_probability=0.1)

    def draw(self, key, bound):
        return ntk.Inequality(jax.random.normal(key) - 5 * abs(self.shift - 0.3), bound)
