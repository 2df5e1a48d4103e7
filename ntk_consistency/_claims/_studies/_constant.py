"""`fit_constant`: the least C that a grid needs, and whether any C can do."""

import collections
import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from jax.sharding import Mesh
from jaxtyping import Float

from ..._support import as_number
from .._display import COLOURS, card
from .._methods import Verdict
from .._program import derived_seed
from .._result import Result
from .._statement import Claim, Range, parameter_text
from .._table import Table, Tabular, html_table
from ._effort import measure_level
from ._estimates import UNKNOWN
from ._grid import Grid
from ._needed import factor_limits, needed_factor, why_unmeasured
from ._power_law import Points
from ._sweep import Sweep, Sweeper, gaps
from ._trend import Measured, Trend, ends, notes_on_growth, trend, worst_by_value


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ConstantFit(Tabular):
    """The factor C that makes lhs ≤ C·rhs true over a grid.

    Attributes:
        least: The largest of the factors that the points need.
        interval: A confidence interval for it. It says nothing of points off the grid.
        exponents: For each field with positive values, how the needed factor scales.
        grows: The fields in which it keeps growing as a power, so that no constant will do.
        needed: For each row of `sweep`, the factor that it needs; NaN if it was left out.
        limits: For each row, the confidence interval of that factor.
        sweep: The verdicts at C = 1, and the draws behind the figures.
    """

    name: str
    least: float
    interval: tuple[float, float]
    confidence: float
    exponents: Mapping[str, Trend]
    grows: tuple[str, ...]
    needed: Points
    limits: Float[np.ndarray, "points 2"]
    sweep: Sweep
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n  ".join(self._lines())

    def _repr_html_(self) -> str:
        heading, *details = self._lines()
        is_hopeless = self.grows or self.least == math.inf
        colour = COLOURS[Verdict.refuted if is_hopeless else Verdict.holds]
        summary = card(heading, self.sweep.statement, details, colour=colour)
        return summary + html_table(self._short_table())

    def _lines(self) -> list[str]:
        level, (low, high) = f"{100 * self.confidence:g}% interval", self.interval
        outcome = f"grows with {', '.join(self.grows)}" if self.grows else f"is {self.least:.4g}"
        worst = parameter_text(self.sweep.rows[np.nanargmax(self.needed)].point)
        return [
            f"{self.sweep._heading()}: the least constant {outcome}",
            f"this grid needs {self.least:.4g}, {level} [{low:.4g}, {high:.4g}], at {worst}",
            *(
                f"{field}: exponent {fit.exponent:z.3f}, {level} "
                f"[{fit.interval[0]:z.3f}, {fit.interval[1]:z.3f}]"
                for field, fit in self.exponents.items()
            ),
            *self.notes,
        ]

    def _table(self) -> Table:
        figures = []
        for row, needed, limits in zip(self.sweep.rows, self.needed, self.limits, strict=True):
            numbers = [None if math.isnan(x) else float(x) for x in (needed, *limits)]
            figures.append(
                dict(zip(("needed", "low", "high"), numbers, strict=True))
                | {
                    "draws": None if row.result is None else row.result.draws,
                    "note": row.error if row.result is None else why_unmeasured(row.result),
                }
            )
        return Table.of([row.point for row in self.sweep.rows], figures)

    def _short_table(self) -> Table:
        return self._table().only(("needed", "low", "high"))


class _PreciseSweeper(Sweeper):
    def _grid(self, over: Any) -> Grid:
        return Grid(self.claim, over, geometric=True)

    def _measure(self, claim: Claim, place: int) -> Result:
        seed = derived_seed(self.request.seed, 4, place)  # so that the errors are independent
        request = dataclasses.replace(self.request, seed=seed)
        return measure_level(claim, request, lambda r: needed_factor(r).noise)


class ConstantFitter:
    """As `Sweeper`, for `fit_constant`."""

    def __init__(
        self, claim: Claim, over: Any, *, confidence: float = 0.95, **options: Any
    ) -> None:
        self.confidence = as_number("confidence", confidence, above=0, below=1)
        self._sweeper = _PreciseSweeper(claim, over, **options)

    def __len__(self) -> int:
        return len(self._sweeper)

    def run(self, progress: bool = False) -> ConstantFit:
        return _fit(self._sweeper.run(progress), self.confidence)

    def finished(self) -> ConstantFit:
        return _fit(self._sweeper.finished(), self.confidence)


def fit_constant(
    claim: Claim,
    *,
    over: Mapping[str, Range | Iterable[Any]],
    seed: int = 0,
    draws: int | None = None,
    alpha: float = 1e-3,
    confidence: float = 0.95,
    method: str = "auto",
    batch_size: int | None = None,
    mesh: Mesh | None = None,
    progress: bool = True,
) -> ConstantFit:
    """For "there is a C": the least factor on the right side that every point of a grid needs.

    A point needs the (1 − q)-quantile of lhs/rhs: the maximum at q = 0, and the ratio of the
    means for a bound in expectation. Ctrl-C returns the fit of the points that are finished.

    Args:
        claim: The lemma, stated with C = 1.
        over: For each field to vary, a sequence of values, or a `Range`, which gives seven in
            geometric steps. To tell growth, give three or more that span a factor of 16 or more.
        seed: Each point has its own seed, derived from this one.
        draws: At each point. By default enough to know its factor within 1%, if that is cheap.
        confidence: The level of the intervals.
        alpha: The level of the verdict at each point.
        method: As in `verify`.
        batch_size: As in `verify`.
        mesh: As in `verify`.
        progress: Whether to show a bar on standard error.
    """
    options = {"draws": draws, "alpha": alpha, "method": method, "batch_size": batch_size}
    fitter = ConstantFitter(claim, over, confidence=confidence, seed=seed, mesh=mesh, **options)
    return fitter.run(progress)


def _fit(sweep: Sweep, confidence: float) -> ConstantFit:
    factors = [UNKNOWN if row.result is None else needed_factor(row.result) for row in sweep.rows]
    points = [
        Measured(row, factor)
        for row, factor in zip(sweep.rows, factors, strict=True)
        if not math.isnan(factor.value)
    ]
    if not points:
        raise ValueError(
            f"No point of {sweep.name} could be measured, so change `over` or the claim. "
            + " ".join(_left_out(sweep))
        )
    # Any lower limit may be the largest, but of the upper ones only the worst point's counts.
    tail = (1 - confidence) / 2
    lowest, highest = np.nanmax(_limits(sweep, tail / len(points), tail), axis=0)

    profiles = {field: worst_by_value(field, points) for field in sweep.over}
    exponents = {f: trend(worst, confidence) for f, worst in profiles.items() if len(worst) > 1}
    found = {field: ends(field, points, confidence) for field in exponents}
    return ConstantFit(
        name=sweep.name,
        least=max(point.factor.value for point in points),
        interval=(float(lowest), float(highest)),
        confidence=confidence,
        exponents=exponents,
        grows=tuple(field for field in found if any(end.grows for end in found[field])),
        needed=np.array([factor.value for factor in factors]),
        limits=_limits(sweep, tail, tail),
        sweep=sweep,
        notes=(
            *notes_on_growth(found, exponents),
            *_about_limits(points, highest),
            *_left_out(sweep),
        ),
    )


def _limits(sweep: Sweep, low_level: float, high_level: float) -> Float[np.ndarray, "points 2"]:
    unknown = (math.nan, math.nan)
    return np.array(
        [
            unknown if row.result is None else factor_limits(row.result, low_level, high_level)
            for row in sweep.rows
        ]
    )


def _about_limits(points: list[Measured], highest: float) -> list[str]:
    results = [point.row.result for point in points if point.row.result is not None]
    notes = [*dict.fromkeys(note for result in results for note in result.bound.notes)]
    if any(point.factor.value == math.inf for point in points):
        return [*notes, "The right side is 0 where the left is positive, so no constant will do."]
    if any(result.bound.in_expectation for result in results):
        notes.append("The intervals rest on the central limit theorem.")
    if highest == math.inf:
        notes.append(f"The constant has no upper limit, as {_why_no_upper_limit(results)}.")
    return notes


def _why_no_upper_limit(results: list[Result]) -> str:
    if any(result.witness.lhs_upper is not None for result in results):
        return "it is fitted to lhs, and not to lhs_upper"
    if any(result.undecided for result in results):
        return "some draws were NaN or overflowed"
    if any(result.bound.in_expectation for result in results):
        return (
            "some entry's variance is absent, or comes from a few draws; a support would give one"
        )
    if any(result.bound.failure_probability == 0 for result in results):
        return "draws and searches may miss the worst case"
    return "that takes about 4/q draws at each point"


def _left_out(sweep: Sweep) -> list[str]:
    reasons = collections.Counter(filter(None, map(why_unmeasured, sweep.results)))
    planned = math.prod(map(len, sweep.over.values()))
    return [
        *(f"Left out: {count} of the points, where {why}." for why, count in reasons.items()),
        *gaps(sweep.rows, planned),
    ]
