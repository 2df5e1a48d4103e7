"""Lemma A.6: the range of the linearized network."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from jaxtyping import PRNGKeyArray
from scipy import special

from .. import bounds, suprema
from .._claims import Bound, Inequality, Range, Result
from .._model import init_network
from ..bounds import plausible_norm
from ._audit import DENSITY, Audit, gradient_norms, unit
from ._cases import Case, Hunt
from ._comparison import CrossCheck, mean_is
from ._cross_checks import second_computation
from ._lemma_a2 import half_binomial
from ._plain import Net
from ._printed import e, ln, sqrt
from ._ranges import ANY_DELTA, BALL, COVER_DELTA, FEW, RHO, SIZES, decades
from ._statement import DRAWS_RTOL, Probable, bracketed, first_axis


class LemmaA6Part1(Probable):
    """Lemma A.6(1). With probability 1 − 3δ, |⟨∇f(x; W₀), V⟩| ≤ ρ(‖V − W₀‖ + 2 ln(1/δ)) at ‖x‖ = 1.

    This is checked for every V at distance R_V. Since ‖∇f‖ ≤ ρ, R_V = 0 implies all other radii.
    """

    _: dataclasses.KW_ONLY
    m: int = 256
    d: int = 2
    rho: float = 1.0
    R_V: float = 2.0
    max_draws: ClassVar[int] = 10_000

    def bound(self) -> Bound:
        bound = bounds.lemma_a6_part1(rho=self.rho, R_V=self.R_V, **self._delta)
        return dataclasses.replace(bound, trivial=self.rho * (plausible_norm(self.m, 1) + self.R_V))

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        net = init_network(key, m=self.m, d=self.d, rho=self.rho)
        return bracketed(
            suprema.linearized_output(net, radius=self.R_V, x=first_axis(self.d)), bound
        )

    def exact_failure_probability(self, bound: float) -> float:
        """With K gates open, f/ρ is N(0, K/m) and ‖∇f‖ = ρ√(K/m)."""
        counts, mass = half_binomial(self.m)
        deviations, mass = np.sqrt(counts[counts > 0] / self.m), mass[counts > 0]
        room = np.maximum(bound * (1 + DRAWS_RTOL) / self.rho / deviations - self.R_V, 0)
        return min(1.0, float(mass @ (2 * special.ndtr(-room))))


class LemmaA6Part2(Probable):
    """Lemma A.6(2). |⟨∇f(x; W₀), V⟩| ≤ 18 R_V ρ ln(edm/δ), for all ‖x‖ ≤ 1 and ‖V − W₀‖ ≤ R_V.

    It may fail with probability (1 + 3(md^(3/2))^d)δ.
    """

    _: dataclasses.KW_ONLY
    m: int = 256
    d: int = 2
    rho: float = 1.0
    R_V: float = 2.0

    def bound(self) -> Bound:
        return bounds.lemma_a6_part2(m=self.m, d=self.d, rho=self.rho, R_V=self.R_V, **self._delta)

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        net = init_network(key, m=self.m, d=self.d, rho=self.rho)
        return bracketed(suprema.linearized_output(net, radius=self.R_V), bound)


CASES = [
    Case(LemmaA6Part1(), label="R_V = 2"),
    Case(LemmaA6Part1(R_V=0.0), label="R_V = 0"),
    Case(LemmaA6Part2()),
]
HUNTS = [
    Hunt(LemmaA6Part1(), ANY_DELTA | RHO | {"m": decades(1, 10**4), "R_V": Range(0.0, 1e3)}),
    Hunt(LemmaA6Part2(), COVER_DELTA | BALL | SIZES, options=FEW),
]


# The second computation, by other means than `bound` and `draw`.


def _largest_outputs(net: Net, x: np.ndarray, radius: float) -> np.ndarray:
    return np.abs(net.outputs(x)) + radius * gradient_norms(net, x)


@second_computation(
    LemmaA6Part1, charge=3, right_side=lambda p: p.rho * (p.R_V + 2 * ln(1 / p.delta))
)
def _recompute_part1(claim: Any, result: Result) -> Iterator[CrossCheck]:
    audit = Audit(claim, result)
    net, x = audit.net, audit.x
    yield from audit.attains(abs(net.outputs(x, audit.move, gates_at=0.0)), radius=claim.R_V)
    yield audit.covers(_largest_outputs(net, unit(x), claim.R_V))
    counts = np.arange(1, claim.m + 1)
    log_mass = -special.betaln(counts + 1, claim.m - counts + 1) - claim.m * math.log(2)
    roots = np.exp(log_mass) / (claim.m + 1) @ np.sqrt(counts / claim.m)
    mean, spread = claim.rho * (DENSITY + claim.R_V) * roots, claim.rho * (1 + claim.R_V / 2)
    yield mean_is("the mean supremum, against its law", result.lhs, mean, spread=spread, slack=0)


@second_computation(
    LemmaA6Part2,
    charge=lambda p: 1 + 3 * (p.m * sqrt(p.d) ** 3) ** p.d,
    right_side=lambda p: 18 * p.R_V * p.rho * ln(e * p.d * p.m / p.delta),
)
def _recompute_part2(claim: Any, result: Result) -> Iterator[CrossCheck]:
    audit = Audit(claim, result)
    value = audit.net.outputs(audit.x, audit.move, gates_at=0.0)
    yield from audit.attains(abs(value), radius=claim.R_V)
    yield audit.covers(_largest_outputs(audit.net, audit.directions(), claim.R_V))
