"""Proposition 1.3 and Lemma B.1: local interpolation is inconsistent on noisy data."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from .. import bounds
from .._claims import Bound, Inequality, Remarking, Result, Verdict
from ..data import Finite, Interval
from ..suprema import least_interpolation_excess
from . import _plain
from ._cases import Case, Hunt
from ._comparison import DEVIATIONS, CrossCheck, at_least, mean_is, same
from ._cross_checks import second_computation
from ._ranges import DELTA, FEW, SCALAR
from ._statement import Inapplicable, Probable, noted, order_statistic

_QUARTER = Interval(0.25, low=0.0, high=1.0)


class _AboutInterpolation(Probable, Remarking):
    _: dataclasses.KW_ONLY
    n: int = 1000
    c: float | None = None
    distribution: Interval = _QUARTER

    def __check_init__(self) -> None:
        if not isinstance(self.distribution, Interval):
            raise ValueError("This statement is about a scalar x. Pass an ntk.data.Interval.")

    def _constant(self, log_charge: float) -> Any:
        """The caller's c, or else the least for which n ≥ ln(1/δ)/c."""
        return self._log_inverse_delta(log_charge) / self.n if self.c is None else self.c

    def _largest_noise(self) -> Float[Array, ""]:
        return _noise(self.distribution._nodes().p, jnp).max()

    def _with_noise_hypotheses(self, bound: Bound) -> Bound:
        """Lemma B.1's conditions on p, judged on both sides of each quadrature edge."""
        curve = self.distribution._curve
        sides = np.clip(curve.edges() + np.array([[-1e-7], [1e-7]]), curve.low, curve.high)
        with jax.enable_x64(True):
            left, right = np.asarray(curve.p(sides.ravel())).reshape(2, -1)
        hypotheses = {
            "p is continuous": np.abs(right - left).max() < 1e-2,
            "p is not in {0, 1/2, 1} on a set of positive mass": _noise(right, np).max() > 0,
        }
        return dataclasses.replace(bound, hypotheses={**bound.hypotheses, **hypotheses})

    def _about_c(self, bound: Bound) -> Bound:
        note = (
            f"The statement says that some c > 0 exists. This is about c = {bound.terms['c']:.3g}"
        )
        if self.c is not None:
            return noted(bound, f"{note}.")
        return noted(
            bound,
            f"{note}, the least that this n allows. A smaller c asks for a larger n, so where p "
            "has noise, a draw that falls short is only undecided.",
        )

    def remarks(self, result: Result) -> tuple[str, ...]:
        best = order_statistic(result.rhs, result.bound.failure_probability)
        if best > 0:
            return (f"The best constant seen at this n is c = {best:.3g}.",)
        return ("No c > 0 was seen to hold at this n.",)

    def _on_data(self, population: Finite) -> Self:
        raise Inapplicable("it is about a scalar input with a continuous distribution.")


def _noise(p: Any, xp: Any) -> Any:
    """The distance from p to 0, 1/2 and 1."""
    return xp.minimum(xp.abs(p - 0.5), xp.minimum(p, 1 - p))


class Proposition13(_AboutInterpolation):
    """Proposition 1.3. With probability 1 − δ, local interpolation has excess 0-1 risk ≥ c.

    This is for every such rule, some c > 0, and all n ≥ ln(1/δ)/c. False where p is always 0, ½ or
    1, and for δ near 1. `repaired=True` adds the hypotheses of Lemma B.1, and δ ≤ ½. A `c` that
    you give is tested as it is. With none, only what fails for every c is refuted.
    """

    _: dataclasses.KW_ONLY
    repaired: bool = False

    def bound(self) -> Bound:
        bound = bounds.proposition_13(n=self.n, c=self.c, repaired=self.repaired, **self._delta)
        bound = self._about_c(bound)
        return self._with_noise_hypotheses(bound) if self.repaired else bound

    def draw(self, key: PRNGKeyArray, bound: None) -> Inequality:
        x, y = self.distribution.sample(key, self.n)
        excess, c = least_interpolation_excess(self.distribution, x, y), self._constant(0.0)
        if self.c is not None:
            return Inequality(c, excess, witness={"x": x, "y": y})
        # Without noise no larger n brings an excess, so no smaller c would help.
        fails_for_every_c = (excess == 0) & (self._largest_noise() == 0)
        least = jnp.where(fails_for_every_c, c, jnp.minimum(c, excess))
        return Inequality(least, excess, lhs_upper=c, witness={"x": x, "y": y})


class LemmaB1(_AboutInterpolation):
    """Lemma B.1. The same with probability 1 − 7δ, for a continuous p that is not always 0, ½ or 1.

    The entries are c ≤ the best rule's excess 0-1 risk; that p stays c away from 0, ½ and 1 on an
    interval I; and that neighbours in I whose labels are both wrong enclose a mass of c. Only the
    proof asks for that much mass, so less is undecided. A `c` that you give is tested as it is.
    """

    def bound(self) -> Bound:
        bound = self._about_c(bounds.lemma_b1(n=self.n, c=self.c, **self._delta))
        return self._with_noise_hypotheses(bound)

    def draw(self, key: PRNGKeyArray, bound: None) -> Inequality:
        x, y = self.distribution.sample(key, self.n)
        c, noise = self._constant(math.log(7)), self._largest_noise()
        ends, label = self._longest_noisy_interval(jnp.minimum(c, noise))
        excess = least_interpolation_excess(self.distribution, x, y)
        measured = jnp.stack([excess, noise, self._mass_of_wrong_pairs(x, y, ends, label)])
        is_promised = np.array([self.c is not None, self.c is not None, False])
        return Inequality(
            jnp.where(is_promised, c, jnp.minimum(c, measured)),
            measured,
            lhs_upper=c,
            witness={"x": x, "y": y, "interval": ends, "bayes_label": label},
        )

    def _longest_noisy_interval(self, c: Array) -> tuple[Float[Array, "2"], Array]:
        """Its ends, among the quadrature nodes, and the Bayes label on it."""
        x, p, _ = self.distribution._nodes()
        t, labels = x[:, 0] * math.sqrt(2), jnp.where(_noise(p, jnp) >= c, jnp.sign(p - 0.5), 0)
        begins = jnp.append(True, labels[1:] != labels[:-1])
        starts = jax.lax.cummax(jnp.where(begins, t, -1.0))
        last = jnp.argmax(jnp.where(labels != 0, t - starts, -1))
        return jnp.stack([starts[last], t[last]]), labels[last]

    def _mass_of_wrong_pairs(self, x: Array, y: Array, ends: Array, label: Array) -> Array:
        t, y = jax.lax.sort((x[:, 0] * math.sqrt(2), y), num_keys=1)
        is_wrong = (y == -label) & (ends[0] <= t) & (t <= ends[1])
        lengths = jnp.where(is_wrong[:-1] & is_wrong[1:], jnp.diff(t), 0)
        return lengths.sum() / (self.distribution.high - self.distribution.low)


_FAIR_COIN = Interval(0.5, low=0.0, high=1.0)
_NOISELESS = Interval(1.0, low=0.0, high=1.0)
CASES = [
    Case(Proposition13(distribution=_FAIR_COIN), Verdict.refuted, "p = 1/2"),
    Case(
        Proposition13(distribution=_FAIR_COIN, repaired=True),
        Verdict.hypothesis_unmet,
        "p = 1/2, repaired",
    ),
    Case(Proposition13(distribution=_NOISELESS), Verdict.refuted, "p = 1"),
    Case(Proposition13(repaired=True), label="p = 1/4, repaired"),
    Case(LemmaB1(), label="p = 1/4"),
]
HUNTS = [
    Hunt(Proposition13(), DELTA | {"n": [1, 300], "distribution": SCALAR}, options=FEW),
    Hunt(LemmaB1(), DELTA | {"n": [1, 300], "distribution": SCALAR}, options=FEW),
]


# The second computation, by other means than `bound` and `draw`.


def _sorted_sample(result: Result) -> tuple[np.ndarray, np.ndarray]:
    t = result.witness.data["x"][:, 0] * math.sqrt(2)
    return np.sort(t), result.witness.data["y"][np.argsort(t)]


def _least_excess(claim: Any, result: Result) -> Iterator[CrossCheck]:
    """With p constant around each node, the cost between two neighbours is a difference of sums."""
    (t, y), (_, p, mass) = _sorted_sample(result), _plain.nodes_of(claim.distribution)
    low, high = claim.distribution.low, claim.distribution.high
    edges, excess = low + (high - low) * np.r_[0, np.cumsum(mass)], 0.0
    for label in (1, -1):
        cost = np.r_[0, np.cumsum(mass * np.maximum(label * (1 - 2 * p), 0))]
        excess += np.diff(np.interp(t, edges, cost)) @ ((y[:-1] == label) & (y[1:] == label))
    yield same("the size of the sample", len(t), claim.n)
    slack = 1e-12 + 2 * mass.max() * np.abs(np.diff(p)).sum()
    yield same("the best rule's excess", np.ravel(result.witness.rhs)[0], excess, slack=slack)


@second_computation(Proposition13, charge=1)
def _recompute_proposition(claim: Any, result: Result) -> Iterator[CrossCheck]:
    yield from _least_excess(claim, result)
    # Two neighbours are both wrong with probability min(p, 1 − p)², and each gap is about 1/n.
    _, p, mass = _plain.nodes_of(claim.distribution)
    law = float(mass @ (np.abs(2 * p - 1) * np.minimum(p, 1 - p) ** 2))
    slack = (2 + 4 * np.abs(np.diff(p)).sum() + DEVIATIONS**2 / result.draws) / claim.n
    what = "the mean excess, against its law E|2p − 1|·min(p, 1 − p)²"
    yield mean_is(what, result.rhs, law, spread=2 * math.sqrt(law / claim.n), slack=slack)


@second_computation(LemmaB1, charge=7)
def _recompute_lemma(claim: Any, result: Result) -> Iterator[CrossCheck]:
    yield from _least_excess(claim, result)
    (t, y), (x, p, _) = _sorted_sample(result), _plain.nodes_of(claim.distribution)
    (low, high), label = result.witness.data["interval"], result.witness.data["bayes_label"]
    pairs = [k for k in range(len(t) - 1) if low <= t[k] and t[k + 1] <= high]
    length = sum(t[k + 1] - t[k] for k in pairs if y[k] == y[k + 1] == -label)
    mass = length / (claim.distribution.high - claim.distribution.low)
    yield same("the mass between wrong neighbours in I", result.witness.rhs[2], mass, slack=1e-12)
    room = np.minimum(np.abs(p - 0.5), np.minimum(p, 1 - p))
    yield same("the most noise in p", result.witness.rhs[1], room.max())
    inside = np.abs(x[:, 0] * math.sqrt(2) - (low + high) / 2) <= (high - low) / 2 + 1e-12
    signed_room = (room * label * np.sign(p - 0.5))[inside]
    yield at_least("the noise on I", signed_room, min(result.bound.terms["c"], room.max()))
