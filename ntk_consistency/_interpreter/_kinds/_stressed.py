"""Floats that are worse than float64, to see what depends on their faults.

Rounding errors are magnified, what would underflow or overflow stops at the edge of the format,
and a library's tolerances are tightened. With a `salt` of 0 nothing is changed.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import Jaxpr, JaxprEqn
from jaxtyping import Array, ArrayLike

from .._domain import Scope, Step
from .._library import is_from_jax_random, sampler_name, tolerance_in
from .._staged import Staged
from .._structure import bind, is_kind, solver_of

_MAGNIFIED = {np.dtype("float64"): 1024, np.dtype("float32"): 16}  # units in the last place
_EXACT_BITS = 8  # a result that ends in so many zeros, as a count does, was hardly rounded
_TIGHTER = 2.0**-10

_ARITHMETIC = ("mul", "div", "square", "integer_pow", "pow", "sqrt", "reduce_prod", "cumprod")
_SUMS = ("reduce_sum", "cumsum", "dot_general", "conv_general_dilated")
_IRRATIONAL = ("exp", "exp2", "expm1", "log", "log1p", "logistic", "tanh", "erf", "erfc", "cos")
_INACCURATE = ("igamma", "igammac", "regularized_incomplete_beta", "polygamma", "zeta")
_IRRATIONAL += ("lgamma", "digamma", *_INACCURATE)
_NEVER_ZERO = ("exp", "exp2", "logistic", "erfc")


class _Stressed(Staged):
    """Its notes are the values that each outermost loop starts and ends with."""

    def __init__(self, salt: ArrayLike) -> None:
        super().__init__()
        self._salt = jnp.asarray(salt, jnp.uint32)

    def opens(self, step: Step, operands: list[Any], scope: Scope) -> bool:
        body = step.equation.params.get("body_jaxpr")
        return not (sampler_name(step.equation) or (body and is_from_jax_random(body)))

    def take(self, step: Step, operands: list[Any], scope: Scope) -> Sequence[Any]:
        outputs, equation = super().take(step, operands, scope), step.equation
        if _is_loop(equation) and not any(map(_is_loop, scope.callers)):
            scope.notes[scope.path] = (
                _floats(equation.invars, operands),
                _floats(equation.outvars, outputs),
            )
        return outputs

    def apply(self, step: Step, operands: list[Any], scope: Scope) -> Sequence[Any]:
        equation, name = step.equation, step.equation.primitive.name
        if name == "custom_linear_solve":
            return self.run(*solver_of(equation, operands), scope)
        if tolerance := tolerance_in(equation):
            value = jnp.asarray(operands[tolerance.place])
            operands[tolerance.place] = jnp.where(self._salt > 0, value * _TIGHTER, value)
        outputs = bind(equation, operands)
        is_rounded = name in ("add", "sub", *_ARITHMETIC, *_SUMS, *_IRRATIONAL)
        if not is_rounded or outputs[0].dtype not in _MAGNIFIED:
            return outputs
        worse = self._noisy(name, operands, _kept_in_range(equation, operands, outputs[0]))
        return [jnp.where(self._salt > 0, worse, outputs[0])]

    def _noisy(self, name: str, operands: list[Any], x: Array) -> Array:
        """The noise is a hash of the numbers, so that equal computations stay equal."""
        code, is_exact = _bits(x), _bits(x) % 2**_EXACT_BITS == 0
        if name in ("add", "sub"):  # as 1 + 10⁻²⁰ shows, a round result may have been rounded
            a, b = operands[0], operands[1] if name == "add" else -operands[1]
            code, is_exact = _bits(a) + _bits(b), is_exact & (x - a == b) & (x - b == a)
        elif name in _IRRATIONAL:
            code, is_exact = _bits(operands[-1]), operands[-1] == 0
        mixed = (code + self._salt) * (2 * self._salt + 1) * np.uint32(2654435761)
        mixed = (mixed ^ (mixed >> 15)) * np.uint32(2246822519)
        noise = mixed.astype(jnp.int32).astype(x.dtype) / 2**31
        size = 1e-5 if name in _INACCURATE else _MAGNIFIED[x.dtype] * jnp.finfo(x.dtype).eps
        return jnp.where(is_exact, x, x * (1 + size * noise))


def _kept_in_range(equation: JaxprEqn, operands: list[Any], x: Array) -> Array:
    name, limits = equation.primitive.name, jnp.finfo(x.dtype)
    if name not in (*_ARITHMETIC, *_NEVER_ZERO):
        return x
    is_ordinary = functools.reduce(
        jnp.logical_and, (jnp.isfinite(a) & ((a != 0) | (name in _NEVER_ZERO)) for a in operands)
    )
    if name in ("reduce_prod", "cumprod"):
        axes = equation.params.get("axes", equation.params.get("axis"))
        is_ordinary = is_ordinary.all(axes, keepdims=name == "cumprod")
    size = jnp.clip(abs(x), 4 * limits.tiny, limits.max / 4)
    return jnp.where(is_ordinary, jnp.copysign(size, x), x)


def _bits(x: Any) -> Array:
    x = jnp.abs(x)
    return lax.bitcast_convert_type(x, f"uint{8 * x.itemsize}").astype(jnp.uint32)


def _is_loop(equation: JaxprEqn) -> bool:
    return equation.primitive.name in ("scan", "while")


def _floats(atoms: Sequence[Any], values: Sequence[Any]) -> list[Any]:
    pairs = zip(atoms, values, strict=True)
    return [jnp.asarray(value) for atom, value in pairs if is_kind(atom, jnp.floating)]


def stressed(jaxpr: Jaxpr, operands: Sequence[Any], salt: ArrayLike) -> tuple[list[Any], list[Any]]:
    """The outputs, and for each outermost loop its floats at the start and at the end."""
    scope = Scope.outermost()
    return _Stressed(salt).run(jaxpr, operands, scope), list(scope.notes.values())
