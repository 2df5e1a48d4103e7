"""From enclosures of a draw's sides to a decision, with as many bits as that takes."""

import itertools
import math
import threading
from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from flint import arb, ctx
from jax.extend.core import Jaxpr

from .._interpreter import is_kind
from .._tape import Sampled
from ._evaluation import Evaluation, Setting, TooLargeError, from_jax, work_of
from ._numbers import Arithmetic, Number, Special, UnsupportedError, each, exact, is_nan, to_floats

_BITS = (192, 1024, 4096, 16384)
_DIRECTIONS = 5  # in which rounded constants are shaken, before a violation stands
_WIDER = 256.0  # a shake that tells a slope, along which the sides move with it, from a jump
_ONE_PRECISION = threading.Lock()  # FLINT has one for all threads

Status = Literal["violated", "satisfied", "undecided", "doubtful", "open"]


class Decision(NamedTuple):
    """What a draw is in exact arithmetic.

    Attributes:
        status: "undecided" if the claim's own NaN or bracket makes it so, "doubtful" if it depends
            on how the claim is read, "open" if the most bits did not tell, and `None` if the draw
            could not be evaluated.
        reason: If it is neither violated nor satisfied, a clause for a note.
        lhs: The left side's flat entries, rounded to floats, and NaN where they are not given.
        rhs: Likewise the right side's.
        entry: The one that is nearest to failing; `None` if none is given.
        text: The sides there in words, since they may be beyond the range of floats.
        is_sure: Whether it rests on no value of a series of JAX's.
        work: What was spent, in estimated microseconds.
    """

    status: Status | None
    reason: str = ""
    lhs: np.ndarray = np.empty(0)
    rhs: np.ndarray = np.empty(0)
    entry: int | None = None
    text: str = ""
    is_sure: bool = True
    work: float = 0.0


class _Outcome(NamedTuple):
    """Of one evaluation. The sides are flat, and hold only the entries that are given."""

    status: Status | None  # `None` if the balls are too wide to tell
    given: np.ndarray
    lhs: np.ndarray
    rhs: np.ndarray
    excess: np.ndarray
    evaluation: Evaluation

    def decision(self, status: Status | None = None, reason: str = "") -> Decision:
        status = status or self.status
        reason = reason or (
            "it is undefined or infinite, or lies in its bracket" * (status == "undecided")
        )
        lhs, rhs = np.full((2, len(self.given)), np.nan)
        lhs[self.given], rhs[self.given] = to_floats(self.lhs), to_floats(self.rhs)
        if not self.given.any():
            return Decision(status, reason, lhs, rhs)
        shares = to_floats(each(lambda x, rhs: x / abs(rhs), self.excess, self.rhs))
        worst = np.lexsort([np.nan_to_num(shares), each(_is_positive, self.excess).astype(bool)])[
            -1
        ]
        text = f"lhs = {_text(self.lhs[worst])} and rhs = {_text(self.rhs[worst])}"
        entry = int(np.flatnonzero(self.given)[worst])
        return Decision(status, reason, lhs, rhs, entry, text, not self.evaluation.met_series)


def _text(x: Number) -> str:
    is_float = type(x) is not arb or x.contains(0) or 1e-300 < abs(x) < 1e300
    return f"{float(x):.8g}" if is_float else x.str(8, radius=False)


def _is_positive(x: Number) -> bool:
    return bool(x > 0 if type(x) is arb else float(x) > 0)


class Exact:
    """A jaxpr from (*constants, key, *samples) to (lhs, upper, limit, given, rhs), of one shape.

    A draw is violated if lhs > limit somewhere, and satisfied if upper ≤ limit everywhere.
    """

    def __init__(self, jaxpr: Jaxpr, *, points: Collection[int] = ()) -> None:
        """`points` are the places, among the samples, of those that `for_all` found."""
        self.jaxpr, self.points, self.plans = jaxpr, points, {}
        self.work = work_of(jaxpr)

    def decide(
        self, constants: Sequence[Any], samples: Sequence[Sampled], *, work: float
    ) -> Decision:
        """The key is the last of the `constants`."""
        too_large = Decision(None, "it is too large to evaluate exactly")
        if self.work > work:
            return too_large
        draw = _Draw(self, constants, samples, work)
        try:
            with _ONE_PRECISION, np.errstate(all="ignore"):
                decision = draw.decision()
        except TooLargeError:
            decision = too_large
        except UnsupportedError as error:
            decision = Decision(None, str(error))
        return decision._replace(work=work - draw.work_left)


class _Draw:
    def __init__(
        self, function: Exact, constants: Sequence[Any], samples: Sequence[Sampled], work: float
    ) -> None:
        self._function, self._constants, self._samples = function, constants, samples
        self.work_left = work

    def decision(self) -> Decision:
        first = self._settled(None)
        decision = first.decision() if first.status else self._by_shaking(first)
        if decision.status == "violated" and len(first.evaluation.kinks) > 1:
            others = (
                self._settled(0.0, sides=sides) for sides in itertools.product((1, -1), repeat=2)
            )
            if any(other.status != "violated" for other in others):
                reason = (
                    "it fails only by JAX's choice of a derivative at a kink, where there is none"
                )
                return first.decision("doubtful", reason)
        if decision.status == "satisfied" and first.evaluation.met_cast:
            with_casts = self._settled(0.0, rounds_casts=True)
            if with_casts.status != "satisfied":
                reason = "it fails only by the rounding of its cast from float64 to float32"
                return with_casts.decision("doubtful", reason)
        return decision

    def _by_shaking(self, enclosed: _Outcome) -> Decision:
        """Balls around rounded constants grow faster than the errors do, so try points of them."""
        undefined = enclosed.decision("open", f"{_BITS[-1]} bits do not decide it")
        if not enclosed.evaluation.arithmetic.met_rounded:
            return undefined
        outcomes = [self._settled(shake) for shake in (0.0, 1.0, -1.0)]
        plain, *shaken = outcomes
        statuses = {outcome.status for outcome in outcomes}
        if statuses in ({"satisfied"}, {"undecided"}):
            return plain.decision()
        if None in statuses:
            return undefined
        doubt = plain.decision("doubtful", "it turns on the last digits of a rounded constant")
        if "undecided" in statuses or any(len(x.excess) != len(plain.excess) for x in shaken):
            return doubt
        moves = first_moves = np.maximum(*(_sizes(x.excess - plain.excess) for x in shaken))
        is_over = each(_is_positive, plain.excess).astype(bool)
        for salt in range(1, _DIRECTIONS + 1):  # in one, an entry may well happen to move little
            if not np.any(is_over & (moves < _sizes(plain.excess) - 1)):
                break
            if salt == _DIRECTIONS:
                return plain.decision()
            outcomes.append(other := self._settled(1.0, salt))
            if other.status is None or len(other.excess) != len(plain.excess):
                return doubt
            moves = np.maximum(moves, _sizes(other.excess - plain.excess))
        wider = [self._settled(shake).excess for shake in (_WIDER, -_WIDER)]
        if any(len(excess) != len(plain.excess) for excess in wider):
            return doubt
        grows = np.maximum(*(_sizes(excess - plain.excess) for excess in wider)) > first_moves + 4
        is_open = np.any([each(_is_positive, outcome.excess) for outcome in outcomes], axis=0)
        return plain.decision("satisfied") if grows[is_open.astype(bool)].all() else doubt

    def _settled(self, shake: float | None, salt: int = 0, **reading: Any) -> _Outcome:
        for bits in _BITS:
            with ctx.workprec(bits):
                outcome = self._evaluated(Setting(bits, shake, salt, **reading))
            is_futile = shake is None and outcome.evaluation.arithmetic.met_rounded
            if outcome.status or (is_futile and bits > _BITS[0]):
                break
        return outcome  # pyright: ignore[reportPossiblyUnboundVariable]

    def _evaluated(self, setting: Setting) -> _Outcome:
        jaxpr, count = self._function.jaxpr, len(self._constants)
        evaluation = Evaluation(
            setting, self.work_left, self._function.plans, notes_sizes=setting.bits > _BITS[0]
        )
        operands = [*map(evaluation.constant, jaxpr.invars, self._constants)]
        for place, (atom, sampled) in enumerate(
            zip(jaxpr.invars[count:], self._samples, strict=True)
        ):
            if place in self._function.points:
                operands.append(evaluation.constants.read(np.asarray(sampled.value), is_point=True))
            else:
                operands.append(_meant_by(atom, sampled))
        try:
            *sides, given, rhs = evaluation.run(jaxpr, operands)
        finally:
            self.work_left = evaluation.work_left
        lhs, upper, limit, rhs = (side.ravel()[given.ravel()] for side in (*sides, rhs))
        status = _status(evaluation.arithmetic, lhs, upper, limit, trusts=setting.bits > _BITS[0])
        return _Outcome(status, given.ravel(), lhs, rhs, lhs - limit, evaluation)


def _status(
    arithmetic: Arithmetic, lhs: np.ndarray, upper: np.ndarray, limit: np.ndarray, *, trusts: bool
) -> Status | None:
    def is_sure() -> bool:
        return arithmetic.trusts_its_ties if trusts else arithmetic.widest_tie == -math.inf

    if not is_sure():
        return None
    if any(map(is_nan, (*lhs, *upper, *limit))):
        return "undecided"
    # As in floats, an infinite left side is for the user to look at.
    is_open = each(
        lambda a, gap: type(a) is Special and (a.value > 0 or is_nan(gap)), lhs, lhs - limit
    )
    if any(map(_is_positive, (lhs - limit)[~is_open.astype(bool)])):
        return "violated"
    signs = [each(arithmetic.compare, side, limit) for side in (lhs, upper)]
    if not is_sure():
        return None
    return "undecided" if np.any(signs[1] > 0) or is_open.any() else "satisfied"


def _sizes(array: np.ndarray) -> np.ndarray:
    """log₂ of the absolute values, which may be beyond the range of floats."""

    def size(x: Number) -> float:
        if type(x) is not arb:
            return float(abs(x))
        return -math.inf if x.contains(0) else float(abs(x).log()) / math.log(2)

    return each(size, array).astype(float)


def _meant_by(atom: Any, sampled: Sampled) -> np.ndarray:
    if not is_kind(atom, jnp.inexact):
        return from_jax(atom, sampled.value)
    numbers = exact(sampled.value if sampled.anchor is None else sampled.anchor)
    if sampled.side is not None and (is_near := np.asarray(sampled.side) != 0).any():
        with ctx.workprec(64):
            offsets = each(lambda x: arb(x).exp().mid(), np.asarray(sampled.log_offset)[is_near])
        with ctx.workprec(_BITS[-1]):
            numbers[is_near] += exact(np.asarray(sampled.side)[is_near]) * offsets
    return numbers
