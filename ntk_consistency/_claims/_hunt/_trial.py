"""How near a claim comes to failing at one setting of its parameters."""

import enum
import math
from typing import NamedTuple

import numpy as np

from .._budgets import SURVEYING
from .._methods import (
    Audit,
    Sample,
    allowed_failures,
    default_draws,
    divergence,
    exceeds,
    explore,
    formula_applies,
    is_one_computation,
    screen_means,
    stated_probability,
    take_draws,
)
from .._program import Program, program_of
from .._statement import VIOLATED, Bound, Claim, severity_of, tightenings

_FEWEST_DRAWS = 16
_DECISIVE_NATS, _ROUNDING = 16.0, 1e-6
_ERROR_OF_SPLITTING = 0.5  # of the logarithm of one run's estimate


class Skip(enum.Enum):
    """Why a point says nothing about the claim."""

    hypothesis = "broke a hypothesis"
    no_promise = "promised nothing (q ≥ 1)"
    rejected = "were rejected by the claim"


class Trial(NamedTuple):
    """Trials are ordered by `evidence`, and then by `nearness`."""

    method: str
    evidence: float  # against the claim, in nats; 0 unless it failed more often than q
    nearness: float  # −1 is far from failing, and 0 is on the edge
    rate: float = 0.0  # of violations
    draws: int = 0
    evaluations: int = 0
    seed: int = 0
    has_nan: bool = False
    can_go_deeper: bool = False  # whether search or splitting may see what the draws did not

    @property
    def rank(self) -> tuple[float, float]:
        return self.evidence, self.nearness

    @property
    def is_decisive(self) -> bool:
        """Exact trials are cheap, so the survey goes on to the plainest counterexample."""
        return self.method != "exact" and self.evidence >= _DECISIVE_NATS


def exact_trial(claim: Claim, bound: Bound) -> Trial | None:
    """By the claim's own formula, if it has one that applies."""
    exact = None if bound.in_expectation else stated_probability(claim, bound.value)
    if exact is None or (tightenings(claim) and not formula_applies(program_of(claim, bound))):
        return None
    q = bound.failure_probability
    if exceeds(exact, q):
        # Ranked by how plainly draws will show it.
        plainness = divergence(exact, q) if q else exact
        return Trial("exact", _DECISIVE_NATS + plainness, 0.0, exact)
    # A root, or every rate below 10⁻¹⁶ would round to the same nearness.
    return Trial("exact", 0.0, (exact / q) ** (1 / 32) - 1 if exact else -1.0, exact)


def affordable_draws(program: Program) -> int:
    return SURVEYING // program.work_of_a_draw


def screening_draws(program: Program) -> int:
    """About 5/q, or fewer for a costly claim."""
    q, claim = program.bound.failure_probability, program.claim
    usual = default_draws(claim, q)
    wanted = max(usual // 4, min(512, claim.max_draws)) if 0 < q < 1 else usual
    return min(wanted, max(affordable_draws(program), _FEWEST_DRAWS))


def drawn_trial(program: Program, *, seed: int, draws: int) -> Trial | Skip:
    if program.bound.in_expectation:
        found = screen_means(program, seed, draws)
        if found is None:
            return Skip.hypothesis
        return Trial("mean", *found, draws=draws, evaluations=draws, seed=seed)

    sample, q = take_draws(program, seed, draws), program.bound.failure_probability
    if not sample.given:
        return Skip.hypothesis
    if _evidence(program, sample) >= _DECISIVE_NATS:  # rounding must not end the survey
        audit = Audit(program, sample, seed)
        audit.of_violations()
        sample = audit.sample()
    is_random_and_traced = program.claim.traced and not program.ignores_key
    return Trial(
        "draws",
        _evidence(program, sample),
        _nearness(sample, q),
        rate=sample.violations / sample.draws,
        draws=sample.draws,
        evaluations=sample.draws,
        seed=seed,
        has_nan=bool(sample.has_nan or sample.overflowed),
        can_go_deeper=is_random_and_traced and not allowed_failures(q, sample.draws),
    )


def _evidence(program: Program, sample: Sample) -> float:
    rate, q = sample.violations / sample.draws, program.bound.failure_probability
    if rate <= q:
        return 0.0
    if q == 0:
        return math.inf
    if is_one_computation(program, sample):
        return math.inf if program.is_one_by_design else 0.0
    return sample.draws * divergence(rate, q)


@np.errstate(all="ignore")
def _nearness(sample: Sample, q: float) -> float:
    """Neither a NaN nor an excess within the tolerance is a step towards a counterexample."""
    severity = severity_of(sample.lhs, sample.rhs)
    harmless = np.where(severity > _ROUNDING, -np.inf, np.minimum(severity, 0))
    severity = np.where(sample.status == VIOLATED, severity, harmless)
    allowed = min(allowed_failures(q, sample.draws), sample.draws - 1)
    return float(-np.partition(-severity, allowed)[allowed])


def split_trial(program: Program, before: Trial, *, seed: int, effort: float) -> Trial:
    """One rough run of splitting, or the trial `before` if there can be none."""
    run = explore(program, seed=seed, work=effort)
    if run is None or not run.shares:
        return before._replace(can_go_deeper=False)
    multiple = run.estimate / program.bound.failure_probability
    evidence = (math.log(max(multiple, 1)) / _ERROR_OF_SPLITTING) ** 2 / 2
    return before._replace(
        method="splitting",
        evidence=evidence,
        nearness=before.nearness if math.isnan(run.score_at_q) else run.score_at_q,
        rate=run.estimate,
        evaluations=before.evaluations + run.evaluations,
    )
