"""Cutting `while` loops short. One that ends on random inputs may not end where a search goes."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax.extend.core import Jaxpr, JaxprEqn
from jaxtyping import Array, ArrayLike

from .._calls import Call
from .._domain import Scope, Step
from .._library import sampler_name
from .._staged import Staged
from .._structure import bind, inner_jaxprs

_SERIES = ("igamma", "igammac")  # XLA takes a few times √a trips, where x is near a


def has_own_loop(jaxpr: Jaxpr) -> bool:
    """Whether it holds a `while` loop of the claim's, and not of a sampler."""
    return any(map(_holds_loop, jaxpr.eqns))


def _holds_loop(equation: JaxprEqn) -> bool:
    if isinstance(equation.primitive, Call) or sampler_name(equation):
        return False
    return equation.primitive.name in ("while", *_SERIES) or any(
        map(has_own_loop, inner_jaxprs(equation))
    )


class _Limited(Staged):
    def opens(self, step: Step, operands: list[Any], scope: Scope) -> bool:
        return _holds_loop(step.equation)

    def apply(self, step: Step, operands: list[Any], scope: Scope) -> Sequence[Any]:
        if step.equation.primitive.name in _SERIES:
            a, x = operands
            is_long = (a > (jnp.asarray(self.most_trips) / 4) ** 2) & (abs(x - a) < a / 2)
            scope.flags.append(jnp.any(is_long))
            operands = [jnp.where(is_long, jnp.ones_like(a), a), x]
        return bind(step.equation, operands)


def within_trips(jaxpr: Jaxpr, operands: Sequence[Any], limit: ArrayLike) -> tuple[list, Array]:
    """A jaxpr's outputs, and whether a loop was stopped at the limit, which makes them wrong."""
    domain, scope = _Limited(), Scope.outermost()
    domain.most_trips = limit
    return domain.run(jaxpr, operands, scope), jnp.array(scope.flags, bool).any()
