"""Compiling functions of a jaxpr: safely, in bounded memory, and with no more care than pays."""

import contextlib
import contextvars
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jax.extend.core import JaxprEqn, Primitive
from jax.sharding import Mesh, PartitionSpec

from .._support import on_cpu
from ._rewrite import with_rule
from ._structure import bind, shape_of

_MOST_PROGRAMS = 32  # that stay compiled; each holds a few MiB
_MOST_KEPT = 512
_kept: contextvars.ContextVar[Callable[..., Any]] = contextvars.ContextVar("kept")
_AS_WRITTEN = {"xla_allow_excess_precision": False}  # or XLA drops a cast to fewer bits
_IN_HASTE = {
    "xla_cpu_parallel_codegen_split_count": 1,
    "xla_cpu_use_fusion_emitters": False,
    # XLA would hand reductions to this library too, whose threads cost more than they save.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
}
# How long a program will run. On a CPU each level takes two or three times as long to compile as
# the one before.
Runs = Literal["briefly", "awhile", "long"]
_OPTIONS: dict[Runs, dict[str, Any]] = {
    "briefly": _IN_HASTE | {"xla_backend_optimization_level": 0},
    "awhile": _IN_HASTE | {"xla_backend_optimization_level": 1},
    "long": {"xla_cpu_prefer_vector_width": 512},
}
_LAPACK = frozenset(value for value in vars(lax.linalg).values() if isinstance(value, Primitive))
_ITERATING = (lax.linalg.svd_p, lax.linalg.eig_p, lax.linalg.schur_p)


def compiled(
    function: Callable[..., Any], *, runs: Runs, mesh: Mesh | None = None
) -> Callable[..., Any]:
    """Like `eqx.filter_jit`, so all but arrays is static.

    With a mesh, each device takes its part of the first argument.
    """

    def call(*args: Any) -> Any:
        leaves, structure = jax.tree.flatten(args)
        fixed = tuple(
            (True, leaf.shape, leaf.dtype) if eqx.is_array(leaf) else (False, leaf)
            for leaf in leaves
        )
        program = _kept.get(_program)(function, structure, fixed, runs, on_cpu(mesh), mesh)
        return program(*eqx.filter(args, eqx.is_array))

    return call


@contextlib.contextmanager
def keeping_programs() -> Iterator[None]:
    """Far more stay compiled here, as the steps of a proof come back to each in turn."""
    token = _kept.set(functools.lru_cache(maxsize=_MOST_KEPT)(_program))
    try:
        yield
    finally:
        _kept.reset(token)


@functools.lru_cache(maxsize=_MOST_PROGRAMS)
def _program(
    function: Callable, structure: Any, fixed: tuple, runs: Runs, is_cpu: bool, mesh: Mesh | None
) -> Callable[..., Any]:
    """A function of its own for each program, since JAX keeps one only while that lives."""
    static = jax.tree.unflatten(structure, [None if part[0] else part[1] for part in fixed])

    def run(*arrays: Any) -> Any:
        args = eqx.combine(arrays, static)
        return with_rule(function, _for_a_cpu if is_cpu else _with_one_batch_axis)(*args)

    if mesh is not None:
        parts = PartitionSpec(mesh.axis_names)
        specs = (parts, *[PartitionSpec()] * (len(static) - 1))
        run = jax.shard_map(run, mesh=mesh, in_specs=specs, out_specs=parts, check_vma=False)
    return jax.jit(run, compiler_options=_AS_WRITTEN | (_accepted_options(runs) if is_cpu else {}))


@functools.cache
def _accepted_options(runs: Runs) -> dict[str, Any]:
    """Those that this version of XLA has."""
    empty = jax.jit(lambda: None).lower()

    def are_accepted(options: dict[str, Any]) -> bool:
        try:
            empty.compile(options)
        except jax.errors.JaxRuntimeError:
            return False
        return True

    wanted = _OPTIONS[runs]
    if are_accepted(wanted):
        return wanted
    return {name: value for name, value in wanted.items() if are_accepted({name: value})}


def is_lapack(equation: JaxprEqn) -> bool:
    return equation.primitive in _LAPACK and any(len(shape_of(x)) > 1 for x in equation.invars)


def deadlock_free(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, to be traced, with its matrices handed to LAPACK one at a time.

    On a CPU a batched LAPACK call shares its matrices out to XLA's threads and waits for them, on
    one of those threads. With as many such calls as threads, from several devices, callers or
    branches of one program, they all wait for ever.

    The groups of a convolution, which `vmap` makes of a batch of filters, also go one at a time.
    XLA would multiply each filter with every group, and throw most of that away.
    """
    return with_rule(function, _for_a_cpu)


def _for_a_cpu(equation: JaxprEqn) -> Callable[..., Sequence[Any]] | None:
    return _one_at_a_time(equation) or _group_by_group(equation) or _with_one_batch_axis(equation)


def _with_one_batch_axis(equation: JaxprEqn) -> Callable[..., Sequence[Any]] | None:
    """In JAX 0.10, XLA aborts the process on a product whose three batch axes were rotated."""
    if equation.primitive is not lax.dot_general_p:
        return None
    contracted, batched = equation.params["dimension_numbers"]
    if len(batched[0]) < 3:
        return None

    def merged(array: Any, side: int) -> tuple[Any, tuple[int, ...]]:
        others = [axis for axis in range(array.ndim) if axis not in batched[side]]
        size = math.prod(array.shape[axis] for axis in batched[side])
        stack = array.transpose(*batched[side], *others)
        stack = stack.reshape(size, *(array.shape[axis] for axis in others))
        return stack, tuple(1 + others.index(axis) for axis in contracted[side])

    def product(left: Any, right: Any) -> list[Any]:
        stacks, axes = zip(merged(left, 0), merged(right, 1), strict=True)
        (output,) = bind(equation, stacks, dimension_numbers=(axes, ((0,), (0,))))
        return [output.reshape(shape_of(equation.outvars[0]))]

    return product


def _group_by_group(equation: JaxprEqn) -> Callable[..., Sequence[Any]] | None:
    if equation.primitive is not lax.conv_general_dilated_p:
        return None
    counts = equation.params["batch_group_count"], equation.params["feature_group_count"]
    if (groups := max(counts)) == 1:
        return None
    of_signal, of_filters, of_output = equation.params["dimension_numbers"]

    def parted(array: Any, axis: int) -> Any:
        shape = *array.shape[:axis], groups, array.shape[axis] // groups, *array.shape[axis + 1 :]
        return jnp.moveaxis(array.reshape(shape), axis, 0)

    def in_turn(signal: Any, filters: Any) -> list[Any]:
        parts = parted(signal, of_signal[counts[1] > 1]), parted(filters, of_filters[0])
        alone = {"batch_group_count": 1, "feature_group_count": 1}
        (outputs,) = lax.map(lambda part: bind(equation, part, **alone), parts)
        return [jnp.moveaxis(outputs, 0, of_output[1]).reshape(shape_of(equation.outvars[0]))]

    return in_turn


def _one_at_a_time(equation: JaxprEqn) -> Callable[..., Sequence[Any]] | None:
    batch = max(map(shape_of, equation.invars), key=len)[:-2] if is_lapack(equation) else ()
    if math.prod(batch) <= 1:
        return functools.partial(_if_finite, equation) if equation.primitive in _ITERATING else None

    def in_turn(*operands: Any) -> list[Any]:
        stacks = [x.reshape(math.prod(batch), *x.shape[len(batch) :]) for x in operands]
        outputs = lax.map(lambda matrices: _if_finite(equation, *matrices), stacks)
        return [output.reshape(*batch, *output.shape[1:]) for output in outputs]

    return in_turn


def _if_finite(equation: JaxprEqn, *operands: Any) -> Sequence[Any]:
    """NaN for a matrix that is not finite, on which LAPACK's iterations may never end."""
    if equation.primitive not in _ITERATING:
        return bind(equation, operands)
    is_finite = jnp.isfinite(operands[0]).all()
    outputs = bind(equation, [jnp.where(is_finite, operands[0], 0)])
    return [jnp.where(is_finite, output, math.nan) for output in outputs]
