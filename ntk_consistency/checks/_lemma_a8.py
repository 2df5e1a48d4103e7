"""Lemma A.8: generalization of the linearized network."""

import dataclasses
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from jaxtyping import PRNGKeyArray

from .. import bounds, suprema
from .._claims import Bound, Inequality, Result
from ..data import Distribution, dimension
from ..suprema import as_sign
from . import _plain
from ._audit import Audit, gradient_norms, length, unit
from ._cases import Case, Hunt
from ._comparison import CrossCheck, same
from ._cross_checks import second_computation
from ._printed import tau_n
from ._ranges import BALL, DELTA, FEW, SAMPLES
from ._statement import NOISY_GRID, Probable, network_and_sample


class LemmaA8(Probable):
    """Lemma A.8. With probability 1 − 6δ, R⁽⁰⁾(V) − R̂⁽⁰⁾(V) ≤ 80ρR_V (d ln(em²d³/δ))^(3/2)/√n.

    This is for all ‖V − W₀‖ ≤ R_V. `sign=-1` is the same bound on R̂⁽⁰⁾ − R⁽⁰⁾.
    """

    _: dataclasses.KW_ONLY
    m: int = 64
    n: int = 64
    rho: float = 1.0
    R_V: float = 2.0
    sign: float = 1.0
    distribution: Distribution = NOISY_GRID
    _needs_small_population: ClassVar[bool] = True

    def __check_init__(self) -> None:
        as_sign(self.sign)

    def bound(self) -> Bound:
        d = dimension(self.distribution)
        return bounds.lemma_a8(m=self.m, n=self.n, d=d, rho=self.rho, R_V=self.R_V, **self._delta)

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        net, x, y = network_and_sample(key, self.distribution, m=self.m, n=self.n, rho=self.rho)
        found = suprema.generalization_gap(
            net, x, y, self.distribution, radius=self.R_V, sign=self.sign
        )
        return Inequality(
            found.lower, bound, lhs_upper=found.upper, witness={"supremum": found, "x": x, "y": y}
        )


CASES = [Case(LemmaA8(), label="R − R̂"), Case(LemmaA8(sign=-1.0), label="R̂ − R")]
HUNTS = [Hunt(LemmaA8(), DELTA | BALL | SAMPLES | {"sign": [1.0, -1.0]}, options=FEW)]


# The second computation, by other means than `bound` and `draw`.


@second_computation(LemmaA8, charge=6, right_side=lambda p: p.rho * p.R_V * tau_n(p))
def _recompute(claim: Any, result: Result) -> Iterator[CrossCheck]:
    audit, nodes = Audit(claim, result), _plain.nodes_of(claim.distribution)
    net, rows = audit.net, _plain.sample_of(result.witness.data)

    def gap(move: np.ndarray) -> float:
        population, sample = (r.risk(net.outputs(r.x, move, gates_at=0.0)) for r in (nodes, rows))
        return claim.sign * (population - sample)

    audit.rounding += 1e-12
    yield same("the size of the sample", len(rows.x), claim.n)
    yield from audit.attains(gap(audit.move), radius=claim.R_V)
    slope = claim.sign * (net.gradient(nodes) - net.gradient(rows))
    uphill = claim.R_V * unit(slope.reshape(1, -1)).reshape(slope.shape)
    yield audit.covers([gap(share * uphill) for share in np.linspace(-1, 1, 9)])
    # No search comes near enough to miss the term for the curvature, which ℓ″ ≤ ¼ limits.
    added = nodes if claim.sign > 0 else rows
    curvature = added.mass @ (claim.R_V * gradient_norms(net, added.x)) ** 2 / 4
    upper = gap(0 * slope) + claim.R_V * length(slope) + curvature / 2
    yield same("the upper value, by its formula", audit.upper, upper, slack=audit.rounding)
