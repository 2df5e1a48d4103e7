"""A claim with a smaller right side, to show that a check can fail."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from ..._support import as_number
from ._bound import Bound
from ._claim import Claim, for_host
from ._inequality import Inequality, require_inequality
from ._steps import has_steps, steps_of


def _shrink(rhs: Any, factor: Any, xp: Any) -> Any:
    """rhs − (1 − 1/factor)|rhs|, without its cancellation at a large factor."""
    return rhs * xp.where(rhs > 0, 1 / factor, 2 - 1 / factor)


class Wrapping(Claim):
    """A claim made of another, whose name, fields and class variables it shows."""

    claim: Claim

    traced = property(lambda self: self.claim.traced)  # pyright: ignore
    default_draws = property(lambda self: self.claim.default_draws)  # pyright: ignore
    max_draws = property(lambda self: self.claim.max_draws)  # pyright: ignore


class Tightened(Wrapping):
    factor: float

    def bound(self) -> Bound:
        # Unchanged: draw() may build on the value, and its result must shrink only once.
        return self.claim.bound()

    def draw(self, key: PRNGKeyArray, bound: Any) -> Any:
        if not has_steps(returned := self.claim.draw(key, bound)):
            return self._tightened(returned)
        return steps_of(returned).changed(
            lambda step: (
                step.inequality if step.relation == "=" else self._tightened(step.inequality)
            )
        )

    def _tightened(self, inequality: Any) -> Inequality:
        xp, inequality = jnp if self.traced else np, require_inequality(inequality)
        rhs = _shrink(xp.asarray(inequality.rhs, float), self.factor, xp)
        return dataclasses.replace(inequality, rhs=rhs)

    def exact_failure_probability(self, bound: Any) -> float | None:
        """Right only where the right side is proportional to the bound, which `verify` tests."""
        return self.claim.exact_failure_probability(shrunk(bound, [self.factor]))


def shrunk(value: float | None, factors: Sequence[float]) -> float | None:
    for factor in factors:
        value = None if value is None else float(_shrink(value, factor, np))
    return value


def tightenings(claim: Claim) -> tuple[float, ...]:
    """The factors by which the claim was tightened, in the order in which they apply."""
    inner = tightenings(claim.claim) if isinstance(claim, Wrapping) else ()
    return (*inner, claim.factor) if isinstance(claim, Tightened) else inner


def as_written(claim: Claim) -> Claim:
    """The claim as its author wrote it, under any tightening."""
    return as_written(claim.claim) if isinstance(claim, Wrapping) else claim


def untightened(claim: Claim) -> Claim:
    """Each factor set to 1. Unlike `as_written`, this shares the claim's compilation."""
    if not isinstance(claim, Wrapping):
        return claim
    factor = {"factor": 1.0} if isinstance(claim, Tightened) else {}
    return dataclasses.replace(claim, claim=untightened(claim.claim), **factor)


def tighten(claim: Claim, factor: float) -> Claim:
    """The same claim with each right side replaced by rhs − (1 − 1/factor)|rhs|.

    In a proof, that is each step's but for the equalities, and the conclusion's.
    """
    for_host(claim)
    return Tightened(claim, as_number("factor", factor, above=0))
