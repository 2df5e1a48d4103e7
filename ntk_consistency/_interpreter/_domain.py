"""The interpreter: the one loop over a jaxpr's equations."""

import abc
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from jax.extend.core import Jaxpr, JaxprEqn, Literal
from jaxtyping import PyTree

from ._structure import callee, live_equations, opened

Path = tuple[int, ...]  # the places of the equations and branches that lead to an equation


class Scope(NamedTuple):
    """Where an equation stands, and what passes by the loops and branches around it.

    Attributes:
        feeds: Values for the equations at some paths, with an axis for each `scan` on the way.
        notes: Values that equations leave, by any label. They come out with such axes too, are
            zeros if their branch was not taken, and are dropped in a `while` loop.
        flags: Truth values that equations leave. What comes out is whether any was true.
        callers: The calls, loops and branches around the equation, outermost first.
        trips: Where loops are unrolled, the trip of each `scan` around it.
    """

    feeds: Mapping[Path, PyTree]
    notes: dict[Any, PyTree]
    flags: list[Any]
    path: Path = ()
    callers: tuple[JaxprEqn, ...] = ()
    trips: tuple[int, ...] = ()

    @classmethod
    def outermost(cls, feeds: Mapping[Path, PyTree] | None = None) -> Self:
        return cls(feeds or {}, {}, [])

    def at(self, place: int) -> "Scope":
        return Scope(*self[:3], (*self.path, place), *self[4:])


class Step(NamedTuple):
    """An equation, the atoms that are read for it, and whatever its domain found out about it."""

    equation: JaxprEqn
    operands: Sequence[Any]
    detail: Any = None


class Domain(abc.ABC):
    """A kind of value. Subclass `Staged` or `Unrolled`, which run the loops and branches."""

    def __init__(self) -> None:
        self.plans: dict[Path, list[tuple[int, Step]]] = {}

    @abc.abstractmethod
    def apply(self, step: Step, operands: list[Any], scope: Scope) -> Sequence[Any]:
        """The outputs of an equation that is not opened."""

    def constant(self, atom: Any, value: Any) -> Any:
        """A literal, or an array that the jaxpr is closed over, as a value of this kind."""
        return value

    def opens(self, step: Step, operands: list[Any], scope: Scope) -> bool:
        """Whether to follow this call, loop or branch inside, and not `apply` it whole."""
        return True

    def shortcuts(self, jaxpr: Jaxpr, scope: Scope) -> Mapping[int, Step]:
        """By place, the equations whose outputs it computes from other operands than theirs."""
        return {}

    def plan(self, jaxpr: Jaxpr, scope: Scope) -> Iterable[tuple[int, Step]]:
        """The steps to take, with their places. It is asked once for each path."""
        shortcuts = self.shortcuts(jaxpr, scope)
        for place in live_equations(jaxpr, {at: step.operands for at, step in shortcuts.items()}):
            yield place, shortcuts.get(place) or Step(jaxpr.eqns[place], jaxpr.eqns[place].invars)

    def run(self, function: Any, operands: Sequence[Any], scope: Scope | None = None) -> list[Any]:
        """The outputs of a jaxpr, open or closed. One that no step computed is `None`."""
        jaxpr, scope = opened(function), scope or Scope.outermost()
        values = dict(zip(jaxpr.invars, operands, strict=True))
        for atom, value in zip(jaxpr.constvars, getattr(function, "consts", ()), strict=True):
            values[atom] = self.constant(atom, value)

        def read(atom: Any) -> Any:
            return self.constant(atom, atom.val) if isinstance(atom, Literal) else values.get(atom)

        if scope.path not in self.plans:
            self.plans[scope.path] = list(self.plan(jaxpr, scope))
        for place, step in self.plans[scope.path]:
            outputs = self.take(step, [*map(read, step.operands)], scope.at(place))
            values.update(zip(step.equation.outvars, outputs, strict=True))
        return [*map(read, jaxpr.outvars)]

    def take(self, step: Step, operands: list[Any], scope: Scope) -> Sequence[Any]:
        equation, name = step.equation, step.equation.primitive.name
        has_inside = name in ("scan", "while", "cond") or callee(equation) is not None
        if not (has_inside and self.opens(step, operands, scope)):
            return self.apply(step, operands, scope)
        inside = {"scan": self.scan, "while": self.repeat, "cond": self.branch}.get(name, self.call)
        return inside(equation, operands, scope._replace(callers=(*scope.callers, equation)))

    def call(self, equation: JaxprEqn, operands: list[Any], scope: Scope) -> list[Any]:
        return self.run(callee(equation), operands, scope)

    @abc.abstractmethod
    def scan(self, equation: JaxprEqn, operands: list[Any], scope: Scope) -> list[Any]: ...

    @abc.abstractmethod
    def repeat(self, equation: JaxprEqn, operands: list[Any], scope: Scope) -> list[Any]: ...

    @abc.abstractmethod
    def branch(self, equation: JaxprEqn, operands: list[Any], scope: Scope) -> list[Any]: ...
