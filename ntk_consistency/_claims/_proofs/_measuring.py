"""The sizes of a chain's terms, at the place that sets its looseness."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from .._hunt import Place
from .._ledger import Line, at_text
from .._methods import Request, allowed_failures, entry_name
from .._program import OneStep, Program, Proof, program_of
from .._result import Result
from .._statement import Part, Role, checked_bound, for_host, tightenings


class _Level(NamedTuple):
    """How the two ends of a chain are compared."""

    in_expectation: bool
    failure_probability: float
    is_falling: bool


def lines_of(
    proof: Proof, chain: str, steps: Sequence[Result], at: Place, request: Request
) -> list[Line]:
    """For the steps of one chain."""
    claim = at.claim.claim if isinstance(at.claim, OneStep) else at.claim
    host, terms = for_host(claim), Part(Role.terms, chain)
    lemma, sizes, place = checked_bound(host), {}, "nothing, as a hypothesis is unmet"
    outlines, promises = proof.read(host, lemma)
    own = [x for x in outlines if x.role == Role.step and outlines[x].chain == chain]
    if terms in outlines and all(lemma.hypotheses.values()):
        is_mean = any(outlines[part].in_expectation for part in own)
        q = sum(promise[0] for part, promise in promises().items() if part in own)
        if not chain:
            is_mean, q = lemma.in_expectation, lemma.failure_probability
        level = _Level(is_mean, q, outlines[terms].relation == "≥")
        program = program_of(
            OneStep(host, proof, terms), batch_size=request.batch_size, mesh=request.mesh
        )
        values, place = _measured(program, at.seed, at.draws, level)
        sizes = {part.name: values[n : n + 2] for n, part in enumerate(own)}
        place += at_text(at.values) + ", before tightening" * bool(tightenings(host))
    return [
        Line(
            name=step.name,
            chain=chain,
            relation=outlines.get(Part(Role.step, step.name), step).relation,
            before=float((pair := sizes.get(step.name, (np.nan, np.nan)))[0]),
            after=float(pair[1]),
            place=place,
        )
        for step in steps
    ]


@np.errstate(all="ignore")
def _measured(
    program: Program, seed: int, draws: int, level: _Level
) -> tuple[Float[np.ndarray, " terms"], str]:
    draws = 1 if program.claim.traced and program.ignores_key else draws
    shape = program.inequality(seed, 0).lhs.shape[1:]
    if level.in_expectation:
        sums = counts = np.zeros(())
        for terms, given in _batches(program, seed, draws):
            sums, counts = sums + np.where(given, terms, 0).sum(axis=0), counts + given.sum(axis=0)
        (values,), (entry,) = _tightest((sums / counts)[None], (counts > 0)[None], level)
        place = f"the means of {draws:,} draws"
    else:
        found = [_tightest(*batch, level) for batch in _batches(program, seed, draws)]
        rows, entries = map(np.concatenate, zip(*found, strict=True))
        order = np.lexsort(_closeness(rows.T, level)[::-1])
        measured = np.count_nonzero(np.isfinite(_closeness(rows.T, level)[1]))
        dropped = allowed_failures(level.failure_probability, draws) * (measured > 0)
        index = order[min(dropped, max(measured - 1, 0))]
        values, entry = rows[index], entries[index]
        place = f"draw {index}, " + (
            f"the tightest of {draws:,} but for the {dropped:,} that may fail"
            if dropped
            else f"the tightest of {draws:,}"
        )
    if np.isnan(values).all():
        return values, "nothing, as the chain's condition was never met"
    place = place if draws > 1 else "its one computation"
    return values, place + (f", {entry_name(int(entry), shape)}" if np.prod(shape) > 1 else "")


def _batches(
    program: Program, seed: int, draws: int
) -> Iterator[
    tuple[Float[np.ndarray, "draws terms entries"], Bool[np.ndarray, "draws terms entries"]]
]:
    for batch in program.batches(seed):
        assert batch.sides is not None
        terms, given = batch.sides.lhs[:draws], batch.sides.given[:draws]
        shape = (*terms.shape[:2], -1)
        yield terms.reshape(shape), np.broadcast_to(given, terms.shape).reshape(shape)
        if (draws := draws - len(terms)) <= 0:
            return


def _closeness(
    terms: Float[np.ndarray, "terms ..."], level: _Level
) -> tuple[np.ndarray, np.ndarray]:
    """The factor between the ends where they have one, and their slack. Less is tighter."""
    lesser, greater = (terms[-1], terms[0]) if level.is_falling else (terms[0], terms[-1])
    factor, slack = np.where(lesser > 0, greater / lesser, np.inf), greater - lesser
    factor = np.where((lesser <= 0) & (slack < 0), -np.inf, factor)
    return np.where(np.isnan(factor), np.inf, factor), np.where(np.isnan(slack), np.inf, slack)


def _tightest(
    terms: Float[np.ndarray, "draws terms entries"], given: np.ndarray, level: _Level
) -> tuple[Float[np.ndarray, "draws terms"], np.ndarray]:
    """For each draw, the terms of its tightest entry, and that entry."""
    terms = np.where(given, terms, np.nan)
    entries = np.lexsort(_closeness(terms.swapaxes(0, 1), level)[::-1])[:, 0]
    return terms[np.arange(len(terms)), :, entries], entries
