"""A bound for all weights in a ball, whose worst point for_all looks for."""

import math

import jax
import ntk_consistency as ntk


class UniformDeviation(ntk.Claim):
    """With probability 1 − δ, all ‖w‖ ≤ R have risk − sample risk ≤ R(2 + √(2 ln(1/δ)))/√n.

    The loss is logistic, and the signed examples yx have any law on the unit ball.
    """

    n: int = 100
    d: int = 5
    R: float = 2.0
    delta: float = 0.1
    law: ntk.sets.Law = ntk.every(lambda c: ntk.sets.Laws(ntk.sets.Ball(1.0, shape=c.d), atoms=8))

    def bound(self):
        value = self.R * (2 + math.sqrt(2 * math.log(1 / self.delta))) / math.sqrt(self.n)
        return ntk.Bound(value, failure_probability=self.delta)

    def draw(self, key, bound):
        sampling, search = jax.random.split(key)
        sample = self.law.sample(sampling, (self.n,))

        def statement(w):
            risk = self.law.expect(lambda x: jax.nn.softplus(-x @ w))
            return ntk.Inequality(risk - jax.nn.softplus(-sample @ w).mean(), bound)

        return ntk.for_all(statement, ntk.sets.Ball(self.R, shape=self.d), key=search)


CLAIMS = [UniformDeviation(n=20, d=2, delta=0.3)]
