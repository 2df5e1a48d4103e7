"""True statements that are tight or lose their digits, and false ones that only just fail."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import random
from jax.scipy import linalg, special

import ntk_consistency as ntk
from ntk_consistency import Inequality


class Stated(ntk.Claim):
    """A statement that must hold on every draw."""

    statement: object

    def draw(self, key, bound):
        return self.statement(key)


def logarithm(key):
    x = jnp.exp(8 * random.normal(key))
    return Inequality(x / (1 + x), jnp.log(1 + x))


def exponential(key):
    x = random.uniform(key) ** 20
    return Inequality(x**2 / 2, jnp.exp(x) - 1 - x)


def cosine(key):
    x = random.uniform(key, minval=-1) ** 5
    return Inequality(1 - jnp.cos(x), x**2 / 2)


def softplus(key):
    x = 100 * random.normal(key)
    return Inequality(jnp.exp(-x) / (1 + jnp.exp(-x)), jnp.log(1 + jnp.exp(-x)))


def singular_gram(key, rows=8, columns=3, scale=1.0):
    x = scale * random.normal(key, (rows, columns))
    return Inequality(0.0, jnp.linalg.eigvalsh(x @ x.T)[0])


def determinant(key):
    x = random.normal(key, (5, 4))
    return Inequality(0.0, jnp.linalg.det(x @ x.T))


def variance(key, n=50):
    x = 1e9 + random.normal(key, (n,))
    return Inequality(0.0, jnp.mean(x**2) - jnp.mean(x) ** 2)


def cauchy_schwarz(key, factor=1.0):
    x, y = random.normal(key, (2, 5))
    return Inequality(0.0, (x @ x) * (y @ y) - factor * (x @ y) ** 2)


def means(key, factor=1.0):
    x = random.exponential(key, (4,))
    return Inequality(factor * jnp.prod(x) ** (1 / 4), jnp.mean(x), rtol=0.0)


def gibbs(key):
    p, q = (
        np.array([1, math.e, math.pi]) / (1 + math.e + math.pi),
        random.dirichlet(key, np.ones(3)),
    )
    return Inequality(0.0, jnp.sum(p * jnp.log(p / q)))


def pinsker(key):
    p, q = jax.nn.softmax(10 * random.normal(key, (2, 2)))
    return Inequality(jnp.abs(p - q).sum() ** 2 / 2, jnp.sum(p * jnp.log(p / q)))


def entropy(key):
    p = random.dirichlet(key, np.ones(5))
    return Inequality(special.entr(p).sum() - math.log(5), 0.0)


def golden_thompson(key):
    a, b = (g + g.T for g in random.normal(key, (2, 2, 2)))
    gap = jnp.trace(linalg.expm(a + b)) - jnp.trace(linalg.expm(a) @ linalg.expm(b))
    return Inequality(gap, 0.0)


def hoeffding_lemma(key):
    p, t = random.uniform(key), random.normal(random.fold_in(key, 1)) ** 3
    return Inequality(jnp.log(1 - p + p * jnp.exp(t)) - p * t, t**2 / 8)


def mills(key):
    x = 1 + 60 * random.uniform(key)
    series = 1 / x - 1 / x**3 + 3 / x**5 - 15 / x**7 + 105 / x**9
    bound = -(x**2) / 2 - math.log(2 * math.pi) / 2 + jnp.log(series)
    return Inequality(special.log_ndtr(-x), bound)


def leverage(key):
    x = random.normal(key, (4, 4))
    return Inequality(jnp.diag(x @ jnp.linalg.solve(x.T @ x, x.T)), 1.0)


def angles(key):
    rows = random.normal(key, (3, 2))
    rows /= jnp.linalg.norm(rows, axis=1, keepdims=True)
    angle = jnp.arccos(jnp.clip(rows @ rows.T, -1, 1))
    return Inequality(angle[0, 2], angle[0, 1] + angle[1, 2])


def descent(key):
    a, w = random.normal(key, (6, 3)), jnp.zeros(3)
    loss, step = lambda w: jnp.sum((a @ w - 1) ** 2) / 2, 1 / jnp.sum(a**2)
    losses = jax.lax.scan(lambda w, _: (w - step * jax.grad(loss)(w), loss(w)), w, length=200)[1]
    return Inequality(jnp.diff(losses), 0.0)


ROTATION = np.linalg.qr(np.random.default_rng(0).standard_normal((5, 5)))[0].astype("float32")


def float32_rotation(key):
    x = random.normal(key, (5,))
    return Inequality(jnp.linalg.norm(ROTATION @ x), jnp.linalg.norm(x))


def float32_steps(key):
    x = random.normal(key, (20,), "float32")
    return Inequality(jax.nn.softmax(x).sum(), 1.0)


def multiples(key):
    k = random.randint(key, (), 1, 100)
    return Inequality(k, jnp.floor(10 * jnp.cumsum(jnp.full(100, 0.1))[k - 1]))


def rayleigh(key, factor=1.0):
    data, search = random.split(key)
    g = random.normal(data, (4, 4))
    a = g @ g.T

    def statement(v):
        return Inequality(factor * v @ a @ v - jnp.linalg.eigvalsh(a)[-1], 0.0)

    return ntk.for_all(statement, ntk.sets.UnitSphere(4), key=search)


def simplex(key):
    def statement(p):
        return Inequality(1 / 3 - p @ p, 0.0)

    return ntk.for_all(statement, ntk.sets.Simplex(3), key=key)


def beside_rounding(key):
    x = jnp.exp(8 * random.normal(key))
    return Inequality(x / (1 + x) * (1 + 1e-9), jnp.log(1 + x))


def norm(key):
    x = random.normal(key, (5,))
    return Inequality(jnp.linalg.norm(x) * (1 + 1e-9), jnp.linalg.norm(jnp.fft.fft(x)) / 5**0.5)


def large_norm(key):
    x = random.normal(key, (100, 100))
    return Inequality(jnp.sum(jnp.linalg.svdvals(x) ** 2) * (1 + 1e-9), jnp.sum(x**2))


TRUE = {
    statement.__name__: statement
    for statement in (
        *(logarithm, exponential, cosine, softplus, singular_gram, determinant, variance),
        *(cauchy_schwarz, means, gibbs, pinsker, entropy, golden_thompson, hoeffding_lemma, mills),
        *(leverage, angles, descent, float32_rotation, float32_steps, multiples, rayleigh, simplex),
    )
} | {
    "large_gram": lambda key: singular_gram(key, 100, 20, 1e4),
    "large_variance": lambda key: variance(key, 300_000),
}
FALSE = {  # each by one part in 10⁹
    "norm": norm,
    "large_norm": large_norm,
    "beside_rounding": beside_rounding,
    "means_stretched": lambda key: means(key, 1 + 1e-9),
    "cauchy_schwarz_stretched": lambda key: cauchy_schwarz(key, 1 + 1e-9),
    "rayleigh_stretched": lambda key: rayleigh(key, 1 + 1e-9),
}
