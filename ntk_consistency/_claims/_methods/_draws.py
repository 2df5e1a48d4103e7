"""Plain draws: count the violations."""

import dataclasses
import math

import numpy as np

from ..._support import as_count, progress_bar
from .._program import Program
from .._statement import Claim
from ._audit import Audit
from ._binomial import divergence, failure_interval
from ._evidence import Evidence, Request, Verdict
from ._finding import Finding, Method
from ._sample import Sample, Tally, allowed_failures

_REPEATS = 3  # equal draws of an eager claim that ignores its key, to show that it is not random


def default_draws(claim: Claim, q: float) -> int:
    """Enough that a stray violation does not spoil a true claim."""
    if 0 < q < 1:
        return math.ceil(min(20 / q - 1e-6, as_count("max_draws", claim.max_draws)))
    return as_count("default_draws", claim.default_draws)


def take_draws(program: Program, seed: int, draws: int, *, progress: bool = False) -> Sample:
    """Only one, if they are all the same computation."""
    tally = Tally(draws, program.bound.failure_probability)
    is_sure = program.claim.traced or program.claim.default_draws == 1
    with progress_bar(f"drawing {program.name}", draws, show=progress) as advance:
        for batch in program.batches(seed, draws=draws):
            before = tally.count
            tally.add(batch)
            advance(tally.count - before)
            if tally.count == draws or (is_sure and program.ignores_key):
                break
            may_stop = program.is_one_by_design and tally.count == _REPEATS
            if may_stop and is_one_computation(program, tally.sample()):
                break
    sample = tally.sample()
    # An eager claim may have a generator of its own, so it is one computation only if it repeats.
    if sample.draws > 1 and is_one_computation(program, sample):
        return take_draws(program, seed, 1)
    program.uses_other_generator |= sample.draws > 1 and program.ignores_key
    return sample


def is_one_computation(program: Program, sample: Sample) -> bool:
    sides = sample.lhs, sample.rhs
    return program.ignores_key and all(len(np.unique(side)) == 1 for side in sides)


def _looks(program: Program, request: Request) -> list[tuple[int, float]]:
    """The numbers of draws at which to stop if they decide, and the share of alpha that each has.

    The worst instance is often nearly sharp, and 20/q draws are then too few.
    """
    q, most = program.bound.failure_probability, program.claim.max_draws
    first = request.draws or default_draws(program.claim, q)
    is_promised = 0 < q < 1 and all(program.bound.hypotheses.values())
    if request.draws or not (request.is_quantified and is_promised) or first >= most:
        return [(first, request.alpha)]
    early = [first * 8**step for step in range(math.ceil(math.log(most / first, 8)))]
    return [
        *((draws, request.alpha / 4 / len(early)) for draws in early),
        (most, request.alpha * 3 / 4),
    ]


def _until_decided(program: Program, request: Request) -> tuple[Sample, Finding, float]:
    """Also the share of alpha that the last look had."""
    q, looks = program.bound.failure_probability, _looks(program, request)
    while True:
        draws, alpha = looks.pop(0)
        sample = take_draws(program, request.seed, draws, progress=request.progress)
        finding = _judged(program, sample, alpha)
        is_hopeless = sample.undecided > q * draws or sample.draws < draws
        if finding.verdict != Verdict.inconclusive or is_hopeless or not looks:
            return sample, finding, alpha


def by_draws(program: Program, request: Request) -> Finding:
    q = program.bound.failure_probability
    sample, finding, alpha = _until_decided(program, request)
    if q >= 1 or not all(program.bound.hypotheses.values()) or program.doubt:
        return finding

    def is_enough(violations: int) -> bool:
        return failure_interval(sample.draws, violations, violations, alpha)[0] > q

    audit = Audit(program, sample, request.seed, request.share)
    if finding.verdict != Verdict.holds:
        audit.of_violations()
    audit.of_the_others(is_enough)
    if finding.verdict == Verdict.holds and audit.sample().violations > sample.violations:
        audit.of_violations()
    finding = _judged(program, audit.sample(), alpha, plain=sample)
    return dataclasses.replace(
        finding,
        evidence=dataclasses.replace(finding.evidence, confirmed=audit.confirmed),
        notes=(*finding.notes, *audit.notes(refutes=finding.verdict == Verdict.refuted)),
    )


DRAWS = Method(
    applies=lambda program, *_: not program.bound.in_expectation,
    run=lambda program, request, _: by_draws(program, request),
)


def _judged(program: Program, sample: Sample, alpha: float, plain: Sample | None = None) -> Finding:
    """`plain` is the sample before its violations were examined, if they were."""
    q, violations, undecided = (
        program.bound.failure_probability,
        sample.violations,
        sample.undecided,
    )
    interval = failure_interval(sample.draws, violations, violations + undecided, alpha)
    looseness, advice = sample.looseness, []
    is_computation = is_one_computation(program, sample)
    decides_alone = is_computation and program.is_one_by_design

    if not sample.given:
        verdict, advice = (
            Verdict.hypothesis_unmet,
            ["The condition `given` was false on every draw."],
        )
    elif q == 0 or decides_alone:
        verdict = _verdict(refuted=violations > 0, holds=not undecided)
    elif is_computation:
        verdict, interval = Verdict.inconclusive, (0.0, 1.0)
        advice = ["One computation says nothing of a failure rate."]
    else:
        verdict = _verdict(refuted=interval[0] > q, holds=interval[1] <= q)
        if (
            verdict == Verdict.inconclusive
            and q < 1
            and (violations or undecided < q * sample.draws)
        ):
            advice = [_draws_needed(q, sample, alpha)]

    if decides_alone:
        interval = float(violations), float(violations + undecided)
    elif q > 0 and not allowed_failures(q, sample.draws):
        looseness = None  # the worst of too few draws is not the quantile
    plain = plain or sample
    bracketed = plain.undecided - plain.has_nan - plain.overflowed
    if verdict == Verdict.inconclusive and bracketed > 0:
        advice.insert(
            0,
            f"On {bracketed} draws the right side lies between lhs and lhs_upper. A narrower "
            "bracket would decide them.",
        )
    return Finding(
        evidence=Evidence(method="draws", evaluations=sample.draws),
        verdict=verdict,
        notes=notes_on(sample),
        advice=tuple(advice),
        looseness=looseness,
        failure_interval=interval,
        sample=sample,
    )


def _verdict(*, refuted: bool, holds: bool) -> Verdict:
    if refuted:
        return Verdict.refuted
    return Verdict.holds if holds else Verdict.inconclusive


def notes_on(sample: Sample) -> tuple[str, ...]:
    notes = []
    if 0 < sample.given < sample.draws:
        notes.append(
            f"The condition `given` was true on {sample.given} of {sample.draws} draws, and "
            f"{sample.violations} of {sample.given} were violated. The failure rate is a share of "
            "all draws."
        )
    if sample.has_nan:
        notes.append(f"{sample.has_nan} draws gave NaN, and count as undecided.")
    if sample.overflowed:
        notes.append(
            f"On {sample.overflowed} draws the left side is infinite, as after an overflow, which "
            "leaves it undecided. State the claim in logarithms, or in a form that stays finite."
        )
    if sample.unbounded:
        notes.append(
            f"{sample.unbounded} draws are satisfied only because a side is infinite. Check for "
            "an overflow or a division by zero."
        )
    return tuple(notes)


def _draws_needed(q: float, sample: Sample, alpha: float) -> str:
    rate = sample.violations / sample.draws
    evidence = divergence(rate, q)
    needed = max(2 * sample.draws, -math.log(alpha) / evidence) if evidence > 0 else math.inf
    if rate and needed > 1e9:
        return "The failure rate is too close to q for draws to tell: the bound may be sharp."
    cure = "" if rate else ", or a larger δ"
    return f"About {needed:.2g} draws would decide it (pass draws=){cure}."
