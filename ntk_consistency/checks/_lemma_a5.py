"""Lemma A.5: the initial features are nearly continuous."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from .. import bounds, suprema
from .._claims import Bound, Inequality, Range, Result
from .._model import init_network
from ._audit import Audit, length
from ._cases import Case, Hunt
from ._comparison import CrossCheck, at_most
from ._cross_checks import second_computation
from ._printed import e, ln, sqrt
from ._ranges import DELTA, FEW, RHO, SIZES, decades
from ._statement import Probable, bracketed


class LemmaA5(Probable):
    """Lemma A.5. With probability 1 − δ, ‖∇f(x; W₀) − ∇f(z; W₀)‖² ≤ 113ρ²√(ln(edm/δ)/m).

    This is for a fixed z, and every ‖x‖ ≤ 1 within ε ≤ 1/(dm) of it. By default ε is that limit.
    `z_norm` is ‖z‖. The weights are rotation invariant, so the direction of z does not matter.
    """

    _: dataclasses.KW_ONLY
    m: int = 256
    d: int = 2
    rho: float = 1.0
    epsilon: float | None = None
    z_norm: float = 1.0

    def bound(self) -> Bound:
        return bounds.lemma_a5(
            m=self.m,
            d=self.d,
            rho=self.rho,
            epsilon=self.epsilon,
            z_norm=self.z_norm,
            **self._delta,
        )

    @property
    def _epsilon(self) -> Any:
        return 1 / (self.d * self.m) if self.epsilon is None else self.epsilon

    @property
    def _direction(self) -> Float[np.ndarray, " d"]:
        """Along no axis, where a slip in the geometry could hide."""
        oblique = np.sin(np.arange(1, self.d + 1))
        return oblique / np.linalg.norm(oblique)

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        net = init_network(key, m=self.m, d=self.d, rho=self.rho)
        z = jnp.minimum(self.z_norm, 1) * self._direction
        return bracketed(suprema.feature_change(net, x=z, radius=self._epsilon), bound)


CASES = [Case(LemmaA5(), label="‖z‖ = 1"), Case(LemmaA5(z_norm=0.001), label="‖z‖ < ε")]
HUNTS = [
    Hunt(
        LemmaA5(),
        DELTA | RHO | SIZES | {"z_norm": Range(0.0, 1.0), "epsilon": decades(1e-9, 1)},
        options=FEW,
    )
]


# The second computation, by other means than `bound` and `draw`.


@second_computation(
    LemmaA5, charge=1, right_side=lambda p: 113 * p.rho**2 * sqrt(ln(e * p.d * p.m / p.delta) / p.m)
)
def _recompute(claim: Any, result: Result) -> Iterator[CrossCheck]:
    audit, epsilon = Audit(claim, result), claim.epsilon or 1 / claim.d / claim.m
    net, z = audit.net, min(claim.z_norm, 1) * claim._direction[None]
    audit.rounding = 1e-14 * claim.rho * claim.rho * epsilon

    def changes(x: np.ndarray) -> np.ndarray:
        at_x, at_z = net.gates(x), net.gates(z)
        return (net.scale * net.scale) * (
            np.sum(at_x & at_z, axis=1) * np.sum((x - z) ** 2, axis=1)
            + np.sum(at_x & ~at_z, axis=1) * np.sum(x**2, axis=1)
            + np.sum(~at_x & at_z, axis=1) * np.sum(z**2)
        )

    yield from audit.attains(changes(audit.x), radius=0)
    yield at_most("‖x − z‖", length(audit.x - z), epsilon, slack=1e-14)
    around = z + epsilon * audit.directions()
    yield audit.covers(changes(around / np.maximum(1, np.linalg.norm(around, axis=1))[:, None]))
