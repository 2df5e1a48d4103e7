"""The ledger of a proof: where its slack is lost."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._statement import parameter_text, plain
from ._table import Table, on_one_line


@dataclasses.dataclass(frozen=True, kw_only=True)
class Line:
    """One step, with the sizes of its two terms.

    The lines of one chain are measured at one place, so their slacks add up to the chain's, and
    their factors multiply to its factor.

    Attributes:
        name: The step's name.
        chain: The key of its chain in the dict; empty for a single chain.
        relation: "≤", "≥" or "=".
        before: The term to its left; NaN if the chain's condition was never met.
        after: The term to its right.
        place: Where they were measured, in words.
    """

    name: str
    chain: str
    relation: str
    before: float
    after: float
    place: str

    @property
    def slack(self) -> float:
        """What the step gives away. It is negative if the step fails at this place."""
        return self.before - self.after if self.relation == "≥" else self.after - self.before

    @property
    def factor(self) -> float | None:
        """The greater term over the lesser, as the step claims; `None` unless both are positive."""
        if not (0 < self.before < math.inf and 0 < self.after < math.inf):
            return None
        return self.before / self.after if self.relation == "≥" else self.after / self.before


def step_label(number: int, name: str) -> str:
    return name if name == f"step {number}" else f"step {number} ({on_one_line(name)})"


def at_text(values: Mapping[str, Any]) -> str:
    """Names an instance by its numbers. Arrays and laws are too long for that."""
    shown = {
        k: plain(x) for k, x in values.items() if isinstance(x, int | float | str | np.generic)
    }
    return f", at {parameter_text(shown)}" if shown else ""


def table_of(lines: Sequence[Line], steps: Sequence[tuple[str, float | None]]) -> Table:
    """From the verdict and the looseness of each step. Each longer chain of a dict is headed."""
    columns = "", "step", "verdict", "looseness", "left", "", "right", "slack", "factor"
    rows, chain = [], ""
    for number, (line, step) in enumerate(zip(lines, steps, strict=True), start=1):
        if line.chain not in (chain, line.name):
            rows.append(("", f"{line.chain}:", *[""] * (len(columns) - 2)))
        chain = line.chain
        before, after, slack = (
            None if x != x else x for x in (line.before, line.after, line.slack)
        )
        rows.append((number, line.name, *step, before, line.relation, after, slack, line.factor))
    return Table(columns, tuple(rows), 0)


def without_terms(table: Table) -> Table:
    left, slack = table.columns.index("left"), table.columns.index("slack")
    columns, *rows = (row[:left] + row[slack:] for row in (table.columns, *table.rows))
    return Table(tuple(map(str, columns)), tuple(rows), 0)
