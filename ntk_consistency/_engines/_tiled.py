"""The engine for any dimension and device: one pass over tiles of examples, with every unit."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from .._model import closed_gates, preactivations
from .._support import dot, even_tile, join, on_cpu, scan, split, tile_entries
from ._engine import Axes, Engine, Sample, Slopes, Units, summed

# On a CPU: small enough to stay in the last cache, and large enough to share among threads.
_TILE_BYTES = 2**22
_WORTH_A_BRANCH = 2**26  # multiply-adds: the last iterate needs no gradient, but a branch compiles
_DEEP = 64  # from this dimension, transposing the weights at each step costs more than it gains


def least_height(d: int) -> int:
    """Each tile reads and writes all d·m sums, so it needs more than d rows to repay that."""
    return max(32, 4 * d)


class Tiled(Engine):
    def evaluate(
        self, units: Units, axes: Axes, needs_gradient: Bool[Array, ""], slopes: Slopes
    ) -> tuple[Float[Array, " n"], Float[Array, "d m"]]:
        (n, d), m = self.sample.x.shape, len(units.coefficients)
        height = self._tile_height(m)
        units_first = on_cpu() and d >= _DEEP  # so activations are m×height
        if units_first:  # outside the branches, where XLA cancels it against the caller's
            units = jax.tree.map(jnp.transpose, units)

        def forward(x: Array, columns: Array) -> tuple[Array, Array]:
            def factors(weights: Array) -> tuple[Array, Array]:
                return (weights, columns) if units_first else (x, weights)

            closed = closed_gates(*factors(units.gates))
            inputs = preactivations(*factors(units.weights))
            # With a mask in place of the maximum, a step is a third slower.
            is_frozen = units.frozen_gates is not None
            hidden = jnp.where(closed, 0, inputs) if is_frozen else jnp.maximum(inputs, 0)
            logits = (
                dot(units.coefficients, hidden) if units_first else dot(hidden, units.coefficients)
            )
            return summed(logits, axes), closed

        def visit(sums: Array, tile_and_columns: tuple[Sample, Array]) -> tuple[Array, Array]:
            (x, y, weight), columns = tile_and_columns
            logits, closed = forward(x, columns)
            gates, pulls = jnp.where(closed, 0, jnp.ones((), x.dtype)), slopes(logits, y, weight)
            more = dot(gates, x * pulls[:, None]) if units_first else dot(columns * pulls, gates)
            return sums + more, logits

        def both_passes() -> tuple[Array, Array]:
            return scan(visit, zeros, (tiles, columns))

        def forward_only() -> tuple[Array, Array]:
            return scan(lambda sums, tile: (sums, forward(*tile)[0]), zeros, (tiles.x, columns))

        tiles = jax.tree.map(lambda leaf: split(leaf, height), self.sample)
        # XLA's fastest products on a CPU take no transposed left side, so transpose beforehand.
        columns = tiles.x.swapaxes(1, 2)
        zeros = jnp.zeros_like(units.weights)
        if n * zeros.size < _WORTH_A_BRANCH:
            sums, logits = both_passes()
        else:
            sums, logits = jax.lax.cond(needs_gradient, both_passes, forward_only)
        return join(logits, n), (sums.T if units_first else sums) * units.coefficients

    def _tile_height(self, m: int) -> int:
        x = self.sample.x
        n, d = x.shape
        if not on_cpu():
            return even_tile(n, max(8, tile_entries() // m))
        return even_tile(n, max(least_height(d), _TILE_BYTES // (m * x.dtype.itemsize)))
