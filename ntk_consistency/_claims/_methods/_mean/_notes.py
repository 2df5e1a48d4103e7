"""What a verdict on a mean rests on, and what would decide an open one."""

import math

import numpy as np

from ..._program import Program
from .._evidence import Verdict
from .._means import Means, entry_name
from .._ruling import narrow_note
from ._gaps import Gaps
from ._limits import is_regular

_SUPPORT = "If lhs − rhs has limits, pass them as support=(low, high)"
_CLEAR_GAP = 3  # standard errors


def notes_on(program: Program, gaps: Gaps, verdict: Verdict, was_probed: bool) -> tuple[str, ...]:
    notes, counts = (
        [*_about_the_guarantee(program, gaps, verdict, was_probed)],
        gaps.sums.below.draws,
    )
    if np.any((counts > 0) & (counts < gaps.draws)):
        notes.append(
            "The means are over the draws on which `given` was true: as few as "
            f"{counts[counts > 0].min():.0f} of {gaps.draws}."
        )
    if counts.any() and not counts.all():
        notes.append(
            f"In {np.count_nonzero(counts == 0)} of the {counts.size} entries `given` was never "
            "true, so the verdict says nothing of them."
        )
    if gaps.unknown.any():
        notes.append(
            f"{gaps.unknown.max()} draws gave NaN or overflowed. They are left out of the means "
            "that are shown, and the limits allow them any value."
        )
    if gaps.unbounded.any():
        notes.append(
            f"On {gaps.unbounded.max()} draws the right side is infinite. They count as just "
            "satisfied. Check for an overflow or a division by zero."
        )
    return tuple(notes)


def _about_the_guarantee(
    program: Program, gaps: Gaps, verdict: Verdict, was_probed: bool
) -> list[str]:
    ends = {Verdict.refuted: [gaps.low], Verdict.holds: [gaps.high]}.get(verdict)
    if all(map(math.isfinite, ends or [gaps.low, gaps.high])):
        return []
    rests = "alpha rests on the central limit theorem here, " + (
        "and on probes of the tail beyond the draws."
        if was_probed
        else "so a rare, large value can be missed."
    )
    if program.bound.support not in (None, (gaps.low, gaps.high)):
        return [f"{rests} Tightening moved the support by an unknown amount."]
    return [f"{rests} {_SUPPORT} to guarantee it."]


def about_method(method: str) -> tuple[str, ...]:
    if method in ("auto", "draws"):
        return ()
    return (f"No {method} was tried: single draws cannot refute a bound in expectation.",)


def advice_on(gaps: Gaps, means: Means, *, is_held_back: bool) -> str:
    """For the open entry that is nearest to failing."""
    entry, (_, _, below, above) = means.nearest, gaps.sums
    where = f" in {entry_name(entry, gaps.shape)}" if means.lhs.size > 1 else ""
    gap, error = below.mean[entry], below.error[entry]
    if not below.draws[entry]:
        return (
            f"`given` was never true{where}, so nothing is known of its mean. Take more draws, or "
            "sample so that it is true more often."
        )
    if is_held_back:
        return (
            f"Values of lhs − rhs{where} that are too rare for these draws may carry its mean. "
            f"{_SUPPORT}, or sample so that they are common, and weigh them."
        )
    if gaps.unknown[entry] or gaps.unbounded[entry]:
        return f"Draws that are not finite leave the mean{where} open. Keep both sides finite."
    if gap <= 0 and not above.mean[entry] <= gaps.rounding[entry]:
        return (
            f"The right side{where} lies between the means of lhs and lhs_upper. A narrower "
            "bracket would decide it."
        )

    is_above = gap > 0
    deciding, end = (below, gaps.low) if is_above else (above, gaps.high)
    if math.isinf(end) and not is_regular(deciding, gaps.rounding)[entry]:
        if deciding.deviation[entry] <= gaps.rounding[entry]:
            return (
                f"lhs − rhs{where} is the same on every draw, which cannot rule out a rare "
                f"exception. {_SUPPORT}. If it is not random, check it in a separate claim."
            )
        return (
            f"The variance of lhs − rhs{where} comes from a few draws, too few to trust a "
            f"standard error. {_SUPPORT}, or take more draws."
        )
    if abs(gap) <= _CLEAR_GAP * error + gaps.rounding[entry]:
        return (
            f"The two means{where} are too close for {gaps.draws} draws to tell apart: the bound "
            "may be sharp."
        )
    narrower = ", or a narrower support" if math.isfinite(end) else ""
    return f"More draws would decide it (pass draws=){narrower}."


def unprobed_advice(obstacle: str, verdict: Verdict) -> str:
    return (
        f"The draws alone say `{verdict}`, but a rare, large value could overturn that, and none "
        f'could be looked for. {obstacle} {_SUPPORT}, or pass method="draws" to trust the draws.'
    )


def rounding_advice(program: Program) -> tuple[str, ...]:
    advice = (
        "The mean of lhs is above that of rhs by no more than rounding may explain. If that is "
        "all it is, give the Inequality an atol or a larger rtol."
    )
    return (advice, narrow_note(program)) if program.narrow_source else (advice,)
