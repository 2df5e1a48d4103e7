"""How often a search returns to the host, and how many points it reads a second.

The peer is `jit(vmap(value_and_grad))` in a `scan`, on 128 rows. It takes the claim as the search
does, as a function of Gaussian numbers. Our time is that of a whole check, once compiled,
and so includes its draws and its exact arithmetic.
"""

import functools
import itertools
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np

import ntk_consistency as ntk
from corpus.on_device import Cyclic, Smooth
from ntk_consistency._claims._program import program_of
from ntk_consistency._interpreter import Wave
from ntk_consistency._support import claim_settings

from .timing import Contestant, race

ROWS, STEPS, RUNS = 128, 1000, 5
CHECKS = {
    "verify": functools.partial(ntk.verify, method="search"),
    "falsify": functools.partial(ntk.falsify, effort=16, progress=False),
}


class Spectrum(ntk.Claim):
    """The largest eigenvalue of GGᵀ, for G of 4×5 numbers, is at most its trace and 1."""

    def draw(self, key, bound):
        g = jax.random.normal(key, (4, 5))
        return ntk.Inequality(jnp.linalg.eigvalsh(g @ g.T)[-1], jnp.sum(g * g) + 1)


class Descent(ntk.Claim):
    """Fifty short steps lower a convex function of 20 numbers."""

    def draw(self, key, bound):
        def f(x):
            return jax.nn.logsumexp(x) + jnp.sum(x * x)

        start = jax.random.normal(key, (20,))
        end, _ = jax.lax.scan(lambda x, _: (x - 0.1 * jax.grad(f)(x), None), start, length=50)
        return ntk.Inequality(f(end), f(start) + 1)


def peer(claim, steps):
    taped = program_of(claim).taped

    def excess(z):
        drawn = taped.function(z, np.zeros(2, np.uint32), taped.inputs, "rough")
        return drawn.lhs - drawn.rhs

    def step(z, _):
        values, slopes = jax.vmap(jax.value_and_grad(excess))(z)
        return z + 1e-6 * slopes, values.max()

    run = jax.jit(lambda z: jax.lax.scan(step, z, length=steps))
    start = np.random.default_rng(0).standard_normal((ROWS, taped.tape.size))
    return Contestant(lambda: run(start), ROWS * steps)


def main():
    print("claim | check | calls of a compiled loop | evaluations a second | times the peer's")
    for claim, name in itertools.product((Smooth(), Cyclic(), Spectrum(), Descent()), CHECKS):

        def search(claim=claim, name=name):
            return CHECKS[name](claim).evidence.evaluations

        with mock.patch.object(Wave, "apply", autospec=True, side_effect=Wave.apply) as applied:
            evaluations = search()
        with claim_settings():
            contestants = {
                "ours": Contestant(search, evaluations),
                "peer": peer(claim, min(STEPS, evaluations // ROWS)),
            }
            times = race(contestants, repeats=RUNS, agree=False)
        ratios = times["peer"].over(times["ours"])
        print(
            f"{type(claim).__name__} | {name} | {applied.call_count} | "
            f"{1 / times['ours'].median:,.0f} | "
            f"{np.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
            flush=True,
        )


if __name__ == "__main__":
    main()
