"""The domain of exact values.

A value is a NumPy array: of numbers, of keys as raw bytes, or of integers, which are Python's where
they have outgrown their dtype.
"""

import functools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Jaxpr, JaxprEqn, Literal

from .._interpreter import (
    INTEGER_RULES,
    LAYOUT_RULES,
    SERIES,
    Scope,
    Step,
    Tolerance,
    Unrolled,
    bind,
    compiled,
    data_operands,
    inner_jaxprs,
    is_callback,
    is_differentiated,
    is_from_jax_random,
    is_kind,
    is_kink_under_a_derivative,
    jax_function,
    measure,
    power_p,
    sampler_name,
    search_p,
    shape_of,
    solver_of,
    source_of,
    time_of,
    tolerance_in,
)
from ._arrays import ARRAY_RULES
from ._constants import Constants
from ._functions import ELEMENTWISE_RULES, RING_RULES
from ._library import approximately, as_named
from ._linalg import LINALG_RULES, VECTOR_OUTPUTS, factorised
from ._numbers import ZERO, Arithmetic, UnsupportedError, each, exact, to_floats

Values = list[np.ndarray]

# Work is in estimated microseconds.
_STEP, _FLOAT_NANOSECOND, _CALL_OF_JAX, _SPECTRUM = 25, 0.4, 300, 5
_OFF_A_KINK = 2.0**-100
_LONGEST_INTEGER = 2**20  # bits
# Other samplers are opened, so that `dirichlet` sums to 1 and `orthogonal` is orthogonal.
_SAMPLED_WHOLE = ("_normal_real", "_randint", "_poisson", "_poisson_approx", "_gumbel")
_ABOUT_FLOATS = ("bitcast_convert_type", "reduce_precision")  # these mean the float, not the number
_GROWING = """abs add convert_element_type conv_general_dilated cumprod cumsum dot_general
    integer_pow mul neg reduce_prod reduce_sum scatter-add scatter-mul scatter-sub shift_left
    square sub""".split()  # noqa: SIM905


class TooLargeError(Exception):
    """The work that was allowed has run out."""


class Setting(NamedTuple):
    bits: int
    shake: float | None = None  # as for `Constants`
    salt: int = 0
    rounds_casts: bool = False  # those from float64 to float32
    sides: tuple[int, ...] = ()  # to which kinks under a derivative are left, in turn


class _Facts(NamedTuple):
    """What an equation is, found once for all evaluations."""

    work: float
    is_left_to_jax: bool
    is_in_a_sampler: bool
    has_floats: bool
    series: str | None
    tolerance: Tolerance | None
    kink: Hashable  # under a derivative, the place in the user's code
    needs_vectors: bool


def _has_floats(atoms: Iterable[Any]) -> bool:
    return any(is_kind(atom, jnp.inexact) for atom in atoms)


def _work_of(equation: JaxprEqn) -> int:
    shape = shape_of(equation.invars[0]) if equation.primitive.name in VECTOR_OUTPUTS else (0,)
    return math.ceil(
        _FLOAT_NANOSECOND * time_of(equation) + _SPECTRUM * math.prod(shape) * min(shape[-2:])
    )


def work_of(jaxpr: Jaxpr) -> float:
    """The estimated microseconds for one evaluation with the fewest bits."""
    cost = measure(jaxpr, searches=False, timed=_work_of)
    return _STEP * cost.steps + cost.time


def _facts(equation: JaxprEqn, jaxpr: Jaxpr, used: set[Any], scope: Scope) -> _Facts:
    name, around = equation.primitive.name, [*scope.callers, equation]
    is_left_to_jax = (
        sampler_name(equation) in _SAMPLED_WHOLE
        or equation.primitive is search_p
        or (name == "while" and is_from_jax_random(equation.params["body_jaxpr"]))
        or (name.startswith("random_") and name not in LAYOUT_RULES)
        or (name == "gather" and is_kind(equation.invars[0], jax.dtypes.prng_key))
    )
    kink = None
    if is_kink_under_a_derivative(around):
        kink = source_of(next(filter(jax_function, around), equation)).caller
    is_free = name in LAYOUT_RULES or bool(inner_jaxprs(equation))
    return _Facts(
        work=0 if is_free else _work_of(equation),
        is_left_to_jax=is_left_to_jax,
        is_in_a_sampler=is_from_jax_random(jaxpr),
        has_floats=_has_floats([*equation.invars, *equation.outvars]),
        series=jax_function(equation) if jax_function(equation) in SERIES else None,
        tolerance=tolerance_in(equation),
        kink=kink,
        needs_vectors=not used.isdisjoint(equation.outvars[VECTOR_OUTPUTS.get(name, slice(0))]),
    )


class Evaluation(Unrolled):
    """One evaluation, at the precision that FLINT is set to. Those of one jaxpr share `plans`.

    Attributes:
        kinks: Where a derivative was taken at a point at which it has none.
        met_cast: Whether a float64 was cast to float32.
        met_series: Whether a value is only JAX's approximation.
    """

    def __init__(self, setting: Setting, work: float, plans: dict, *, notes_sizes: bool) -> None:
        self.plans, self.work_left, self.arithmetic = plans, work, Arithmetic()
        self.constants = Constants(self.arithmetic, setting.shake, setting.salt)
        self.kinks: dict[Hashable, int] = {}
        self.met_cast = self.met_series = False
        self._setting, self._notes_sizes = setting, notes_sizes
        self._cost, self._read = max(1, setting.bits / 512) ** 1.6, {}

    def constant(self, atom: Any, value: Any) -> np.ndarray:
        if id(atom) not in self._read:
            array = from_jax(atom, value)
            self._read[id(atom)] = self.constants.read(array) if _has_floats([atom]) else array
        return self._read[id(atom)]

    def plan(self, jaxpr: Jaxpr, scope: Scope) -> Iterable[tuple[int, Step]]:
        steps = list(super().plan(jaxpr, scope))
        atoms = [*jaxpr.outvars, *(atom for _, step in steps for atom in step.operands)]
        used = {atom for atom in atoms if not isinstance(atom, Literal)}
        return [(at, x._replace(detail=_facts(x.equation, jaxpr, used, scope))) for at, x in steps]

    def opens(self, step: Step, operands: list[Any], scope: Scope) -> bool:
        return not (step.detail.is_left_to_jax or step.detail.series)

    def take(self, step: Step, operands: list[Any], scope: Scope) -> Sequence[Any]:
        self.work_left -= _STEP + step.detail.work * self._cost
        if self.work_left < 0:
            raise TooLargeError
        if tolerance := step.detail.tolerance:
            if not tolerance.ends_at_zero:
                raise UnsupportedError("it solves a differential equation to a tolerance")
            operands[tolerance.place] = exact(0.0)
        if self._notes_sizes and step.detail.work:
            for atom, operand in zip(step.operands, operands, strict=True):
                if _has_floats([atom]):
                    self.arithmetic.note_sizes(operand)
        return [*map(_typed, step.equation.outvars, super().take(step, operands, scope))]

    def apply(self, step: Step, operands: list[Any], scope: Scope) -> Sequence[Any]:
        outputs = self._outputs(step, operands, scope)
        outputs = outputs if isinstance(outputs, list) else [outputs]
        if step.detail.has_floats and step.equation.primitive.name not in LAYOUT_RULES:
            outputs[0] = self._rounded(step, outputs[0])
        return outputs + [None] * (len(step.equation.outvars) - len(outputs))

    def _outputs(self, step: Step, operands: Values, scope: Scope) -> Any:
        equation, facts, name = step.equation, step.detail, step.equation.primitive.name
        if facts.series:
            return self._series(step, operands, scope)
        if facts.is_left_to_jax or name in _ABOUT_FLOATS:
            outputs = self._in_jax(equation, operands)
            was_rounded = name == "bitcast_convert_type" and not facts.is_in_a_sampler
            return [*map(self.constant_anew, equation.outvars, outputs)] if was_rounded else outputs
        if name == "custom_linear_solve":
            return self.run(*solver_of(equation, operands), scope)
        if is_callback(equation) or name == "ffi_call":
            raise UnsupportedError(f"it calls code outside JAX, through {name}")
        if name in LAYOUT_RULES:
            return _moved(equation, operands)
        if name == "iota" or not facts.has_floats:
            return self._on_integers(equation, operands)
        if facts.kink is not None:
            self._note_kink(facts.kink, *operands)
        if name in RING_RULES:
            return RING_RULES[name](*operands)
        if name == "lt" and _chooses_a_series(equation):
            return np.ones(shape_of(equation.outvars[0]), bool)
        if name in ELEMENTWISE_RULES:
            return each(functools.partial(ELEMENTWISE_RULES[name], self.arithmetic), *operands)
        if name in ARRAY_RULES:
            return ARRAY_RULES[name](self.arithmetic, equation, *operands)
        if name in LINALG_RULES:
            return factorised(self.arithmetic, equation, operands, vectors=facts.needs_vectors)
        raise UnsupportedError(f"it uses JAX's operation {name}")

    def constant_anew(self, atom: Any, array: np.ndarray) -> np.ndarray:
        return self.constants.read(array) if _has_floats([atom]) else array

    def _on_integers(self, equation: JaxprEqn, operands: Values) -> Any:
        name, output = equation.primitive.name, equation.outvars[0]
        if equation.primitive is power_p:
            return each(_whole_power, *(operand.astype(object) for operand in operands[:2]))
        is_signed = [is_kind(atom, jnp.signedinteger) for atom in (output, *equation.invars)]
        has_grown = any(operand.dtype == object for operand in operands)
        if not (has_grown or (name in _GROWING and all(is_signed))):
            rule = INTEGER_RULES.get(name)
            return rule(equation, *operands) if rule else self._in_jax(equation, operands)
        operands = [x.astype(object) if x.dtype.kind == "i" else x for x in operands]
        if name == "convert_element_type":
            is_unsigned = is_kind(output, jnp.unsignedinteger)  # those wrap, as hashes need
            return (
                operands[0] % 2 ** jnp.iinfo(equation.params["new_dtype"]).bits
                if is_unsigned
                else operands[0]
            )  # pyright: ignore
        if name == "shift_left" and np.max(operands[1]) > _LONGEST_INTEGER:
            raise UnsupportedError("its integers are too long")
        if name in INTEGER_RULES and name != "shift_right_logical":
            # Without axes, NumPy would turn Python's integers back into its own.
            widened = INTEGER_RULES[name](equation, *(x[..., None] for x in operands))
            return widened.reshape(shape_of(output))
        if name in ARRAY_RULES:
            return ARRAY_RULES[name](self.arithmetic, equation, *operands)
        raise UnsupportedError(f"it uses {name} on an integer beyond its dtype")

    def _rounded(self, step: Step, output: Any) -> Any:
        """A float of 16 bits or fewer is meant to round. float32 is a habit, and is not."""
        equation, dtype = step.equation, step.equation.outvars[0].aval.dtype  # pyright: ignore
        if output is None or not is_kind(equation.outvars[0], jnp.floating) or dtype == np.float64:
            return output
        is_cast = equation.primitive.name == "convert_element_type" and dtype == np.float32
        if is_cast and not step.detail.is_in_a_sampler:
            source: Any = equation.invars[0].aval
            is_cast = source.dtype == np.float64 and not source.weak_type
            self.met_cast |= is_cast
        if dtype == np.float32 and not (is_cast and self._setting.rounds_casts):
            return output
        return each(
            lambda x: self.arithmetic.rounded(x, dtype), _typed(equation.outvars[0], output)
        )

    def _note_kink(self, place: Hashable, a: np.ndarray, b: Any = ZERO) -> None:
        """With `sides`, also move off it: in place, so that the derivative's own tests see that."""
        is_tied = each(Arithmetic().compare, a, b) == 0
        if is_tied.any():
            number, sides = self.kinks.setdefault(place, len(self.kinks)), self._setting.sides
            if sides and a.flags.writeable and a.shape == is_tied.shape:
                a[is_tied] += sides[number % len(sides)] * _OFF_A_KINK

    def _series(self, step: Step, operands: Values, scope: Scope) -> Values:
        equation, by_jax = step.equation, self._in_jax(step.equation, operands)
        if any(output.dtype.kind == "c" for output in by_jax):
            raise UnsupportedError(f"it uses {step.detail.series} on complex numbers")
        if len(by_jax) == 1 and not is_differentiated([*scope.callers, equation]):
            value = as_named(self.arithmetic, step.detail.series, operands, by_jax[0])
            if value is not None:
                return [value]
        self.met_series = True
        return [
            approximately(self.constants, output) if _has_floats([atom]) else output
            for atom, output in zip(equation.outvars, by_jax, strict=True)
        ]

    def _in_jax(self, equation: JaxprEqn, operands: Values) -> Values:
        self.work_left -= _CALL_OF_JAX
        arguments = [*map(_to_jax, equation.invars, operands)]
        if inner_jaxprs(equation):  # or it would be compiled for each call
            outputs = compiled(bind, runs="briefly")(equation, arguments)
        else:
            outputs = bind(equation, arguments)
        return [*map(from_jax, equation.outvars, outputs)]


def _chooses_a_series(equation: JaxprEqn) -> bool:
    """Some versions of JAX inline `betaln`, which takes a formula below 8 and a series above."""
    limit = equation.invars[1]
    is_eight = isinstance(limit, Literal) and np.all(limit.val == 8)
    return bool(is_eight) and "betaln" in source_of(equation).functions


def _whole_power(base: int, exponent: int) -> int:
    if exponent < 0 and abs(base) != 1:
        raise UnsupportedError("it raises an integer to a negative power")
    if (abs(base).bit_length() - 1) * exponent > _LONGEST_INTEGER:
        raise UnsupportedError("its integers are too long")
    return base ** abs(exponent)


def _moved(equation: JaxprEqn, operands: Values) -> Any:
    name, data = equation.primitive.name, data_operands(equation)
    if any(operands[place].dtype == object for place in data):
        operands = [
            x.astype(object) if place in data and x.dtype.kind == "i" else x
            for place, x in enumerate(operands)
        ]
    if name == "gather" and _has_floats(equation.outvars):
        filler = exact(np.float64(equation.params["fill_value"] or 0))[()]
        equation = equation.replace(params=equation.params | {"fill_value": filler})
    return LAYOUT_RULES[name](equation, *operands)


def from_jax(atom: Any, value: Any) -> np.ndarray:
    if not is_kind(atom, jax.dtypes.prng_key):
        return np.asarray(value, atom.aval.dtype)
    data = np.ascontiguousarray(jax.random.key_data(value))
    return data.view(f"V{data.shape[-1] * data.itemsize}")[..., 0]


def _to_jax(atom: Any, value: np.ndarray) -> Any:
    if is_kind(atom, jax.dtypes.prng_key):
        data: Any = np.array(value[..., None]).view(np.uint32)
        return jax.random.wrap_key_data(data, impl=atom.aval.dtype)
    if _has_floats([atom]):
        return to_floats(value, atom.aval.dtype)
    if value.dtype == object:
        raise UnsupportedError("it hands JAX an integer beyond its dtype")
    return value


def _typed(atom: Any, output: Any) -> Any:
    """NumPy returns scalars for arrays without axes, and objects for comparisons."""
    if output is None or is_kind(atom, jax.dtypes.prng_key):
        return output if output is None else np.asarray(output)
    array = np.asarray(output, None if isinstance(output, np.ndarray | np.generic) else object)
    if _has_floats([atom]):
        return array if array.dtype == object else exact(array)
    try:
        return array.astype(atom.aval.dtype, copy=False)
    except OverflowError:
        if max(entry.bit_length() for entry in array.flat) > _LONGEST_INTEGER:
            raise UnsupportedError("its integers are too long") from None
        return array
