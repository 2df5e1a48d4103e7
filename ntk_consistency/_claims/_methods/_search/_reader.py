"""Walking on a taped claim: compiled loops that read it at many points, and then move them."""

import abc
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Float, Int, PyTree, UInt32

from ...._interpreter import Crew, Softness, Wave, has_own_loop, within_trips
from ...._support import Graph, opened_graph, replicate, trace_anew
from ...._tape import Quantiles
from ..._climb import Bank, Dice, Reading, Terrain
from ..._statement import Inequality

Rows = Float[Any, "starts size"]
Words = UInt32[Any, "starts 2"]  # the keys of the randomness that is not on the tape
# Of points, and by what factor the gates' widths have faded. Whether slopes are wanted comes last.
Read = Callable[[Rows, Any, Bool[Any, ""]], Reading]


class OnTheTape(Protocol):
    """A claim as a function of so many Gaussian numbers."""

    @property
    def size(self) -> int: ...

    def __call__(
        self, z: Array, words: Array, inputs: Sequence[Any], quantiles: Quantiles
    ) -> Inequality: ...


class Team(NamedTuple):
    """The rows that one task walks. Only their `state` changes."""

    state: PyTree
    bank: Bank
    words: Words
    foci: Int[Any, " starts"]
    softness: Softness


class Walk(eqx.Module):
    """What all teams do at each step. Its arrays can change without compiling anything."""

    @property
    def takes_slopes(self) -> bool:
        return True

    @abc.abstractmethod
    def step(self, state: PyTree, read: Read, step: Int[Array, ""], dice: Dice) -> PyTree:
        """It calls `read` once, since the claim is compiled for each call."""


class Reader:
    """Counts its evaluations. `planned` sets the rest.

    Attributes:
        trips: Where the claim's own `while` loops are given up.
        most_trips: Where they are on a second look.
        is_long: Whether to compile for speed.
        stride: The most steps in one call.
    """

    def __init__(self, function: OnTheTape, inputs: Sequence[Any], mesh: Mesh | None) -> None:
        self.graph, constants = _sides_of(function, tuple(map(jax.typeof, inputs)))
        self._inputs = replicate(jax.device_put((*inputs, *constants)), mesh)
        self.size, self.entries = function.size, Terrain(self.graph, ()).entries
        self.trips = self.most_trips = self.evaluations = 0
        self.has_loop = has_own_loop(self.graph.jaxpr)
        self.has_slopes, self.is_long = True, False
        self.crew, self.starts, self.stride = Crew(mesh, 1), 1, 1

    def bank(self, rng: np.random.Generator | None) -> Bank:
        return Bank.of(rng, self.starts * (self.size + 4) + 64)

    def walked(
        self,
        walk: Walk,
        teams: Sequence[Team],
        steps: int,
        part: Callable[[PyTree], PyTree],
        advance: Callable[[float], None] = lambda share: None,
    ) -> list[PyTree]:
        """That part of each team's last state. `advance` hears of each share of the work."""
        waves, spans = [*self.crew.waves(teams)], range(0, steps, self.stride)
        for first in spans:
            count = min(self.stride, steps - first)
            for wave in waves:
                self._apply(wave, walk, np.array([first, first + count]))
                if steps * len(waves) > self.stride:  # so that the bar moves, and Ctrl-C is heard
                    wave.wait()
                advance(count / steps * wave.count / len(teams))
        parts = [one for wave in waves for one in wave.fetched(lambda team: part(team.state))]
        self.evaluations += steps * len(teams) * self.starts  # only now, as a callback may raise
        return parts

    def _apply(self, wave: Wave, walk: Walk, span: np.ndarray) -> None:
        has_slopes, inputs = (
            self.has_slopes and walk.takes_slopes,
            (np.int64(self.trips), *self._inputs),
        )
        # A short search compiles the claim once, and pays for slopes that it does not use.
        course = Course(self.graph, has_slopes, skips_slopes=has_slopes and self.is_long)
        try:
            wave.apply(
                walk_on, walk, course, span, inputs, runs="long" if self.is_long else "awhile"
            )
        except (NotImplementedError, TypeError, ValueError):
            if not has_slopes:
                raise
            self.has_slopes = False  # JAX cannot differentiate the claim
            self._apply(wave, walk, span)


@functools.lru_cache(maxsize=8)  # for the steps of a proof
def _sides_of(function: OnTheTape, avals: tuple[Any, ...]) -> tuple[Graph, tuple[Any, ...]]:
    """A graph of (z, words, trips, *inputs, *constants), and those constants."""

    def sides(z: Array, words: Array, trips: Array, inputs: Sequence[Array]) -> tuple:
        return Terrain.sides(function(z, words, inputs, "rough"))

    example = np.zeros(function.size), np.zeros(2, np.uint32), np.int64(0)
    closed = jax.make_jaxpr(sides)(*example, avals)
    return opened_graph(closed), tuple(closed.consts)


class Course(NamedTuple):
    """What is compiled of the claim."""

    graph: Graph
    has_slopes: bool
    skips_slopes: bool  # at the steps that want none


def walk_on(
    team: Team, walk: Walk, course: Course, span: Int[Array, " 2"], inputs: Sequence[Any]
) -> Team:
    def read(points: Rows, fading: Any, wants_slopes: Any) -> Reading:
        softness = team.softness._replace(width=fading * team.softness.width)

        def rows(with_slopes: bool) -> Reading:
            each = functools.partial(_read_row, course.graph, with_slopes, inputs)
            return jax.vmap(each)(points, team.words, team.foci, softness)

        if course.skips_slopes:
            return jax.lax.cond(wants_slopes, lambda: rows(True), lambda: rows(False))
        return rows(course.has_slopes)

    def step(number: Array, state: PyTree) -> PyTree:
        return walk.step(state, read, number, Dice(team.bank, number))

    return team._replace(state=jax.lax.fori_loop(span[0], span[1], step, team.state))


def _read_row(
    graph: Graph,
    with_slopes: bool,
    inputs: Sequence[Any],
    point: Array,
    words: Array,
    focus: Array,
    softness: Softness,
) -> Reading:
    terrain = Terrain(graph, (words, *inputs))
    if has_own_loop(graph.jaxpr):
        limited, (_, *inputs), _ = trace_anew(
            functools.partial(_lost_if_endless, graph), point, *terrain.inputs
        )
        terrain = Terrain(limited, inputs)
    if with_slopes:
        return terrain.read_with_slope(point, focus, softness)
    return terrain.read(point, focus)


def _lost_if_endless(graph: Graph, point: Array, words: Array, trips: Array, *inputs: Any) -> tuple:
    (lhs, rhs, slack, given), was_cut = within_trips(
        graph.jaxpr, [point, words, trips, *inputs], trips
    )
    return jnp.where(was_cut, jnp.nan, lhs), rhs, slack, given | was_cut
