"""Lemma 2.2: early-stopped descent competes with any nearby reference matrix."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from .. import bounds, metrics
from .._claims import Bound, Inequality, Result, Verdict, at_most
from .._model import unchecked_copy
from .._support import is_traced
from ..bounds import lemma_22_terms, log_lemma_22_charge
from ..data import Predictor, dimension
from . import _plain
from ._cases import Case, Hunt
from ._comparison import CrossCheck, same
from ._cross_checks import letters, second_computation
from ._early_stopping import WIDER, AboutEarlyStopping, Measured, early_stopping_cases
from ._plain import reference_of
from ._printed import Letters, capped_exp, cbrt, cover_logs, e, root, sqrt, tau_n
from ._ranges import MANY, PLANE, SOME, WIDE_IN_THE_PLANE, WIDE_ON_A_LINE, decades
from ._reruns import early_stopped, in_bracket, selection
from ._statement import require_choice, require_squarable
from ._wide_limit import Bracket, risk_within


class _Competitor(NamedTuple):
    """f⁽⁰⁾(·; Z), known within `error` at every input."""

    predictor: Predictor
    error: Any = 0.0


class Lemma22(AboutEarlyStopping):
    """Lemma 2.2. With probability 1 − (3n + 16)δ, W_{≤t} stays within B and competes with Z.

    The entries are ‖W_{≤t} − W₀‖ ≤ B, the bound on R̂(W_{≤t}), the bound on R̂⁽⁰⁾(Z), and the bound
    on R(W_{≤t}). `part="sample"` keeps the first two, which are promised at 1 − 3nδ. `Z` is
    "reference" for Ū, "start" for W₀, or "last" for the last iterate, drawn in to within R_Z.

    False at `radius` = R_Z; `repaired=True` asks R_gd ≥ 3R_Z. By default η = 4/ρ², R_Z is the least
    allowed, and `epsilon` is the least ε_gd that `steps` allows. Above 2²⁴ units the wide limit
    stands in for the network, with a bound on its error.
    """

    _: dataclasses.KW_ONLY
    R_Z: float | None = None
    step_size: float | None = None
    epsilon: float | None = None
    Z: Literal["reference", "start", "last"] = "reference"
    part: Literal["all", "sample"] = "all"

    def __check_init__(self) -> None:
        require_choice("Z", self.Z, ("reference", "start", "last"))
        require_choice("part", self.part, ("all", "sample"))
        require_squarable(self.rho)
        if not self._is_limit or self.step_size is None or is_traced(self.step_size, self.rho):
            return
        if not math.isclose(self.step_size * self.rho**2, 4):
            raise ValueError("The wide limit takes steps of 4/ρ². Leave step_size out, or lower m.")

    @property
    def _least_reach(self) -> Any:
        """What R_Z must be for Z to lie within it."""
        return self._norm / self.rho if self.Z == "reference" else 0.0

    def _run_parameters(self, maximum: Any) -> dict[str, Any]:
        eta = 4 / self.rho**2 if self.step_size is None else self.step_size
        least = maximum(maximum(1.0, eta * self.rho), self._least_reach)
        return {
            "d": dimension(self.distribution),
            "rho": self.rho,
            "R_Z": least if self.R_Z is None else self.R_Z,
            "steps": self.steps,
            "step_size": eta,
            "radius": self.radius,
        }

    def bound(self) -> Bound:
        """With R(Ū∞), or else ln 2, for the risks of Z. Each draw uses the risks of its own Z."""
        parameters = self._run_parameters(max)
        bound = bounds.lemma_22(
            m=self.m,
            n=self.n,
            reference_risk=self._host_risks()[0] if self.Z == "reference" else math.log(2),
            epsilon=self.epsilon,
            repaired=self.repaired,
            part=self.part,
            **parameters,
            **self._delta,
        )
        covers = {"R_Z ≥ ‖Z − W₀‖": at_most(self._least_reach, parameters["R_Z"])}
        hypotheses = {**bound.hypotheses, **covers}
        # The last iterate's risk is known only in the draw.
        value = None if self.Z == "last" else bound.value
        return dataclasses.replace(
            bound, value=value, hypotheses=hypotheses, notes=self._limit_notes()
        )

    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality:
        charge, parameters = (
            log_lemma_22_charge(self.n, self.part),
            self._run_parameters(jnp.maximum),
        )
        found = self._measure(key, charge, self.step_size)
        on_sample, on_population, gap = self._risks_of_Z(found, parameters["R_Z"])
        least_epsilon = 1 / (2 * parameters["step_size"] * self.rho**2 * self.steps)
        terms = lemma_22_terms(
            jnp,
            log_m=math.log(self.m),
            log_n=math.log(self.n),
            L=self._log_inverse_delta(charge),
            epsilon=least_epsilon if self.epsilon is None else self.epsilon,
            reference_risk=jnp.stack(on_population),
            empirical_reference_risk=jnp.stack(on_sample),
            **parameters,
        )
        allowance = jnp.full(3, self.rho * parameters["R_Z"] * terms["tau_n"])
        entries = 4 if self.part == "all" else 2
        rights = jnp.stack([terms["B"], terms["empirical"], allowance, terms["population"]])
        lefts = jnp.array([found.distance, found.empirical_risk, gap, found.risk])
        left, right = Bracket(*lefts[:entries].T), Bracket(*rights[:entries].T)
        # At B = R_gd the first entry only restates how W_{≤t} is selected.
        says_something = jnp.ones(entries, bool).at[0].set(right.lower[0] < self.radius)
        return Inequality(
            left.lower - _distance(right.upper, right.value),
            right.value,
            lhs_upper=left.upper + _distance(right.value, right.lower),
            given=says_something,
            witness=found.witness,
        )

    def _risks_of_Z(self, found: Measured, R_Z: Any) -> tuple[Bracket, Bracket, Bracket]:
        """R̂⁽⁰⁾(Z), R⁽⁰⁾(Z), and the first less the second."""
        predictor, error = (self._real_Z if found.error is None else self._limit_Z)(found, R_Z)
        on_sample = found.on_sample(predictor)
        if self._is_one_computation and found.error is not None:
            # Z does not depend on the sample, so Hoeffding's inequality bounds the gap.
            on_population, gap_error = on_sample, (self.rho * R_Z + error) * found.error.sampling
            sampling_error = gap_error
        else:
            on_population = metrics.population_risk(predictor, self.distribution)
            gap_error, sampling_error = 2 * error, 0.0
        gap = on_sample - on_population
        return (
            risk_within(on_sample, error, sampling_error=sampling_error),
            risk_within(on_population, error),
            Bracket(gap, gap - gap_error, gap + gap_error),
        )

    def _real_Z(self, found: Measured, R_Z: Any) -> _Competitor:
        assert found.net is not None
        if self.Z == "reference":
            return _Competitor(self._model.sample(found.net))
        scale = _drawn_in(found.run.distances[-1], R_Z) if self.Z == "last" else 0.0
        moved = found.net.with_displacement(scale * found.run.last.displacement)
        return _Competitor(unchecked_copy(moved, frozen=True))

    def _limit_Z(self, found: Measured, R_Z: Any) -> _Competitor:
        error = found.error
        assert error is not None
        if self.Z == "reference":
            sampled = 2 * self._norm * math.sqrt(error.d) * error.share
            return _Competitor(self._model, error.start + sampled)
        # The limit's coefficients, which sum to at most 4t in size, on the network's own features.
        longest = found.run.distances[-1] + 4 * self.steps * jnp.sqrt(error.share) / self.rho
        scale = _drawn_in(longest, R_Z) if self.Z == "last" else 0.0
        return _Competitor(
            lambda x: scale * found.run.last(x), error.start + 4 * self.steps * error.share
        )


def _drawn_in(distance: Array, radius: Any) -> Array:
    return radius / jnp.maximum(distance, radius)


def _distance(high: Array, low: Array) -> Array:
    """A right side's uncertainty, which moves to the left side. Two infinite ends have none."""
    return jnp.where(high == low, 0, high - low)


CASES = [
    *early_stopping_cases(Lemma22, delta=1e-23),
    # This step overshoots, so the best iterate is not the last.
    Case(Lemma22(steps=1, step_size=1e5), Verdict.hypothesis_unmet, "real network, a long step"),
    Case(
        Lemma22(**WIDER, radius=1.2e7, Z="last", part="sample", repaired=True),
        label="noisy, Z trained, at 3nδ, repaired",
    ),
]
HUNTS = [
    Hunt(
        Lemma22(),
        WIDE_ON_A_LINE | {"Z": ["reference", "last"], "part": ["sample"]},
        "wide, d = 1, at 3nδ",
        MANY,
    ),
    Hunt(Lemma22(), WIDE_IN_THE_PLANE | {"Z": ["reference", "start"]}, "wide, d = 2", SOME),
    Hunt(
        Lemma22(Z="last", part="sample", distribution=PLANE[0]),
        {"rho": decades(1e-8, 1), "step_size": decades(1e-2, 1e8), "radius": decades(1, 1e4)}
        | {"m": [4, 256], "distribution": PLANE},
        "real networks, short steps",
        SOME,
    ),
]


# The second computation, by other means than `bound` and `draw`.


def _right_sides(p: Letters, *, R_Z: float, on_sample: float, on_population: float) -> list[float]:
    eta, t = p.step_size or 4 / p.rho**2, p.steps
    B = min(p.radius, 3 * R_Z + 2 * e * sqrt(eta * t * on_sample))
    tau = 25 * p.rho * cbrt(B) ** 4 * sqrt(cover_logs(p)) / root(p.m, 6)
    optimisation = (p.rho * R_Z) ** 2 * (p.epsilon or 1 / (2 * eta * p.rho**2 * t))
    sides = (
        B,
        capped_exp(2 * tau) * on_sample + capped_exp(tau) * optimisation,
        p.rho * R_Z * tau_n(p),
        capped_exp(4 * tau) * (on_population + (B + R_Z) * p.rho * tau_n(p))
        + capped_exp(3 * tau) * optimisation,
    )
    return [float(side) for side in sides]


@second_computation(Lemma22, charge=lambda p: 3 * p.n + 16 if p.part == "all" else 3 * p.n)
def _recompute(claim: Any, result: Result) -> Iterator[CrossCheck]:
    nodes, run = _plain.nodes_of(claim.distribution), early_stopped(claim, result)
    if run is None:
        return
    yield from selection(claim, result, run, nodes)
    model, eta = reference_of(claim, nodes), claim.step_size or 4 / claim.rho**2
    reach = model.norm / claim.rho if claim.Z == "reference" else 0
    R_Z = claim.R_Z or max(1, eta * claim.rho, reach)

    def outputs_of_Z(x: np.ndarray) -> np.ndarray:
        if claim.Z == "reference":
            if run.net is None:
                return model.outputs(x)
            return run.net.outputs(x, model.move(run.net), gates_at=0.0)
        scale = min(1, claim.rho * R_Z / run.path.norms[-1]) if claim.Z == "last" else 0
        point = scale * run.path.points[-1]
        return run.outputs(x, point) if run.net is None else run.net.outputs(x, point, gates_at=0.0)

    on_sample, on_population = (rows.risk(outputs_of_Z(rows.x)) for rows in (run.rows, nodes))
    step, entries = int(result.witness.data["best_step"]), len(result.witness.lhs)
    risk = nodes.risk(run.outputs(nodes.x, run.path.points[step]))
    left = [run.path.norms[step] / claim.rho, run.path.risks[step], on_sample - on_population, risk]
    yield in_bracket("the left sides", left[:entries], result)
    right = _right_sides(letters(claim), R_Z=R_Z, on_sample=on_sample, on_population=on_population)[
        :entries
    ]
    # In the limit, the last iterate is drawn in a little further, to be sure that it is inside.
    slack = np.ravel(result.witness.lhs_upper - result.witness.lhs) if claim.Z == "last" else 0
    yield same("the right sides, as printed", result.witness.rhs, right, slack=slack)
