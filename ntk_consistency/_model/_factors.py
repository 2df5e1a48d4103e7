"""A gradient's program, run so that outer products stay as their factors.

The gradient of a matrix that multiplies one vector is an outer product, and that of a matrix that
multiplies r vectors is a sum of r. Reading this off the program, not off the model's classes,
finds it in any model, and behind any custom derivative.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax.extend.core import Jaxpr, JaxprEqn, Literal, primitives
from jaxtyping import Array, Float

from .._interpreter import Scope, Staged, Step, bind

_REARRANGEMENTS = ("transpose", "reshape", "squeeze", "broadcast_in_dim")


class Factors(NamedTuple):
    """The entries of leftᵀ · right, in an order that is the same for every example."""

    left: Float[Array, "rank p"]
    right: Float[Array, "rank q"]

    @property
    def saves_work(self) -> bool:
        """Whether an inner product costs less from the factors than from the entries."""
        (rank, p), q = self.left.shape, self.right.shape[1]
        return _saves_work(rank, p, q)


def _saves_work(rank: int, p: int, q: int) -> bool:
    return 0 < rank**2 * (p + q) < p * q


class _Product(NamedTuple):
    """An array that is built only if something needs more than its factors."""

    factors: Factors
    is_in_place: bool  # the array is the matrix leftᵀ · right itself, so two can be added
    build: Callable[[], Array]


def _built(value: Any) -> Array:
    return value.build() if isinstance(value, _Product) else value


def factored_outputs(jaxpr: Jaxpr, *inputs: Array) -> list[Factors | Float[Array, " size"]]:
    """Each output of `jaxpr`, as factors where they are known, and otherwise flattened."""
    return [
        value.factors if isinstance(value, _Product) else jnp.ravel(value)
        for value in _Factored().run(jaxpr, inputs)
    ]


class _Factored(Staged):
    def opens(self, step: Step, operands: list[Any], scope: Scope) -> bool:
        return step.equation.primitive in (primitives.jit_p, primitives.remat_p)

    def apply(self, step: Step, operands: list[Any], scope: Scope) -> Sequence[Any]:
        def build() -> list[Array]:
            return bind(step.equation, [*map(_built, operands)])

        if (found := _factors_of_result(step.equation, operands)) is None:
            return build()
        return [_Product(*found, functools.cache(lambda: build()[0]))]


def _factors_of_result(equation: JaxprEqn, operands: list[Any]) -> tuple[Factors, bool] | None:
    name = equation.primitive.name
    shapes = [getattr(atom.aval, "shape", None) for atom in [*equation.invars, *equation.outvars]]
    match name, operands:
        case "dot_general", [left, right]:
            return _of_product(equation, left, right)
        case "add_any", [_Product(first, True), _Product(second, True)]:
            both = Factors(*map(jnp.concatenate, zip(first, second, strict=True)))
            return (both, True) if both.saves_work else None
        case "transpose", [_Product(factors, True)] if equation.params["permutation"] == (1, 0):
            return Factors(factors.right, factors.left), True
        case _, [_Product(factors)] if name in _REARRANGEMENTS and _one_size(shapes):
            return factors, False
        case "convert_element_type", [_Product(factors, is_in_place)] if _gives_floats(equation):
            dtype = equation.params["new_dtype"]
            return Factors(*(part.astype(dtype) for part in factors)), is_in_place
        case "neg", [_Product(factors, is_in_place)]:
            return factors._replace(left=-factors.left), is_in_place
        case "mul", [_Product(factors, is_in_place), scale] if shapes[1] == ():
            return factors._replace(left=factors.left * scale), is_in_place
        case "mul", [scale, _Product(factors, is_in_place)] if shapes[0] == ():
            return factors._replace(left=factors.left * scale), is_in_place
        case "div", [_Product(factors, is_in_place), scale] if shapes[1] == ():
            return factors._replace(left=factors.left / scale), is_in_place
        case "broadcast_in_dim", [_] if _is_zero_matrix(equation):
            zero = jnp.zeros((1, 1), equation.outvars[0].aval.dtype)  # pyright: ignore[reportAttributeAccessIssue]
            return Factors(zero, zero), False
    return None


def _one_size(shapes: list[Any]) -> bool:
    return len({math.prod(shape) for shape in shapes}) == 1


def _gives_floats(equation: JaxprEqn) -> bool:
    result: Any = equation.outvars[0].aval
    return jnp.issubdtype(result.dtype, jnp.floating)


def _is_zero_matrix(equation: JaxprEqn) -> bool:
    """The gradient of a weight that is unused, or behind `stop_gradient`."""
    (value,), result = equation.invars, equation.outvars[0].aval
    is_zero = isinstance(value, Literal) and jnp.ndim(value.val) == 0 and value.val == 0
    return bool(is_zero) and _gives_floats(equation) and result.size > 1  # pyright: ignore[reportAttributeAccessIssue]


def _of_product(equation: JaxprEqn, left: Any, right: Any) -> tuple[Factors, bool] | None:
    summed_axes, (batch_axes, _) = equation.params["dimension_numbers"]
    if batch_axes or not _gives_floats(equation):
        return None
    left, right = _built(left), _built(right)
    rank = math.prod(jnp.shape(left)[axis] for axis in summed_axes[0])
    p, q = (jnp.size(side) // max(rank, 1) for side in (left, right))
    if not _saves_work(rank, p, q):
        return None
    result: Any = equation.outvars[0].aval

    def as_factor(side: Array, axes: Sequence[int]) -> Array:
        return jnp.moveaxis(side, axes, range(len(axes))).reshape(rank, -1).astype(result.dtype)

    return Factors(*map(as_factor, (left, right), summed_axes)), result.shape == (p, q)
