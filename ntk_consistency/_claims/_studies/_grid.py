"""Every combination of the values that `over` names."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._support import as_count, as_number
from .._hunt import Choices, Span, axes_of, labels_of
from .._statement import Claim, as_written, field_kinds
from ._variants import GridPoint

_POINTS_IN_A_RANGE = 7
_MOST_POINTS = 10_000


class Grid:
    """The last field varies fastest. With `geometric`, so do the steps in each positive range."""

    def __init__(self, claim: Claim, over: Any, *, geometric: bool = False) -> None:
        axes = axes_of(claim, over)
        values = {axis.name: _values(axis, geometric) for axis in axes}
        sizes = [len(column) for column in values.values()]
        if math.prod(sizes) > _MOST_POINTS:
            raise ValueError(
                f"The grid has {math.prod(sizes):,} points, but the limit is {_MOST_POINTS:,}. "
                "Give each field fewer values, or search a large space with falsify."
            )
        kinds = field_kinds(type(as_written(claim)))
        self.values = {
            name: [_as_kind(name, value, kinds.get(name)) for value in column]
            for name, column in values.items()
        }
        self.labels = {name: labels_of(column) for name, column in self.values.items()}
        self.points = [
            GridPoint(dict(zip(values, chosen, strict=True)), dict(zip(values, shown, strict=True)))
            for chosen, shown in zip(
                itertools.product(*self.values.values()),
                itertools.product(*self.labels.values()),
                strict=True,
            )
        ]


def _values(axis: Any, geometric: bool) -> Sequence[Any]:
    if isinstance(axis, Choices):
        return axis.values
    if not isinstance(axis, Span):
        raise ValueError(
            f"A grid needs a list or an ntk.Range for {axis.name}, but got a set. To take its "
            f"worst point at each point of the grid, give the claim {axis.name}=ntk.every(...)."
        )
    if geometric and axis.low > 0:
        axis = dataclasses.replace(axis, log=True)
    return sorted({axis.value(at) for at in np.linspace(0, 1, _POINTS_IN_A_RANGE)})


def _as_kind(name: str, value: Any, kind: type | None) -> Any:
    """A value of the wrong type is a mistake in `over`, and no finding about the claim."""
    if value is None or kind is None or (kind is int and isinstance(value, bool)):
        return value
    if kind is int:
        return as_count(f"Each value of {name}", value, least=-math.inf)
    return as_number(f"Each value of {name}", value, finite=False)
