"""Lemma A.7, which Lemma 2.1 restates in part: linearization near W₀."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from jaxtyping import PRNGKeyArray

from .. import bounds, suprema
from .._claims import Bound, Inequality, Result
from .._model import init_network
from ..data import Distribution, Finite, dimension
from . import _plain
from ._audit import DENSITY, Audit, unit
from ._cases import Case, Hunt
from ._comparison import CrossCheck, at_least, mean_is
from ._cross_checks import second_computation
from ._plain import Net
from ._printed import Letters, cbrt, e, ln, root, sqrt
from ._ranges import BALL, COVER_DELTA, DELTA, FEW, PLANE, SAMPLES, SIZES
from ._statement import (
    NOISY_GRID,
    NOISY_INTERVAL,
    Probable,
    bracketed,
    first_axis,
    network_and_sample,
)


class LemmaA7Part1(Probable):
    """Lemma A.7(1). With probability 1 − 3δ, |⟨∇f(x; V) − ∇f(x; W₀), B⟩| ≤ τ₁ at a fixed unit x.

    This is for all ‖V − W₀‖ ≤ R_V and ‖B − W₀‖ ≤ R_B, with
    τ₁ = 3ρ(R_B + 2R_V) R_V^(1/3) ln(e/δ)^(1/4) / m^(1/6).
    """

    _: dataclasses.KW_ONLY
    m: int = 1024
    d: int = 2
    rho: float = 1.0
    R_V: float = 2.0
    R_B: float = 3.0

    def bound(self) -> Bound:
        return bounds.lemma_a7_part1(
            m=self.m, rho=self.rho, R_V=self.R_V, R_B=self.R_B, **self._delta
        )

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        net = init_network(key, m=self.m, d=self.d, rho=self.rho)
        found = suprema.gate_change(
            net, x=first_axis(self.d), radius=self.R_V, weights_radius=self.R_B
        )
        return bracketed(found, bound)

    def _on_data(self, population: Finite) -> Self:
        return self  # at one input the supremum has the same law in every dimension


class LemmaA7Part2(Probable):
    """Lemma A.7(2) = 2.1(1). With probability 1 − 3nδ, ln R̂⁽ⁱ⁾(B)/R̂⁽ʲ⁾(B) ≤ 2τ₁.

    This is for all Wᵢ and Wⱼ within R_V of W₀, and all B within R_B, with the τ₁ of part 1.
    """

    _: dataclasses.KW_ONLY
    m: int = 128
    n: int = 8
    rho: float = 1.0
    R_V: float = 2.0
    R_B: float = 3.0
    distribution: Distribution = NOISY_INTERVAL

    def bound(self) -> Bound:
        return bounds.lemma_a7_part2(
            m=self.m, n=self.n, rho=self.rho, R_V=self.R_V, R_B=self.R_B, **self._delta
        )

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        net, x, y = network_and_sample(key, self.distribution, m=self.m, n=self.n, rho=self.rho)
        found = suprema.gate_risk_ratio(net, x, y, radius=self.R_V, weights_radius=self.R_B)
        return Inequality(
            found.lower, bound, lhs_upper=found.upper, witness={"supremum": found, "x": x, "y": y}
        )


class LemmaA7Part3(Probable):
    """Lemma A.7(3). |f(x; V) − f⁽⁰⁾(x; V)| ≤ τ₃, for all ‖x‖ ≤ 1 and ‖V − W₀‖ ≤ R_V.

    Here τ₃ = 25ρ R_V^(4/3) √ln(edm/δ) / m^(1/6). It may fail with probability (1 + 3(d²m)^d)δ.
    """

    _: dataclasses.KW_ONLY
    m: int = 256
    d: int = 2
    rho: float = 1.0
    R_V: float = 2.0

    def bound(self) -> Bound:
        return bounds.lemma_a7_part3(m=self.m, d=self.d, rho=self.rho, R_V=self.R_V, **self._delta)

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        net = init_network(key, m=self.m, d=self.d, rho=self.rho)
        return bracketed(suprema.linearization_error(net, radius=self.R_V), bound)

    def _on_data(self, population: Finite) -> Self:
        # At d = 1 this is the supremum at one input, which has the same law in every dimension.
        return self if self.d == 1 else super()._on_data(population)


class LemmaA7Part4(Probable):
    """Lemma A.7(4) = 2.1(2). ln R(V)/R⁽⁰⁾(V) ≤ τ₃ for all ‖V − W₀‖ ≤ R_V.

    τ₃ and the failure probability are those of part 3.
    """

    _: dataclasses.KW_ONLY
    m: int = 64
    rho: float = 1.0
    R_V: float = 2.0
    distribution: Distribution = NOISY_GRID
    _needs_small_population: ClassVar[bool] = True

    def bound(self) -> Bound:
        d = dimension(self.distribution)
        return bounds.lemma_a7_part4(m=self.m, d=d, rho=self.rho, R_V=self.R_V, **self._delta)

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        net = init_network(key, m=self.m, d=dimension(self.distribution), rho=self.rho)
        return bracketed(
            suprema.linearization_risk_ratio(net, self.distribution, radius=self.R_V), bound
        )


_TWO_BALLS = BALL | {"R_B": [0.0, 0.1, 3.0, 1e4]}
CASES = [
    Case(LemmaA7Part1(), label="R_B = 3"),
    Case(LemmaA7Part1(R_B=0.0), label="R_B = 0"),
    Case(LemmaA7Part2(), label="also 2.1(1)"),
    Case(LemmaA7Part3(), label="d = 2"),
    Case(LemmaA7Part3(m=4096, d=1), label="d = 1"),
    Case(LemmaA7Part4(), label="also 2.1(2)"),
]
HUNTS = [
    Hunt(LemmaA7Part1(), DELTA | _TWO_BALLS | {"m": [1, 8, 512]}, options=FEW),
    Hunt(LemmaA7Part2(), DELTA | _TWO_BALLS | SAMPLES, options=FEW),
    Hunt(LemmaA7Part3(), COVER_DELTA | BALL | SIZES, options=FEW),
    Hunt(LemmaA7Part4(), COVER_DELTA | BALL | {"m": [4, 64], "distribution": PLANE}, options=FEW),
]


# The second computation, by other means than `bound` and `draw`.


_FAR_WIDTH = 10**60


def _tau_1(p: Letters) -> Any:
    return 3 * p.rho * (p.R_B + 2 * p.R_V) * cbrt(p.R_V) * root(ln(e / p.delta), 4) / root(p.m, 6)


def _tau_3(p: Letters) -> Any:
    return 25 * p.rho * cbrt(p.R_V) ** 4 * sqrt(ln(e * p.d * p.m / p.delta)) / root(p.m, 6)


def _sphere_charge(p: Letters) -> Any:
    return 1 + 3 * (p.d**2 * p.m) ** p.d


def _sorted_gaps(net: Net, x: np.ndarray, sign: int) -> np.ndarray:
    return np.sort(np.abs(unit(x) @ net.start[net.signs == sign].T), axis=1)


def _linearization_errors(net: Net, x: np.ndarray, radius: float) -> np.ndarray:
    """At each input, by moving the k nearest units of one sign equally far, for every k."""
    best = np.zeros(len(x))
    for sign in (1, -1):
        gaps = _sorted_gaps(net, x, sign)
        counts = np.arange(1, gaps.shape[1] + 1)
        gains = radius * np.sqrt(counts) - np.cumsum(gaps, axis=1)
        best = np.maximum(best, gains.max(axis=1, initial=0))
    return net.scale * np.linalg.norm(x, axis=1) * best


def _gate_changes(net: Net, x: np.ndarray, radius: float, weights_radius: float) -> np.ndarray:
    """In each direction and at each input, by flipping the nearest units of one sign."""
    changes = []
    for sign in (1, -1):
        gaps = _sorted_gaps(net, x, sign)
        flips = np.cumsum(gaps**2, axis=1) < radius * radius * (1 - 1e-9)
        changes.append(np.sum(gaps * flips, axis=1) + weights_radius * np.sqrt(flips.sum(axis=1)))
    return net.scale * np.linalg.norm(x, axis=1) * np.array(changes)


def _follows_law(claim: Any, result: Result, constant: float, flips: float) -> Iterator[CrossCheck]:
    """At one input the supremum tends to constant·ρR_V^(4/3)/m^(1/6), through `flips` gates."""
    fields = claim._parameters()
    far_fields = {name: fields[name] for name in fields.keys() & {"d", "rho", "R_V", "R_B", "h"}}

    def law(m: int) -> float:
        return constant * claim.rho * np.cbrt(claim.R_V) ** 4 / m ** (1 / 6)

    far = type(claim)(m=_FAR_WIDTH, **far_fields).bound().value
    yield at_least("the bound at m = 10⁶⁰, against the exact law", far, law(_FAR_WIDTH))
    widest_gap = 2 * flips / (DENSITY * claim.m)
    if flips > 50 and widest_gap < 0.5:
        # The better of the two signs gains about one deviation, and the density is not quite flat.
        spread = law(claim.m) / math.sqrt(flips)
        slack = spread + law(claim.m) * widest_gap**2 / 6
        what = f"the mean supremum, against its law {constant:.5f}·ρR_V^(4/3)/m^(1/6)"
        measured = result.lhs[~np.isnan(result.lhs)]
        yield mean_is(what, measured, law(claim.m), spread=spread, slack=slack)


@second_computation(LemmaA7Part1, charge=3, right_side=_tau_1)
def _recompute_part1(claim: Any, result: Result) -> Iterator[CrossCheck]:
    audit = Audit(claim, result)
    net, x, move = audit.net, audit.x, audit.move
    change = net.outputs(x, move, gates_at=audit.gate_moves[0]) - net.outputs(x, move, gates_at=0.0)
    yield from audit.attains(abs(change), radius=claim.R_B, gate_radius=claim.R_V)
    yield audit.covers(_gate_changes(net, unit(x), claim.R_V, claim.R_B))
    if claim.R_B == 0:
        flips = np.cbrt(6 * claim.R_V * claim.R_V * (DENSITY * claim.m) ** 2) / 2
        yield from _follows_law(claim, result, (36 * DENSITY) ** (1 / 3) / 4, flips)


@second_computation(LemmaA7Part2, charge=lambda p: 3 * p.n, right_side=lambda p: 2 * _tau_1(p))
def _recompute_part2(claim: Any, result: Result) -> Iterator[CrossCheck]:
    audit, rows = Audit(claim, result), _plain.sample_of(result.witness.data)
    above, below = (
        rows.risk(audit.net.outputs(rows.x, audit.move, gates_at=at)) for at in audit.gate_moves
    )
    audit.rounding += 1e-12
    yield from audit.attains(np.log(above / below), radius=claim.R_B, gate_radius=claim.R_V)
    yield audit.covers(_gate_changes(audit.net, rows.x, claim.R_V, claim.R_B).sum(axis=0))


@second_computation(LemmaA7Part3, charge=_sphere_charge, right_side=_tau_3)
def recompute_linearization(claim: Any, result: Result) -> Iterator[CrossCheck]:
    audit = Audit(claim, result)
    net, x, move = audit.net, audit.x, audit.move
    error = net.outputs(x, move) - net.outputs(x, move, gates_at=0.0)
    yield from audit.attains(abs(error), radius=claim.R_V)
    yield audit.covers(_linearization_errors(net, audit.directions(), claim.R_V))
    if claim.d == 1:
        flips = np.cbrt(claim.R_V * claim.m * DENSITY / 4) ** 2
        yield from _follows_law(claim, result, 3 / 4 * (DENSITY / 4) ** (1 / 3), flips)


@second_computation(LemmaA7Part4, charge=_sphere_charge, right_side=_tau_3)
def _recompute_part4(claim: Any, result: Result) -> Iterator[CrossCheck]:
    audit, nodes = Audit(claim, result), _plain.nodes_of(claim.distribution)
    actual = nodes.risk(audit.net.outputs(nodes.x, audit.move))
    linear = nodes.risk(audit.net.outputs(nodes.x, audit.move, gates_at=0.0))
    audit.rounding += 1e-12
    yield from audit.attains(np.log(actual / linear), radius=claim.R_V)
    yield audit.covers(_linearization_errors(audit.net, nodes.x, claim.R_V))
