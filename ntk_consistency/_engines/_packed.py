"""The engine for wide networks on a CPU, with lookups in place of the gradient's product.

That product multiplies by gates, which are 0 or 1. So take the examples in groups of 8, and
tabulate the 256 subset sums of each group. A unit's 8 gates, read as a byte, name the entry that it
needs: one addition does the work of 8 multiply-adds (the method of the Four Russians).
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, UInt8

from .._support import dot, even_tile, join, scan, split, take
from ._engine import Axes, Engine, Sample, Slopes, Units, shareable, summed
from ._tiled import forward

_BITS = 8
_GROUPS = 16  # in a tile. With only 8, the compiled lookups were about four times slower
_HEIGHT = _BITS * _GROUPS
_BLOCK_BYTES = 2**23  # of activations, which should stay in the last cache


class Packed(Engine):
    def prefers_rows(self, m: int) -> bool:
        return True

    def evaluate(
        self, units: Units, axes: Axes, needs_gradient: Bool[Array, ""], slopes: Slopes
    ) -> tuple[Float[Array, " n"], Float[Array, "d m"]]:
        n, m = len(self.sample.y), len(units.coefficients)
        width = shareable(even_tile(m, _BLOCK_BYTES // (_HEIGHT * units.weights.dtype.itemsize)))
        blocks = jax.tree.map(lambda leaf: split(leaf.T, width), units)

        def visit_examples(sums: Array, tile: Sample) -> tuple[Array, Array]:
            def visit_units(logits: Array, block: Units) -> tuple[Array, Array]:
                more, closed = forward(block, tile.x, in_rows=True)
                return logits + more, _pack(closed)

            logits, codes = scan(visit_units, jnp.zeros_like(tile.y), blocks)
            logits = summed(logits, axes)
            pulls = tile.x * slopes(logits, tile.y, tile.weight)[:, None]
            sums = jax.lax.cond(
                needs_gradient, lambda: _add_open_sums(sums, join(codes, m), pulls), lambda: sums
            )
            return sums, logits

        tiles = jax.tree.map(lambda leaf: split(leaf, _HEIGHT), self.sample)
        sums, logits = scan(visit_examples, jnp.zeros_like(units.weights.T), tiles)
        return join(logits, n), (sums * units.coefficients[:, None]).T


def _pack(closed: Bool[Array, "m height"]) -> UInt8[Array, "m groups"]:
    # The members of a group lie far apart, so that packing reads contiguous rows.
    members = jnp.split(closed, _BITS, axis=1)
    bits = [jnp.where(member, 0, np.int32(2**bit)) for bit, member in enumerate(members)]
    return sum(bits[1:], bits[0]).astype(jnp.uint8)


def _add_open_sums(
    sums: Float[Array, "m d"], codes: UInt8[Array, "m groups"], pulls: Float[Array, "height d"]
) -> Float[Array, "m d"]:
    """Add to each unit's sum the `pulls` of the examples at which it is open."""
    subsets = jnp.asarray(np.arange(2**_BITS)[:, None] >> np.arange(_BITS) & 1, pulls.dtype)
    table = dot(subsets, pulls.reshape(_BITS, -1)).reshape(-1, pulls.shape[1])
    for group in range(_GROUPS):
        sums += take(table, codes[:, group].astype(jnp.int32) * _GROUPS + group, axis=0)
    return sums
