"""The exact engine for d ≤ 2, in O(n + m log n) a step.

Each example is turned by a sign s into the upper half-plane, and the examples are sorted by angle.
Along that order s·(w·x) changes sign once, at the unit's *cut*. So the gradient of a unit is a
prefix sum read at its cut, and the logits are a prefix sum of the units scattered to their cuts.

Angles only narrow the search. An example within rounding of a cut is settled by the gate itself,
and the rare unit with two such examples is evaluated on every example.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from .._model import (
    closed_gates,
    count_below,
    half_plane_signs,
    in_plane,
    inner,
    is_closed,
    preactivations,
    prefix_sums,
)
from .._support import computed_once, dot, take
from ._engine import Axes, Engine, Sample, Slopes, Units, summed

_TIED_AT_ONCE = 16


def _order_keys(columns: Float[Array, "2 n"]) -> Float[Array, " n"]:
    """−cot of the angle: it rises over [0, π), and costs one correctly rounded division."""
    first, second = columns
    return jnp.where(second == 0, -jnp.inf, -first / second)


class _Cuts(NamedTuple):
    position: Int[Array, " m"]
    side: Float[Array, " m"]  # +1 if the examples with s = +1 are open before the cut
    tied: Bool[Array, " m"]


class Sweep(Engine):
    columns: Float[Array, "2 n"]
    keys: Float[Array, " n"]

    def __init__(self, sample: Sample) -> None:
        columns = in_plane(sample.x.T)
        # Zero rows add nothing anywhere, so they go last, out of every unit's way.
        keys = jnp.where(jnp.all(columns == 0, axis=0), jnp.inf, _order_keys(columns))
        order = jnp.argsort(keys)
        self.sample = jax.tree.map(lambda leaf: leaf[order], sample)
        self.columns, self.keys = columns[:, order], keys[order]

    def evaluate(
        self, units: Units, axes: Axes, needs_gradient: Bool[Array, ""], slopes: Slopes
    ) -> tuple[Float[Array, " n"], Float[Array, "d m"]]:
        x, y, weight = self.sample
        cuts = self._cuts(in_plane(units.gates))
        upper = half_plane_signs(self.columns) > 0

        def add_tied_logits(logits: Array, chosen: Array) -> Array:
            block = jax.tree.map(
                lambda leaf: leaf.at[..., chosen].get(fill_value=0, mode="fill"), units
            )
            hidden = jnp.where(closed_gates(x, block.gates), 0, preactivations(x, block.weights))
            return logits + dot(hidden, block.coefficients)

        swept = jnp.where(cuts.tied, 0, units.coefficients) * units.weights
        logits = inner(x.T, _open_unit_sums(swept, cuts, upper))
        logits = summed(_over_tied(cuts.tied, add_tied_logits, logits), axes)
        pulls = x.T * slopes(logits, y, weight)

        def set_tied_sums(sums: Array, chosen: Array) -> Array:
            closed = closed_gates(x, units.gates.at[:, chosen].get(mode="clip"))
            return sums.at[:, chosen].set(dot(pulls, (~closed).astype(x.dtype)), mode="drop")

        sums = _over_tied(cuts.tied, set_tied_sums, _open_example_sums(pulls, cuts, upper))
        return logits, sums * units.coefficients

    def _cuts(self, gates: Float[Array, "2 m"]) -> _Cuts:
        boundary = jnp.stack([-gates[1], gates[0]])
        side, key = half_plane_signs(boundary), _order_keys(boundary)
        margin = 4 * jnp.finfo(key.dtype).eps * jnp.sign(key)
        low, high = key * (1 - margin), key * (1 + margin)
        position = count_below(self.keys, low)

        keys = jnp.pad(self.keys, (0, 2), constant_values=jnp.nan)
        nearest = [take(row, position) for row in jnp.pad(self.columns, ((0, 0), (0, 1)))]
        open_if_before = half_plane_signs(jnp.stack(nearest)) == side
        is_before = (take(keys, position) <= high) & (is_closed(nearest, gates) != open_if_before)
        tied = (take(keys, position + 1) <= high) | ((gates[0] == 0) & (gates[1] == 0))
        return _Cuts(position + is_before, side, tied)


def _open_unit_sums(
    values: Float[Array, "d m"], cuts: _Cuts, upper: Bool[Array, " n"]
) -> Float[Array, "d n"]:
    """For each example, the sum of `values` over the units that are open at it."""
    n = len(upper)
    # Units of either side have their own bins, so the totals need no pass over the units.
    bins = cuts.position + jnp.where(cuts.side > 0, 0, n + 1)
    empty = jnp.zeros(2 * (n + 1), values.dtype)
    binned = [
        empty.at[bins].add(row, mode="promise_in_bounds", wrap_negative_indices=False)
        for row in values
    ]
    sums = prefix_sums(jnp.stack(binned).reshape(-1, n + 1)).reshape(len(values), 2, n + 2)
    passed, ahead = sums[..., 1:-1], sums[..., -1:] - sums[..., 1:-1]
    return jnp.where(upper, ahead[:, 0] + passed[:, 1], passed[:, 0] + ahead[:, 1])


def _open_example_sums(
    pulls: Float[Array, "d n"], cuts: _Cuts, upper: Bool[Array, " n"]
) -> Float[Array, "d m"]:
    """For each unit, the sum of `pulls` over the examples at which it is open."""
    d, n = pulls.shape
    halves = jnp.concatenate([jnp.where(upper, pulls, 0), jnp.where(upper, 0, pulls)])
    before = prefix_sums(halves)
    after = before[:, -1:] - before
    table = jnp.concatenate([before[:d] + after[d:], after[:d] + before[d:]], axis=1)
    entries = cuts.position + jnp.where(cuts.side > 0, 0, n + 1)
    return take(computed_once(table), entries)


def _over_tied(
    tied: Bool[Array, " m"], visit: Callable[[Array, Array], Array], start: Array
) -> Array:
    """Fold `visit` over blocks of the tied units' indices, padded with the index m."""
    m = len(tied)

    def visit_all(value: Array) -> Array:
        indices = jnp.flatnonzero(tied, size=m + _TIED_AT_ONCE, fill_value=m)

        def visit_block(block: Array, value: Array) -> Array:
            chosen = jax.lax.dynamic_slice_in_dim(indices, block * _TIED_AT_ONCE, _TIED_AT_ONCE)
            return visit(value, chosen)

        return jax.lax.fori_loop(0, -(-tied.sum() // _TIED_AT_ONCE), visit_block, value)

    return jax.lax.cond(tied.any(), visit_all, lambda value: value, start)
