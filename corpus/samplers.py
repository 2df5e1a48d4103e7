"""Every sampler in `jax.random`, and its law on the tape and off it."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import random

import ntk_consistency as ntk
from ntk_consistency._claims._program import program_of

DRAWS = 100_000

P = np.array([0.2, 0.5, 0.3])
SAMPLERS = {
    "ball": lambda k: random.ball(k, 2, 1.5),
    "bernoulli": lambda k: random.bernoulli(k, P),
    "beta": lambda k: random.beta(k, 0.3, 4.0),
    "binomial": lambda k: random.binomial(k, np.array([20, 300, 5]), P * 1.7),
    "bits": lambda k: random.bits(k, (2,)) % np.array([2**63, 7], np.uint64),
    "categorical": lambda k: random.categorical(k, np.log(P), shape=(2,)),
    "cauchy": random.cauchy,
    "chisquare": lambda k: random.chisquare(k, 20.0),
    "choice": lambda k: random.choice(k, 3, (2,), p=P),
    "dirichlet": lambda k: random.dirichlet(k, P),
    "double_sided_maxwell": lambda k: random.double_sided_maxwell(k, 1.0, 2.0),
    "exponential": random.exponential,
    "f": lambda k: random.f(k, 3.0, 7.0),
    "gamma": lambda k: random.gamma(k, np.array([0.05, 1.0, 500.0])),
    "generalized_normal": lambda k: random.generalized_normal(k, 3.0),
    "geometric": lambda k: random.geometric(k, 0.2),
    "gumbel": random.gumbel,
    "laplace": random.laplace,
    "loggamma": lambda k: random.loggamma(k, np.array([1e-4, 3.0])),
    "logistic": random.logistic,
    "lognormal": random.lognormal,
    "maxwell": random.maxwell,
    "multinomial": lambda k: random.multinomial(k, 50, P),
    "multivariate_normal": lambda k: random.multivariate_normal(k, P, np.eye(3) + 1),
    "normal": lambda k: random.normal(k, (2,)),
    "orthogonal": lambda k: random.orthogonal(k, 2)[0],
    "pareto": lambda k: random.pareto(k, 2.0),
    "permutation": lambda k: random.permutation(k, 4),
    "poisson": lambda k: random.poisson(k, np.array([0.3, 8.0, 400.0])),
    "rademacher": lambda k: random.rademacher(k, (2,)),
    "randint": lambda k: random.randint(k, (2,), -3, 7),
    "rayleigh": lambda k: random.rayleigh(k, 2.0),
    "t": lambda k: random.t(k, 3.0),
    "triangular": lambda k: random.triangular(k, 0.0, 1.0, 3.0),
    "truncated_normal": lambda k: random.truncated_normal(k, -0.5, 2.0),
    "uniform": lambda k: random.uniform(k, (3,), minval=-P, maxval=2.0),
    "wald": lambda k: random.wald(k, 2.0),
    "weibull_min": lambda k: random.weibull_min(k, 2.0, 0.7),
}
VARIANTS = {
    "float32": lambda k: (random.normal(k, (2,), "float32"), random.uniform(k, (3,), "float32")),
    "bfloat16": lambda k: random.uniform(k, (2,), "bfloat16"),
    "float16": lambda k: random.normal(k, (2,), "float16"),
    "complex": lambda k: jnp.abs(random.normal(k, (2,), complex)),
    "high bernoulli": lambda k: random.bernoulli(k, P.astype("float32"), mode="high"),
    "high gumbel": lambda k: random.gumbel(k, (2,), mode="high"),
    "no replacement": lambda k: random.choice(k, 3, (2,), replace=False, p=P),
    "int8": lambda k: random.randint(k, (2,), -128, 128, "int8"),
    "uneven int32": lambda k: random.randint(k, (), -(2**31), 2**30, "int32"),
    "huge span": lambda k: random.randint(k, (2,), 0, 2**62) % np.array([2**62, 4]),
    "random span": lambda k: random.randint(k, (), 0, 2 + 5 * random.bernoulli(k)),
}


class Shows(ntk.Claim):
    sample: object

    def draw(self, key, bound):
        parts = [jnp.ravel(part).astype(float) for part in jax.tree.leaves(self.sample(key))]
        return ntk.Inequality(jnp.concatenate(parts), 0.0)


def taped(sample):
    return program_of(Shows(sample)).taped


def on_tape(taped, z, words=(0, 0)):
    """The sample at a point of the tape."""
    return taped.function(z, jnp.asarray(words, "uint32"), taped.inputs, "law").lhs


def both_laws(sample, draws):
    """Rows of plain draws, rows of taped ones, and the tape."""
    found = taped(sample)
    tape = found.tape
    rng = np.random.default_rng(0)
    keys = rng.integers(2**32, size=(2, draws, 2), dtype=np.uint32)

    def run(keys, z):
        draw = jax.vmap(lambda key: found.function.trace.draw(key, found.inputs[:-1])[0][0].lhs)
        moved = jax.vmap(lambda z, words: on_tape(found, z, words))(z, keys[1])
        return draw(random.wrap_key_data(keys[0])), moved

    z = rng.standard_normal((draws, tape.size))
    return *map(np.asarray, jax.jit(run)(keys, z)), tape
