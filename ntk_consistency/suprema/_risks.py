"""Worst cases of risks over a ball of weights, for Lemmas A.7(4) and A.8.

Lower values come from projected gradient ascent. A population risk is the sum over the
distribution's quadrature nodes, which is exact for a finite one.
"""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from .._model import Network, as_inputs, loss, output_scale
from .._support import as_number, dot, is_traced, lengths_and_directions, norm, standard_settings
from ..data import Distribution, Finite, Nodes, require_distribution
from . import _linearization
from ._ascent import Inputs, as_sample, ascend, log_risk
from ._supremum import Supremum, as_radius, moved, rounded_up

_AIMS = 6


def _population(net: Network, distribution: Distribution) -> Nodes:
    require_distribution(distribution)
    x, p, mass = distribution._nodes(labels_will_do=True)
    x = as_inputs(net, "The distribution's x", x)
    return Nodes(x, p.astype(x.dtype), mass.astype(x.dtype))


@standard_settings()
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
    inputs, (x, p, mass) = Inputs(net, nodes.x), nodes
    label_mass = jnp.stack([mass * p, mass * (1 - p)])

    def log_ratio(displacement: Array) -> Array:
        z = inputs.preactivations(displacement)
        actual, linear = inputs.logits(z, z < 0), inputs.logits(z, inputs.closed_at_start)
        return log_risk(jnp.stack([actual, -actual]), label_mass) - log_risk(
            jnp.stack([linear, -linear]), label_mass
        )

    starts = _harmful_moves(inputs, nodes, radius)
    start = starts[jnp.argmax(jax.lax.map(log_ratio, starts))]
    lower, best = ascend(log_ratio, start, radius)
    best, lower = jnp.where(lower > 0, best, 0), jnp.maximum(lower, 0)

    if is_finite:
        lengths, directions = lengths_and_directions(x)
        gains = _linearization.gain_brackets(net, radius, directions, jnp.zeros_like(lengths))[1]
        upper = output_scale(net) * jnp.max(lengths * gains)
    else:
        upper = _linearization.linearization_error(net, radius=radius).upper
    return Supremum(lower, rounded_up(upper, lower, size=1.0), None, moved(net, best))


def _harmful_moves(inputs: Inputs, nodes: Nodes, radius: Array) -> Float[Array, "starts m d"]:
    """At W₀ no gate has flipped and the ratio has no slope, so its ascent needs other starts.

    Each shares the radius among some number of units: those that raise the risk most, each by
    moving along one of a few inputs.
    """
    net, (x, p, mass), m = inputs.net, nodes, len(inputs.net.signs)
    slopes = mass * (jax.nn.sigmoid(inputs.logits(inputs.start, inputs.closed_at_start)) - p)
    # Spread over the inputs in proportion to their slopes, with the first and last of them.
    weights = jnp.cumsum(jnp.abs(slopes))
    shares = np.linspace(1e-6, 1 - 1e-6, _AIMS, dtype=x.dtype)
    aims = lengths_and_directions(x[jnp.argmax(weights >= shares[:, None] * weights[-1], axis=1)])[
        1
    ]
    aims = jnp.concatenate([aims, -aims])

    def shared_among(count: Array) -> Array:
        step = radius / jnp.sqrt(count)

        def harm(aim: Array) -> Float[Array, " m"]:
            z = inputs.start + step * dot(x, aim)[:, None]
            return net.signs * dot(slopes, jnp.where((z < 0) != inputs.closed_at_start, abs(z), 0))

        harms = jax.lax.map(harm, aims)
        places = jnp.argsort(jnp.argsort(-harms.max(axis=0)))
        moves = step * aims[jnp.argmax(harms, axis=0)]
        return jnp.where(((places < count) & (harms.max(axis=0) > 0))[:, None], moves, 0)

    # About (R·m/5)^(2/3) units flip in the worst case at one input.
    typical = jnp.clip(jnp.cbrt(radius * m / 5) ** 2, 2, max(2, m // 2))
    counts = jnp.ceil(jnp.stack([jnp.ones_like(typical), typical / 2 + 0.5, 1.5 * typical]))
    return jax.lax.map(shared_among, counts)


@standard_settings()
def generalization_gap(
    net: Network, x: Any, y: Any, distribution: Distribution, *, radius: Any, sign: Any = 1.0
) -> Supremum:
    """The supremum of sign·(R⁽⁰⁾(V) − R̂⁽⁰⁾(V)) over ‖V − W₀‖ ≤ radius.

    The upper value is a second-order bound: ℓ″ ≤ 1/4, and the risk that is subtracted is convex.
    """
    radius, sign = as_radius(net, "radius", radius), as_sign(sign)
    return _generalization_gap(
        net, *as_sample(net, x, y), _population(net, distribution), radius, sign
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
    inputs = Inputs(net, jnp.concatenate([nodes.x, x]))
    p = jnp.concatenate([nodes.p, (y + 1) / 2])
    mass = jnp.concatenate([nodes.mass, jnp.full_like(y, -1 / len(y))]) * jnp.asarray(sign, x.dtype)

    def gap(displacement: Array) -> Array:
        logits = inputs.logits(inputs.preactivations(displacement), inputs.closed_at_start)
        return dot(mass, loss(logits) + (1 - p) * logits)

    origin = jnp.zeros_like(net.init_weights)
    lower, best = ascend(gap, origin, radius)
    value, slope = jax.value_and_grad(gap)(origin)
    open_counts = jnp.sum(~inputs.closed_at_start, axis=1, dtype=x.dtype)
    trace = dot(jnp.maximum(mass, 0), open_counts * jnp.sum(inputs.x**2, 1))
    upper = value + radius * norm(slope) + (radius * output_scale(net) * trace**0.5) ** 2 / 8
    return Supremum(lower, rounded_up(upper, lower, size=1.0), None, moved(net, best))
