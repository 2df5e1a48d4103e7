"""One run of splitting, as a compiled loop over its stages."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt32

from ...._support import either
from ..._program import TapedTrace
from ._particles import IS_REDRAW, Particles, Stage, advance

SURVIVING = 0.3  # the share of the particles that is meant to pass each level
MOST_STAGES = 650  # enough for the least q that a float holds
_ACCEPTED = 0.35  # the share of the moves that is meant to be taken
_STALLS = 3  # times that the pilot moves on from a population of equal scores
_FIRST_TURN, _FIRST_REDRAW = 0.7, 0.3


class Orders(NamedTuple):
    """What the runs of one call have in common."""

    q: Float[Any, ""]
    is_pilot: Bool[Any, ""]  # so it chooses its stages, and after which of them to count
    last: Int[Any, ""]  # the most stages
    stride: Int[Any, ""]  # and the most in one call


class Climber(NamedTuple):
    particles: Particles
    words: UInt32[Any, " 2"]
    stage: Stage  # the next
    stages: Float[Any, "most 3"]
    counted_after: Int[Any, ""]  # the stages before violations are counted, or −1
    counted: Particles
    shares: Float[Any, " most"]  # the probability of passing so many stages
    passed: Int[Any, ""] = np.int64(-1)  # −1 until the particles have been drawn
    stalls: Int[Any, ""] = np.int64(0)
    estimate: Float[Any, ""] = np.float64(0)
    score_at_q: Float[Any, ""] = np.float64("nan")
    ratio_at_q: Float[Any, ""] = np.float64("nan")
    is_done: Bool[Any, ""] = np.False_


def climb(
    climber: Climber, function: TapedTrace, batch_size: int, inputs: Sequence[Array], orders: Orders
) -> Climber:
    until = climber.passed + orders.stride

    def step(before: Climber) -> Climber:
        is_first, passed = before.passed < 0, before.passed + 1
        key = jax.random.fold_in(jax.random.wrap_key_data(before.words), passed)
        particles, taken = advance(
            function, batch_size, inputs, before.particles, before.stage, is_first, key
        )
        tuned = _tuned(before.stage, taken, is_first, function.size)
        stages = jnp.where(
            orders.is_pilot, before.stages.at[before.passed].set(jnp.array(tuned)), before.stages
        )
        moved = before._replace(particles=particles, stage=tuned, stages=stages, passed=passed)
        return _judged(moved, orders)

    return jax.lax.while_loop(lambda now: ~now.is_done & (now.passed < until), step, climber)


def _tuned(stage: Stage, taken: Array, is_first: Array, size: int) -> Stage:
    def resized(step: Any, moves: np.ndarray, least: float, most: float) -> Array:
        return jnp.clip(step * jnp.exp(2 * (taken.mean(where=moves) - _ACCEPTED)), least, most)

    turn = resized(stage.turn, ~IS_REDRAW, 1e-6, 0.999)
    redraw = resized(stage.redraw, IS_REDRAW, 0.5 / (size + 1), 1.0)
    sizes = jnp.where(is_first, _FIRST_TURN, turn), jnp.where(is_first, _FIRST_REDRAW, redraw)
    return Stage(stage.level, *sizes)


def _judged(now: Climber, orders: Orders) -> Climber:
    """Count the violations and find the level q, if it is time to, and choose the next stage.

    A pilot climbs until it has done both, or no particle can rise.
    """
    scores, passed, is_pilot = now.particles.score, now.passed, orders.is_pilot
    count, share = len(scores), now.shares[passed]
    order = jnp.argsort(-scores)

    # A level that some particles are strictly above. A pilot's is inf if all are equal.
    is_lower = scores < scores.max()
    usual = scores[order[count - 1 - math.floor((1 - SURVIVING) * count)]]
    chosen = jnp.minimum(usual, scores.max(where=is_lower, initial=-np.inf))
    is_stalled, fixed = is_pilot & ~is_lower.any(), Stage(*now.stages[passed])
    level = jnp.where(is_pilot, chosen, fixed.level)
    is_last = passed == orders.last
    passing = jnp.where(
        is_stalled | (is_last & ~is_pilot), 0, jnp.mean(scores > level, dtype=float)
    )
    is_last |= jnp.where(
        is_pilot, is_stalled & ((now.stalls == _STALLS) | (passed == 0)), passing == 0
    )

    violated = now.particles.is_violated.mean(dtype=float)
    is_enough = (violated >= SURVIVING) | (is_last & (violated > 0))
    counted_after = jnp.where(
        is_pilot & (now.counted_after < 0) & is_enough, passed, now.counted_after
    )
    counts = passed == counted_after

    # The level q is among these particles if the next level leaves less than q.
    above = orders.q / share
    is_at_q = jnp.isnan(now.score_at_q) & (jnp.maximum(passing, 1 / count) <= above)
    place = order[jnp.minimum(above * count, count - 1).astype(int)]
    score_at_q = jnp.where(is_at_q, scores[place], now.score_at_q)

    is_counted = jnp.where(counted_after < 0, ~is_pilot, passed >= counted_after)
    own = now.stage._replace(level=jnp.where(is_stalled, now.stage.level, level))
    return now._replace(
        stage=either(is_pilot, own, fixed),
        counted_after=counted_after,
        counted=either(counts, now.particles, now.counted),
        shares=now.shares.at[passed + 1].set(share * jnp.where(is_stalled, 1, passing)),
        stalls=jnp.where(is_stalled, now.stalls + 1, 0),
        estimate=jnp.where(counts, share * violated, now.estimate),
        score_at_q=score_at_q,
        ratio_at_q=jnp.where(is_at_q, now.particles.ratio[place], now.ratio_at_q),
        is_done=is_last | (is_counted & ~jnp.isnan(score_at_q)),
    )
