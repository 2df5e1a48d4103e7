"""What the checks of the paper's statements share."""

import dataclasses
import math
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from .._claims import Bound, Claim, Inequality
from .._model import Network, init_network
from .._support import is_traced, require_memory
from ..bounds import in_range
from ..data import (
    Distribution,
    Finite,
    Interval,
    Sigmoid,
    dimension,
    require_distribution,
    with_bias,
)
from ..sets import Law
from ..suprema import Supremum

NOISY_INTERVAL = Interval(Sigmoid(4.0))
# The same problem on a grid, where a population risk is an exact and cheap sum.
_GRID = np.linspace(-1, 1, 32)
NOISY_GRID = Finite(with_bias(_GRID), 1 / (1 + np.exp(-4 * _GRID)))

POPULATION_ATOMS = 256
_LONGEST_RUN = 10**10
# The slack that draws get by default. An exact probability must be of that same event.
DRAWS_RTOL = Inequality.rtol


class Inapplicable(Exception):
    """The statement cannot be checked on the given data, for the reason in the message."""


class Statement(Claim):
    # Whether each draw sums over the whole population many times.
    _needs_small_population: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if isinstance(law := getattr(self, "distribution", None), Law):
            object.__setattr__(self, "distribution", _as_population(law))

    def __check_init__(self) -> None:
        parameters = self._parameters()
        in_range(parameters)
        if "distribution" in parameters:
            require_distribution(parameters["distribution"])

    @property
    def _is_erratum(self) -> bool:
        return getattr(self, "repaired", None) is False

    def _on_data(self, population: Finite) -> Self:
        """This statement on a data set: its examples, or else its dimension, if it has either."""
        parameters = self._parameters()
        if "distribution" in parameters:
            small = self._needs_small_population
            return self._replace(distribution=thinned(population) if small else population)
        return self._replace(d=dimension(population)) if "d" in parameters else self

    def _parameters(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def _replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)


class Probable(Statement):
    """A statement that holds with high probability.

    `delta` is the paper's δ, and `log_delta` can stand in for it. With neither, δ is such that the
    promised failure probability is 0.1.
    """

    _: dataclasses.KW_ONLY
    delta: float | None = None
    log_delta: float | None = None

    @property
    def _delta(self) -> dict[str, Any]:
        return {"delta": self.delta, "log_delta": self.log_delta}

    def _log_inverse_delta(self, log_multiplier: Any) -> Any:
        """ln(1/δ) inside a draw, for a statement with q = exp(log_multiplier)·δ."""
        if self.delta is not None:
            return -jnp.log(jnp.maximum(self.delta, np.finfo(float).tiny))
        return log_multiplier + math.log(10) if self.log_delta is None else -self.log_delta


def _as_population(law: Law) -> Finite:
    """Its atoms are pairs of an input and a label, where a y between ±1 stands for E y."""
    if not (isinstance(law.atoms, tuple) and len(law.atoms) == 2):
        raise ValueError(
            "A Law for `distribution` must be on pairs (x, y), as are those of "
            "Laws((Ball(1.0, shape=d), Box(-1, 1)))."
        )
    x, y = law.atoms
    return Finite(x, (1 + y) / 2, mass=law.weights)


def require_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, but is {value!r}.")


def require_squarable(rho: Any) -> None:
    if not is_traced(rho) and not 1e-100 <= rho <= 1e100:
        raise ValueError(
            f"rho must lie between 1e-100 and 1e100, but is {rho:g}. Beyond that limit, steps of "
            "4/ρ² leave the range of floats."
        )


def require_affordable(*, steps: int, n: int) -> None:
    if steps * n > _LONGEST_RUN:
        raise ValueError(
            f"A draw would take {steps} steps on {n} examples, and the limit on their product is "
            f"{_LONGEST_RUN:.0e}. Lower either. The formulas in ntk.bounds take any size."
        )


def order_statistic(values: np.ndarray, share: float) -> float:
    """The value that this share of the draws lie below."""
    measured = values[~np.isnan(values)]
    if not len(measured):
        return math.nan
    return float(np.quantile(measured, np.clip(share, 0, 1), method="nearest"))


def noted(bound: Bound, *notes: str) -> Bound:
    return dataclasses.replace(bound, notes=(*bound.notes, *notes))


def thinned(population: Finite) -> Finite:
    """The population itself if it is small, and otherwise a fixed random part of it."""
    if len(population.x) <= POPULATION_ATOMS:
        return population
    kept = np.random.default_rng(0).choice(len(population.x), POPULATION_ATOMS, replace=False)
    return Finite(population.x[kept], population.p[kept], mass=population.mass[kept])


def gaussians(key: PRNGKeyArray, *shape: int) -> Float[Array, "*shape"]:
    cure = "Lower m or d. The formulas in ntk.bounds take any size."
    require_memory(f"A Gaussian array of shape {shape}", 8 * math.prod(shape), cure)
    return jax.random.normal(key, shape)


def first_axis(d: int) -> Float[np.ndarray, " d"]:
    """A fixed unit input. The weights are rotation invariant, so any other would do as well."""
    return np.eye(1, d)[0]


def network_and_sample(
    key: PRNGKeyArray, distribution: Distribution, *, m: int, n: int, rho: Any
) -> tuple[Network, Float[Array, "n d"], Float[Array, " n"]]:
    network_key, sample_key = jax.random.split(key)
    x, y = distribution.sample(sample_key, n)
    return init_network(network_key, m=m, d=x.shape[1], rho=rho), x, y


def bracketed(supremum: Supremum, bound: Any, **options: Any) -> Inequality:
    return Inequality(supremum.lower, bound, lhs_upper=supremum.upper, witness=supremum, **options)
