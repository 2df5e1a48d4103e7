"""Array helpers: full-precision products, safe norms and tiles."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Float, Int, PyTree, Shaped

from ._memory import tile_entries


def on_cpu(mesh: Mesh | None = None) -> bool:
    """Whether work runs on a CPU: on these devices, or else on the caller's default one."""
    device = jax.config.jax_default_device if mesh is None else mesh.devices.flat[0]  # pyright: ignore
    return getattr(device, "platform", device or jax.default_backend()) == "cpu"


def dot(a: Array, b: Array) -> Array:
    # Accelerators round float32 products to fewer bits by default, which flips gates.
    return jnp.matmul(a, b, precision=jax.lax.Precision.HIGHEST)


def computed_once(array: Array) -> Array:
    """The same floats, as the result of a division by 1.

    XLA on a CPU copies cheap operations into every consumer, however long their chain, and drops
    optimization barriers before it does. It never copies a division.
    """
    return array / jax.lax.stop_gradient(jnp.where(jnp.isnan(array), array, 1))


def safe_sqrt(value: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """The square root, with value and slope 0 at and below 0. NaN passes through."""
    vanishes = value <= 0
    return jnp.where(vanishes, 0.0, jnp.sqrt(jnp.where(vanishes, 1.0, value)))


def norm(array: Array, axis: int | None = None) -> Array:
    """The Euclidean norm, without underflow or overflow, and with slope 0 at 0."""
    largest = jax.lax.stop_gradient(jnp.max(jnp.abs(array), axis=axis, keepdims=True))
    scale = jnp.where(largest > 0, largest, 1.0)
    return jnp.squeeze(scale, axis) * safe_sqrt(jnp.sum((array / scale) ** 2, axis=axis))


def lengths_and_directions(
    rows: Float[Array, "*n d"],
) -> tuple[Float[Array, "*n"], Float[Array, "*n d"]]:
    """Split rows into norms and unit vectors. A zero row has direction zero."""
    lengths = norm(rows, axis=-1)
    return lengths, rows / jnp.where(lengths > 0, lengths, 1.0)[..., None]


def take(values: Array, indices: Int[Array, "*m"], *, axis: int = -1) -> Array:
    """`jnp.take`, for indices known to be in range."""
    place = (*[slice(None)] * (axis % values.ndim), indices)
    return values.at[place].get(mode="promise_in_bounds", wrap_negative_indices=False)


def either(is_first: Bool[Array, ""], first: PyTree, second: PyTree) -> PyTree:
    return jax.tree.map(lambda *leaves: jnp.where(is_first, *leaves), first, second)


def even_tile(total: int, largest: int) -> int:
    """The tile size, at most `largest`, that covers `total` with the least padding."""
    count = -(-total // max(1, largest))
    return -(-total // count)


def split(array: Shaped[Array, "n ..."], size: int) -> Shaped[Array, "tiles size ..."]:
    """Cut the first axis into tiles, padding the last one with zeros."""
    padding = [(0, -len(array) % size)] + [(0, 0)] * (array.ndim - 1)
    return jnp.pad(array, padding).reshape(-1, size, *array.shape[1:])


def join(tiles: Shaped[Array, "tiles size ..."], length: int) -> Shaped[Array, "n ..."]:
    """Undo `split`."""
    return tiles.reshape(-1, *tiles.shape[2:])[:length]


def scan(body: Callable[[Any, Any], tuple[Any, Any]], carry: Any, tiles: Any) -> tuple[Any, Any]:
    """`lax.scan`, with no loop for a single tile: that compiles faster and fuses better."""
    if len(jax.tree.leaves(tiles)[0]) > 1:
        return jax.lax.scan(body, carry, tiles)
    carry, output = body(carry, jax.tree.map(lambda leaf: leaf[0], tiles))
    return carry, jax.tree.map(lambda leaf: leaf[None], output)


def map_rows(function: Callable[[Array], Any], rows: Array, *, columns: int, depth: int) -> Any:
    """Apply a row-wise function in tiles, if it builds `columns` numbers for each row.

    `depth` is the inner dimension of its products: deep ones run faster on larger tiles.
    """
    budget = min(2**24, 2**16 * max(4, depth)) if on_cpu() else tile_entries()
    size = even_tile(len(rows), max(8, budget // columns))
    if size == len(rows):
        return function(rows)
    tiles = jax.lax.map(jax.checkpoint(function), split(rows, size))
    return jax.tree.map(lambda leaf: join(leaf, len(rows)), tiles)
