"""`sweep`: one claim at every point of a grid."""

import collections
import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from jax.sharding import Mesh

from .._display import COLOURS, card
from .._methods import Verdict
from .._result import Result
from .._run import request_of
from .._statement import (
    Claim,
    Plain,
    Range,
    call_text,
    for_host,
    name_of,
    parameter_text,
    parameters_of,
    plain,
    statement_of,
)
from .._table import Table, Tabular, html_table, text_lines
from .._verify import at_its_worst
from ._grid import Grid
from ._variants import Row, run_variants

_PRINTED = ("verdict", "looseness", "bound", "draws", "violations")
_MOST_ERRORS_SHOWN = 3


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Sweep(Tabular):
    """A claim's verdicts over a grid.

    Attributes:
        name: The claim's class name.
        statement: Its docstring.
        parameters: The fields that did not vary, as plain values.
        over: The values of each field that did.
        rows: For each finished point, its `.point`, and its `.result` or `.error`.
        interrupted: Whether Ctrl-C left some points without a row.
    """

    name: str
    statement: str
    parameters: Mapping[str, Plain]
    over: Mapping[str, tuple[Plain, ...]]
    rows: tuple[Row, ...]
    seed: int
    interrupted: bool
    notes: tuple[str, ...]

    @property
    def results(self) -> tuple[Result, ...]:
        """In the order of the rows, without those that raised an error."""
        return tuple(row.result for row in self.rows if row.result is not None)

    def __bool__(self) -> bool:
        raise TypeError("A Sweep is neither true nor false. Look at the verdicts of its results.")

    def __repr__(self) -> str:
        heading, *notes = self._lines()
        return "\n  ".join([heading, *text_lines(self._short_table()), *notes])

    def _repr_html_(self) -> str:
        heading, *notes = self._lines()
        found = {result.verdict for result in self.results}
        gravest = [Verdict.refuted, Verdict.inconclusive, Verdict.holds]
        verdict = next((v for v in gravest if v in found), Verdict.hypothesis_unmet)
        summary = card(heading, self.statement, notes, colour=COLOURS[verdict])
        return summary + html_table(self._short_table())

    def _lines(self) -> list[str]:
        counts = collections.Counter(_figures(row)["verdict"] for row in self.rows)
        tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        return [f"{self._heading()}: {tally}", *self.notes]

    def _heading(self) -> str:
        name = call_text(self.name, self.parameters).removesuffix("()")
        return f"{name} over {', '.join(self.over)}"

    def _table(self) -> Table:
        return Table.of([row.point for row in self.rows], [*map(_figures, self.rows)])

    def _short_table(self) -> Table:
        return self._table().only(_PRINTED)


def _figures(row: Row) -> dict[str, Plain]:
    names = "verdict looseness bound failure_probability draws violations method note"
    figures: dict[str, Plain] = dict.fromkeys(names.split())
    if (result := row.result) is None:
        return figures | {"verdict": "error", "note": row.error}
    figures |= {
        "verdict": result.verdict.value,
        "looseness": result.looseness,
        "bound": result.bound.value,
        "draws": result.draws,
        "method": result.evidence.method,
        "note": " ".join(result.notes) or None,
    }
    if result.bound.in_expectation:  # where single draws may well exceed the bound
        return figures
    q = result.bound.failure_probability
    return figures | {"failure_probability": q, "violations": result.violations}


class Sweeper:
    """A sweep whose input is checked before it runs, and whose rows another thread may read."""

    def __init__(
        self,
        claim: Claim,
        over: Any,
        *,
        batch_size: int | None = None,
        mesh: Mesh | None = None,
        **options: Any,
    ) -> None:
        self.claim, self._host = claim, for_host(claim)
        self.grid = self._grid(over)
        self.request = request_of(**options, batch_size=batch_size, mesh=mesh)
        self._rows: list[Row] = []

    def __len__(self) -> int:
        return len(self.grid.points)

    def run(self, progress: bool = False) -> Sweep:
        rows = run_variants(
            self.claim,
            self.grid.points,
            self._measure,
            label=f"sweeping {name_of(self.claim)}",
            progress=progress,
            keep_going=True,
        )
        try:
            for row in rows:
                self._rows.append(row)
        except KeyboardInterrupt:
            if not self._rows:
                raise
        return self.finished()

    def finished(self) -> Sweep:
        rows, fields = tuple(self._rows), parameters_of(self._host)
        return Sweep(
            name=name_of(self.claim),
            statement=statement_of(self.claim),
            parameters={k: plain(v) for k, v in fields.items() if k not in self.grid.values},
            over=self.grid.labels,
            rows=rows,
            seed=self.request.seed,
            interrupted=len(rows) < len(self),
            notes=(*gaps(rows, len(self)), *_about_verdicts(rows)),
        )

    def _grid(self, over: Any) -> Grid:
        return Grid(self.claim, over)

    def _measure(self, claim: Claim, place: int) -> Result:
        return at_its_worst(claim, self.request)


def sweep(
    claim: Claim,
    *,
    over: Mapping[str, Range | Iterable[Any]],
    seed: int = 0,
    draws: int | None = None,
    alpha: float = 1e-3,
    method: str = "auto",
    batch_size: int | None = None,
    mesh: Mesh | None = None,
    progress: bool = True,
) -> Sweep:
    """Verify a claim at every combination of the values in `over`.

    A point at which the claim raises an error is a row that says so. Ctrl-C returns the rows
    that are finished.

    Args:
        claim: What to check. Fields that `over` does not name keep their values.
        over: For each field to vary, a sequence of values, or a `Range`, which gives seven.
        seed: Of every point, so that `verify` with this seed repeats any row.
        draws: As in `verify`, at each point.
        alpha: The level of the verdict at each point.
        method: As in `verify`.
        batch_size: As in `verify`.
        mesh: As in `verify`.
        progress: Whether to show a bar on standard error.
    """
    options = {"draws": draws, "alpha": alpha, "method": method, "batch_size": batch_size}
    return Sweeper(claim, over, seed=seed, mesh=mesh, **options).run(progress)


def gaps(rows: tuple[Row, ...], planned: int) -> list[str]:
    """Notes on the points that have no result."""
    notes = [f"Interrupted after {len(rows)} of {planned} points."] if len(rows) < planned else []
    failed = [row for row in rows if row.error is not None]
    for row in failed[:_MOST_ERRORS_SHOWN]:
        notes.append(f"At {parameter_text(row.point)}: {str(row.error).splitlines()[0]}")
    if len(failed) > _MOST_ERRORS_SHOWN:
        notes.append(f"In all, {len(failed)} points raised an error. Each row has its own.")
    return notes


def _about_verdicts(rows: tuple[Row, ...]) -> list[str]:
    results = [row.result for row in rows if row.result is not None]
    notes = []
    unmet = [text for r in results for text, met in r.bound.hypotheses.items() if not met]
    if unmet:
        notes.append(f"Unmet at some points: {'; '.join(dict.fromkeys(unmet))}.")
    if vacuous := sum(result.vacuous for result in results):
        notes.append(f"The bound is vacuous at {vacuous} of the points.")
    by_chance = [r for r in results if r.bound.failure_probability or r.bound.in_expectation]
    if len(by_chance) > 1 and any(result.verdict == Verdict.refuted for result in by_chance):
        chance = min(len(by_chance) * by_chance[0].alpha, 1)
        notes.append(
            f"alpha applies to each point: a true claim is refuted at one of these "
            f"{len(by_chance)} with probability at most {chance:.2g}."
        )
    return [*notes, *shared_notes(results)]


def shared_notes(results: list[Result]) -> list[str]:
    """What every result says, such as a limit on what its verdict means."""
    first = results[0].notes if results else ()
    return [note for note in first if all(note in result.notes for result in results)]
