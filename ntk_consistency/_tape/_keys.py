"""Which key each sampler reads, on each trip of each loop.

With JAX's default generator, `split(key, n)[i]` is `fold_in(key, i)` for every n, so the keys that
come from the claim's key form a tree. The derivations are run on the numbers of its nodes. Two
samplers then read the same key exactly when they get the same number, however they came by it.
"""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Jaxpr, JaxprEqn

from .._interpreter import (
    INTEGER_RULES,
    LAYOUT_RULES,
    Path,
    Scope,
    Step,
    Unrolled,
    callee,
    data_operands,
    is_kind,
    search_p,
)
from ._samplers import Sampler, samplers_in

_MOST_STEPS = 1_000_000  # equations followed and keys made: a few seconds
_LARGEST_KNOWN = 2**20  # entries in an array of integers that is worth following


class TooManyKeysError(Exception):
    """Following the keys would take too long."""


class Keys(NamedTuple):
    """Nodes of the tree. As raw key data, each has two words, 2·node and 2·node + 1."""

    nodes: np.ndarray
    is_raw: bool = False


# An array holds known integers. None is all else: data, a constant key, a key that was lost.
Value = Keys | np.ndarray | None


@dataclasses.dataclass
class Site:
    """A sampler, with the values of its keys and operands on each trip of the enclosing loops."""

    sampler: Sampler
    output: Any
    visits: dict[tuple[int, ...], list[Value]] = dataclasses.field(default_factory=dict)


class KeyTree(Unrolled):
    """Follows the keys through a jaxpr.

    Attributes:
        parents: The parent of each node. Node 0 is the claim's key, and parents come first.
        sites: The samplers that were met.
        lost: Nodes below which anything may be read, by the least depth at which it may be.
        exposed: Nodes whose key data were used as numbers. Those are bits of the parent.
    """

    def __init__(self, jaxpr: Any, inputs: Sequence[Value]) -> None:
        super().__init__()
        self.parents = [0]
        self.sites: dict[Path, Site] = {}
        self.lost: dict[int, set[int]] = {0: set(), 1: set()}
        self.exposed: set[int] = set()
        self._children: dict[tuple[int, int], int] = {}
        self._steps = 0
        self.run(jaxpr, [Keys(np.asarray(0)), *inputs])

    def _count(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise TooManyKeysError

    def constant(self, atom: Any, value: Any) -> Value:
        return known(atom, value)

    def shortcuts(self, jaxpr: Jaxpr, scope: Scope) -> Mapping[int, Step]:
        return {
            place: Step(jaxpr.eqns[place], sampler.keys + sampler.operands, sampler)
            for place, sampler in samplers_in(jaxpr, scope.callers).items()
        }

    def plan(self, jaxpr: Jaxpr, scope: Scope) -> Iterator[tuple[int, Step]]:
        """The equations that can touch a key, or make an integer that a key may be folded with."""
        for place, step in super().plan(jaxpr, scope):
            may_hold_keys = (
                _is_key(atom) or atom.aval.dtype == np.uint32 for atom in step.operands
            )
            if any(may_hold_keys) or any(map(_is_countable, step.equation.outvars)):
                yield place, step

    def opens(self, step: Step, operands: list[Value], scope: Scope) -> bool:
        self._count(1)
        if step.detail or step.equation.primitive.name == "while":
            return False
        return callee(step.equation) is not None or any(isinstance(x, Keys) for x in operands)

    def apply(self, step: Step, operands: list[Any], scope: Scope) -> Sequence[Value]:
        self._count(1)
        return self._followed(step, operands, scope) or [None] * len(step.equation.outvars)

    def _followed(self, step: Step, operands: list[Any], scope: Scope) -> list[Value] | None:
        equation = step.equation
        if step.detail:
            site = self.sites.setdefault(scope.path, Site(step.detail, equation.outvars[0].aval))
            site.visits[scope.trips] = operands
            return None
        if equation.primitive is search_p:
            return None  # its bits only steer a search, whose point is valid whatever they are
        if not any(isinstance(operand, Keys) for operand in operands):
            return _compute(equation, operands)
        if equation.primitive.name == "random_fold_in" and not isinstance(operands[1], np.ndarray):
            self._lose(operands[:1], depth=1)
            return self._lose(operands[1:])
        return self._derive(equation, operands) or self._lose(operands)

    def _derive(self, equation: JaxprEqn, operands: list[Any]) -> list[Value] | None:
        name, first = equation.primitive.name, operands[0]
        if name == "random_fold_in":
            return [self._child(first.nodes, operands[1])]
        if name == "random_split" and equation.params.get("order") is None:
            shape = equation.params["shape"]
            parents = first.nodes.reshape(first.nodes.shape + (1,) * len(shape))
            return [self._child(parents, np.arange(math.prod(shape)).reshape(shape))]
        if name == "random_unwrap":
            return [Keys(2 * first.nodes[..., None] + np.arange(2), is_raw=True)]
        if name == "random_wrap" and equation.params["impl"].name == "threefry2x32":
            nodes = np.asarray(first.nodes[..., 0] // 2)
            is_whole = np.array_equal(first.nodes, 2 * nodes[..., None] + np.arange(2))
            return [Keys(nodes)] if is_whole else None
        return _move(equation, operands) if name in LAYOUT_RULES else None

    def _child(self, parents: np.ndarray, numbers: np.ndarray) -> Keys:
        pairs = np.broadcast(parents, numbers)
        self._count(pairs.size)
        nodes = []
        for parent, number in pairs:
            nodes.append(self._children.setdefault((int(parent), int(number)), len(self.parents)))
            if nodes[-1] == len(self.parents):
                self.parents.append(int(parent))
        return Keys(np.array(nodes, int).reshape(pairs.shape))

    def _lose(self, values: Sequence[Value], depth: int = 0) -> None:
        for value in values:
            if isinstance(value, Keys):
                nodes = (value.nodes // 2 if value.is_raw else value.nodes).ravel().tolist()
                self.lost[depth].update(nodes)
                if value.is_raw:
                    self.exposed.update(nodes)

    def sliced(self, sequence: Value, trip: int) -> Value:
        if isinstance(sequence, Keys):
            return sequence._replace(nodes=sequence.nodes[trip, ...])
        return None if sequence is None else sequence[trip, ...]

    def stacked(self, trips: Sequence[Any], atom: Any) -> Value:
        if trips and all(isinstance(value, Keys) for value in trips):
            return Keys(np.stack([value.nodes for value in trips]), trips[0].is_raw)
        return self._lose(trips)

    def index_of(self, value: Value) -> None:
        return None

    def either(self, values: Sequence[Any]) -> Value:
        are_same = (
            isinstance(x, Keys) and np.array_equal(x.nodes, values[0].nodes) for x in values
        )
        return values[0] if all(are_same) else self._lose(values)


def known(atom: Any, value: Any) -> Value:
    return np.asarray(value, atom.aval.dtype) if _is_countable(atom) else None


def _is_key(atom: Any) -> bool:
    return is_kind(atom, jax.dtypes.prng_key)


def _is_countable(atom: Any) -> bool:
    return not (_is_key(atom) or is_kind(atom, jnp.inexact)) and atom.aval.size <= _LARGEST_KNOWN


def _as_list(outputs: Any) -> list[np.ndarray]:
    return [*map(np.asarray, outputs if isinstance(outputs, list) else [outputs])]


def _compute(equation: JaxprEqn, operands: list[Any]) -> list[Value] | None:
    name = equation.primitive.name
    rule = LAYOUT_RULES.get(name) or INTEGER_RULES.get(name)
    is_known = all(operand is not None for operand in operands)
    if rule is None or not is_known or not all(map(_is_countable, equation.outvars)):
        return None
    return [*_as_list(rule(equation, *operands))]


def _move(equation: JaxprEqn, operands: list[Any]) -> list[Value] | None:
    """Move keys about, if only keys of one kind are moved and it is known where to."""
    moved = [operands[place] for place in data_operands(equation)]
    steering = [
        value for place, value in enumerate(operands) if place not in data_operands(equation)
    ]
    kinds = {value.is_raw if isinstance(value, Keys) else None for value in moved}
    if kinds not in ({True}, {False}) or not all(isinstance(v, np.ndarray) for v in steering):
        return None
    if equation.primitive.name == "gather":
        equation = equation.replace(params=equation.params | {"fill_value": -1})
    arrays = [value.nodes if isinstance(value, Keys) else value for value in operands]
    outputs = _as_list(LAYOUT_RULES[equation.primitive.name](equation, *arrays))
    if any((output < 0).any() for output in outputs):
        return None
    return [Keys(output, moved[0].is_raw) for output in outputs]
