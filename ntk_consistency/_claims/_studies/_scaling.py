"""`scaling`: the exponent of each side of a claim in one of its parameters."""

import dataclasses
import math
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..._support import as_number
from .._display import COLOURS, card
from .._methods import Request, Verdict
from .._program import derived_seed
from .._result import Result
from .._run import request_of
from .._statement import Claim, Range, describe, for_host, name_of, with_fields
from ._effort import measure_level, measure_mean
from ._estimates import columns_of, is_within_reach
from ._grid import Grid
from ._power_law import Fit, Points, fit_power_law
from ._sides import means_of, quantiles_of
from ._variants import run_variants

_STATISTICS = {"mean": means_of, "quantile": quantiles_of}


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Scaling:
    """A fit of each side against `parameter`, with the `Result` at each of its `values`."""

    name: str
    parameter: str
    values: Points
    confidence: float
    lhs: Fit
    rhs: Fit
    results: tuple[Result, ...]
    notes: tuple[str, ...]
    statistic: str = "mean"

    def __repr__(self) -> str:
        return "\n  ".join(self._lines())

    def _repr_html_(self) -> str:
        heading, *details = self._lines()
        return card(heading, self.results[0].statement, details, colour=COLOURS[Verdict.holds])

    def _lines(self) -> list[str]:
        span = f"from {self.values.min():g} to {self.values.max():g}"
        by = ", by quantiles" if self.statistic == "quantile" else ""
        return [
            f"{self.name} for {self.parameter} {span}{by}",
            *(
                f"{side}: exponent {fit.exponent:z.3f}, {100 * self.confidence:g}% interval "
                f"[{fit.interval[0]:z.3f}, {fit.interval[1]:z.3f}]"
                for side, fit in (("lhs", self.lhs), ("rhs", self.rhs))
            ),
            *self.notes,
        ]


def scaling(
    claim: Claim,
    *,
    over: Mapping[str, Range | Iterable[float]],
    seed: int = 0,
    draws: int | None = None,
    alpha: float = 1e-3,
    confidence: float = 0.95,
    progress: bool = False,
    statistic: str = "mean",
) -> Scaling:
    """Fit a power law to each side, and warn if it does not follow one.

    Args:
        claim: What to measure. Of an array's entries, each draw gives the one nearest to failing;
            a bound in expectation gives the one whose mean is.
        over: One field, and its positive values. A `Range` gives seven, in geometric steps.
        seed: Each point has its own seed, derived from this one, so their errors are independent.
        draws: At each point. By default a first run tells how many are needed to know a mean
            within 1.5%, or a quantile within 1%, and they are taken if that is cheap.
        alpha: The level of the verdict at each point.
        confidence: The level of the exponents' intervals.
        progress: Whether to show a bar on standard error.
        statistic: "mean", or "quantile" for the level that fails with probability q. Only the
            latter can measure a rate in δ.
    """
    name = name_of(for_host(claim))
    request = request_of(seed=seed, draws=draws, alpha=alpha)
    confidence = as_number("confidence", confidence, above=0, below=1)
    if statistic not in tuple(_STATISTICS):
        raise ValueError(f'statistic must be "mean" or "quantile", but is {statistic!r}.')
    grid = Grid(claim, over, geometric=True)
    parameter, values = _parameter_values(claim, grid)

    def measure(varied: Claim, place: int) -> Result:
        own = dataclasses.replace(request, seed=derived_seed(request.seed, 3, place))
        return _measure(varied, own, statistic)

    rows = run_variants(
        claim, grid.points, measure, label=f"scaling {name}", progress=progress, keep_going=False
    )
    results = [row.result for row in rows if row.result is not None]
    x, fits = np.array(values, float), {}
    estimates = zip(*map(_STATISTICS[statistic], results), strict=True)
    for side, found in zip(("lhs", "rhs"), estimates, strict=True):
        levels, errors, counts = columns_of(found)
        fits[side] = fit_power_law(x, levels, errors, counts, confidence)

    problems = _problems(fits, parameter, statistic, results)
    caveats = _caveats(parameter, values, statistic, results)
    if statistic == "mean" and len({result.bound.failure_probability for result in results}) > 1:
        # A size such as n may well set q too, and still be a fair question about means.
        is_size = isinstance(values[0], int)
        (caveats if is_size else problems).append(
            f"The failure probability changes with {parameter}, and means say nothing of a rate "
            'in δ. To measure that, pass statistic="quantile".'
        )
    for problem in problems:
        warnings.warn(f"{name}: {problem}", stacklevel=2)
    return Scaling(
        name=name,
        parameter=parameter,
        values=x,
        confidence=confidence,
        **fits,
        results=tuple(results),
        notes=(*problems, *caveats),
        statistic=statistic,
    )


def _parameter_values(claim: Claim, grid: Grid) -> tuple[str, list[Any]]:
    (name, values), *others = grid.values.items()
    if others:
        raise ValueError(
            f"scaling varies one field, but over names {len(others) + 1}. "
            "Set the others in the claim itself."
        )
    if len({as_number(f"Each {name} of a power law", v, above=0) for v in values}) < 2:
        raise ValueError(
            f"An exponent needs at least two different values of {name}. "
            "Give three or more, so that the power law can be tested too."
        )
    for value in values:  # a bad value is refused before the others are run
        for_host(with_fields(claim, **{name: value}))
    return name, values


def _measure(claim: Claim, request: Request, statistic: str) -> Result:
    def noise(result: Result) -> float:
        return max(side.noise for side in _STATISTICS[statistic](result))

    if statistic == "quantile":
        return measure_level(claim, request, noise)
    return measure_mean(claim, dataclasses.replace(request, method="draws"), noise)


def _problems(
    fits: dict[str, Fit], parameter: str, statistic: str, results: list[Result]
) -> list[str]:
    is_beyond = statistic == "quantile" and any(
        not is_within_reach(r.bound.failure_probability, r.draws) for r in results
    )
    problems = []
    for side, fit in fits.items():
        if is_beyond and np.isnan(fit.means).any():
            problems.append(
                f"The draws do not reach the quantile of {side} at every {parameter}. That takes "
                "1/q draws or more, or splitting, which needs one side fixed and `draws` unset."
            )
        elif math.isnan(fit.exponent):
            problems.append(
                f"The {statistic} of {side} is not positive and finite at every {parameter}, so it "
                "follows no power law. State the claim about a size, such as an absolute value."
            )
        elif not fit.is_power_law:
            problems.append(
                f"The {statistic}s of {side} are not on a power law in {parameter}, so its "
                "exponent is only an average slope. Try a narrower range, or one further out."
            )
    return problems


def _caveats(
    parameter: str, values: list[float], statistic: str, results: list[Result]
) -> list[str]:
    notes = ["Two points cannot test a power law."] if len(values) == 2 else []
    for verdict in (Verdict.refuted, Verdict.hypothesis_unmet):
        at = [describe(v) for v, r in zip(values, results, strict=True) if r.verdict == verdict]
        if at:
            notes.append(f"The verdict is {verdict} at {parameter} = {', '.join(at)}.")
    if any(np.isnan([result.lhs, result.rhs]).any() for result in results):
        fate = "are left out of the means" if statistic == "mean" else "count as satisfied"
        notes.append(f"Draws that gave NaN, or whose `given` was false, {fate}.")
    return notes
