"""The union bound, as a claim: the steps promise no more failures than the lemma does."""

import dataclasses
import math
from typing import Any

import equinox as eqx
import numpy as np
from jaxtyping import PRNGKeyArray

from .._program import Proof
from .._result import Result
from .._statement import UNION_BOUND, Bound, Inequality, Role, Wrapping, checked_bound, name_of


class UnionBound(Wrapping):
    proof: Proof = eqx.field(static=True)
    traced, default_draws = False, 1  # pyright: ignore

    def bound(self) -> Bound:
        return Bound(None, hypotheses=checked_bound(self.claim).hypotheses)

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        """In units of the larger side, since no probability is small enough to be rounding."""
        lemma = checked_bound(self.claim)
        promises = self.proof.read(self.claim, lemma)[1]()
        spent = math.fsum(q for part, (q, *_) in promises.items() if part.role == Role.step)
        sides = np.array([spent, lemma.failure_probability])
        return Inequality(*np.nan_to_num(sides / (sides.max() or 1), nan=1.0), witness=sides)


def as_probabilities(result: Result) -> Result:
    """From the result of a `UnionBound`."""
    assert isinstance(result.claim, UnionBound)
    spent, promised = result.witness.data
    return dataclasses.replace(
        result,
        claim=result.claim.claim,
        name=UNION_BOUND,
        step_of=name_of(result.claim),
        statement="",
        notes=(),
        lhs=np.array([spent]),
        rhs=np.array([promised]),
        witness=dataclasses.replace(result.witness, lhs=spent, rhs=promised, data=None),
    )
