"""When splitting runs, how much of it, and what it may conclude."""

import math
from typing import NamedTuple

import numpy as np

from ...._support import available_bytes, progress_bar
from ..._budgets import SPLITTING as _WORK
from ..._program import Program, Taped, derived_seed
from .._binomial import failure_interval, size_of_test
from .._evidence import Evidence, Request, Verdict, Witness, counterexample_of
from .._finding import Finding, Method
from .._ruling import Standing, ruling_on, usual_size
from ._betting import is_hopeless, log_wealth
from ._importance import tuned
from ._ladder import SURVIVING
from ._modes import modes_of
from ._particles import Particles
from ._runs import Run, Swarm, time_of_a_stage
from ._tally import Tally

_PARTICLES = (512, 256, 128, 64)
_FEWEST_RUNS, _USUAL_RUNS, _MOST_RUNS = 4, 16, 64
_STAGES_BEYOND_Q = 24  # so a rate is followed down to about q·10⁻¹²
_EXAMINED = 4
_PURPOSE = 12  # of the seed
_NEVER_HOLDS = "Splitting can miss a narrow failure, so it never gives the verdict `holds`."


def _by_splitting(program: Program, request: Request, known: Finding) -> Finding:
    q, sample = program.bound.failure_probability, known.sample
    assert sample is not None
    if not 0 < q < 1:
        return _not_tried("Splitting is for a failure probability between 0 and 1.")
    if isinstance(taped := program.taped, str):
        return _not_tried(taped)
    if not taped.tape.size:
        return _not_tried("None of the claim's random numbers can be moved.")
    # Never much less than the draws were allowed.
    work = request.effort * max(_WORK, sample.draws * taped.cost.time)
    size = _size(taped, q, work, runs=_USUAL_RUNS)
    if size.runs < _FEWEST_RUNS:
        return _not_tried("A draw costs too much. ntk.falsify allows more work, with effort=.")

    # The draws have had their test, and splitting gets what that left of alpha.
    level = request.alpha - size_of_test(sample.draws, q, request.alpha)
    if request.is_quantified and q * sample.draws > 21:  # they may have had several looks
        level = 0.0
    needed = -math.log(level) if level > 0 else math.inf
    most_runs = min(size.runs, math.ceil(_MOST_RUNS * math.sqrt(request.effort)))
    swarm = Swarm(taped, size.particles, request.seed, request.mesh, runs=most_runs // 4)
    with progress_bar(f"splitting {program.name}", most_runs, show=request.progress) as advance:
        ladder, first = swarm.pilot(q, most_stages=_stages_to(q) + _STAGES_BEYOND_Q)
        rng = np.random.default_rng(derived_seed(request.seed, _PURPOSE))
        modes, spent = modes_of(taped, q, request, rng)
        mixture, more = tuned(swarm, modes, first, rng) if len(modes) else (None, 0)
        tally = Tally(q, ladder, first, mixture, spent + more)
        can_climb = ladder.stages or ladder.counted_after is not None or mixture
        for run in swarm.runs(ladder, q) if can_climb else ():
            tally.add(run, swarm, rng)
            advance()
            multiples = tally.multiples
            missing = needed - log_wealth(tally.hope, multiples)
            if len(multiples) < _FEWEST_RUNS:
                continue
            left = most_runs - len(multiples)
            is_vague = tally.error > tally.estimate / 2 and len(multiples) < 2 * _FEWEST_RUNS
            if not (is_vague and left) if missing <= 0 else is_hopeless(multiples, missing, left):
                return _conclusion(program, swarm, tally, known, refutes=missing <= 0)
    return _not_tried(
        "Every particle had the same sides, so there was nothing to climb. State the claim about "
        "a quantity, not about whether an event happened.",
        evaluations=tally.evaluations,
    )


def explore(program: Program, *, seed: int, work: float) -> Run | None:
    """One rough run, to rank the claim among its variants. `None` if there can be none."""
    taped, q = program.taped, program.bound.failure_probability
    if isinstance(taped, str) or not taped.tape.size:
        return None
    size = _size(taped, q, work * _WORK, runs=1)
    if size.runs < 1:
        return None
    return Swarm(taped, size.particles, seed).pilot(q, most_stages=_stages_to(q) + 4)[1]


def _applies(program: Program, request: Request, known: Finding) -> bool:
    q, sample = program.bound.failure_probability, known.sample
    assert sample is not None
    if program.bound.in_expectation or program.doubt:
        return False
    if not 0 < q < 1:
        return request.method == "splitting"  # to say why not
    if known.verdict == Verdict.hypothesis_unmet or program.ignores_key:
        return False
    is_beyond_the_draws = failure_interval(sample.draws, 0, 0, request.alpha)[1] > q
    is_open = known.verdict == Verdict.inconclusive and known.evidence.method == "draws"
    is_chosen = request.method == "auto" and request.draws is None
    is_needed = is_chosen and is_open and is_beyond_the_draws and sample.undecided < sample.draws
    return is_needed or request.method == "splitting"


SPLITTING = Method(_applies, _by_splitting)


def _not_tried(reason: str, *, evaluations: int = 0) -> Finding:
    return Finding(
        evidence=Evidence(method="splitting", evaluations=evaluations),
        notes=(f"Splitting could not be used, so the draws decide. {reason}",),
    )


class _Size(NamedTuple):
    particles: int
    runs: int


def _stages_to(q: float) -> int:
    return math.ceil(math.log(q) / math.log(SURVIVING))


def _size(taped: Taped, q: float, work: float, *, runs: int) -> _Size:
    """The most particles that leave room for so many runs, and the runs that there is room for."""
    one_particle = time_of_a_stage(taped) * _stages_to(q)
    fitting = [count for count in _PARTICLES if 128 * count * taped.tape.size < available_bytes()]
    sizes = [_Size(count, int(work / (count * one_particle))) for count in fitting]
    return next((size for size in sizes if size.runs >= runs), sizes[-1] if sizes else _Size(0, 0))


def _conclusion(
    program: Program, swarm: Swarm, tally: Tally, known: Finding, *, refutes: bool
) -> Finding:
    assert known.sample is not None
    estimate, error = tally.estimate, tally.error
    effort = f"{len(tally.multiples)} runs of {swarm.count} particles"
    if estimate > 0:
        notes = [f"Splitting estimates the rate as {estimate:.3g} ± {error:.2g}, from {effort}."]
        if (share := tally.share_sampled) >= 0.005:
            notes[0] += f" Importance sampling near the likeliest failures gives {share:.0%} of it."
    else:
        reached = tally.first.shares[-1] if tally.first.shares else 1.0
        notes = [
            f"Splitting met no violation in {effort}. Its first particles rose no further than a "
            f"level that is passed with probability about {reached:.2g}."
        ]

    witness = confirmed = None
    if refutes and known.verdict != Verdict.refuted:
        witness, confirmed = _examined(program, swarm.taped, tally, usual_size(known.sample))
        if witness is None:
            notes.append(
                "But rounding may explain the violations that it met, so they don't count."
            )
    if witness is not None:
        verdict = Verdict.refuted
    else:  # splitting never upholds a claim, and never overturns what the draws decided
        verdict = Verdict.inconclusive if known.verdict == Verdict.inconclusive else None

    return Finding(
        evidence=Evidence(
            method="splitting",
            evaluations=tally.evaluations,
            failure_estimate=estimate,
            failure_error=error,
            confirmed=confirmed,
            tail=tally.tail(),
        ),
        verdict=verdict,
        notes=tuple(notes),
        advice=() if witness else (_NEVER_HOLDS,),
        looseness=tally.looseness(),
        witness=witness,
    )


def _examined(
    program: Program, taped: Taped, tally: Tally, usual: float
) -> tuple[Witness | None, bool | None]:
    """A counterexample, if all of a sample of the violations stand, and whether it is confirmed."""
    groups = tally.heaviest(_EXAMINED)
    # A group's first violation is as good as a random one. The least is likeliest to be rounding.
    chosen = [(group, int(np.argmax(group.is_violated))) for group in groups]
    least = min(groups, key=lambda group: _violated_scores(group).min())
    chosen.append((least, int(_violated_scores(least).argmin())))
    found = []
    for group, place in chosen:
        instance = taped.instance(group.z[place], group.words[place], "law")
        ruling = ruling_on(program, instance, usual)
        if not ruling.is_violated:
            return None, False if ruling.standing == Standing.satisfied else None
        confirmed = True if ruling.standing == Standing.confirmed else None
        found.append((counterexample_of(instance, "law"), confirmed))
    return found[0]


def _violated_scores(particles: Particles) -> np.ndarray:
    return np.where(particles.is_violated, particles.score, np.inf)
