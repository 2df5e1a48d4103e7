"""A model's parameters, and the model that is linear in them."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, PyTree

from .._support import PartlyFixed, parameter_mask, standard_settings
from ._network import Network, unchecked_copy

Model = Any  # a callable pytree, from one example to a scalar


class Linearized(PartlyFixed):
    """f(x; at) + ⟨∇f(x; at), model − at⟩, called like `model`. It is an iterate of a frozen run.

    Attributes:
        model: The weights, in a model of the original class.
        at: The point of the expansion, which is never trained.
    """

    model: Model
    at: Model
    _fixed = ("at",)

    @standard_settings()
    def __call__(self, x: Any) -> Array:
        start, rest = split_model(self.at)
        ends = jax.tree.leaves(split_model(self.model)[0])
        starts, structure = jax.tree.flatten(start)
        moves = [(end - at).astype(at.dtype) for end, at in zip(ends, starts, strict=True)]
        value, pull_back = jax.vjp(lambda point: eqx.combine(point, rest)(x), start)
        # Not `jax.jvp`, which refuses a model that has a `custom_vjp`.
        (change,) = jax.linear_transpose(pull_back, value)((jax.tree.unflatten(structure, moves),))
        return value + change


def split_model(model: Model) -> tuple[PyTree, PyTree]:
    """The parameters and the rest, each with `None` for the other, as `eqx.combine` takes them."""
    parameters, rest = eqx.partition(model, parameter_mask(model))
    return jax.tree.map(jnp.asarray, parameters), rest


def parameter_values(model: Model) -> PyTree:
    """The parameters, but with W itself in the place of each `Network`'s displacement."""

    def absolute(node: PyTree) -> PyTree:
        def is_inner(part: Any) -> bool:
            return part is not node and isinstance(part, Network)

        whole = jax.tree.map(lambda p: absolute(p) if is_inner(p) else p, node, is_leaf=is_inner)
        if not isinstance(node, Network):
            return whole
        weights = jax.lax.stop_gradient(node.init_weights) + node.displacement
        return unchecked_copy(whole, displacement=weights)

    return split_model(absolute(model))[0]


def parameter_leaves(model: Model) -> list[Array]:
    """The parameters as they are stored, which may be with NumPy."""
    return jax.tree.leaves(eqx.filter(model, parameter_mask(model)))


def parameter_bytes(model: Model) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in parameter_leaves(model))


def origin_of(model: Model) -> Model:
    """What distances are measured from: W₀ for a `Network`, and otherwise the model itself."""
    if isinstance(model, Network):
        return unchecked_copy(model, displacement=jnp.zeros_like(model.displacement))
    return model
