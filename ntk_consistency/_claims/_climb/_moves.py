"""Ways to climb. Each is a pure `init` and `step` for many starts at once, one in each row.

A state's `probes` are where the terrain is to be read next, and `step` is given those readings.
Its `points` are where the starts stand, always in the region. `progress` runs from 0 to 1.

`init` keeps NumPy's arrays in NumPy, so that the host can start a climb without compiling.
"""

import abc
import dataclasses
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from ...sets import Region
from ._terrain import Reading

Rows = Float[Any, "starts size"]
Column = Float[Any, "starts 1"]


class Noise(NamedTuple):
    gaussians: tuple[Rows, ...]  # two
    uniforms: Float[Any, "4 starts 1"]


@dataclasses.dataclass(frozen=True)
class Move(abc.ABC):
    region: Region

    needs_slope: ClassVar[bool] = True

    @abc.abstractmethod
    def init(self, points: Rows) -> Any: ...

    @abc.abstractmethod
    def step(self, state: Any, reading: Reading, progress: Any, noise: Any) -> Any: ...


class _AscentState(NamedTuple):
    points: Rows
    probes: Rows
    momenta: Rows
    squares: Rows
    steps: Column


@dataclasses.dataclass(frozen=True)
class Ascent(Move):
    """Projected Adam, at a rate that fades.

    Its second moments are shared within a block of the region, or it would come to rest on the
    wrong part of a sphere.

    Attributes:
        rate: The length of the first steps, in each block.
        blurs: For each start, the length of the noise that moves the first probes off the point.
            It fades to 0. Blurred slopes see past kinks, but the probes may leave the region.
    """

    rate: Any
    blurs: Column | None = None

    momentum: ClassVar[float] = 0.9
    memory: ClassVar[float] = 0.95

    def init(self, points: Rows) -> _AscentState:
        zeros = _namespace(points).zeros_like(points)
        return _AscentState(points, points, zeros, zeros, zeros[:, :1])

    def step(
        self, state: _AscentState, reading: Reading, progress: Any, noise: Noise | None
    ) -> _AscentState:
        region, count = self.region, state.steps + 1
        slopes = _scaled(reading.slope)  # a real one can be 1e-100
        momenta = self.momentum * state.momenta + (1 - self.momentum) * slopes
        squares = self.memory * state.squares + (1 - self.memory) * region.lengths(slopes) ** 2
        unbiasing = jnp.sqrt(1 - self.memory**count) / (1 - self.momentum**count)
        rate = self.rate * unbiasing * jnp.cos(progress * jnp.pi / 2) ** 2
        probes = points = region.project(state.points + rate * _over(momenta, jnp.sqrt(squares)))
        if self.blurs is not None and noise is not None:
            spread = self.blurs * (1 - progress) ** 2 / region.lengths(jnp.ones_like(points[0]))
            probes = points + spread * noise.gaussians[0]
        return _AscentState(points, probes, momenta, squares, count)


class _PolishState(NamedTuple):
    points: Rows
    probes: Rows
    heights: Column
    slopes: Rows
    directions: Rows  # of length 1
    strides: Column  # the length of the last move tried
    moves: Float[Any, "history starts size"]  # the newest first
    changes: Float[Any, "history starts size"]  # by how much each move lowered the slope


@dataclasses.dataclass(frozen=True)
class Polish(Move):
    """L-BFGS along the region, which never steps down.

    Optax's line search would make every start wait for the slowest. Here a step that fails is
    shortened, and tried again as that start's next probe.
    """

    history: int

    def init(self, points: Rows) -> _PolishState:
        xp = _namespace(points)
        zeros, past = xp.zeros_like(points), xp.zeros((self.history, *points.shape), points.dtype)
        heights, strides = zeros[:, :1] - jnp.inf, zeros[:, :1] + 0.03
        return _PolishState(points, points, heights, zeros, zeros, strides, past, past)

    def step(
        self, state: _PolishState, reading: Reading, progress: Any, noise: Any
    ) -> _PolishState:
        heights = reading.height[:, None]
        is_up = heights > state.heights
        # A start that has shortened its step to nothing forgets its history and begins again.
        is_stuck = ~is_up & (state.strides < jnp.finfo(heights.dtype).eps ** 0.75)
        points = jnp.where(is_up, state.probes, state.points)
        slopes = jnp.where(is_up, self._along(state.probes, reading.slope), state.slopes)

        move, change = points - state.points, state.slopes - slopes
        is_curved = _dot(move, change) > 0
        is_remembered = ~(is_up | is_stuck)
        moves, changes = (
            jnp.where(
                is_curved, jnp.concat([new[None], past[:-1]]), jnp.where(is_remembered, past, 0)
            )
            for new, past in ((move, state.moves), (change, state.changes))
        )
        directions = jnp.where(is_curved, _quasi_newton(slopes, moves, changes), _scaled(slopes))
        lengths = jnp.sqrt(_dot(directions, directions))
        directions = jnp.where(is_remembered, state.directions, _over(directions, lengths))

        longer = jnp.where(is_curved, jnp.minimum(lengths, 8 * state.strides), 3 * state.strides)
        shorter = jnp.where(is_stuck, 0.03, state.strides / 4)
        strides = jnp.where(is_up, jnp.minimum(longer, self.region.size**0.5), shorter)
        probes = self.region.project(points + strides * directions)
        heights = jnp.maximum(heights, state.heights)
        return _PolishState(points, probes, heights, slopes, directions, strides, moves, changes)

    def restarted(self, state: _PolishState, rows: Column, points: Rows) -> _PolishState:
        """Those rows start again at `points`. Their next step forgets their history."""
        first = self.init(points)
        names = "points", "probes", "heights", "strides"
        return state._replace(
            **{x: jnp.where(rows, getattr(first, x), getattr(state, x)) for x in names}
        )

    def _along(self, points: Rows, slopes: Rows) -> Rows:
        """The slopes without the part that points out of the region."""
        nudge = float(jnp.finfo(points.dtype).eps) ** (1 / 3)
        lengths = self.region.lengths(slopes)
        moved = self.region.project(points + nudge * _over(slopes, lengths))
        return (moved - points) / nudge * lengths


def _quasi_newton(slopes: Rows, moves: Array, changes: Array) -> Rows:
    """The two loops of L-BFGS."""

    def back(slopes: Rows, pair: tuple[Rows, Rows, Column]) -> tuple[Rows, Column]:
        move, change, weight = pair
        share = weight * _dot(move, slopes)
        return slopes - share * change, share

    def forth(directions: Rows, given: tuple[Any, Column]) -> tuple[Rows, None]:
        (move, change, weight), share = given
        return directions + (share - weight * _dot(change, directions)) * move, None

    curvatures = _dot(moves, changes)
    pairs, is_short = (moves, changes, _over(1.0, curvatures)), len(moves) <= 2
    slopes, shares = jax.lax.scan(back, slopes, pairs, unroll=is_short)
    directions = slopes * _over(curvatures[0], _dot(changes[0], changes[0]))
    return jax.lax.scan(forth, directions, (pairs, shares), reverse=True, unroll=is_short)[0]


class _MutationState(NamedTuple):
    points: Rows
    probes: Rows
    heights: Column
    reaches: Column  # of a small move; it grows with success and shrinks with failure
    is_small: Bool[Array, "starts 1"]  # whether the probe is such a move


@dataclasses.dataclass(frozen=True)
class Mutation(Move):
    """Change some coordinates at random, and keep the change unless it leads down.

    It needs no slope, and drifts across the plateaus of discrete samplers.
    """

    needs_slope: ClassVar[bool] = False

    def init(self, points: Rows) -> _MutationState:
        zeros = _namespace(points).zeros_like(points[:, :1])
        return _MutationState(points, points, zeros - float("inf"), zeros + 0.1, zeros > 0)

    def step(
        self, state: _MutationState, reading: Reading, progress: Any, noise: Noise
    ) -> _MutationState:
        heights = reading.height[:, None]
        is_kept = heights >= state.heights
        points = jnp.where(is_kept, state.probes, state.points)
        factors = jnp.where(heights > state.heights, 2.0, jnp.where(is_kept, 1.2, 0.75))
        reaches = jnp.where(state.is_small, factors * state.reaches, state.reaches)
        reaches = jnp.clip(reaches, float(jnp.finfo(points.dtype).eps) ** 0.75, 1)

        (lots, jitter), (kind, how_many, how_far, shift) = noise
        is_small = kind > 0.6
        others = jnp.roll(points, (shift[0, 0] * self.region.size).astype(int), axis=1)
        changed = points + jnp.where(is_small, reaches, 4 ** (2 * how_far - 1)) * jitter
        changed = jnp.where(kind < 0.2, others, changed)  # equal to another coordinate
        factors = jnp.where(kind < 0.07, -1.0, jnp.exp(-16 * how_far))  # negated, or towards 0
        changed = jnp.where(kind < 0.13, factors * points, changed)
        # Often one coordinate, and at times all.
        is_chosen = lots >= lots.max(axis=1, keepdims=True) - 8 * how_many**4
        probes = self.region.project(jnp.where(is_chosen, changed, points))
        heights = jnp.maximum(heights, state.heights)
        return _MutationState(points, probes, heights, reaches, is_small)


def _namespace(array: Any) -> Any:
    return array.__array_namespace__()


def _dot(first: Array, second: Array) -> Array:
    return jnp.sum(first * second, axis=-1, keepdims=True)


def _scaled(rows: Rows) -> Rows:
    return _over(rows, abs(rows).max(axis=1, keepdims=True))


def _over(top: Any, bottom: Array) -> Array:
    """A quotient that is 0 where nothing is to divide by."""
    return top / jnp.where(bottom > jnp.finfo(bottom.dtype).tiny, bottom, jnp.inf)
