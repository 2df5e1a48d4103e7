"""A try at proving an elementary claim, and what it does to the claim's result."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from ... import _signs
from ..._interpreter import misunderstanding
from ..._symbolic import UnreadableError
from .._cautions import has_a_mistake, on_tightening
from .._certificate import Certificate, joined
from .._methods import Request, Verdict, usual_size
from .._program import key_words, program_of
from .._result import Result, with_evidence
from .._run import run
from .._simplest import Choice, Prober, confirmed
from .._statement import Claim, parameter_text, tightenings, with_fields
from ._elementary import Reading, readings_of

_FOUND = "The prover came upon it, where the search had found nothing."
_DISTANCES = np.append(0, np.geomspace(1e-3, 1e-9, 95))  # relative


class Attempt:
    """Callers enter `claim_settings`.

    Attributes:
        certificate: If it was proved.
        obstacle: Otherwise, what stood in the way.
    """

    def __init__(self, claim: Claim, request: Request) -> None:
        self._claim, self._request = claim, request
        self.certificate, self.obstacle, self._suspects = None, "", []
        is_hard = request.proving == "hard"
        try:
            if misunderstanding():
                raise UnreadableError("this version of JAX is not understood")
            readings = readings_of(
                claim, _signs.THOROUGH_READING if is_hard else _signs.BRIEF_READING
            )
            work = (_signs.THOROUGH if is_hard else _signs.BRIEF) * request.share
            self.certificate = self._proved(readings, work)
        except UnreadableError as error:
            self.obstacle = str(error)

    def _proved(self, settings: Iterable[Reading], work: float) -> Certificate:
        """Each is traced only once those before it are proved, and gets less work than they."""
        arguments, readings = {}, []
        for reading in settings:
            readings.append(reading)
            setting = parameter_text(reading.labels)
            attempt = _signs.prove(reading.problem, work=int(work / len(readings) ** 0.5))
            if attempt.argument is None:
                self._suspects = [(reading, point) for point in attempt.suspects]
                raise UnreadableError(f"at {setting}, " * bool(setting) + attempt.obstacle)
            arguments[setting] = attempt.argument
        if len(arguments) < max(len(readings), 1):
            raise UnreadableError("its settings cannot be told apart, or meet no hypothesis")
        return Certificate(
            domain=tuple(dict.fromkeys(text for x in readings for text in x.problem.domain)),
            readings={key: text for x in readings for key, text in x.problem.readings.items()},
            arguments=arguments,
        )

    def applied_to(self, result: Result) -> Result:
        """That of the draws and the search."""
        if has_a_mistake(result.notes):
            return result
        if self.certificate is not None:
            return _proved(result, self.certificate)
        if result.verdict not in (Verdict.holds, Verdict.inconclusive):
            return result
        for reading, point in self._suspects if result.bound._is_sure else ():
            if (refuted := self._refuted_at(reading, point, result)) is not None:
                return refuted
        wider = "on the prover's domain, which may be the wider, " * bool(self._suspects)
        return with_evidence(result, obstacle=wider + self.obstacle)

    def _refuted_at(
        self, reading: Reading, point: Mapping[str, np.ndarray], before: Result
    ) -> Result | None:
        if (values := reading.values_at(point)) is None:
            return None
        try:
            claim = with_fields(self._claim, **values)
        except ValueError:  # it is no instance
            return None
        result = (
            run(claim, dataclasses.replace(self._request, is_quantified=bool(values)))
            if values
            else before
        )
        if not result.bound._is_sure:  # each instance makes its own promise
            return None
        if result.verdict in (Verdict.holds, Verdict.inconclusive):
            result = _at_samples(
                claim, [*point.values()][len(jax.tree.leaves(reading.unknowns)) :], result
            )
        if result.verdict != Verdict.refuted:
            return None
        instance = {**values, **reading.labels} if values else None
        kept = {name: getattr(before.evidence, name) for name in ("quantified", "points")}
        evidence = dataclasses.replace(result.evidence, **kept, instance=instance)
        return dataclasses.replace(
            result, evidence=evidence, notes=(_FOUND, *result.notes * bool(values))
        )


def _at_samples(claim: Claim, samples: Sequence[np.ndarray], result: Result) -> Result:
    """Refuted, if these are values of the samplers, in order, at which it is violated."""
    program = program_of(claim)
    calls = program.chooser.calls if program.chooser else {}
    shapes = [(call.shape.shape, call.is_free) for call in calls.values()]
    if not samples or shapes != [(x.shape, True) for x in samples]:
        return result
    values = {k: x.astype(calls[k].shape.dtype) for k, x in zip(calls, samples, strict=True)}
    choice = Choice(values, key_words(result.seed, np.array([0]))[0])
    rng = np.random.default_rng(result.seed)
    prober = Prober(program, choice, rng)
    # The point may be on the border of those that fail, so its neighbours are tried after it.
    point, is_real = prober.layout.point, ~prober.layout.is_whole
    steps = _DISTANCES[:, None] * rng.standard_normal((len(_DISTANCES), len(point)))
    points = point + is_real * steps * np.where(point == 0, 1, point)
    if not (fails := prober(points) > 0).any():  # as at a tie, which has the probability 0
        return result
    choice = prober.choice_at(points[fails.argmax()])
    if (witness := confirmed(program, choice, usual=usual_size(result), is_sure=True)) is None:
        return result
    evidence = dataclasses.replace(result.evidence, method="search", confirmed=True)
    changes: dict[str, Any] = {
        "witness": witness,
        "evidence": evidence,
        "looseness": None,
        "notes": (),
    }
    return dataclasses.replace(result, verdict=Verdict.refuted, **changes)


def _proved(result: Result, certificate: Certificate) -> Result:
    """What the search could not tell no longer matters."""
    assert result.claim is not None
    if result.verdict == Verdict.hypothesis_unmet or result.bound.failure_probability >= 1:
        return result
    if result.verdict == Verdict.refuted:
        note = (
            "It was both proved and refuted, so it turns on how a constant is read, or one of the "
            "two is at fault. Write its constants as exact fractions, and please report it."
        )
        return dataclasses.replace(
            result, verdict=Verdict.inconclusive, notes=(note, *result.notes)
        )
    return dataclasses.replace(
        result,
        verdict=Verdict.holds,
        notes=(*result.bound.notes, *on_tightening(tightenings(result.claim))),
        looseness=result.looseness and max(result.looseness, 1.0),
        failure_interval=(0.0, 0.0),
        evidence=dataclasses.replace(
            result.evidence, method="proof", certificate=certificate, obstacle=None
        ),
    )


def by_its_steps(conclusion: Result, steps: Sequence[Result]) -> Result:
    """A chain's conclusion, given steps that are proved and have no condition of their own."""
    own: dict[str, Any] = {step.name: step.evidence.certificate for step in steps}
    return _proved(
        conclusion,
        Certificate(
            domain=tuple(dict.fromkeys(text for x in own.values() for text in x.domain)),
            readings={key: text for x in own.values() for key, text in x.readings.items()},
            arguments=joined({name: x.arguments for name, x in own.items()}),
        ),
    )
