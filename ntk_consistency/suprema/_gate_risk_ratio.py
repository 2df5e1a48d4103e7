"""The supremum of ln R̂⁽ⁱ⁾(B)/R̂⁽ʲ⁾(B), for Lemma A.7(2).

The lower value alternates between the gates and B. For the gates, each unit may move along one
example until its gate there flips, which flips those of close examples too. To first order the move
adds ⟨p, w₀⟩ + ⟨p, b − w₀⟩ to the ratio, where p sums the risk's slopes times the flipped examples.
The best B turns the second terms into R_B(Σ‖p‖²)^½, so the choice is the knapsack of `gate_change`,
with a choice of example for each unit. B then follows by ascent. Where few units are within reach,
the first order misleads, so the best flips for single examples are tried too.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from .._model import Network, closed_gates, loss
from .._support import dot, lengths_and_directions, standard_settings
from . import _gate_change
from ._ascent import Inputs, as_sample, ascend, log_risk
from ._supremum import Supremum, as_radius, moved, rounded_up

_TARGETS = 64  # the most examples that units aim at
_ROUNDS = 3
_SINGLES = 2  # further rounds, aimed at the most promising example alone


@standard_settings()
def gate_risk_ratio(net: Network, x: Any, y: Any, *, radius: Any, weights_radius: Any) -> Supremum:
    """The supremum of ln R̂⁽ⁱ⁾(B)/R̂⁽ʲ⁾(B): Wᵢ and Wⱼ within `radius`, B within `weights_radius`.

    The upper value is `gate_change` at each example, through Lemma A.1. In the witness, `net` is B
    and `at` is (Wᵢ, Wⱼ).
    """
    radii = as_radius(net, "radius", radius), as_radius(net, "weights_radius", weights_radius)
    return _gate_risk_ratio(net, *as_sample(net, x, y), *radii)


class _Found(NamedTuple):
    value: Float[Array, ""]
    gates: Float[Array, "2 m d"]  # the displacements of Wᵢ and Wⱼ
    weights: Float[Array, "m d"]  # and of B


@jax.jit
def _gate_risk_ratio(
    net: Network, x: Array, y: Array, radius: Array, weights_radius: Array
) -> Supremum:
    inputs, flips = Inputs(net, x), _gate_change.best_flips(net, x, radius, weights_radius)
    losses = loss(y * inputs.logits(inputs.start, inputs.closed_at_start))
    targets = jax.lax.top_k(losses * flips.lower.sum(axis=1), min(len(x), _TARGETS))[1]
    directions, crossings = lengths_and_directions(x[targets])[1], flips.crossings[targets]

    def closed_under(gates: Float[Array, "2 m d"]) -> Bool[Array, "2 n m"]:
        return jax.vmap(lambda move: closed_gates(x, (net.init_weights + move).T))(gates)

    def log_ratio(logits: Float[Array, "2 n"]) -> Array:
        return log_risk(y * logits[0]) - log_risk(y * logits[1])

    # Wᵢ lowers the first target's margin, and Wⱼ raises it.
    sides = flips.chosen[targets[0]]
    sides = jnp.where(y[targets[0]] > 0, sides, sides[::-1])
    against_one = sides & (jnp.arange(len(targets)) == 0)[:, None, None]

    def improve(state: tuple[_Found, Array], turn: Array) -> tuple[tuple[_Found, Array], _Found]:
        last, root = state
        logits = inputs.logits(inputs.preactivations(last.weights), closed_under(last.gates))
        pulls = jax.grad(log_ratio)(logits)[..., None] * x

        def effect(target: tuple[Array, Array]) -> tuple[Array, Array]:
            """⟨p, w₀⟩ and ‖p‖² of each unit's move, in each of the two matrices."""
            direction, crossing = target
            closed = inputs.start + dot(x, direction)[:, None] * crossing < 0
            opened = inputs.closed_at_start.astype(x.dtype) - closed
            p = net.signs[:, None] * dot(opened.T, pulls)
            return jnp.sum(p * net.init_weights, axis=-1), jnp.sum(p**2, axis=-1)

        gains, squares = jax.lax.map(effect, (directions, crossings))
        chosen = _knapsack(gains + weights_radius * squares / (2 * root), crossings**2, radius**2)
        is_single = turn >= _ROUNDS
        chosen = jnp.where(is_single, against_one, chosen)
        # One flip in both matrices cancels, so they take turns to give it up.
        gives_up = (jnp.arange(2) == turn % 2)[:, None]
        chosen &= ~(chosen.all(axis=1, keepdims=True) & gives_up)
        gates = dot(jnp.moveaxis(chosen * crossings[:, None], 0, -1), directions)
        closed = closed_under(gates)
        value, weights = ascend(
            lambda move: log_ratio(inputs.logits(inputs.preactivations(move), closed)),
            jnp.where(is_single, 0, last.weights),
            weights_radius,
        )
        found, size = _Found(value, gates, weights), jnp.sqrt(jnp.sum(chosen * squares))
        return (found, jnp.where(size > 0, size, root)), found

    origin = jnp.zeros_like(net.init_weights)
    start = _Found(jnp.zeros_like(radius), jnp.stack([origin, origin]), origin)
    root = _gate_change.typical_root(radius, len(net.signs)) / len(x)
    turns = jnp.arange(_ROUNDS + _SINGLES)
    rounds = jax.lax.scan(improve, (start, root), turns)[1]
    rounds = jax.tree.map(lambda first, rest: jnp.insert(rest, 0, first, axis=0), start, rounds)
    best = jax.tree.map(lambda leaf: leaf[jnp.argmax(rounds.value)], rounds)
    upper = rounded_up(flips.upper.sum(axis=1).max(), best.value, size=1.0)
    at = moved(net, best.gates[0]), moved(net, best.gates[1])
    return Supremum(best.value, upper, None, moved(net, best.weights), at)


def _knapsack(
    values: Float[Array, "targets 2 m"], costs: Float[Array, "targets m"], budget: Array
) -> Bool[Array, "targets 2 m"]:
    """At most one target for each unit, with each of the two matrices within the budget."""

    def chosen_at(log_price: Float[Array, "2"]) -> Array:
        worth = values - jnp.exp(log_price)[:, None] * costs[:, None]
        worth = jnp.where(costs[:, None] <= budget, worth, 0)
        is_best = jnp.arange(len(values))[:, None, None] == jnp.argmax(worth, axis=0)
        return is_best & (worth > 0)

    def fits(log_price: Float[Array, "2"]) -> Bool[Array, "2"]:
        return jnp.sum(chosen_at(log_price) * costs[:, None], axis=(0, 2)) <= budget

    log_price = _gate_change.least_log_price(fits, jnp.zeros(2, values.dtype))
    return chosen_at(log_price) & fits(log_price)[:, None]
