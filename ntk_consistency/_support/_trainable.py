"""Which arrays of a pytree are parameters: what `train` trains, and what a `Ball` moves."""

from typing import Any, ClassVar

import equinox as eqx
import jax
from jaxtyping import PyTree

_STATISTICS = (eqx.nn.State, eqx.nn.StateIndex)


class PartlyFixed(eqx.Module):
    """A module that names the fields which hold no parameters."""

    _fixed: ClassVar[tuple[str, ...]]


def parameter_mask(tree: PyTree) -> PyTree:
    """True at each inexact array, but for those in a fixed field or in a layer's statistics."""

    def is_special(node: Any) -> bool:
        return node is not tree and isinstance(node, (PartlyFixed, *_STATISTICS))

    def of_node(path: tuple[Any, ...], node: Any) -> PyTree:
        if isinstance(tree, _STATISTICS) or (fixed and path[0].name in fixed):
            return jax.tree.map(lambda _: False, node)
        return parameter_mask(node) if is_special(node) else eqx.is_inexact_array(node)

    fixed = tree._fixed if isinstance(tree, PartlyFixed) else ()
    return jax.tree.map_with_path(of_node, tree, is_leaf=is_special)
