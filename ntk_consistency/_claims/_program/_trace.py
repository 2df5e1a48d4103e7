"""A claim's `draw` as a jaxpr."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.core
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Jaxpr, Literal
from jaxtyping import Array, PRNGKeyArray, PyTree

from ..._interpreter import Path, equations_in, rewritten, without_wrapping
from ..._support import Graph, graph_of, is_key, on_host, trace_anew, tracing_afresh
from ..._tape import Sampled, plain_draw
from .._mistakes import explained, generator_states
from .._statement import Claim, Inequality, Searched, as_arrays, for_tracing, name_of
from ._callbacks import with_all_bits

SIDES = 7  # the outputs before the witness


@dataclasses.dataclass(frozen=True)
class Trace:
    """From (key, *inputs) to (lhs, rhs, upper, given, atol, rtol, is_beyond, *witness).

    The first six outputs have one shape. `is_beyond` says that an integer outgrew what floats can
    stand in for. Traces that compute the same thing are equal, so `jit` can key on one.
    """

    graph: Graph
    has_upper: bool  # if not, `upper` is `lhs`

    @property
    def jaxpr(self) -> Jaxpr:
        return self.graph.jaxpr

    def draw(
        self, key: PRNGKeyArray, inputs: Sequence[Array], *, records: bool = False
    ) -> tuple[Inequality, dict[Path, Sampled]]:
        outputs, samples = plain_draw(self.jaxpr, [key, *inputs], records=records)
        return self.inequality(outputs), samples

    def inequality(self, outputs: Sequence[Any]) -> Inequality:
        """Its witness is a flat tuple of arrays."""
        lhs, rhs, upper, given, atol, rtol, is_beyond, *witness = outputs
        if not isinstance(self.jaxpr.outvars[SIDES - 1], Literal):
            lhs, given = jnp.where(is_beyond, np.nan, lhs), given | is_beyond
        return Inequality(
            jnp.asarray(lhs),
            rhs,
            lhs_upper=upper if self.has_upper else None,
            given=given,
            atol=atol,
            rtol=rtol,
            witness=tuple(witness),
        )


class TracedDraw(NamedTuple):
    trace: Trace
    inputs: tuple[Any, ...]
    is_searched: bool  # whether `for_all` gave the inequality
    witness_from: Callable[[Sequence[Any]], PyTree]  # the user's pytree, from the flat arrays


def trace_draw(claim: Claim, bound: float | None) -> TracedDraw:
    """Trace anew, so that a changed global or helper is seen."""
    returned = []

    def draw(key: PRNGKeyArray, claim: Claim, bound: Any) -> tuple:
        drawn = as_arrays(claim.draw(key, bound))
        returned[:] = drawn.lhs_upper is not None, isinstance(drawn, Searched)
        upper = drawn.lhs if drawn.lhs_upper is None else drawn.lhs_upper
        sides = drawn.lhs, drawn.rhs, upper, drawn.given, drawn.atol, drawn.rtol
        return (
            *(jnp.broadcast_to(side, drawn.lhs.shape) for side in sides),
            np.False_,
            drawn.witness,
        )

    key = jax.random.wrap_key_data(jax.device_put(np.zeros(2, np.uint32)))
    arguments = key, on_host(for_tracing(claim)), None if bound is None else np.float64(bound)
    with explained(claim), tracing_afresh():
        graph, inputs, rebuild = trace_anew(draw, *arguments)
        if any(isinstance(array, jax.core.Tracer) for array in inputs):
            raise TypeError(
                f"{name_of(claim)} holds a traced value. Check claims outside jit, vmap and grad."
            )
        states = generator_states(claim)
        again, other_inputs, _ = trace_anew(draw, *arguments)
    numbers = [*_numbers_in(graph, inputs)], [*_numbers_in(again, other_inputs)]
    if states != generator_states(claim) or not _are_equal(*numbers):
        raise ValueError(
            f"{name_of(claim)}.draw() gives other numbers each time that it is traced, as it does "
            "with a generator of np.random or random. It is traced only once for all its draws, so "
            "they would share those numbers. Take all randomness from `key`."
        )

    def witness_from(arrays: Sequence[Any]) -> PyTree:
        return rebuild([*[None] * SIDES, *arrays])[SIDES]

    graph, constants = _with_whole_integers(graph, inputs)
    trace = Trace(graph_of(rewritten(graph.jaxpr, with_all_bits)), returned[0])
    return TracedDraw(trace, constants[1:], returned[1], witness_from)


def _with_whole_integers(graph: Graph, inputs: Sequence[Any]) -> tuple[Graph, tuple[Any, ...]]:
    if (function := without_wrapping(graph.jaxpr)) is None:
        return graph, tuple(inputs)

    def flagged(*operands: Any) -> list[Any]:
        outputs, is_beyond = function(*operands)
        return [*map(jnp.asarray, [*outputs[: SIDES - 1], is_beyond, *outputs[SIDES:]])]

    return trace_anew(flagged, *inputs)[:2]


def _numbers_in(graph: Graph, inputs: Sequence[Any]) -> Any:
    yield from inputs
    for equation in equations_in(graph.jaxpr):
        yield from (atom.val for atom in equation.invars if isinstance(atom, Literal))
        for value in equation.params.values():
            yield from getattr(value, "consts", ())
    yield from (atom.val for atom in graph.jaxpr.outvars if isinstance(atom, Literal))


def _are_equal(first: Sequence[Any], second: Sequence[Any]) -> bool:
    def bits(array: Any) -> bytes:
        return np.asarray(jax.random.key_data(array) if is_key(array) else array).tobytes()

    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(a is b or bits(a) == bits(b) for a, b in pairs)
