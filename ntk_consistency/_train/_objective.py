"""The empirical risk as a function of the parameters: by an engine, or by autodiff."""

import abc
import dataclasses
from collections.abc import Callable
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Bool, Float, PyTree

from .._engines import Engine, Sample, Units
from .._model import (
    Linearized,
    Model,
    Network,
    logit_slopes,
    origin_of,
    output_scale,
    outputs,
    parameter_values,
    split_model,
    unchecked_copy,
)
from .._model import loss as logistic_loss
from .._support import (
    dot,
    first_line,
    is_traced,
    moving_mask,
    norm,
    parameter_mask,
    safe_sqrt,
    split,
)

Loss = Callable[[Array, Array], Any]
Scalar = Float[Array, ""]


class Objective(eqx.Module):
    sample: eqx.AbstractVar[Sample]
    loss: eqx.AbstractVar[Loss | None]

    @abc.abstractmethod
    def start(self) -> PyTree:
        """The first point, to which the optimizer's updates are added."""

    @abc.abstractmethod
    def weights(self, point: PyTree) -> PyTree:
        """What the optimizer sees: the point, with W₀ added to each displacement."""

    @abc.abstractmethod
    def iterate(self, point: PyTree) -> Model: ...

    @abc.abstractmethod
    def distance(self, point: PyTree) -> Scalar: ...

    @abc.abstractmethod
    def on(self, batch: Sample) -> Self:
        """The risk of the same model on other examples."""

    @abc.abstractmethod
    def risk(self, point: PyTree) -> Scalar:
        """A plain function, which an optimizer may differentiate as it likes."""

    @abc.abstractmethod
    def evaluate(self, point: PyTree, needs_gradient: Bool[Array, ""]) -> tuple[Scalar, PyTree]:
        """The risk, and its gradient, which may be anything unless `needs_gradient`."""

    @abc.abstractmethod
    def moved(self, point: PyTree, updates: PyTree) -> PyTree:
        """The point after `updates`, which are shaped like the weights, as the gradient is."""

    def _weighted_loss(self, logits: Array, y: Array, weight: Array) -> Scalar:
        losses = logistic_loss(y * logits) if self.loss is None else self.loss(logits, y)
        return dot(weight, jnp.asarray(losses, weight.dtype))


class ModelObjective(Objective):
    """Any model. Its point is the parameters, and a mesh shares out the examples."""

    model: Model
    sample: Sample
    loss: Loss | None
    frozen: bool
    mesh: Mesh | None

    def start(self) -> PyTree:
        return split_model(self.model)[0]

    def weights(self, point: PyTree) -> PyTree:
        return parameter_values(eqx.combine(point, self.model))

    def moved(self, point: PyTree, updates: PyTree) -> PyTree:
        moves = eqx.filter(moving_mask(self.model, self.sample.x[0]), parameter_mask(self.model))
        allowed = jax.tree.map(lambda u, free: u if free else jnp.zeros_like(u), updates, moves)
        return optax.apply_updates(point, allowed)

    def iterate(self, point: PyTree) -> Model:
        model = eqx.combine(point, split_model(self.model)[1])
        return Linearized(model, origin_of(self.model)) if self.frozen else model

    def distance(self, point: PyTree) -> Scalar:
        moves = jax.tree.map(jnp.subtract, point, split_model(origin_of(self.model))[0])
        return norm(jnp.stack([norm(move) for move in jax.tree.leaves(moves) if move.size]))

    def on(self, batch: Sample) -> Self:
        return dataclasses.replace(self, sample=batch)

    def risk(self, point: PyTree) -> Scalar:
        x, y, weight = self.sample
        return self._weighted_loss(self._outputs(point, x), y, weight)

    def evaluate(self, point: PyTree, needs_gradient: Bool[Array, ""]) -> tuple[Scalar, PyTree]:
        return jax.value_and_grad(self.risk)(point)

    def _outputs(self, point: PyTree, x: Array) -> Float[Array, " n"]:
        def on_shard(point: PyTree, rows: Array) -> Array:
            return outputs(self.iterate(point), rows)

        if self.mesh is None:
            return on_shard(point, x)
        spread = PartitionSpec(self.mesh.axis_names)
        return jax.shard_map(
            on_shard,
            mesh=self.mesh,
            in_specs=(PartitionSpec(), spread),
            out_specs=spread,
            check_vma=False,
        )(point, _padded(x, self.mesh, "edge"))[: len(x)]


class NetworkObjective(Objective):
    """The paper's network. Its point is the displacement, and a mesh shares out the units.

    The point and the origin are stored as the engine prefers, m×d or d×m, since a transpose can
    take as long as one of a step's products.
    """

    net: Network
    sample: Sample
    engine: Engine
    batch_engine: type[Engine]
    coefficients: Float[Array, " padded"]
    origin: Array
    in_rows: bool = eqx.field(static=True)
    loss: Loss | None
    mesh: Mesh | None

    def __init__(
        self,
        net: Network,
        sample: Sample,
        loss: Loss | None,
        engine: type[Engine],
        batch_engine: type[Engine],
        mesh: Mesh | None,
    ) -> None:
        self.net, self.engine, self.batch_engine = net, engine(sample), batch_engine
        self.sample, self.loss, self.mesh = sample, loss, mesh
        coefficients = jax.lax.stop_gradient(net.signs) * output_scale(net)
        self.coefficients = self._padded_units(coefficients)
        self.in_rows = self.engine.prefers_rows(len(coefficients) // (mesh.size if mesh else 1))
        self.origin = self._turned(jax.lax.stop_gradient(net.init_weights))

    def start(self) -> Array:
        return self._turned(self._spread(jnp.asarray(self.net.displacement)))

    def moved(self, point: Array, updates: Float[Array, "m d"]) -> Array:
        return (point + self._turned(updates)).astype(point.dtype)

    def weights(self, point: Array) -> Float[Array, "m d"]:
        return self.iterate(point).weights

    def iterate(self, point: Array) -> Network:
        return unchecked_copy(self.net, displacement=self._turned(point))

    def distance(self, point: Array) -> Scalar:
        # `norm` takes two passes, to guard against an overflow or underflow that is rare.
        squares, limits = jnp.sum(point * point), jnp.finfo(point.dtype)
        is_safe = (squares < limits.max) & (squares > point.size * float(limits.tiny / limits.eps))
        return jax.lax.cond(is_safe, lambda: safe_sqrt(squares), lambda: norm(point))

    def on(self, batch: Sample) -> Self:
        parts = batch, self.batch_engine(batch)
        return eqx.tree_at(lambda objective: (objective.sample, objective.engine), self, parts)

    def risk(self, point: Array) -> Scalar:
        x, y, weight = self.sample
        return self._weighted_loss(self.iterate(point)(x), y, weight)

    def evaluate(self, point: Array, needs_gradient: Bool[Array, ""]) -> tuple[Scalar, Array]:
        def columns(stored: Array) -> Float[Array, "d padded"]:
            return self._padded_units(self._turned(stored)).T

        gates = columns(self.origin) if self.net.frozen else None
        units = Units(self.coefficients, columns(self.origin + point), gates)
        logits, gradient = self._run_engine(units, needs_gradient)
        _, y, weight = self.engine.sample  # an engine may reorder it
        risk = self._weighted_loss(logits, y, weight)
        # The padding is cut off, or an optimizer would move it and count it in its norms.
        return risk, self._spread(gradient.T[: len(self.net.signs)])

    def _turned(self, array: Array) -> Array:
        """From m×d to the stored layout, or back."""
        return array if self.in_rows else array.T

    def _slopes(self, logits: Array, y: Array, weight: Array) -> Array:
        if self.loss is None:
            return logit_slopes(logits, y, weight)
        slopes = jax.grad(self._weighted_loss)(logits, y, weight)
        return jnp.where(weight > 0, slopes, 0)  # the loss may have no slope at an engine's padding

    def _run_engine(self, units: Units, needs_gradient: Array) -> tuple[Array, Array]:
        if self.mesh is None:
            return self.engine(units, (), needs_gradient, self._slopes)
        axes, everywhere = self.mesh.axis_names, PartitionSpec()

        def on_shard(engine: Engine, units: Units, needs_gradient: Array) -> tuple[Array, Array]:
            return engine(units, axes, needs_gradient, self._slopes)

        unit_specs = jax.tree.map(
            lambda leaf: PartitionSpec(*[None] * (leaf.ndim - 1), axes), units
        )
        return jax.shard_map(
            on_shard,
            mesh=self.mesh,
            in_specs=(everywhere, unit_specs, everywhere),
            out_specs=(everywhere, unit_specs.weights),
            check_vma=False,
        )(self.engine, units, needs_gradient)

    def _padded_units(self, array: Array) -> Array:
        """Units of coefficient 0 are added, until devices or threads divide their number."""
        if self.mesh is None:
            return split(array, self.engine.padded_width(len(array)))[0]
        return self._spread(_padded(array, self.mesh, "constant"))

    def _spread(self, array: Array) -> Array:
        if self.mesh is None:
            return array
        sharding = NamedSharding(self.mesh, PartitionSpec(self.mesh.axis_names))
        return jax.lax.with_sharding_constraint(array, sharding)


def _padded(array: Array, mesh: Mesh, mode: str) -> Array:
    return jnp.pad(array, [(0, -len(array) % mesh.size)] + [(0, 0)] * (array.ndim - 1), mode)


def require_loss(loss: Any, sample: Sample) -> None:
    if not callable(loss):
        raise ValueError(
            f"loss must be a function of (outputs, y), such as optax.l2_loss, but is {loss!r}."
        )
    # Not n examples: the loss meets them in batches, tiles or another order.
    examples = jax.ShapeDtypeStruct((len(sample.y) + 1,), sample.y.dtype)
    try:
        losses = jax.eval_shape(lambda logits, y: jnp.asarray(loss(logits, y)), examples, examples)
    except Exception as error:  # the user's code can raise anything
        raise ValueError(
            f"loss(outputs, y) fails on two vectors of one length ({first_line(error)}). Write it "
            "with jax.numpy, for any length, and pass weights for the examples as sample_weight."
        ) from error
    if losses.shape != examples.shape:
        raise ValueError(
            f"loss must return one loss for each example, but for {examples.size} examples it "
            f"returns shape {losses.shape}. Leave out the mean or sum, which train takes itself, "
            "as in lambda outputs, y: (outputs - y) ** 2."
        )
    if not jnp.issubdtype(losses.dtype, jnp.floating):
        raise ValueError(
            f"loss returns {losses.dtype}, which has no gradient to follow. Use a real-valued "
            "loss, and watch the error rate with a monitor."
        )
    with jax.ensure_compile_time_eval():  # the middle example, between two sets of neighbours
        pairs = np.array(
            [[[0.1, 0.5, 0.7], [0, 1, 0]], [[0.8, 0.5, 0.9], [1, 1, 1]]], examples.dtype
        )
        middle = [jnp.asarray(loss(*jnp.asarray(pair)))[1] for pair in pairs]
    if not is_traced(middle) and not np.isclose(*middle, equal_nan=True):
        raise ValueError(
            "loss gives one example a result that depends on the others, but it meets them in "
            "batches, tiles or another order. Compute a mean or a class weight beforehand, and "
            "pass weights as sample_weight."
        )
