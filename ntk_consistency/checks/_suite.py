"""Choosing the instances that the command line runs."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..data import Empirical, Task
from ._cases import Case
from ._catalogue import ALIASES, CASES
from ._proof import Proof
from ._statement import Inapplicable, Statement


class Skipped(NamedTuple):
    name: str
    label: str
    reason: str


def _matches(wanted: str, name: str) -> bool:
    """By prefix, in any case, with or without "Lemma" and dots. A number must match whole."""
    wanted = re.sub(r"\((\d)\)", r"part\1", wanted.lower())
    wanted, name = re.sub(r"[\s._-]", "", wanted), name.lower()
    pattern = re.escape(wanted) + r"(?!\d)" * wanted[-1:].isdigit()
    return bool(
        wanted and re.match(f"(lemma|theorem|corollary|proposition|equation)?{pattern}", name)
    )


def select(names: Sequence[str], *, among: Sequence[Any] = CASES) -> list[Any]:
    """Those of the cases, hunts or proofs whose statement is named; all of them if none is."""
    classes = {type(case.claim).__name__: type(case.claim) for case in CASES} | ALIASES
    classes |= {
        type(x.claim).__name__: x.claim.proves[0] for x in among if isinstance(x.claim, Proof)
    }
    chosen = set() if names else set(classes.values())
    for wanted in names:
        found = {cls for name, cls in classes.items() if _matches(wanted, name)}
        if not found:
            raise ValueError(f"No statement is named {wanted!r}. Choose from {', '.join(classes)}.")
        chosen |= found
    return [case for case in among if chosen.intersection(_statements_of(case.claim))]


def _statements_of(claim: Any) -> tuple[type, ...]:
    return getattr(claim, "proves", (type(claim),))


def on_task(cases: Sequence[Case], task: Task) -> tuple[list[Case], list[Skipped]]:
    """The same cases on the task's training set, and the reason for each that cannot use it."""
    population = Empirical(task.x_train, task.y_train)
    moved, skipped = [], []
    for case in cases:
        assert isinstance(case.claim, Statement)
        try:
            moved.append(case._replace(claim=case.claim._on_data(population)))
        except Inapplicable as reason:
            skipped.append(Skipped(type(case.claim).__name__, case.label, str(reason)))
    return moved, skipped
