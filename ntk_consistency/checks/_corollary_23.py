"""Corollary 2.3: consistency."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from .. import bounds, metrics
from .._claims import Bound, Inequality, Remarking, Result
from .._model import init_network
from .._support import require_memory
from .._train import train, train_limit
from ..data import Distribution, Finite, Interval, Sigmoid, dimension, with_bias
from . import _plain
from ._cases import Case, Hunt
from ._comparison import CrossCheck, same
from ._cross_checks import second_computation
from ._ranges import FEW, PLANE
from ._reruns import in_bracket, rerun
from ._statement import (
    NOISY_INTERVAL,
    Inapplicable,
    Probable,
    noted,
    order_statistic,
    require_affordable,
    thinned,
)
from ._wide_limit import Bracket, LimitError, excess_within

WIDEST_REAL = 2**14
_FEWER = 16  # times as few examples, for the run that the excess risk must have fallen from
_FALL = 3 / 4
_SIZES_ON_DATA = [2**power for power in range(10, 19)]


class Corollary23(Probable, Remarking):
    """Corollary 2.3. With t = n^(1−ξ)/8 steps, the excess risk tends to 0 as n grows.

    No finite run can refute a limit. This checks that, with probability 1 − δ, the excess risk at
    n is under 3/4 of that at n/16, and of that of f = 0; a draw where it is not is undecided. If
    you give a level `epsilon`, it checks that instead, and can be refuted. Lemma A.1(2) carries
    either to the calibration and classification errors.

    `step_factor` multiplies the steps, to try less or more training. More steps also get the width
    (8t)^(40/3) that the schedule pairs with them, so that only the stopping is at fault. Above 2¹⁴
    units the wide limit stands in for the network, with a bound on its error.
    """

    _: dataclasses.KW_ONLY
    n: int = 1024
    xi: float = eqx.field(default=0.25, static=True)  # these two set the number of steps
    step_factor: float = eqx.field(default=1.0, static=True)
    epsilon: float | None = None
    distribution: Distribution = NOISY_INTERVAL

    def _steps(self, n: int) -> int:
        return math.ceil(self.step_factor * n ** (1 - self.xi) / 8 - 1e-9)

    def _width(self, n: int) -> int:
        return math.ceil(max(1, self.step_factor) ** (40 / 3) * n ** (40 / 3 * (1 - self.xi)))

    def bound(self) -> Bound:
        require_memory(f"A sample of {self.n}", 8 * self.n, "Lower n.")
        bound = bounds.corollary_23(n=self.n, xi=self.xi, epsilon=self.epsilon, **self._delta)
        untrained = math.log(2) - self.distribution.bayes_risk
        steps = self._steps(self.n)
        if self.epsilon is None:
            bound = dataclasses.replace(bound, value=_FALL * untrained)
            what = (
                f"after {steps} steps the excess risk is under 3/4 of that at n/16, and at f = 0. "
                "The corollary names no rate, so a draw where it is not is only undecided"
            )
        else:
            what = f"the level {self.epsilon:.3g} after {steps} steps"
        bound = noted(
            dataclasses.replace(bound, trivial=untrained), f"A finite consequence: {what}."
        )
        if self._width(self.n) <= WIDEST_REAL:
            return bound
        return noted(bound, "Computed in the wide limit. The bracket carries its error.")

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        require_affordable(steps=self._steps(self.n), n=self.n)
        key, earlier_key = jax.random.split(key)
        excess, best = self._excess(key, self.n)
        if self.epsilon is not None:
            return Inequality(excess.lower, bound, lhs_upper=excess.upper, witness=best)
        earlier, _ = self._excess(earlier_key, max(1, self.n // _FEWER))
        level = jnp.minimum(bound, _FALL * earlier.lower)
        # The corollary names no rate, so an excess risk above our level violates nothing.
        return Inequality(
            excess.lower,
            jnp.maximum(level, excess.lower),
            lhs_upper=jnp.where(excess.upper <= level, excess.upper, jnp.inf),
            witness=best,
        )

    def remarks(self, result: Result) -> tuple[str, ...]:
        least = order_statistic(result.lhs, 1 - result.bound.failure_probability)
        return (f"The best level seen at this n is ε = {least:.3g}.",)

    def _excess(self, key: PRNGKeyArray, n: int) -> tuple[Bracket, Any]:
        """The excess risk of the schedule's run at n, and the iterate that it selects."""
        network_key, sample_key = jax.random.split(key)
        m, d, steps = self._width(n), dimension(self.distribution), self._steps(n)
        rho = m ** (-1 / 8)
        x, y, weight = weighted_sample(sample_key, self.distribution, n)
        if m <= WIDEST_REAL:
            net = init_network(network_key, m=m, d=d, rho=rho)
            best = train(net, x, y, steps=steps, sample_weight=weight).best
            excess = Bracket.exact(metrics.excess_risk(best, self.distribution))
        else:
            run = train_limit(x, y, steps=steps, rho=rho, sample_weight=weight)
            error = LimitError(m, d, rho, steps, self._log_inverse_delta(0.0))
            best, output_error = run.best, error.selection(run, math.inf).output_error
            excess = excess_within(metrics.excess_risk(best, self.distribution), output_error)
        return excess, {"best": best, "x": x, "y": y, "sample_weight": weight}

    def _on_data(self, population: Finite) -> Self:
        """At the least n whose steps, taken on the population itself, show the fall with room."""
        if self.epsilon is not None:
            raise Inapplicable("its level is for its own distribution.")
        small = thinned(population)
        distribution = Finite(with_bias(small.x), small.p, mass=small.mass)
        nodes = _plain.nodes_of(distribution)
        run = _plain.descend_in_the_limit(nodes, self._steps(_SIZES_ON_DATA[-1]))
        excess = run.risks - distribution.bayes_risk
        for n in _SIZES_ON_DATA:
            # Noisy labels add at most about one nat for each atom, spread over the n examples.
            expected = excess[self._steps(n)] + np.sum(nodes.p * (1 - nodes.p) > 0) / n
            if expected < 0.85 * _FALL * excess[self._steps(n // _FEWER)]:
                return self._replace(n=n, distribution=distribution)
        raise Inapplicable("on this data the excess risk falls too slowly up to n = 2¹⁸.")


def weighted_sample(key: PRNGKeyArray, distribution: Distribution, n: int) -> tuple[Array, ...]:
    """A sample of n, with its repeats merged if there are few atoms."""
    if not isinstance(distribution, Finite) or n <= 2 * len(distribution.x):
        return *distribution.sample(key, n), jnp.full(n, 1 / n)
    x, y, mass = distribution._nodes().as_weighted_sample()
    chosen = jax.random.choice(key, len(x), (n,), p=mass)
    return x, y, jnp.bincount(chosen, length=len(x)) / n


# So faint that fitting the noise costs more than the signal is worth. The level is half the excess
# risk of f = 0.
_FAINT: dict[str, Any] = {"distribution": Interval(Sigmoid(0.36)), "n": 2048, "epsilon": 0.0027}
CASES = [
    Case(Corollary23(delta=0.2), label="falls with n"),
    Case(Corollary23(**_FAINT, delta=0.2), label="faint signal"),
]
HUNTS = [
    Hunt(Corollary23(), {"n": [16, 512], "xi": [0.3, 0.9], "distribution": PLANE}, options=FEW)
]


# The second computation, by other means than `bound` and `draw`.


@second_computation(Corollary23, charge=1)
def _recompute(claim: Any, result: Result) -> Iterator[CrossCheck]:
    budget = claim.n ** (1 - claim.xi)
    steps = math.ceil(round(claim.step_factor * budget / 8, 8))
    rho = math.ceil((max(1, claim.step_factor) * budget) ** (40 / 3)) ** (-1 / 8)
    if (run := rerun(result.witness.data, rho=rho, steps=steps, step_size=4 / rho**2)) is None:
        return
    nodes = _plain.nodes_of(claim.distribution)
    logits = run.outputs(nodes.x, run.path.points[run.path.selected(math.inf)])
    excess = nodes.risk(logits) - nodes.bayes_risk()
    yield in_bracket("the excess risk after the schedule's steps", excess, result)
    what = "the distance that the schedule's steps go"
    distance = rho * float(result.witness.data["best"].distance)
    yield same(what, distance, run.path.norms[run.path.selected(math.inf)], slack=1e-5)
