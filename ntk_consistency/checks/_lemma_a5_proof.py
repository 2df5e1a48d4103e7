"""The proof of Lemma A.5, step by step, and the ledger of its slack."""

import dataclasses
import math
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import betainc, erf, gammaincc

from .. import bounds, suprema
from .._claims import Bound, Chain, Inequality, chain
from .._model import init_network
from ._lemma_a5 import LemmaA5
from ._notation import (
    decades,
    e,
    gates,
    grad_f,
    in_ball,
    is_wide,
    ln,
    norm,
    normals,
    rarely_exceeds,
    sqrt,
    weights,
)
from ._proof import Proof

_ROWS, _AXES, _INPUTS = 3, 3, 2
_DRAWN_ROWS = 16


class LemmaA5Proof(Proof):
    """Lemma A.5. McDiarmid's inequality leaves a mean, which is small because few gates can flip.

    `m` and `d` are for the arithmetic. The steps about arrays have three units in three
    dimensions, and two inputs within ε of z stand for all. The repair raises ε to 1/(dm), which
    only raises the supremum, and restores a factor 2ρ².
    """

    proves: ClassVar = (LemmaA5,)
    false_steps: ClassVar = ("Chernoff", "‖x‖ ≤ 1 and ‖z‖ ≤ 1")
    untestable: ClassVar = (
        "rotating the rows leaves the law of W as it is",
        "the mean of the supremum splits over E_τ and its complement",
    )

    m: float = decades(1, 1e6)
    d: float = decades(1, 100)
    epsilon: float = decades(1e-9, 1)
    z_norm: float = decades(1e-5, 1)
    rho: float = decades(1e-3, 1e3)
    delta: float = decades(0.02, 0.99)
    W: Array = weights(_ROWS + 1, _AXES)  # the last row is the one that is swapped in
    offsets: Array = weights(_INPUTS, _AXES)
    repaired: bool = False

    def bound(self) -> Bound:
        is_small = {"ε ≤ 1/(dm)": self.epsilon <= 1 / (round(self.d) * round(self.m))}
        return Bound(
            None, failure_probability=self.delta, hypotheses=is_small | is_wide(self.m, self.d)
        )

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        m, d = jnp.round(self.m), jnp.round(self.d)
        epsilon = 1 / (d * m) if self.repaired else self.epsilon
        z = self.z_norm * jnp.asarray(_ROTATION[:, 0])
        inputs = in_ball(z + epsilon * in_ball(self.offsets / 4, axis=1), axis=1)
        is_far = self.z_norm > 3 * sqrt(epsilon)
        tau = 4 * sqrt(d * epsilon * ln(e / epsilon))
        return (
            self._concentration(key, inputs, z)
            | self._bounds_on_g(inputs[0], z, epsilon, is_far)
            | self._rotation(inputs[0], z, tau, is_far)
            | self._geometry(inputs[0], z, d, epsilon, is_far)
            | self._flips(m, d, epsilon, tau, is_far)
            | self._sum(m, d, epsilon, tau)
        )

    def _g(self, x: Array, z: Array, W: Array) -> Array:
        """For each input and each row."""
        changes = gates(x, W)[..., None] * x[..., None, :] - gates(z, W)[:, None] * z
        return self.rho**2 / len(W) * jnp.sum(changes**2, axis=-1)

    def _concentration(self, key: Array, inputs: Array, z: Array) -> dict[str, Any]:
        rho, W, x, a = self.rho, self.W[:-1], inputs[0], jnp.array([1.0, -1.0, 1.0])
        g, swapped = self._g(inputs, z, W), self._g(inputs, z, W.at[0].set(self.W[-1]))

        # At one input the mean is known: the gates differ with probability angle/π.
        (drawn,) = normals(key, (_DRAWN_ROWS, _AXES))
        flip = jnp.arctan2(norm(jnp.cross(x, z)), x @ z) / math.pi
        mean = rho**2 * ((1 - flip) * norm(x - z) ** 2 + flip * (x @ x + z @ z)) / 2
        width = sqrt(rho**4 * ln(1 / self.delta) / (2 * _DRAWN_ROWS))
        return {
            "the features": chain(norm(grad_f(x, W, a, rho) - grad_f(z, W, a, rho)) ** 2).eq(
                g[0].sum(), "a sum over the rows", rtol=1e-6
            ),
            "bounded differences": chain(abs(g.sum(axis=1).max() - swapped.sum(axis=1).max()))
            .le(abs(swapped[:, 0] - g[:, 0]).max(), "the other rows cancel")
            .le(rho**2 / _ROWS, "each g is in [0, ρ²/m]"),
            "eq. A.1": chain(self._g(x, z, drawn).sum()).le(
                width + mean, "McDiarmid", failure_probability=self.delta
            ),
        }

    def _bounds_on_g(self, x: Array, z: Array, epsilon: Any, is_far: Array) -> dict[str, Any]:
        rho, W = self.rho, self.W[:-1]
        change, flips = self._g(x, z, W).sum(), jnp.sum(gates(x, W) != gates(z, W))
        return {
            "eq. A.2, for a small z": chain(change, given=~is_far)
            .le(2 * rho**2 * (x @ x + z @ z), "‖u − v‖² ≤ 2‖u‖² + 2‖v‖²")
            .le(50 * epsilon * rho**2, "‖x‖ ≤ 4√ε and ‖z‖ ≤ 3√ε"),
            "only flipped rows cost much": Inequality(
                change, 2 * rho**2 * (norm(x - z) ** 2 + flips / _ROWS * (x @ x + z @ z))
            ),
        }

    def _rotation(self, x: Array, z: Array, tau: Array, is_far: Array) -> dict[str, Any]:
        W, M = self.W, _ROTATION
        x_perp, along = x - z * (x @ z) / (z @ z), z @ x / norm(z)
        across, reach = W @ M.T @ x_perp, norm(W[:, 1:], axis=1) * norm(x_perp)
        neither = (abs(W[:, 0]) > tau) & (reach / along <= tau)
        return {
            "the gate at z": chain(W @ M.T @ z).eq(
                W[:, 0] * norm(z), "M turns z to the first axis", atol=1e-14
            ),
            "the gate at x": chain(gates(x, W @ M.T), given=is_far)
            .eq(W[:, 0] * along >= -across, "splitting x along and across z")
            .eq(W[:, 0] >= -across / along, "dividing by z·x/‖z‖ > 0")
            .eq(W[:, 0] >= 0, "neither event, so no flip", given=neither),
            "Cauchy–Schwarz across z": Inequality(abs(across), reach, atol=1e-14),
        }

    def _geometry(
        self, x: Array, z: Array, d: Array, epsilon: Any, is_far: Array
    ) -> dict[str, Any]:
        X, Z, x_perp = norm(x), norm(z), x - z * (x @ z) / (z @ z)
        row = sqrt(2 * d - 2 + 4 * ln(1 / epsilon))
        rounding = 1e-14 * X**2
        return {
            "the length of x": chain(X, given=is_far)
            .ge(2 * sqrt(epsilon), "x is within ε of a large z")
            .ge(2 * epsilon, "ε ≤ 1"),
            "across z": chain(x_perp @ x_perp, given=is_far)
            .eq(X**2 * (1 - (z @ x / (X * Z)) ** 2), "Pythagoras", atol=rounding)
            .le(X**2 * (1 - (1 - 2 * epsilon**2 / X**2) ** 2), "Lemma A.4, squared", atol=rounding)
            .eq(4 * epsilon**2 - 4 * epsilon**4 / X**2, "expanding the square", atol=rounding)
            .le(4 * epsilon**2, "dropping a negative term"),
            "along z": chain(z @ x / Z, given=is_far)
            .ge(X - 2 * epsilon**2 / X, "Lemma A.4")
            .ge(2 * sqrt(epsilon) - epsilon**1.5, "‖x‖ > 2√ε")
            .ge(sqrt(epsilon), "ε^1.5 ≤ √ε"),
            "the threshold τ": chain(
                (sqrt(d - 1) + sqrt(2 * ln(1 / epsilon))) * norm(x_perp) * Z / (z @ x), given=is_far
            )
            .le(row * norm(x_perp) * Z / (z @ x), "√a + √b ≤ √(2a + 2b)")
            .le(row * 2 * epsilon / sqrt(epsilon), "the two projections")
            .le(4 * sqrt(d * epsilon * ln(e / epsilon)), "rounding up to τ"),
        }

    def _flips(self, m: Array, d: Array, epsilon: Any, tau: Array, is_far: Array) -> dict[str, Any]:
        rho, Z = self.rho, self.z_norm
        p, m_tau = _chance_of_a_flip(d, epsilon, Z), _most_flips(m, epsilon, tau)
        row = sqrt(d - 1) + sqrt(2 * ln(1 / epsilon))
        X = jnp.minimum(Z + epsilon, 1)  # the longest x
        off_the_event = 3 * epsilon * (X**2 + Z**2) * (2 * rho**2 if self.repaired else 1)
        return {
            "the first event": chain(erf(tau / math.sqrt(2)))
            .le(tau * math.sqrt(2 / math.pi), "the density is greatest at 0")
            .le(tau, "2 < π"),
            "a long row is rare, by Lemma A.2": Inequality(
                gammaincc(jnp.maximum(d - 1, 1) / 2, row**2 / 2), epsilon, given=d > 1
            ),
            "a flip needs one of the events": Inequality(p, tau + epsilon, given=is_far),
            "Chernoff": rarely_exceeds(m, p, m_tau, ln(3 * epsilon), given=is_far),
            # A row adds at most ρ²ε²/m to the supremum, and ρ²‖x‖²/m more if it can flip.
            "eq. A.3": chain(rho**2 * (epsilon**2 + p * X**2), given=is_far)
            .le(
                2 * rho**2 * (epsilon**2 + m_tau / m * (X**2 + Z**2)) + off_the_event,
                "on E_τ and off it",
            )
            .le(2 * rho**2 * (epsilon**2 + 2 * m_tau / m + 6 * epsilon), "‖x‖ ≤ 1 and ‖z‖ ≤ 1"),
        }

    def _sum(self, m: Array, d: Array, epsilon: Any, tau: Array) -> dict[str, Any]:
        """In units of ρ²."""
        log, share = ln(e * d * m), _most_flips(m, epsilon, tau) / m
        width = sqrt(ln(1 / self.delta) / (2 * m))
        return {
            "τ grows with ε": Inequality(tau, 4 * sqrt(log / m)),
            "the share of flips": chain(share)
            .le(5 * sqrt(log / m) + sqrt(40 * sqrt(log) * log / m**1.5), "τ + ε ≤ 5√(ln(edm)/m)")
            .le(12 * sqrt(log / m), "m ≥ ln(edm)"),
            "the sum": chain(width + 50 * epsilon + 2 * (epsilon**2 + 2 * share + 6 * epsilon))
            .le(
                width + 50 / (m * d) + 2 / (m * d) ** 2 + 48 * sqrt(log / m) + 12 / (m * d),
                "ε ≤ 1/(dm)",
            )
            .le(113 * sqrt(ln(e * d * m / self.delta) / m), "rounding up to 113"),
        }


_ROTATION = np.array([[1, 2, 2], [2, 1, -2], [2, -2, 1]]) / 3  # its first column is along z


def _chance_of_a_flip(d: Any, epsilon: Any, z_norm: Any) -> Array:
    """Pr[E_j], for ε < ‖z‖. The gate can flip if |w·z| ≤ ε‖w‖, and w's direction is uniform."""
    sine = jnp.minimum(epsilon / z_norm, 1)
    return jnp.where(d > 1, betainc(0.5, jnp.maximum(d - 1, 1) / 2, sine**2), 0.0)


def _most_flips(m: Any, epsilon: Any, tau: Any) -> Array:
    """m_τ."""
    return m * (tau + epsilon) + sqrt(8 * m * (tau + epsilon) * ln(1 / epsilon))


class LemmaA5Ledger(Proof):
    """Lemma A.5 as one chain from the true supremum to its bound, at ε = 1/(dm) and ‖z‖ > 3√ε."""

    proves: ClassVar = (LemmaA5,)
    default_draws: ClassVar[int] = 1000

    m: int = 256
    d: int = 2
    rho: float = 1.0
    z_norm: float = 1.0
    delta: float = 0.1

    def bound(self) -> Bound:
        lemma = bounds.lemma_a5(
            m=self.m, d=self.d, rho=self.rho, z_norm=self.z_norm, delta=self.delta
        )
        case = {"‖z‖ > 3√ε": self.z_norm > 3 / math.sqrt(self.d * self.m)}
        return dataclasses.replace(lemma, hypotheses={**lemma.hypotheses, **case})

    def draw(self, key: Array, bound: Any) -> Chain:
        m, d, rho = self.m, self.d, self.rho
        epsilon, direction = 1 / (d * m), np.sin(np.arange(1, d + 1))
        z = jnp.minimum(self.z_norm, 1) * direction / np.linalg.norm(direction)
        net = init_network(key, m=m, d=d, rho=rho)
        supremum = suprema.feature_change(net, x=z, radius=epsilon).lower

        p, tau = _chance_of_a_flip(d, epsilon, self.z_norm), 4 * sqrt(ln(e * d * m) / m)
        # In the plane one x flips the rows on one side of z only, and each side may have some.
        on_both_sides = 1 - 2 * (1 - p / 2) ** m + (1 - p) ** m if d == 2 else 0
        mean = rho**2 * (epsilon**2 + p - on_both_sides / m)  # of the supremum, from above
        width = rho**2 * sqrt(ln(1 / self.delta) / (2 * m))

        def with_flips(share: Any, rest: Any = 0.0) -> Array:
            return width + 2 * rho**2 * (epsilon**2 + 2 * share) + rho**2 * rest

        share = _most_flips(m, epsilon, tau) / m
        return (
            chain(supremum)
            .le(width + mean, "McDiarmid", failure_probability=self.delta)
            .le(with_flips(p), "eq. A.3, at the true chance of a flip")
            .le(with_flips(tau + epsilon), "that chance is at most τ + ε")
            .le(with_flips(share, 12 * epsilon), "Chernoff")
            .le(with_flips(share, 62 * epsilon), "adding the case of a small z")
            .le(with_flips(12 * sqrt(ln(e * d * m) / m), 62 * epsilon), "m_τ/m ≤ 12√(ln(edm)/m)")
            .le(bound, "rounding up to 113")
        )


PROOFS = [LemmaA5Proof(), LemmaA5Ledger()]
