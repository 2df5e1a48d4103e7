"""The engine for a few dimensions on a CPU: multiply-adds that never store an activation.

Each pass unrolls a few terms of its sum and vectorises over the other axis, so it compiles to one
loop with no reduction.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from .._model import inner, is_closed
from .._support import computed_once, even_tile, scan, split
from ._engine import Axes, Engine, Slopes, Units, shareable, summed

_TERMS = 16


class Unrolled(Engine):
    def evaluate(
        self, units: Units, axes: Axes, needs_gradient: Bool[Array, ""], slopes: Slopes
    ) -> tuple[Float[Array, " n"], Float[Array, "d m"]]:
        x, y, weight = self.sample
        logits = summed(_logits(split(x, shareable(len(x)))[0], units)[: len(x)], axes)
        pulls = x * slopes(logits, y, weight)[:, None]
        sums = jax.lax.cond(
            needs_gradient, lambda: _gated_sums(x, pulls, units.gates), lambda: units.gates
        )
        return logits, sums * units.coefficients


def _logits(x: Float[Array, "n d"], units: Units) -> Float[Array, " n"]:
    coordinates = list(x.T)
    size = even_tile(len(units.coefficients), _TERMS)

    def add_units(logits: Array, block: Units) -> tuple[Array, None]:
        for j in range(size):
            value = inner(coordinates, block.weights[j])
            if block.frozen_gates is None:
                hidden = jnp.maximum(value, 0)
            else:
                hidden = jnp.where(is_closed(coordinates, block.frozen_gates[j]), 0, value)
            logits += block.coefficients[j] * hidden
        return logits, None

    blocks = jax.tree.map(lambda leaf: split(leaf.T, size), units)
    return scan(add_units, jnp.zeros_like(x[:, 0]), blocks)[0]


def _gated_sums(
    x: Float[Array, "n d"], pulls: Float[Array, "n d"], gates: Float[Array, "d m"]
) -> Float[Array, "d m"]:
    """For each unit, the sum of `pulls` over the examples at which it is open."""
    coordinates = list(gates)
    size = even_tile(len(x), _TERMS)

    def add_examples(sums: list[Array], tile: tuple[Array, Array]) -> tuple[list[Array], None]:
        rows, row_pulls = tile
        flags = [is_closed(rows[i], coordinates) for i in range(size)]
        for i, closed in enumerate(_shared(flags, x.dtype) if len(coordinates) > 2 else flags):
            sums = [part + jnp.where(closed, 0, row_pulls[i, k]) for k, part in enumerate(sums)]
        return sums, None

    start = [jnp.zeros_like(coordinate) for coordinate in coordinates]
    return jnp.stack(scan(add_examples, start, (split(x, size), split(pulls, size)))[0])


def _shared(flags: list[Array], dtype: np.dtype) -> list[Array]:
    """The same flags, read from the bits of one number, so each coordinate need not redo them.

    The number is a float as wide as the sums, so no mask changes its width. It is counted up from
    the power of two whose last bit is worth 1, so the flags are the low bits of its mantissa.
    """
    info = jnp.finfo(dtype)
    bits = (jnp.where(flag, dtype.type(2**i), 0) for i, flag in enumerate(flags))
    word = computed_once(sum(bits, dtype.type(2**info.nmant))).view(f"int{info.bits}")
    return [word & 2**i != 0 for i in range(len(flags))]
