"""The worst case of a method that is not linear, by climbing over the answers of its oracles.

Each value and gradient is an unknown, under the inequalities of its class. This can only refute.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr
from jaxtyping import Array

from .._interpreter import compiled, measure
from .._symbolic import UnreadableError
from ._asking import Asking, margin_of
from ._classes import Answer, Limits, above_least, between, is_convex, within_slope
from ._interpolant import Answers
from ._oracle import PROX, Role
from ._program import on_one_thread

MOST_POINTS = 24
_LONGEST, _MOST_UNKNOWNS = 20_000, 700  # equations as they are run, and numbers
_SCREENED, _ITERATIONS, _REACH = 512, 150, 1e3
_WORK, _FEWEST_STARTS, _MOST_STARTS = 5e7, 2, 16  # in unknowns² × (unknowns + inequalities)
_ROOM = 1e-8  # that each inequality keeps, so that a kink gives the subgradient that was meant


class _Unknowns(NamedTuple):
    """A row for each `Role`, and a row and a value for each distinct answer."""

    positions: Array
    gradients: Array
    values: Array


def climbed(
    trace: ClosedJaxpr, operands: Sequence[Any], *, seed: int, effort: float
) -> list[tuple[float, Answers]]:
    """Where climbs from several starts ended, the best first, each with its (lhs − rhs)/|rhs|.

    The trace is in a fixed dimension.
    """
    if measure(trace.jaxpr).steps > _LONGEST:
        raise UnreadableError("it is too large")
    method = _Method(trace, operands)
    starts, heights = method.starts(np.random.default_rng(seed))
    size = sum(part[0].size for part in starts)
    inequalities = sum(len(slots) ** 2 for slots in method.slots_of.values())
    count = np.clip(_WORK / (size**2 * (size + inequalities)), _FEWEST_STARTS, _MOST_STARTS)
    best = np.argsort(-heights, kind="stable")
    best = best[: max(np.count_nonzero(heights > -np.inf), 1)]
    chosen = best[np.unique(np.geomspace(1, len(best), int(count * effort**0.5)).astype(int)) - 1]
    ends = []
    for turn, row in enumerate(chosen):
        start = _Unknowns(*(part[row] for part in starts))
        climb = _Climb(method, start, is_absolute=turn % 3 == 2, moves=size <= _MOST_UNKNOWNS)
        with on_one_thread():
            ends += climb.ends()
    ends.sort(key=lambda end: end[0], reverse=True)
    return [(np.sinh(height), answers) for (_, height), answers in ends]


class _Climb:
    """From one start, in units of its sizes. Unless it `moves`, it only measures the start."""

    def __init__(
        self, method: "_Method", start: _Unknowns, *, is_absolute: bool, moves: bool
    ) -> None:
        self._method, self._is_absolute, self._moves = method, np.float64(is_absolute), moves
        self._scales = np.concatenate(
            [np.full(x.size, abs(x).max(initial=0) or 1.0) for x in start]
        )
        self._first, self._last = (
            np.concatenate([x.ravel() for x in start]) / self._scales,
            (b"", ()),
        )

    def _at(self, x: np.ndarray) -> Any:
        if self._last[0] != x.tobytes():
            operands = x, self._scales, self._first, self._is_absolute, self._method, self._moves
            self._last = (
                x.tobytes(),
                jax.tree.map(np.asarray, compiled(_figures, runs="awhile")(*operands)),
            )
        return self._last[1]

    @np.errstate(all="ignore")
    def _top(self) -> np.ndarray:
        from scipy import optimize  # slow to import

        return optimize.minimize(
            lambda x: (-self._at(x)[0][0], -self._at(x)[1][0]),
            self._first,
            jac=True,
            method="SLSQP",
            constraints={
                "type": "ineq",
                "fun": lambda x: self._at(x)[0][1:] - _ROOM,
                "jac": lambda x: self._at(x)[1][1:],
            },
            options={"maxiter": _ITERATIONS, "ftol": 1e-10},
        ).x

    def ends(self) -> Iterator[tuple[tuple[bool, float], Answers]]:
        """Each with whether it meets the inequalities, and its height."""
        for x in [self._top(), self._first] if self._moves else [self._first]:
            figures, _, asked, positions, height = self._at(x)
            if all(np.isfinite(part).all() for part in jax.tree.leaves((asked, positions))):
                vectors = dict(zip(self._method.roles, positions, strict=True))
                rank = figures[1:].min() > -1e-6, np.nan_to_num(height, nan=-np.inf)
                yield rank, Answers(self._method.d, vectors, asked)


def _limits_of(functions: Any) -> Limits:
    least = (functions.strongly_convex or 0.0) if functions.convex else -functions.smooth
    if least == functions.smooth:
        raise UnreadableError("its class holds only quadratics")
    return Limits(least, functions.smooth, functions.lipschitz)


def _inner(a: Array, b: Array) -> Array:
    return jnp.sum(a * b, axis=-1)


def _height(outputs: Sequence[Any], size: Any = None) -> tuple[Array, Array, Array]:
    """Of the entry nearest to failing: its excess, over `size` or its right side; its margin; and
    the size of its sides.
    """
    lhs, rhs, margin, atol = (
        jnp.ravel(x) for x in (*outputs[:2], margin_of(outputs[2]), outputs[3])
    )
    sizes = abs(lhs) + abs(rhs) + 1e-100
    scale = jnp.where((lhs == 0) | (rhs == 0), sizes, abs(rhs)) if size is None else size(lhs, rhs)
    heights = jnp.arcsinh((lhs - rhs - atol) / scale)
    worst = jnp.argmax(jnp.where(margin < -1e-3, heights - 1e3, heights))
    return heights[worst], margin[worst], sizes[worst]


class _Method:
    """A trace, with a slot of unknowns for each of its distinct points."""

    def __init__(self, trace: ClosedJaxpr, operands: Sequence[Any]) -> None:
        self._trace, self._operands = trace, operands
        self.roles = {at: x for at, x in enumerate(operands) if isinstance(x, Role)}
        self.limits = {at: _limits_of(x.functions) for at, x in self.roles.items() if x.functions}
        self.d: int = trace.in_avals[next(iter(self.roles))].shape[0]  # pyright: ignore
        self.slots: list[int] = []  # for each call, after one for each minimizer
        self.slots_of: dict[int, list[int]] = {member: [] for member in self.limits}
        self._calls: list[tuple[int, str]] = []

    def _run(self, positions: Array, answer: Any) -> tuple[list[Any], list[Answer]]:
        """`answer` gives a gradient and a value, for the number of a call, its member and more."""
        answers, self._calls = [], []

        def record(member: int, asks: str, x: Array, step: Any) -> Answer:
            gradient, value = answer(len(answers), member, x, step)
            gradient = gradient * (asks != "minimizer")
            answers.append(Answer(x - step * gradient, gradient, value))
            self._calls.append((member, asks))
            if len(answers) > 4 * MOST_POINTS:
                raise UnreadableError(f"it calls its functions at more than {MOST_POINTS} points")
            return answers[-1]

        def ask(member: int, asks: str, x: Array, step: Array) -> Array:
            found = record(member, asks, x, step if asks == PROX else 0.0)
            return found.x if asks == PROX else getattr(found, asks)

        vectors = dict(zip(self.roles, positions, strict=True))
        for member, role in self.roles.items():
            if role.attains:
                record(member, "minimizer", vectors[member], 0.0)
        key, asking = jax.random.key(0), Asking(ask)
        values = [vectors.get(at, key if x is None else x) for at, x in enumerate(self._operands)]
        return asking.run(self._trace, values), answers

    def of_a_bowl(self, positions: Array, widths: Array, shapes: Array) -> Any:
        """For smooth convex functions around the positions of their members."""

        def answer(_: int, member: int, x: Array, step: Any) -> tuple[Array, Array]:
            row, (least, most, slope) = [*self.roles].index(member), self.limits[member]
            least = max(least, 0.0)
            bend = 0.99 * (most - least) if most else (slope or 1.0) / widths[row]
            width = widths[row] if slope is None else jnp.minimum(widths[row], 0.99 * slope / bend)

            def value(y: Array) -> Array:
                z = y - positions[row]
                square = jnp.sum(shapes[row] * z**2)
                return least * (z @ z) / 2 + bend * square / (1 + jnp.sqrt(1 + square / width**2))

            gradient = jax.grad(value)(x) / (1 + step * (least + bend))
            return gradient, value(x - step * gradient)

        outputs, answers = self._run(positions, answer)
        empty = Answer(jnp.zeros((0, self.d)), jnp.zeros((0, self.d)), jnp.zeros(0))
        stacks = jax.tree.map(lambda *xs: jnp.stack(xs), *answers) if answers else empty
        return stacks, _height(outputs)[:2]

    def starts(self, rng: np.random.Generator) -> tuple[_Unknowns, np.ndarray]:
        """And how near each is to failing. Calls whose points are always equal get one slot."""
        shape = _SCREENED, len(self.roles)
        reach = 10 ** np.clip(1.5 * rng.standard_t(3, (_SCREENED, 1)), -9, 9)
        positions = reach[..., None] * rng.normal(size=(*shape, self.d)) / (2 * self.d) ** 0.5
        widths = reach * 10 ** rng.uniform(-2, 2, shape)
        shapes = rng.uniform(0.2, 1, (*shape, self.d)) ** rng.choice([0.2, 1, 3], (_SCREENED, 1, 1))
        found = compiled(_of_bowls, runs="awhile")(positions, widths, shapes, self)
        asked, (heights, margins) = jax.tree.map(np.asarray, found)
        firsts: list[int] = []
        for call, (member, _) in enumerate(self._calls):
            same = (
                slot
                for slot in self.slots_of[member]
                if np.allclose(asked.x[:, call], asked.x[:, firsts[slot]], 1e-12, 0, equal_nan=True)
            )
            self.slots.append(slot := next(same, len(firsts)))
            if slot == len(firsts):
                firsts.append(call)
                self.slots_of[member].append(slot)
        if len(firsts) > MOST_POINTS:
            raise UnreadableError(f"it calls its functions at more than {MOST_POINTS} points")
        heights = np.where(np.isfinite(heights), heights, -np.inf)
        is_given = margins > 0
        heights = (
            np.where(is_given, heights, -np.inf)
            if is_given.any()
            else np.nan_to_num(margins, nan=-1)
        )
        return _Unknowns(positions, asked.gradient[:, firsts], asked.value[:, firsts]), heights  # pyright: ignore

    def at(self, flat: Array) -> tuple[list[Any], list[Answer], Array]:
        """The outputs, each member's answers, and the positions."""
        count = sum(map(len, self.slots_of.values()))
        rows, values = jnp.split(flat, [len(flat) - count])
        positions, gradients = jnp.split(rows.reshape(-1, self.d), [len(self.roles)])
        least = [self.slots_of[at][0] for at, role in self.roles.items() if role.attains]
        gradients = gradients.at[np.array(least, int)].set(0)
        outputs, answers = self._run(
            positions, lambda call, *_: (gradients[self.slots[call]], values[self.slots[call]])
        )
        points = jnp.array([answers[self.slots.index(n)].x for n in range(count)]).reshape(
            -1, self.d
        )
        places = (np.array(slots, int) for slots in self.slots_of.values())
        return outputs, [Answer(points[at], gradients[at], values[at]) for at in places], positions

    def inequalities(self, asked: Sequence[Answer]) -> list[Array]:
        """Each over a size of its own kind, or shrinking all would seem to meet them."""
        rooms = []
        for (member, limits), a in zip(self.limits.items(), asked, strict=True):
            if limits.slope is not None:
                rooms.append(within_slope(limits, a, _inner) / limits.slope**2)
            if len(a.x) < 2:
                continue
            spread = jnp.sum((a.x - a.x.mean(axis=0)) ** 2) / len(a.x)
            size = jnp.sqrt(spread * jnp.sum(a.gradient**2) / len(a.x) + 1e-200)
            first, second = np.nonzero(1 - np.eye(len(a.x)))
            pairs = (Answer(*(part[at] for part in a)) for at in (first, second))
            rooms.append(between(limits, *pairs, _inner) / size)  # pyright: ignore
            if self.roles[member].attains and not is_convex(limits):
                rooms.append(above_least(limits, a, Answer(*(x[0] for x in a)), _inner)[1:] / size)
        return rooms


def _of_bowls(positions: Array, widths: Array, shapes: Array, method: _Method) -> Any:
    return jax.vmap(method.of_a_bowl)(positions, widths, shapes)


def _figures(
    x: Array, scales: Array, first: Array, is_absolute: Array, method: _Method, moves: bool
) -> Any:
    """The height and the inequalities, their slopes, the answers, and the plain height.

    An excess that is relative can be raised by adding to both sides, so some climbs are absolute.
    """
    size = _height(method.at(first * scales)[0])[2]

    def size_of(lhs: Array, rhs: Array) -> Array:
        return jnp.where((lhs == 0) | (rhs == 0) | (is_absolute > 0), size, abs(rhs))

    def figures(x: Array) -> tuple[Array, Any]:
        outputs, asked, positions = method.at(x * scales)
        height, margin, _ = _height(outputs, size_of)
        reach = 1 - jnp.mean(x**2) / _REACH**2
        found = jnp.concatenate([jnp.stack([height, margin, reach]), *method.inequalities(asked)])
        return found, (found, asked, positions, _height(outputs)[0])

    slopes, (found, *others) = (jax.jacfwd(figures, has_aux=True) if moves else figures)(x)
    return found, jnp.nan_to_num(slopes), *others
