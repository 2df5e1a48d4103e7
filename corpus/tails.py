"""Far tails whose rates are known, and bounds that are exactly sharp."""

import itertools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from scipy import integrate, stats

import ntk_consistency as ntk


class Chernoff(ntk.Claim):
    """Binomial(n, p) is below (1 + t)μ, except with probability exp(−μt²/denominator)."""

    denominator: float
    n: int = 200
    p: float = 0.02
    t: float = 4.0

    def bound(self):
        mean = self.n * self.p
        q = math.exp(-mean * self.t**2 / self.denominator)
        return ntk.Bound((1 + self.t) * mean - 0.5, failure_probability=q)

    def draw(self, key, bound):
        return ntk.Inequality(jax.random.bernoulli(key, self.p, (self.n,)).sum(), bound)


class ChiSquare(ntk.Claim):
    """χ²ₙ/n ≤ 1 + t, except with probability 2exp(−nt²/8)."""

    t: float
    n: int = 20

    def bound(self):
        return ntk.Bound(1 + self.t, failure_probability=2 * math.exp(-self.n * self.t**2 / 8))

    def draw(self, key, bound):
        return ntk.Inequality(jnp.mean(jax.random.normal(key, (self.n,)) ** 2), bound)


class Walk(ntk.Claim):
    """A Gaussian walk stays below √(2n ln(1/δ)), with n each time or else the last."""

    at_each_time: bool
    steps: int = 200
    delta: float = 1e-9

    def bound(self):
        return ntk.Bound(math.sqrt(2 * math.log(1 / self.delta)), failure_probability=self.delta)

    def draw(self, key, bound):
        times = jnp.arange(1, self.steps + 1) if self.at_each_time else self.steps
        walk = jnp.cumsum(jax.random.normal(key, (self.steps,)))
        return ntk.Inequality(walk, bound * jnp.sqrt(times * 1.0))


class Histogram(ntk.Claim):
    """n draws from k symbols have ‖p̂ − p‖₁ ≤ √(2 ln(c/δ)/n)."""

    c: float
    n: int = 200
    k: int = 10
    delta: float = 1e-9

    def bound(self):
        value = math.sqrt(2 * math.log(self.c / self.delta) / self.n)
        return ntk.Bound(value, failure_probability=self.delta)

    def draw(self, key, bound):
        counts = jnp.bincount(jax.random.randint(key, (self.n,), 0, self.k), length=self.k)
        return ntk.Inequality(jnp.abs(counts / self.n - 1 / self.k).sum(), bound)


class Borwein(ntk.Claim):
    """|Σ Uₖ/(2k + 1)| ≤ 1 for k from 1 to 7, except with probability q."""

    q: float

    def bound(self):
        return ntk.Bound(1.0, failure_probability=self.q)

    def draw(self, key, bound):
        u = jax.random.uniform(key, (7,), minval=-1, maxval=1)
        return ntk.Inequality(jnp.abs(u @ (1 / (2 * jnp.arange(1.0, 8) + 1))), bound)


class Sharp(ntk.Claim):
    """A sum of squares exceeds its own upper q-quantile with probability exactly q."""

    q: float
    n: int

    def bound(self):
        return ntk.Bound(stats.chi2.isf(self.q, self.n), failure_probability=self.q)

    def draw(self, key, bound):
        return ntk.Inequality(jnp.sum(jax.random.normal(key, (self.n,)) ** 2), bound)


class SharpSigns(ntk.Claim):
    """The same for a count of heads, whose scores are tied."""

    n: int = 24
    most: int = 21

    def bound(self):
        return ntk.Bound(self.most, failure_probability=stats.binom.sf(self.most, self.n, 0.5))

    def draw(self, key, bound):
        return ntk.Inequality(jax.random.bernoulli(key, 0.5, (self.n,)).sum(), bound)


# Each false claim and its true rate, then its true neighbour and that one's rate.
TAILS = [
    (Chernoff(3.0), stats.binom.sf(19, 200, 0.02), Chernoff(6.0), stats.binom.sf(19, 200, 0.02)),
    (ChiSquare(3.0), stats.chi2.sf(80, 20), ChiSquare(2.5), stats.chi2.sf(70, 20)),
    (Walk(True), 2.66e-9, Walk(False), 9.5e-11),
    (Histogram(3.0), 6.102e-9, Histogram(1022.0), 1.11e-11),
    (Borwein(1e-12), 1.470628e-11, Borwein(1e-10), 1.470628e-11),
]


class Modes(ntk.Claim):
    """A function of `size` Gaussians is at most 1, except with probability q."""

    function: Callable
    size: int
    q: float

    def bound(self):
        return ntk.Bound(1.0, failure_probability=self.q)

    def draw(self, key, bound):
        return ntk.Inequality(self.function(jax.random.normal(key, (self.size,))), bound)


def lognormal_term(z):
    return (z[:50].sum() / 50**0.5 + 3e-7 * jnp.exp(3 * z[50])) / 6.5


def steep_on_one_side(z):
    return jnp.maximum(z.mean() * 10**0.5 / 6.2, (z.mean() * 10**0.5 / 5.5) ** 20)


def rare_jump(z):
    return jnp.mean(z[:100] ** 2) / 2.2 + 5.0 * (z[100] > 5.6)


def steep_sphere(z):
    return jnp.maximum(z[:30].sum() / 30**0.5 / 6.4, (jnp.sum(z[30:] ** 2) / 62) ** 15)


def many_spikes(z):
    return jnp.maximum(z[:20].sum() / 20**0.5 / 6, jnp.exp(8 * (z[20:].max() - 6.2)))


def steep_corner(z):
    return jnp.maximum(z[3:].sum() / 37**0.5 / 6.6, 2.0 * jnp.all(z[:3] > 2.8))


def _either(*rates):
    return -math.expm1(sum(math.log1p(-rate) for rate in rates))


def _with_a_lognormal_term():
    def density(w):
        return stats.norm.pdf(w) * stats.norm.sf(6.5 - 3e-7 * math.exp(3 * w))

    return integrate.quad(density, -9, 9, points=[0, 5, 5.4, 5.7], epsabs=0)[0]


sf = stats.norm.sf
# Ways to fail that lie far apart, where the likeliest is not the first to raise the left side.
MODES = {
    lognormal_term: (51, _with_a_lognormal_term()),
    steep_on_one_side: (10, 2 * sf(5.5)),
    rare_jump: (101, _either(stats.chi2.sf(220, 100), sf(5.6))),
    steep_sphere: (42, _either(sf(6.4), stats.chi2.sf(62, 12))),
    many_spikes: (80, _either(sf(6), *[sf(6.2)] * 60)),
    steep_corner: (40, _either(sf(6.6), sf(2.8) ** 3)),
}


def single_runs(claim, runs):
    """Independent estimates over q. `verify` shows only their mean, after a stopping rule."""
    from ntk_consistency._claims._methods._splitting._runs import Swarm
    from ntk_consistency._claims._program import program_of
    from ntk_consistency._support import claim_settings

    with claim_settings():
        program = program_of(claim)
        q, swarm = program.bound.failure_probability, Swarm(program.taped, 512, 0)
        plan, _ = swarm.pilot(q, most_stages=40)
        return np.array([run.estimate / q for run in itertools.islice(swarm.runs(plan, q), runs)])
