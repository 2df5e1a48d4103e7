"""The loop that every descent shares: it records, selects the best iterate, and stops."""

import abc
import functools
import time
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Float, Int, PyTree

from .._support import either, in_every_process, progress_bar, require_memory, retraced, trace_anew

Model = TypeVar("Model")
_LONGEST_CHUNK = 256


class Run(eqx.Module, Generic[Model]):
    """The outcome of `train` or `train_limit`.

    Attributes:
        best: The paper's W_{≤t}: the iterate of least empirical risk within the radius, and the
            earliest on a tie.
        best_step: Its index.
        last: The last iterate.
        risks: The empirical risk of each iterate, from step 0.
        distances: ‖W − W₀‖ of each iterate; for another model, its distance from the start.
        monitored: `monitor(iterate)`, stacked likewise; `None` without a monitor.
        finite: False after a NaN or an overflow.
    """

    best: Model
    best_step: Int[Array, ""]
    last: Model
    risks: Float[Array, " iterates"]
    distances: Float[Array, " iterates"]
    monitored: PyTree
    finite: Bool[Array, ""]


class State(NamedTuple):
    point: PyTree  # with the distance, enough to build the iterate
    distance: Float[Array, ""]
    memory: PyTree  # whatever else the next step needs


class Descent(eqx.Module):
    @abc.abstractmethod
    def start(self) -> State: ...

    @abc.abstractmethod
    def step(self, state: State, goes_on: Bool[Array, ""]) -> tuple[Array, PyTree, PyTree]:
        """The risk at `state`, and the next point and memory, which are needed if `goes_on`."""

    @abc.abstractmethod
    def distance(self, point: PyTree, memory: PyTree) -> Float[Array, ""]: ...

    @abc.abstractmethod
    def iterate(self, point: PyTree, distance: Float[Array, ""]) -> Any: ...


class Plan(NamedTuple):
    steps: int
    radius: Float[Array, ""]
    stop_at_radius: bool
    monitor: Callable[[Any], PyTree] | None
    calls_users_code: bool = False  # which may have changed since the last call, so is traced anew


class _Monitored(eqx.Module):
    """A monitor's result, with what a loop cannot stack, such as a model's functions, set aside."""

    arrays: PyTree
    others: tuple[Any, tuple[Any, ...]] = eqx.field(static=True)

    def __init__(self, result: PyTree) -> None:
        self.arrays, others = eqx.partition(result, eqx.is_array_like)
        self.others = jax.tree.structure(others), tuple(jax.tree.leaves(others))

    def whole(self) -> PyTree:
        return eqx.combine(self.arrays, jax.tree.unflatten(*self.others))


class _Best(NamedTuple):
    point: PyTree
    distance: Float[Array, ""]
    risk: Float[Array, ""]
    step: Int[Array, ""]


class _Carry(NamedTuple):
    state: State
    best: _Best
    step: Int[Array, ""]
    done: Bool[Array, ""]


def _first_carry(descent: Descent) -> _Carry:
    state, zero = descent.start(), jnp.zeros((), jnp.int32)
    best = _Best(state.point, state.distance, jnp.full_like(state.distance, jnp.inf), zero)
    return _Carry(state, best, zero, jnp.zeros((), bool))


def _visit(descent: Descent, plan: Plan, carry: _Carry) -> tuple[_Carry, PyTree]:
    """Record the current iterate, then move to the next unless this one is the last."""
    state, goes_on = carry.state, carry.step < min(plan.steps, 2**31 - 1)
    risk, point, memory = descent.step(state, goes_on)
    monitored = None
    if plan.monitor is not None:
        monitored = _Monitored(plan.monitor(descent.iterate(state.point, state.distance)))
    improves = (state.distance <= plan.radius) & (risk < carry.best.risk)
    present = _Best(state.point, state.distance, risk, carry.step)
    best = jax.lax.cond(improves, lambda: present, lambda: carry.best)
    # Always true. It makes the move wait for the copy above, so that XLA can move in place.
    goes_on &= best.step >= 0
    point = either(goes_on, point, state.point)
    distance = jnp.where(goes_on, descent.distance(point, memory), state.distance)
    if plan.stop_at_radius:
        goes_on &= ~(distance > plan.radius)
        point, distance = either(goes_on, (point, distance), state[:2])
    carry = _Carry(State(point, distance, memory), best, carry.step + 1, ~goes_on)
    return carry, (risk, state.distance, monitored)


def _require_record_memory(plan: Plan, records: PyTree) -> None:
    """Called while tracing, so before any of the stacked records exists."""
    if not plan.stop_at_radius:  # such a run may end long before its steps do
        leaves = jax.tree.leaves(records)
        size = sum(leaf.size // len(leaf) * leaf.dtype.itemsize for leaf in leaves)
        cure = "Take fewer steps, or monitor something smaller."
        require_memory(f"Recording {plan.steps} steps", (plan.steps + 1) * size, cure)


def _finish(descent: Descent, carry: _Carry, records: PyTree) -> Run:
    risks, distances, monitored = records
    return Run(
        best=descent.iterate(carry.best.point, carry.best.distance),
        best_step=carry.best.step,
        last=descent.iterate(carry.state.point, carry.state.distance),
        risks=risks,
        distances=distances,
        monitored=None if monitored is None else monitored.whole(),
        finite=jnp.isfinite(risks).all() & jnp.isfinite(distances).all(),
    )


@functools.cache  # wrapping anew takes as long as a small run
def _jit(function: Callable[..., Any]) -> Callable[..., Any]:
    return eqx.filter_jit(function)


def _compiled(function: Callable[..., Any], plan: Plan) -> Callable[..., Any]:
    return retraced(function) if plan.calls_users_code else _jit(function)


def run_at_once(build: Callable[..., Descent], arguments: tuple, plan: Plan) -> Run:
    """The whole of `build(*arguments)` as one scan."""
    return _compiled(_scan_all, plan)(build, arguments, plan)


def _scan_all(build: Callable[..., Descent], arguments: tuple, plan: Plan) -> Run:
    descent = build(*arguments)
    carry, records = jax.lax.scan(
        lambda carry, _: _visit(descent, plan, carry), _first_carry(descent), length=plan.steps + 1
    )
    _require_record_memory(plan, records)
    return _finish(descent, carry, records)


def _visit_chunk(
    carry: _Carry, length: np.ndarray, descent: Descent, plan: Plan
) -> tuple[_Carry, PyTree]:
    """Visit up to `length` iterates. Records past the last one visited are zeros."""
    capacity = min(plan.steps + 1, _LONGEST_CHUNK)
    shapes = jax.eval_shape(lambda: _visit(descent, plan, carry)[1])
    empty = jax.tree.map(lambda leaf: jnp.zeros((capacity, *leaf.shape), leaf.dtype), shapes)
    _require_record_memory(plan, empty)

    def unfinished(loop: tuple[_Carry, PyTree]) -> Array:
        return ~loop[0].done & (loop[0].step - carry.step < length)

    def advance(loop: tuple[_Carry, PyTree]) -> tuple[_Carry, PyTree]:
        slot = loop[0].step - carry.step
        following, record = _visit(descent, plan, loop[0])
        return following, jax.tree.map(lambda all_, one: all_.at[slot].set(one), loop[1], record)

    return jax.lax.while_loop(unfinished, advance, (carry, empty))


def _chunk_visitor(descent: Descent, plan: Plan, first: _Carry) -> Callable[..., Any]:
    """`_visit_chunk` as a function of the carry and the length, traced at most once a run."""
    if not plan.calls_users_code:
        return lambda carry, length: _jit(_visit_chunk)(carry, length, descent, plan)
    changing = first, np.zeros((), np.int32)
    graph, inputs, rebuild = trace_anew(_visit_chunk, *changing, descent, plan)
    fixed, compiled = inputs[len(jax.tree.leaves(changing)) :], jax.jit(graph)
    return lambda *changing: rebuild(compiled(*jax.tree.leaves(changing), *fixed))


def run_in_chunks(
    build: Callable[..., Descent], arguments: tuple, plan: Plan, progress: bool, mesh: Mesh | None
) -> Run:
    """The same run, returning to the host a few times a second to show progress or to stop."""
    with progress_bar("training", plan.steps, show=progress) as advance:
        descent = _compiled(build, plan)(*arguments)
        carry = _compiled(_first_carry, plan)(descent)
        visit_chunk = _chunk_visitor(descent, plan, carry)
        chunks, length, visited = [], 1, 0
        while not carry.done:
            began = time.monotonic()
            carry, records = visit_chunk(carry, np.asarray(length, np.int32))
            count = int(carry.step) - visited
            chunks.append(jax.tree.map(lambda leaf, k=count: np.asarray(leaf)[:k].copy(), records))
            advance(count - (visited == 0))
            visited += count
            if in_every_process(time.monotonic() - began < 0.2, mesh):
                length = min(2 * length, _LONGEST_CHUNK)
    records = jax.tree.map(lambda *parts: np.concatenate(parts), *chunks)
    return _compiled(_finish, plan)(descent, carry, records)
