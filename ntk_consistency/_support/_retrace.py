"""Compiled functions that never go stale.

`jit` remembers a function by its identity, so it misses a changed global, closure or helper. Here
a function is traced at every call, and is remembered by what its trace says.
"""

import dataclasses
import functools
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.core
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal
from jaxtyping import PyTree

from ._scalars import is_key, is_traced

# Their rules are new objects in every trace, and don't change the value.
_CUSTOM_DERIVATIVES = ("custom_jvp_call", "custom_vjp_call")
_structures: "weakref.WeakKeyDictionary[Jaxpr, Graph]" = weakref.WeakKeyDictionary()


@dataclasses.dataclass(frozen=True, eq=False)
class Graph:
    """A jaxpr. Those that compute the same thing share one `Graph`, which `jit` can key on."""

    jaxpr: Jaxpr

    def __call__(self, *inputs: Any) -> list[Any]:
        return jax.core.eval_jaxpr(self.jaxpr, (), *inputs)


class Traced(NamedTuple):
    graph: Graph
    inputs: tuple[Any, ...]  # the arguments' arrays, then those that the function closed over
    rebuild: Callable[[Sequence[Any]], PyTree]  # the function's result, from the graph's outputs


def trace_anew(function: Callable[..., PyTree], *args: Any, **kwargs: Any) -> Traced:
    """Trace the arrays among the arguments and the results, and hold the rest fixed."""
    arrays, fixed = eqx.partition((args, kwargs), eqx.is_array)
    leaves, structure = jax.tree.flatten(arrays)
    returned = []

    def on_leaves(*leaves: Any) -> list[Any]:
        args, kwargs = eqx.combine(jax.tree.unflatten(structure, leaves), fixed)
        result, constants = eqx.partition(function(*args, **kwargs), eqx.is_array)
        outputs, shape = jax.tree.flatten(result)
        returned.extend([shape, constants])
        return outputs

    closed = jax.make_jaxpr(on_leaves)(*leaves)
    shape, constants = returned
    return Traced(
        opened_graph(closed),
        (*leaves, *closed.consts),
        lambda outputs: eqx.combine(jax.tree.unflatten(shape, outputs), constants),
    )


def opened_graph(closed: ClosedJaxpr) -> Graph:
    """Its constants become its last inputs."""
    jaxpr = closed.jaxpr
    return graph_of(jaxpr.replace(constvars=[], invars=[*jaxpr.invars, *jaxpr.constvars]))


def retraced(function: Callable[..., PyTree]) -> Callable[..., Any]:
    """Like `eqx.filter_jit`, but traced at each call, and compiled only if the trace is new."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> PyTree:
        if is_traced(args, kwargs):  # the caller compiles it, and may need its own derivatives
            return function(*args, **kwargs)
        graph, inputs, rebuild = trace_anew(function, *args, **kwargs)
        if is_traced(inputs):
            return function(*args, **kwargs)
        return rebuild(run_graph(graph, inputs))

    return call


@functools.partial(jax.jit, static_argnums=0)
def run_graph(graph: Graph, inputs: Sequence[Any]) -> list[Any]:
    return graph(*inputs)


@dataclasses.dataclass(frozen=True)
class _Described:
    structure: Hashable
    jaxpr: Jaxpr = dataclasses.field(compare=False)


@functools.lru_cache(maxsize=1024)
def _first_like(described: _Described) -> Graph:
    return Graph(described.jaxpr)


def graph_of(jaxpr: Jaxpr) -> Graph:
    structure = _structure(jaxpr), jax.threefry_partitionable.value  # which changes the bits
    return _first_like(_Described(structure, jaxpr))


def _structure(jaxpr: Jaxpr) -> Hashable:
    numbers: dict[Any, int] = {}

    def defined(variables: Sequence[Any]) -> Hashable:
        for variable in variables:
            numbers[variable] = len(numbers)
        return tuple(variable.aval for variable in variables)

    def used(atoms: Sequence[Any]) -> Hashable:
        return tuple(
            (atom.aval, bits_of(atom.val)) if isinstance(atom, Literal) else numbers[atom]
            for atom in atoms
        )

    parts = [defined(jaxpr.constvars), defined(jaxpr.invars)]
    for equation in jaxpr.eqns:
        parameters = equation.params
        if equation.primitive.name in _CUSTOM_DERIVATIVES:
            parameters = {"call_jaxpr": parameters["call_jaxpr"]}
        parts.append(
            (
                equation.primitive,
                tuple((name, _parameter(value)) for name, value in parameters.items()),
                used(equation.invars),
                defined(equation.outvars),
            )
        )
    return (*parts, used(jaxpr.outvars))


def _parameter(value: Any) -> Hashable:
    if isinstance(value, ClosedJaxpr):
        return _inner_graph(value.jaxpr), tuple(map(bits_of, value.consts))
    if isinstance(value, Jaxpr):
        return _inner_graph(value)
    if type(value) is list or (isinstance(value, tuple) and value):
        return tuple(map(_parameter, value))
    if eqx.is_array(value):
        return bits_of(value)
    try:
        hash(value)
    except TypeError:
        return object()  # equal to nothing, so the program is compiled again
    return type(value), value


def _inner_graph(jaxpr: Jaxpr) -> Hashable:
    """JAX hands out the same inner jaxprs again and again, so each is read once."""
    if jaxpr not in _structures:
        # Keyed on a copy, or the entry would keep its own key alive.
        _structures[jaxpr] = graph_of(jaxpr.replace())
    return _structures[jaxpr]


def bits_of(value: Any) -> Hashable:
    if is_traced(value):
        return object()
    if is_key(value):
        with jax.ensure_compile_time_eval():
            return value.dtype, bits_of(jax.random.key_data(value))
    array = np.asarray(value)
    return array.dtype, array.shape, array.tobytes()
