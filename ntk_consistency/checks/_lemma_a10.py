"""Lemma A.10: the regret inequality."""

import math
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from .. import bounds
from .._claims import Bound, Inequality, Result
from ..data import dimension
from ._cases import Case, Hunt
from ._comparison import CrossCheck, same
from ._cross_checks import second_computation
from ._ranges import RUNS, SOME, decades
from ._reference import aligned_reference
from ._reruns import first_steps, step_risks
from ._trajectory import AboutRuns, split_for_run


class LemmaA10(AboutRuns):
    """Lemma A.10. For η ≤ 4/ρ², ‖Wₜ − Z‖² + 2η Σ R̂⁽ⁱ⁾(Wᵢ₊₁) ≤ ‖W₀ − Z‖² + 2η Σ R̂⁽ⁱ⁾(Z), over i < t.

    The rows are Z = W₀, a random Z, Z = Ū and Z = the last iterate; the columns are every prefix
    t ≥ 1 of a real run. A quarter of the draws take the case of largest curvature, in which
    η = 4/ρ² is sharp.
    """

    def bound(self) -> Bound:
        return bounds.lemma_a10(rho=self.rho, step_size=self.step_size)

    def draw(self, key: PRNGKeyArray, bound: None) -> Inequality:
        m, d = self.m, dimension(self.distribution)
        key, uniforms = split_for_run(key, (m * d + 1,))
        eta = 4 / self.rho**2 if self.step_size is None else self.step_size
        run = self._run(key, eta, uniforms[0])
        iterates = run.displacements

        random = (2 * uniforms[1:].reshape(m, d) - 1) * 4 / (self.rho * math.sqrt(m * d))
        sampled = aligned_reference(run.x, run.y * run.weight).sample(run.net).displacement
        comparators = jnp.stack([jnp.zeros((m, d)), random, sampled, iterates[-1]])

        def one_step(now: Array, following: Array) -> tuple[Array, Array]:
            risks = jax.vmap(run.risk, (None, 0))(
                now, jnp.concatenate([following[None], comparators])
            )
            return risks, jnp.sum((following - comparators) ** 2, axis=(1, 2))

        risks, distances = jax.lax.map(lambda pair: one_step(*pair), (iterates[:-1], iterates[1:]))
        totals = 2 * eta * jnp.cumsum(risks, axis=0).T
        start = jnp.sum(comparators**2, axis=(1, 2))[:, None]
        witness = run.witness(eta) | {"comparators": comparators}  # each less W₀
        return Inequality(distances.T + totals[0], start + totals[1:], witness=witness)


CASES = [Case(LemmaA10(), label="η = 4/ρ²")]
HUNTS = [Hunt(LemmaA10(), RUNS | {"step_size": decades(1e-9, 1e9)}, options=SOME)]


# The second computation, by other means than `bound` and `draw`.


@second_computation(LemmaA10)
def _recompute(claim: Any, result: Result) -> Iterator[CrossCheck]:
    net, rows, eta, path = first_steps(claim, result)
    steps, comparators = len(path) - 1, result.witness.data["comparators"]
    regret = 2 * eta * np.cumsum(step_risks(net, rows, path[1:], path[:-1]))
    left = [np.sum((path[1:] - z) ** 2, axis=(1, 2)) + regret for z in comparators]
    right = [
        np.sum(z**2) + 2 * eta * np.cumsum(step_risks(net, rows, z, path[:-1])) for z in comparators
    ]
    yield same("the left sides", result.witness.lhs[:, :steps], left)
    yield same("the right sides", result.witness.rhs[:, :steps], right)
