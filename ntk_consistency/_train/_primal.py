"""Descent on the parameters themselves, by any optimizer, on all the examples or on batches."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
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

    def step(self, state: State, goes_on: Bool[Array, ""]) -> tuple[Array, PyTree, PyTree]:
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
            updates = jax.tree.map(jnp.subtract, trial, weights)
            return followed.risk(self.objective.moved(state.point, updates))

        # The point takes the update, as the weights would round a small one away.
        updates, memory = self.optimizer.step(weights, memory, risk_at, followed_risk, gradient)
        return risk, self.objective.moved(state.point, updates), (memory, place)

    def distance(self, point: PyTree, memory: PyTree) -> Float[Array, ""]:
        return self.objective.distance(point)

    def iterate(self, point: PyTree, distance: Float[Array, ""]) -> Any:
        return self.objective.iterate(point)
