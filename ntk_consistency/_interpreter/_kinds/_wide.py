"""Signed integers that don't wrap.

Beside each integer that may leave its format goes its value as a float. While that fits, the
machine's integer is exact, even if it wrapped on the way. Beyond, the float stands in for it.
Where no float can, as in a remainder, a flag is raised.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import Jaxpr, JaxprEqn, Literal
from jaxtyping import Array

from .._calls import power_p
from .._domain import Path, Scope, Step
from .._inlined import powers_in
from .._layout import LAYOUT_RULES, data_operands
from .._library import is_from_jax_random, sampler_name
from .._staged import Staged
from .._structure import bind, equations_in, holds, is_kind, shape_of

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_CHOICES = ("max", "min", "clamp", "reduce_max", "reduce_min", "cummax", "cummin")
_NO_LARGER = (*_CHOICES, "abs", "neg", "sign", "div", "sort", "shift_right_arithmetic")
_COUNTS = ("iota", "argmax", "argmin")


def _raised(limit: float, exponent: float) -> float:
    return 2.0 ** min(math.log2(max(limit, 1)) * exponent, 1000)


def _terms(equation: JaxprEqn) -> int:
    """At most so many entries of an operand go into one of the output."""
    return max(math.prod(shape_of(atom)) for atom in equation.invars)


# From the largest sizes of the operands, that of the output. These mean the same on floats.
_GROWTH: dict[str, Callable[..., float]] = {
    **dict.fromkeys(("add", "add_any", "sub"), lambda _, a, b: a + b),
    **dict.fromkeys(("reduce_sum", "cumsum"), lambda equation, a: _terms(equation) * a),
    **dict.fromkeys(("reduce_prod", "cumprod"), lambda equation, a: _raised(a, _terms(equation))),
    **dict.fromkeys(("dot_general", "conv_general_dilated"), lambda eq, a, b: _terms(eq) * a * b),
    "mul": lambda _, a, b: a * b,
    "square": lambda _, a: a * a,
    "integer_pow": lambda equation, a: _raised(a, equation.params["y"]),
    "shift_left": lambda _, a, b: a * _raised(2, b),
    "scatter-add": lambda equation, a, _, b: a + _terms(equation) * b,
    "scatter-mul": lambda equation, a, _, b: a * _raised(b, _terms(equation)),
}


class _Integer(eqx.Module):
    array: Any
    real: Any = None  # `None` if the array cannot have wrapped
    limit: float = eqx.field(default=math.inf, static=True)  # on its size, known in advance

    @property
    def is_beyond(self) -> Array:
        """Whether it has wrapped, which moves it by a multiple of twice this edge."""
        edge = 2.0 ** (jnp.iinfo(self.array.dtype).bits - 1)
        is_saturated = jnp.abs(self.real) > edge  # as after a cast from a float
        return is_saturated | ~(jnp.abs(self.array.astype(float) - self.real) < edge)

    def as_float(self) -> Array:
        exact = jnp.asarray(self.array, float)
        return exact if self.real is None else jnp.where(self.is_beyond, self.real, exact)


def _is_signed(atom: Any) -> bool:
    return is_kind(atom, jnp.signedinteger)


def _is_wide(value: Any) -> bool:
    return isinstance(value, _Integer) and value.real is not None


def _largest(atom: Any) -> float:
    return float(jnp.iinfo(atom.aval.dtype).max)


def _may_grow(equation: JaxprEqn) -> bool:
    name = equation.primitive.name
    is_arithmetic = name in _GROWTH or name == "convert_element_type"
    return is_arithmetic and _is_signed(equation.outvars[0])


class _Wide(Staged):
    def __init__(self, widened: frozenset[Path]) -> None:
        super().__init__()
        self.widened, self.to_widen, self.is_needed = widened, set(), False

    def constant(self, atom: Any, value: Any) -> Any:
        if not _is_signed(atom):
            return value
        is_known = isinstance(atom, Literal) or isinstance(value, np.ndarray)
        size = np.abs(np.asarray(value, float)).max(initial=0) if is_known else math.inf
        return _Integer(value, None, float(size))

    def array_of(self, value: Any) -> Any:
        return value.array if isinstance(value, _Integer) else value

    def settled(self, value: Any, scope: Scope) -> Any:
        if not isinstance(value, _Integer):
            return value
        if _is_wide(value):
            self.to_widen.add(scope.path)
        return _Integer(value.array, value.as_float() if scope.path in self.widened else None)

    def shortcuts(self, jaxpr: Jaxpr, scope: Scope) -> Mapping[int, Step]:
        return {p.place: Step(jaxpr.eqns[p.place], p.operands, p) for p in powers_in(jaxpr)}

    def opens(self, step: Step, operands: list[Any], scope: Scope) -> bool:
        equation, body = step.equation, step.equation.params.get("body_jaxpr")
        is_sampler = sampler_name(equation) or (body and is_from_jax_random(body))
        if step.detail or is_sampler or equation.primitive.name.startswith("custom_"):
            return False
        is_call_for_integers = equation.primitive.name == "jit" and _is_signed(equation.outvars[0])
        return is_call_for_integers or any(map(_is_wide, operands)) or holds(equation, _may_grow)

    def apply(self, step: Step, operands: list[Any], scope: Scope) -> Sequence[Any]:
        if step.detail:
            return [self._power(step, operands, scope)]
        equation, name = step.equation, step.equation.primitive.name
        outputs = bind(equation, [*map(self.array_of, operands)])
        reals, limit, wide = None, math.inf, [*filter(_is_wide, operands)]
        if not (wide or any(map(_is_signed, equation.outvars))):
            return outputs
        if _is_signed(equation.outvars[0]):
            limit = _limit_of(equation, operands)
            may_wrap = limit == math.inf and _may_wrap(equation, operands)
            if (wide or may_wrap) and _carries(equation):
                reals = _on_floats(equation, operands)
        if reals is None and wide and name not in LAYOUT_RULES:  # there it is only an index
            self.is_needed = True
            return self._from_wide(equation, operands, outputs, scope)
        if reals is not None and name in _CHOICES:  # the machine's may have chosen another
            outputs, self.is_needed = [_chosen(outputs[0], reals[0])], True
        return [
            _Integer(output, reals[place] if reals else None, limit) if _is_signed(atom) else output
            for place, (atom, output) in enumerate(zip(equation.outvars, outputs, strict=True))
        ]

    def _from_wide(
        self, equation: JaxprEqn, operands: list[Any], outputs: list[Any], scope: Scope
    ) -> list[Any]:
        """An operation that takes wide integers, and gives none."""
        name, beyond = equation.primitive.name, [x.is_beyond for x in operands if _is_wide(x)]
        if name == "convert_element_type" and is_kind(equation.outvars[0], jnp.inexact):
            return [operands[0].as_float().astype(outputs[0].dtype)]
        if name in _COMPARISONS:
            a, b = (operand.as_float() for operand in operands)
            is_beyond = functools.reduce(jnp.logical_or, beyond)
            scope.flags.append(jnp.any(is_beyond & ~(abs(a - b) > 1e-9 * abs(a))))
            return [jnp.where(is_beyond, bind(equation, [a, b])[0], outputs[0])]
        if not is_kind(equation.outvars[0], jnp.unsignedinteger):  # which wrap, as hashes need
            scope.flags.extend(each.any() for each in beyond)
        return [*map(_unknown, equation.outvars, outputs)]

    def _power(self, step: Step, operands: list[Any], scope: Scope) -> _Integer:
        def spread(array: Any, equations: list[JaxprEqn]) -> Array:
            for equation in equations:
                (array,) = bind(equation, [array])
            return jnp.broadcast_to(array, shape_of(step.equation.outvars[0]))

        self.is_needed = True
        arrays = map(spread, map(self.array_of, operands), step.detail.spreading)
        base, exponent = map(spread, (x.as_float() for x in operands), step.detail.spreading)
        scope.flags.append(jnp.any((exponent < 0) & (abs(base) != 1)))  # no whole number
        return _Integer(power_p.call(_wrapped_power, *arrays), base**exponent)


def _chosen(array: Array, real: Array) -> Array:
    fits = abs(real) < 2.0 ** (jnp.iinfo(array.dtype).bits - 1)
    return jnp.where(fits & (array.astype(float) != real), real.astype(array.dtype), array)


def _wrapped_power(base: Array, exponent: Array) -> Array:
    def by_bit(bit: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        power, square = state
        is_set = (exponent >> bit.astype(exponent.dtype)) % 2 == 1
        return jnp.where(is_set, power * square, power), square * square

    return lax.fori_loop(0, jnp.iinfo(base.dtype).bits - 1, by_bit, (jnp.ones_like(base), base))[0]


def _unknown(atom: Any, value: Any) -> Any:
    return _Integer(value) if _is_signed(atom) else value


def _size(value: Any, atom: Any) -> float:
    if isinstance(value, _Integer):
        return value.limit if _is_wide(value) else min(value.limit, _largest(atom))
    return 1.0 if is_kind(atom, bool) else math.inf


def _limit_of(equation: JaxprEqn, operands: list[Any]) -> float:
    """On the size of the output, if that is sure to fit."""
    name, sizes = equation.primitive.name, [*map(_size, operands, equation.invars)]
    if name in _GROWTH:
        limit = _GROWTH[name](equation, *sizes)
    elif name in LAYOUT_RULES:
        limit = max(sizes[place] for place in data_operands(equation))
    elif name in _COUNTS:
        limit = max(math.prod(shape_of(atom)) for atom in (*equation.invars, *equation.outvars))
    elif name == "rem" or sampler_name(equation) == "_randint":
        limit = max(sizes[1:])
    else:
        limit = max(sizes) if name in (*_NO_LARGER, "convert_element_type") else math.inf
    return float(limit) if limit < _largest(equation.outvars[0]) else math.inf


def _may_wrap(equation: JaxprEqn, operands: list[Any]) -> bool:
    """A counter or an index is of unknown size, but a small step does not take it that far."""
    name, largest = equation.primitive.name, _largest(equation.outvars[0])
    if name in ("add", "sub") and largest > 2**30:
        small, other = sorted(zip(operands, equation.invars, strict=True), key=lambda x: x[0].limit)
        step = largest / (2**8 if isinstance(small[1], Literal) else 2**24)
        return not (small[0].limit < step and other[0].limit == math.inf)
    if name == "convert_element_type":
        source = equation.invars[0]
        return is_kind(source, jnp.floating) or (_is_signed(source) and _largest(source) > largest)
    return name in _GROWTH


def _carries(equation: JaxprEqn) -> bool:
    name = equation.primitive.name
    others = (*_CHOICES, "abs", "neg", "convert_element_type", "scatter")
    return name in _GROWTH or name in LAYOUT_RULES or name in others


def _on_floats(equation: JaxprEqn, operands: list[Any]) -> list[Array]:
    name = equation.primitive.name
    data = data_operands(equation) if name in LAYOUT_RULES else range(len(operands))
    data = (0, 2) if name.startswith("scatter") else data
    values = [value if isinstance(value, _Integer) else _Integer(value) for value in operands]
    floats = [x.as_float() if place in data else x.array for place, x in enumerate(values)]
    if name == "convert_element_type":
        return [jnp.trunc(floats[0])]
    if name == "shift_left":
        return [floats[0] * 2.0 ** floats[1]]
    if name.startswith("scatter"):  # whose own combining function is for integers
        scatter = getattr(lax, name.replace("-", "_"))
        return [
            scatter(*floats, equation.params["dimension_numbers"], mode=equation.params["mode"])
        ]
    dtypes = {key: None for key in equation.params if key.endswith(("element_type", "_dtype"))}
    return bind(equation, floats, **dtypes)


def without_wrapping(jaxpr: Jaxpr) -> Callable[..., tuple[list[Any], Array]] | None:
    """A function that gives the jaxpr's outputs and the flag; `None` if nothing can wrap."""
    if not any(map(_may_grow, equations_in(jaxpr))):
        return None

    def run(domain: _Wide, *operands: Any) -> tuple[list[Any], Array]:
        scope = Scope.outermost()
        outputs = domain.run(jaxpr, [*map(_unknown, jaxpr.invars, operands)], scope)
        return [*map(domain.array_of, outputs)], jnp.array(scope.flags, bool).any()

    # A loop must carry floats from its first trip on, if any trip makes them.
    widened: frozenset[Path] = frozenset()
    while True:
        trial = _Wide(widened)
        jax.make_jaxpr(functools.partial(run, trial))(*(atom.aval for atom in jaxpr.invars))
        if trial.to_widen <= widened:
            return functools.partial(run, trial) if trial.is_needed else None
        widened |= trial.to_widen
