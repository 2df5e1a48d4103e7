"""The run behind Lemma 2.2 and Theorem A.13: a real network, or else the wide limit."""

import dataclasses
import math
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from .. import metrics
from .._claims import Verdict
from .._model import Network, loss
from .._support import dot
from .._train import Run, train, train_limit
from ..data import Finite, dimension
from ._cases import Case
from ._reference import AboutReference
from ._statement import NOISY_GRID, Inapplicable, Probable, network_and_sample, require_affordable
from ._wide_limit import Bracket, LimitError, risk_within

WIDEST_REAL = 2**24
LARGEST_SAMPLE = 2**20
TWO_POINTS = Finite([[1.0], [-1.0]], [1.0, 0.0])
_WIDE: dict[str, Any] = {"m": 10**46, "n": 10**20, "rho": 1e-5, "steps": 2000}
WIDER: dict[str, Any] = {"m": 10**60, "n": 10**24, "rho": 1e-6, "steps": 2000}


class Measured(NamedTuple):
    """A run, and the figures of its selected iterate W_{≤t}."""

    run: Run
    net: Network | None  # the start, unless the run is in the limit
    error: LimitError | None  # of the limit
    x: Array
    y: Array
    weight: Array
    output_error: Any
    distance: Bracket
    empirical_risk: Bracket
    risk: Bracket

    def on_sample(self, predictor: Any) -> Array:
        return dot(self.weight, loss(self.y * predictor(self.x)))

    @property
    def witness(self) -> dict[str, Any]:
        return {
            "best": self.run.best,
            "best_step": self.run.best_step,
            "risk": self.risk.value,
            "x": self.x,
            "y": self.y,
            "sample_weight": self.weight,
        }


class AboutEarlyStopping(AboutReference, Probable):
    _: dataclasses.KW_ONLY
    m: int = 64
    n: int = 32
    rho: float = 1.0
    steps: int = 16
    radius: float = math.inf
    repaired: bool = False

    @property
    def _is_limit(self) -> bool:
        return self.m > WIDEST_REAL

    @property
    def _is_one_computation(self) -> bool:
        return self._is_limit and self.n > LARGEST_SAMPLE

    @property
    def _has_error_bound(self) -> bool:
        """Training on quadrature nodes for the population adds an error that is not bounded."""
        return isinstance(self.distribution, Finite) or not self._is_one_computation

    @property
    def default_draws(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return 1 if self._is_one_computation else Probable.default_draws

    def _measure(self, key: PRNGKeyArray, log_charge: float, step_size: Any = None) -> Measured:
        """For a statement that may fail with probability exp(log_charge)·δ."""
        require_affordable(steps=self.steps, n=1 if self._is_one_computation else self.n)
        if self._is_limit:
            return self._in_the_limit(key, self._log_inverse_delta(log_charge) - log_charge)
        net, x, y = network_and_sample(key, self.distribution, m=self.m, n=self.n, rho=self.rho)
        run = train(net, x, y, steps=self.steps, radius=self.radius, step_size=step_size)
        return Measured(
            run=run,
            net=net,
            error=None,
            x=x,
            y=y,
            weight=jnp.full(self.n, 1 / self.n),
            output_error=0.0,
            distance=Bracket.exact(run.distances[run.best_step]),
            empirical_risk=Bracket.exact(run.risks[run.best_step]),
            risk=Bracket.exact(metrics.population_risk(run.best, self.distribution)),
        )

    def _in_the_limit(self, key: PRNGKeyArray, log_inverse_q: Any) -> Measured:
        distribution = self.distribution
        error = LimitError(self.m, dimension(distribution), self.rho, self.steps, log_inverse_q)
        if self._is_one_computation:
            x, y, weight = distribution._nodes(labels_will_do=True).as_weighted_sample()
            error = error._replace(unseen_examples=self.n)
        else:
            x, y = distribution.sample(key, self.n)
            weight = jnp.full(self.n, 1 / self.n)
        run = train_limit(
            x, y, steps=self.steps, rho=self.rho, radius=self.radius, sample_weight=weight
        )
        output_error, distance = error.selection(run, self.radius)
        if not self._has_error_bound:
            output_error = jnp.inf
            distance = distance._replace(lower=jnp.zeros(()), upper=jnp.asarray(self.radius))
        empirical = run.risks[run.best_step]
        population = (
            empirical
            if self._is_one_computation
            else metrics.population_risk(run.best, distribution)
        )
        sampling_error = self.rho * distance.value * error.sampling  # no output exceeds the norm
        return Measured(
            run=run,
            net=None,
            error=error,
            x=x,
            y=y,
            weight=weight,
            output_error=output_error,
            distance=distance,
            empirical_risk=risk_within(empirical, output_error, sampling_error=sampling_error),
            risk=risk_within(population, output_error),
        )

    def _limit_notes(self) -> tuple[str, ...]:
        if not self._is_limit:
            return ()
        if not self._has_error_bound:
            return (
                "The wide limit was trained on quadrature nodes, with no bound on that error, so "
                "it decides nothing about the network. Use a Finite distribution, or n ≤ 2²⁰.",
            )
        how = "Computed once," if self._is_one_computation else "Computed"
        return (
            f"{how} in the wide limit. The bracket carries its error, and holds for the finite "
            "network with probability above 1 − 1e-8. It is narrow only where ρ√t is small.",
        )

    def _on_data(self, population: Finite) -> Self:
        if self._is_limit:
            raise Inapplicable("its sizes meet the hypotheses only on its own distribution.")
        return super()._on_data(population)


def early_stopping_cases(statement: type[AboutEarlyStopping], delta: float) -> list[Case]:
    two_points: dict[str, Any] = _WIDE | {"distribution": TWO_POINTS, "delta": delta}
    noisy: dict[str, Any] = WIDER | {"distribution": NOISY_GRID}
    unmet = Verdict.hypothesis_unmet
    return [
        Case(statement(), unmet, "real network"),
        Case(statement(**two_points, radius=4e5), Verdict.refuted, "R_gd = R/ρ"),
        Case(statement(**two_points, radius=4e5, repaired=True), unmet, "R_gd = R/ρ, repaired"),
        Case(statement(**two_points, radius=1.2e6, repaired=True), label="R_gd = 3R/ρ, repaired"),
        Case(statement(**noisy, radius=1.2e7, repaired=True), label="noisy, repaired"),
    ]
