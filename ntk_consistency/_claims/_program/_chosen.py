"""A traced claim at values of its samplers that are chosen, and not drawn."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt32

from ..._interpreter import Path, compiled, has_own_loop, point_p
from ..._support import graph_of, trace_anew
from ..._tape import (
    Tape,
    calls_drawn,
    can_be_chosen,
    equation_at,
    searches_in,
    shape_at,
    with_values,
)
from .._statement import Summary, summarise, without_witness
from ._instance import to_numpy
from ._trace import Outputs, Trace, TracedDraw

Values = Mapping[str, np.ndarray]

_MOST_TRIPS = 1024


class Call(NamedTuple):
    """Of `jax.random`, or a point of `for_all`. Only one that `is_free` may change its value."""

    path: Path
    shape: jax.ShapeDtypeStruct
    is_free: bool
    is_point: bool


@dataclasses.dataclass(frozen=True)
class Chooser:
    """`whole` names the calls, and `alone` is the part of it that is judged.

    Attributes:
        has_own_point: Whether the part is the inequality of its one `for_all`.
    """

    whole: Trace
    alone: TracedDraw
    tape: Tape | str
    has_own_point: bool

    @functools.cached_property
    def calls(self) -> dict[str, Call]:
        """By name. Samplers that share a key depend on each other, so they are not free."""
        jaxpr, calls = self.whole.jaxpr, {}
        live = {path for path, _ in _calls_in(self.alone.trace).values()}
        for name, (path, shape) in _calls_in(self.whole).items():
            equation = equation_at(jaxpr, path)
            is_point = equation.primitive is point_p
            is_alone = not isinstance(self.tape, str) and self.tape.is_independent(path, shape.size)
            if path in live and (self.has_own_point or not is_point):
                calls[name] = Call(
                    path, shape, is_point or (is_alone and can_be_chosen(equation)), is_point
                )
        return calls

    @property
    def has_loop(self) -> bool:
        return has_own_loop(self.alone.trace.jaxpr)

    @property
    def _without_climbing(self) -> dict[Path, Any]:
        """Once its point is chosen, only a check for large integers still reads the climb."""
        jaxpr = self.alone.trace.jaxpr
        shapes = {path: shape_at(jaxpr, path) for path in searches_in(jaxpr) if self.has_own_point}
        is_chosen = any(call.is_point for call in self.calls.values())
        return {path: np.zeros(shape) for path, shape in shapes.items() if shape and is_chosen}

    def drawn(self, words: UInt32[np.ndarray, " 2"]) -> Values:
        """What the calls return on this key's plain draw."""
        if not self.calls:
            return {}
        found = to_numpy(
            compiled(_values_drawn, runs="briefly")(self.whole, words, self.alone.inputs)
        )
        return {name: found[name] for name in self.calls}

    def traced(
        self, values: Values, words: Any, *, digest: float | None = None, may_not_end: bool = True
    ) -> TracedDraw:
        """It reads no key. Its last inputs are the values, and its witness ends with a digest.

        That is NaN unless the values are possible, and must stay as it is at a real draw. If it is
        given here, the inequality applies only where it does stay. Unless the values are known to
        be harmless, a `while` loop `may_not_end`, and is stopped.
        """
        (part,) = self.alone.trace.parts
        free = {call.path for call in self.calls.values() if call.is_free}

        def draw(_: Array, inputs: Sequence[Array], words: Array, values: list[Array]) -> list[Any]:
            by_path = {x.path: value for x, value in zip(self.calls.values(), values, strict=True)}
            by_path |= self._without_climbing
            operands = [jax.random.wrap_key_data(words), *inputs]
            outputs, is_possible, own = with_values(
                self.alone.trace.jaxpr,
                operands,
                by_path,
                free,
                _MOST_TRIPS if may_not_end else None,
            )
            if self.has_own_point:
                is_possible &= jnp.all(outputs[-1])
            own = jnp.where(is_possible, own, np.nan)
            if digest is not None:
                outputs[3] &= jnp.isclose(own, digest, 1e-12, 0)
            return [*map(jnp.asarray, outputs), own]

        listed = [np.asarray(values[name], call.shape.dtype) for name, call in self.calls.items()]
        key, count = jax.random.wrap_key_data(jnp.asarray(words)), len(self.alone.inputs)
        graph, inputs, _ = trace_anew(draw, key, [*self.alone.inputs], np.asarray(words), listed)
        # The trace puts its constants last, and here the values are to be.
        atoms, first = graph.jaxpr.invars, count + 2
        order = [
            *range(first),
            *range(first + len(listed), len(atoms)),
            *range(first, first + len(listed)),
        ]
        jaxpr = graph.jaxpr.replace(invars=[atoms[at] for at in order])
        trace = Trace(graph_of(jaxpr), (Outputs(range(len(part.places) + 1), part.has_upper),))
        return TracedDraw(trace, tuple(inputs[at] for at in order[1:]), self.alone.returned)


def _values_drawn(trace: Trace, words: Array, inputs: Sequence[Any]) -> dict[str, Array]:
    found = calls_drawn(trace.jaxpr, [jax.random.wrap_key_data(words), *inputs])
    return {name: value for name, (_, value) in found.items()}


@functools.lru_cache(maxsize=16)
def _calls_in(trace: Trace) -> dict[str, tuple[Path, jax.ShapeDtypeStruct]]:
    found = {}

    def look(*operands: Any) -> None:
        for name, (path, value) in calls_drawn(trace.jaxpr, operands).items():
            found[name] = path, jax.ShapeDtypeStruct(value.shape, value.dtype)

    jax.make_jaxpr(look)(*(atom.aval for atom in trace.jaxpr.invars))
    return found


def at_many(
    traced: TracedDraw, values: Sequence[np.ndarray]
) -> tuple[Summary, Float[np.ndarray, " n"]]:
    """The summaries and the digests, for stacks of values, of what `Chooser.traced` gave."""
    shared = traced.inputs[: len(traced.inputs) - len(values)]
    sides, digests = to_numpy(compiled(_at_many, runs="awhile")(traced.trace, shared, values))
    return summarise(sides), digests


def _at_many(trace: Trace, shared: Sequence[Any], values: Sequence[Array]) -> tuple:
    def at_one(values: Sequence[Array]) -> tuple:
        (drawn,), _ = trace.draw(jax.random.key(0), [*shared, *values])
        return without_witness(drawn), drawn.witness[-1]

    return jax.vmap(at_one)(values)
