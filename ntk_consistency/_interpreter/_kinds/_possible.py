"""What is known of a condition before anything is drawn."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax.extend.core import Jaxpr
from jaxtyping import Array, Bool

from .._domain import Scope, Step
from .._layout import LAYOUT_RULES, data_operands
from .._staged import Staged
from .._structure import bind, callee, is_kind, shape_of


class _Random(NamedTuple):
    """A value that depends on the draw. Any other is a plain array."""

    may_be_true: Bool[Array, "..."] | None = None  # of a truth value, if anything is known


class _Possible(Staged):
    def opens(self, step: Step, operands: list[Any], scope: Scope) -> bool:
        return callee(step.equation) is not None and is_kind(step.equation.outvars[0], bool)

    def apply(self, step: Step, operands: list[Any], scope: Scope) -> Sequence[Any]:
        equation, name = step.equation, step.equation.primitive.name
        random = [place for place, value in enumerate(operands) if isinstance(value, _Random)]
        if not random:
            return bind(equation, operands)
        is_moved = name in LAYOUT_RULES and set(random) <= set(data_operands(equation))
        if is_kind(equation.outvars[0], bool) and (is_moved or name in ("and", "or")):
            return [*map(_Random, bind(equation, [*map(_at_most, operands, equation.invars)]))]
        return [_Random()] * len(equation.outvars)


def _at_most(value: Any, atom: Any) -> Any:
    known = value.may_be_true if isinstance(value, _Random) else value
    return jnp.ones(shape_of(atom), bool) if known is None else known


def may_be_true(jaxpr: Jaxpr, operands: Sequence[Any | None]) -> Bool[Array, "..."]:
    """False where its one output is false, whatever the operands that are `None`."""
    (output,) = _Possible().run(jaxpr, [_Random() if x is None else x for x in operands])
    return _at_most(output, jaxpr.outvars[0])
