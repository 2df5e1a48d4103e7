"""Laws of mean 0, with their limits. A negated law swaps the two verdicts."""

import collections
import math

import jax.numpy as jnp
from jax import random

import ntk_consistency as ntk
from ntk_consistency._claims._methods import Request, investigate
from ntk_consistency._claims._program import program_of
from ntk_consistency._support import claim_settings


def _rare(key, p, weight, noise):
    first, second = random.split(key)
    return weight * (random.bernoulli(first, p) - p) + noise(second)


def _lognormal(key, sigma, count=1):
    return jnp.exp(sigma * random.normal(key, (count,))).prod() - math.exp(count * sigma**2 / 2)


def _small_noise(key):
    return random.uniform(key, minval=-1e-4, maxval=1e-4)


LAWS = {
    "uniform": (lambda key: random.uniform(key, minval=-1, maxval=1), (-1, 1)),
    "Beta(0.1, 2)": (lambda key: random.beta(key, 0.1, 2) - 1 / 21, (-1 / 21, 20 / 21)),
    "Bernoulli(0.01)": (lambda key: random.bernoulli(key, 0.01) - 0.01, (-0.01, 0.99)),
    "Bernoulli(0.0001)": (lambda key: random.bernoulli(key, 1e-4) - 1e-4, (-1e-4, 1 - 1e-4)),
    "Bernoulli(0.0001) plus small noise": (
        lambda key: _rare(key, 1e-4, 1, _small_noise),
        (-2e-4, 1),
    ),
    "Gaussian": (random.normal, None),
    "exponential": (lambda key: random.exponential(key) - 1, None),
    "lognormal, σ = 1.5": (lambda key: _lognormal(key, 1.5), None),
    "lognormal, σ = 4": (lambda key: _lognormal(key, 4.0), None),
    "a product of 30 lognormals, σ = 0.7": (lambda key: _lognormal(key, 0.7, 30), None),
    "Pareto, index 2.5": (lambda key: random.pareto(key, 2.5) - 2.5 / 1.5, None),
    "Pareto, index 1.5": (lambda key: random.pareto(key, 1.5) - 3, None),
    "10⁴ with probability 10⁻⁴, plus noise": (
        lambda key: _rare(key, 1e-4, 1e4, random.normal),
        None,
    ),
    "10⁹ with probability 10⁻⁹, plus noise": (
        lambda key: _rare(key, 1e-9, 1e9, random.normal),
        None,
    ),
}


@claim_settings()
def verdicts(sampler, support, *, seeds, alpha=0.05, most=ntk.Claim.max_draws):
    """Those of `verify` on "the mean is at most 0", which is traced once for all seeds."""

    class Centred(ntk.Claim):
        max_draws = most

        def bound(self):
            return ntk.Bound(0.0, in_expectation=True, support=support)

        def draw(self, key, bound):
            return ntk.Inequality(sampler(key), bound)

    program = program_of(Centred())
    found = (investigate(program, Request(seed=seed, alpha=alpha)) for seed in range(seeds))
    return collections.Counter(str(finding.verdict) for finding in found)
