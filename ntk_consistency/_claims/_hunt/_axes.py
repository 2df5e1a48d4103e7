"""The fields that vary, each as some axes of the unit cube."""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Bool, Float

from ..._interpreter import compiled
from ...sets import Choice, Open, Set
from .._program import AT_ONCE
from .._statement import (
    Claim,
    Plain,
    Range,
    as_values,
    as_written,
    field_kinds,
    plain,
    require_field,
)


@dataclasses.dataclass(frozen=True)
class Choices:
    name: str
    is_static: bool  # whether a new value is a new compilation
    values: tuple[Any, ...]
    width: ClassVar[int] = 1

    @property
    def landmarks(self) -> tuple[float, ...]:
        """The positions that a search must try."""
        return tuple((np.arange(len(self.values)) + 0.5) / len(self.values))

    def identity(self, position: float) -> int:
        """Hashable, and equal for positions that give the same value."""
        return min(int(position * len(self.values)), len(self.values) - 1)

    def value(self, position: float) -> Any:
        return self.values[self.identity(position)]


class Whole(Choices):
    """Functions or vectors, which no cube holds as yet. Its one choice is the set itself."""


@dataclasses.dataclass(frozen=True)
class Span:
    name: str
    is_static: bool
    low: float
    high: float
    log: bool
    whole: bool
    width: ClassVar[int] = 1

    @property
    def landmarks(self) -> tuple[float, ...]:
        return (0.0, 1.0)

    def identity(self, position: float) -> float:
        return self.value(position)

    def value(self, position: float) -> float:
        if not 0 < position < 1:
            return self.low if position <= 0 else self.high
        if self.log:
            value = math.exp((1 - position) * math.log(self.low) + position * math.log(self.high))
        else:
            value = (1 - position) * self.low + position * self.high
        # Few digits, so that a counterexample can be copied from the screen.
        step = value if self.log else self.high - self.low
        short = round(value, 4 - math.floor(math.log10(min(step, self.high - self.low) or 1)))
        return min(max(round(value) if self.whole else float(short), self.low), self.high)


@dataclasses.dataclass(frozen=True)
class Points:
    """A set. The cube is projected onto its region."""

    name: str
    set: Set
    kind: type | None  # `float`, if the field is
    is_static: ClassVar[bool] = False

    @functools.cached_property
    def width(self) -> int:
        return self.set._region().size


def points_of(axes: Sequence[Points], blocks: Float[np.ndarray, "count width"]) -> list[Any]:
    """The point of each set, in NumPy's arrays. The sets differ only in their numbers."""
    if len(axes) > AT_ONCE:
        return points_of(axes[:AT_ONCE], blocks[:AT_ONCE]) + points_of(
            axes[AT_ONCE:], blocks[AT_ONCE:]
        )
    rows, sets, is_shared = _stacked(axes)
    blocks = blocks[rows][:, np.arange(axes[0].width) % blocks.shape[1]]
    leaves, structure = jax.tree.flatten(compiled(_points, runs="briefly")(sets, blocks, is_shared))
    columns = [*map(np.asarray, leaves)]
    points = [
        jax.tree.unflatten(structure, [x[row, ...] for x in columns]) for row in range(len(axes))
    ]
    if axes[0].kind is float:
        return [*map(float, points)]
    rest = getattr(axes[0].set, "_rest", None)  # all but the arrays of a model
    return [eqx.combine(point, rest) for point in points] if jax.tree.leaves(rest) else points


def are_members(axes: Sequence[Points], points: Sequence[Any]) -> Bool[np.ndarray, " count"]:
    """For at most `AT_ONCE` points, each of its own set."""
    rows, sets, is_shared = _stacked(axes)
    stack = jax.tree.map(lambda *arrays: np.stack(arrays)[rows], *points)
    return np.asarray(compiled(_contain, runs="briefly")(sets, stack, is_shared))[: len(axes)]


def _stacked(axes: Sequence[Points]) -> tuple[np.ndarray, Set, bool]:
    """The rows that fill a batch, and their sets as one; or the one set that they share."""
    rows, is_shared = np.resize(np.arange(len(axes)), AT_ONCE), all(x is axes[0] for x in axes)
    sets = [
        jax.tree.map(lambda x: np.float64(x) if type(x) is float else x, x.set)
        for x in axes[: 1 if is_shared else None]
    ]
    if is_shared:
        return rows, sets[0], True
    stack = jax.tree.map(lambda *xs: np.stack(xs)[rows] if eqx.is_array(xs[0]) else xs[0], *sets)
    return rows, stack, False


def _contain(sets: Set, points: Any, is_shared: bool) -> Array:
    in_axes = None if is_shared else eqx.if_array(0), 0
    return eqx.filter_vmap(lambda one, point: one._contains(point), in_axes=in_axes)(sets, points)


def _points(sets: Set, blocks: Array, is_shared: bool) -> Any:
    def point(one: Set, block: Array) -> Any:
        return eqx.filter(one._point(one._region().project(2 * block - 1)), eqx.is_array)

    return eqx.filter_vmap(point, in_axes=(None if is_shared else eqx.if_array(0), 0))(sets, blocks)


Axis = Choices | Span | Points


def axes_of(claim: Claim, over: Any) -> list[Axis]:
    if not isinstance(over, Mapping) or not over:
        raise ValueError(
            f"over must map at least one field to its values, but is {over!r}. "
            'Write over={"n": [10, 100]} or over={"delta": ntk.Range(1e-4, 0.1, log=True)}.'
        )
    for name in over:
        require_field(claim, name)
    return [axis_of(claim, name, as_values(f"over[{name!r}]", over[name])) for name in over]


def axis_of(claim: Claim, name: str, values: Any) -> Axis:
    """From what `as_values` gave."""
    claim = as_written(claim)
    kind = field_kinds(type(claim)).get(name)
    if isinstance(values, Range):
        return _span(name, values, kind, getattr(claim, name))
    if isinstance(values, Choice) and kind is not None and not values.shape:
        values = tuple(values.values.tolist())
    if isinstance(values, tuple):
        return Choices(name, kind is not float, values)
    members = jax.tree.leaves(getattr(values, "sets", values), is_leaf=lambda x: isinstance(x, Set))
    if any(isinstance(x, Open) and not x._is_complete for x in members):
        if kind is not None:
            raise ValueError(
                f"{name} is annotated as a number, but its values are functions or vectors. "
                "Annotate it as Callable, or as jax.Array."
            )
        return Whole(name, True, (values,))
    if kind is int:
        raise ValueError(f"{name} is an int, and a set holds real numbers. Give it an ntk.Range.")
    if kind is float and (values._region().size > 1 or getattr(values, "shape", ())):
        raise ValueError(
            f"{name} is annotated as a float, but the points of its {type(values).__name__} are "
            "not numbers. Annotate it as jax.Array, or as ntk.sets.Law."
        )
    return Points(name, values, kind)


def labels_of(values: Sequence[Any]) -> tuple[Plain, ...]:
    """Numbered where descriptions alone, such as those of two lambdas, would be the same."""
    labels = tuple(map(plain, values))
    if len(set(labels)) == len(labels):
        return labels
    return tuple(
        label if isinstance(value, Plain) else f"{label} #{place}"
        for place, (value, label) in enumerate(zip(values, labels, strict=True), start=1)
    )


def _span(name: str, interval: Range, kind: type | None, current: Any) -> Span:
    number = kind or type(current)
    if number not in (int, float):
        raise ValueError(
            f"A Range needs an int or float field, but {name} is {current!r}. "
            f"Annotate it so, or list its choices instead: over={{{name!r}: [...]}}."
        )
    low, high = float(interval.low), float(interval.high)
    if number is int:
        low, high = math.ceil(interval.low), math.floor(interval.high)
        if low > high:
            raise ValueError(f"{name} is an int, but {interval} holds no whole number. Widen it.")
    return Span(name, kind is not float, low, high, interval.log, number is int)
