"""How large the linearized network and its features can be, for Lemmas A.3 and A.6.

Over ‖V − W₀‖ ≤ R, the largest |⟨∇f(x; W₀), V⟩| is |f(x; W₀)| + R‖∇f(x; W₀)‖.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from .._model import Network, closed_gates, output_scale, preactivations
from .._support import dot, lengths_and_directions, norm, standard_settings
from ._arcs import on_circle, sweep
from ._supremum import Supremum, as_point, as_radius, moved, rounded_up

_SEARCH_STEPS = 16


@standard_settings()
def linearized_output(net: Network, *, radius: Any, x: Any = None) -> Supremum:
    """The supremum of |⟨∇f(x; W₀), V⟩| over ‖V − W₀‖ ≤ radius, at `x` or over ‖x‖ ≤ 1.

    It is exact at a given x and for d ≤ 2. Beyond, the upper value bounds the spectral norm of W₀.
    """
    radius = as_radius(net, "radius", radius)
    if x is None:
        return _over_ball(net, radius, with_output=True)
    return _at_point(net, radius, as_point(net, x), with_output=True)


@standard_settings()
def feature_norm(net: Network) -> Supremum:
    """The supremum of ‖∇f(x; W₀)‖ over ‖x‖ ≤ 1: exact for d ≤ 2, and at most ρ beyond.

    The witness `net` is W₀ moved a distance of 1 along that gradient.
    """
    return _over_ball(net, as_radius(net, "radius", 1.0), with_output=False)


def smaller_gram(matrix: Float[Array, "m d"]) -> Float[Array, "k k"]:
    short = matrix if len(matrix) <= matrix.shape[1] else matrix.T
    return dot(short, short.T)


def spectral_bound(matrix: Float[Array, "m d"]) -> Float[Array, ""]:
    """The Schatten 32-norm: from ‖matrix‖₂ to rank^(1/32) times it, with no eigensolver."""
    size = norm(matrix)
    power = smaller_gram(matrix / jnp.where(size > 0, size, 1))
    for step in range(4):
        length = norm(power)
        size *= length ** (0.5 ** (step + 1))
        power /= jnp.where(length > 0, length, 1)
        power = dot(power, power)
    return size


def _gates_and_outputs(net: Network, x: Float[Array, "k d"]) -> tuple[Array, Array]:
    gates = ~closed_gates(x, net.init_weights.T)
    return gates, dot(gates * preactivations(x, net.init_weights.T), net.signs)


@jax.jit(static_argnames="with_output")
def _at_point(net: Network, radius: Array, x: Array, *, with_output: bool) -> Supremum:
    (gates,), (output,) = _gates_and_outputs(net, x[None])
    output *= with_output
    length, direction = lengths_and_directions(x)
    root = jnp.sqrt(gates.sum(dtype=x.dtype))
    value = output_scale(net) * (jnp.abs(output) + radius * length * root)
    moves = jnp.where(output < 0, -radius, radius) * gates * net.signs / jnp.maximum(root, 1)
    return Supremum(value, value, x, moved(net, moves[:, None] * direction))


@jax.jit(static_argnames="with_output")
def _over_ball(net: Network, radius: Array, *, with_output: bool) -> Supremum:
    m, d = net.init_weights.shape
    if d == 2:
        x, upper = _sweep_circle(net, radius, with_output)
    else:
        candidates = jnp.array([[1], [-1]], radius.dtype) if d == 1 else _ascend(net, with_output)
        gates, outputs = _gates_and_outputs(net, candidates)
        values = with_output * jnp.abs(outputs) + radius * jnp.sqrt(
            gates.sum(1, dtype=radius.dtype)
        )
        x, upper = candidates[jnp.argmax(values)], values.max()
    if d > 2:
        # The units of one sign can only raise f, and those of the other only lower it.
        larger_class = (m + jnp.abs(net.signs.sum())) / 2
        output = jnp.sqrt(larger_class) * spectral_bound(net.init_weights) if with_output else 0
        upper = output + radius * m**0.5
    found = _at_point(net, radius, x, with_output=with_output)
    return Supremum(found.lower, rounded_up(output_scale(net) * upper, found.lower), x, found.net)


def _sweep_circle(net: Network, radius: Array, with_output: bool) -> tuple[Array, Array]:
    """On an arc f is S·x for a fixed S, so |f| peaks at the angle nearest to S or to −S."""
    signed = with_output * net.signs[:, None] * net.init_weights
    arcs = sweep(net.init_weights, jnp.column_stack([signed, jnp.ones_like(net.signs)]))
    towards = jnp.arctan2(arcs.sums[:, 1], arcs.sums[:, 0])[:, None]
    peaks = jnp.concatenate([towards, towards + jnp.pi], axis=1)

    def values(angles: Array) -> Array:
        outputs = norm(arcs.sums[:, :2], axis=1)[:, None] * jnp.cos(angles - towards)
        return jnp.abs(outputs) + radius * jnp.sqrt(arcs.sums[:, 2:])

    angles = arcs.nearest(peaks, inside=True)
    found = values(angles)
    best = jnp.argmax(jnp.where(arcs.has_inside[:, None], found, -1))
    # Drawing the ends in moved each value by no more than rounding.
    return on_circle(angles.ravel()[best]), found.max()


def _ascend(net: Network, with_output: bool) -> Float[Array, "3 d"]:
    """Inputs that raise f, that lower it, and that open many gates."""
    weights = net.init_weights
    directions = lengths_and_directions(weights)[1]

    def step(x: Array, size: Array) -> tuple[Array, None]:
        g = dot(x, weights.T)
        towards_open = dot(jax.nn.sigmoid(-4 * g[2:]), directions)
        raising = dot((g[:2] >= 0) * jnp.stack([net.signs, -net.signs]), weights)
        pull = lengths_and_directions(jnp.concatenate([raising, towards_open]))[1]
        return lengths_and_directions(x + size * pull)[1], None

    # f is flat where no unit of the wanted sign is open, so start among those units.
    wanted = jnp.stack([net.signs > 0, net.signs < 0, net.signs != 0]).astype(weights.dtype)
    start = lengths_and_directions(dot(wanted, weights))[1]
    sizes = 1 / jnp.arange(1, _SEARCH_STEPS + 1, dtype=weights.dtype) ** 0.5
    return jax.lax.scan(step, start, sizes)[0][0 if with_output else 2 :]
