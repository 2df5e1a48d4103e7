"""The worst function: exactly if the claim is linear, and otherwise by a search."""

import dataclasses
import functools
from typing import Any

import numpy as np

from ..._estimation import Answers
from ..._symbolic import UnreadableError
from .._certificate import Certificate
from .._hunt import BUDGET, Hunt, Place, Space
from .._methods import Evidence, Request, Verdict
from .._result import Result, with_evidence, with_notes
from .._run import computed
from .._statement import Claim, as_written, with_fields
from ._candidates import Candidate, first_refuted, has_interpolants, judged_at, with_instance
from ._exact import Estimated, Estimation, grid_of, opened_at
from ._iterates import iterates_of
from ._opened import Opened
from ._searches import HUNTED_IN, by_climbing, by_hunting

_MOST_FALSE = 3  # settings at which a counterexample is built


def hunt_in(space: Space, request: Request, **options: Any) -> "Hunt | ClassHunt":
    return (ClassHunt if space.is_open else Hunt)(space, request, **options)


class ClassHunt:
    """As a `Hunt`, for a space that `is_open`. Callers enter `claim_settings`."""

    def __init__(
        self, space: Space, request: Request, *, budget: int = BUDGET, by_level: bool = False
    ) -> None:
        self._space, self._options = space, {"budget": budget, "by_level": by_level}
        self._request = dataclasses.replace(request, is_quantified=True)
        self._estimation, self._obstacle = (
            None,
            "the inequalities of its class gave no proof, within the solver's digits",
        )
        try:
            if request.method == "draws":
                raise UnreadableError('method="draws" tries no proof')
            self._estimation = Estimation(space, request, proves=not by_level)
        except UnreadableError as error:
            self._obstacle = str(error)
            self._settings[0].dimensions(*HUNTED_IN)  # to find any steps or faults now

    @functools.cached_property
    def _settings(self) -> list[Opened]:
        """Where nothing is promised anywhere, any one."""
        positions, _ = grid_of(self._space, np.random.default_rng(self._request.seed))
        if found := [opened for _, opened in opened_at(self._space, positions)]:
            return found
        if isinstance(setting := self._space.settings(positions[:1])[0], Exception):
            raise setting
        return [Opened(self._space, setting)]

    @functools.cached_property
    def _own(self) -> Result:
        return self.result()

    @property
    def claim(self) -> Claim:
        """The worst instance."""
        assert self._own.claim is not None
        return self._own.claim

    def tightest(self, result: Result) -> Place:
        return Place.of(result)

    def described(self, result: Result) -> Result:
        """Another result at the worst instance, with what was searched."""
        own = self._own.evidence
        result = with_evidence(
            result, quantified=own.quantified, instance=own.instance, points=own.points
        )
        is_exact = own.method == "estimation"
        return dataclasses.replace(result, looseness=self._own.looseness) if is_exact else result

    def result(self, request: Request | None = None, simplify: Any = None) -> Result:
        request = dataclasses.replace(request or self._request, is_quantified=True)
        result = None if self._estimation is None else _by_estimate(self._estimation, request)
        if result is None:
            result = self._searched(request, simplify)
        if self._options["by_level"]:
            return result
        instance, claim = result.evidence.instance, result.claim
        if claim is not None and instance and result.evidence.iterates is None:
            iterates = iterates_of(claim, instance, result.seed, result.witness.index or 0)
            result = with_evidence(result, iterates=iterates)
        return result

    def _searched(self, request: Request, simplify: Any) -> Result:
        worst = self._estimation and self._estimation.found[0]
        is_false = worst is not None and worst.estimate.is_false
        settings = [worst.opened] if worst and is_false else self._settings
        result = by_climbing(settings, request, by_level=bool(self._options["by_level"]))
        if result is None:
            result = by_hunting(self._space, self._settings, request, self._options, simplify)
        if result.verdict == Verdict.refuted:
            return result
        if worst and is_false and _candidate(worst).is_realised:
            note = (
                "The worst case that was computed breaks the bound, but no function could be "
                "confirmed to. It may do so only at a kink, at the edge of `given`, or barely."
            )
            result = dataclasses.replace(result, verdict=Verdict.inconclusive)
            return with_notes(result, note, *result.notes)
        if result.verdict == Verdict.hypothesis_unmet and all(result.bound.hypotheses.values()):
            note = "No function was found that meets `given`. A search cannot meet an equality."
            result = with_notes(dataclasses.replace(result, verdict=Verdict.inconclusive), note)
        return with_evidence(result, obstacle=self._obstacle)


def _candidate(found: Estimated, answers: Answers | None = None) -> Candidate:
    traced = found.opened.in_any_dimension
    assert traced is not None
    return Candidate(found.opened, answers or found.estimate.worst, traced[1])


def _by_estimate(estimation: Estimation, request: Request) -> Result | None:
    """`None` if it leaves the question open."""
    found, certificate = estimation.found, estimation.certificate
    worst = _candidate(found[0])
    if certificate is not None:
        return _exactly(_proved(found[0], certificate, request), found[0], found)
    if not has_interpolants(worst.operands):
        return None
    for false in (x for x in found[:_MOST_FALSE] if x.estimate.is_false):
        candidates = (_candidate(false, x) for x in false.estimate.counterexamples())
        if (result := first_refuted(candidates, request)) is not None:
            return _exactly(result, false, found)
    if found[0].estimate.is_false or any(x.estimate.is_open for x in found):
        return None
    result = judged_at(worst.opened, worst.values(merges=True), request)
    if result.verdict == Verdict.holds:
        obstacle = "its constant may be sharp, at a worst case in long fractions. Raise it a little"
        if not estimation.is_whole:
            fields = ", ".join(worst.opened.pinned)
            obstacle = f"only {len(found)} values of {fields} were computed. Pin it, or list values"
        result = with_evidence(result, obstacle=obstacle)
    is_decided = result.verdict in (Verdict.holds, Verdict.refuted)
    return _exactly(result, found[0], found) if is_decided else None


def _proved(worst: Estimated, certificate: Certificate, request: Request) -> Result:
    candidate, opened = _candidate(worst), worst.opened
    if candidate.is_realised:  # its sides are known, so nothing need be compiled
        values = candidate.values(merges=True)
        evidence = Evidence(method="proof", evaluations=0, iterates=candidate.iterates)
        result = computed(
            with_fields(opened.claim, **values), request, *worst.estimate.sides, evidence
        )
        return with_evidence(with_instance(result, opened, values), certificate=certificate)
    some = as_written(opened.ordinary(opened.stated or 2))
    result = judged_at(
        opened, {name: getattr(some, name) for name in opened.setting.values}, request
    )
    result = dataclasses.replace(result, verdict=Verdict.holds, notes=(), looseness=None)
    return with_evidence(result, certificate=certificate)


def _exactly(result: Result, worst: Estimated, found: list[Estimated]) -> Result:
    """With the looseness of the worst case, if the class and the dimension attain that."""
    ratio, is_refuted = worst.estimate.ratio, result.verdict == Verdict.refuted
    if ratio is not None and (ratio > 1 or not is_refuted) and _candidate(worst).is_realised:
        has_room = ratio > 0 and (is_refuted or result.relation != "=")
        looseness = max(1 / ratio, 0 if is_refuted else 1) if has_room else None
        result = dataclasses.replace(result, looseness=looseness and float(looseness))
    points = tuple(x.point for x in found) if worst.opened.pinned else ()
    method = "proof" if result.proved else "estimation"
    return with_evidence(result, method=method, points=points, evaluations=len(found))
