"""Drawing for a bound in expectation, up to any count, whatever the size of a batch."""

import math
from collections.abc import Callable

import numpy as np

from ..._program import Batch, Program, program_of
from ..._statement import Sides, Summary, untightened
from .._sample import Tally
from ._gaps import NO_SUPPORT, Gaps

_VALUES_AT_ONCE = 2**15  # small batches are joined, or NumPy's overhead would exceed their cost


class Drawing:
    def __init__(self, program: Program, seed: int, most: int) -> None:
        self.tally = Tally(most)
        self._name, self._batches = program.name, program.batches(seed)
        first = next(self._batches)
        assert first.sides is not None
        self.gaps = Gaps(first.sides.lhs.shape[1:], _support(program, seed, first.sides.rhs[0]))
        self._batch, self._sides, self._used = first, self._sides_of(first), 0

    def draw_until(self, count: int, advance: Callable[[int], None]) -> None:
        waiting, values = [], 0
        while self.tally.count < count:
            waiting.append(self._take(count - self.tally.count))
            advance(len(waiting[-1].lhs))
            values += waiting[-1].lhs.size
            if values >= _VALUES_AT_ONCE or self.tally.count == count:
                self.gaps.add(Sides(*map(np.concatenate, zip(*waiting, strict=True))))
                waiting, values = [], 0

    def _take(self, most: int) -> Sides:
        """The rest of the batch, or its next `most` draws."""
        if self._used == len(self._sides.lhs):
            self._batch = next(self._batches)
            self._sides, self._used = self._sides_of(self._batch), 0
        batch, start = self._batch, self._used
        self._used = min(start + most, len(self._sides.lhs))
        piece = slice(start, self._used)
        summary = Summary(*(part[piece] for part in batch.summary))
        self.tally.add(Batch(summary, None, lambda place: batch.fetch(start + place)))
        return Sides(*(part[piece] for part in self._sides))

    def _sides_of(self, batch: Batch) -> Sides:
        assert batch.sides is not None
        if (shape := batch.sides.lhs.shape[1:]) != self.gaps.shape:
            raise ValueError(
                f"{self._name}.draw() gave the shapes {self.gaps.shape} and {shape}, but each "
                "entry needs a mean of its own. Pad to one shape, with given=False in the padding."
            )
        return Sides.of(batch.sides)


def _support(program: Program, seed: int, rhs: np.ndarray) -> tuple[float, float]:
    """That of the gaps as they are drawn. Tightening raises each by what it takes from rhs."""
    (low, high), factors = program.bound.support or NO_SUPPORT, program.factors
    if (low, high) == NO_SUPPORT or not factors:
        return low, high
    if not program.rhs_reads_key:
        written = program_of(untightened(program.claim)).inequality(seed, 0).rhs
        with np.errstate(invalid="ignore"):
            taken = np.nan_to_num(written - rhs)
        return low + float(taken.min()), high + float(taken.max())
    return (low if min(factors) >= 1 else -math.inf), (high if max(factors) <= 1 else math.inf)
