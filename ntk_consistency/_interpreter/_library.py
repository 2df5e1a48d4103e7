"""Telling JAX's own functions from a user's, whatever the user calls theirs."""

import functools
import inspect
import itertools
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import Jaxpr, JaxprEqn, Literal

from ._structure import callee, inner_jaxprs, is_kind, opened

_JAX = os.path.dirname(jax.__file__) + os.sep
_KINKS = ("abs", "ge", "gt", "le", "lt", "max", "min")

# These are computed by series or fractions that can be less accurate than float64.
SERIES = frozenset(
    """betaln bessel_jn erfcx expi expm expm_frechet expn fresnel hyp1f1 hyp2f1 log_ndtr ndtri sici
    zeta""".split()  # noqa: SIM905
)


def _definition(function: Any) -> tuple[str, str]:
    """The name of a jaxpr's Python function, and its file."""
    name, _, place = (opened(function).debug_info.func_src_info or "").partition(" at ")
    return name, place.rpartition(":")[0]


def is_from_jax_random(function: Any) -> bool:
    return _definition(function)[1] == inspect.unwrap(jax.random.uniform).__code__.co_filename


def sampler_name(equation: JaxprEqn) -> str | None:
    """The name of a jitted function of `jax.random`."""
    if equation.primitive.name == "jit" and is_from_jax_random(equation.params["jaxpr"]):
        return equation.params["name"]
    return None


def jax_function(equation: JaxprEqn) -> str | None:
    """The name of the function of JAX's that an equation calls."""
    name, file = ("", "") if callee(equation) is None else _definition(callee(equation))
    return name.lstrip("_") if file.startswith(_JAX) else None


class Source(NamedTuple):
    functions: frozenset[str]  # those of JAX's between the user's code and the equation
    caller: Any  # the place in the user's code


def source_of(equation: JaxprEqn) -> Source:
    traceback = equation.source_info.traceback
    frames = [*zip(*traceback.raw_frames(), strict=True)] if traceback else []
    inside = [*itertools.takewhile(lambda frame: frame[0].co_filename.startswith(_JAX), frames)]
    names = frozenset(code.co_name.lstrip("_") for code, _ in inside)
    return Source(names, tuple(frames[len(inside) :][:2]))


def is_differentiated(equations: Sequence[JaxprEqn]) -> bool:
    """Whether a derivative made one of these: an equation, and the calls around it."""
    return any("jvp(" in str(equation.source_info.name_stack) for equation in equations)


def is_kink_under_a_derivative(around: Sequence[JaxprEqn]) -> bool:
    """Of an equation, after the calls around it."""
    equation = around[-1]
    is_kink = equation.primitive.name in _KINKS and is_kind(equation.invars[0], np.floating)
    return is_kink and is_differentiated(around)


def has_kink_under_a_derivative(jaxpr: Jaxpr, callers: tuple[JaxprEqn, ...] = ()) -> bool:
    return any(
        is_kink_under_a_derivative(around)
        or any(has_kink_under_a_derivative(inner, around) for inner in inner_jaxprs(around[-1]))
        for around in ((*callers, equation) for equation in jaxpr.eqns)
    )


class Tolerance(NamedTuple):
    """An operand that is a library's default for how near is near enough."""

    place: int
    ends_at_zero: bool  # whether the function still ends if it is 0


_ANY_CUTOFF = None  # a small multiple of a float's ε
_DEFAULTS = {
    **dict.fromkeys(("matrix_rank", "pinv", "lstsq"), (_ANY_CUTOFF, True)),
    **dict.fromkeys(("cg_solve", "bicgstab_solve", "gmres", "solve"), (1e-5, True)),
    **dict.fromkeys(("initial_step_size", "mean_error_ratio"), (1.4e-8, False)),  # of odeint
}


def tolerance_in(equation: JaxprEqn) -> Tolerance | None:
    """One that the user chose is another number, or no literal, and stays as it is."""
    for place, atom in enumerate(equation.invars):
        dtype = getattr(atom.aval, "dtype", None)
        if (
            isinstance(atom, Literal)
            and dtype in (np.float32, np.float64)
            and not np.ndim(atom.val)
        ):
            value = float(atom.val)
            names = source_of(equation).functions & _DEFAULTS.keys() if 0 < value < 0.01 else ()
            for default, ends_at_zero in map(_DEFAULTS.__getitem__, names):
                if _is_default(value, default, dtype):
                    return Tolerance(place, ends_at_zero)
    return None


@functools.cache
def _is_default(value: float, default: float | None, dtype: Any) -> bool:
    if default is not _ANY_CUTOFF:
        return value == float(dtype.type(default))
    multiple = value / float(np.finfo(dtype).eps)
    return multiple.is_integer() and multiple < 2**20
