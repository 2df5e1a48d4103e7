"""A traced claim, run in batches of bounded memory on one device or many."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import source_info_util
from jax.extend.core import Jaxpr
from jax.sharding import Mesh
from jaxtyping import Array, Bool, PyTree, UInt32

from ..._interpreter import (
    Cost,
    Runs,
    compiled,
    equations_in,
    may_be_true,
    measure,
    misunderstanding,
    needed_for,
    search_p,
    with_rule,
)
from ..._precise import Decision, work_of
from ..._support import collect, on_cpu, replicate, require_memory
from ..._tape import tape_of
from .._budgets import DISTURBING
from .._statement import Bound, Claim, Inequality, Summary, summarise, without_witness
from ._again import disturbed, exactly
from ._chosen import Chooser
from ._cost import default_batch_size, is_long_run
from ._fast_samplers import threefry, vectorised
from ._instance import Instance, to_numpy
from ._narrow import MARGIN_IF_NARROW, is_narrow, narrow_field
from ._program import Batch, Program, Readings
from ._seeds import key_batches, key_words, seed_words
from ._shared import OneStep
from ._taped import Taped, TapedTrace
from ._trace import SIDES, Returned, Trace, TracedDraw, read_together, trace_draw
from ._variants import Read, Variant, of_variants

_COSTLY_DRAW = 2**26  # entries computed; from here on even one draw repays a full compilation
_WORK_OF_A_CALL, _DRAWS_OF_A_CALL = 2**25, 2**17  # on a CPU: enough to hide the cost of calling
_MARGIN, _JOINED = 1e-10, 16
_MANY_DRAWS = 2**16  # a small δ takes so many, and code that is not optimised must bear them


class _Facts(NamedTuple):
    """Of one part of a trace."""

    alone: Trace
    sides: Jaxpr  # only what its sides need
    reads_key: bool
    exact_work: float
    has_search: bool


@functools.lru_cache(maxsize=64)
def _facts(trace: Trace, place: int) -> _Facts:
    alone = trace.of_parts([place], prunes=False)
    sides, is_read = needed_for(alone.jaxpr, range(SIDES))
    return _Facts(alone, sides, is_read[0], work_of(sides), _has_search(sides))


@functools.lru_cache(maxsize=64)
def _whole(trace: Trace) -> tuple[Cost, bool]:
    return measure(trace.jaxpr), _has_search(trace.jaxpr)


def _has_search(jaxpr: Jaxpr) -> bool:
    return any(each.primitive is search_p for each in equations_in(jaxpr))


class TracedProgram(Program):
    """The steps of a proof run one trace of several parts, and each takes its own."""

    steadiness = 0.25  # the rounding is a thousand times float64's

    def __init__(
        self,
        claim: Claim,
        bound: Bound,
        *,
        batch_size: int | None = None,
        mesh: Mesh | None = None,
        traced: TracedDraw | None = None,
    ) -> None:
        super().__init__(claim, bound)
        if traced is not None:  # at chosen values, which the other steps do not share
            self._parts, self._place, self._memory = (self.part,), 0, None
        elif isinstance(claim, OneStep):
            traced, self._parts = claim.traced_with_others()
            self._place = self._parts.index(claim.part)
        else:
            traced, self._parts, self._place = trace_draw(claim, bound.value), (None,), 0
        self.trace, inputs = traced.trace, traced.inputs
        self._is_searched, self._witness_from = traced.returned[self._place]
        (self.cost, self._has_search), self.doubt = _whole(self.trace), misunderstanding()
        facts = _facts(self.trace, self._place)
        self._alone, self._sides, self._reads_key = facts.alone, facts.sides, facts.reads_key
        self.work_of_a_draw, self.exact_work = self.cost.work, facts.exact_work
        self.equations = self.cost.equations
        self.time_of_a_draw = self.cost.time // 3  # variants share what they sample
        self.rests_on_search = self._is_searched or facts.has_search
        self.batch_size, self.mesh = batch_size, mesh
        self._require_memory(1)
        # Placed once, or a claim that holds a data set would copy it for every batch.
        self.inputs = jax.device_put(inputs)

    @property
    def ignores_key(self) -> bool:
        return not self._reads_key

    @property
    def rhs_reads_key(self) -> bool:
        return needed_for(self._alone.jaxpr, [1])[1][0]

    def may_be_given(self) -> Bool[np.ndarray, "..."]:
        jaxpr, is_read = needed_for(self._alone.jaxpr, [3])
        return np.asarray(may_be_true(jaxpr, [*itertools.compress([None, *self.inputs], is_read)]))

    @functools.cached_property
    def narrow_source(self) -> str | None:  # pyright: ignore[reportIncompatibleMethodOverride]
        if field := narrow_field(self.claim):
            return field
        for equation in equations_in(self._sides):
            for atom in (*equation.invars, *equation.outvars):
                if is_narrow(atom.aval):
                    place = source_info_util.summarize(equation.source_info)
                    return f"an array is {atom.aval.dtype} at {place}"  # pyright: ignore
        return None

    @property
    def margin(self) -> float:  # pyright: ignore[reportIncompatibleVariableOverride]
        return MARGIN_IF_NARROW if self.narrow_source else _MARGIN

    @functools.cached_property
    def taped(self) -> Taped | str:  # pyright: ignore[reportIncompatibleMethodOverride]
        tape = tape_of(self.trace.graph, self.inputs)
        if isinstance(tape, str):
            return tape
        inputs = (*self.inputs, jax.device_put(np.int32(self._place)))
        return Taped(TapedTrace(self.trace, tape), inputs, self.cost, self._restored)

    @functools.cached_property
    def taped_with_points(self) -> Taped | None:  # pyright: ignore[reportIncompatibleMethodOverride]
        if not self._has_own_point or isinstance(taped := self.taped, str):
            return None
        tape = taped.tape.with_points()
        return tape and taped._replace(function=TapedTrace(self.trace, tape))

    @functools.cached_property
    def chooser(self) -> Chooser | None:  # pyright: ignore[reportIncompatibleMethodOverride]
        returned = Returned(self._is_searched, self._witness_from)
        alone = TracedDraw(self._alone, tuple(self.inputs), (returned,))
        tape = self.taped if isinstance(self.taped, str) else self.taped.tape
        return Chooser(self.trace, alone, tape, self._has_own_point) if self._records else None

    @property
    def _has_own_point(self) -> bool:
        """Were a side computed from another search, a poor point there would break the claim."""
        searches = sum(each.primitive is search_p for each in equations_in(self._sides))
        return self._is_searched and searches == 1

    def with_trace(self, traced: TracedDraw) -> Program:
        return TracedProgram(self.claim, self.bound, traced=traced)

    def exactly(self, instance: Instance, *, work: float) -> Decision:
        if self.exact_work > work or not self._records:
            return Decision(None, "it is too large to evaluate exactly")
        return exactly(self._alone, self.inputs, instance, work)

    def disturbed(self, instance: Instance) -> list[Inequality]:
        is_affordable = measure(self._sides, searches=False).time <= DISTURBING
        return disturbed(self._alone, self.inputs, instance) if is_affordable else []

    def of_variants(
        self, variants: Sequence[Variant], seed: int, draws: int, read: Read
    ) -> Readings:
        found = of_variants(
            self.trace, self.inputs, self.cost, variants, seed, draws, read, self.mesh
        )
        return dict(zip(self._parts, found, strict=True))

    def instances(self, seed: int, indices: Sequence[int]) -> Iterator[Instance]:
        size = self._size()
        for start in range(0, len(indices), size):
            words = key_words(seed, np.resize(indices[start : start + size], size))
            drawn, samples = self._draw(words, self.inputs, None)
            for place in range(min(size, len(indices) - start)):
                yield Instance(self._restored(drawn, place), words[place], to_numpy(samples, place))

    def batches(self, seed: int, *, first: int = 0, draws: int | None = None) -> Iterator[Batch]:
        # A costly draw is compiled for speed anyway, and judging it costs nothing beside it.
        is_small = self.cost.work < _COSTLY_DRAW and not self.ignores_key
        # Compiled twice, a search would end at two points, and its draws would not replay.
        is_repeatable = not self._has_search
        if draws is not None and is_small and is_repeatable and is_long_run(self.cost, draws):
            return self._judged_on_the_device(seed, first, self._size(draws, long_run=True))
        size = self._size(draws)
        is_shared = len(self._parts) > 1 and is_repeatable and self.mesh is None
        if draws is not None and is_shared and 1 < size < draws:
            return self._judged_as_a_step(seed, first, size, min(_JOINED, -(-draws // size)))
        return self._judged_on_the_host(seed, first, size)

    @property
    def _records(self) -> bool:
        return self.cost.work < _COSTLY_DRAW or self._has_search

    @property
    def _runs(self) -> Runs:
        """Of the claim alone, so that a draw replays. A long run has a program of its own."""
        if self.cost.work >= _COSTLY_DRAW:
            return "long"
        is_light = self.ignores_key or not is_long_run(self.cost, _MANY_DRAWS)
        return "briefly" if is_light and not self._has_search else "awhile"

    def _restored(self, parts: Sequence[Inequality], index: Any = ()) -> Inequality:
        """What the trace or its tape gave, in NumPy arrays and with the claim's own witness."""
        drawn = to_numpy(parts[self._place], index)
        return dataclasses.replace(drawn, witness=self._witness_from(drawn.witness))

    def _size(self, draws: int | None = None, *, long_run: bool = False) -> int:
        if self.ignores_key:
            return 1
        if self.batch_size is None:
            return default_batch_size(self.cost, is_cpu=on_cpu(self.mesh), long_run=long_run)
        if draws is not None:
            self.batch_size = min(self.batch_size, draws)
        self._require_memory(self.batch_size)
        return self.batch_size

    def _require_memory(self, size: int) -> None:
        require_memory(
            f"A batch of {size} draws of {self.name}" if size > 1 else f"A draw of {self.name}",
            8 * size * self.cost.largest,
            "Lower the claim's sizes, or batch_size.",
        )

    def _draw(self, words: Any, inputs: Any, mesh: Mesh | None) -> tuple[list[Inequality], Any]:
        """One program gives the draws and their samples, so the two always agree."""
        run = compiled(draw_batch, runs=self._runs, mesh=mesh)
        return self._once(
            (self.trace, mesh, words.tobytes()),
            lambda: run(replicate(words, mesh), inputs, self.trace, self._records),
        )

    def _judged_on_the_host(self, seed: int, first: int, size: int) -> Iterator[Batch]:
        """The least to compile: only the draws themselves."""
        mesh, inputs = self.mesh, replicate(self.inputs, self.mesh)

        def fetch(drawn: Sequence[Inequality], place: int) -> Inequality:
            return self._restored(collect(drawn, mesh), place)

        for words in key_batches(seed, first, size * (1 if mesh is None else mesh.size)):
            drawn, _ = self._draw(words, inputs, mesh)
            sides = jax.tree.map(np.asarray, collect(without_witness(drawn[self._place]), mesh))
            yield Batch(summarise(sides), sides, functools.partial(fetch, drawn))

    def _judged_as_a_step(self, seed: int, first: int, size: int, joined: int) -> Iterator[Batch]:
        """Only the sides are kept for the other steps, and in long batches, as each judges them."""
        run = compiled(draw_batch, runs=self._runs, mesh=None)

        def sides_from(start: int) -> list[Inequality]:
            batches = [
                [*map(without_witness, run(words, self.inputs, self.trace, self._records)[0])]
                for words in itertools.islice(key_batches(seed, start, size), joined)
            ]
            return jax.tree.map(lambda *arrays: np.concatenate(arrays), *batches)

        def fetch(start: int, place: int) -> Inequality:
            return self.inequality(seed, start + place)

        for start in itertools.count(first, joined * size):
            key = self.trace, seed, start, size, joined
            sides = self._once(key, functools.partial(sides_from, start))[self._place]
            yield Batch(summarise(sides), sides, functools.partial(fetch, start))

    def _judged_on_the_device(self, seed: int, first: int, size: int) -> Iterator[Batch]:
        mesh, run = self.mesh, compiled(judge_batches, runs="long", mesh=self.mesh)
        inputs = replicate((seed_words(seed), self.inputs), mesh)
        wanted = min(_WORK_OF_A_CALL // self.cost.work, _DRAWS_OF_A_CALL)
        # A loop keeps the keys apart from the samplers, which matters unless a draw is tiny.
        batches = 1 if size >= _DRAWS_OF_A_CALL else max(2, wanted // size)
        batches *= 1 if mesh is None else mesh.size

        def fetch(start: int, place: int) -> Inequality:
            return self.inequality(seed, start + place)

        def judge(start: int) -> list[Summary]:
            starts = replicate((start + size * np.arange(batches)).astype(np.uint32), mesh)
            return run(starts, inputs, self.trace, size, on_cpu(mesh))

        running = collections.deque()  # a call ahead, so that the device never waits for the host
        for start in itertools.count(first, batches * size):
            judging = functools.partial(judge, start)
            running.append((start, self._once((self.trace, mesh, seed, start, size), judging)))
            if len(running) > 1:
                start, judged = running.popleft()
                own = collect(judged[self._place], mesh)
                summary = Summary(*(np.asarray(part).ravel() for part in own))
                yield Batch(summary, None, functools.partial(fetch, start))


def _for_each(draw: Callable[[Array], PyTree], words: UInt32[Array, "draws 2"]) -> PyTree:
    keys = jax.random.wrap_key_data(words)
    if len(keys) == 1:  # unbatched, so that a cond runs only one branch
        return jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], draw(keys[0]))
    return jax.vmap(draw)(keys)


def draw_batch(
    words: UInt32[Array, "draws 2"], inputs: Sequence[Array], trace: Trace, records: bool
) -> tuple[list[Inequality], Any]:
    return _for_each(lambda key: trace.draw(key, inputs, records=records), words)


def judge_batches(
    starts: UInt32[Array, " batches"], shared: PyTree, trace: Trace, size: int, is_cpu: bool
) -> list[Summary]:
    seed, inputs = shared

    def draw(key: Array) -> list[Inequality]:
        return [*map(without_witness, trace.draw(key, inputs)[0])]

    def judge(batch: Array) -> list[Summary]:
        return read_together(functools.partial(summarise, xp=jnp), _for_each(drawing, batch))

    drawing = with_rule(draw, vectorised) if is_cpu else draw
    # Made before the loop, or XLA would derive a key again for each number that it samples.
    words = jnp.stack(threefry(seed, starts[:, None] + jnp.arange(size, dtype=jnp.uint32)), axis=-1)
    return jax.lax.map(judge, words)
