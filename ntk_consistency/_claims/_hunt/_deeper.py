"""The second pass: search or splitting at points where plain draws can see too little."""

import dataclasses
import math
from collections.abc import Callable, Sequence

from .._methods import Request, Verdict
from .._program import derived_seed, program_of
from .._result import Result
from .._run import run
from .._statement import name_of
from ._proposals import far_apart
from ._space import blaming
from ._survey import Visit, peaks_of
from ._trial import Trial, split_trial

_MOST_POINTS = 20
_LEAST_EFFORT = 0.25  # at one point, so a small effort goes to few points
_SPLITTING_PER_EFFORT = 1 / 16  # one rough run is about that share of `verify`'s splitting


def chosen_for_depth(visits: Sequence[Visit], request: Request) -> list[int]:
    """The places of the best points that can go deeper, and of others that cover the rest."""
    places = [place for place, visit in enumerate(visits) if visit.trial.can_go_deeper]
    if not places or any(
        visit.trial.rank > (0, 0) and visit.trial.method == "exact" for visit in visits
    ):
        return []
    count = min(_MOST_POINTS, math.ceil(request.effort * request.share / _LEAST_EFFORT))
    if count == 1 and request.share < 1:  # the nominee's own search is all that it can afford
        return []
    candidates = [visits[place] for place in places]
    positions = [visit.position for visit in candidates]
    first = peaks_of(candidates)[: max(1, count // 4)]
    return [places[at] for at in far_apart(positions, count, first=first)]


def deepened(
    visits: Sequence[Visit], places: Sequence[int], request: Request, advance: Callable[[], None]
) -> tuple[list[Visit], tuple[Visit, Result] | None]:
    """The visits with their deeper trials, and the one at which a search refuted the claim."""
    visits, effort = list(visits), request.effort / len(places)
    for place in places:
        visit, result = visits[place], None
        with blaming(name_of(visit.claim), visit.setting.values):
            if visit.bound.failure_probability == 0:
                changes = {"method": "search", "effort": effort, "progress": False}
                draws = request.draws or visit.trial.draws
                result = run(visit.claim, dataclasses.replace(request, draws=draws, **changes))
                trial = _searched(visit.trial, result)
            else:
                trial = split_again(visit, derived_seed(request.seed, 4, place), effort)
        visits[place] = visit._replace(trial=trial)
        advance()
        if result is not None and result.verdict == Verdict.refuted:
            return visits, (visit, result)
        if trial.is_decisive:
            break
    return visits, None


def split_again(visit: Visit, seed: int, effort: float) -> Trial:
    program = program_of(visit.claim, visit.bound)
    work = max(effort, 1) * _SPLITTING_PER_EFFORT
    return split_trial(program, visit.trial, seed=seed, effort=work)


def _searched(before: Trial, result: Result) -> Trial:
    is_refuted, looseness = result.verdict == Verdict.refuted, result.looseness
    nearness = 1 / looseness - 1 if looseness and looseness > 0 else before.nearness
    return before._replace(
        method="search",
        evidence=math.inf if is_refuted else 0.0,
        nearness=max(nearness, before.nearness) if is_refuted else min(nearness, 0.0),
        evaluations=before.evaluations + result.evidence.evaluations,
    )
