"""From the findings of the methods to one verdict."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from .._program import Program
from ._evidence import Evidence, Verdict
from ._finding import Finding

# From the weakest. A counterexample that was examined is stronger than all.
_STRENGTHS = ("draws", "mean", "search", "splitting", "exact")


def _strength(finding: Finding) -> tuple[bool, int]:
    has_counterexample = finding.verdict == Verdict.refuted and finding.witness is not None
    return has_counterexample, _STRENGTHS.index(finding.evidence.method)


def decide(program: Program, findings: Sequence[Finding]) -> Finding:
    """The findings as one. The strongest that has a verdict decides, if anything was promised."""
    bound, q = program.bound, program.bound.failure_probability
    decisive = max((finding for finding in findings if finding.verdict is not None), key=_strength)
    verdict, advice = decisive.verdict, decisive.advice
    if unmet := [text for text, met in bound.hypotheses.items() if not met]:
        verdict, advice = Verdict.hypothesis_unmet, (f"Unmet: {'; '.join(unmet)}.",)
    elif q >= 1 and verdict != Verdict.hypothesis_unmet:
        verdict, advice = (
            Verdict.inconclusive,
            (f"Nothing is promised, as q = {q:.3g} ≥ 1. Lower δ.",),
        )
    elif program.doubt and decisive.evidence.method != "exact":
        verdict, advice = Verdict.inconclusive, (program.doubt,)

    parts = [finding.evidence for finding in findings]
    details = {field.name: _latest(parts, field.name) for field in dataclasses.fields(Evidence)}
    details["method"] = decisive.evidence.method
    details["evaluations"] = sum(part.evaluations for part in parts)
    if verdict == Verdict.refuted:  # of the violation that refutes, and of no other
        details["confirmed"] = decisive.evidence.confirmed

    measured = [finding.looseness for finding in findings if finding.looseness is not None]
    return Finding(
        evidence=Evidence(**details),
        verdict=verdict,
        notes=(*(note for finding in findings for note in finding.notes), *advice),
        # At q = 0 each method sees some of the same cases. Otherwise a later one sees further.
        looseness=min(measured, default=None) if q == 0 else _latest(findings, "looseness"),
        failure_interval=_latest(findings, "failure_interval"),
        witness=_latest(findings, "witness"),
        sample=_latest(findings, "sample"),
    )


def _latest(records: Sequence[Any], name: str) -> Any:
    values = (getattr(record, name) for record in reversed(records))
    return next((value for value in values if value is not None), None)
