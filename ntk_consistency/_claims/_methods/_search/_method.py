"""The search as a method of `verify`: rounds, until one gives a real counterexample."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from scipy import special

from ...._interpreter import equations_in, is_callback
from ...._support import progress_bar
from ..._budgets import CONFIRMING
from ..._program import Program, Taped, derived_seed
from ..._statement import summary_of
from .._draws import is_one_computation
from .._evidence import Evidence, Request, Verdict, counterexample_of
from .._finding import Finding, Method
from .._ruling import Standing, notes_on_a_violation, usual_size
from ._charts import LIMIT, Far
from ._examiner import Counterexample, Examiner
from ._nearby import ORDINARY_LIMIT
from ._phase import TIED
from ._plan import planned
from ._reader import OnTheTape, Reader
from ._rounds import Record
from ._schedule import Schedule

_FARTHEST_FOR_A_CALLBACK = 30.0  # other people's code may not bear more
_PURPOSE = 11  # of the seed
_DRAWS_ALONE = 'To take the verdict of the draws alone, pass method="draws".'


def _is_wanted(program: Program, request: Request, known: Finding) -> bool:
    bound = program.bound
    if bound.in_expectation or bound.failure_probability != 0 or program.doubt:
        return False
    is_open = known.verdict != Verdict.refuted and all(bound.hypotheses.values())
    is_asked = request.method == "search" or (
        request.method == "auto" and known.evidence.method != "exact"
    )
    return is_open and is_asked


def _applies(program: Program, request: Request, known: Finding) -> bool:
    assert known.sample is not None
    return _is_wanted(program, request, known) and not is_one_computation(program, known.sample)


def _has_points(program: Program, request: Request, known: Finding) -> bool:
    return _is_wanted(program, request, known) and program.taped_with_points is not None


def _by_search(program: Program, request: Request, known: Finding) -> Finding:
    assert known.sample is not None
    if isinstance(taped := program.taped, str):
        return _unsearched(known, taped)
    if not taped.tape.size:  # all that is random is the search of `for_all`, or stays with the key
        nothing = Finding(evidence=Evidence(method="search", evaluations=0))
        return _unsearched(known, _LEFT_TO_THE_KEY) if taped.tape.needs_key else nothing
    return _on_the_tape(program, taped, request, known)


def _with_the_points(program: Program, request: Request, known: Finding) -> Finding:
    """The point of `for_all` moves with the samples, so it gets a whole search and not one climb.

    That climb stands behind every draw, so finding nothing here leaves no doubt.
    """
    assert program.taped_with_points is not None
    found = _on_the_tape(program, program.taped_with_points, request, known)
    is_refuted = found.verdict == Verdict.refuted
    return found if is_refuted else Finding(evidence=found.evidence, looseness=found.looseness)


def _on_the_tape(program: Program, taped: Taped, request: Request, known: Finding) -> Finding:
    assert known.sample is not None
    search = _Search(program, taped, request, usual_size(known.sample))
    if search.plan.is_empty:
        return _unsearched(known, "The claim is too costly for this effort. falsify has more.")
    total = search.plan.rows * search.plan.steps
    with progress_bar(f"searching {program.name}", total, show=request.progress) as advance:
        return search.finding(advance, known)


def highest_point(
    function: OnTheTape, inputs: Sequence[Any], request: Request
) -> tuple[np.ndarray | None, int]:
    """The point nearest to a violation, or the first beyond, unexamined; and the evaluations."""
    read, rng = (
        Reader(function, inputs, request.mesh),
        np.random.default_rng(derived_seed(request.seed, _PURPOSE)),
    )
    if (plan := planned(read, request, rng)).is_empty:
        return None, 0
    best = Record(plan.rows, read.size)
    with np.errstate(all="ignore"):
        for done in Schedule(read, plan, rng, lambda count: None).rounds():
            for record in (done.screened, done.climbed):
                best.offer(record.points, record.words, record.values)
            if best.values.max() > TIED:
                break
    return best.points[best.values.argmax()], read.evaluations


SEARCH = Method(_applies, _by_search)
SEARCH_OF_SETS = Method(_has_points, _with_the_points)
_LEFT_TO_THE_KEY = (
    "Some of its random numbers cannot be moved: they come from a `while` loop, a sampler that "
    "is not known, or from one key that is read in two ways. Give each sampler a key of its own, "
    "outside such loops."
)


def _in_doubt(known: Finding) -> Verdict | None:
    """A claim that must always hold does so only if it was hunted."""
    return Verdict.inconclusive if known.verdict == Verdict.holds else None


def _unsearched(known: Finding, reason: str) -> Finding:
    return Finding(
        evidence=Evidence(method="search", evaluations=0),
        verdict=_in_doubt(known),
        notes=(f"No search was made. {reason}",),
        advice=(_DRAWS_ALONE,),
    )


class _Search:
    def __init__(self, program: Program, taped: Taped, request: Request, usual: float) -> None:
        self._program, self._tape, self._was_gaining = program, taped.tape, False
        self._rng = np.random.default_rng(derived_seed(request.seed, _PURPOSE))
        self._read = Reader(taped.function, taped.inputs, request.mesh)
        self.plan = planned(self._read, request, self._rng)
        self._examiner = Examiner(program, taped, self._read, usual, self._rng)
        self._tightest = Record(self.plan.rows, self._tape.size)

    def finding(self, advance: Callable[[float], None], known: Finding) -> Finding:
        found, ratio, doubts = None, None, []
        try:
            with np.errstate(all="ignore"):
                found = self._run(advance)
                ratio = None if found else self._examiner.least_ratio(self._tightest)
        except jax.errors.JaxRuntimeError as error:  # from a callback, at an unusual point
            failure = str(error).strip().splitlines()[-1]
            doubts.append(
                f"The search ended early, as draw() failed at one of its points: {failure}"
            )
        if found:
            return self._refutation(found)
        doubts += [self._examiner.doubt] if self._examiner.doubt else []
        doubts += [f"The search was not whole. {_LEFT_TO_THE_KEY}"] if self._tape.needs_key else []
        return Finding(
            evidence=Evidence(method="search", evaluations=self._read.evaluations),
            verdict=_in_doubt(known) if doubts else None,
            notes=(self._account(), *self._remarks(), *doubts),
            advice=(_DRAWS_ALONE,),
            looseness=ratio,
        )

    def _refutation(self, found: Counterexample) -> Finding:
        (instance, ruling), evaluations = found, self._read.evaluations
        assert instance.z is not None
        summary = summary_of(instance.drawn)
        notes = [
            f"No random draw was violated, but a search found this point in {evaluations:,} "
            "evaluations."
        ]
        if (rarity := _rarity(instance.z)) >= 9:
            notes.append(
                f"Fewer than one draw in 10^{rarity:.3g} is as extreme, but the claim is said to "
                "hold always. If it is meant to hold with high probability, as one about an "
                "average of samples is, give its Bound a failure_probability."
            )
        confirmed = True if ruling.standing == Standing.confirmed else None
        return Finding(
            evidence=Evidence(method="search", evaluations=evaluations, confirmed=confirmed),
            verdict=Verdict.refuted,
            notes=(*notes, *notes_on_a_violation(ruling, instance.drawn)),
            looseness=float(summary.ratio) if summary.ratio < 1 else None,
            witness=counterexample_of(instance, "rough"),
        )

    def _run(self, advance: Callable[[float], None]) -> Counterexample | None:
        """The far rounds come last, as nearer points say more."""
        schedule = Schedule(self._read, self.plan, self._rng, advance)
        for done in schedule.rounds(self._limit_of):
            if found := self._examiner.counterexample_in(done):
                return found
            self._tightest.offer(done.tightest.points, done.tightest.words, done.tightest.values)
        self._was_gaining = schedule.is_gaining and self.plan.most_steps > 2 * self.plan.steps
        found = map(self._examiner.counterexample_in, schedule.far_rounds(self._far()))
        return next(filter(None, found), None)

    def _limit_of(self, number: int) -> float:
        """Where rounding has drawn the climbs to the extremes, keep some rounds out of them."""
        is_wary = self._examiner.rounding + self._examiner.noisy > 0 and number % 3 == 1
        return ORDINARY_LIMIT if is_wary else LIMIT

    def _far(self) -> Far:
        """Only exact arithmetic tells a sample from the end of its interval, beyond the limit."""
        has_callback = any(map(is_callback, equations_in(self._read.graph.jaxpr)))
        farthest = _FARTHEST_FOR_A_CALLBACK if has_callback else np.inf
        is_exact = self._program.exact_work <= CONFIRMING and not has_callback
        sizes = np.where(self._tape.ends() & (not is_exact), LIMIT, farthest)
        return Far(sizes * [[-1], [1]])

    def _account(self) -> str:
        evaluations = f"{self._read.evaluations:,} evaluations"
        if not self.plan.is_cut:
            return f"A search of {evaluations} found no counterexample."
        slopes = "" if self.plan.with_slopes else " and no gradients"
        return (
            f"The claim is costly, so the search was cut to {evaluations}{slopes}. It found no "
            "counterexample. falsify searches longer."
        )

    def _remarks(self) -> Iterator[str]:
        if self._was_gaining:
            yield "It was still gaining when it reached its limit on work."
        if self._examiner.rounding and not self._program.is_equality:
            yield "The search met violations that vanish at high precision: rounding only."
        if self._examiner.was_cut:
            yield "The search went no further than where a loop ran past its limit on trips."
        if self._examiner.noisy and not self._program.is_equality:
            yield "The search passed over violations that come and go with the rounding."


def _rarity(z: np.ndarray) -> float:
    """−log₁₀ of about the chance of so large an entry, mean or norm, whichever is least."""
    size, squared = len(z), float(np.mean(z * z))
    by_norm = -size / 2 * (squared - 1 - math.log(squared)) if squared > 1 else 0.0
    by_entry = math.log(2 * size) + special.log_ndtr(-abs(z).max())
    by_mean = math.log(2) + special.log_ndtr(-abs(z.sum()) / math.sqrt(size))
    return float(np.floor(-min(by_norm, by_entry, by_mean) / math.log(10)))
