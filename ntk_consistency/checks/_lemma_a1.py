"""Lemma A.1: two properties of the logistic loss."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
from jax.scipy.special import xlogy
from jaxtyping import Array, Float, PRNGKeyArray
from scipy import special

from .. import bounds, metrics
from .._claims import Bound, Inequality, Result
from .._model import loss
from .._support import dot
from ..data import Distribution, dimension
from . import _plain
from ._cases import Case, Hunt
from ._comparison import CrossCheck, same
from ._cross_checks import second_computation
from ._ranges import ANY_LAW, CONTINUOUS, FEW
from ._statement import NOISY_INTERVAL, Statement


class LemmaA1Part1(Statement):
    """Lemma A.1(1). For a ≥ b, both φ(a)/φ(b) and ℓ(−a)/ℓ(−b) are at most exp(a − b).

    So predictors within τ of each other have risks, on a sample or the population, within a factor
    exp(τ).
    """

    _: dataclasses.KW_ONLY
    n: int = 64
    distribution: Distribution = NOISY_INTERVAL
    default_draws: ClassVar[int] = 200

    def bound(self) -> Bound:
        return bounds.lemma_a1_part1()

    def draw(self, key: PRNGKeyArray, bound: None) -> Inequality:
        pair_key, predictor_key, sample_key = jax.random.split(key, 3)
        b, a = jnp.sort(10 * jax.random.normal(pair_key, (2,)))
        ratios = jnp.stack([jax.nn.sigmoid(a) / jax.nn.sigmoid(b), loss(-a) / loss(-b)])

        first, second = jax.random.uniform(predictor_key, (2, dimension(self.distribution) + 1))
        f, change = _random_predictor(first, largest=100), _random_predictor(second, largest=10)

        def risk_ratio(x: Array, p: Array, mass: Any) -> tuple[Array, Array]:
            """That of f + change to f, and the distance τ between them."""
            before, after = (
                jnp.sum(mass * (p * loss(logits) + (1 - p) * loss(-logits)))
                for logits in (f(x), f(x) + change(x))
            )
            return after / before, jnp.abs(change(x)).max()

        x, y = self.distribution.sample(sample_key, self.n)
        nodes = self.distribution._nodes(labels_will_do=True)
        (population, tau), (sample, sample_tau) = risk_ratio(*nodes), risk_ratio(x, (y + 1) / 2, 1)
        return Inequality(
            jnp.stack([*ratios, population, 1 / population, sample, 1 / sample]),
            jnp.exp(jnp.stack([a - b, a - b, tau, tau, sample_tau, sample_tau])),
            witness={
                "a": a,
                "b": b,
                "logits": jnp.stack([f(nodes.x), f(nodes.x) + change(nodes.x)]),
            },
        )


def _random_predictor(
    uniforms: Float[Array, " d+1"], *, largest: float
) -> Callable[[Array], Array]:
    """A wave along a random direction, with an amplitude from 0.01 to `largest`."""
    amplitude = 0.01 * (100 * largest) ** uniforms[0]
    return lambda x: amplitude * jnp.sin(dot(x, 8 * uniforms[1:] - 4))


class LemmaA1Part2(Statement):
    """Lemma A.1(2). For any f, ½(excess 0-1 risk)² ≤ 2·calibration error ≤ KL = excess risk.

    The entries are the two inequalities, and the equality in each direction.
    """

    _: dataclasses.KW_ONLY
    distribution: Distribution = NOISY_INTERVAL
    default_draws: ClassVar[int] = 100

    def bound(self) -> Bound:
        return bounds.lemma_a1_part2()

    def draw(self, key: PRNGKeyArray, bound: None) -> Inequality:
        distribution = self.distribution
        uniforms = jax.random.uniform(key, (dimension(distribution) + 1,))
        f = _random_predictor(uniforms, largest=30)

        def divergence(x: Array, p: Array) -> Array:
            positive = xlogy(p, p) - p * jax.nn.log_sigmoid(f(x))
            return positive + xlogy(1 - p, 1 - p) - (1 - p) * jax.nn.log_sigmoid(-f(x))

        kl = distribution._nodes().mean(divergence)
        excess = metrics.population_risk(f, distribution) - distribution.bayes_risk
        classification, calibration = error_chain(f, distribution)
        return Inequality(
            jnp.stack([classification, calibration, kl, excess]),
            jnp.stack([calibration, kl, excess, kl]),
            atol=1e-13,
            witness=uniforms,
        )


def error_chain(f: Callable[[Array], Array], distribution: Distribution) -> tuple[Array, Array]:
    """The two lower links of the chain: ½(excess 0-1 risk)², and twice the calibration error."""
    return (
        metrics.excess_zero_one_risk(f, distribution) ** 2 / 2,
        2 * metrics.calibration_error(f, distribution),
    )


CASES = [Case(LemmaA1Part1()), Case(LemmaA1Part2())]
HUNTS = [
    Hunt(LemmaA1Part1(), {"n": [1, 64], "distribution": ANY_LAW}, options=FEW),
    Hunt(LemmaA1Part2(), {"distribution": ANY_LAW}, options=FEW),
    Hunt(LemmaA1Part2(), {"distribution": CONTINUOUS}, "continuous", options=FEW),
]


# The second computation, by other means than `bound` and `draw`.


@second_computation(LemmaA1Part1)
def _recompute_part1(claim: Any, result: Result) -> Iterator[CrossCheck]:
    mp: Any = mpmath.mp.clone()
    mp.dps = 40
    a, b = (mp.mpf(result.witness.data[name]) for name in "ab")
    ratios = [mp.sigmoid(a) / mp.sigmoid(b), mp.log1p(mp.exp(a)) / mp.log1p(mp.exp(b))]
    yield same("the two ratios, in mpmath", result.witness.lhs[:2], ratios)
    before, after = _plain.nodes_of(claim.distribution).risk(result.witness.data["logits"])
    yield same("the ratio of the risks", result.witness.lhs[2], after / before)


@second_computation(LemmaA1Part2)
def _recompute_part2(claim: Any, result: Result) -> Iterator[CrossCheck]:
    nodes, (size, *direction) = _plain.nodes_of(claim.distribution), result.witness.data
    logits = 0.01 * 3000**size * np.sin(nodes.x @ (8 * np.array(direction) - 4))
    yield from recompute_error_chain(nodes, logits, *result.witness.lhs[:2], slack=1e-12)
    excess = nodes.risk(logits) - nodes.bayes_risk()
    yield same("the divergence and the excess risk", result.witness.lhs[2:], excess, slack=1e-12)


def recompute_error_chain(
    nodes: _plain.Rows,
    logits: np.ndarray,
    classification: float,
    calibration: float,
    *,
    slack: float,
) -> Iterator[CrossCheck]:
    squared = nodes.mass @ (special.expit(logits) - nodes.p) ** 2
    yield same("twice the calibration error", calibration, 2 * squared, slack=slack)
    is_wrong = (logits >= 0) != (nodes.p >= 0.5)
    errors = nodes.mass @ (np.abs(2 * nodes.p - 1) * is_wrong)
    # The package cuts its quadrature where the sign changes, and these nodes are not cut.
    yield same("the excess 0-1 risk", math.sqrt(2 * classification), errors, slack=0.01)
