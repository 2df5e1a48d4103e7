"""How the needed factor changes with one field, at the worst values of the others."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._statement import Plain
from ._estimates import Estimate, columns_of
from ._growth import Growth, far_end, growth
from ._power_law import Fit, Points, fit_power_law
from ._variants import Row


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Trend(Fit):
    """A `Fit` whose `means` are the largest needed factor at each of the field's `values`."""

    values: Points


class Measured(NamedTuple):
    row: Row
    factor: Estimate


Line = dict[float, Measured]  # by the value of one field, in rising order


class End(NamedTuple):
    """What the needed factor does towards one end of a field's values."""

    side: str  # "large" or "small"
    growth: Growth
    is_steep: bool  # like a power, also with the other fields held fixed
    support: Trend | None  # a fit whose interval shows the rise
    is_local: bool  # whether that fit is of the far end alone

    @property
    def grows(self) -> bool:
        return self.is_steep and self.growth.is_steady and self.support is not None


def worst_by_value(field: str, points: Sequence[Measured]) -> Line:
    """For the values and factors that log-log axes can show."""
    by_factor = sorted(points, key=lambda point: point.factor.value)
    worst = {
        float(value): point  # pyright: ignore[reportArgumentType]
        for point in by_factor
        if _is_size(value := point.row.point[field]) and _is_size(point.factor.value)
    }
    return dict(sorted(worst.items()))


def trend(worst: Line, confidence: float) -> Trend:
    values = np.array(list(worst))
    columns = values, *columns_of(point.factor for point in worst.values())

    def fit(part: slice) -> Fit:
        x, factors, errors, counts = (column[part] for column in columns)
        return fit_power_law(x, factors, errors, counts, confidence)

    # A bend widens the interval as if it were noise, and with few values by far too much. The
    # exponent is a weighted mean of the slopes between neighbours, so it lies among them.
    whole = fit(slice(None))
    steps = np.array([fit(slice(i, i + 2)).interval for i in range(len(values) - 1)])
    low, high = np.clip(whole.interval, steps.min(), steps.max()).tolist()
    fields: dict[str, Any] = vars(whole) | {"interval": (low, high)}
    return Trend(**fields, values=values)


def ends(field: str, points: Sequence[Measured], confidence: float) -> list[End]:
    """An int can only grow. A float may also shrink, but not where that takes q towards 1."""
    worst, found = worst_by_value(field, points), []
    is_int = all(isinstance(point.row.point[field], int) for point in worst.values())
    lines = _lines_along(field, points) or [worst]
    for side, sign in (("large", 1),) if is_int else (("large", 1), ("small", -1)):
        line = _leading(lines, sign)
        promises = [_promise(point) for point in line.values()][::sign]
        if is_int or promises[-1] <= promises[0]:
            overall = _growth(worst, sign)
            # Where a hypothesis such as d ≤ n cuts the grid, growth in d would pass for growth
            # in n. So it must also show with the other fields held fixed.
            is_steep = overall.is_power and _growth(line, sign).is_steep
            support = _support(worst, sign, confidence)
            is_local = support is not None and len(support.values) < len(worst)
            found.append(End(side, overall, is_steep, support, is_local))
    return found


def _support(worst: Line, sign: int, confidence: float) -> Trend | None:
    """The fit of all the values, or else of the far end: a factor may fall before it grows."""
    values = np.array(list(worst))
    far = {value: worst[value] for value in np.sort(values[far_end(values**sign)])}
    # Two values lie on a line whatever they are, so their interval knows only the noise.
    fits = (trend(line, confidence) for line in (worst, far) if len(line) > 2)
    return next((fit for fit in fits if min(sign * limit for limit in fit.interval) > 0), None)


def notes_on_growth(found: Mapping[str, list[End]], trends: Mapping[str, Trend]) -> list[str]:
    towards = collections.defaultdict(list)  # the ends of which each remark is true
    for field in found:
        for end in found[field]:
            if remark := _remark(field, end):
                towards[remark].append(f"{end.side} {field}")
    notes = [f"Towards {' and '.join(at)} the needed factor {says}" for says, at in towards.items()]
    if short := [field for field, fit in trends.items() if len(fit.values) == 2]:
        names = " or ".join(short)
        notes.append(f"Two values of {names} cannot tell a power from a rise that levels off.")
    return notes


def _remark(field: str, end: End) -> str | None:
    if end.grows:
        power = end.growth.slope if end.side == "large" else -end.growth.slope
        return f"keeps growing, like {field}^{power:.2f}{_extent(field, end)}: no constant will do."
    if end.growth.is_turning_up:
        return "turns upwards at the end of the grid. Extend the grid that way."
    if end.is_steep:
        return "rises, but this grid cannot tell a power from a jump. Add values, further that way."
    if end.growth.is_creeping:
        return (
            "still rises, but slowly or ever more slowly, as with a lower-order term or a missing "
            "logarithm. A wider grid may need a larger constant."
        )
    if end.growth.is_steep and not end.growth.rises:
        return "may grow, but noise hides it. Widen the grid, or take more draws."
    return None


def _extent(field: str, end: End) -> str:
    """The interval behind a growth that the printed exponent, of all the values, does not show."""
    if end.support is None or not end.is_local:
        return ""
    (low, high), values = end.support.interval, end.support.values
    return f" (interval [{low:.2f}, {high:.2f}] for {field} from {values[0]:g} to {values[-1]:g})"


def _growth(line: Line, sign: int) -> Growth:
    factors, errors, _ = columns_of(point.factor for point in line.values())
    return growth(np.array(list(line)) ** sign, factors, errors)


def _lines_along(field: str, points: Sequence[Measured]) -> list[Line]:
    """The sets of two or more points that differ in this field alone."""
    groups = collections.defaultdict(list)
    for point in points:
        groups[tuple(v for name, v in point.row.point.items() if name != field)].append(point)
    lines = (worst_by_value(field, group) for group in groups.values())
    return [line for line in lines if len(line) > 1]


def _leading(lines: list[Line], sign: int) -> Line:
    """The line that goes furthest towards one end, and needs the most there."""
    return max(lines, key=lambda line: max((sign * x, p.factor.value) for x, p in line.items()))


def _promise(point: Measured) -> float:
    assert point.row.result is not None
    return point.row.result.bound.failure_probability


def _is_size(value: Plain) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 < value < np.inf
