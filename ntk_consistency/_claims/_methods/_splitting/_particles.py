"""Particles on the tape, and the pure steps that take them from one level to the next."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, UInt32

from ..._program import TapedTrace
from ..._statement import VIOLATED, summarise, without_witness

# Two moves in three turn all coordinates a little. The third redraws a few, for discrete samplers.
IS_REDRAW = np.arange(12) % 3 == 2


class Particles(NamedTuple):
    z: Float[Any, "n size"]
    words: UInt32[Any, "n 2"]  # the key, for any randomness that is not on the tape
    score: Float[Any, " n"]  # (lhs − rhs)/|rhs|
    ratio: Float[Any, " n"]  # rhs/lhs
    is_violated: Bool[Any, " n"]


class Stage(NamedTuple):
    """A level, and the sizes of the moves above it."""

    level: Any
    turn: Any  # β in z′ = √(1 − β²)·z + β·ξ
    redraw: Any  # the share of the coordinates that are drawn anew


def unmeasured(z: Float[Any, "n size"]) -> Particles:
    """Particles for `advance` to replace, so that the first stage needs no program of its own."""
    scores = np.zeros(len(z))
    return Particles(z, np.zeros((len(z), 2), np.uint32), scores, scores, scores > 0)


def advance(
    function: TapedTrace,
    batch_size: int,
    inputs: Sequence[Array],
    particles: Particles,
    stage: Stage,
    is_first: Bool[Array, ""],
    key: PRNGKeyArray,
) -> tuple[Particles, Float[Array, " moves"]]:
    """Resample the particles above the level, and move them. Also the share that each move took.

    Each move leaves the Gaussian law above the level as it is. If `is_first`, there is no level,
    and one move turns all particles, and gives them new keys.
    """
    level, turn, redraw = stage
    resampling, moving = jax.random.split(key)
    chosen = _resampled(resampling, is_first | (particles.score > level))
    turns = jnp.where(IS_REDRAW, 1.0, turn)
    shares = jnp.where(is_first | ~IS_REDRAW, 1.0, redraw)

    def move(index: Array, carry: tuple[Particles, Array]) -> tuple[Particles, Array]:
        old, taken = carry
        noise_key, mask_key, word_key = jax.random.split(jax.random.fold_in(moving, index), 3)
        noise, turn = jax.random.normal(noise_key, old.z.shape), turns[index]
        # One more column, for the key.
        is_moved = jax.random.uniform(mask_key, (len(noise), function.tape.size + 1), jnp.float32)
        is_moved = is_moved < shares[index]
        z = jnp.where(is_moved[:, 1:], jnp.sqrt(1 - turn**2) * old.z + turn * noise, old.z)
        fresh = jax.random.bits(word_key, old.words.shape, jnp.uint32)
        is_rekeyed = is_moved[:, :1] & (is_first | (turn == 1) & function.tape.needs_key)
        new = _measured(function, batch_size, inputs, z, jnp.where(is_rekeyed, fresh, old.words))
        is_taken = is_first | (new.score > level)

        def kept(new: Array, old: Array) -> Array:
            return jnp.where(is_taken.reshape(-1, *[1] * (new.ndim - 1)), new, old)

        return jax.tree.map(kept, new, old), taken.at[index].set(is_taken.mean(dtype=float))

    start = jax.tree.map(lambda part: part[chosen], particles), jnp.zeros(len(IS_REDRAW))
    return jax.lax.fori_loop(0, jnp.where(is_first, 1, len(IS_REDRAW)), move, start)


def _resampled(key: PRNGKeyArray, is_alive: Bool[Array, " n"]) -> Array:
    """Systematic resampling: each survivor has the same expected number of copies."""
    count = len(is_alive)
    survivors = jnp.nonzero(is_alive, size=count)[0]
    shift = jax.random.randint(key, (), 0, is_alive.sum())
    return survivors[(jnp.arange(count) + shift) % is_alive.sum()]


def _measured(
    function: TapedTrace, batch_size: int, inputs: Sequence[Array], z: Array, words: Array
) -> Particles:
    def sides(point: tuple[Array, Array]) -> object:
        return without_witness(function(*point, inputs, "law"))

    if batch_size >= len(z):
        drawn = jax.vmap(sides)((z, words))
    else:
        drawn = jax.lax.map(sides, (z, words), batch_size=batch_size if batch_size > 1 else None)
    summary = summarise(drawn, jnp)  # pyright: ignore[reportArgumentType]
    is_violated = summary.status == VIOLATED
    # NaN and overflow are no step towards a violation.
    is_lost = ~is_violated & (summary.has_nan | summary.overflowed)
    score = jnp.where(is_lost, -np.inf, summary.severity)
    return Particles(z, words, score, jnp.asarray(summary.ratio), jnp.asarray(is_violated))
