"""Lemma A.4: nearby vectors make a small angle."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from .. import bounds
from .._claims import Bound, Inequality, Result, Verdict
from .._support import dot, lengths_and_directions, safe_sqrt
from ._cases import Case, Hunt
from ._comparison import CrossCheck, at_most, same
from ._cross_checks import second_computation
from ._printed import pi, sqrt
from ._ranges import MANY, decades
from ._statement import Statement, gaussians


class LemmaA4(Statement):
    """Lemma A.4. If ‖x − z‖ ≤ ε with ‖x‖ = 1, their angle θ has 1 − cos θ ≤ 2ε² and θ ≤ ε√8.

    False for 1 < ε < π/√8, where z can point against x. `repaired=True` puts π for √8. Each draw
    tries the z of the largest angle and a random one; the rows are θ, 1 − cos θ, and cos θ ≤ 1.
    """

    _: dataclasses.KW_ONLY
    epsilon: float = 0.5
    d: int = 2
    repaired: bool = False
    default_draws: ClassVar[int] = 200

    def bound(self) -> Bound:
        return bounds.lemma_a4(epsilon=self.epsilon, repaired=self.repaired)

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        epsilon = self.epsilon
        x, other = lengths_and_directions(gaussians(key, 2, self.d))[1]
        tilt = jnp.clip(dot(other, x), -1, 1)
        lean, sideways = lengths_and_directions(other - tilt * x)
        # Up to ε = 1 the worst z is where a ray from 0 touches the ball; beyond, it is behind 0.
        sine = jnp.minimum(epsilon, 1 - 1e-12) if self.d > 1 else 0.0
        cosine = safe_sqrt(jnp.asarray((1 - sine) * (1 + sine)))
        worst = jnp.where(
            epsilon > 1, jnp.stack([1 - epsilon, 0.0]), jnp.stack([cosine**2, cosine * sine])
        )
        # The parts of z along and across x. Their sum would round a small ε away.
        along, across = jnp.stack([worst, jnp.stack([1 + epsilon * tilt, epsilon * lean])], axis=1)
        angles, zeros = jnp.arctan2(across, along), jnp.zeros(2)
        versines = 2 * jnp.sin(angles / 2) ** 2  # 1 − cos θ
        return Inequality(
            jnp.stack([angles, versines, zeros]),
            jnp.stack([zeros + bound, zeros + 2 * epsilon**2, versines]),
            given=(along != 0) | (across != 0),
            witness={"x": x, "z": along[:, None] * x + across[:, None] * sideways},
        )


CASES = [
    Case(LemmaA4(), label="ε = 0.5"),
    Case(LemmaA4(epsilon=1.001), Verdict.refuted, "ε = 1.001"),
    Case(LemmaA4(epsilon=1.001, repaired=True), label="ε = 1.001, repaired"),
    Case(LemmaA4(epsilon=0.99, repaired=True), label="ε = 0.99, repaired"),
]
HUNTS = [Hunt(LemmaA4(), {"epsilon": decades(1e-3, 1e3), "d": [1, 2, 20]}, options=MANY)]


# The second computation, by other means than `bound` and `draw`.


@second_computation(LemmaA4, right_side=lambda p: p.epsilon * (pi if p.repaired else sqrt(8)))
def _recompute(claim: Any, result: Result) -> Iterator[CrossCheck]:
    epsilon, x, z = claim.epsilon, result.witness.data["x"], result.witness.data["z"]
    yield at_most("‖x − z‖", np.hypot.reduce(z - x, axis=1), epsilon, slack=1e-14)
    cosines = np.clip(z @ x / np.hypot.reduce(np.abs(z), axis=1), -1, 1)
    yield same("the angles", result.witness.lhs[0], np.arccos(cosines), slack=1e-7)
    yield same("1 − cos θ", result.witness.lhs[1], 1 - cosines, slack=1e-14)
    yield same("the bound on 1 − cos θ", result.witness.rhs[1], 2 * epsilon * epsilon, slack=1e-300)
    largest = math.pi if epsilon > 1 else math.asin(epsilon) if claim.d > 1 else 0
    yield same("the largest angle", result.witness.lhs[0, 0], largest, slack=1e-5 * largest)
