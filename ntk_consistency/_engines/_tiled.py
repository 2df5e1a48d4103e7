"""The engine for any dimension: one pass over tiles of examples and units."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from .. import _arrays
from .._arrays import dot, even_tile, join, scan, split
from .._gates import closed_gates, preactivations
from .._loss import logit_slopes
from ._engine import Axes, Engine, Sample, Units, summed

_DEEP = 128  # from this dimension the products dominate, and run fastest on large tiles


def _tile_shape(n: int, m: int, d: int) -> tuple[int, int]:
    """The examples and units in a tile. A row of tiles keeps one byte for each of its gates."""
    if not _arrays.on_cpu():
        rows, units, gate_bytes = 2**13, 2**14, 2**30
    elif d >= _DEEP:
        rows, units, gate_bytes = 2**12, 2**12, 2**26
    else:
        rows, units, gate_bytes = 2**8, 2**9, 2**26
    return even_tile(n, max(8, min(rows, gate_bytes // m))), even_tile(m, units)


class Tiled(Engine):
    sample: Sample

    def __init__(self, sample: Sample) -> None:
        self.sample = sample

    def evaluate(
        self, units: Units, axes: Axes, needs_gradient: Bool[Array, ""]
    ) -> tuple[Float[Array, " n"], Float[Array, "d m"]]:
        (n, d), m = self.sample.x.shape, len(units.coefficients)
        height, width = _tile_shape(n, m, d)
        # With one unit in each row of a tile, both products ran up to twice as fast.
        blocks = jax.tree.map(lambda leaf: split(leaf.T, width), units)

        def visit_examples(sums: Array, tile: Sample) -> tuple[Array, Array]:
            def forward(logits: Array, block: Units) -> tuple[Array, Array]:
                closed = closed_gates(block.gates, tile.x.T)
                values = preactivations(block.weights, tile.x.T)
                is_frozen = block.frozen_gates is not None
                hidden = jnp.where(closed, 0, values) if is_frozen else jnp.maximum(values, 0)
                return logits + dot(block.coefficients, hidden), closed

            logits, closed = scan(forward, jnp.zeros_like(tile.y), blocks)
            logits = summed(logits, axes)
            pulls = tile.x * logit_slopes(logits, tile.y, tile.weight)[:, None]

            def backward() -> Array:
                def block_sums(_: None, closed: Array) -> tuple[None, Array]:
                    return None, dot((~closed).astype(pulls.dtype), pulls)

                return sums + scan(block_sums, None, closed)[1]

            if (height, width) == (n, m) and d < _DEEP:  # not worth compiling a branch
                return backward(), logits
            return jax.lax.cond(needs_gradient, backward, lambda: sums), logits

        tiles = jax.tree.map(lambda leaf: split(leaf, height), self.sample)
        sums, logits = scan(visit_examples, jnp.zeros_like(blocks.weights), tiles)
        return join(logits, n), join(sums, m).T * units.coefficients
