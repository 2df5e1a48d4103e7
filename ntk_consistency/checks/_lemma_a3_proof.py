"""The proof of Lemma A.3, step by step."""

import math
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from .._claims import Bound, Inequality, chain
from ._lemma_a3 import LemmaA3
from ._notation import (
    between,
    decades,
    e,
    f,
    first,
    grad_f,
    in_ball,
    inner,
    ln,
    norm,
    normals,
    signs,
    sqrt,
    unit_ball,
    weights,
)
from ._proof import Proof

_M, _LARGEST_D = 4, 3


class LemmaA3Proof(Proof):
    """Lemma A.3. Control h on a grid, and move to the nearest point of it by Lemma A.5.

    There are four units, and h_V = f(·; W₀) as in Lemma A.6. δ is such that the lemma as printed
    promises `q`. The repair rounds the grid's size up, projects it on the ball, and pays twice.
    """

    proves: ClassVar = (LemmaA3,)
    false_steps: ClassVar = ("the size of the grid", "the grid is in the ball", "the union bound")

    d: float = between(1, _LARGEST_D)
    epsilon: float = decades(1e-4, 1)
    rho: float = decades(1e-3, 1e3)
    R_V: float = decades(1e-3, 1e3)
    q: float = decades(0.02, 0.3)
    W: Array = weights(_M, _LARGEST_D)
    move: Array = unit_ball(_M, _LARGEST_D)
    x: Array = unit_ball(_LARGEST_D)
    repaired: bool = False

    def bound(self) -> Bound:
        d = round(self.d)
        side = math.sqrt(d) / self.epsilon
        return Bound(
            None,
            failure_probability=self.q
            * (2 * (math.ceil(side) / side) ** d if self.repaired else 1),
            hypotheses={"ε < 1/(md)": self.epsilon < 1 / (_M * d)},
        )

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        m, d, epsilon, rho, R_V = _M, jnp.round(self.d), self.epsilon, self.rho, self.R_V
        axes, a = first(d, _LARGEST_D), jnp.array([1.0, 1.0, -1.0, -1.0])
        W, V, x = self.W * axes, (self.W + R_V * self.move) * axes, self.x * axes
        drawn_W, drawn_a = normals(key, (m, _LARGEST_D), (m,))

        side = jnp.ceil(sqrt(d) / epsilon)  # the fewest points on an axis that are close enough
        size = side**d if self.repaired else (sqrt(d) / epsilon) ** d
        delta = self.q / (sqrt(d) / epsilon) ** d
        cell = jnp.minimum(jnp.floor((x + 1) / 2 * side), side - 1)
        on_grid = ((2 * cell + 1) / side - 1) * axes
        z = in_ball(on_grid) if self.repaired else on_grid

        def h(x: Array) -> Array:
            return f(x, W, a, rho) + inner(grad_f(x, W, a, rho), V - W)

        def at_z(W: Array, a: Array) -> Array:
            """The supremum of |h(z)| over V."""
            return abs(f(z, W, a, rho)) + R_V * norm(grad_f(z, W, a, rho))

        def change(W: Array) -> Array:
            return grad_f(x, W, a, rho) - grad_f(z, W, a, rho)

        r_1, r_2 = rho * norm(W) * epsilon, rho * (R_V + 2 * ln(1 / delta))
        drift = f(z, W, a, rho) - f(x, W, a, rho)
        local = 113 * rho**2 * sqrt(ln(e * d * m / delta) / m)
        is_good = (at_z(W, a) <= r_2) & (jnp.sum(change(W) ** 2) <= local)
        return {
            "the size of the grid": Inequality(side**d, size),
            "each coordinate is close": Inequality(abs(on_grid - x), epsilon / sqrt(d)),
            "the nearest point is within ε": Inequality(norm(z - x), epsilon),
            "the grid is in the ball": Inequality(norm(z), 1.0),
            # Outside the ball these may fail too, which is the fault of the step above.
            "the first event": chain(at_z(drawn_W, signs(drawn_a)), given=norm(z) <= 1).le(
                r_2, "condition 2 on the grid", failure_probability=size * delta
            ),
            "the second event": chain(jnp.sum(change(drawn_W) ** 2), given=norm(z) <= 1).le(
                local, "Lemma A.5 on the grid", failure_probability=size * delta
            ),
            "any input": chain(abs(h(x)), given=is_good)
            .le(abs(h(z)) + abs(h(z) - h(x)), "the triangle inequality")
            .le(r_2 + abs(drift) + abs(inner(change(W), V - W)), "splitting h")
            .le(r_2 + r_1 + norm(change(W)) * norm(V - W), "condition 1, and Cauchy–Schwarz")
            .le(r_2 + r_1 + sqrt(local) * R_V, "the features barely change")
            .le(r_2 + r_1 + 11 * R_V * rho * (ln(e * d * m / delta) / m) ** (1 / 4), "√113 ≤ 11"),
        }


PROOFS = [LemmaA3Proof()]
