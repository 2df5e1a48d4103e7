"""How a draw is judged. The same code runs on the host, with NumPy, and on the device."""

from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from ._inequality import Inequality

SATISFIED, UNDECIDED, VIOLATED = 0, 1, 2
_LEAST, _TINY = -np.finfo(float).max, 1e-300


class Summary(NamedTuple):
    """Each draw in a few numbers. `lhs` and `rhs` are those of its worst entry."""

    status: Int[np.ndarray, " draws"]
    given: Bool[np.ndarray, " draws"]
    has_nan: Bool[np.ndarray, " draws"]
    overflowed: Bool[np.ndarray, " draws"]  # an infinite side leaves an entry undecided
    unbounded: Bool[np.ndarray, " draws"]  # an entry is satisfied only as a side is infinite
    is_frail: Bool[np.ndarray, " draws"]  # that, or both its sides may have underflowed
    severity: Float[np.ndarray, " draws"]  # (lhs − rhs)/|rhs|, or lhs where rhs = 0
    ratio: Float[np.ndarray, " draws"]  # the least rhs/lhs; NaN where no lhs is positive
    lhs: Float[np.ndarray, " draws"]  # NaN where `given` is false
    rhs: Float[np.ndarray, " draws"]


def severity_of(lhs: Any, rhs: Any, xp: Any = np) -> Any:
    """(lhs − rhs)/|rhs|, or lhs where rhs = 0. It is never NaN, and is finite unless lhs is not."""
    scale = xp.where(xp.isinf(rhs) | (rhs == 0), 1, xp.abs(rhs))
    # An entry with 0 on both sides says nothing of how near failure is.
    is_far = ((rhs == np.inf) & (lhs < np.inf)) | ((lhs == 0) & (rhs == 0))
    excess = xp.where(is_far, -1.0, xp.maximum((lhs - rhs) / scale, _LEAST))
    return xp.where(xp.isnan(excess), np.inf, excess)


def slack_of(rhs: Any, atol: Any, rtol: Any, xp: Any = np) -> Any:
    """By how much lhs may exceed rhs."""
    return atol + rtol * xp.where(xp.isinf(rhs), 0, xp.abs(rhs))


class Sides(NamedTuple):
    """A stack of draws, each flat."""

    lhs: Float[Any, "draws entries"]
    rhs: Float[Any, "draws entries"]
    upper: Float[Any, "draws entries"]
    given: Bool[Any, "draws entries"]
    slack: Float[Any, "draws entries"]

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, batch: Inequality, xp: Any = np) -> Self:
        """From a stack of draws from `as_arrays`."""
        shape = batch.lhs.shape

        def entries(part: Any) -> Any:
            aligned = part.reshape(len(part), *[1] * (len(shape) - part.ndim), *part.shape[1:])
            return xp.broadcast_to(aligned, shape).reshape(len(part), -1)

        lhs, rhs = entries(batch.lhs), entries(batch.rhs)
        upper = lhs if batch.lhs_upper is None else xp.maximum(lhs, entries(batch.lhs_upper))
        slack = slack_of(rhs, entries(batch.atol), entries(batch.rtol), xp)
        return cls(lhs, rhs, upper, entries(batch.given), slack)

    @classmethod
    def of_one(cls, drawn: Inequality) -> Self:
        """Without the axis of draws."""
        return cls(*(part[0] for part in cls.of(_as_stack(drawn))))


@np.errstate(all="ignore")
def summarise(batch: Inequality, xp: Any = np) -> Summary:
    """Judge a stack of draws from `as_arrays`."""
    lhs, rhs, upper, given, slack = Sides.of(batch, xp)
    limit = rhs + slack
    is_nan = given & (xp.isnan(upper) | xp.isnan(limit))
    overflowed = given & ((lhs == np.inf) | ((lhs == -np.inf) & (rhs == -np.inf)))
    statuses = xp.where(lhs > limit, VIOLATED, xp.where(upper <= limit, SATISFIED, UNDECIDED))
    statuses = xp.where(given, xp.where(overflowed, UNDECIDED, statuses), SATISFIED)
    unbounded = given & (statuses == SATISFIED) & (xp.isinf(lhs) | xp.isinf(rhs))
    vanished = given & (xp.abs(lhs) < _TINY) & (xp.abs(rhs) < _TINY)
    has_nan = is_nan.any(axis=1)
    status = xp.where(has_nan, UNDECIDED, statuses.max(axis=1))

    severities = xp.where(is_nan, np.inf, severity_of(lhs, rhs, xp))
    severities = xp.where(given & (statuses == status[:, None]), severities, -np.inf)
    worst = severities.argmax(axis=1)[:, None]

    def of_worst(values: Any) -> Any:
        return (values if values.shape[1] == 1 else xp.take_along_axis(values, worst, 1))[:, 0]

    has_ratio = given & (lhs > 0) & (lhs < np.inf) & ~xp.isnan(rhs)
    ratio = xp.where(has_ratio, rhs / lhs, np.inf).min(axis=1)
    is_given = given.any(axis=1)
    return Summary(
        status=status.astype(np.int8),
        given=is_given,
        has_nan=has_nan,
        overflowed=overflowed.any(axis=1),
        unbounded=unbounded.any(axis=1),
        is_frail=(unbounded | vanished).any(axis=1),
        severity=of_worst(severities),
        ratio=xp.where(has_ratio.any(axis=1), ratio, np.nan),
        lhs=xp.where(is_given, of_worst(lhs), np.nan),
        rhs=xp.where(is_given, of_worst(rhs), np.nan),
    )


def summary_of(drawn: Inequality) -> Summary:
    """Judge one draw from `as_arrays`. Each field is one number."""
    return Summary(*(part[0] for part in summarise(_as_stack(drawn))))


def _as_stack(drawn: Inequality) -> Inequality:
    return jax.tree.map(lambda side: np.asarray(side)[None], without_witness(drawn))


def without_witness(drawn: Inequality) -> Inequality:
    others = {name: getattr(drawn, name) for name in ("lhs_upper", "given", "atol", "rtol")}
    return Inequality(drawn.lhs, drawn.rhs, **others)


def worst_of(status: Int[np.ndarray, " draws"], severity: Float[np.ndarray, " draws"]) -> int:
    """The index of the worst draw: by status, then by severity, and the earliest on a tie."""
    return int(np.argmax(np.where(status == status.max(), severity, -np.inf)))
