"""Which arrays of a pytree are parameters: what `train` trains, and what a `Ball` moves."""

from typing import Any, ClassVar

import equinox as eqx
import jax
from jax.extend.core import Jaxpr, Literal, primitives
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


def moving_mask(model: PyTree, example: Any) -> PyTree:
    """`parameter_mask`, less the arrays that reach `model(example)` only by `stop_gradient`."""
    mask = parameter_mask(model)
    parameters, rest = eqx.partition(model, mask)
    jaxpr = jax.make_jaxpr(lambda p, x: eqx.combine(p, rest)(x))(parameters, example).jaxpr
    wanted = [True] * len(jaxpr.outvars)
    reach = zip(*(_reaches(jaxpr, wanted, stop) for stop in (None, "stop_gradient")), strict=True)
    moves = (freely or not at_all for at_all, freely in reach)
    return jax.tree.map(lambda is_parameter: is_parameter and next(moves), mask)


def _reaches(jaxpr: Jaxpr, wanted: list[bool], stop: str | None) -> list[bool]:
    """For each input, whether a wanted output depends on it other than by the primitive `stop`."""

    def chosen(atoms: Any, flags: list[bool]) -> set[Any]:
        return {a for a, flag in zip(atoms, flags, strict=True) if flag and type(a) is not Literal}

    live = chosen(jaxpr.outvars, wanted)
    for equation in reversed(jaxpr.eqns):
        needed = [variable in live for variable in equation.outvars]
        used = [any(needed) and equation.primitive.name != stop] * len(equation.invars)
        if equation.primitive in (primitives.jit_p, primitives.remat_p):
            inner = equation.params["jaxpr"]
            used = _reaches(getattr(inner, "jaxpr", inner), needed, stop)
        live |= chosen(equation.invars, used)
    return [variable in live for variable in jaxpr.invars]
