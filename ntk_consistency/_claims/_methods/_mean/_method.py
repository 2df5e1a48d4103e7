"""A bound in expectation: draw until every entry's mean is decided."""

import dataclasses
import math

import numpy as np

from ...._support import as_count, progress_bar
from ..._budgets import AUDITING, AUDITING_ONE
from ..._program import Program
from ..._statement import Sides
from .._audit import Audit
from .._draws import by_draws, default_draws, is_one_computation
from .._evidence import Evidence, Request, Verdict
from .._finding import Finding, Method
from .._ruling import is_far_beyond_rounding
from .._sample import Sample
from ._drawing import Drawing
from ._gaps import Gaps, Look
from ._notes import about_method, advice_on, notes_on, rounding_advice, unprobed_advice
from ._tails import Tails

_MOST_AUDITED = 32


def look_sizes(first: int, most: int) -> list[int]:
    """The numbers of draws at which to look: each twice the last, and then `most`."""
    doublings = math.ceil(math.log2(most / first))
    return [*(first * 2**step for step in range(doublings)), most]


def _by_mean(program: Program, request: Request, _: Finding) -> Finding:
    if program.claim.traced and program.ignores_key:
        return _by_one_computation(program, request)
    sizes = _planned_sizes(program, request)
    drawing = Drawing(program, request.seed, sizes[-1])
    looking = _Looking(program, request, drawing.gaps, len(sizes))
    with progress_bar(f"drawing {program.name}", sizes[-1], show=request.progress) as advance:
        for size in sizes:
            drawing.draw_until(size, advance)
            if program.ignores_key and is_one_computation(program, drawing.tally.sample()):
                return _by_one_computation(program, request)
            if (look := looking.look()).is_final:
                break
    return _judged(program, request, drawing.tally.sample(), looking, look)  # pyright: ignore


MEAN = Method(lambda program, *_: program.bound.in_expectation, _by_mean)


class _Looking:
    """Reads the gaps. A verdict that no support guards must first bear what the draws missed.

    Attributes:
        obstacle: Why the tails could not be probed, if they were needed.
        is_held_back: Whether the last look would have given a verdict, but for them.
    """

    def __init__(self, program: Program, request: Request, gaps: Gaps, looks: int) -> None:
        self.gaps, self._program, self._request, self._looks = gaps, program, request, looks
        self.tails: dict[int, Tails] = {}
        self.obstacle: str | None = None
        self.is_held_back = False

    @np.errstate(all="ignore")
    def look(self) -> Look:
        gaps, program, request = self.gaps, self._program, self._request
        counts = gaps.sums.below.draws
        if not counts.all():
            may_be_given = np.broadcast_to(program.may_be_given(), gaps.shape).ravel()
            gaps.never_given = ~may_be_given | (request.method == "draws")
        look, self.is_held_back = gaps.read(request.alpha, self._looks), False
        sign = -1 if look.is_refuted.any() else int(look.is_upheld.all())
        is_guarded = math.isfinite(gaps.high if sign > 0 else gaps.low)
        is_promised = all(program.bound.hypotheses.values()) and counts.any()
        if not sign or is_guarded or request.method == "draws" or not is_promised:
            return look
        if isinstance(taped := program.taped, str) or taped.tape.needs_key:
            self.obstacle = (
                taped if isinstance(taped, str) else "Some of its samplers cannot be moved."
            )
            return look
        if not taped.tape.size:
            return look
        edge = gaps.most if sign > 0 else -gaps.least
        if sign not in self.tails:
            room = abs(look.means.upper if sign > 0 else look.means.lower).ravel()
            self.tails[sign] = Tails(taped, request.seed, sign, gaps.draws, edge, room)
        unseen = np.where(counts > 0, self.tails[sign].beyond(edge) * gaps.draws / counts, 0)
        look = gaps.read(request.alpha, self._looks, (0.0, unseen) if sign > 0 else (unseen, 0.0))
        self.is_held_back = not (look.is_refuted.any() or look.is_upheld.all())
        return look


def screen_means(program: Program, seed: int, draws: int) -> tuple[float, float] | None:
    """For a search over parameters: the evidence against the claim, in nats, and how near it is.

    The nearness is the largest (lhs − rhs)/|rhs| of the means. `None` if no entry was measured.
    """
    run = Drawing(program, seed, draws)
    run.draw_until(draws, lambda _: None)
    lhs, _, gaps, _ = run.gaps.sums
    if not lhs.draws.any():
        return None
    with np.errstate(all="ignore"):
        errors = np.maximum(gaps.mean - run.gaps.rounding, 0) / gaps.error
        nats = np.minimum(errors**2 / 2, gaps.draws) - math.log(gaps.draws.size)
    return float(np.fmax(nats, 0).max()), float(np.nanmax(run.gaps.excess))


def _planned_sizes(program: Program, request: Request) -> list[int]:
    if request.draws is not None:
        return [request.draws]
    most = as_count("max_draws", program.claim.max_draws)
    first = min(default_draws(program.claim, 0), most)
    return look_sizes(first, most) if all(program.bound.hypotheses.values()) else [first]


def _by_one_computation(program: Program, request: Request) -> Finding:
    """It is its own mean, if the claim says that it is meant to be one."""
    finding = by_draws(program, dataclasses.replace(request, draws=1))
    if program.is_one_by_design or finding.verdict == Verdict.hypothesis_unmet:
        return finding
    advice = ("One computation says nothing of a mean.",)
    return dataclasses.replace(finding, verdict=Verdict.inconclusive, advice=advice)


def _judged(
    program: Program, request: Request, sample: Sample, looking: _Looking, look: Look
) -> Finding:
    gaps, means, confirmed, advice = looking.gaps, look.means, None, ()
    verdict = Verdict.refuted if look.is_refuted.any() else Verdict.holds
    if not sample.given:
        verdict = Verdict.hypothesis_unmet
        advice = ("The condition `given` was false on every draw.",)
    elif not (look.is_refuted.any() or look.is_upheld.all()):
        advice = (advice_on(gaps, means, is_held_back=looking.is_held_back),)
    elif looking.obstacle:
        advice = (unprobed_advice(looking.obstacle, verdict),)
    elif verdict == Verdict.refuted:
        audit = Audit(program, sample, request.seed)
        audit.of_violations()
        confirmed = audit.confirmed
        if audit.sample().violations <= sample.violations / 2 or not _is_real(
            program, look, confirmed
        ):
            advice = rounding_advice(program)
    if not advice and not _floats_are_right(program, request.seed, gaps, look):
        advice = ("In exact arithmetic some draws have other sides than in floats, as at a tie.",)
    if advice and verdict != Verdict.hypothesis_unmet:
        verdict = Verdict.inconclusive
    evaluations = sample.draws + sum(tails.evaluations for tails in looking.tails.values())
    return Finding(
        evidence=Evidence(method="mean", evaluations=evaluations, confirmed=confirmed, means=means),
        verdict=verdict,
        notes=(
            *notes_on(program, gaps, verdict, bool(looking.tails)),
            *about_method(request.method),
        ),
        advice=advice,
        looseness=means.looseness,
        failure_interval=(0.0, 1.0),  # single draws are promised nothing
        sample=sample,
    )


def _is_real(program: Program, look: Look, confirmed: bool | None) -> bool:
    """Rounding errors can have a mean too. `confirmed` is about the worst single draws."""
    lhs, rhs = (side.ravel()[look.is_refuted] for side in (look.means.lhs, look.means.rhs))
    if confirmed and look.means.lhs.size == 1 and not program.narrow_source:
        return True
    return bool(np.any(is_far_beyond_rounding(program, lhs, rhs, 0.0)))


@np.errstate(all="ignore")
def _floats_are_right(program: Program, seed: int, gaps: Gaps, look: Look) -> bool:
    """Whether, on a few draws, they err by less on average than the verdict has room for."""
    if program.exact_work > AUDITING_ONE:
        return True
    errors, spent = [], 0.0
    for instance in program.instances(seed, range(min(_MOST_AUDITED, gaps.draws))):
        exact, sides = program.exactly(instance, work=AUDITING_ONE), Sides.of_one(instance.drawn)
        if exact.status not in (None, "open"):
            errors.append(
                np.nan_to_num(exact.lhs - exact.rhs - (sides.lhs - sides.rhs), posinf=0, neginf=0)
            )
        if (spent := spent + (exact.work or AUDITING)) >= AUDITING:
            break
    error = np.mean(errors, axis=0) if errors else np.zeros(1)
    allowed = gaps.rounding + np.finfo(float).tiny
    if look.is_refuted.any():
        return bool(np.any(look.is_refuted & (look.means.lower.ravel() + error > -allowed)))
    return not np.any(error > np.maximum(-look.means.upper.ravel(), 0) + allowed)
