"""The supremum of |⟨∇f(x; V) − ∇f(x; W₀), B⟩|, for Lemma A.7(1).

At a unit x, with gⱼ = w₀ⱼ·x, V can flip a set S of gates if Σ_S gⱼ² ≤ R_V². The best B then gives

    ρ/√m · (|Σ_S aⱼ|gⱼ|| + R_B√|S|),

so choosing S is a knapsack. With √|S| ≤ (|S|/λ + λ)/2 and a price μ on the budget, each unit is
worth ±aⱼ|gⱼ| + R_B/2λ − μgⱼ² by itself. Any λ and μ give an upper value, and the units of positive
worth, once they fit the budget, give a lower one.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from .._model import Network, closed_gates, output_scale, preactivations
from .._support import lengths_and_directions, norm, standard_settings
from ._supremum import Supremum, as_point, as_radius, moved, rounded_up

_BISECTIONS, _ROUNDS = 20, 2
_LOG_PRICE_RANGE = 40.0


@standard_settings()
def gate_change(net: Network, *, x: Any, radius: Any, weights_radius: Any) -> Supremum:
    """The supremum at `x` over ‖V − W₀‖ ≤ radius and ‖B − W₀‖ ≤ weights_radius, as a bracket.

    In the witness, `net` is B and `at` is (V,).
    """
    radii = as_radius(net, "radius", radius), as_radius(net, "weights_radius", weights_radius)
    return _gate_change(net, as_point(net, x), *radii)


class Flips(NamedTuple):
    """For each input, lowering f⁽ᵛ⁾ − f⁽⁰⁾ (side 0) and raising it (side 1)."""

    lower: Float[Array, "k 2"]
    upper: Float[Array, "k 2"]
    chosen: Bool[Array, "k 2 m"]
    crossings: Float[Array, "k m"]  # the move along x that takes each unit just past 0


def typical_root(radius: Array, m: int) -> Array:
    """√|S| for Gaussian gaps, which allow about (1.4·R_V·m)^(2/3) flips."""
    return jnp.clip(jnp.cbrt(1.4 * radius * m), 1, m**0.5)


def least_log_price(fits: Callable[[Array], Array], like: Array) -> Array:
    """By bisection, for each entry of `like`, the least ln μ at which the choice `fits`."""

    def halve(step: Array, log_price: Array) -> Array:
        cheaper = log_price - _LOG_PRICE_RANGE * 0.5 ** step.astype(like.dtype)
        return jnp.where(fits(cheaper), cheaper, log_price)

    return jax.lax.fori_loop(0, _BISECTIONS, halve, jnp.full_like(like, _LOG_PRICE_RANGE))


def best_flips(net: Network, x: Float[Array, "k d"], radius: Array, weights_radius: Array) -> Flips:
    lengths, directions = lengths_and_directions(x)
    g = preactivations(directions, net.init_weights.T)
    eps = jnp.finfo(g.dtype).eps
    overshoot = jnp.abs(g) + 16 * eps * (norm(net.init_weights, axis=1) + eps)
    gains = jnp.stack([net.signs, -net.signs]) * jnp.abs(g)[:, None]
    costs, budget = overshoot[:, None] ** 2, radius**2

    def worth(root: Array, log_price: Array) -> Array:
        return (
            gains + (weights_radius / (2 * root))[..., None] - jnp.exp(log_price)[..., None] * costs
        )

    def picks(root: Array, log_price: Array) -> Array:
        # A unit out of reach would otherwise set a price that shuts out all the others.
        return (worth(root, log_price) > 0) & (costs <= budget)

    def fits(root: Array, log_price: Array) -> Array:
        return jnp.sum(jnp.where(picks(root, log_price), costs, 0), axis=-1) <= budget

    def improve(_: Any, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        root = state[0]
        log_price = least_log_price(functools.partial(fits, root), root)
        count = jnp.sum(picks(root, log_price), axis=-1, dtype=g.dtype)
        return jnp.sqrt(jnp.maximum(count, 1)), root, log_price

    m = len(net.signs)
    guess = jnp.full((len(x), 2), typical_root(radius, m), g.dtype)
    _, root, log_price = jax.lax.fori_loop(0, _ROUNDS, improve, (guess, guess, guess))

    values, price = worth(root, log_price), jnp.exp(log_price)
    chosen = picks(root, log_price) & fits(root, log_price)[..., None]
    count = jnp.sum(chosen, axis=-1, dtype=g.dtype)
    lower = jnp.sum(chosen * gains, axis=-1) + weights_radius * jnp.sqrt(count)
    at_true_cost = values + price[..., None] * (costs - g[:, None] ** 2)
    at_true_cost = jnp.where(g[:, None] ** 2 <= budget, at_true_cost, 0)
    upper = weights_radius * root / 2 + price * budget + jnp.sum(jnp.maximum(at_true_cost, 0), -1)
    upper = jnp.minimum(upper, (radius + weights_radius) * m**0.5)
    scale = output_scale(net) * lengths[:, None]
    crossings = jnp.where(closed_gates(x, net.init_weights.T), overshoot, -overshoot)
    return Flips(scale * lower, scale * rounded_up(upper, lower), chosen, crossings)


@jax.jit
def _gate_change(net: Network, x: Array, radius: Array, weights_radius: Array) -> Supremum:
    lower, upper, chosen, crossings = (
        part[0] for part in best_flips(net, x[None], radius, weights_radius)
    )
    side, direction = jnp.argmax(lower), lengths_and_directions(x)[1]
    flips = chosen[side] * crossings
    pushes = (2 * side - 1).astype(x.dtype) * net.signs * jnp.sign(flips)
    weights = weights_radius * lengths_and_directions(pushes)[1][:, None] * direction
    gates = moved(net, flips[:, None] * direction)
    return Supremum(lower[side], upper.max(), x, moved(net, weights), (gates,))
