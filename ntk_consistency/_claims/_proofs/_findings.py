"""What a referee would say of a proof, in sentences."""

import math
from collections.abc import Iterator

from .._ledger import Line, step_label
from .._methods import Verdict
from .._result import Result

_WORTH_SAYING = 1.05  # a factor

_LEMMA = {
    Verdict.holds: "the lemma survives",
    Verdict.refuted: "so is the lemma",
    Verdict.inconclusive: "the lemma was not refuted",
    Verdict.hypothesis_unmet: "the lemma was not tested",
}


def findings_on(result: Result) -> Iterator[str]:
    numbered, conclusion = [*enumerate(result.steps, start=1)], result.conclusion
    if result.verdict == Verdict.hypothesis_unmet:
        yield from result.steps[0].notes
        return
    false = [step_label(n, step.name) for n, step in numbered if step.verdict == Verdict.refuted]
    if false:
        lemma = "" if conclusion is None else f", and {_LEMMA[conclusion.verdict]}"
        yield _sentence(f"{_listed(false)} {'is' if len(false) == 1 else 'are'} false{lemma}.")
    elif conclusion is not None and conclusion.verdict == Verdict.refuted:
        yield (
            "The lemma is false, though no step was refuted. A step may promise less than the "
            "Bound does: only a mean, a probability, or a condition that no step is charged for."
        )
    for n, step in numbered:
        if step.verdict == Verdict.inconclusive and step.relation == "=" and step.evidence.means:
            yield _sentence(
                f"{step_label(n, step.name)} equates two means, which draws can show only to be "
                "close. Give it an atol or rtol that they can reach."
            )
    if (union := result.union_bound) is not None and union.verdict == Verdict.refuted:
        digits = 4 if f"{union.lhs[0]:.4g}" != f"{union.rhs[0]:.4g}" else 15
        yield (
            f"The union bound fails: the steps' failure probabilities add up to "
            f"{union.lhs[0]:.{digits}g}, but the Bound promises {union.rhs[0]:.{digits}g}."
        )
    if conclusion is not None and conclusion.verdict != Verdict.refuted:
        yield from _where_slack_is_lost(result.ledger)


def _where_slack_is_lost(lines: tuple[Line, ...]) -> Iterator[str]:
    factors, slacks = [line.factor or math.nan for line in lines], [line.slack for line in lines]
    has_factors = all(map(math.isfinite, factors))
    losses = factors if has_factors else slacks
    if len(lines) < 2 or not all(map(math.isfinite, losses)):
        return
    most = losses.index(max(losses))
    label = step_label(most + 1, lines[most].name)
    if has_factors and factors[most] > _WORTH_SAYING:
        yield _sentence(
            f"{label} loses the most: a factor of {factors[most]:.3g}, where the whole chain "
            f"loses {math.prod(factors):.4g}."
        )
    elif not has_factors and slacks[most] > 0:
        yield _sentence(
            f"{label} loses the most: {slacks[most]:.3g}, where the whole chain loses "
            f"{sum(slacks):.3g}."
        )


def _listed(items: list[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]
