"""Products with the limit kernel: stored or in tiles, on one device or many."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Float, Int

from .._model import limit_kernel_block
from .._support import chex, dot, even_tile, join, map_rows, on_cpu, scan, split, tile_entries
from ._blocks import Rows, kernel_block, numbered_rows
from ._gram import KernelProduct, StoredGram
from ._planar import PlanarLimit


def _tile_side(n: int, devices: int = 1) -> int:
    largest = 1024 if on_cpu() else math.isqrt(tile_entries())
    return even_tile(n, min(largest, -(-n // devices)))


def _upper_tiles(n: int, side: int) -> Int[np.ndarray, "pairs 2"]:
    """The tiles on or above the diagonal: symmetry gives the rest."""
    return np.transpose(np.triu_indices(-(-n // side)))


def stored_limit(x: Float[Array, "n d"], mesh: Mesh | None = None) -> KernelProduct:
    n, side = len(x), _tile_side(len(x))
    if mesh is not None:
        return SharedGram(x, mesh)
    if side == n:
        return StoredGram(limit_kernel_block(x, x))
    rows = numbered_rows(x)

    def fill(matrix: Array, pair: Array) -> tuple[Array, None]:
        i, j = jnp.minimum(pair * side, n - side)  # the last tile overlaps, so nothing is padded
        block = kernel_block(rows.window(i, side), rows.window(j, side))
        matrix = jax.lax.dynamic_update_slice(matrix, block, (i, j))
        return jax.lax.dynamic_update_slice(matrix, block.T, (j, i)), None

    return StoredGram(scan(fill, jnp.zeros((n, n), x.dtype), jnp.asarray(_upper_tiles(n, side)))[0])


class SharedGram(KernelProduct):
    """Each device computes and keeps a share of the matrix's rows."""

    matrix: Float[Array, "padded n"]
    mesh: Mesh = eqx.field(static=True)

    def __init__(self, x: Float[Array, "n d"], mesh: Mesh) -> None:
        rows, share = numbered_rows(x), -(-len(x) // mesh.size)
        height = even_tile(share, _tile_side(len(x)) ** 2 // len(x))
        strips = -(-share // height) * mesh.size
        padding = [(0, strips * height - len(x)), (0, 0)]
        tiles = numbered_rows(jnp.pad(x, padding)).in_tiles(height)

        def on_device(tiles: Rows, rows: Rows) -> Array:
            return jax.lax.map(lambda tile: kernel_block(tile, rows), tiles).reshape(-1, len(x))

        shared, everywhere = PartitionSpec(mesh.axis_names), PartitionSpec()
        self.matrix = jax.shard_map(
            on_device, mesh=mesh, in_specs=(shared, everywhere), out_specs=shared, check_vma=False
        )(tiles, rows)
        self.mesh = mesh

    def __call__(self, vector: Float[Array, " n"]) -> Float[Array, " n"]:
        everywhere = NamedSharding(self.mesh, PartitionSpec())
        return jax.lax.with_sharding_constraint(dot(self.matrix, vector), everywhere)[: len(vector)]


class TiledLimit(KernelProduct):
    """Computes each tile anew, so memory is O(n·d). The devices of a mesh take turns at tiles."""

    tiles: Rows
    mesh: Mesh | None = eqx.field(static=True)

    def __init__(self, x: Float[Array, "n d"], mesh: Mesh | None = None) -> None:
        side = _tile_side(len(x), 1 if mesh is None else mesh.size)
        self.tiles, self.mesh = numbered_rows(x).in_tiles(side), mesh

    def __call__(self, vector: Float[Array, " n"]) -> Float[Array, " n"]:
        n, side, mesh = len(vector), self.tiles.lengths.shape[1], self.mesh
        parts, pairs = split(vector, side), jnp.asarray(_upper_tiles(n, side))
        work = pairs, jnp.ones(len(pairs), bool)
        if mesh is None:
            return join(_sum_over_tiles(self.tiles, parts, work), n)

        def on_device(tiles: Rows, parts: Array, work: tuple[Array, Array]) -> Array:
            own = jax.tree.map(lambda leaf: leaf[:, 0], work)
            return jax.lax.psum(_sum_over_tiles(tiles, parts, own), mesh.axis_names)

        everywhere, in_turns = PartitionSpec(), PartitionSpec(None, mesh.axis_names)
        product = jax.shard_map(
            on_device,
            mesh=mesh,
            in_specs=(everywhere, everywhere, in_turns),
            out_specs=everywhere,
            check_vma=False,
        )(self.tiles, parts, jax.tree.map(lambda leaf: split(leaf, mesh.size), work))
        return join(product, n)


def _sum_over_tiles(tiles: Rows, parts: Array, work: tuple[Array, Array]) -> Array:
    """`work` lists pairs of tiles, and whether each is real or padding."""

    @jax.checkpoint  # so that a derivative does not keep the matrix either
    def both_products(i: Array, j: Array) -> tuple[Array, Array]:
        block = kernel_block(tiles.tile(i), tiles.tile(j))
        return dot(block, parts[j]), dot(parts[i], block)

    def add_tile(product: Array, item: tuple[Array, Array]) -> tuple[Array, None]:
        (i, j), is_real = item
        upper, lower = both_products(i, j)
        product = product.at[i].add(jnp.where(is_real, upper, 0))
        return product.at[j].add(jnp.where(is_real & (i != j), lower, 0)), None

    return scan(add_tile, jnp.zeros_like(parts), work)[0]


@jax.jit
def limit_outputs(
    x: Float[Array, "n d"], coefficients: Float[Array, " n"], z: Float[Array, "k d"]
) -> Float[Array, " k"]:
    """Σᵢ coefficientsᵢ K(xᵢ, z) for each row z."""
    n, d = x.shape
    chex.assert_shape([coefficients, z], [(n,), (None, d)])  # the plane would pad a missing column
    if d <= 2 and n * len(z) > 2**17:
        return PlanarLimit(x).at(z, coefficients)
    return map_rows(
        lambda rows: dot(limit_kernel_block(rows, x), coefficients), z, columns=n, depth=d
    )
