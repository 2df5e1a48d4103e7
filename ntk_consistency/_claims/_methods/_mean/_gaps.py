"""The gaps lhs − rhs of many draws, reduced to moments, and the limits that follow."""

import math
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from ..._statement import Sides
from .._means import Means, entry_name
from ._limits import bernstein_lower, is_regular, normal_lower
from ._moments import Entries, Moments

Values = Float[np.ndarray, "draws entries"]
Flags = Bool[np.ndarray, " entries"]

NO_SUPPORT = (-math.inf, math.inf)
_ROUNDING = 1e-12


class Look(NamedTuple):
    """The means so far, and what they decide for each entry."""

    means: Means
    is_refuted: Flags
    is_upheld: Flags
    is_final: bool  # whether more draws would be of no use


class _Sums(NamedTuple):
    lhs: Moments
    rhs: Moments
    below: Moments  # of a value that the gap is at least
    above: Moments  # of one that it is at most


class Gaps:
    """The draws so far. One that is NaN, or overflows, may lie anywhere in the support."""

    def __init__(self, shape: tuple[int, ...], support: tuple[float, float]) -> None:
        self.shape, (self.low, self.high) = shape, support
        self.draws, entries = 0, math.prod(shape)
        nothing = Moments.of(np.zeros((1, entries)), np.zeros((1, entries), bool))
        self.sums = _Sums(nothing, nothing, nothing, nothing)
        self.unknown = np.zeros(entries, int)  # draws with a NaN or an overflow
        self.unbounded = np.zeros(entries, int)  # draws with a finite lhs under rhs = inf
        self._slack = np.zeros(entries)
        self.least, self.most = np.full(entries, np.inf), np.full(entries, -np.inf)  # of the gaps
        self.never_given = np.zeros(entries, bool)  # where that is known

    @np.errstate(all="ignore")
    def add(self, sides: Sides) -> None:
        lhs, rhs, upper, given, slack = sides
        is_finite, is_unbounded = np.isfinite(lhs - rhs), np.isfinite(lhs) & (rhs == np.inf)
        below = np.where(is_finite, lhs - rhs, np.nan)
        above = np.where(np.isfinite(upper - rhs), upper - rhs, np.nan)
        self._require_support(below, above, given, slack + _ROUNDING * (abs(lhs) + abs(rhs)))
        above = np.where(is_unbounded, 0.0, above)
        if math.isfinite(self.low):
            below = np.fmax(below, self.low)
        if math.isfinite(self.high):
            above = np.fmin(above, self.high)

        measured, of_below = given & is_finite, Moments.of(below, given)
        of_above = of_below if np.array_equal(below, above) else Moments.of(above, given)
        fresh = Moments.of(lhs, measured), Moments.of(rhs, measured), of_below, of_above
        self.sums = _Sums(*(old.joined(new) for old, new in zip(self.sums, fresh, strict=True)))
        self.unknown += np.sum(given & ~is_finite & ~is_unbounded, axis=0)
        self.unbounded += np.sum(given & is_unbounded, axis=0)
        self._slack += np.sum(slack, axis=0, where=measured)
        self.least = np.fmin(self.least, np.fmin.reduce(below, 0, where=given, initial=np.inf))
        self.most = np.fmax(self.most, np.fmax.reduce(above, 0, where=given, initial=-np.inf))
        self.draws += len(lhs)

    @property
    def rounding(self) -> Entries:
        """A spread of the gaps that is no larger is no variance."""
        return _ROUNDING * np.fmax(abs(self.sums.lhs.mean), abs(self.sums.rhs.mean))

    @property
    @np.errstate(all="ignore")
    def excess(self) -> Entries:
        """(lhs − rhs)/|rhs| of the means, or lhs where rhs is 0."""
        lhs, rhs = self.sums.lhs.mean, self.sums.rhs.mean
        return (lhs - rhs) / np.where(rhs == 0, 1, abs(rhs))

    @np.errstate(all="ignore")
    def read(self, alpha: float, looks: int, unseen: tuple[Any, Any] = (0.0, 0.0)) -> Look:
        """`looks` is the most times that they are read, at numbers of draws fixed in advance.
        `unseen` is how far gaps beyond those drawn may take each mean down, and up.

        Any one entry can refute, so the entries share `alpha`. A wrong `holds` needs the limit of
        the false entry itself to fail, so there they need not.
        """
        lhs, _, below, above = self.sums
        lower = self._lower(below, alpha / below.draws.size, looks) - unseen[0]
        upper = self._upper(above, alpha, looks) + unseen[1]
        slack = self._slack / np.maximum(lhs.draws, 1)
        is_refuted = lower > slack
        is_upheld = (upper <= slack) | (self.unbounded == below.draws) & (
            self.never_given | (below.draws > 0)
        )

        # A bracket, or a NaN, can put both verdicts out of reach.
        may_refute = ~np.isnan(below.mean) & (self._upper(below, alpha, looks) > slack)
        may_hold = ~np.isnan(above.mean) & (self._lower(above, alpha, looks) <= slack)
        may_hold |= below.draws == 0
        is_hopeless = not may_refute.any() and not (may_hold | is_upheld).all()
        is_final = bool(is_refuted.any() or is_upheld.all() or is_hopeless)

        worst = next(kind for kind in (is_refuted, ~is_upheld, is_upheld) if kind.any())
        return Look(self._means(lower, upper, worst), is_refuted, is_upheld, is_final)

    def _lower(self, gaps: Moments, level: float, looks: int) -> Entries:
        if math.isfinite(self.low):
            return bernstein_lower(gaps, self.low, level)
        return normal_lower(gaps, self.rounding, level / looks)

    def _upper(self, gaps: Moments, level: float, looks: int) -> Entries:
        if math.isfinite(self.high):
            return -bernstein_lower(gaps.negated(), -self.high, level)
        return -normal_lower(gaps.negated(), self.rounding, level / looks)

    def _means(self, lower: Entries, upper: Entries, candidates: Flags) -> Means:
        lhs, rhs, below, _ = self.sums
        places = np.flatnonzero(candidates)
        figures = {
            "lhs": lhs.mean,
            "rhs": np.where((self.unbounded > 0) & (rhs.draws == 0), np.inf, rhs.mean),
            "lhs_error": lhs.error,
            "rhs_error": rhs.error,
            "ratio_error": _ratio_error(lhs, rhs, below),
            "lower": lower,
            "upper": upper,
            "counts": below.draws.astype(int),
            "is_regular": is_regular(below, self.rounding),
        }
        return Means(
            **{name: values.reshape(self.shape) for name, values in figures.items()},
            nearest=int(places[np.argmax(np.fmax(self.excess[places], -np.inf))]),
        )

    def _require_support(
        self, below: Values, above: Values, given: np.ndarray, slack: Values
    ) -> None:
        is_over = below > self.high + slack
        is_outside = given & (is_over | (above < self.low - slack))
        if is_outside.any():
            place = draw, entry = tuple(np.argwhere(is_outside)[0])
            where = f" in {entry_name(entry, self.shape)}" if self.shape else ""
            raise ValueError(
                f"On draw {self.draws + draw}, lhs − rhs is "
                f"{(below if is_over[place] else above)[place]:.6g}{where}, outside the Bound's "
                f"support ({self.low:.6g}, {self.high:.6g}). The support limits lhs − rhs, not "
                "lhs. Widen it, or leave it out."
            )


def _ratio_error(lhs: Moments, rhs: Moments, gaps: Moments) -> Entries:
    """By the delta method. The variance of the gaps gives the covariance of the sides."""
    of_lhs, of_rhs, of_gaps = (part.error / abs(rhs.mean) for part in (lhs, rhs, gaps))
    ratio = lhs.mean / rhs.mean
    covariance = np.nan_to_num((of_lhs**2 + of_rhs**2 - of_gaps**2) / 2)
    covariance = np.clip(covariance, -of_lhs * of_rhs, of_lhs * of_rhs)
    return np.sqrt(np.maximum(of_lhs**2 - 2 * ratio * covariance + (ratio * of_rhs) ** 2, 0))
