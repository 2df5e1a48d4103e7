"""Loops and branches for values that are pytrees of JAX's arrays, so that JAX compiles them."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.core
import jax.numpy as jnp
from jax import lax
from jax.extend.core import JaxprEqn
from jaxtyping import Array, ArrayLike

from ._domain import Domain, Scope, Step
from ._structure import at_source_of, bind, loop_of, while_of


class Staged(Domain):
    """As it stands, it evaluates a jaxpr as JAX would.

    Attributes:
        most_trips: After so many a `while` loop is stopped, and a flag is raised.
    """

    most_trips: ArrayLike | None = None

    def apply(self, step: Step, operands: list[Any], scope: Scope) -> Sequence[Any]:
        return bind(step.equation, operands)

    def array_of(self, value: Any) -> Any:
        """The plain array, for the index of a branch or the test of a loop."""
        return value

    def settled(self, value: Any, scope: Scope) -> Any:
        """The value in a form that is the same on every trip, and from every branch."""
        return value

    def call(self, equation: JaxprEqn, operands: list[Any], scope: Scope) -> list[Any]:
        with at_source_of(equation):
            return super().call(equation, operands, scope)

    def scan(self, equation: JaxprEqn, operands: list[Any], scope: Scope) -> list[Any]:
        loop, depth = loop_of(equation), len(scope.path)
        constants, carries, sequences = loop.split(operands)
        feeds = {path: feed for path, feed in scope.feeds.items() if path[:depth] == scope.path}
        blocks, structure = jax.tree.flatten(feeds)
        # A feed of length 1 serves every trip.
        varying = {place: block for place, block in enumerate(blocks) if len(block) != 1}

        def trip(carries: list[Any], slices: Any) -> tuple[list[Any], Any]:
            entries, current = slices
            fed = [current[n] if n in varying else block[0] for n, block in enumerate(blocks)]
            inner = scope._replace(feeds=jax.tree.unflatten(structure, fed))
            outputs, *left = self._apart(loop.body, constants + carries + entries, inner)
            return outputs[: loop.carries], (outputs[loop.carries :], *left)

        carries, sequences = self._all_settled(carries, scope), self._all_settled(sequences, scope)
        with at_source_of(equation):
            carries, (stacked, notes, flags) = lax.scan(
                trip, carries, (sequences, varying), loop.length, loop.reverse
            )
        scope.notes.update(notes)
        scope.flags.extend(flag.any() for flag in flags)
        return carries + stacked

    def repeat(self, equation: JaxprEqn, operands: list[Any], scope: Scope) -> list[Any]:
        loop, limit = while_of(equation, operands), self.most_trips

        def tested(carries: list[Any]) -> tuple[Array, list[Array]]:
            (is_live,), _, flags = self._apart(loop.test, loop.for_test + carries, scope, 0)
            return self.array_of(is_live), flags

        def goes_on(state: tuple[list[Any], Array, Array, Array]) -> Array:
            _, is_live, trips, is_flagged = state
            return is_live.any() & ~is_flagged & (True if limit is None else trips < limit)

        def trip(state: tuple[list[Any], Array, Array, Array]) -> tuple:
            old, was_live, trips, _ = state
            new, _, flags = self._apart(loop.body, loop.for_body + old, scope, 1)
            if was_live.ndim:  # a loop under vmap, whose finished members keep their values
                new = jax.tree.map(functools.partial(_where_leading, was_live), new, old)
            is_live, more_flags = tested(new)
            return new, is_live, trips + 1, _any([*flags, *more_flags])

        carries = self._all_settled(loop.carries, scope)
        is_live, flags = tested(carries)
        with at_source_of(equation):
            start = carries, is_live, jnp.asarray(0), _any(flags)
            carries, is_live, _, is_flagged = lax.while_loop(goes_on, trip, start)
        scope.flags.append(is_flagged | is_live.any())
        return carries

    def branch(self, equation: JaxprEqn, operands: list[Any], scope: Scope) -> list[Any]:
        if equation.params.get("branches_platforms"):  # no other `cond` may read such an index
            return list(self.apply(Step(equation, equation.invars), operands, scope))

        def traced(number: int, function: Any) -> tuple[Any, Any]:
            run = functools.partial(self._apart, function, operands[1:], scope, number)
            return jax.make_jaxpr(lambda: run(), return_shape=True)()

        branches = [traced(*numbered) for numbered in enumerate(equation.params["branches"])]
        every_note = {label: note for _, (_, notes, _) in branches for label, note in notes.items()}

        def taken(closed: Any, shapes: Any) -> tuple:
            leaves = jax.core.eval_jaxpr(closed.jaxpr, closed.consts)
            outputs, notes, flags = jax.tree.unflatten(jax.tree.structure(shapes), leaves)
            return outputs, jax.tree.map(jnp.zeros_like, every_note) | notes, _any(flags)

        with at_source_of(equation):
            functions = [functools.partial(taken, *branch) for branch in branches]
            outputs, notes, flag = lax.switch(self.array_of(operands[0]), functions)
        scope.notes.update(notes)
        scope.flags.append(flag)
        return outputs

    def _apart(
        self, function: Any, operands: list[Any], scope: Scope, *place: int
    ) -> tuple[list[Any], dict, list[Array]]:
        """Run it inside a trace of its own, from which the notes and flags must be returned."""
        inner = scope._replace(notes={}, flags=[], path=(*scope.path, *place))
        outputs = self._all_settled(self.run(function, operands, inner), scope)
        return outputs, inner.notes, [_any(inner.flags)] if inner.flags else []

    def _all_settled(self, values: list[Any], scope: Scope) -> list[Any]:
        return jax.tree.map(jnp.asarray, [self.settled(value, scope) for value in values])


def _any(flags: Sequence[Any]) -> Array:
    return functools.reduce(jnp.logical_or, flags, jnp.asarray(False))


def _where_leading(condition: Array, new: Array, old: Array) -> Array:
    return lax.select(lax.broadcast_in_dim(condition, new.shape, range(condition.ndim)), new, old)
