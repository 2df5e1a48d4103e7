"""How far the initial features move within a small ball of inputs, for Lemma A.5.

With `both`, `only_x` and `only_z` counting the units that are open at x, at z or at both,

    ‖∇f(x; W₀) − ∇f(z; W₀)‖² = ρ²/m · (both·‖x − z‖² + only_x·‖x‖² + only_z·‖z‖²).
"""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from .._model import Network, closed_gates, output_scale
from .._support import (
    dot,
    lengths_and_directions,
    norm,
    require_unit_ball,
    safe_sqrt,
    standard_settings,
)
from ._arcs import on_circle, sweep
from ._supremum import Supremum, as_point, as_radius, moved, rounded_up


@standard_settings()
def feature_change(net: Network, *, x: Any, radius: Any) -> Supremum:
    """The supremum of ‖∇f(x′; W₀) − ∇f(x; W₀)‖² over ‖x′ − x‖ ≤ radius and ‖x′‖ ≤ 1.

    Here the ball is one of inputs, and the witness's `x` is x′. It is exact for d ≤ 2. Beyond, the
    upper value lets every gate within reach flip at once.
    """
    centre = as_point(net, x)
    require_unit_ball("x", centre[None])
    return _feature_change(net, centre, as_radius(net, "radius", radius))


def _gates(net: Network, x: Float[Array, "k d"]) -> Array:
    return (~closed_gates(x, net.init_weights.T)).astype(x.dtype)


def _change(x: Array, z: Array, at_x: Array, at_both: Array, at_z: Array) -> Array:
    only_x, only_z = at_x - at_both, at_z - at_both
    return at_both * jnp.sum((x - z) ** 2, -1) + only_x * jnp.sum(x**2, -1) + only_z * jnp.sum(z**2)


@jax.jit
def _feature_change(net: Network, z: Array, radius: Array) -> Supremum:
    open_at_z = _gates(net, z[None])[0]
    if len(z) == 2:
        candidates, upper = _sweep_disc(net, z, radius, open_at_z)
    else:
        candidates, upper = _push_across(net, z, radius, open_at_z)
    gates = _gates(net, candidates)
    values = _change(candidates, z, gates.sum(1), dot(gates, open_at_z), open_at_z.sum())
    upper = values.max() if len(z) == 1 else rounded_up(upper, values.max())
    scale, start = output_scale(net) ** 2, moved(net, jnp.zeros_like(net.init_weights))
    return Supremum(scale * values.max(), scale * upper, candidates[jnp.argmax(values)], start)


def _sweep_disc(net: Network, z: Array, radius: Array, open_at_z: Array) -> tuple[Array, Array]:
    """In a sector the change is a convex quadratic centred on the line through z.

    So it peaks on the region's rim: on a side of the sector, on that line, or where the two
    circles meet.
    """
    arcs = sweep(net.init_weights, jnp.stack([jnp.ones_like(open_at_z), open_at_z], axis=1))
    length, heading = norm(z), jnp.arctan2(z[1], z[0])
    # By the law of cosines, in the form that keeps a tiny angle's digits.
    half_chord = safe_sqrt((radius**2 - (1 - length) ** 2) / (4 * jnp.maximum(length, 1e-30)))
    meeting = 2 * jnp.arcsin(jnp.minimum(half_chord, 1))
    special = heading + jnp.stack([0 * meeting, 0 * meeting + jnp.pi, meeting, -meeting])
    wanted = jnp.concatenate([arcs.ends, jnp.tile(special, (len(arcs.sums), 1))], axis=1)
    angles = arcs.nearest(wanted, inside=True)

    along, across = length * jnp.cos(angles - heading), length * jnp.sin(angles - heading)
    half = safe_sqrt(radius**2 - across**2)
    near, far = jnp.maximum(along - half, 0), jnp.minimum(along + half, 1)
    rounding = 4 * jnp.finfo(z.dtype).eps
    meets = (jnp.abs(across) <= radius + rounding) & (near <= far + rounding)
    points = jnp.stack([jnp.minimum(near, 1), jnp.maximum(far, 0)])[..., None] * on_circle(angles)
    values = jnp.where(
        meets, _change(points, z, arcs.sums[:, :1], arcs.sums[:, 1:], open_at_z.sum()), -1
    )
    best = jnp.argmax(jnp.where(arcs.has_inside[:, None], values, -1))
    attained = jnp.where(values.ravel()[best] >= 0, points.reshape(-1, 2)[best], z)
    return attained[None], values.max()


def _push_across(net: Network, z: Array, radius: Array, open_at_z: Array) -> tuple[Array, Array]:
    """Try the line through z, the nearest gate, and all gates within reach together."""
    lengths, directions = lengths_and_directions(net.init_weights)
    distances = jnp.where(lengths > 0, jnp.abs(dot(directions, z)), jnp.inf)
    within_reach, across = distances <= radius, (1 - 2 * open_at_z)[:, None] * directions
    outward = jnp.where(
        norm(z) > 0, lengths_and_directions(z)[1], jnp.eye(1, len(z), dtype=z.dtype)[0]
    )
    together = lengths_and_directions(dot(within_reach.astype(z.dtype), across))[1]
    points = z + radius * jnp.stack([outward, -outward, across[jnp.argmin(distances)], together])
    points /= jnp.maximum(norm(points, axis=1), 1)[:, None]  # projecting brings no point further

    reach, longest = jnp.minimum(radius, 1 + norm(z)), jnp.minimum(norm(z) + radius, 1)
    may_flip = jnp.where(open_at_z > 0, jnp.maximum(reach, norm(z)), longest) ** 2
    return points, jnp.sum(jnp.where(within_reach, may_flip, open_at_z * reach**2))
