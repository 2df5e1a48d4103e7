"""Driving any Optax optimizer, with the extra arguments that some of them need."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PyTree

from .._support import as_number, first_line

Factory = Callable[..., Any]  # from a step size or a schedule to an Optax optimizer


class Memory(eqx.Module):
    state: optax.OptState
    is_flat: bool = eqx.field(static=True)  # whether the optimizer gets a list, and not the model


class Optimizer(eqx.Module):
    factory: Factory
    step_size: Any  # a number or a schedule

    def start(self, weights: PyTree) -> Memory:
        init = self._transformation().init
        try:
            state, is_flat = init(weights), False
        except Exception as error:  # an optimizer can raise anything
            # Masks need the model's structure, but some optimizers trip on its `None`s.
            try:
                state, is_flat = init(jax.tree.leaves(weights)), True
            except Exception:
                raise ValueError(
                    f"The optimizer's init fails ({first_line(error)}). train passes it a "
                    "Network's weights, or another model with None for each field that is not "
                    "trained. A mask or labels must have that structure."
                ) from error
        if any(map(_is_lookahead, jax.tree.leaves(state, is_leaf=_is_lookahead))):
            raise ValueError(
                "optax.lookahead keeps a fast and a slow copy of the parameters, but train has "
                "one iterate a step. Use the inner optimizer alone, or write your own loop."
            )
        return Memory(jax.tree.map(jnp.asarray, state), is_flat)

    def step(
        self,
        weights: PyTree,
        memory: Memory,
        risk_at: Callable[[PyTree], Array],
        risk: Float[Array, ""],
        gradient: PyTree,
    ) -> tuple[PyTree, Memory]:
        """The updates and the next memory. `risk` and `gradient` are `risk_at`'s at `weights`."""

        def as_weights(tree: PyTree) -> PyTree:
            return jax.tree.unflatten(jax.tree.structure(weights), jax.tree.leaves(tree))

        point, gradient = (jax.tree.leaves(t) if memory.is_flat else t for t in (weights, gradient))
        state = memory.state
        updates, following = self._update(
            point, state, lambda trial: risk_at(as_weights(trial)), risk, gradient
        )
        if _shapes(updates) != _shapes(point):
            raise ValueError(
                f"The optimizer turns gradients of shapes {_shapes(point)} into updates of shapes "
                f"{_shapes(updates)}. One that needs a gradient for each example, as dpsgd does, "
                "needs your own loop: train passes only their mean."
            )
        if jax.tree.structure(following) != jax.tree.structure(state):
            raise ValueError(
                "The optimizer's state changes its structure in a step, as that of optax.monitor "
                "does, which a compiled loop cannot carry. Leave that part out and record with "
                "train's monitor=, or write your own loop."
            )
        # A loop's state keeps its dtypes, and some optimizers widen theirs.
        following = jax.tree.map(lambda new, old: jnp.asarray(new, old.dtype), following, state)
        return as_weights(updates), Memory(following, memory.is_flat)

    def _update(
        self, point: PyTree, state: Any, risk_at: Callable, risk: Array, gradient: PyTree
    ) -> tuple[PyTree, optax.OptState]:
        # By Optax's protocol an optimizer ignores the arguments that it does not need. Its own
        # line searches and SAM refuse them, and no signature shows through a chain.
        usual = {"value": risk, "grad": gradient, "value_fn": lambda point: risk_at(point)}
        for_sophia = usual | {"obj_fn": risk_at}
        for_sam = {"grad_fn": lambda point, _: jax.grad(risk_at)(point)}
        update, errors = self._transformation().update, []
        for extra_arguments in (usual, for_sophia, for_sam, {"value": risk}, {}):
            try:
                return update(gradient, state, point, **extra_arguments)
            except Exception as error:  # an optimizer can raise anything
                errors.append(error)
        is_plain = "unexpected keyword argument 'value'" in str(errors[0])
        cause = errors[-1] if is_plain else errors[0]
        raise ValueError(
            f"The optimizer's update fails ({first_line(cause)}). train passes it the mean "
            "gradient and the parameters, and on demand value, grad, value_fn, obj_fn or grad_fn. "
            "One that needs anything else, such as a gradient for each example, needs your own "
            "loop."
        ) from cause

    def _transformation(self) -> optax.GradientTransformationExtraArgs:
        try:
            made = self.factory(self.step_size)
        except Exception as error:  # the user's code can raise anything
            given = "a schedule" if callable(self.step_size) else "a traced number"
            raise ValueError(
                f"optimizer(step_size) fails ({first_line(error)}). It is called with {given} and "
                "nothing else, so fill in the rest, as in "
                "optimizer=lambda step_size: optax.sgd(step_size, momentum=0.9)."
            ) from error
        if not (hasattr(made, "init") and hasattr(made, "update")):
            raise ValueError(
                f"optimizer(step_size) must return an Optax optimizer, but returns {made!r}."
            )
        return made


def _is_lookahead(node: Any) -> bool:
    return isinstance(node, optax.LookaheadState)


def _shapes(tree: PyTree) -> list[tuple[int, ...]]:
    return [jnp.shape(leaf) for leaf in jax.tree.leaves(tree)]


def as_optimizer(factory: Any, step_size: Any, dtype: np.dtype) -> Optimizer:
    if not callable(factory):
        raise ValueError(
            "optimizer must be a function from a step size to an Optax optimizer. "
            "Pass optimizer=optax.adam, step_size=0.01 rather than optax.adam(0.01)."
        )
    if not callable(step_size):
        return Optimizer(factory, jnp.asarray(as_number("step_size", step_size, least=0), dtype))
    schedule: Any = step_size
    try:
        jax.eval_shape(lambda count: jnp.reshape(schedule(count), ()), np.int32(0))
    except Exception as error:  # the user's code can raise anything
        raise ValueError(
            f"A schedule must map a traced step count to one number, but step_size does not "
            f"({first_line(error)}). Use one of optax.schedules, or write it with jax.numpy."
        ) from error
    return Optimizer(factory, schedule)


def is_optax_own(factory: Factory) -> bool:
    """Whether it is one of Optax's functions, which nobody redefines."""
    return vars(optax).get(getattr(factory, "__name__", "")) is factory
