"""The two searches for a worst function, where it cannot be computed."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from ..._estimation import Answers, climbed
from ..._symbolic import UnreadableError
from ...sets import as_set
from .._hunt import Hunt, Space
from .._methods import Request, Verdict
from .._result import Result, with_evidence, with_notes, worst_sides
from .._statement import Every, as_values, severity_of, with_fields
from ._candidates import Candidate, first_refuted, has_interpolants, judged_at
from ._opened import Opened

_MOST_CLIMBED, _MOST_HUNTS, _MOST_TRIED = 3, 4, 6  # settings, settings, and ends of climbs
_STILL_FALLING = 0.85  # of the looseness, in the highest dimension

# For a claim that does not depend on the coordinates, and for any other.
_CLIMBED_IN, HUNTED_IN = ((4,), (1, 4, 512)), ((2,), (1, 4, 16))


def by_climbing(settings: Sequence[Opened], request: Request, *, by_level: bool) -> Result | None:
    """Over the values and gradients at the claim's points. `None` unless that can be done."""
    if len(settings) > _MOST_CLIMBED or request.method == "draws":
        return None
    results = []
    for opened in settings:
        for d in opened.dimensions(*_CLIMBED_IN):
            try:
                opened.require_readable()
                if not has_interpolants(opened.traced(d)[1]) or opened.is_random(d):
                    return None
                ends = climbed(*opened.traced(d), seed=request.seed, effort=request.effort)
            except UnreadableError:
                return None
            if not (tried := [*_tried(opened, d, ends, request)]):
                return None
            result, best = max(tried, key=lambda pair: _rank(pair[0]))
            if result.verdict == Verdict.refuted and not by_level:
                short = first_refuted(
                    [best._replace(answers=best.answers.reduced()), best], request
                )
                if short is not None:
                    result = dataclasses.replace(short, looseness=result.looseness)
                return with_evidence(result, method="search")
            results.append((d, with_evidence(result, method="search")))
    how = "by climbing over the values and gradients at its points"
    return _worst_among(results, how, is_any_dimension=len(settings) == 1)


def _tried(
    opened: Opened, d: int, ends: Sequence[tuple[float, Answers]], request: Request
) -> Iterator[tuple[Result, Candidate]]:
    """An end may owe its height to rounding, as near 0/0. Then the next gets its turn."""
    for height, answers in ends[:_MOST_TRIED]:
        candidate = Candidate(opened, answers, opened.traced(d)[1])
        result = judged_at(opened, candidate.values(), request)
        yield result, candidate
        is_as_high = severity_of(*worst_sides(result)) >= height - 1e-4 * abs(height)
        if result.verdict == Verdict.refuted or (result.verdict == Verdict.holds and is_as_high):
            return


def by_hunting(
    space: Space,
    settings: Sequence[Opened],
    request: Request,
    options: dict[str, Any],
    simplify: Any,
) -> Result:
    """Among functions of a few pieces, as any other set is searched. `options` are a `Hunt`'s."""
    plans, results = [*itertools.islice(_plans(settings), _MOST_HUNTS)], []
    each = dataclasses.replace(request, alpha=request.alpha / len(plans), proving=None)
    for opened, pinned, d in plans:
        changes = pinned | {name: _completed(space, opened, name, d) for name in opened.sets}
        over = {name: x for name, x in (space.over or {}).items() if name not in changes}
        hunt = Hunt(Space(with_fields(space.claim, **changes), over or None), each, **options)
        result = hunt.result(each, simplify)
        instance = {name: opened.labels[name] for name in pinned} | {
            **(result.evidence.instance or {})
        }
        result = with_evidence(result, quantified=opened.quantified, instance=instance)
        results.append((d, dataclasses.replace(result, alpha=request.alpha)))
        if result.verdict == Verdict.refuted and not options["by_level"]:
            break
    return _worst_among(
        results, "among functions of a few pieces", is_any_dimension=not plans[0][1]
    )


def _plans(settings: Sequence[Opened]) -> Iterator[tuple[Opened, dict[str, Any], int]]:
    """Fields that may set the dimension are pinned, if they do. The extremes come first."""
    kinds: dict[str, tuple[Opened, dict[str, Any], list[int]]] = {}
    for opened in settings:
        static = {k: x for k, x in opened.pinned.items() if opened.setting.axes[k].is_static}
        if repr(static) not in kinds and len(kinds) < 2 * _MOST_HUNTS:
            kinds[repr(static)] = opened, static, opened.dimensions(*HUNTED_IN)
    plans = sorted(kinds.values(), key=lambda plan: plan[2])
    if plans[0][2] == plans[-1][2]:
        plans = [(plans[0][0], {}, plans[0][2])]
    for opened, pinned, dimensions in [*plans[:1], *plans[:0:-1]]:
        yield from ((opened, pinned, d) for d in dimensions)


def _completed(space: Space, opened: Opened, name: str, d: int) -> Every:
    def completed(values: Any) -> Any:
        return as_values(name, opened.completed(as_set(values), name, d))

    function = next(field.function for field in space.fields if field.axis.name == name)
    if function is None:
        return Every(completed(opened.setting.values[name]))
    return Every(lambda claim: completed(function(claim)))


def _worst_among(results: list[tuple[int, Result]], how: str, *, is_any_dimension: bool) -> Result:
    """Each is with its dimension."""
    _, result = max(results, key=lambda pair: _rank(pair[1]))
    if result.verdict == Verdict.refuted:
        return result
    dimensions = [*map(str, sorted({d for d, _ in results}))]
    notes = [
        f"It was searched in dimension{'s' * (len(dimensions) > 1)} {', '.join(dimensions)}, {how}."
    ]
    *lower, highest = (x.looseness or math.inf for _, x in results)
    if is_any_dimension and highest < _STILL_FALLING * min(lower, default=0):
        result = dataclasses.replace(result, verdict=Verdict.inconclusive)
        notes.append(
            "Its looseness falls as the dimension grows, so it may fail in a higher one. State the "
            "dimension, as in Functions(d=100)."
        )
    return with_notes(result, *notes, *result.notes)


def _rank(result: Result) -> tuple[int, float]:
    order = Verdict.hypothesis_unmet, Verdict.holds, Verdict.inconclusive, Verdict.refuted
    room = math.inf if result.looseness is None else result.looseness
    return order.index(result.verdict), -room
