"""`train_limit`: descent at infinite width."""

import math
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax.sharding import Mesh
from jaxtyping import Array, Float, PyTree

from .._engines import KernelProduct, Recipe, Sample, choose_limit_product, limit_outputs
from .._support import (
    as_mesh,
    as_number,
    as_rows,
    collect,
    replicate,
    require_unit_ball,
    standard_settings,
)
from ._dual import DualDescent
from ._launch import as_plan, as_sample, run_descent
from ._loop import Run, State


class LimitPredictor(eqx.Module):
    """An iterate of `train_limit`: f = Σₖ coefficientsₖ · limit_kernel(xₖ, ·).

    It is called like a `Network`, and its `distance` is the kernel norm of f over ρ.
    """

    x: Float[Array, "n d"]
    coefficients: Float[Array, " n"]
    distance: Float[Array, ""]

    @standard_settings()
    def __call__(self, x: Any) -> Float[Array, "*k"]:
        if self.x.ndim != 2:
            raise ValueError("This is a stack of iterates. Map over it with jax.vmap.")
        rows = as_rows("x", x, d=self.x.shape[1], single=True)
        rows = jnp.asarray(rows, jnp.result_type(self.x))
        outputs = limit_outputs(self.x, self.coefficients, jnp.atleast_2d(rows))
        return outputs.reshape(rows.shape[:-1])


class LimitDescent(DualDescent):
    x: Float[Array, "n d"]
    y: Float[Array, " n"]
    weight: Float[Array, " n"]
    kernel: KernelProduct
    norm_per_distance: Float[Array, ""]
    step_size: float
    logits_at_origin: float

    def __init__(self, sample: Sample, rho: Float[Array, ""], recipe: Recipe) -> None:
        self.x, self.y, self.weight = sample
        self.kernel, self.norm_per_distance = recipe(sample.x), rho
        self.step_size, self.logits_at_origin = 4.0, 0.0

    def start(self) -> State:
        return self.start_at(jnp.zeros_like(self.y), jnp.zeros((), self.y.dtype))

    def iterate(self, point: Array, distance: Float[Array, ""]) -> LimitPredictor:
        return LimitPredictor(self.x, point, distance)


@standard_settings()
def train_limit(
    x: Any,
    y: Any,
    *,
    steps: int = 100,
    rho: Any = 1.0,
    radius: Any = math.inf,
    stop_at_radius: bool = False,
    sample_weight: Any = None,
    monitor: Callable[[LimitPredictor], PyTree] | None = None,
    progress: bool = False,
    mesh: Mesh | None = None,
) -> Run[LimitPredictor]:
    """The descent of `train` as m → ∞, from a symmetric start or with ρ → 0.

    f starts at 0 and takes steps f ← f − 4 Σₖ weightₖ ℓ′(yₖ f(xₖ)) yₖ K(xₖ, ·), where K is
    `limit_kernel`. `rho` only sets the unit of `radius` and `distances`: the kernel norm of f over
    ρ. The devices of `mesh` share the tiles of K. The other options are those of `train`, and the
    dtype is that of `x`.

    >>> float(train_limit([[1.0, 0.0]], [1], steps=1).last([1.0, 0.0]))
    1.0
    """
    rows = as_rows("x", x)
    require_unit_ball("x", rows)
    (n, d), dtype = rows.shape, jnp.result_type(rows)
    sample = as_sample(rows, y, sample_weight, dtype)
    plan = as_plan(steps, radius, stop_at_radius, monitor, dtype)
    rho = jnp.asarray(as_number("rho", rho, above=0), dtype)
    mesh = as_mesh(mesh)
    recipe = choose_limit_product(n, d, steps=plan.steps, itemsize=dtype.itemsize, mesh=mesh)
    arguments, plan = replicate(((sample, rho, recipe), plan), mesh)
    return collect(run_descent(LimitDescent, arguments, plan, progress, mesh), mesh)
