"""Descent on one coefficient for each example: the loop of frozen features and the wide limit."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

from .._engines import KernelProduct
from .._model import logit_slopes, loss
from .._support import dot, safe_sqrt
from ._loop import Descent, State


def dual_step(
    kernel: KernelProduct,
    y: Float[Array, " n"],
    rates: Float[Array, "*runs n"],
    logits: Float[Array, "*runs n"],
    memory: PyTree,
    needed: Bool[Array, ""] | None = None,
) -> tuple[Float[Array, "*runs n"], Float[Array, "*runs n"], PyTree]:
    """One step's change in the coefficients, its move in the logits, and the kernel's memory.

    `rates` are the examples' weights times the step size.
    """
    change = -logit_slopes(logits, y, rates)
    change_after = eqx.Partial(_change_after, y, rates, logits)
    return change, *kernel.in_descent(change, memory, needed, change_after)


def _change_after(y: Array, rates: Array, logits: Array, move: Array) -> Array:
    return -logit_slopes(logits + move, y, rates)


class DualDescent(Descent):
    """Its point is the coefficients. It remembers f − f(W₀) on the sample, and its squared norm.

    Both are updated by increments. On noisy data the coefficients grow without bound while f does
    not, so computing f from them anew would cancel badly.
    """

    y: eqx.AbstractVar[Float[Array, " n"]]
    weight: eqx.AbstractVar[Float[Array, " n"]]
    kernel: eqx.AbstractVar[KernelProduct]
    step_size: eqx.AbstractVar[Any]
    logits_at_origin: eqx.AbstractVar[Any]
    norm_per_distance: eqx.AbstractVar[Any]

    def start_at(self, shift: Float[Array, " n"], distance: Float[Array, ""]) -> State:
        squared_norm = (distance * self.norm_per_distance) ** 2
        memory = shift, squared_norm, self.kernel.first_memory(shift)
        return State(jnp.zeros_like(shift), distance, memory)

    def step(self, state: State, goes_on: Bool[Array, ""]) -> tuple[Array, PyTree, PyTree]:
        shift, squared_norm, memory = state.memory
        logits, rates = self.logits_at_origin + shift, self.step_size * self.weight
        change, move, memory = dual_step(self.kernel, self.y, rates, logits, memory, goes_on)
        squared_norm += dot(change, 2 * shift + move)
        risk = dot(self.weight, loss(self.y * logits))
        return risk, state.point + change, (shift + move, squared_norm, memory)

    def distance(self, point: PyTree, memory: PyTree) -> Float[Array, ""]:
        _, squared_norm, _ = memory
        return safe_sqrt(squared_norm) / self.norm_per_distance
