"""Lemma A.9: each step lowers the risk under its own features."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from .. import bounds
from .._claims import Bound, Inequality, Result
from ._cases import Case, Hunt
from ._comparison import CrossCheck, same
from ._cross_checks import second_computation
from ._ranges import RUNS, SOME, decades
from ._reruns import first_steps, step_risks
from ._trajectory import AboutRuns, split_for_run


class LemmaA9(AboutRuns):
    """Lemma A.9. At any step size, η(1 − ηρ²/8)‖∇R̂(Wᵢ)‖² ≤ R̂⁽ⁱ⁾(Wᵢ) − R̂⁽ⁱ⁾(Wᵢ₊₁).

    The rows are this at every step of a real run, and its consequences: the risk does not rise if
    η ≤ 8/ρ², and falls by η‖∇R̂‖²/2 if η ≤ 4/ρ². Without a `step_size`, each draw picks one up to
    16/ρ². A quarter of the draws take the case of largest curvature.
    """

    def bound(self) -> Bound:
        return bounds.lemma_a9(rho=self.rho, step_size=self.step_size)

    def draw(self, key: PRNGKeyArray, bound: None) -> Inequality:
        key, (coin, share) = split_for_run(key, (2,))
        eta = 16 * share / self.rho**2 if self.step_size is None else self.step_size
        run = self._run(key, eta, coin)

        def one_step(now: Array, following: Array) -> tuple[Array, Array, Array]:
            risk, gradient = jax.value_and_grad(run.risk, argnums=1)(now, now)
            return jnp.sum(gradient**2), risk - run.risk(now, following), risk

        squares, falls, risks = jax.vmap(one_step)(run.displacements[:-1], run.displacements[1:])
        scaled = eta * self.rho**2
        factors = jnp.stack([eta * (1 - scaled / 8), 0 * eta, eta / 2])
        rounding = 1e-13 * risks  # of the fall, which is all that is left once a run has converged
        return Inequality(
            factors[:, None] * squares - rounding,
            falls[None],
            given=(scaled <= jnp.array([jnp.inf, 8, 4]))[:, None],
            witness=run.witness(eta),
        )


CASES = [Case(LemmaA9(), label="η up to 16/ρ²")]
HUNTS = [Hunt(LemmaA9(), RUNS | {"step_size": decades(1e-9, 1e9)}, options=SOME)]


# The second computation, by other means than `bound` and `draw`.


@second_computation(LemmaA9)
def _recompute(claim: Any, result: Result) -> Iterator[CrossCheck]:
    net, rows, eta, path = first_steps(claim, result)
    steps, before = len(path) - 1, step_risks(net, rows, path[:-1], path[:-1])
    squares = np.array([np.sum(net.gradient(rows, move) ** 2) for move in path[:-1]])
    factors = np.array([[eta * (1 - eta * claim.rho**2 / 8)], [0], [eta / 2]])
    falls, slack = before - step_risks(net, rows, path[1:], path[:-1]), 1e-9 * before
    yield same("the promised falls", result.witness.lhs[:, :steps], factors * squares, slack=slack)
    yield same("the falls in risk", result.witness.rhs[:, :steps], falls, slack=slack)
