"""A bound that depends on the draw, and holds only under a condition on it."""

import jax
import jax.numpy as jnp
import ntk_consistency as ntk


class Perceptron(ntk.Claim):
    """On unit vectors that have a margin γ > 0, the perceptron makes at most 1/γ² mistakes."""

    n: int = 20
    d: int = 3

    def draw(self, key, bound):
        def step(w, x):
            is_mistake = w @ x <= 0
            return jnp.where(is_mistake, w + x, w), is_mistake

        x = jax.random.normal(key, (self.n, self.d)).at[:, 0].add(2)  # each times its label
        x = x / jnp.linalg.norm(x, axis=1, keepdims=True)
        mistakes, margin = jax.lax.scan(step, jnp.zeros(self.d), x)[1].sum(), x[:, 0].min()
        return ntk.Inequality(mistakes, 1 / margin**2, given=margin > 0)


CLAIMS = [Perceptron(n=ntk.every([5, 20]), d=ntk.every([2, 3]))]
