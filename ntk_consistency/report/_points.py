"""The plot of the parameters that `falsify` tried."""

import numpy as np
from matplotlib.axes import Axes

from .._claims import Plain, Result
from ._axes import FAINT, PROMISED, is_drawable
from ._grid import along

_MOST_FIELDS = 3


def varied_fields(result: Result) -> list[str]:
    points = result.evidence.points
    values = {
        f: {p.parameters[f] for p in points} for f in (points[0].parameters if points else ())
    }
    instance = result.evidence.instance or {}
    is_plain = {
        field: isinstance(instance.get(field), Plain) for field in values
    }  # or it has no axis
    varied = [field for field in values if len(values[field]) > 1 and is_plain[field]]
    return sorted(varied, key=lambda field: -len(values[field]))[:_MOST_FIELDS]


def draw_points(axes: Axes, result: Result, field: str) -> None:
    points = result.evidence.points
    x = along(axes, field, [point.parameters[field] for point in points])
    nearness = np.array([point.nearness for point in points], float)
    nearness = np.where(is_drawable(nearness), nearness, np.nan)
    is_chosen = np.array(
        [point.parameters.items() <= result.parameters.items() for point in points]
    )
    axes.plot(x, nearness, ".", color=FAINT, label="tried")
    chosen = {"color": PROMISED, "markerfacecolor": "none", "markersize": 7}
    axes.plot(x[is_chosen], nearness[is_chosen], "o", label="judged", **chosen)  # pyright: ignore
    axes.axhline(0, color="black", linewidth=0.8)
    if np.any(np.abs(nearness) > 20):
        axes.set_yscale("symlog", linthresh=1)
    axes.set_ylabel("nearness")
