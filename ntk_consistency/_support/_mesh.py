"""Moving values between one process and a mesh that may span many."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import PyTree

from ._scalars import is_key, is_traced


def as_mesh(mesh: Any) -> Mesh | None:
    """The devices of `mesh` along one automatic axis, whatever axes it came with."""
    if mesh is None:
        return None
    if not isinstance(mesh, Mesh):
        raise ValueError(
            f"mesh must be a jax.sharding.Mesh, but is {mesh!r}. "
            "Use jax.make_mesh((jax.device_count(),), ('devices',))."
        )
    return Mesh(mesh.devices.ravel(), ("devices",), axis_types=(jax.sharding.AxisType.Auto,))


def replicate(tree: PyTree, mesh: Mesh | None) -> PyTree:
    """Copy arrays, which every process holds alike, to each device of the mesh."""
    return tree if mesh is None else _placed(tree, NamedSharding(mesh, PartitionSpec()))


def distribute(tree: PyTree, mesh: Mesh | None) -> PyTree:
    """Likewise, but each device gets only its part of the first axis."""
    if mesh is None:
        return tree
    return _placed(tree, NamedSharding(mesh, PartitionSpec(mesh.axis_names)))


def _placed(tree: PyTree, sharding: NamedSharding) -> PyTree:
    def place(leaf: Any) -> Any:
        if not eqx.is_array(leaf) or is_traced(leaf) or getattr(leaf, "sharding", None) == sharding:
            return leaf
        host = np.asarray(leaf)
        return jax.make_array_from_callback(host.shape, sharding, lambda index: host[index])

    return jax.tree.map(_through_keys(place), tree)


def on_host(tree: PyTree) -> PyTree:
    """Take arrays off any mesh of the caller's, which would otherwise be part of their types."""

    def gather(leaf: Any) -> Any:
        is_spread = isinstance(leaf, jax.Array) and not is_traced(leaf)
        return np.asarray(leaf) if is_spread and isinstance(leaf.sharding, NamedSharding) else leaf

    return jax.tree.map(_through_keys(gather), tree)


def _through_keys(move: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """NumPy cannot hold a random key, but can hold its data."""

    def moved(leaf: Any) -> Any:
        if not is_key(leaf):
            return move(leaf)
        data = move(jax.random.key_data(leaf))
        return jax.random.wrap_key_data(data, impl=jax.random.key_impl(leaf))

    return moved


def collect(tree: PyTree, mesh: Mesh | None) -> PyTree:
    """Gather arrays from the mesh onto one local device, so each process has them whole."""
    if mesh is None or is_traced(tree):
        return tree
    jax.block_until_ready(tree)  # a device whose callback raised would never join the gather
    whole = jax.jit(_identity, out_shardings=NamedSharding(mesh, PartitionSpec()))(tree)
    local = _through_keys(lambda leaf: jax.numpy.asarray(np.asarray(leaf.addressable_data(0))))
    return jax.tree.map(local, whole)


def in_every_process(is_so: bool, mesh: Mesh | None) -> bool:
    """One answer for all, since processes that make different calls wait for each other forever."""
    if mesh is None:
        return is_so
    return bool(collect(distribute(np.full(mesh.size, is_so), mesh), mesh).all())


def _identity(tree: PyTree) -> PyTree:
    return tree
