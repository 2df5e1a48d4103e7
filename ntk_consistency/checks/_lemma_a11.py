"""Equation 2.1 and Lemma A.11: sampling a finite network from the reference model."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from .. import bounds, metrics
from .._claims import Bound, Inequality, Result
from .._model import init_network
from ..data import dimension
from ..reference import Constant
from . import _plain
from ._cases import Case, Hunt
from ._comparison import DEVIATIONS, CrossCheck, is_initial, same
from ._cross_checks import second_computation
from ._plain import Net, Reference, Rows, reference_of
from ._printed import tau_0
from ._ranges import DELTA, FEW, PLANE, RHO
from ._reference import AboutReference, OneSided
from ._statement import Probable


class Equation21(AboutReference):
    """Equation 2.1. The sample Ū of Ū∞ has ‖Ū − W₀‖ ≤ R/ρ, where R = sup ‖Ū∞(v)‖.

    For a constant Ū∞ that is an identity. So the default Ū∞ is 0 on one half of the space.
    """

    _: dataclasses.KW_ONLY
    m: int = 256
    rho: float = 0.5
    default_draws: ClassVar[int] = 100

    def bound(self) -> Bound:
        return bounds.equation_21(rho=self.rho, R=self._norm)

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        model = self._model
        if self.reference is None and isinstance(model, Constant):
            model = OneSided(jnp.asarray(model.u))
        sampled = model.sample(init_network(key, m=self.m, d=model.d, rho=self.rho))
        return Inequality(sampled.distance, bound, witness=sampled)


class LemmaA11(AboutReference, Probable):
    """Lemma A.11. With probability 1 − 6δ, ln R⁽⁰⁾(Ū)/R(Ū∞) ≤ τ.

    Here τ = 6ρd ln(emd²/δ) + 20R √(d ln(em²d³/δ)) / m^(1/4).
    """

    _: dataclasses.KW_ONLY
    m: int = 128
    rho: float = 0.5

    def bound(self) -> Bound:
        d = dimension(self.distribution)
        return bounds.lemma_a11(m=self.m, d=d, rho=self.rho, R=self._norm, **self._delta)

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        model = self._model
        sampled = model.sample(init_network(key, m=self.m, d=model.d, rho=self.rho))
        ratio = metrics.population_risk(sampled, self.distribution) / model.risk(self.distribution)
        return Inequality(jnp.log(ratio), bound, witness=sampled)


_REFERENCES = [
    model(np.array(u)) for model in (Constant, OneSided) for u in ([0.0, 1e-3], [30.0, -40.0])
]
CASES = [Case(Equation21()), Case(LemmaA11())]
HUNTS = [
    Hunt(Equation21(), RHO | {"m": [1, 256], "reference": _REFERENCES}, options=FEW),
    Hunt(
        LemmaA11(),
        DELTA | RHO | {"m": [4, 128], "reference": _REFERENCES, "distribution": PLANE},
        options=FEW,
    ),
]


# The second computation, by other means than `bound` and `draw`.


def _is_sampled(claim: Any, result: Result, model: Reference, nodes: Rows) -> Iterator[CrossCheck]:
    net, move = Net.of(result.witness.data, claim.rho), np.asarray(result.witness.data.displacement)
    yield from is_initial(net, (claim.m, nodes.x.shape[1]))
    yield same("Ū − W₀", move, model.move(net), slack=1e-12 * np.abs(move).max())
    # A mean of m terms of size at most R, at the input where Ū∞ says most.
    x = nodes.x[[np.argmax(np.abs(model.outputs(nodes.x)))]]
    sampled = net.scale * (net.gates(x) * (x @ move.T)) @ net.signs
    slack = (DEVIATIONS / math.sqrt(claim.m) + 0.01) * model.norm  # with Ū∞'s own quadrature
    yield same("the output of Ū − W₀, against that of Ū∞", sampled, model.outputs(x), slack=slack)


@second_computation(Equation21, right_side=lambda p: p.R / p.rho)
def _recompute_equation(claim: Any, result: Result) -> Iterator[CrossCheck]:
    nodes = _plain.nodes_of(claim.distribution)
    model = reference_of(claim, nodes, one_sided=True)
    yield from _is_sampled(claim, result, model, nodes)
    moves = model.move(Net.of(result.witness.data, 1.0))
    yield same("‖Ū − W₀‖", result.witness.lhs, np.linalg.norm(moves) / claim.rho)


@second_computation(LemmaA11, charge=6, right_side=lambda p: tau_0(p, p.R))
def _recompute_lemma(claim: Any, result: Result) -> Iterator[CrossCheck]:
    nodes, net = _plain.nodes_of(claim.distribution), Net.of(result.witness.data, claim.rho)
    model = reference_of(claim, nodes)
    yield from _is_sampled(claim, result, model, nodes)
    sampled = nodes.risk(net.outputs(nodes.x, model.move(net), gates_at=0.0))
    ratio = np.log(sampled / nodes.risk(model.outputs(nodes.x)))
    yield same("the log ratio of the risks", result.witness.lhs, ratio, slack=1e-10)
