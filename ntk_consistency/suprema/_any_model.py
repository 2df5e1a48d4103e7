"""The linearization error of a model that has no formula, by search."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp

from .._claims import Inequality, for_all
from .._model import (
    Linearized,
    Model,
    Network,
    as_examples,
    model_dtype,
    origin_of,
    require_scalar_output,
    split_model,
    takes_one_row,
)
from .._support import as_number, moving_mask, standard_settings
from ..sets import Ball, Set
from ._supremum import Supremum


@standard_settings()
def searched_linearization_error(model: Model, radius: Any, x: Any) -> Supremum:
    """|f − its linearization| over parameters within `radius` of the model's, and over `x`.

    `x` is one input, a set of inputs, or `None` for the unit ball.
    """
    dtype, origin = model_dtype("net", model), origin_of(model)
    x = Ball(1.0, shape=_dimension(model)) if x is None else x
    over: dict[str, Set] = {"x": x} if isinstance(x, Set) else {}
    example = _as_one_example(model, x._point(jnp.zeros(x._region().size)) if over else x)
    require_scalar_output(model, example[None])
    center, rest = eqx.partition(origin, moving_mask(origin, example))
    over["parameters"] = Ball(as_number("radius", radius, least=0), center=center)

    def error(point: dict[str, Any]) -> Inequality:
        moved = eqx.combine(point["parameters"], rest)
        row = _as_one_example(model, point.get("x", x))
        gap = jnp.abs(moved(row) - Linearized(moved, origin)(row)).reshape(())
        return Inequality(gap, 0.0, witness=(point["parameters"], row))

    worst = for_all(error, over, key=jax.random.key(0))
    (parameters, row), lower = worst.witness, jnp.asarray(worst.lhs, dtype)
    net = eqx.combine(parameters, rest)
    return Supremum(lower, jnp.full_like(lower, jnp.inf), row, net, at=(origin,))


def _as_one_example(model: Model, x: Any) -> jax.Array:
    return as_examples(model, "x", x[None] if eqx.is_array(x) else [x], single=False).rows[0]


def _dimension(model: Model) -> int:
    """The one length of input that the model takes, if it is that of an axis of a parameter."""
    if isinstance(model, Network):
        return model.init_weights.shape[1]

    def rows(d: int) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct((1, d), model_dtype("net", model))

    sizes = [size for leaf in jax.tree.leaves(split_model(model)[0]) for size in leaf.shape]
    tried = {1, *sizes, max(sizes, default=1) + 1}
    taken = {d for d in tried if takes_one_row(model, rows(d))}
    taken = taken - {1} or taken  # a single number may pass by broadcasting
    if len(taken) == 1 and taken != {max(tried)}:
        return taken.pop()
    raise ValueError(
        f"Cannot tell what inputs this {type(model).__name__} maps to a scalar. Pass one as x, or "
        "a set of them, as in x=ntk.sets.Ball(1.0, shape=d)."
    )
