"""Random points near a candidate, which tell a region of violations from an accident.

A climb can end on an event of probability 0, such as two samples that are equal. That breaks no
claim about draws. So the point that is reported is never the climb's own, but a random neighbour.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import UInt32
from scipy import special

from ..._climb import Reading
from ._charts import LIMIT, Far
from ._phase import readings_at
from ._reader import Reader, Rows

ORDINARY_LIMIT = 4.0  # a uniform sample is then 3e-5 from its ends, and has digits to spare
# A neighbour is first drawn in to a limit, and then moved by noise of a size, unclipped.
_KINDS = [
    (ORDINARY_LIMIT, 1e-3),
    (ORDINARY_LIMIT, 1e-3),
    (ORDINARY_LIMIT, 1e-6),
    (6.0, 1e-4),
    (8.0, 1e-3),
    (8.0, 1e-6),
    (8.0, 1e-9),
    (8.0, 1e-12),
]
_FAR_KINDS = [*((limit, 1e-3) for limit in (11, 16, 40, 1e3, 1e6, 1e20, np.inf)), (np.inf, 1e-9)]
_OF_EACH_KIND, _ENOUGH = 4, 3  # so many of one kind must be violated, or it may be an accident
_ORDINARY = 2 * _OF_EACH_KIND  # the first two kinds
NEIGHBOURS = len(_KINDS) * _OF_EACH_KIND
_LEAST_GAP = 32 * np.finfo(float).eps  # between two uniform samples


class Nearby(NamedTuple):
    """The neighbours of one point, the most ordinary first."""

    points: Rows
    words: UInt32[np.ndarray, " 2"]
    reading: Reading
    is_far: bool

    def violated(self) -> list[int]:
        """Those that are violated, and by no accident, with the much weaker ones last."""
        scores = self.reading.score
        is_common = np.sum(scores.reshape(len(_KINDS), -1) > 0, axis=1) >= _ENOUGH
        rows = np.flatnonzero((scores > 0) & np.repeat(is_common, _OF_EACH_KIND)).tolist()
        if self.is_far:
            return rows
        return sorted(rows, key=lambda row: scores[row] < 0.9 * scores[rows].max())

    @property
    def is_steadily_violated(self) -> bool:
        """Whether all ordinary neighbours are violated alike, which rounding seldom achieves."""
        rows = slice(
            self.steady_row, self.steady_row + (_OF_EACH_KIND if self.is_far else _ORDINARY)
        )
        gaps = (self.reading.lhs - self.reading.rhs)[rows]
        return bool(np.all(self.reading.score[rows] > 0) and gaps.min() > gaps.max() / 2)

    @property
    def steady_row(self) -> int:
        """The first of the most ordinary kind, which far out is the first that is violated."""
        return self.violated()[0] // _OF_EACH_KIND * _OF_EACH_KIND if self.is_far else 0

    @property
    def is_steadily_lost(self) -> bool:
        return not self.is_far and bool(self.reading.is_lost[:_ORDINARY].all())

    @property
    def steady_ratio(self) -> float:
        """A value of rhs/lhs that all ordinary neighbours reach."""
        return float(self.reading.ratio[:_ORDINARY].max())


def look_around(
    read: Reader,
    points: Rows,
    words: UInt32[np.ndarray, "count 2"],
    rng: np.random.Generator,
    far: Far | None = None,
) -> list[Nearby]:
    """For each point."""
    limits, sizes = np.repeat(_FAR_KINDS if far else _KINDS, _OF_EACH_KIND, axis=0).T[:, :, None]
    inside = np.clip(points[:, None], -limits, limits)
    moved = inside + sizes * np.maximum(abs(inside) / LIMIT, 1) * rng.standard_normal(inside.shape)
    is_held = True if far is None else np.where(moved < 0, -far.limits[0], far.limits[1]) <= LIMIT
    moved = np.where(is_held, _kept_apart(np.where(is_held, moved, 0), rng), moved)

    rows, keys = moved.reshape(-1, moved.shape[-1]), np.repeat(words, NEIGHBOURS, axis=0)
    fields = [np.split(part, len(points)) for part in readings_at(read, rows, keys)]
    return list(map(Nearby, moved, words, map(Reading, *fields), [far is not None] * len(points)))


def _kept_apart(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Far out, float64 rounds unequal uniform samples to one number. Draw those in, at random."""
    tails = special.ndtr(-np.abs(points))
    order = np.argsort(tails, axis=-1)
    floors = _LEAST_GAP * np.cumsum(1 + 3 * rng.random(points.shape), axis=-1)
    spare = np.take_along_axis(tails, order, axis=-1) - floors
    raised = np.maximum.accumulate(np.maximum(spare, 0), axis=-1) - spare
    rises = np.take_along_axis(raised, np.argsort(order, axis=-1), axis=-1)
    return np.where(rises > 0, -np.sign(points) * special.ndtri(tails + rises), points)
