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
from .._model import log_loss, loss
from .._support import dot
from ..data import Distribution, dimension
from . import _plain
from ._cases import Case, Hunt
from ._comparison import CrossCheck, same
from ._cross_checks import second_computation
from ._ranges import CONTINUOUS, FEW, PLANE
from ._statement import NOISY_INTERVAL, Statement

_PAIRS = 128


class LemmaA1Part1(Statement):
    """Lemma A.1(1). For a ≥ b, both φ(a)/φ(b) and ℓ(−a)/ℓ(−b) are at most exp(a − b).

    So predictors within τ of each other have risks, on a sample or the population, within a factor
    exp(τ). Ratios are compared as logarithms, for |b| and a − b from 1e-12 to 1e4.
    """

    _: dataclasses.KW_ONLY
    n: int = 64
    distribution: Distribution = NOISY_INTERVAL
    default_draws: ClassVar[int] = 200

    def bound(self) -> Bound:
        return bounds.lemma_a1_part1()

    def draw(self, key: PRNGKeyArray, bound: None) -> Inequality:
        shape_key, sample_key = jax.random.split(key)
        d = dimension(self.distribution)
        pairs, shape = jnp.split(
            jax.random.uniform(shape_key, (3 * _PAIRS + 2 * d + 2,)), [3 * _PAIRS]
        )
        side, size, gap = pairs.reshape(3, _PAIRS)
        b, h = jnp.sign(side - 0.5) * 10 ** (16 * size - 12), 10 ** (16 * gap - 12)

        x, y = self.distribution.sample(sample_key, self.n)
        nodes, p, mass = self.distribution._nodes(labels_will_do=True)
        f, tau = _random_predictor(shape[: d + 1], largest=1e3), 10 ** (4 * shape[-1] - 3)

        def risk_ratio(x: Array, p: Array, mass: Any) -> tuple[Array, Array, Array]:
            shift = tau * jnp.cos(dot(x, 8 * shape[d + 1 : -1] - 4))
            logits = jnp.stack([f(x), f(x) + shift])
            margins = logits[:, None] * jnp.array([[1], [-1]])
            risks = jax.nn.logsumexp(log_loss(margins), axis=(1, 2), b=mass * jnp.stack([p, 1 - p]))
            return risks[1] - risks[0], jnp.abs(shift).max(), logits

        population, population_tau, logits = risk_ratio(nodes, p, mass)
        sample, sample_tau, _ = risk_ratio(x, (y + 1) / 2, 1.0)
        # Each ratio of risks is bounded on both sides, and is a difference of rounded logarithms.
        risks = jnp.stack([population, -population, sample, -sample]) - 1e-12
        taus = jnp.repeat(jnp.stack([population_tau, sample_tau]), 2)
        return Inequality(
            jnp.concatenate([*_log_ratios(b, h), risks]),
            jnp.concatenate([h, h, taus]),
            rtol=1e-11,
            witness={"a": b + h, "b": b, "tau": tau, "logits": logits},
        )


def _log_ratios(b: Array, h: Array) -> tuple[Array, Array]:
    """ln φ(b + h)/φ(b) and ln ℓ(−b − h)/ℓ(−b), with full relative accuracy also at a tiny h."""
    a, growth = b + h, jnp.expm1(jnp.minimum(h, 1))
    near_sigmoid = jnp.log1p(jax.nn.sigmoid(-a) * growth)
    low = jnp.maximum(b, -600)  # further out both ratios equal exp(h) to the last bit
    near_loss = jnp.log1p(jnp.log1p(jax.nn.sigmoid(low) * growth) / loss(-low))
    return (
        jnp.where(h < 1, near_sigmoid, loss(b) - loss(a)),
        jnp.where(h < 1, near_loss, log_loss(-a) - log_loss(-b)),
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


CASES = [Case(LemmaA1Part1(), method="draws"), Case(LemmaA1Part2(), method="draws")]
HUNTS = [
    Hunt(LemmaA1Part1(), {"n": [1, 64], "distribution": PLANE}, options=FEW),
    Hunt(LemmaA1Part2(), {"distribution": [*PLANE, *CONTINUOUS]}, options=FEW),
]


# The second computation, by other means than `bound` and `draw`.


@second_computation(LemmaA1Part1)
def _recompute_part1(claim: Any, result: Result) -> Iterator[CrossCheck]:
    mp: Any = mpmath.mp.clone()
    mp.dps = 40
    lows = result.witness.data["b"]
    sigmoids, losses = [], []
    for b, gap in zip(map(mp.mpf, lows), result.witness.rhs, strict=False):
        sigmoids.append(mp.log1p(mp.exp(-b)) - mp.log1p(mp.exp(-b - gap)))
        losses.append(mp.ln(mp.log1p(mp.exp(b + gap)) / mp.log1p(mp.exp(b))))
    ratios, risk_ratios = np.split(result.witness.lhs, [2 * len(lows)])
    yield same("the log ratios, in mpmath", ratios, sigmoids + losses, slack=1e-300)
    nodes = _plain.nodes_of(claim.distribution)
    before, after = np.log(nodes.risk(result.witness.data["logits"]))
    yield same("the log ratio of the risks", risk_ratios[0], after - before, slack=1e-10)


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
