"""Lemma A.3: from one input to the whole sphere."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, Literal, Self

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import log_ndtr
from jaxtyping import PRNGKeyArray

from .. import bounds, suprema
from .._claims import Bound, Inequality, Range, Result, Verdict
from .._model import Network, init_network
from ..bounds import log_cover_charge
from ..data import Finite
from ..suprema import spectral_bound
from ._audit import Audit, gradient_norms
from ._cases import Case, Hunt
from ._comparison import CrossCheck, at_most, same
from ._cross_checks import second_computation
from ._lemma_a7 import recompute_linearization
from ._printed import Letters, ceil, e, ln, root, sqrt
from ._ranges import BALL, COVER_DELTA, FEW, RHO, decades
from ._statement import DRAWS_RTOL, Probable, bracketed, require_choice

_TENT_WIDTH = 1.001  # half of it, in units of ε


class LemmaA3(Probable):
    """Lemma A.3. Control of h = h_V + ⟨∇f(·; W₀), V − W₀⟩ at each input extends to the whole ball.

    If h_V changes by at most r₁ within ε, and |h| ≤ r₂ at a fixed input with probability 1 − δ,
    then with probability 1 − (√d/ε)^d δ, |h| ≤ r₂ + r₁ + 11 R_V ρ (ln(edm/δ)/m)^(1/4) everywhere.
    False at d = 1; `repaired=True` promises 1 − 2⌈√d/ε⌉^d δ. By default ε = 1/(2md).

    `h` is "zero" for h_V = 0, "linearization" for the h_V of Lemma A.7(3), or "tents". Those stand
    side by side along one axis, W₀ raises each with probability δ and at most one, and V = W₀.
    """

    _: dataclasses.KW_ONLY
    m: int = 256
    d: int = 2
    rho: float = 1.0
    R_V: float = 2.0
    epsilon: float | None = None
    h: Literal["zero", "linearization", "tents"] = "zero"
    repaired: bool = False

    def __check_init__(self) -> None:
        require_choice("h", self.h, ("zero", "linearization", "tents"))

    @property
    def max_draws(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return 10_000 if self.h == "tents" else Probable.max_draws  # their probability is exact

    @property
    def _is_erratum(self) -> bool:
        return self.h == "tents" and not self.repaired  # it is true of the h that the paper uses

    @property
    def _epsilon(self) -> Any:
        return 1 / (2 * self.m * self.d) if self.epsilon is None else self.epsilon

    @property
    def _tent_height(self) -> Any:
        """Tall enough that the last term of the bound does not cover the tip."""
        return 1 + 1e5 * self.rho * self.R_V

    def _tent_count(self, xp: Any) -> Any:
        return xp.floor(1 / (_TENT_WIDTH * self._epsilon)) + 1

    def _printed(self, r_1: float, r_2: float) -> Bound:
        sizes = {"m": self.m, "d": self.d, "rho": self.rho, "R_V": self.R_V}
        return bounds.lemma_a3(
            r_1=r_1, r_2=r_2, epsilon=self._epsilon, repaired=self.repaired, **sizes, **self._delta
        )

    def bound(self) -> Bound:
        if self.h == "tents":
            bound = self._printed(self._tent_height / _TENT_WIDTH, 0)
            return dataclasses.replace(bound, trivial=self._tent_height)
        L, trivial = -self._printed(0, 0).terms["log_delta"], self.rho * self.R_V
        if self.h == "zero":  # Hoeffding's inequality on the share of open gates
            share = min(1, 0.5 + math.sqrt(L / (2 * self.m)))
            return dataclasses.replace(
                self._printed(0, trivial * math.sqrt(share)), trivial=trivial
            )
        r_1 = self.rho * self._epsilon * (self.R_V + 2 * self._spectral_limit(math.sqrt(2 * L)))
        at_one_input = bounds.lemma_a7_part1(
            m=self.m, rho=self.rho, R_V=self.R_V, R_B=self.R_V, log_delta=-L - math.log(3)
        )
        bound = self._printed(r_1, at_one_input.value or 0)
        hypotheses = {**bound.hypotheses, "R_V ≥ 1, for r₂ from A.7(1)": self.R_V >= 1}
        return dataclasses.replace(bound, hypotheses=hypotheses, trivial=trivial)

    def _spectral_limit(self, deviation: Any) -> Any:
        return math.sqrt(self.m) + math.sqrt(self.d) + deviation

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        net = init_network(key, m=self.m, d=self.d, rho=self.rho)
        if self.h == "zero":
            found = suprema.feature_norm(net)
            scaled = found.net.with_displacement(self.R_V * found.net.displacement)
            return bracketed(
                suprema.Supremum(self.R_V * found.lower, self.R_V * found.upper, found.x, scaled),
                bound,
            )
        charge = log_cover_charge(jnp, d=self.d, epsilon=self._epsilon, repaired=self.repaired)
        L = self._log_inverse_delta(charge)
        if self.h == "tents":
            return self._raise_a_tent(net, L, bound)
        # r₁ is valid where ‖W₀‖₂ is within the limit of Lemma A.2(2).
        given = spectral_bound(net.init_weights) <= self._spectral_limit(jnp.sqrt(2 * L))
        return bracketed(suprema.linearization_error(net, radius=self.R_V), bound, given=given)

    def _raise_a_tent(self, net: Network, L: Any, bound: Any) -> Inequality:
        """The first weight's quantile picks tent k if it lies between kδ and (k + 1)δ."""
        count = self._tent_count(jnp)
        log_chance = jnp.minimum(-L, -jnp.log(count))
        chosen = jnp.floor(jnp.exp(log_ndtr(net.init_weights[0, 0]) - log_chance))
        height = jnp.where(chosen < count, self._tent_height, 0)
        centre = 2 * jnp.minimum(chosen, count - 1) / jnp.maximum(count - 1, 1) - 1
        tent = {"centre": centre, "height": height, "half_width": _TENT_WIDTH * self._epsilon}
        return Inequality(height, bound, witness=tent)

    def exact_failure_probability(self, bound: float) -> float | None:
        if self.h != "tents":
            return None
        if self._tent_height <= bound * (1 + DRAWS_RTOL):
            return 0.0
        log_delta = self._printed(0, 0).terms["log_delta"]
        return math.exp(min(0, math.log(self._tent_count(np)) + log_delta))

    def _on_data(self, population: Finite) -> Self:
        return self if self.h == "tents" else super()._on_data(population)


_TENTS: dict[str, Any] = {"h": "tents", "m": 2, "d": 1, "R_V": 0.0, "epsilon": 0.45, "delta": 0.05}
CASES = [
    Case(LemmaA3(), label="h = 0"),
    Case(LemmaA3(h="linearization"), label="h of A.7(3)"),
    Case(LemmaA3(**_TENTS), Verdict.refuted, "tents"),
    Case(LemmaA3(**_TENTS, repaired=True), label="tents, repaired"),
]
HUNTS = [
    Hunt(
        LemmaA3(m=8),
        COVER_DELTA
        | BALL
        | {"h": ["zero", "linearization"], "d": [1, 2], "epsilon": decades(1e-4, 1)},
        "h of the paper",
        FEW,
    ),
    Hunt(
        LemmaA3(h="tents"),
        COVER_DELTA
        | RHO
        | {"m": decades(1, 1000), "d": Range(1, 4)}
        | {"R_V": Range(0.0, 100.0), "epsilon": decades(1e-6, 1)},
        "tents",
    ),
]


# The second computation, by other means than `bound` and `draw`.


def _right_side(p: Letters) -> Any:
    return p.r_2 + p.r_1 + 11 * p.R_V * p.rho * root(ln(e * p.d * p.m / p.delta) / p.m, 4)


def _charge(p: Letters) -> Any:
    side = max(1, sqrt(p.d) / (p.epsilon or 1 / (2 * p.m * p.d)))
    return 2 * ceil(side) ** p.d if p.repaired else side**p.d


@second_computation(LemmaA3, charge=_charge, right_side=_right_side)
def _recompute(claim: Any, result: Result) -> Iterator[CrossCheck]:
    if claim.h == "linearization":
        yield from recompute_linearization(claim, result)
    elif claim.h == "tents":
        yield from _recompute_tents(claim, result)
    else:
        audit = Audit(claim, result)
        net, x = audit.net, audit.x
        value = audit.net.scale * (net.gates(x) * (x @ audit.move.T)) @ net.signs
        yield from audit.attains(abs(value), radius=claim.R_V)
        yield audit.covers(claim.R_V * gradient_norms(net, audit.directions()))


def _recompute_tents(claim: Any, result: Result) -> Iterator[CrossCheck]:
    tent, terms = result.witness.data, result.bound.terms
    epsilon = claim.epsilon or 1 / 2 / claim.d / claim.m
    change = tent["height"] * min(1, epsilon / tent["half_width"])
    yield at_most("the change of h within ε, against r₁", change, terms["r_1"])
    yield same("the supremum of h", result.witness.lhs, tent["height"])
    # Centres in [−1, 1] whose tents do not overlap, each of which may have probability δ.
    room = 2 // (2 * tent["half_width"]) + 1
    most = min(1, room * math.exp(terms["log_delta"]))
    yield at_most("the exact failure probability", result.failure_interval[0], most, slack=1e-300)
