"""One mean for each step: an array of means, not the mean of the worst step."""

import jax
import jax.numpy as jnp
import ntk_consistency as ntk


class StronglyConvexSgd(ntk.Claim):
    """On f(w) = E‖w − z‖²/2 with any z of mean 0 in the unit ball,
    steps of 2/(t + 1) give E‖wₜ‖² ≤ 2/t."""

    T: int = 50
    d: int = 5
    law: ntk.sets.Law = ntk.every(lambda c: ntk.sets.Laws(ntk.sets.Ball(1.0, shape=c.d), mean=0.0))

    def bound(self):
        return ntk.Bound(None, in_expectation=True, support=(-2, 1))

    def draw(self, key, bound):
        def step(w, inputs):
            t, z = inputs
            w = w - 2 / (t + 1) * (w - z)
            return w, w @ w

        t, z = jnp.arange(1, self.T + 1), self.law.sample(key, (self.T,))
        return ntk.Inequality(jax.lax.scan(step, jnp.zeros(self.d), (t, z))[1], 2 / t)


CLAIMS = [StronglyConvexSgd()]
