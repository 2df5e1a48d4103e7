"""Lemma A.12: reference models come arbitrarily close to the Bayes risk."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from jaxtyping import PRNGKeyArray

from .. import bounds, metrics, reference
from .._claims import Bound, Inequality, Result
from .._support import retraced
from ..data import Distribution, Finite, Interval, Step, with_bias
from ..reference import Interpolant, Model
from . import _plain
from ._cases import Case, Hunt
from ._comparison import CrossCheck, at_most, between
from ._cross_checks import second_computation
from ._ranges import FEW, SCALAR, decades
from ._statement import Statement, noted, thinned

_JUMP = Interval(Step(0.2, 0.8))
_excess_risk = retraced(metrics.excess_risk)


class LemmaA12(Statement):
    """Lemma A.12. For any p and ε > 0, some bounded Ū∞ has excess risk at most ε, given a bias.

    No finite run can refute an existence. This checks that `reference.approximate` reaches ε.
    """

    _: dataclasses.KW_ONLY
    epsilon: float = 0.01
    distribution: Distribution = _JUMP
    traced: ClassVar[bool] = False
    default_draws: ClassVar[int] = 1

    def bound(self) -> Bound:
        note = "A finite consequence of the lemma: one construction reaches this ε."
        bound = bounds.lemma_a12(epsilon=self.epsilon)
        untrained = math.log(2) - self.distribution.bayes_risk
        return noted(dataclasses.replace(bound, trivial=untrained), note)

    def draw(self, key: PRNGKeyArray, bound: float) -> Inequality:
        model = reference.approximate(self.distribution, epsilon=self.epsilon)
        excess, error = map(float, _excess_risk(model, self._cut_for(model), with_error=True))
        return Inequality(
            excess - error,
            bound,
            lhs_upper=excess + error,
            witness={"model": model, "R": model.norm},
        )

    def _cut_for(self, model: Model) -> Distribution:
        """The model bends at its anchors, which can be closer than the usual panels are wide."""
        distribution = self.distribution
        if not (isinstance(distribution, Interval) and isinstance(model, Interpolant)):
            return distribution
        low, high = distribution.low, distribution.high
        bends = np.clip(model.anchors[:, 0] * math.sqrt(2), low, high)
        breakpoints = (*distribution.breakpoints, *bends)
        return Interval(distribution.p, low=low, high=high, breakpoints=breakpoints)

    def _on_data(self, population: Finite) -> Self:
        small = thinned(population)
        return self._replace(distribution=Finite(with_bias(small.x), small.p, mass=small.mass))


CASES = [Case(LemmaA12(), label="one construction")]
HUNTS = [Hunt(LemmaA12(), {"epsilon": decades(1e-4, 1), "distribution": SCALAR}, options=FEW)]


# The second computation, by other means than `bound` and `draw`.


@second_computation(LemmaA12, right_side=lambda p: p.epsilon)
def _recompute(claim: Any, result: Result) -> Iterator[CrossCheck]:
    model = result.witness.data["model"]
    nodes = _plain.nodes_of(claim._cut_for(model))
    logits = _plain.limit_kernel(nodes.x, model.anchors) @ model.coefficients
    excess, ends = nodes.risk(logits) - nodes.bayes_risk(), result.witness
    slack = 0.01 * excess + 1e-7  # large coefficients amplify the rounding of each arccosine
    yield between("the excess risk, from the kernel", excess, ends.lhs, ends.lhs_upper, slack=slack)
    v = np.random.default_rng(0).normal(size=(256, nodes.x.shape[1]))
    weights = (v @ model.anchors.T >= 0) @ (model.coefficients[:, None] * model.anchors)
    yield at_most("‖Ū∞(v)‖, against R", np.linalg.norm(weights, axis=1), result.witness.data["R"])
