"""Checking what floats say of the draws, on as many of them as can be afforded."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from jaxtyping import Float, Int

from .._budgets import AUDITING, AUDITING_ONE, CONFIRMING, ESCALATING, EXAMINING
from .._program import Instance, Program
from .._statement import SATISFIED, UNDECIDED, VIOLATED, severity_of, summary_of, worst_of
from ._binomial import failure_interval
from ._evidence import witness_of
from ._ruling import (
    Ruling,
    Standing,
    is_far_beyond_rounding,
    narrow_note,
    notes_on_a_violation,
    ruling_on,
    usual_size,
)
from ._sample import Sample, allowed_failures, least_after

_FEWEST, _MOST_IN_FLOATS, _MOST = 3, 16, 200  # violated draws that are examined
_MOST_AUDITED, _MOST_ESCALATED = 64, 20_000  # other draws, of each kind
_LOOKED_THROUGH = 100_000  # for draws that differ
_LEVEL = 1e-4  # of the limit on how many of the unexamined draws floats are wrong about

Indices = Int[np.ndarray, " n"]


class Audit:
    """A sample whose statuses are put right. Draws that stay in doubt count as undecided."""

    def __init__(self, program: Program, sample: Sample, seed: int, share: float = 1.0) -> None:
        self._share = share  # of the work on draws that are not violated
        self._program, self._plain, self._seed = program, sample, seed
        self._usual, self._status = usual_size(sample), sample.status.copy()
        self._found: dict[int, Ruling] = {}
        self._violation: tuple[int, Instance] | None = None  # the first that stood

    def of_violations(self) -> None:
        """Examine some, and let the others go the way of those of their size."""
        q, indices = (
            self._program.bound.failure_probability,
            np.flatnonzero(self._plain.status == VIOLATED),
        )
        if not len(indices):
            return
        lhs, rhs = self._plain.lhs[indices], self._plain.rhs[indices]
        with np.errstate(all="ignore"):
            excess, severity = lhs - rhs, severity_of(lhs, rhs)
        places, found, spent = _candidates(excess, severity, q), {}, 0.0
        for place, ruling in zip(places, self._rulings(indices[places], CONFIRMING), strict=False):
            found[place], spent = ruling, spent + ruling.decision.work
            is_spent = spent > EXAMINING or (not spent and len(found) >= _MOST_IN_FLOATS)
            all_stand = all(each.is_violated for each in found.values())
            if (q == 0 and ruling.is_violated) or (
                len(found) >= _FEWEST and (all_stand or is_spent)
            ):
                break
        is_plain = is_far_beyond_rounding(self._program, lhs, rhs, self._usual)
        self._status[indices] = _statuses(found, excess, is_plain)

    def of_the_others(self, is_enough: Callable[[int], bool]) -> None:
        """Audit a few of each kind, and more if floats were wrong, until enough are violated."""
        plain = self._plain
        is_lost = (plain.status == UNDECIDED) & ~(np.isfinite(plain.lhs) & np.isfinite(plain.rhs))
        kinds = [is_lost, (plain.status == SATISFIED) & plain.is_frail]
        if self._program.exact_work <= AUDITING_ONE:
            kinds.append((plain.status == SATISFIED) & ~plain.is_frail)
        for kind in filter(np.any, kinds):
            first = int(kind.argmax())
            early = first + np.flatnonzero(kind[first : first + _LOOKED_THROUGH])
            if not self._has_enough(is_enough) and self._disagrees(early):
                self._escalate(np.flatnonzero(kind), is_enough)

    def _has_enough(self, is_enough: Callable[[int], bool]) -> bool:
        return self._violation is not None and is_enough(int(np.sum(self._status == VIOLATED)))

    def _disagrees(self, indices: Indices) -> bool:
        spent, in_floats = 0.0, int(self._plain.status[indices[0]])
        chosen = _telling(self._plain, indices)
        work = (
            AUDITING_ONE
            if in_floats == SATISFIED and not self._plain.is_frail[indices[0]]
            else CONFIRMING
        )
        for ruling in self._rulings(chosen, work):
            spent += ruling.decision.work or AUDITING / 2
            if ruling.status(in_floats) != in_floats:
                return True
            if spent >= AUDITING * self._share:
                break
        return False

    def _escalate(self, indices: Indices, is_enough: Callable[[int], bool]) -> None:
        """The earliest draws are a random sample, which limits the share of the rest."""
        spent, count, in_floats = 0.0, 0, self._plain.status[indices[0]]
        is_always = self._program.bound.failure_probability == 0
        if is_always and self._has_enough(is_enough):
            return
        for ruling in self._rulings(indices[:_MOST_ESCALATED], CONFIRMING):
            spent, count = spent + (ruling.decision.work or ESCALATING / _MOST), count + 1
            may_stop = ruling.is_violated and (is_always or spent > EXAMINING)
            if spent > ESCALATING or (may_stop and self._has_enough(is_enough)):
                break
        if in_floats == SATISFIED and not (is_always and self._violation):
            wrong = int(np.count_nonzero(self._status[indices[:count]] != SATISFIED))
            rest = np.setdiff1d(indices[count:], list(self._found))
            share = failure_interval(count, wrong, wrong, _LEVEL)[1]
            self._status[rest[: math.ceil(share * len(rest))]] = UNDECIDED

    def _rulings(self, indices: Sequence[int] | Indices, work: float) -> Iterator[Ruling]:
        instances = self._program.instances(self._seed, [*indices])
        for index, instance in zip(map(int, indices), instances, strict=True):
            if index not in self._found:
                self._found[index] = self._ruling(index, instance, work)
            ruling = self._found[index]
            self._status[index] = ruling.status(self._plain.status[index])
            if ruling.is_violated and self._violation is None:
                self._violation = index, instance
            yield ruling

    def _ruling(self, index: int, instance: Instance, work: float) -> Ruling:
        program, plain = self._program, self._plain
        ruling = ruling_on(program, instance, self._usual, work=work)
        is_other = summary_of(instance.drawn).status != plain.status[index] == VIOLATED
        if (
            is_other and program.uses_other_generator
        ):  # the draw is gone, and only its sides are left
            is_plain = is_far_beyond_rounding(
                program, plain.lhs[index], plain.rhs[index], self._usual
            )
            return ruling._replace(standing=Standing.plain if is_plain else Standing.noisy)
        if is_other and not ruling.is_violated:  # a mesh is compiled apart, so `for_all` may differ
            is_kept = ruling.standing == Standing.satisfied and not program.rests_on_search
            return ruling if is_kept else ruling._replace(standing=Standing.noisy)
        return ruling

    @property
    def confirmed(self) -> bool | None:
        if Standing.confirmed in {ruling.standing for ruling in self._found.values()}:
            return True
        tried = {x.standing for at, x in self._found.items() if self._plain.status[at] == VIOLATED}
        return False if tried == {Standing.satisfied} else None

    @np.errstate(all="ignore")
    def sample(self) -> Sample:
        plain, status, q = self._plain, self._status, self._program.bound.failure_probability
        sample, worst = plain, plain.witness.index
        if len(changed := np.flatnonzero(status != plain.status)):
            lhs, rhs = plain.lhs.copy(), plain.rhs.copy()
            ratios = np.where((lhs > 0) & (lhs < np.inf), rhs / lhs, np.nan)
            # Sides that differ by rounding alone are equal, unless they are nothing but rounding.
            ratios[changed] = np.where(ratios[changed] > 0.99, 1.0, np.nan)
            newly_given = 0
            for index in set(changed.tolist()) & self._found.keys():
                decision = self._found[index].decision
                if plain.status[index] != VIOLATED and decision.entry is not None:
                    newly_given += bool(np.isnan(lhs[index]) and plain.status[index] == SATISFIED)
                    lhs[index], rhs[index] = (
                        decision.lhs[decision.entry],
                        decision.rhs[decision.entry],
                    )
                    ratios[index] = rhs[index] / lhs[index] if lhs[index] > 0 else np.nan
            lost = int(np.count_nonzero((status == UNDECIDED) & (plain.status == UNDECIDED)))
            sample = dataclasses.replace(
                plain,
                status=status.copy(),
                lhs=lhs,
                rhs=rhs,
                given=plain.given + newly_given,
                has_nan=min(plain.has_nan, lost),
                overflowed=min(plain.overflowed, lost),
                looseness=least_after(ratios[~np.isnan(ratios)], allowed_failures(q, plain.draws)),
            )
            worst = worst_of(status, np.where(np.isnan(lhs), -np.inf, severity_of(lhs, rhs)))
        if self._violation is not None and (q == 0 or len(changed)):
            worst = self._violation[0]
        if worst == plain.witness.index or self._program.uses_other_generator:
            return sample
        assert worst is not None
        return dataclasses.replace(
            sample, witness=witness_of(self._program.inequality(self._seed, worst), worst)
        )

    def notes(self, *, refutes: bool) -> tuple[str, ...]:
        before, after, notes = self._plain.status, self._status, []
        dismissed = np.count_nonzero((before == VIOLATED) & (after == SATISFIED))
        if dismissed and not self._program.is_equality:
            tried = sum(before[at] == VIOLATED and after[at] == SATISFIED for at in self._found)
            notes.append(
                f"{dismissed} draws were violated only by rounding, and count as satisfied: "
                f"{tried} were evaluated again at high precision, and the rest are no larger."
            )
        if mended := np.count_nonzero((before == UNDECIDED) & (after == SATISFIED)):
            notes.append(
                f"On {mended} draws floats gave NaN or overflowed. They are satisfied in exact "
                "arithmetic."
            )
        doubtful = np.count_nonzero((before != UNDECIDED) & (after == UNDECIDED))
        reasons = collections.Counter(
            ruling.reason
            for at, ruling in self._found.items()
            if before[at] != UNDECIDED and ruling.reason
        )
        if doubtful and reasons:
            notes.append(
                f"{doubtful} draws count as undecided. In one, {reasons.most_common()[0][0]}."
            )
        elif doubtful and np.any((before == VIOLATED) & (after == UNDECIDED)):
            notes.append(
                f"{doubtful} draws were violated by no more than rounding or overflow may explain, "
                "and count as undecided. If that is all it is, give the Inequality an atol or a "
                "larger rtol."
            )
        elif doubtful:
            notes.append(
                f"Floats are wrong about some draws, and not all could be evaluated exactly, so "
                f"{doubtful} count as undecided."
            )
        if notes and self._program.narrow_source:
            notes.append(narrow_note(self._program))
        if refutes and self._violation is not None:
            index, instance = self._violation
            if self._program.bound.failure_probability == 0 or before[index] != VIOLATED:
                notes += notes_on_a_violation(self._found[index], instance.drawn)
        return tuple(notes)


@np.errstate(all="ignore")
def _telling(sample: Sample, indices: Indices) -> list[int]:
    """In turn the earliest draws, those with sides not yet seen, and the nearest to failing."""
    lhs, rhs = sample.lhs[indices], sample.rhs[indices]
    firsts = np.sort(np.unique(np.nan_to_num(lhs) + 1j * np.nan_to_num(rhs), return_index=True)[1])
    nearest = firsts[np.argsort(-np.where(np.isnan(lhs), -np.inf, severity_of(lhs, rhs))[firsts])]
    turns = itertools.zip_longest(firsts[:_MOST_AUDITED], nearest[:2], range(min(len(indices), 8)))
    places = dict.fromkeys(place for turn in turns for place in turn if place is not None)
    return [int(indices[place]) for place in places]


def _candidates(
    excess: Float[np.ndarray, " n"], severity: Float[np.ndarray, " n"], q: float
) -> list[int]:
    """At q = 0 one real violation refutes, so take in turn the largest by two measures, and the
    earliest, since large rounding errors can hide a small violation.

    Otherwise it is their number that refutes. So take the smallest, which are the likeliest to be
    rounding, and the largest, and then the earliest, which are a random sample.
    """
    if q == 0:
        by_size = (np.argsort(-size, kind="stable")[:_MOST] for size in (severity, excess))
        order = itertools.chain.from_iterable(zip(*by_size, range(_MOST), strict=False))
    else:
        ends = excess.argmin(), excess.argmax(), severity.argmin()
        order = itertools.chain(ends, range(min(_MOST, len(excess))))
    return list(dict.fromkeys(map(int, order)))[:_MOST]


def _statuses(
    found: dict[int, Ruling], excess: Float[np.ndarray, " n"], is_plain: np.ndarray
) -> Int[np.ndarray, " n"]:
    known = {place: ruling.status(VIOLATED) for place, ruling in found.items()}
    real, errors, doubts = (
        excess[[place for place in known if known[place] == status]]
        for status in (VIOLATED, SATISFIED, UNDECIDED)
    )
    is_like_real = (excess >= real.min(initial=np.inf)) & bool(len(real))
    if len(real) and not len(errors):
        is_like_real |= is_plain
    is_like_error = excess <= errors.max(initial=-np.inf)
    is_like_doubt = excess <= doubts.max(initial=-np.inf)
    # Where the kinds overlap, and between them, nothing is known.
    status = np.full(len(excess), UNDECIDED)
    status[is_like_real & ~is_like_error & ~is_like_doubt] = VIOLATED
    status[is_like_error & ~is_like_real] = SATISFIED
    status[list(known)] = list(known.values())
    return status
