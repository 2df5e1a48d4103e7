"""A mean with no limits, whose verdict rests on the central limit theorem."""

import math

import jax
import ntk_consistency as ntk


class GaussianMaximum(ntk.Claim):
    """The largest of n standard Gaussians has a mean of at most √(2 ln n)."""

    n: int = 100

    def bound(self):
        return ntk.Bound(math.sqrt(2 * math.log(self.n)), in_expectation=True)

    def draw(self, key, bound):
        return ntk.Inequality(jax.random.normal(key, (self.n,)).max(), bound)


CLAIMS = [GaussianMaximum(n=ntk.every([2, 10, 1000]))]
