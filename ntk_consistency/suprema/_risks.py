"""Worst cases of risks over a ball of weights, for Lemmas A.7(2), A.7(4) and A.8.

Lower values come from projected gradient ascent. A population risk is the sum over the
distribution's quadrature nodes, which is exact for a finite one.
"""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from .._arrays import dot, lengths_and_directions, norm
from .._gates import closed_gates, preactivations
from .._loss import log_loss, loss
from .._network import Network, as_inputs, output_scale
from .._validate import as_labels, as_number, is_traced, require_memory
from ..data import Distribution, Finite
from ..data._distribution import Nodes, require_distribution
from . import _gate_change, _linearization
from ._supremum import Supremum, as_radius, moved

_ASCENT_STEPS = 8


def _ascend(
    objective: Callable[[Array], Array], start: Array, radius: Array
) -> tuple[Array, Array]:
    """The best value and point met. Early steps jump to the boundary, later ones creep along it."""

    def step(
        state: tuple[Array, Array, Array], size: Array
    ) -> tuple[tuple[Array, Array, Array], None]:
        point, best_value, best = state
        value, slope = jax.value_and_grad(objective)(point)
        best = jnp.where(value > best_value, point, best)
        point += size * radius * slope / jnp.maximum(jnp.linalg.norm(slope), tiny)
        point *= jnp.minimum(1, radius / jnp.maximum(jnp.linalg.norm(point), tiny))
        return (point, jnp.maximum(value, best_value), best), None

    tiny = jnp.finfo(start.dtype).tiny ** 0.25
    sizes = jnp.geomspace(4, 0.25, _ASCENT_STEPS, dtype=start.dtype)
    return jax.lax.scan(step, (start, jnp.full_like(radius, -jnp.inf), start), sizes)[0][1:]


class _Inputs:
    """Logits at fixed inputs as a function of the displacement, with W₀'s part computed once."""

    def __init__(self, net: Network, x: Float[Array, "k d"]) -> None:
        require_memory(
            f"A worst-case risk over {len(x)} inputs and {len(net.signs)} units",
            6 * len(x) * len(net.signs) * x.dtype.itemsize,
            "Use fewer units or fewer inputs.",
        )
        self.net, self.x, self.start = net, x, preactivations(x, net.init_weights.T)
        self.closed_at_start = closed_gates(x, net.init_weights.T)

    def preactivations(self, displacement: Array) -> Float[Array, "k m"]:
        return self.start + dot(self.x, displacement.T)

    def logits(self, preactivations: Array, closed: Bool[Array, "k m"]) -> Float[Array, " k"]:
        return output_scale(self.net) * dot(jnp.where(closed, 0, preactivations), self.net.signs)


def _log_risk(margins: Array, mass: Array | None = None) -> Array:
    return jax.nn.logsumexp(log_loss(margins), b=mass)


def _population(net: Network, distribution: Distribution) -> Nodes:
    require_distribution(distribution)
    x, p, mass = distribution._nodes(labels_will_do=True)
    x = as_inputs(net, "The distribution's x", x)
    return Nodes(x, p.astype(x.dtype), mass.astype(x.dtype))


def _as_sample(net: Network, x: Any, y: Any) -> tuple[Array, Array]:
    rows = as_inputs(net, "x", x, single=False)
    return rows, jnp.asarray(as_labels(y, len(rows)), rows.dtype)


def gate_risk_ratio(net: Network, x: Any, y: Any, *, radius: Any, weights_radius: Any) -> Supremum:
    """The supremum of ln R̂⁽ⁱ⁾(B)/R̂⁽ʲ⁾(B): Wᵢ and Wⱼ within `radius`, B within `weights_radius`.

    The upper value is `gate_change` at each example, through Lemma A.1. In the witness, `net` is B
    and `at` is (Wᵢ, Wⱼ).
    """
    radii = as_radius(net, "radius", radius), as_radius(net, "weights_radius", weights_radius)
    return _gate_risk_ratio(net, *_as_sample(net, x, y), *radii)


@jax.jit
def _gate_risk_ratio(
    net: Network, x: Array, y: Array, radius: Array, weights_radius: Array
) -> Supremum:
    inputs, flips = _Inputs(net, x), _gate_change.best_flips(net, x, radius, weights_radius)

    # Aim at the example whose neighbours of the same label carry the most loss.
    pulls = y * jax.nn.sigmoid(-y * inputs.logits(inputs.start, inputs.closed_at_start))
    directions = lengths_and_directions(x)[1]
    influence = dot(jnp.maximum(dot(directions, directions.T), 0) ** 64, pulls)
    target = jnp.argmax(jnp.abs(influence) * flips.lower.sum(axis=1))
    sides = jnp.where(influence[target] > 0, flips.chosen[target], flips.chosen[target, ::-1])
    gates = (sides * flips.crossings[target])[..., None] * directions[target]
    at = moved(net, gates[0]), moved(net, gates[1])
    worse, better = (closed_gates(x, iterate.weights.T) for iterate in at)

    def log_ratio(displacement: Array) -> Array:
        z = inputs.preactivations(displacement)
        return _log_risk(y * inputs.logits(z, worse)) - _log_risk(y * inputs.logits(z, better))

    lower, best = _ascend(log_ratio, jnp.zeros_like(gates[0]), weights_radius)
    return Supremum(
        lower, jnp.maximum(lower, flips.upper.sum(axis=1).max()), None, moved(net, best), at
    )


def linearization_risk_ratio(net: Network, distribution: Distribution, *, radius: Any) -> Supremum:
    """The supremum of ln R(V)/R⁽⁰⁾(V) over ‖V − W₀‖ ≤ radius.

    The upper value is `linearization_error` over the support, through Lemma A.1.
    """
    radius, nodes = as_radius(net, "radius", radius), _population(net, distribution)
    return _linearization_risk_ratio(net, nodes, radius, isinstance(distribution, Finite))


@eqx.filter_jit
def _linearization_risk_ratio(
    net: Network, nodes: Nodes, radius: Array, is_finite: bool
) -> Supremum:
    inputs, (x, p, mass) = _Inputs(net, nodes.x), nodes
    label_mass = jnp.stack([mass * p, mass * (1 - p)])

    def log_ratio(displacement: Array) -> Array:
        z = inputs.preactivations(displacement)
        actual, linear = inputs.logits(z, z < 0), inputs.logits(z, inputs.closed_at_start)
        return _log_risk(jnp.stack([actual, -actual]), label_mass) - _log_risk(
            jnp.stack([linear, -linear]), label_mass
        )

    # At W₀ no gate has flipped and the slope is 0, so start from the worst case at one input.
    slopes = mass * (jax.nn.sigmoid(inputs.logits(inputs.start, inputs.closed_at_start)) - p)
    target = jnp.argmax(jnp.abs(slopes))
    harmful = (net.signs * slopes[target] > 0)[None]
    start = _linearization.best_flips(net, radius, x[target], harmful)[1]
    lower, best = _ascend(log_ratio, start, radius)
    best, lower = jnp.where(lower > 0, best, 0), jnp.maximum(lower, 0)

    if is_finite:
        lengths, directions = lengths_and_directions(x)
        gains = _linearization.gain_brackets(net, radius, directions, jnp.zeros_like(lengths))[1]
        upper = output_scale(net) * jnp.max(lengths * gains)
    else:
        upper = _linearization.linearization_error(net, radius=radius).upper
    return Supremum(lower, jnp.maximum(lower, upper), None, moved(net, best))


def generalization_gap(
    net: Network, x: Any, y: Any, distribution: Distribution, *, radius: Any, sign: Any = 1.0
) -> Supremum:
    """The supremum of sign·(R⁽⁰⁾(V) − R̂⁽⁰⁾(V)) over ‖V − W₀‖ ≤ radius.

    The upper value is a second-order bound: ℓ″ ≤ 1/4, and the risk that is subtracted is convex.
    """
    radius, sign = as_radius(net, "radius", radius), as_sign(sign)
    return _generalization_gap(
        net, *_as_sample(net, x, y), _population(net, distribution), radius, sign
    )


def as_sign(sign: Any) -> Any:
    sign = as_number("sign", sign)
    if not is_traced(sign) and abs(sign) != 1:
        raise ValueError(f"sign must be +1 or −1, but is {sign}.")
    return sign


@jax.jit
def _generalization_gap(
    net: Network, x: Array, y: Array, nodes: Nodes, radius: Array, sign: Any
) -> Supremum:
    inputs = _Inputs(net, jnp.concatenate([nodes.x, x]))
    p = jnp.concatenate([nodes.p, (y + 1) / 2])
    mass = jnp.concatenate([nodes.mass, jnp.full_like(y, -1 / len(y))]) * jnp.asarray(sign, x.dtype)

    def gap(displacement: Array) -> Array:
        logits = inputs.logits(inputs.preactivations(displacement), inputs.closed_at_start)
        return dot(mass, loss(logits) + (1 - p) * logits)

    origin = jnp.zeros_like(net.init_weights)
    lower, best = _ascend(gap, origin, radius)
    value, slope = jax.value_and_grad(gap)(origin)
    open_counts = jnp.sum(~inputs.closed_at_start, axis=1, dtype=x.dtype)
    trace = output_scale(net) ** 2 * dot(
        jnp.maximum(mass, 0), open_counts * jnp.sum(inputs.x**2, 1)
    )
    upper = value + radius * norm(slope) + radius**2 * trace / 8
    return Supremum(lower, jnp.maximum(lower, upper), None, moved(net, best))
