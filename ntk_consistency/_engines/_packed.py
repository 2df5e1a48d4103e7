"""The engine for wide networks on a CPU, with lookups in place of the gradient's product.

That product multiplies by gates, which are 0 or 1. So take the examples in groups of k, and
tabulate the 2ᵏ subset sums of each group. A unit's k gates, read as a number, name the entry that
it needs: one addition does the work of k multiply-adds (the method of the Four Russians).
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, UInt8

from .._model import closed_gates, preactivations
from .._support import dot, even_tile, join, scan, split, take
from ._engine import Axes, Engine, Sample, Slopes, Units, summed

# The lookups of one pass. With only 8, the compiled loop was about four times slower.
_GROUPS = 16
_DEEP = 128  # from this dimension the products dominate, and run fastest on tall tiles


def _group_size(d: int) -> int:
    """The largest k whose gates fit in a byte, and whose tables stay in cache."""
    return min(8, max(4, (2**16 // d).bit_length() - 1))


class Packed(Engine):
    def evaluate(
        self, units: Units, axes: Axes, needs_gradient: Bool[Array, ""], slopes: Slopes
    ) -> tuple[Float[Array, " n"], Float[Array, "d m"]]:
        n, m = len(self.sample.y), len(units.coefficients)
        height, width = self._tile_shape(m)
        blocks = jax.tree.map(lambda leaf: split(leaf.T, width), units)

        def visit_examples(sums: Array, tile: Sample) -> tuple[Array, Array]:
            def forward(logits: Array, block: Units) -> tuple[Array, Array]:
                closed = closed_gates(block.gates, tile.x.T)
                hidden = jnp.where(closed, 0, preactivations(block.weights, tile.x.T))
                return logits + dot(block.coefficients, hidden), self._pack(closed)

            logits, kept = scan(forward, jnp.zeros_like(tile.y), blocks)
            logits = summed(logits, axes)
            pulls = tile.x * slopes(logits, tile.y, tile.weight)[:, None]
            sums = jax.lax.cond(
                needs_gradient, lambda: self._add_open_sums(sums, kept, pulls), lambda: sums
            )
            return sums, logits

        tiles = jax.tree.map(lambda leaf: split(leaf, height), self.sample)
        sums, logits = scan(visit_examples, jnp.zeros_like(blocks.weights), tiles)
        return join(logits, n), join(sums, m).T * units.coefficients

    def _tile_shape(self, m: int) -> tuple[int, int]:
        """The examples and units in a tile. A row of tiles keeps its gates until it has logits."""
        n, d = self.sample.x.shape
        per_pass = _GROUPS * _group_size(d)
        passes = min(24 if d >= _DEEP else 4, 2**26 // (_GROUPS * m))
        return per_pass * even_tile(-(-n // per_pass), passes), even_tile(
            m, 2**9 if d >= _DEEP else 2**11
        )

    def _pack(self, closed: Bool[Array, "width height"]) -> UInt8[Array, "width groups"]:
        # The members of a group lie far apart, so that packing reads contiguous rows.
        members = jnp.split(closed, _group_size(self.sample.x.shape[1]), axis=1)
        bits = [jnp.where(member, 0, np.int32(2**bit)) for bit, member in enumerate(members)]
        return sum(bits[1:], bits[0]).astype(jnp.uint8)

    def _add_open_sums(
        self,
        sums: Float[Array, "blocks width d"],
        kept: UInt8[Array, "blocks width groups"],
        pulls: Float[Array, "height d"],
    ) -> Float[Array, "blocks width d"]:
        """Add to each unit's sum the `pulls` of the examples at which it is open."""
        (height, d), groups = pulls.shape, kept.shape[-1]
        size, codes = height // groups, kept.reshape(-1, groups)
        subsets = (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(pulls.dtype)

        def add_groups(sums: Array, start_and_members: tuple[Array, Array]) -> tuple[Array, None]:
            start, members = start_and_members
            table = dot(subsets, members).reshape(-1, d)
            chosen = jax.lax.dynamic_slice_in_dim(codes, start, _GROUPS, axis=1).astype(jnp.int32)
            for group in range(_GROUPS):
                sums += take(table, chosen[:, group] * _GROUPS + group, axis=0)
            return sums, None

        members = pulls.reshape(size, -1, _GROUPS * d).swapaxes(0, 1)
        passes = jnp.arange(0, groups, _GROUPS), members
        return scan(add_groups, sums.reshape(-1, d), passes)[0].reshape(sums.shape)
