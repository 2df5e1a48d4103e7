"""Inputs that one uniform parameter sweeps out: an interval with a bias, or the circle."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from . import _quadrature
from ._conditional import BUILT_IN, Conditional, evaluate, require_probabilities
from ._distribution import Integrand, Nodes, Predictor
from ._rows import with_bias


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Curve:
    conditional: Conditional
    low: float
    high: float
    breakpoints: tuple[float, ...]
    on_circle: bool

    @jax.jit
    def inputs(self, t: Float[Array, " k"]) -> Float[Array, "k 2"]:
        return jnp.stack([jnp.cos(t), jnp.sin(t)], axis=-1) if self.on_circle else with_bias(t)

    @jax.jit
    def p(self, t: Float[Array, " k"]) -> Float[Array, " k"]:
        return evaluate(self.conditional, self.inputs(t) if self.on_circle else t)

    def edges(self) -> Float[np.ndarray, " panels+1"]:
        """Panels that resolve p."""
        return _fitted_edges(self)

    def nodes(self, edges: Any = None, order: int = _quadrature.ORDER) -> Nodes:
        t, weights = _quadrature.gauss_rule(self.edges() if edges is None else edges, order)
        t, mass = jnp.asarray(t.ravel()), jnp.asarray(weights.ravel() / (self.high - self.low))
        return Nodes(self.inputs(t), self.p(t), mass)

    def integrate(
        self, integrand: Integrand, *, with_error: bool, jumps_with: Predictor | None, **_: Any
    ) -> tuple[Array, Array]:
        edges = self.edges()
        if jumps_with is not None:
            edges = _quadrature.split_at_sign_changes(edges, lambda t: jumps_with(self.inputs(t)))
        mean = self.nodes(edges).mean(integrand)
        if not with_error:
            return mean, jnp.full_like(mean, jnp.inf)
        rougher = self.nodes(edges, _quadrature.CHECK_ORDER).mean(integrand)
        return mean, 3 * abs(mean - rougher) + 8 * float(jnp.finfo(mean.dtype).eps) * abs(mean)


@functools.lru_cache(maxsize=128)
def _fitted_edges(curve: Curve) -> np.ndarray:
    edges = _quadrature.uniform_edges(curve.low, curve.high, curve.breakpoints)
    # These are smooth but at 0, or at right angles, which are edges.
    if isinstance(curve.conditional, BUILT_IN):
        return np.union1d(edges, np.clip(0.0, curve.low, curve.high))

    def values_at(t: np.ndarray) -> np.ndarray:
        values = curve.p(t)
        require_probabilities(values)
        return np.asarray(values)

    with jax.ensure_compile_time_eval(), jax.enable_x64(True):
        try:
            return _quadrature.refine_edges(edges, values_at)
        except jax.errors.TracerArrayConversionError:  # p closes over a traced parameter
            return edges
