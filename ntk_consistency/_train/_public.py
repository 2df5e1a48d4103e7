"""`train`: check the input, choose how to compute the risk, run the loop."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh
from jaxtyping import PRNGKeyArray, PyTree

from .._engines import Sample, choose_engine
from .._model import (
    Linearized,
    Network,
    as_examples,
    is_paper_network,
    model_dtype,
    parameter_bytes,
    require_key,
    require_scalar_output,
    unchecked_copy,
)
from .._support import (
    as_count,
    as_mesh,
    as_rows,
    collect,
    is_traced,
    replicate,
    require_memory,
    require_unit_ball,
    standard_settings,
)
from ._batches import Batches
from ._frozen import suits_dual, train_in_dual
from ._launch import as_plan, as_sample, run_descent
from ._loop import Run
from ._objective import Loss, ModelObjective, NetworkObjective, require_loss
from ._optimizer import Factory, as_optimizer, is_optax_own
from ._primal import PrimalDescent

Model = TypeVar("Model")
_COPIES = 7  # of the parameters: the start, best, present and next points, the gradient, and so on


@standard_settings()
def train(
    net: Model,
    x: Any,
    y: Any,
    *,
    steps: int = 100,
    step_size: Any = None,
    loss: Loss | None = None,
    batch_size: int | None = None,
    key: PRNGKeyArray | None = None,
    radius: Any = math.inf,
    stop_at_radius: bool = False,
    sample_weight: Any = None,
    frozen: bool = False,
    optimizer: Factory = optax.sgd,
    monitor: Callable[[Model], PyTree] | None = None,
    progress: bool = False,
    mesh: Mesh | None = None,
) -> Run[Model]:
    """Descent on the empirical risk, by default the paper's: W ← W − η ∇R̂(W), with logistic loss.

    Args:
        net: Where to start: a `Network`, or any Equinox module from one example to a scalar. Its
            dtype is that of the run.
        x: Examples along the first axis. At the default step size, rows must have norm at most 1.
        y: Labels: ±1, 0/1 or booleans. With a `loss`, any real numbers, which reach it unchanged.
        steps: The number of steps t.
        step_size: η, or an Optax schedule. For a `Network` it is 4/ρ² by default, or less for
            a `loss` that curves more than the logistic one.
        loss: From vectors `(outputs, y)` to one loss for each example, such as `optax.l2_loss`.
        batch_size: The examples in a step; by default all. `risks` is still that of all of them.
        key: Shuffles the examples for `batch_size`, anew in each epoch.
        radius: R_gd. `best` is chosen among the iterates this close to W₀, or for another model
            to `net`.
        stop_at_radius: End the run before the first iterate outside `radius`.
        sample_weight: The weight of each example, normalised to sum to 1.
        frozen: Train the linearization. A `Network` keeps the gates of W₀, and one that is already
            frozen stays so. For another model the iterates are called like `net`, and hold their
            weights in `.model`.
        optimizer: From the step size to an Optax optimizer. It acts on the weights W of a
            `Network`, and on the parameters of another model.
        monitor: Traced on each iterate; its results are stacked in `monitored`.
        progress: Show a bar on standard error.
        mesh: Devices to spread the work over: a `Network`'s units, or another model's examples.

    `stop_at_radius` and `progress` need concrete arrays; all else works under `jit` and `vmap`.

    >>> net = Network(signs=[1], init_weights=[[0.0]], rho=1.0)
    >>> train(net, [[1.0]], [1], steps=1).last.weights.tolist()
    [[2.0]]
    """
    rows, dtype = as_examples(net, "x", x, single=False).rows, model_dtype("net", net)
    sample = as_sample(rows, y, sample_weight, dtype, are_labels=loss is None)
    if loss is not None:
        require_loss(loss, sample)
    plan = as_plan(steps, radius, stop_at_radius, monitor, dtype)
    if step_size is None:
        step_size = _default_step_size(net, x, sample, loss)
    stepper = as_optimizer(optimizer, step_size, dtype)
    batches, mesh = _as_batches(batch_size, key, len(rows)), as_mesh(mesh)
    if isinstance(net, Network):
        _require_start_inside(net, radius)

    is_built_in = loss is None and not callable(step_size) and is_optax_own(optimizer)
    if is_paper_network(net):
        network = unchecked_copy(net, frozen=bool(frozen) or net.frozen)
        objective = NetworkObjective, _for_network(network, sample, loss, batches, mesh)
        is_plain = is_built_in and optimizer is optax.sgd and batches is None
        may_be_dual = network.frozen and is_plain and monitor is None and mesh is None
        if may_be_dual and suits_dual(network, sample, plan, stepper.step_size):
            return train_in_dual(network, sample, stepper.step_size, plan, progress)  # pyright: ignore
    else:
        objective = ModelObjective, _for_model(net, sample, loss, bool(frozen), mesh)
    if isinstance(net, Network):
        _require_steps_above_rounding(net, dtype)
    if not (is_built_in and is_paper_network(net)):
        plan = plan._replace(calls_users_code=True)
    arguments, plan = replicate(((*objective, stepper, batches), plan), mesh)
    run = run_descent(PrimalDescent, arguments, plan, progress, mesh)
    if mesh is None:
        return run
    arrays, others = eqx.partition(run, eqx.is_array)
    return eqx.combine(collect(arrays, mesh), others)


def _for_network(
    net: Network, sample: Sample, loss: Loss | None, batches: Batches | None, mesh: Mesh | None
) -> tuple:
    (m, d), n = net.init_weights.shape, len(sample.y)
    units = m if mesh is None else -(-m // mesh.size)
    require_memory(
        f"Training with m = {m} and d = {d}",
        _COPIES * units * d * sample.x.dtype.itemsize,
        "Use fewer units, more devices (mesh=), or train_limit.",
    )
    batch_engine = choose_engine(n if batches is None else batches.size, units, d)
    return net, sample, loss, choose_engine(n, units, d), batch_engine, mesh


def _for_model(
    model: Any, sample: Sample, loss: Loss | None, frozen: bool, mesh: Mesh | None
) -> tuple:
    require_scalar_output(model, sample.x)
    require_memory("Training this model", _COPIES * parameter_bytes(model), "Use a smaller one.")
    return model, sample, loss, frozen and not isinstance(model, Linearized), mesh


def _default_step_size(net: Any, x: Any, sample: Sample, loss: Loss | None) -> Any:
    if not isinstance(net, Network):
        raise ValueError(
            f"The paper's step size, 4/ρ², is for its own network, so a {type(net).__name__} needs "
            "one. Pass step_size=, as a number or an Optax schedule."
        )
    rows = x if x is sample.x else as_rows("x", x)  # their dtype as given sets the tolerance
    require_unit_ball("x", rows, otherwise=", or choose a step_size yourself")
    curvature, y = 0.25, sample.y  # the logistic loss's
    if loss is not None:
        slopes = jax.grad(lambda outputs: jnp.sum(loss(outputs, y)))
        bends = (slopes(jnp.ones_like(y)) - slopes(-jnp.ones_like(y))) / 2
        curvature = jnp.max(bends, where=jnp.isfinite(bends), initial=curvature)
    return jax.lax.stop_gradient(1 / curvature / net.rho**2)


def _as_batches(batch_size: Any, key: Any, n: int) -> Batches | None:
    if batch_size is None or (size := as_count("batch_size", batch_size)) >= n:
        return None
    if key is None:
        raise ValueError(
            "batch_size needs a key, to shuffle the examples. Pass key=jax.random.key(0)."
        )
    require_key(key)
    return Batches(key, size)


def _require_start_inside(net: Network, radius: Any) -> None:
    if is_traced(net.displacement, radius) or radius == math.inf:
        return
    distance = np.linalg.norm(np.asarray(net.displacement))
    if distance > radius * (1 + 1e-6):
        raise ValueError(
            f"net starts {distance:g} from W₀, outside radius = {radius:g}, so there may be no "
            "iterate to select. Raise the radius, or start from W₀."
        )


def _require_steps_above_rounding(net: Network, dtype: np.dtype) -> None:
    """Outside the dual, f is computed from the rounded sum W₀ + displacement."""
    if not is_traced(net.rho) and (error := float(net.rho) * np.finfo(dtype).eps) > 0.05:
        raise ValueError(
            f"At rho = {float(net.rho):g}, rounding the weights to {dtype} moves each logit by "
            f"about {error:.1g}. Use a smaller rho, a float64 network inside "
            "`with jax.enable_x64(True):`, or train_limit."
        )
