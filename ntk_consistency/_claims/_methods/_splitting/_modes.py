"""The likeliest ways to fail: the failing points of the tape that are nearest to 0.

Splitting follows what raises the left side first. A way to fail that shows only far out is found
from starts that are already there.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int
from scipy import special

from ...._interpreter import Softness
from ...._tape import Quantiles
from ....sets import Cube
from ..._climb import Ascent, Dice, foci_of
from ..._program import Taped, TapedTrace
from ..._statement import Inequality
from .._evidence import Request
from .._search import Read, Reader, Team, Walk, planned

Rows = Float[Any, "points size"]

_SCREENING, _CLIMBING, _NEARING = range(3)
_STEPS = 64, 24, 96  # of each of these tasks, in a wave
_MOST_WAVES, _MOST_MODES = 4, 256
_APART = 0.7  # nearer points are one mode
_BEYOND_Q = 4.0  # how much further out than the level q a mode is looked for


@dataclasses.dataclass(frozen=True)
class _WithItsLaw:
    function: TapedTrace

    @property
    def size(self) -> int:
        return self.function.size

    def __call__(
        self, z: Array, words: Array, inputs: Sequence[Any], quantiles: Quantiles
    ) -> Inequality:
        return self.function(z, words, inputs, "law")


@np.errstate(all="ignore")
def modes_of(
    taped: Taped, q: float, request: Request, rng: np.random.Generator
) -> tuple[Rows, int]:
    """The nearest first; and the evaluations. Waves go on while they find much that is new."""
    read = Reader(_WithItsLaw(taped.function), taped.inputs, request.mesh)
    modes = np.empty((0, taped.tape.size))
    plan = planned(read, dataclasses.replace(request, effort=1.0), rng)
    waves = plan.steps / sum(_STEPS)
    for _ in range(0 if plan.is_empty else min(math.ceil(waves), _MOST_WAVES)):
        found = _nearest_failures(read, -float(special.ndtri(q)), min(waves, 1), rng)
        known = special.ndtr(-_norms(modes)).sum()
        modes = _distinct(np.concatenate([modes, found]))
        if known and special.ndtr(-_norms(modes)).sum() < 1.05 * known:
            break
    return modes, read.evaluations


def _norms(points: Rows) -> Float[np.ndarray, " points"]:
    return np.linalg.norm(points, axis=1)


def _distinct(points: Rows) -> Rows:
    kept: list[int] = []
    for row in np.argsort(_norms(points), kind="stable"):
        if len(kept) < _MOST_MODES and np.all(_norms(points[kept] - points[row]) > _APART):
            kept.append(row)
    return points[kept]


def _nearest_failures(read: Reader, reach: float, share: float, rng: np.random.Generator) -> Rows:
    """One wave, with that share of the usual steps."""
    count, zeros = read.starts, np.zeros((read.starts, read.size))
    words = rng.integers(2**32, size=(count, 2), dtype=np.uint32)
    softness = Softness(np.resize([0.1, 0.0], count), np.zeros(count, bool))
    rates, points, fails = 10 ** rng.uniform(-0.7, 0, (count, 1)), zeros, np.zeros((count, 1), bool)
    for task, steps in enumerate(_STEPS):
        if task == _NEARING and not fails.any():
            break
        walk = _Approach(np.int32(task), np.float64(max(reach, 1.0)), rates)
        state = _Rows(points, fails, walk.ascent(read.size).init(points), zeros, 0 * rates + 0.1)
        foci = foci_of(count, read.entries, rng) if task == _CLIMBING else np.full(count, -1)
        team = Team(state, read.bank(rng), words, foci, softness)
        ((points, fails),) = read.walked(
            walk, [team], 1 + math.ceil(share * steps), lambda rows: rows[:2]
        )
    return points[fails[:, 0]]


class _Rows(NamedTuple):
    points: Rows
    fails: Bool[Any, "points 1"]
    climb: Any  # an ascent's state, whose probes serve for every task
    slopes: Rows
    cuts: Float[Any, "points 1"]  # by how much the next probe is shortened

    def probing(self, probes: Rows) -> "_Rows":
        return self._replace(climb=self.climb._replace(probes=probes))


class _Approach(Walk):
    """`reach` is the distance at which a half-space has the probability q."""

    task: Int[Any, ""]
    reach: Float[Any, ""]
    rates: Float[Any, "points 1"]

    def ascent(self, size: int) -> Ascent:
        return Ascent(Cube(size, self.reach + _BEYOND_Q), rate=self.rates)

    def step(self, state: _Rows, read: Read, step: Int[Array, ""], dice: Dice) -> _Rows:
        probes = state.climb.probes
        reading = read(probes, 1.0, self.task != _SCREENING)
        fails = (reading.score > 0)[:, None]

        def climbed() -> _Rows:
            points = jnp.where(fails & ~state.fails, probes, state.points)
            climb = self.ascent(probes.shape[1]).step(state.climb, reading, 0.0, None)
            return state._replace(points=points, fails=state.fails | fails, climb=climb)

        tasks = [
            lambda: self._screened(state, fails & (step > 0), dice),
            climbed,
            lambda: _drawn_nearer(state, fails, reading.slope, step, dice),
        ]
        return jax.lax.switch(self.task, tasks)

    def _screened(self, state: _Rows, fails: Array, dice: Dice) -> _Rows:
        """A third of the rows keep their nearest failure, a third the first, and a third none."""
        probes, roles = state.climb.probes, np.arange(len(fails))[:, None] % 3
        is_nearer = (roles == 0) & (_lengths(probes) < _lengths(state.points))
        fails &= roles < 2
        points = jnp.where(~state.fails | (fails & is_nearer), probes, state.points)
        state = state._replace(points=points, fails=state.fails | fails)
        return state.probing(self._far_out(dice, *probes.shape))

    def _far_out(self, dice: Dice, count: int, size: int) -> Rows:
        """A run of neighbouring coordinates, as of one sampler, is shifted or made wide."""
        how_many, where, how_far, kind = dice.random((4, count, 1))
        lengths = jnp.floor((2.0 * size) ** jnp.maximum(1.2 * how_many - 0.2, 0))
        first = jnp.floor(1 - lengths + where * (size - 1 + lengths))
        is_moved = (np.arange(size) >= first) & (np.arange(size) < first + lengths)
        shift = self.reach / jnp.sqrt(is_moved.sum(axis=1, keepdims=True, dtype=float))
        noise = dice.standard_normal((count, size))
        moved = jnp.where(kind < 0.5, jnp.where(kind < 0.25, -shift, shift), (1 + shift) * noise)
        points = jnp.where(is_moved, (1 + how_far) * moved, 0.1 * noise)
        return self.ascent(size).region.project(points)


def _drawn_nearer(state: _Rows, fails: Array, slopes: Rows, step: Array, dice: Dice) -> _Rows:
    """Keep a shorter point if it fails, and try the next: turned to the slope, or sparser."""
    cuts = jnp.clip(state.cuts * jnp.where(fails, 1.5, 0.6), 1e-3, 0.5)
    cuts = jnp.where((step > 0) & (step % 4 != 1), cuts, state.cuts)
    points = jnp.where(fails, state.climb.probes, state.points)
    slopes = jnp.where(fails, slopes, state.slopes)

    lengths, sizes, lots = _lengths(points), abs(points), dice.random(cuts.shape)
    floors = lots**2 * sizes.max(axis=1, keepdims=True)
    is_small = jnp.where(step % 8, sizes < floors, dice.random(points.shape) < floors / lengths)
    turns = (step % 4 > 1) * jnp.minimum(10 ** (1.5 * lots - 1), 1)
    ways = (1 - turns) * _units(points) + turns * _units(slopes)
    shorter = (1 - cuts) * lengths * _units(ways)
    probes = jnp.where(step % 4, shorter, jnp.where(is_small, 0, points))
    return state._replace(points=points, slopes=slopes, cuts=cuts).probing(probes)


def _lengths(rows: Rows) -> Array:
    return jnp.linalg.norm(rows, axis=1, keepdims=True)


def _units(rows: Rows) -> Rows:
    rows = rows / abs(rows).max(axis=1, keepdims=True)
    return jnp.nan_to_num(rows / _lengths(rows))
