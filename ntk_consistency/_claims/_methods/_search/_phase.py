"""A phase of a round, as the device walks it: read the probes, keep the best, and move."""

import enum
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from ...._interpreter import Softness
from ....sets import Cube
from ..._climb import (
    FADING,
    Annealing,
    Ascent,
    Breeding,
    Dice,
    Move,
    Mutation,
    Noise,
    Polish,
    Reading,
)
from ._charts import LIMIT, Far
from ._reader import Read, Reader, Rows, Team, Walk, Words
from ._starts import varied_starts

TIED = 1e-9  # a score this near 0 is that of equal sides, where most climbs end
_PATIENCE = 12  # steps, over which a climb must gain a thousandth of what it lacks
_STEEPEST = 1e100


class Gait(enum.IntEnum):
    """Looking moves nothing. The last two have a program of their own, which few searches need."""

    looking = 0
    screening = 1
    ascent = 2
    mutation = 3
    polish = 4
    annealing = 5
    breeding = 6


class Seen(NamedTuple):
    """For each of a round's records, and each row, the point of the highest value so far."""

    points: Float[Any, "4 starts size"]
    values: Float[Any, "4 starts"]


class Climb(NamedTuple):
    probes: Rows
    reading: Reading  # the latest
    seen: Seen
    moves: dict[Gait, Any]  # the state of each
    rates: Float[Any, "starts 1"]  # of an ascent
    earlier: Float[Any, "starts 1"]  # the heights of a polish, when they were last compared


class Phase(Walk):
    """`lot` is a uniform number, which varies a population's manners."""

    gait: Int[Any, ""]
    steps: Float[Any, ""]
    limit: Float[Any, ""]
    lot: Float[Any, ""]
    wants_slopes: Bool[Any, ""]
    is_far: Bool[Any, ""]
    far: Far
    is_population: bool = eqx.field(static=True)

    @classmethod
    def of(
        cls,
        gait: Gait,
        steps: int,
        region: Cube,
        far: Far | None = None,
        *,
        lot: float = 0.0,
        wants_slopes: bool = False,
    ) -> "Phase":
        return cls(
            gait=np.int32(gait),
            steps=np.float64(steps),
            limit=np.float64(region.limit),
            lot=np.float64(lot),
            wants_slopes=np.bool_(wants_slopes or gait in (Gait.ascent, Gait.polish)),
            is_far=np.bool_(far is not None),
            far=far or Far(np.zeros((2, region.size))),
            is_population=gait >= Gait.annealing,
        )

    @property
    def takes_slopes(self) -> bool:
        return not self.is_population

    def started(self, points: Rows, rates: Any = 0.0) -> Climb:
        """On the host."""
        zeros = np.zeros(len(points))
        reading = Reading(zeros, zeros, np.zeros_like(points), zeros, zeros, zeros, zeros > 0)
        seen = Seen(np.zeros((4, *points.shape)), np.full((4, len(points)), -np.inf))
        rates = rates + zeros[:, None]
        moves = {gait: move.init(points) for gait, move in self._moves(rates).items()}
        return Climb(points, reading, seen, moves, rates, zeros[:, None] - np.inf)

    def step(self, state: Climb, read: Read, step: Int[Array, ""], dice: Dice) -> Climb:
        probes, progress = state.probes, step / self.steps
        z, stretch = probes, 1.0
        if not self.is_population:
            z, stretch = jax.lax.cond(
                self.is_far,
                lambda: (self.far(probes), self.far.slope(probes)),
                lambda: (probes, jnp.ones_like(probes)),
            )
        reading = read(z, FADING**progress, self.wants_slopes)
        reading = reading._replace(slope=jnp.clip(reading.slope * stretch, -_STEEPEST, _STEEPEST))
        state = state._replace(reading=reading, seen=self._seen(state.seen, z, reading))

        noise = dice if self.is_population else _noise(dice, probes.shape)

        def moved(move: Move, own: tuple[Rows, Any]) -> tuple[Rows, Any]:
            after = move.step(own[1], reading, progress, noise)
            return after.probes, after

        for gait, move in self._moves(state.rates).items():
            own = state.probes, state.moves[gait]
            probes, after = _if(self.gait == gait, functools.partial(moved, move), own)
            state = state._replace(probes=probes, moves=state.moves | {gait: after})
        return state if self.is_population else self._renewed(state, step, dice)

    def _moves(self, rates: Any) -> dict[Gait, Any]:
        region = Cube(self.far.limits.shape[1], self.limit)
        if self.is_population:
            annealing = Annealing(region, share=10 ** (2 * self.lot - 4))
            return {Gait.annealing: annealing, Gait.breeding: Breeding(region, self.lot)}
        return {
            Gait.ascent: Ascent(region, rate=rates),
            Gait.mutation: Mutation(region),
            Gait.polish: Polish(region, history=8),
        }

    def _seen(self, seen: Seen, z: Rows, reading: Reading) -> Seen:
        """In the order of a round's records: any, the tightest, the promising and the unseen."""
        score = reading.score
        is_unseen = reading.is_lost | ((score == -np.inf) & (reading.rhs == np.inf))
        is_unseen |= self.is_far & (reading.lhs == 0) & (reading.rhs == 0)
        values = jnp.stack(
            [
                score,
                jnp.where(score <= 0, -reading.ratio, -np.inf),
                jnp.where(score < -TIED, score, -np.inf),
                jnp.where(is_unseen, -abs(z).max(axis=1), -np.inf),
            ]
        )
        is_better = values > seen.values
        points = jnp.where(is_better[..., None], z, seen.points)
        return Seen(points, jnp.where(is_better, values, seen.values))

    def _renewed(self, state: Climb, step: Array, dice: Dice) -> Climb:
        """A screening starts anew at each step. So does a polish that has stalled, as most soon
        do on equal sides.
        """
        is_screening, polish = self.gait == Gait.screening, self._moves(None)[Gait.polish]
        is_due = (step % _PATIENCE == 0) & (self.steps - step > 2 * _PATIENCE)

        def renewed(own: tuple[Rows, Any, Array]) -> tuple[Rows, Any, Array]:
            _, climbs, earlier = own
            to_go = jnp.minimum(-climbs.heights, 1)
            is_stalled = (to_go > 0) & (climbs.heights - earlier < 1e-3 * to_go + 1e-14)
            fresh = polish.region.project(varied_starts(dice, *state.probes.shape))
            climbs = polish.restarted(climbs, is_stalled | is_screening, fresh)
            return climbs.probes, climbs, climbs.heights

        is_due = is_screening | (is_due & (self.gait == Gait.polish))
        climbs = state.moves[Gait.polish]
        own = state.probes, climbs._replace(moves=None, changes=None), state.earlier  # no copies
        probes, after, earlier = jax.lax.cond(is_due, renewed, lambda same: same, own)
        moves = state.moves | {
            Gait.polish: after._replace(moves=climbs.moves, changes=climbs.changes)
        }
        return state._replace(probes=probes, moves=moves, earlier=earlier)


def _if(is_wanted: Any, change: Callable[[Any], Any], state: Any) -> Any:
    """A loop of one trip or none. XLA changes its state in place, where a cond would copy it."""
    return jax.lax.fori_loop(0, is_wanted.astype(int), lambda _, old: change(old), state)


def _noise(dice: Dice, shape: tuple[int, ...]) -> Noise:
    gaussians = dice.standard_normal(shape), dice.standard_normal(shape)
    return Noise(gaussians, dice.random((4, shape[0], 1)))


def readings_at(read: Reader, points: Rows, words: Words) -> Reading:
    """Of any number of points, by the program that climbs. The slopes mean nothing."""
    starts, phase = read.starts, Phase.of(Gait.looking, 1, Cube(read.size, LIMIT))
    bank, softness = read.bank(None), Softness(np.zeros(starts), np.zeros(starts, bool))
    teams = [
        Team(phase.started(points[rows]), bank, words[rows], np.full(starts, -1), softness)
        for rows in np.resize(np.arange(len(points)), (-(-len(points) // starts), starts))
    ]
    found = read.walked(phase, teams, 1, lambda climb: climb.reading)
    return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(points)], *found)
