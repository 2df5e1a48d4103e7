"""Descent on the parameters themselves, by any optimizer, on all the examples or on batches."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, PyTree

from ._batches import Batches
from ._loop import Descent, State
from ._objective import Objective
from ._optimizer import Optimizer


class PrimalDescent(Descent):
    """It remembers the optimizer's state, and its place among the batches."""

    objective: Objective
    optimizer: Optimizer
    batches: Batches | None

    def __init__(
        self,
        objective: Callable[..., Objective],
        arguments: tuple,
        optimizer: Optimizer,
        batches: Batches | None,
    ) -> None:
        self.objective, self.optimizer, self.batches = objective(*arguments), optimizer, batches

    def start(self) -> State:
        point = self.objective.start()
        place = None if self.batches is None else self.batches.start(self.objective.sample)
        memory = self.optimizer.start(self.objective.weights(point))
        return State(point, self.objective.distance(point), (memory, place))

    def step(self, state: State, goes_on: Bool[Array, ""]) -> tuple[Float[Array, ""], State]:
        memory, place = state.memory
        if self.batches is None:
            followed = self.objective
            risk, gradient = followed.evaluate(state.point, goes_on)
            followed_risk = risk
        else:
            batch, place = self.batches.take(self.objective.sample, place)
            followed = self.objective.on(batch)
            followed_risk, gradient = followed.evaluate(state.point, goes_on)
            risk, _ = self.objective.evaluate(state.point, jnp.zeros((), bool))
        weights = self.objective.weights(state.point)

        def risk_at(trial: PyTree) -> Float[Array, ""]:
            return followed.risk(
                jax.tree.map(lambda p, t, w: p + (t - w), state.point, trial, weights)
            )

        # The point takes the update, as the weights would round a small one away.
        updates, memory = self.optimizer.step(weights, memory, risk_at, followed_risk, gradient)
        point = optax.apply_updates(state.point, self.objective.allowed(updates))
        return risk, State(point, self.objective.distance(point), (memory, place))

    def iterate(self, point: PyTree, distance: Float[Array, ""]) -> Any:
        return self.objective.iterate(point)
