"""The supremum of |f(x; V) − f⁽⁰⁾(x; V)|, for Lemma A.7(3).

A unit adds to f − f⁽⁰⁾ only if its gate flips, and then adds aⱼ(|Δⱼ·x| − |gⱼ|)ρ/√m, where
gⱼ = w₀ⱼ·x. So at a unit x the best V flips the k units of one sign with the smallest *gaps* |gⱼ|,
moving each by R/√k, and the supremum is ρ/√m times

    max over the two signs and k ≥ 0 of R√k − (the sum of those k gaps).

Since R√k ≤ R²/4s + sk, any *level* s > 0 bounds this by R²/4s + Σ max(0, s − gap), with no sort.
The value only grows when gaps shrink, so least gaps over a cell of inputs bound the whole cell.
"""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from .._arrays import dot, lengths_and_directions, map_rows, norm, split
from .._gates import SHALLOW, closed_gates, preactivations
from .._network import Network, output_scale
from .._plane import line_angles
from ._supremum import Supremum, as_point, as_radius, moved

_TOLERANCE = 1.03  # the circle is refined until no cell can beat the best input by more
_COVER_CELLS = 1024
_SEARCH_STEPS = 32


def linearization_error(net: Network, *, radius: Any, x: Any = None) -> Supremum:
    """The supremum of |f(x; V) − f⁽⁰⁾(x; V)| over ‖V − W₀‖ ≤ radius, at `x` or over ‖x‖ ≤ 1.

    It is exact at a given x and for d = 1. Over the ball the bracket is a few percent wide for
    d = 2. Beyond, the lower value comes from a search, and the upper from a cover of the sphere
    (d ≤ 4) or from flipping every unit of one sign for free.

    >>> net = Network(signs=[1], init_weights=[[0.5]], rho=1.0)
    >>> float(linearization_error(net, radius=2.0).lower)
    1.5
    """
    radius = as_radius(net, "radius", radius)
    return _over_ball(net, radius) if x is None else _at_point(net, radius, as_point(net, x))


def sign_classes(net: Network) -> Bool[Array, "2 m"]:
    return jnp.stack([net.signs > 0, net.signs < 0])


def best_flips(
    net: Network, radius: Array, x: Float[Array, " d"], classes: Bool[Array, "c m"]
) -> tuple[Float[Array, ""], Float[Array, "m d"]]:
    """The exact supremum at x if units of only one of `classes` flip, and its displacement."""
    length, direction = lengths_and_directions(x)
    g = preactivations(direction[None], net.init_weights.T)[0]
    is_closed = closed_gates(x[None], net.init_weights.T)[0]  # at x itself, which keeps exact ties
    gaps, order = jax.lax.sort((jnp.abs(g), jnp.arange(len(g), dtype=jnp.int32)), num_keys=1)
    members = classes[:, order]
    counts = jnp.cumsum(members, axis=1, dtype=g.dtype)
    gains = radius * jnp.sqrt(counts) - jnp.cumsum(jnp.where(members, gaps, 0), axis=1)
    chosen, last = jnp.divmod(jnp.argmax(gains), len(g))
    gain = jnp.maximum(gains[chosen, last], 0)
    flips = members[chosen] & (jnp.arange(len(g)) <= last) & (gain > 0)
    step = radius / jnp.sqrt(jnp.maximum(counts[chosen, last], 1))
    moves = jnp.zeros_like(g).at[order].set(flips * step) * jnp.where(is_closed, 1, -1)
    return output_scale(net) * length * gain, moves[:, None] * direction


@jax.jit
def _at_point(net: Network, radius: Array, x: Array) -> Supremum:
    value, displacement = best_flips(net, radius, x, sign_classes(net))
    return Supremum(value, value, x, moved(net, displacement))


def _typical_level(radius: Array, m: int) -> Array:
    """The best level R/2√k for Gaussian gaps, where k is between 1 and m/2."""
    level = jnp.clip(jnp.cbrt(radius**2 / (1.6 * m)), radius / (2 * m) ** 0.5, radius / 2)
    return jnp.maximum(level, jnp.finfo(radius.dtype).tiny ** 0.25)


def gain_brackets(
    net: Network, radius: Array, centres: Float[Array, "k d"], reaches: Float[Array, " k"]
) -> tuple[Float[Array, " k"], Float[Array, " k"]]:
    """For unit centres, a bracket on the gain with each gap shrunk by reach·‖w₀ⱼ‖, without ρ/√m."""
    m, d = net.init_weights.shape
    lengths, classes = norm(net.init_weights, axis=1), sign_classes(net).astype(centres.dtype).T

    def on_cells(cells: Array) -> tuple[Array, Array]:
        g = preactivations(cells[:, :d], net.init_weights.T)
        gaps = jnp.maximum(jnp.abs(g) - cells[:, d:] * lengths, 0)

        def refine(_: Any, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            level, lower, upper = state
            depths = jnp.maximum(level[:, None] - gaps, 0)
            counts, depth = dot(jnp.sign(depths), classes), dot(depths, classes)
            gain = radius * jnp.sqrt(counts) - (counts * level[:, None] - depth)
            bound = radius**2 / (4 * level) + depth.max(axis=1)
            # The count grows in proportion to the level, which gives the cube root.
            count = jnp.where(depth[:, 0] > depth[:, 1], counts[:, 0], counts[:, 1])
            better = jnp.cbrt(radius**2 * level / (4 * jnp.maximum(count, 0.5)))
            level = jnp.where(better > 0, better, level)
            return level, jnp.maximum(lower, gain.max(axis=1)), jnp.minimum(upper, bound)

        ones = jnp.ones_like(cells[:, 0])
        start = _typical_level(radius, m) * ones, 0 * ones, _free_flips(net, radius) * ones
        return jax.lax.fori_loop(0, 2, refine, start)[1:]

    return map_rows(on_cells, jnp.column_stack([centres, reaches]), columns=m, depth=d)


def _free_flips(net: Network, radius: Array) -> Array:
    return radius * jnp.sqrt(sign_classes(net).sum(axis=1).max().astype(radius.dtype))


@jax.jit
def _over_ball(net: Network, radius: Array) -> Supremum:
    d = net.init_weights.shape[1]
    if d == 1:
        return _at_point(net, radius, jnp.ones(1, radius.dtype))
    if d == 2:
        x, upper = _refine_circle(net, radius)
    else:
        x, upper = _search_sphere(net, radius), _free_flips(net, radius)
        if d <= SHALLOW:
            centres, reaches = (jnp.asarray(part, radius.dtype) for part in _cover(d))
            upper = gain_brackets(net, radius, centres, reaches)[1].max()
    # The best inputs lie on gates' edges. Step off, so that rounding cannot change the witness.
    nudge = np.finfo(radius.dtype).eps ** 0.75 * np.sin(np.arange(1, d + 1))
    x = lengths_and_directions(x + nudge.astype(radius.dtype))[1]
    found = _at_point(net, radius, x)
    return Supremum(found.lower, jnp.maximum(found.lower, output_scale(net) * upper), x, found.net)


def _refine_circle(net: Network, radius: Array) -> tuple[Float[Array, "2"], Array]:
    """Branch and bound over the m inputs that are orthogonal to a unit.

    Between two of them every gap is concave in the angle, so the gain is convex: one of them is
    the maximiser.
    """
    weights, m = net.init_weights, len(net.signs)
    angles = jnp.sort(line_angles(jnp.stack([-weights[:, 1], weights[:, 0]])))
    size = max(1, round(m ** (2 / 3) / 8))
    cells = split(angles - angles[-1], size) + angles[-1]  # padded with the last angle
    slack = 8 * jnp.finfo(angles.dtype).eps  # for the rounding of the angles

    def brackets(centres: Array, reaches: Array) -> tuple[Array, Array]:
        inputs = jnp.stack([jnp.cos(centres), jnp.sin(centres)], axis=1)
        return gain_brackets(net, radius, inputs, reaches + slack)

    def is_open(state: tuple[Array, Array, Array, Array]) -> Array:
        unvisited, _, best, _ = state
        return unvisited.max() > _TOLERANCE * best

    def visit(state: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        unvisited, visited, best, best_angle = state
        cell = jnp.argmax(unvisited)
        lower, upper = brackets(cells[cell], jnp.zeros_like(cells[cell]))
        best_angle = jnp.where(lower.max() > best, cells[cell, jnp.argmax(lower)], best_angle)
        visited = jnp.maximum(visited, jnp.minimum(upper.max(), unvisited[cell]))
        return unvisited.at[cell].set(0), visited, jnp.maximum(best, lower.max()), best_angle

    uppers = brackets((cells[:, 0] + cells[:, -1]) / 2, (cells[:, -1] - cells[:, 0]) / 2)[1]
    zero = jnp.zeros_like(radius)
    unvisited, visited, _, angle = jax.lax.while_loop(
        is_open, visit, (uppers, zero, zero, angles[0])
    )
    return jnp.stack([jnp.cos(angle), jnp.sin(angle)]), jnp.maximum(unvisited.max(), visited)


def _cover(d: int) -> tuple[np.ndarray, np.ndarray]:
    """Unit centres and reaches that cover the sphere up to sign: a grid on half a cube's faces."""
    side = int((_COVER_CELLS / d) ** (1 / (d - 1)))
    ticks = (2 * np.arange(side) + 1) / side - 1
    face = np.array(list(itertools.product(ticks, repeat=d - 1)))
    points = np.concatenate([np.insert(face, axis, 1, axis=1) for axis in range(d)])
    # Normalising is 1/r-Lipschitz outside the ball of radius r, and a cell stays outside this one.
    nearest = np.sqrt(1 + np.sum(np.maximum(np.abs(face) - 1 / side, 0) ** 2, axis=1))
    reaches = np.tile(np.sqrt(d - 1) / side / nearest, d)
    return points / np.linalg.norm(points, axis=1, keepdims=True), reaches


def _search_sphere(net: Network, radius: Array) -> Float[Array, " d"]:
    """Pull the small gaps of one sign to zero, by least squares with an ever narrower window."""
    weights, (m, d) = net.init_weights, net.init_weights.shape
    starts = max(1, min(16, 64 // d))
    classes = jnp.tile(sign_classes(net), (starts, 1))
    x = jnp.asarray(np.random.default_rng(0).normal(size=(2 * starts, d)), radius.dtype)

    def step(x: Array, window: Array) -> tuple[Array, None]:
        g = dot(x, weights.T)
        attention = classes / (1 + (g / window) ** 2) ** 2
        slope = dot(attention * g, weights)
        slope -= x * jnp.sum(slope * x, axis=1, keepdims=True)
        curvature = jnp.sum(attention * dot(slope, weights.T) ** 2, axis=1, keepdims=True)
        length = jnp.sum(slope**2, axis=1, keepdims=True) / jnp.where(curvature > 0, curvature, 1)
        return lengths_and_directions(x - length * slope)[1], None

    narrowest = jnp.minimum(_typical_level(radius, m), 1)
    windows = narrowest ** jnp.linspace(0, 1, _SEARCH_STEPS, dtype=radius.dtype)
    x = jax.lax.scan(step, lengths_and_directions(x)[1], windows)[0]
    return x[jnp.argmax(gain_brackets(net, radius, x, jnp.zeros_like(x[:, 0]))[0])]
