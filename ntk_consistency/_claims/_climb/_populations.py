"""Moves for discrete points, in which the rows work together. They need no slope.

All rows must follow the same entry, since their heights are compared.
"""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ..._support import either
from ._dice import Dice
from ._moves import Move, Rows
from ._terrain import Reading, Scalar

Heights = Float[Any, " members"]

_EQUAL = 1e-12  # heights that differ by less are those of one discrete point
_MOST_CHANGES = 3


def _redrawn(points: Rows, dice: Dice, share: float = 1.0) -> Rows:
    """Mostly one change to that share of the rows: two coordinates swapped, or one negated or
    drawn anew.
    """
    (count, size), columns = points.shape, jnp.arange(points.shape[1])
    lots, shape = dice.random((count, 1)), (_MOST_CHANGES, count, 1)

    def changed(points: Rows, change: Any) -> tuple[Rows, None]:
        odds, here, there, kind, fresh = change
        here, there = (here * size).astype(int), (there * size).astype(int)
        old, other = (jnp.take_along_axis(points, at, axis=1, mode="clip") for at in (here, there))
        new = jnp.where(kind < 0.35, other, jnp.where(kind < 0.6, -old, fresh))
        swapped = jnp.where((columns == there) & (kind < 0.35), old, points)
        return jnp.where(lots < odds, jnp.where(columns == here, new, swapped), points), None

    uniforms = [dice.random(shape) for _ in range(3)]
    changes = share / 4.0 ** np.arange(_MOST_CHANGES), *uniforms, dice.standard_normal(shape)
    return jax.lax.scan(changed, points, changes)[0]


def _finite_quantile(values: Heights, share: float) -> Scalar:
    """Of those above −inf. It is inf if there are none."""
    is_finite = values > -np.inf
    ranked = jnp.sort(jnp.where(is_finite, values, np.inf).ravel())
    return ranked[(share * is_finite.sum()).astype(int)]


class _AnnealingState(NamedTuple):
    points: Rows  # one for each chain
    probes: Rows
    heights: Heights
    temperature: Scalar  # 0 until a step down has been seen


@dataclasses.dataclass(frozen=True)
class Annealing(Move):
    """A few long chains, each of which tries several changes at once, and at times steps down.

    Attributes:
        share: Of the steps down that are taken at last, and a twentieth of that at first. The
            temperature follows.
    """

    share: Any

    needs_slope: ClassVar[bool] = False
    tries: ClassVar[int] = 8

    def init(self, points: Rows) -> _AnnealingState:
        chains = points[:: self.tries]
        return _AnnealingState(chains, points, np.full(len(chains), -np.inf), np.float64(0))

    def step(
        self, state: _AnnealingState, reading: Reading, progress: Any, noise: Dice
    ) -> _AnnealingState:
        chains = np.arange(len(state.points))
        heights = reading.height.reshape(len(chains), -1)
        gains = jnp.where(heights == state.heights[:, None], 0, heights - state.heights[:, None])
        temperature = self._tempered(state.temperature, -gains, progress)
        is_taken = gains >= temperature * jnp.log(noise.random(gains.shape)) - _EQUAL
        chosen = jnp.argmax(is_taken * (1 + (gains > _EQUAL) + noise.random(gains.shape)), axis=1)
        moves, tried = is_taken.any(axis=1), state.probes.reshape(*heights.shape, -1)
        points = jnp.where(moves[:, None], tried[chains, chosen], state.points)
        probes = _redrawn(jnp.repeat(points, heights.shape[1], axis=0), noise)
        heights = jnp.where(moves, heights[chains, chosen], state.heights)
        return _AnnealingState(points, self.region.project(probes), heights, temperature)

    def _tempered(self, before: Scalar, losses: Array, progress: Any) -> Scalar:
        is_down = (losses > _EQUAL) & (losses < np.inf)
        temperature = jax.lax.cond(
            before > 0,
            lambda: before,
            lambda: _finite_quantile(jnp.where(is_down, losses, -np.inf), 0.1),
        )
        taken = jnp.mean(jnp.exp(-losses / temperature), where=is_down)
        surplus = taken / (self.share * 20 ** (1 - progress)) - 1
        tempered = temperature * jnp.exp(-0.15 * jnp.minimum(surplus, 1))
        return jnp.where(is_down.any(), tempered, before)


class _BreedingState(NamedTuple):
    points: Rows  # the elite
    probes: Rows
    heights: Heights
    record: Scalar
    waited: Scalar  # evaluations since the record
    age: Scalar  # and since the start
    luck: Scalar  # in the choice of the elite, against its lead over its children


@dataclasses.dataclass(frozen=True)
class Breeding(Move):
    """The cross-entropy method: each coordinate of a child is that of some member of an elite.

    An elite that has stopped gaining is replaced by random points.

    Attributes:
        lot: A uniform number, which says whether the first elite is chosen with some luck.
    """

    lot: Any

    needs_slope: ClassVar[bool] = False
    members: ClassVar[int] = 32
    patience: ClassVar[int] = 4000  # evaluations

    def init(self, points: Rows) -> _BreedingState:
        elite, heights = np.zeros((self.members, points.shape[1])), np.full(self.members, -np.inf)
        luck = np.float64(0.3) * (self.lot < 0.5)
        return _BreedingState(elite, points, heights, -np.inf, 0.0, 0.0, luck)

    def step(
        self, state: _BreedingState, reading: Reading, progress: Any, noise: Dice
    ) -> _BreedingState:
        shape, children = state.probes.shape, reading.height
        heights = jnp.concatenate([children, state.heights])
        lead = _finite_quantile(state.heights, 0.5) - _finite_quantile(children, 0.5)
        gumbels = -jnp.log(-jnp.log(noise.random(heights.shape)))
        merits = heights + state.luck * jnp.where(jnp.isfinite(lead), lead, 0) * gumbels
        kept = jnp.argsort(-merits, stable=True)[: self.members]  # the new win a tie, and so drift
        points = jnp.concatenate([state.probes, state.points])[kept]
        parents = (noise.random(shape) * self.members).astype(int)
        probes = _redrawn(jnp.take_along_axis(points, parents, axis=0, mode="clip"), noise, 0.7)

        record, age = jnp.maximum(state.record, children.max()), state.age + len(children)
        waited = jnp.where(record > state.record + _EQUAL, 0, state.waited + len(children))
        is_over = waited > self.patience * jnp.where(state.luck > 0, 2, 1)
        probes = jnp.where(is_over | (age < self.members), noise.standard_normal(shape), probes)
        probes = self.region.project(probes)
        anew = dataclasses.replace(self, lot=noise.random(())).init(probes)
        going_on = _BreedingState(points, probes, heights[kept], record, waited, age, state.luck)
        return either(is_over, anew, going_on)
