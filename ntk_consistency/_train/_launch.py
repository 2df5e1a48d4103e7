"""What `train` and `train_limit` share: checking their options, and starting the loop."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array

from .._engines import Sample
from .._support import as_count, as_labels, as_number, as_targets, as_weights, is_traced
from ._loop import Descent, Plan, Run, run_at_once, run_in_chunks


def as_sample(
    rows: Array, y: Any, sample_weight: Any, dtype: np.dtype, *, are_labels: bool = True
) -> Sample:
    """For checked rows. Those that are still integers, such as tokens, stay so."""
    y = as_labels(y, len(rows)) if are_labels else as_targets(y, len(rows))
    weight = as_weights("sample_weight", sample_weight, len(rows))
    x = jnp.asarray(rows, None if jnp.issubdtype(rows.dtype, jnp.integer) else dtype)
    return Sample(x, jnp.asarray(y, dtype), jnp.asarray(weight, dtype))


def as_plan(steps: Any, radius: Any, stop: bool, monitor: Any, dtype: np.dtype) -> Plan:
    if monitor is not None and not callable(monitor):
        raise ValueError(f"monitor must be a function of the iterate, but is {monitor!r}.")
    radius = as_number("radius", radius, least=0, finite=False)
    steps, radius = as_count("steps", steps, least=0), jnp.asarray(radius, dtype)
    return Plan(steps, radius, bool(stop), monitor, calls_users_code=monitor is not None)


def run_descent(
    build: Callable[..., Descent],
    arguments: tuple,
    plan: Plan,
    progress: bool,
    mesh: Mesh | None = None,
) -> Run:
    if not (plan.stop_at_radius or progress):
        return run_at_once(build, arguments, plan)
    if is_traced(arguments, plan.radius, jnp.zeros(())):
        raise ValueError(
            "stop_at_radius and progress need concrete arrays, so they cannot be used under jit or "
            "vmap, or in a traced draw. Leave them out: radius alone selects `best`."
        )
    return run_in_chunks(build, arguments, plan, progress, mesh)
