"""The engine for any dimension and device: one pass over tiles of examples, with every unit."""

import functools
import operator

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from .._model import closed_gates, preactivations
from .._support import dot, even_tile, join, on_cpu, scan, split, tile_entries
from ._engine import Axes, Engine, Sample, Slopes, Units, shareable, summed

# On a CPU: small enough to stay in the last cache, and large enough to share among threads.
_TILE_BYTES = 2**24
_LARGE = 2**19  # activations in a tile: below this, a branch or a fold only adds to compiling


class Tiled(Engine):
    def prefers_rows(self, m: int) -> bool:
        # A gradient in rows is slower while they are short, but saves turning the weights.
        return self._has_units_first(m) or (on_cpu() and self.sample.x.shape[1] >= 128)

    def padded_width(self, m: int) -> int:
        return shareable(m) if self._has_units_first(m) else m

    def _has_units_first(self, m: int) -> bool:
        """In the activations. On a CPU a product in float32 is faster with its long side last."""
        x = self.sample.x
        if x.dtype != jnp.float32:
            return on_cpu() and m >= 256
        return on_cpu() and m < self._tile_height(m) and x.shape[1] >= 32

    def evaluate(
        self, units: Units, axes: Axes, needs_gradient: Bool[Array, ""], slopes: Slopes
    ) -> tuple[Float[Array, " n"], Float[Array, "d m"]]:
        n, m = len(self.sample.y), len(units.coefficients)
        in_rows, units_first = self.prefers_rows(m), self._has_units_first(m)
        height = self._tile_height(m) if units_first else shareable(self._tile_height(m))
        if in_rows:  # outside the loop, where XLA cancels it against the caller's
            units = jax.tree.map(jnp.transpose, units)
        zeros = functools.partial(jnp.zeros_like, units.weights)

        def visit(sums: Array, tile: Sample) -> tuple[Array, Array]:
            # Inside the loop, where XLA folds it into the product.
            factor = units if in_rows == units_first else jax.tree.map(jnp.transpose, units)
            logits, closed = forward(factor, tile.x, in_rows=units_first)
            logits = summed(logits, axes)
            pulls = slopes(logits, tile.y, tile.weight)
            # These wait for the logits, so they can overwrite the preactivations.
            gated = jnp.where(closed, 0, pulls if units_first else pulls[:, None])

            def product() -> Array:
                if in_rows:
                    return dot(gated if units_first else gated.T, tile.x)
                return dot(tile.x.T, gated)

            if gated.size < _LARGE:
                return sums + product(), logits
            return sums + jax.lax.cond(needs_gradient, product, zeros), logits

        tiles = jax.tree.map(lambda leaf: split(leaf, height), self.sample)
        sums, logits = scan(visit, zeros(), tiles)
        scaled = (sums * units.coefficients[:, None]).T if in_rows else sums * units.coefficients
        return join(logits, n), scaled

    def _tile_height(self, m: int) -> int:
        x = self.sample.x
        n, d = x.shape
        if not on_cpu():
            return even_tile(n, max(8, tile_entries() // m))
        # A tile copies its d·height inputs and adds to all d·m sums, so both sides must exceed d.
        if m <= 4 * d:
            return n
        return even_tile(n, max(32, 4 * d, _TILE_BYTES // (m * x.dtype.itemsize)))


def forward(
    units: Units, x: Float[Array, "n d"], *, in_rows: bool
) -> tuple[Float[Array, " n"], Bool[Array, "n m"] | Bool[Array, "m n"]]:
    """The logits and the closed gates. If `in_rows`, a unit is a row of `units` and of those."""

    def factors(weights: Array) -> tuple[Array, Array]:
        return (weights, x.T) if in_rows else (x, weights)

    closed = closed_gates(*factors(units.gates))
    inputs = preactivations(*factors(units.weights))
    m, axis = len(units.coefficients), 0 if in_rows else 1

    def total(terms: Array, coefficients: Array) -> Array:
        return dot(coefficients, terms) if in_rows else dot(terms, coefficients)

    def hidden(start: int, stop: int) -> Array:
        def part(array: Array) -> Array:
            return jax.lax.slice_in_dim(array, start, stop, axis=axis)

        if units.frozen_gates is None:  # a maximum is faster than a mask
            return jnp.maximum(part(inputs), 0)
        return jnp.where(part(closed), 0, part(inputs))

    folds = min(8, m // 24)
    if not on_cpu() or inputs.size < _LARGE or folds < 2:
        return total(hidden(0, m), units.coefficients), closed

    # A product with a vector needs the activations stored, and reads them in one thread. Adding up
    # slices of them first is one parallel loop, which stores only a fraction.
    size = shareable(-(-m // folds))

    def terms(first: int) -> Array:
        start = min(first, m - size)  # the last slice overlaps, so the activations are not padded
        coefficients = jnp.pad(units.coefficients[first : start + size], (first - start, 0))
        return hidden(start, start + size) * jnp.expand_dims(coefficients, 1 - axis)

    folded = functools.reduce(operator.add, map(terms, range(0, m, size)))
    return total(folded, jnp.ones(size, x.dtype)), closed
