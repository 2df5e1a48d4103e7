"""Slopes through gates.

A comparison has no gradient, and nor has anything counted or selected by it. Here a jaxpr is run
with a *soft* twin beside each value that a gate has touched: a float that has a sigmoid's slope.
The *exact* values are those of the unchanged function, and only they are ever reported.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import Jaxpr, JaxprEqn
from jaxtyping import Array, ArrayLike

from .._calls import sample_p
from .._domain import Scope, Step
from .._staged import Staged
from .._structure import bind, callee, holds, is_callback

# A twin leans this far towards its sigmoid. With no lean, (gate − gate₀)² would have no slope.
_LEAN = 0.01

_NO_SLOPE = ("stop_gradient", "while", "debug_callback", "ffi_call")
_COMPARISONS = {"gt": 1, "ge": 1, "lt": -1, "le": -1}
_ROUNDINGS = ("floor", "ceil", "round")
_LOGIC: dict[str, Callable[..., Array]] = {
    "and": jnp.minimum,
    "or": jnp.maximum,
    "xor": lambda a, b: jnp.abs(a - b),
    "not": lambda a: 1 - a,
    "reduce_and": lambda a, axes: jnp.min(a, axis=axes),
    "reduce_or": lambda a, axes: jnp.max(a, axis=axes),
}
# These mean the same on floats as on integers and truth values.
_ARITHMETIC = """abs add broadcast_in_dim clamp concatenate copy cumsum dot_general integer_pow max
    min mul neg pad reduce_max reduce_min reduce_prod reduce_sum reshape rev slice split square
    squeeze stack sub tile transpose unstack""".split()  # noqa: SIM905
# Likewise, for so many leading operands. The others are indices.
_INDEXING = {"gather": 1, "dynamic_slice": 1, "dynamic_update_slice": 2}
_GATES = (*_COMPARISONS, *_ROUNDINGS, "sign")


class Twin(NamedTuple):
    """`soft` is None for a value with no slope, and is `exact` itself until a gate touches it."""

    exact: Any
    soft: Any

    @property
    def is_gated(self) -> bool:
        return self.soft is not None and self.soft is not self.exact

    def as_float(self) -> Array:
        if self.soft is not None:
            return self.soft
        return self.exact if _is_inexact(self.exact) else jnp.asarray(self.exact, float)


def smoothed(jaxpr: Jaxpr, point: Array, inputs: Sequence[Any], width: ArrayLike) -> list[Twin]:
    """The outputs of `jaxpr(point, *inputs)`, whose twins can be differentiated in `point`.

    `width` is that of the sigmoids, relative to the size of what is compared. At 0 the twins have
    the function's own slope. What cannot be differentiated, such as a `while` loop, has none.
    """
    return _Twins(width).run(jaxpr, [Twin(point, point), *(Twin(x, None) for x in inputs)])


class _Twins(Staged):
    def __init__(self, width: ArrayLike) -> None:
        super().__init__()
        self._width = width

    def constant(self, atom: Any, value: Any) -> Twin:
        return Twin(value, None)

    def array_of(self, value: Twin) -> Any:
        return value.exact

    def settled(self, value: Twin, scope: Scope) -> Twin:
        return Twin(_held(value), value.as_float() if _is_number(value.exact) else None)

    def opens(self, step: Step, operands: list[Twin], scope: Scope) -> bool:
        equation, name = step.equation, step.equation.primitive.name
        if name == "while" or all(operand.soft is None for operand in operands):
            return False
        if callee(equation) is not None:
            return not name.startswith("custom_")
        return any(operand.is_gated for operand in operands) or holds(equation, _needs_twins)

    def apply(self, step: Step, operands: list[Twin], scope: Scope) -> list[Twin]:
        equation, width = step.equation, self._width
        is_by_platform = equation.params.get("branches_platforms") and holds(equation, _needs_twins)
        if is_by_platform or all(operand.soft is None for operand in operands):
            return [Twin(value, None) for value in bind(equation, [*map(_held, operands)])]
        if equation.primitive is sample_p and not _is_inexact(equation.outvars[0].aval):
            (count,) = bind(equation, [*map(_held, operands)])
            gaussians = operands[0].as_float()  # a discrete sample rises with them
            is_entrywise = jnp.shape(gaussians) == count.shape
            return [Twin(count, _leaning(count, gaussians, width) if is_entrywise else None)]
        if not (_needs_twins(equation) or any(operand.is_gated for operand in operands)):
            outputs = bind(equation, [operand.exact for operand in operands])
            return [Twin(value, value if _is_inexact(value) else None) for value in outputs]
        outputs = bind(equation, [*map(_held, operands)])
        softs = _soften(equation, operands, outputs[0] if outputs else None, width)
        return list(map(Twin, outputs, softs or [None] * len(outputs)))


def _soften(
    equation: JaxprEqn, operands: list[Twin], exact: Any, width: ArrayLike
) -> list[Any] | None:
    """The twins of an equation's outputs, of which `exact` is the first."""
    name, first = equation.primitive.name, operands[0]
    if _has_no_slope(equation) or not all(_is_number(operand.exact) for operand in operands):
        return None
    floats = [operand.as_float() for operand in operands]
    is_real = not any(map(jnp.iscomplexobj, floats))
    if name in _COMPARISONS and is_real:
        side = _COMPARISONS[name] * _soft_sign(floats[0], floats[1], width)
        return [_leaning(exact, (1 + side) / 2, width)]
    if name == "sign" and is_real:
        return [_leaning(exact, _soft_sign(floats[0], 0.0, width), width)]
    if name in ("eq", "ne"):
        distance = jnp.abs(_finite(floats[0] - floats[1]))
        apart = distance / (1 + distance)
        return [_leaning(exact, apart if name == "ne" else 1 - apart, width)]
    if name in _ROUNDINGS or _leaves_floats(equation):
        return [_leaning(exact, floats[0].real, width)]
    if name == "convert_element_type":
        return [jnp.asarray(floats[0], exact.dtype if _is_inexact(exact) else float)]
    if name in _LOGIC and exact.dtype == bool:
        axes = [equation.params["axes"]] if "axes" in equation.params else []
        return [_LOGIC[name](*floats, *axes)]
    if name == "select_n":
        chosen = jax.lax.select_n(first.exact, *floats[1:])
        if first.soft is None or first.exact.dtype != bool:
            return [chosen]
        jump = jax.lax.stop_gradient(_finite(floats[2] - floats[1]))
        return [chosen + (first.soft - first.exact.astype(float)).astype(jump.dtype) * jump]
    if not _is_inexact(first.exact) and (name in _ARITHMETIC or name in _INDEXING):
        count = _INDEXING.get(name, len(operands))
        dtypes = {key: None for key in equation.params if key.endswith(("element_type", "_dtype"))}
        return bind(equation, [*floats[:count], *(x.exact for x in operands[count:])], **dtypes)
    if not any(x.soft is not None and _is_inexact(x.exact) for x in operands):
        return None
    outputs = bind(equation, [x.as_float() if _is_inexact(x.exact) else x.exact for x in operands])
    return [value if _is_inexact(value) else None for value in outputs]


def _soft_sign(a: Array, b: ArrayLike, width: ArrayLike) -> Array:
    """Of a − b. Its tails fall slowly, so that a gate far from flipping still has a slope."""
    size = jax.lax.stop_gradient(jnp.mean(_finite(jnp.abs(a) + jnp.abs(b))))
    gap, spread = _finite(a - b), width * size
    return gap / (jnp.where(spread > 0, spread, 1) + jnp.abs(gap))


def _leaning(exact: Array, sigmoid: Array, width: ArrayLike) -> Array:
    """Nearly the exact value, with the sigmoid's slope."""
    exact = exact if _is_inexact(exact) else exact.astype(float)
    held = jax.lax.stop_gradient(sigmoid)
    change = _LEAN * (held - exact) + (sigmoid - held)
    return exact + jnp.where(jnp.greater(width, 0), change, 0).astype(exact.dtype)


def _has_no_slope(equation: JaxprEqn) -> bool:
    return equation.primitive.name in _NO_SLOPE or is_callback(equation)


def _needs_twins(equation: JaxprEqn) -> bool:
    return equation.primitive.name in _GATES or _has_no_slope(equation) or _leaves_floats(equation)


def _held(twin: Twin) -> Any:
    return jax.lax.stop_gradient(twin.exact) if twin.soft is twin.exact else twin.exact


def _leaves_floats(equation: JaxprEqn) -> bool:
    return (
        equation.primitive.name == "convert_element_type"
        and _is_inexact(equation.invars[0].aval)
        and not _is_inexact(equation.outvars[0].aval)
    )


def _dtype(value: Any) -> Any:
    return value.dtype if hasattr(value, "dtype") else jnp.result_type(value)


def _is_inexact(value: Any) -> bool:
    return jnp.issubdtype(_dtype(value), jnp.inexact)


def _is_number(value: Any) -> bool:
    """As a key is not."""
    kinds = (jnp.number, jnp.bool_)
    return any(jnp.issubdtype(_dtype(value), kind) for kind in kinds)


def _finite(value: Array) -> Array:
    return jnp.where(jnp.isfinite(value), value, 0)
