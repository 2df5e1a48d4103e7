"""The claims behind `stored-0.1/`, and the script that wrote it, under commit e02e138.

Never write that folder again: give a later release its own.
"""

import json
import math
from pathlib import Path

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import random

import ntk_consistency as ntk
from tests.release.observations import LABELS, ROWS, flags, interface

STORED = Path(__file__).with_name("stored-0.1")
MODULES = "bounds checks data experiments io metrics reference report sets sklearn suprema testing"


class Cyclic(ntk.Claim):
    """Shapiro's inequality."""

    n: int = 20

    def draw(self, key, bound):
        x = random.uniform(key, (self.n,))
        total = jnp.sum(x / (jnp.roll(x, -1) + jnp.roll(x, -2)))
        return ntk.Inequality(self.n / 2, total, witness=x)


class Mixed(ntk.Claim):
    """Samplers of every kind, one of them in a loop, are never all large."""

    def draw(self, key, bound):
        keys = random.split(key, 7)
        parts = {
            "dirichlet": random.dirichlet(keys[0], np.array([0.7, 2.0, 3.0]))[0],
            "randint": random.randint(keys[1], (3,), 0, 7).mean() / 6,
            "poisson": jnp.minimum(random.poisson(keys[2], 3.0), 9) / 9,
            "binomial": random.binomial(keys[3], 12, 0.3) / 12,
            "truncated": random.truncated_normal(keys[4], -1.0, 1.0),
            "loop": jnp.tanh(jax.lax.map(random.normal, random.split(keys[5], 4))).mean(),
            "exponential": jnp.tanh(random.exponential(keys[6])),
        }
        return ntk.Inequality(sum(parts.values()), 6.3, witness=parts)


class ChiSquare(ntk.Claim):
    """χ²₂₀/20 ≤ 4, except with probability 2exp(−22.5)."""

    def bound(self):
        return ntk.Bound(4.0, failure_probability=2 * math.exp(-22.5))

    def draw(self, key, bound):
        x = random.normal(key, (20,))
        return ntk.Inequality(jnp.mean(x**2), bound, witness=x)


class Walk(ntk.Claim):
    """The mean of n fair signs has an expected size of at most c/√n."""

    n: int = 64
    c: float = 1.0

    def bound(self):
        value = self.c / math.sqrt(self.n)
        return ntk.Bound(value, in_expectation=True, support=(-value, 1 - value))

    def draw(self, key, bound):
        return ntk.Inequality(jnp.abs(random.rademacher(key, (self.n,), float).mean()), bound)


REFUTED = {"search": Cyclic(), "search-mixed": Mixed(), "splitting": ChiSquare()}


def model(seed):
    return eqx.nn.MLP(2, "scalar", 4, 1, key=random.key(seed))


def outputs(stored):
    """Figures that use every part of each stored object."""
    means, fit = stored["mean"].evidence.means, stored["fit"]
    figures = {
        **{name: [stored[name].looseness, *stored[name].witness.tape] for name in REFUTED},
        "tail": stored["splitting"].evidence.tail.shares,
        "mean": [means.lhs, means.rhs, means.lower, means.upper, means.counts],
        "sweep": [result.looseness for result in stored["sweep"].results],
        "fit": [fit.least, *fit.interval, *fit.needed, fit.exponents["n"].exponent],
        "model": [*jax.vmap(stored["model"].best)(ROWS), *stored["model"].risks],
    }
    return {name: np.asarray(values, float).tolist() for name, values in figures.items()}


def _record():
    stored = {name: ntk.verify(claim) for name, claim in REFUTED.items()} | {
        "mean": ntk.verify(Walk()),
        "sweep": ntk.sweep(Walk(), over={"n": [0, 64], "c": [0.5, 1.0]}),
        "fit": ntk.fit_constant(Walk(), over={"n": [16, 64, 256]}, draws=500),
        "model": ntk.train(model(0), ROWS, LABELS, steps=5, step_size=0.1),
    }
    for name, value in stored.items():
        ntk.io.save(STORED / f"{name}.ntk", value)
    released = {
        "interface": {s: interface(s) for s in ["", *(f".{name}" for name in MODULES.split())]},
        "flags": flags(),
        "outputs": outputs(stored),
    }
    (STORED / "released.json").write_text(json.dumps(released), encoding="utf-8")


if __name__ == "__main__":
    _record()
