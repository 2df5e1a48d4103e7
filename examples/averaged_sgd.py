"""A rate for stochastic gradient descent, with the steps in a scan."""

import math

import jax
import jax.numpy as jnp
import ntk_consistency as ntk


class AveragedSgd(ntk.Claim):
    """For f(w) = E|w − z|, T steps of size 1/√T give E f(mean iterate) − f* ≤ 1/√T.

    The start is anywhere in [0, 1], and z has any law there. So f is least at one of its atoms.
    """

    T: int = 100
    law: ntk.sets.Law = ntk.every(ntk.sets.Laws(ntk.sets.Box(0, 1)))
    start: float = ntk.every(ntk.Range(0, 1))

    def bound(self):
        return ntk.Bound(1 / math.sqrt(self.T), in_expectation=True)

    def draw(self, key, bound):
        def step(w, z):
            return w - jnp.sign(w - z) / math.sqrt(self.T), w

        def risk(w):
            return self.law.expect(lambda z: abs(w - z))

        w = jax.lax.scan(step, self.start, self.law.sample(key, (self.T,)))[1].mean()
        return ntk.Inequality(risk(w) - jax.vmap(risk)(self.law.atoms).min(), bound)


CLAIMS = [AveragedSgd()]
