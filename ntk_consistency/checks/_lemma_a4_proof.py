"""The proof of Lemma A.4, step by step."""

import math
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from .._claims import Bound, chain, every
from ..sets import Ball
from ._lemma_a4 import LemmaA4
from ._notation import decades, integral, norm, sqrt
from ._proof import Proof


class LemmaA4Proof(Proof):
    """Lemma A.4. Bound the cosine by a distance, and arccos(1 − a) by 2√a.

    Two vectors lie in a plane, so x is on its first axis, and z = x + ε·`offset`. Below −1, arccos
    is read as π. The repair uses arccos(1 − a) ≤ π√(a/2), which holds for every a.
    """

    proves: ClassVar = (LemmaA4,)
    false_steps: ClassVar = ("that bound, at a = 2ε²/‖x‖²",)

    x_norm: float = decades(1e-2, 1e2)
    epsilon: float = decades(1e-2, 1e2)
    offset: Array = every(Ball(1.0, shape=2))
    a: float = decades(1e-4, 1)
    repaired: bool = False

    def bound(self) -> Bound:
        along, across = (self.epsilon * float(part) for part in self.offset)
        return Bound(None, hypotheses={"z ≠ 0": math.hypot(self.x_norm + along, across) > 0})

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        epsilon, a = self.epsilon, self.a
        x = jnp.array([self.x_norm, 0.0])
        z = x + epsilon * self.offset
        X, Z, gap = norm(x), norm(z), norm(x - z)
        cosine, least = (x / X) @ (z / Z), 1 - 2 * epsilon**2 / X**2
        slope, constant = (math.pi / math.sqrt(2), math.pi) if self.repaired else (2, math.sqrt(8))
        return {
            "the cosine": chain(1.0)
            .ge(cosine, "Cauchy–Schwarz")
            .eq(1 - norm(x / X - z / Z) ** 2 / 2, "expanding the square")
            .eq(1 - norm(x * Z - z * Z + z * (Z - X)) ** 2 / (2 * X**2 * Z**2), "one denominator")
            .ge(
                1 - (gap**2 * Z**2 + Z**2 * (Z - X) ** 2) / (X**2 * Z**2),
                "‖u + v‖² ≤ 2‖u‖² + 2‖v‖²",
            )
            .ge(1 - 2 * gap**2 * Z**2 / (X**2 * Z**2), "the reverse triangle inequality")
            .ge(least, "‖x − z‖ ≤ ε"),
            "arccos, for a ≤ 1": chain(jnp.arccos(1 - a))
            .eq(_from_pole(lambda r: 1 / sqrt(1 - r**2), 1, 1 - a), "its derivative", rtol=1e-7)
            .eq(_from_pole(lambda r: 1 / sqrt(2 * r - r**2), 0, a), "reflecting r", rtol=1e-7)
            .le(_from_pole(lambda r: 1 / sqrt(r), 0, a), "r² ≤ r")
            .eq(2 * sqrt(a), "integrating", rtol=1e-7),
            "the angle": chain(_arccos(cosine))
            .le(_arccos(least), "arccos decreases")
            .le(slope * sqrt(2 * epsilon**2 / X**2), "that bound, at a = 2ε²/‖x‖²")
            .eq(constant * epsilon / X, "taking the root"),
        }


def _arccos(r: Array) -> Array:
    return jnp.arccos(jnp.clip(r, -1, 1))


def _from_pole(g: Any, pole: float, end: Any) -> Array:
    """The area under g between the two. The substitution r = pole ± s² removes the pole."""
    return abs(end - pole) * integral(lambda s: 2 * s * g(pole + (end - pole) * s**2), 0.0, 1.0)


PROOFS = [LemmaA4Proof()]
