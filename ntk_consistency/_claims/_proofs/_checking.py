"""Every step of a proof through the same hunt and the same judge as a claim."""

import collections
import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ..._interpreter import keeping_programs
from ..._support import claim_settings, progress_bar
from .._budgets import LEAST_SHARE, SHARED
from .._classes import ClassHunt, hunt_in
from .._hunt import BUDGET, Board, Evolution, Hunt, Place, Space
from .._methods import Evidence, Request, Verdict
from .._program import DrawError, HasStepsError, OneStep, Proof
from .._proving import Attempt, by_its_steps, is_worth_proving, only_measuring, tried_first
from .._result import Result, leader_among
from .._run import run
from .._simplest import simplified, simplified_instance
from .._statement import (
    CONCLUSION,
    UNION_BOUND,
    Claim,
    Part,
    Role,
    as_written,
    checked_bound,
    every,
    for_host,
    name_of,
    quantified_fields,
    statement_of,
    tightenings,
    with_fields,
)
from ._findings import findings_on
from ._measuring import lines_of
from ._union import UnionBound, as_probabilities

_UNION = Part(Role.promise, UNION_BOUND)
_CONCLUSION = Part(Role.conclusion, CONCLUSION)


class Checking(NamedTuple):
    """How `verify` or `falsify` treats a claim, and so each step."""

    request: Request
    over: Any = None
    budget: int = BUDGET
    at_one_point: Callable[..., Result] = run
    concluded: Callable[[Result], Result] = lambda result: result

    def result(self, claim: Claim) -> Result:
        with claim_settings():
            try:
                return self.concluded(self._of_a_claim(claim))
            except HasStepsError as error:
                instance = error.claim
            with with_steps(instance) as proof:
                return _Steps(claim, proof, self).result()

    def is_hunt(self, claim: Claim) -> bool:
        return self.over is not None or bool(quantified_fields(claim))

    def _of_a_claim(self, claim: Claim) -> Result:
        space = Space(claim, self.over) if self.is_hunt(claim) else None
        request = dataclasses.replace(
            self.request, is_quantified=bool(space and space.is_quantified)
        )
        attempt, request = tried_first(claim, space, request)
        hunt = space and hunt_in(space, request, budget=self.budget)
        return self.judged(claim, hunt, request, attempt)

    def judged(
        self,
        claim: Claim,
        hunt: Hunt | ClassHunt | None,
        request: Request,
        attempt: Attempt | None = None,
    ) -> Result:
        """The search, then a prover, and last the shrinker."""
        if hunt is None:
            result = self.at_one_point(claim, request)
        else:
            result = hunt.result(request, simplified_instance)
        if (
            attempt is None
            and is_worth_proving(result, request)
            and not isinstance(hunt, ClassHunt)
        ):
            attempt = Attempt(claim, request)
        result = result if attempt is None else attempt.applied_to(result)
        if result.claim is not None:
            is_step = isinstance(claim, OneStep)
            claim = dataclasses.replace(claim, claim=result.claim) if is_step else result.claim
        if (obstacle := result.evidence.obstacle) and result.verdict != Verdict.refuted:
            result = dataclasses.replace(
                result, notes=(*result.notes, f"It is not proved: {obstacle}.")
            )
        return simplified(claim, result, request)


@contextlib.contextmanager
def with_steps(instance: Claim) -> Iterator[Proof]:
    """Callers enter `claim_settings`."""
    proof, host = Proof(), for_host(instance)
    try:
        with keeping_programs():
            proof.read(host, checked_bound(host))
            yield proof
    except DrawError as error:
        raise error.carried from error.carried.__cause__


def _part_named(name: str) -> Part:
    return _CONCLUSION if name == CONCLUSION else Part(Role.step, name)


def one_step(claim: Claim, proof: Proof, name: str) -> Claim:
    """The step, the conclusion or the union bound of that name, as a claim."""
    if name == UNION_BOUND:
        return UnionBound(claim, proof)
    if (part := _part_named(name)) not in proof.outlines:
        raise ValueError(
            f"{name_of(claim)} has no step named {name!r}. Pass the claim with the result's own "
            "parameters."
        )
    return OneStep(claim, proof, part)


def conclusion_of(claim: Claim, proof: Proof) -> Claim:
    if _CONCLUSION not in proof.outlines:
        raise ValueError(
            f"{name_of(claim)}.draw() returns a dict of steps, which has no two sides to measure. "
            "Return one chain, whose ends are measured, or one Inequality."
        )
    return one_step(claim, proof, CONCLUSION)


def _share(among: int) -> float:
    return min(1.0, max(SHARED / among, LEAST_SHARE))


class _Steps:
    def __init__(self, claim: Claim, proof: Proof, checking: Checking) -> None:
        self._claim, self._proof, self._checking = claim, proof, checking
        self._request = dataclasses.replace(checking.request, progress=False)
        self._hunts: dict[Part, Hunt | ClassHunt] = {}
        self._tried: dict[Part, tuple[Attempt | None, Request]] = {}

    def result(self) -> Result:
        """Another instance may have more steps, which then get their turn."""
        show, board, results = self._checking.request.progress, Board(), {}
        self._hunt_new(board, show=show)
        label = f"checking the steps of {name_of(self._claim)}"
        with progress_bar(label, len(self._parts()), show=show) as advance:
            while part := next((part for part in self._parts() if part not in results), None):
                self._hunt_new(board, show=False)
                results[part] = self._checking.concluded(self._judged(part, results))
                advance()
        return self._checking.concluded(self._whole({x: results[x] for x in self._parts()}))

    def _hunt_new(self, board: Board, *, show: bool) -> None:
        is_hunt = self._checking.is_hunt(self._claim)
        while is_hunt and (waiting := [part for part in self._parts() if part not in self._hunts]):
            label = f"searching the steps of {name_of(self._claim)}"
            with progress_bar(label, 2 * len(waiting), show=show) as advance:
                self._hunt(waiting, board, advance)

    def _parts(self) -> list[Part]:
        parts = [part for part in self._proof.outlines if part.role != Role.terms]
        return parts + [_UNION] * self._proof.is_charged

    def _request_for(self, part: Part) -> Request:
        """Only a rate or a mean can be refuted by chance, so those divide `alpha`."""
        outlines = [x for at, x in self._proof.outlines.items() if at.role != Role.terms]
        by_chance = sum(x.reads_key and (x.in_expectation or x.has_probability) for x in outlines)
        kinds = collections.Counter(outline.kind for outline in outlines)
        alike = 1 if part == _UNION else kinds[self._proof.outlines[part].kind]
        return dataclasses.replace(
            self._request,
            alpha=self._request.alpha / max(by_chance, 1),
            share=_share(alike),
            is_quantified=True,
            simplifies=self._request.simplifies and part != _UNION,
            proving=None if part == _UNION else self._request.proving,
        )

    def _follows(self, part: Part, is_proved: Callable[[Part], bool]) -> bool:
        """Whether it is a conclusion that the proofs of the steps prove."""
        steps = (x for x in self._proof.outlines if x.role == Role.step)
        is_transitive = self._proof.is_transitive and not tightenings(self._claim)
        return part == _CONCLUSION and is_transitive and all(map(is_proved, steps))

    def _prepared(self, part: Part, space: Space | None) -> tuple[Attempt | None, Request]:
        def is_proved(step: Part) -> bool:
            attempt = self._tried.get(step, [None])[0]
            return attempt is not None and attempt.certificate is not None

        if part not in self._tried:
            step, request = one_step(self._claim, self._proof, part.name), self._request_for(part)
            follows = self._follows(part, is_proved)
            self._tried[part] = (
                (None, only_measuring(request)) if follows else tried_first(step, space, request)
            )
        return self._tried[part]

    def _hunt(self, parts: Sequence[Part], board: Board, advance: Callable[[], None]) -> None:
        """All evolve before any is ranked, so each gains from what the others came upon."""
        over, budget, evolved = self._checking.over, self._checking.budget, {}
        for part in parts:
            space = Space(one_step(self._claim, self._proof, part.name), over)
            request = self._prepared(part, space)[1]
            if space.is_open:
                self._hunts[part] = ClassHunt(space, request, budget=budget)
            else:
                share = LEAST_SHARE / 2 if part == _UNION else _share(len(parts))
                whole = dataclasses.replace(self._request, effort=request.effort)
                evolution = Evolution(space, whole, budget=budget, share=share, board=board)
                evolved[part] = space, request, evolution
            advance()
        for part, (space, request, evolution) in evolved.items():
            hunt = Hunt(space, request, budget=budget, evolution=evolution)
            if hunt.nominee is None and (met := self._proof.first_met.get(part)) is not None:
                hunt = Hunt(_at_the_sizes_of(met, space), request, budget=budget)
            self._hunts[part] = hunt
            advance()

    def _judged(self, part: Part, earlier: dict[Part, Result]) -> Result:
        step, hunt = one_step(self._claim, self._proof, part.name), self._hunts.get(part)
        attempt, request = self._prepared(part, None)
        is_open = isinstance(hunt, ClassHunt)
        if not is_open and self._follows(part, lambda x: x in earlier and earlier[x].proved):
            result = self._checking.judged(step, hunt, dataclasses.replace(request, proving=None))
            return by_its_steps(result, [x for at, x in earlier.items() if at.role == Role.step])
        result = self._checking.judged(step, hunt, request, attempt)
        return as_probabilities(result) if part == _UNION else result

    def _place_of(self, result: Result) -> Place:
        hunt = self._hunts.get(_part_named(result.name))
        return Place.of(result) if hunt is None else hunt.tightest(result)

    def _whole(self, results: dict[Part, Result]) -> Result:
        steps = [result for part, result in results.items() if part.role == Role.step]
        conclusion, union = results.get(_CONCLUSION), results.get(_UNION)
        leader = leader_among(steps, conclusion, union)
        assert leader.claim is not None
        chains = collections.defaultdict(list)
        for step in steps:
            chains[self._proof.outlines[Part(Role.step, step.name)].chain].append(step)
        lines = {}
        for chain, own in chains.items():
            place = self._place_of(leader_among(own) if conclusion is None else conclusion)
            found = lines_of(self._proof, chain, own, place, self._request)
            lines |= {line.name: line for line in found}
        lemma = checked_bound(for_host(leader.claim))
        whole = dataclasses.replace(
            leader,
            verdict=_verdict([result.verdict for result in results.values()]),
            name=name_of(self._claim),
            statement=statement_of(self._claim),
            vacuous=lemma.failure_probability >= 1 if conclusion is None else conclusion.vacuous,
            looseness=None if conclusion is None else conclusion.looseness,
            bound=lemma,
            alpha=self._request.alpha,
            evidence=_evidence_of(leader, results),
            steps=tuple(steps),
            conclusion=conclusion,
            union_bound=union,
            ledger=tuple(lines[step.name] for step in steps),
            step_of=None,
            relation="≤",
        )
        return dataclasses.replace(whole, notes=(*findings_on(whole), *lemma.notes))


def _at_the_sizes_of(instance: Claim, space: Space) -> Space:
    """For a step that so few settings have that the search met none."""
    static = [field.axis.name for field in space.fields if field.axis.is_static]
    values = {name: every([getattr(as_written(instance), name)]) for name in static}
    over = {name: x for name, x in (space.over or {}).items() if name not in values}
    return Space(with_fields(space.claim, **values), over or None)


def _verdict(verdicts: Sequence[Verdict]) -> Verdict:
    if Verdict.refuted in verdicts:
        return Verdict.refuted
    return verdicts[0] if len(set(verdicts)) == 1 else Verdict.inconclusive


def _evidence_of(leader: Result, results: dict[Part, Result]) -> Evidence:
    """The leading step's. It has a certificate only if the whole is proved."""
    evaluations = sum(result.evidence.evaluations for result in results.values())
    evidence = dataclasses.replace(leader.evidence, evaluations=evaluations, obstacle=None)
    unproved = [x for part, x in results.items() if part != _UNION and not x.proved]
    if not (leader.proved and unproved):
        return evidence
    return dataclasses.replace(evidence, method=unproved[0].evidence.method, certificate=None)
