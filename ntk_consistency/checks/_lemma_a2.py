"""Lemma A.2: four Gaussian inequalities, for W with independent N(0, 1) entries."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray
from scipy import special

from .. import bounds
from .._claims import Bound, Inequality, Range, Result, Verdict
from .._support import require_memory
from ..data import Finite
from ..suprema import smaller_gram
from ._cases import Case, Hunt
from ._comparison import DEVIATIONS, CrossCheck, is_gaussian, mean_is, same
from ._cross_checks import second_computation
from ._printed import Letters, ln, sqrt
from ._ranges import ANY_DELTA, DELTA, FEW, decades
from ._statement import DRAWS_RTOL, Probable, gaussians


class LemmaA2Part1(Probable):
    """Lemma A.2(1). With probability 1 − 3δ, at most mτ + √(8mτ ln(1/δ)) rows have |w·x| ≤ τ‖x‖.

    False when mτ is tiny, and at x = 0; `x_norm` is ‖x‖. `repaired=True` asks x ≠ 0, and uses
    mτ + √(2mτ ln(1/δ)) + 2 ln(1/δ)/3.
    """

    _: dataclasses.KW_ONLY
    m: int = 1000
    d: int = 1
    tau: float = 0.05
    x_norm: float = 1.0
    repaired: bool = False
    max_draws: ClassVar[int] = 10_000  # the exact probability decides; draws only cross-check it

    def bound(self) -> Bound:
        return bounds.lemma_a2_part1(
            m=self.m, tau=self.tau, x_norm=self.x_norm, repaired=self.repaired, **self._delta
        )

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        gaps = jnp.abs(gaussians(key, self.m, self.d).sum(axis=1)) / math.sqrt(self.d)
        gaps = jnp.where(self.x_norm > 0, gaps, 0)  # any other ‖x‖ cancels
        return Inequality(jnp.sum(gaps <= self.tau), bound, witness={"least_gap": gaps.min()})

    def exact_failure_probability(self, bound: float) -> float:
        """The count is Binomial(m, erf(τ/√2)), and m at x = 0."""
        if bound * (1 + DRAWS_RTOL) >= self.m:
            return 0.0
        if self.x_norm == 0:
            return 1.0
        allowed = math.floor(bound * (1 + DRAWS_RTOL))
        return float(
            special.betainc(
                allowed + 1.0, float(self.m - allowed), math.erf(self.tau / math.sqrt(2))
            )
        )

    def _on_data(self, population: Finite) -> Self:
        return self  # the count has the same law in every dimension


class LemmaA2Part2(Probable):
    """Lemma A.2(2). With probability 1 − δ, ‖W‖₂ < √m + √d + √(2 ln(1/δ))."""

    _: dataclasses.KW_ONLY
    m: int = 64
    d: int = 8

    def bound(self) -> Bound:
        return bounds.lemma_a2_part2(m=self.m, d=self.d, **self._delta)

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        weights = gaussians(key, self.m, self.d)
        largest = jnp.sqrt(jnp.linalg.eigvalsh(smaller_gram(weights))[-1])
        return Inequality(largest, bound, witness=weights)


class LemmaA2Part3(Probable):
    """Lemma A.2(3). With probability 1 − 2δ, ‖relu(Wz)‖ is within √(2 ln(1/δ)) of its mean.

    Here ‖z‖ = 1, and that mean lies between √(m/2) − 5/√(8m) and √(m/2). The entries are the
    deviation upwards and downwards, then the lower and the upper limit on the mean.
    """

    _: dataclasses.KW_ONLY
    m: int = 16

    def bound(self) -> Bound:
        return bounds.lemma_a2_part3(m=self.m, **self._delta)

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        limits, mean = bounds.lemma_a2_part3(m=self.m).terms, mean_relu_norm(self.m)
        products = gaussians(key, self.m)
        deviation = jnp.linalg.norm(jnp.maximum(products, 0)) - mean
        return Inequality(
            jnp.stack([deviation, -deviation, limits["mean_lower"], mean]),
            jnp.stack([bound, bound, mean, limits["mean_upper"]]),
            witness=products,
        )


def half_binomial(m: int) -> tuple[np.ndarray, np.ndarray]:
    """The likely values of Binomial(m, ½), the number of open gates, and their probabilities."""
    require_memory(f"A draw of {m} units", 8 * m, "Lower m.")  # before any work on its law
    spread = 20 * math.isqrt(m) + 20
    counts = np.arange(max(0, m // 2 - spread), min(m, m // 2 + spread) + 1)
    # Ratios of neighbours keep the digits that differences of large log-gammas would lose.
    log_mass = np.cumsum(np.r_[0, np.log((m - counts[:-1]) / (counts[:-1] + 1))])
    return counts, special.softmax(log_mass)


def mean_relu_norm(m: int) -> float:
    """E‖relu(Wz)‖ at ‖z‖ = 1: a χ mean, mixed over the number of positive rows."""
    counts, mass = half_binomial(m)
    return float(mass @ (math.sqrt(2) * special.poch(counts / 2, 0.5)))


class LemmaA2Part4(Probable):
    """Lemma A.2(4). With probability 1 − δ, one row has ‖w‖ ≤ √d + √(2 ln(1/δ))."""

    _: dataclasses.KW_ONLY
    d: int = 16
    max_draws: ClassVar[int] = 10_000

    def bound(self) -> Bound:
        return bounds.lemma_a2_part4(d=self.d, **self._delta)

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        row = gaussians(key, self.d)
        return Inequality(jnp.linalg.norm(row), bound, witness=row)

    def exact_failure_probability(self, bound: float) -> float:
        return float(special.chdtrc(float(self.d), bound * bound))


_FEW_ROWS: dict[str, Any] = {"m": 1000, "tau": 1e-5, "delta": 1e-3}
CASES = [
    Case(LemmaA2Part1(), label="mτ = 50"),
    Case(LemmaA2Part1(**_FEW_ROWS), Verdict.refuted, "mτ = 0.01"),
    Case(LemmaA2Part1(**_FEW_ROWS, repaired=True), label="mτ = 0.01, repaired"),
    Case(LemmaA2Part1(x_norm=0.0), Verdict.refuted, "x = 0"),
    Case(LemmaA2Part1(x_norm=0.0, repaired=True), Verdict.hypothesis_unmet, "x = 0, repaired"),
    Case(LemmaA2Part2()),
    Case(LemmaA2Part3()),
    Case(LemmaA2Part4()),
]
HUNTS = [
    *(
        Hunt(
            LemmaA2Part1(),
            ANY_DELTA | {"m": decades(1, 10**4), "tau": decades(1e-12, 100), "x_norm": norms},
            label,
        )
        for label, norms in (("x ≠ 0", decades(1e-6, 1e6)), ("any x", Range(0.0, 10.0)))
    ),
    Hunt(LemmaA2Part2(), DELTA | {"m": [1, 32], "d": [1, 16]}, options=FEW),
    Hunt(LemmaA2Part3(), DELTA | {"m": [1, 2, 200]}, options=FEW),
    Hunt(LemmaA2Part4(), ANY_DELTA | {"d": decades(1, 10**4)}),
]


# The second computation, by other means than `bound` and `draw`.


def _printed_part1(p: Letters) -> Any:
    mean, L = p.m * p.tau, ln(1 / p.delta)
    return mean + (sqrt(2 * mean * L) + 2 * L / 3 if p.repaired else sqrt(8 * mean * L))


@second_computation(LemmaA2Part1, charge=3, right_side=_printed_part1)
def _recompute_part1(claim: Any, result: Result) -> Iterator[CrossCheck]:
    chance = math.erf(claim.tau / math.sqrt(2)) if claim.x_norm else 1.0
    mean = claim.m * chance
    # Bernstein's inequality, since the count may be rare.
    rare = DEVIATIONS**2 / result.draws
    what = "the mean count, against its binomial law"
    yield mean_is(what, result.lhs, mean, spread=math.sqrt(mean * (1 - chance)), slack=rare)
    yield same("the count of the worst draw", result.witness.lhs, result.lhs.max())
    allowed = math.floor(min((result.bound.value or 0) * (1 + 1e-12), claim.m))
    tail = special.bdtrc(allowed, claim.m, chance)
    what = "the exact failure probability"
    yield same(what, result.failure_interval[0], tail, slack=1e-4 * tail + 1e-300)


@second_computation(
    LemmaA2Part2, charge=1, right_side=lambda p: sqrt(p.m) + sqrt(p.d) + sqrt(2 * ln(1 / p.delta))
)
def _recompute_part2(claim: Any, result: Result) -> Iterator[CrossCheck]:
    weights = result.witness.data
    yield from is_gaussian(weights, (claim.m, claim.d))
    yield same("the largest singular value", result.witness.lhs, np.linalg.norm(weights, 2))


def _mean_chi(degrees: Any) -> Any:
    return math.sqrt(2) * np.exp(special.gammaln((degrees + 1) / 2) - special.gammaln(degrees / 2))


@second_computation(LemmaA2Part3, charge=2, right_side=lambda p: sqrt(2 * ln(1 / p.delta)))
def _recompute_part3(claim: Any, result: Result) -> Iterator[CrossCheck]:
    m, products, counts = claim.m, result.witness.data, np.arange(1, claim.m + 1)
    yield from is_gaussian(products, (m,))
    log_mass = -special.betaln(counts + 1, m - counts + 1) - math.log(m + 1) - m * math.log(2)
    mean = np.exp(log_mass) @ _mean_chi(counts)
    deviation = np.linalg.norm(np.maximum(products, 0)) - mean
    left = [deviation, -deviation, math.sqrt(m / 2) - 5 / math.sqrt(8 * m), mean]
    yield same("the deviations and the mean", result.witness.lhs, left, slack=1e-6 * mean)
    yield same("the limits on the mean", result.witness.rhs[2:], [mean, math.sqrt(m / 2)])


@second_computation(
    LemmaA2Part4, charge=1, right_side=lambda p: sqrt(p.d) + sqrt(2 * ln(1 / p.delta))
)
def _recompute_part4(claim: Any, result: Result) -> Iterator[CrossCheck]:
    yield same("the norm of the row", result.witness.lhs, np.linalg.norm(result.witness.data))
    what = "the mean norm, against its χ law"
    yield mean_is(what, result.lhs, _mean_chi(claim.d), spread=1, slack=0)
    tail = special.gammaincc(claim.d / 2, (result.bound.value or 0) ** 2 / 2)
    yield same("the exact failure probability", result.failure_interval[0], tail, slack=1e-300)
