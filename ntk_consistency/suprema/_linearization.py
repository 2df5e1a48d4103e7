"""The supremum of |f(x; V) − f⁽⁰⁾(x; V)|, for Lemma A.7(3).

A unit adds to f − f⁽⁰⁾ only if its gate flips, and then adds aⱼ(|Δⱼ·x| − |gⱼ|)ρ/√m, where
gⱼ = w₀ⱼ·x. So at a unit x the best V flips the k units of one sign with the smallest *gaps* |gⱼ|,
moving each by R/√k, and the supremum is ρ/√m times

    max over the two signs and k ≥ 0 of R√k − (the sum of those k gaps).

Since R√k ≤ R²/4s + sk, any *level* s > 0 bounds this by R²/4s + Σ max(0, s − gap), with no sort.
The value only grows when gaps shrink, so least gaps over a cell of inputs bound the whole cell.
"""

import itertools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from .._model import (
    SHALLOW,
    Network,
    closed_gates,
    is_paper_network,
    line_angles,
    output_scale,
    preactivations,
)
from .._support import dot, lengths_and_directions, map_rows, norm, standard_settings
from ._any_model import searched_linearization_error
from ._arcs import on_circle
from ._supremum import Supremum, as_point, as_radius, moved, rounded_up

_BRANCHES = 4
_TOLERANCE = 1.08  # the circle is refined until no cell can beat the best input by more
_COVER_CELLS = 1024
_SEARCH_STEPS = 32


@standard_settings()
def linearization_error(net: Any, *, radius: Any, x: Any = None) -> Supremum:
    """The supremum of |f(x; V) − f⁽⁰⁾(x; V)| over ‖V − W₀‖ ≤ radius, at `x` or over ‖x‖ ≤ 1.

    It is exact at a given x and for d = 1. Over the ball the bracket is under 10% wide for
    d = 2. Beyond, the lower value comes from a search, and the upper from a cover of the sphere
    (d ≤ 4) or from flipping every unit of one sign for free.

    For any other model, the parameters range over a ball around the model (around W₀ for a subclass
    of `Network`), and `x` may also be a set from `ntk.sets`. The lower value then comes from the
    search of `for_all`, and the upper is `inf`.

    >>> net = Network(signs=[1], init_weights=[[0.5]], rho=1.0)
    >>> float(linearization_error(net, radius=2.0).lower)
    1.5
    """
    if not is_paper_network(net):
        return searched_linearization_error(net, radius, x)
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


def _least_gaps(net: Network, centres: Float[Array, "k d"], reaches: Float[Array, " k"]) -> Array:
    """Each unit's least gap over the unit inputs within a reach of each centre."""
    g = preactivations(centres, net.init_weights.T)
    return jnp.maximum(jnp.abs(g) - reaches[:, None] * norm(net.init_weights, axis=1), 0)


def _bracket_at_level(
    net: Network, radius: Array, gaps: Float[Array, "k m"], level: Float[Array, " k"]
) -> tuple[Array, Array, Array]:
    """For each row of gaps, a bracket on the gain without its ρ/√m, and a better level."""
    classes = sign_classes(net).astype(gaps.dtype).T
    depths = jnp.maximum(level[:, None] - gaps, 0)
    counts, depth = dot((depths > 0).astype(gaps.dtype), classes), dot(depths, classes)
    gain = radius * jnp.sqrt(counts) - (counts * level[:, None] - depth)
    bound = jnp.minimum(radius**2 / (4 * level) + depth.max(axis=1), _free_flips(net, radius))
    # The count grows in proportion to the level, which gives the cube root.
    count = jnp.where(depth[:, 0] > depth[:, 1], counts[:, 0], counts[:, 1])
    better = jnp.cbrt(radius**2 * level / (4 * jnp.maximum(count, 0.5)))
    return gain.max(axis=1), bound, jnp.where(better > 0, better, level)


def gain_brackets(
    net: Network, radius: Array, centres: Float[Array, "k d"], reaches: Float[Array, " k"]
) -> tuple[Float[Array, " k"], Float[Array, " k"]]:
    """The bracket on each cell, at the typical level and once refined."""
    m, d = net.init_weights.shape

    def on_cells(cells: Array) -> tuple[Array, Array]:
        gaps = _least_gaps(net, cells[:, :d], cells[:, d])

        def refine(level: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
            lower, upper, level = _bracket_at_level(net, radius, gaps, level)
            return level, (lower, upper)

        start = jnp.full(len(cells), _typical_level(radius, m))
        lower, upper = jax.lax.scan(refine, start, length=2)[1]
        return lower.max(axis=0), upper.min(axis=0)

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
    return Supremum(found.lower, rounded_up(output_scale(net) * upper, found.lower), x, found.net)


class _Search(NamedTuple):
    """A cell is a run of the sorted inputs, and is stored at the index of its first."""

    uppers: Float[Array, " m"]  # 0 where no open cell starts
    sizes: Int[Array, " m"]
    levels: Float[Array, " m"]
    closed_upper: Float[Array, ""]  # over the cells of one input
    best: Float[Array, ""]
    best_angle: Float[Array, ""]


def _refine_circle(net: Network, radius: Array) -> tuple[Float[Array, "2"], Array]:
    """Branch and bound over the m inputs that are orthogonal to a unit.

    Between two of them every gap is concave in the angle, so the gain is convex: one of them is
    the maximiser.
    """
    weights, m = net.init_weights, len(net.signs)
    angles = jnp.sort(line_angles(jnp.stack([-weights[:, 1], weights[:, 0]])))
    slack = 8 * jnp.finfo(angles.dtype).eps  # for the rounding of the angles

    def split_worst(search: _Search) -> _Search:
        first = jnp.argmax(search.uppers).astype(jnp.int32)
        size = search.sizes[first]
        edges = first + size * jnp.arange(_BRANCHES + 1, dtype=jnp.int32) // _BRANCHES
        # The parts, and last a probe: the input in the middle, as a cell by itself.
        starts = jnp.append(edges[:-1], first + size // 2)
        sizes = jnp.append(edges[1:] - edges[:-1], 1)
        # A single input cannot be split: it is tried at several levels instead, and closed.
        is_single = size == 1
        starts, sizes = jnp.where(is_single, first, starts), jnp.where(is_single, 1, sizes)
        spread = jnp.where(is_single, np.geomspace(0.5, 2, len(starts), dtype=angles.dtype), 1)

        low, high = angles[starts], angles[starts + jnp.maximum(sizes - 1, 0)]
        gaps = _least_gaps(net, on_circle((low + high) / 2), (high - low) / 2 + slack)
        lower, upper, levels = _bracket_at_level(net, radius, gaps, search.levels[first] * spread)
        lower, upper = jnp.where(sizes == 1, lower, 0), jnp.minimum(upper, search.uppers[first])
        slots = jnp.where((sizes > 0) & ~is_single, starts, m).at[-1].set(m)
        closed = jnp.where(is_single, upper.min(), 0)
        return _Search(
            uppers=search.uppers.at[first].set(0).at[slots].set(upper, mode="drop"),
            sizes=search.sizes.at[slots].set(sizes, mode="drop"),
            levels=search.levels.at[slots].set(
                jnp.where(sizes > 1, levels[-1], levels), mode="drop"
            ),
            closed_upper=jnp.maximum(search.closed_upper, closed),
            best=jnp.maximum(search.best, lower.max()),
            best_angle=jnp.where(lower.max() > search.best, low[lower.argmax()], search.best_angle),
        )

    zero = jnp.zeros_like(radius)
    whole = jnp.zeros_like(angles).at[0].set(_free_flips(net, radius))
    levels = jnp.full(m, _typical_level(radius, m))
    search = jax.lax.while_loop(
        lambda search: search.uppers.max() > _TOLERANCE * search.best,
        split_worst,
        _Search(whole, jnp.full(m, m, jnp.int32), levels, zero, zero, angles[0]),
    )
    return on_circle(search.best_angle), jnp.maximum(search.uppers.max(), search.closed_upper)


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
