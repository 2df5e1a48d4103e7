"""For d = 2, the 2m arcs of the circle on which no gate changes."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float


class Arcs(NamedTuple):
    """Arc i runs counter-clockwise from `middles[i] − halves[i]` to `middles[i] + halves[i]`."""

    middles: Float[Array, " arcs"]
    halves: Float[Array, " arcs"]
    sums: Float[Array, "arcs k"]

    def nearest(self, angles: Float[Array, "arcs c"], *, inside: bool) -> Float[Array, "arcs c"]:
        """The angle of each arc nearest to the given ones.

        With `inside`, ends are drawn in by a few roundings, so that the forward pass sees the arc's
        own gates there.
        """
        inset = inside * 16 * jnp.finfo(angles.dtype).eps
        halves = jnp.maximum(self.halves - inset, 0)[:, None]
        offsets = jnp.mod(angles - self.middles[:, None] + jnp.pi, 2 * jnp.pi) - jnp.pi
        return self.middles[:, None] + jnp.clip(offsets, -halves, halves)

    @property
    def ends(self) -> Float[Array, "arcs 2"]:
        return jnp.stack([self.middles - self.halves, self.middles + self.halves], axis=1)

    @property
    def has_inside(self) -> Array:
        return self.halves > 16 * jnp.finfo(self.halves.dtype).eps


def on_circle(angles: Float[Array, "*shape"]) -> Float[Array, "*shape 2"]:
    return jnp.stack([jnp.cos(angles), jnp.sin(angles)], axis=-1)


def sweep(weights: Float[Array, "m 2"], values: Float[Array, "m k"]) -> Arcs:
    """On each arc, the sum of `values` over the units that are open there.

    At a shared angle units open before any closes, so an arc of no length holds the gates of
    that very direction.
    """
    first, second = weights.T
    events = jnp.arctan2(jnp.concatenate([-first, first]), jnp.concatenate([second, -second]))
    events = jnp.where(events <= -jnp.pi, jnp.pi, events)
    opens, closes = jnp.split(events, 2)
    always_open = (first == 0) & (second == 0)
    changes = jnp.where(always_open[:, None], 0, values)
    start = jnp.sum(jnp.where((always_open | (closes < opens))[:, None], values, 0), axis=0)

    order = jnp.argsort(events, stable=True)
    sums = start + jnp.cumsum(jnp.concatenate([changes, -changes])[order], axis=0)
    begins = events[order]
    ends = jnp.append(begins[1:], begins[0] + 2 * jnp.pi)
    return Arcs((begins + ends) / 2, (ends - begins) / 2, sums)
