"""Theorem A.13, the form of Theorem 1.1 with its constants."""

import math
from collections.abc import Iterator
from typing import Any

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from .. import bounds
from .._claims import Bound, Inequality, Result
from ..data import dimension
from . import _plain
from ._cases import Hunt
from ._comparison import CrossCheck, same
from ._cross_checks import letters, second_computation
from ._early_stopping import AboutEarlyStopping, early_stopping_cases
from ._lemma_a1 import error_chain, recompute_error_chain
from ._plain import reference_of
from ._printed import Letters, capped_exp, cbrt, e, ln, root, sqrt, tau_0, tau_n
from ._ranges import MANY, SOME, WIDE_IN_THE_PLANE, WIDE_ON_A_LINE
from ._reruns import early_stopped, in_bracket, selection
from ._statement import noted, require_squarable
from ._wide_limit import excess_within

_ROUNDING = 1e-14


class TheoremA13(AboutEarlyStopping):
    """Theorem A.13 = 1.1. With probability 1 − 25δ, the excess risk of W_{≤t} is within the bound.

    The bound adds the reference model's, optimization and generalization errors. The other entries
    are the chain ½(excess 0-1 risk)² ≤ 2·calibration error ≤ excess risk. False at `radius` = R/ρ;
    `repaired=True` asks R_gd ≥ 3R/ρ. Above 2²⁴ units the wide limit stands in for the network,
    with a bound on its error.
    """

    def __check_init__(self) -> None:
        require_squarable(self.rho)

    def bound(self) -> Bound:
        reference_risk, bayes_risk = self._host_risks()
        bound = bounds.theorem_a13(
            m=self.m,
            n=self.n,
            d=dimension(self.distribution),
            rho=self.rho,
            R=self._norm,
            steps=self.steps,
            radius=self.radius,
            reference_risk=reference_risk,
            bayes_risk=bayes_risk,
            repaired=self.repaired,
            **self._delta,
        )
        return noted(bound, *self._limit_notes())

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        found = self._measure(key, math.log(25))
        excess, lower, upper = jnp.stack(found.risk) - self.distribution.bayes_risk
        near_bayes = excess_within(excess, found.output_error)  # sharper there
        lower, upper = jnp.fmax(lower, near_bayes.lower), jnp.fmin(upper, near_bayes.upper)
        classification, calibration = error_chain(found.run.best, self.distribution)
        # The chain is true of any predictor, so a link counts only where it breaks. Otherwise it
        # would set the looseness, and hide that of the bound.
        smaller, larger = jnp.stack([calibration, classification]), jnp.stack([excess, calibration])
        return Inequality(
            jnp.append(lower, smaller),
            jnp.append(bound, larger),
            lhs_upper=jnp.append(upper, smaller),
            given=jnp.append(True, smaller > larger + _ROUNDING * (1 + larger)),
            witness=found.witness,
        )


CASES = early_stopping_cases(TheoremA13, delta=1e-3)
HUNTS = [
    Hunt(TheoremA13(), WIDE_ON_A_LINE, "wide, d = 1", MANY),
    Hunt(TheoremA13(), WIDE_IN_THE_PLANE, "wide, d = 2", SOME),
]


# The second computation, by other means than `bound` and `draw`.


def _right_side(p: Letters, *, reference_risk: float, bayes_risk: float) -> float:
    R, t = max(4, p.rho, p.R), p.steps
    reach = 4 * e / p.rho * sqrt(t) * sqrt(capped_exp(tau_0(p, R)) * reference_risk + R * tau_n(p))
    B = min(p.radius, 3 * R / p.rho + reach)
    logs = p.d * ln(e * p.n * p.m**2 * p.d**3 / p.delta)
    tau_1 = 100 * p.rho * cbrt(B) ** 4 * sqrt(logs) / root(p.m, 6)
    return float(
        reference_risk
        - bayes_risk
        + (capped_exp(tau_1 + tau_0(p, R)) - 1) * reference_risk
        + capped_exp(tau_1) * (R**2 / (8 * t) + (p.rho * B + R) * tau_n(p))
    )


@second_computation(TheoremA13, charge=25)
def _recompute(claim: Any, result: Result) -> Iterator[CrossCheck]:
    nodes = _plain.nodes_of(claim.distribution)
    bound = _right_side(
        letters(claim),
        reference_risk=nodes.risk(reference_of(claim, nodes).outputs(nodes.x)),
        bayes_risk=nodes.bayes_risk(),
    )
    yield same("the bound, as printed", [result.bound.value, result.witness.rhs[0]], bound)
    if (run := early_stopped(claim, result)) is None:
        return
    yield from selection(claim, result, run, nodes)
    logits = run.outputs(nodes.x, run.path.points[int(result.witness.data["best_step"])])
    excess = nodes.risk(logits) - nodes.bayes_risk()
    yield in_bracket("the excess risk", excess, result, 0)
    _, calibration, classification = result.witness.lhs
    yield from recompute_error_chain(nodes, logits, classification, calibration, slack=1e-7)
