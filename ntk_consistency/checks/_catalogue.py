"""The instances and hunts of all statements, in the order in which the command line runs them."""

import dataclasses

import equinox as eqx

from .._claims import Claim, Verdict
from . import (
    _corollary_23,
    _interpolation,
    _lemma_22,
    _lemma_a1,
    _lemma_a2,
    _lemma_a3,
    _lemma_a4,
    _lemma_a5,
    _lemma_a6,
    _lemma_a7,
    _lemma_a8,
    _lemma_a9,
    _lemma_a10,
    _lemma_a11,
    _lemma_a12,
    _theorem_a13,
)
from ._cases import Hunt
from ._statement import Statement

_FILES = (
    _lemma_a1,
    _lemma_a2,
    _lemma_a3,
    _lemma_a4,
    _lemma_a5,
    _lemma_a6,
    _lemma_a7,
    _lemma_a8,
    _lemma_a9,
    _lemma_a10,
    _lemma_a11,
    _lemma_a12,
    _lemma_22,
    _theorem_a13,
    _corollary_23,
    _interpolation,
)
ALIASES = {
    "Lemma21Part1": _lemma_a7.LemmaA7Part2,
    "Lemma21Part2": _lemma_a7.LemmaA7Part4,
    "Theorem11": _theorem_a13.TheoremA13,
}


def _with_repair(hunt: Hunt) -> tuple[Hunt, ...]:
    if not hasattr(hunt.claim, "repaired"):
        return (hunt,)
    repaired = dataclasses.replace(hunt.claim, repaired=True)
    label = ", ".join(filter(None, [hunt.label, "repaired"]))
    return hunt, hunt._replace(claim=repaired, label=label)


CASES = tuple(case for file in _FILES for case in file.CASES)
ALL = tuple(case.claim for case in CASES)
HUNTS = tuple(hunt for file in _FILES for printed in file.HUNTS for hunt in _with_repair(printed))


def expected(claim: Claim) -> Verdict:
    """The verdict documented for an instance in `ALL`. `verify` never consults it."""
    for case in CASES:
        if claim is case.claim or eqx.tree_equal(claim, case.claim):
            return case.expected
    raise ValueError(
        f"No verdict is documented for this {type(claim).__name__}, which is not in checks.ALL. "
        "Compute one with ntk.verify."
    )


def is_erratum(claim: Claim) -> bool:
    """Whether docs/errata.md lists this statement, as printed, as false."""
    return isinstance(claim, Statement) and claim._is_erratum
