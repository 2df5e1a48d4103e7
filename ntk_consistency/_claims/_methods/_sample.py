"""A run of plain draws, gathered in little more memory than the result keeps."""

import collections
import dataclasses
import math
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from ..._support import require_memory
from .._program import Batch
from .._statement import UNDECIDED, VIOLATED, Summary, worst_of
from ._evidence import Witness, witness_of

_FLAGS = "given", "has_nan", "overflowed", "unbounded"
_BYTES_A_DRAW = 32  # the two sides and the status, with room to work
_LONG_RUN = 2**22


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Sample:
    """The sides are those of each draw's worst entry. The counts are of `Summary`'s flags."""

    status: Int[np.ndarray, " draws"]
    lhs: Float[np.ndarray, " draws"]
    rhs: Float[np.ndarray, " draws"]
    is_frail: Bool[np.ndarray, " draws"]
    given: int
    has_nan: int
    overflowed: int
    unbounded: int
    looseness: float | None  # the least rhs/lhs, after dropping the share q of the draws
    witness: Witness

    @property
    def draws(self) -> int:
        return len(self.status)

    @property
    def violations(self) -> int:
        return int(np.count_nonzero(self.status == VIOLATED))

    @property
    def undecided(self) -> int:
        return int(np.count_nonzero(self.status == UNDECIDED))


class Tally:
    """Takes batches until it has `capacity` draws. Memory that it does not fill costs nothing."""

    def __init__(self, capacity: int, q: float = 0.0) -> None:
        require_memory(f"Recording {capacity} draws", _BYTES_A_DRAW * capacity, "Take fewer draws.")
        if capacity > 2**32:
            raise ValueError(f"A seed has 2**32 draws, but {capacity} were asked for. Take fewer.")
        self.capacity, self.count, self._q = capacity, 0, q
        self._status, self._is_frail = np.empty(capacity, np.int8), np.zeros(capacity, bool)
        self._lhs, self._rhs = _Column(capacity), _Column(capacity)
        self._flags: collections.Counter[str] = collections.Counter()
        self._ratios = _Smallest(allowed_failures(q, capacity) + 1 if q < 1 else 1)
        self._worst: Any = None

    def add(self, batch: Batch, *, most: int | None = None) -> None:
        """Take the batch's draws, or its first `most`."""
        room = self.capacity - self.count
        new = Summary(
            *(part[: room if most is None else min(room, most)] for part in batch.summary)
        )
        places = slice(self.count, self.count + len(new.status))
        self._status[places] = new.status
        if new.is_frail.any():
            self._is_frail[places] = new.is_frail
        self._lhs.write(places, new.lhs)
        self._rhs.write(places, new.rhs)
        self._flags.update({flag: int(np.count_nonzero(getattr(new, flag))) for flag in _FLAGS})
        self._ratios.add(new.ratio)
        place = worst_of(new.status, new.severity)
        rank = new.status[place], new.severity[place]
        if self._worst is None or rank > self._worst[0]:
            self._worst = rank, self.count + place, lambda: batch.fetch(place)
        self.count = places.stop

    def sample(self) -> Sample:
        _, index, fetch = self._worst
        return Sample(
            status=self._status[: self.count],
            lhs=self._lhs.first(self.count),
            rhs=self._rhs.first(self.count),
            is_frail=self._is_frail[: self.count],
            **{flag: self._flags[flag] for flag in _FLAGS},
            looseness=self._ratios.after(allowed_failures(self._q, self.count)),
            witness=witness_of(fetch(), index),
        )


def allowed_failures(q: float, draws: int) -> int:
    return math.floor(min(q, 1) * draws + 1e-9)


class _Column:
    """One side of each draw. Usually one side is a constant, which a long run stores only once."""

    def __init__(self, capacity: int) -> None:
        self._values, self._is_constant = np.empty(capacity), capacity > _LONG_RUN

    def write(self, places: slice, values: Float[np.ndarray, " n"]) -> None:
        if places.start == 0:
            self._values[0] = values[0]
        if self._is_constant and np.any(values != self._values[0]):
            self._values[: places.start], self._is_constant = self._values[0], False
        if not self._is_constant:
            self._values[places] = values

    def first(self, count: int) -> Float[np.ndarray, " count"]:
        return (
            np.broadcast_to(self._values[0], count) if self._is_constant else self._values[:count]
        )


class _Smallest:
    """The least `count` numbers of a stream, apart from NaN."""

    def __init__(self, count: int) -> None:
        self._count, self._parts, self._held, self._ceiling = count, [], 0, math.inf

    def add(self, values: Float[np.ndarray, " n"]) -> None:
        self._parts.append(values[values <= self._ceiling])
        self._held += len(self._parts[-1])
        if self._held > 1.25 * self._count + 1024 or len(self._parts) > self._count + 1024:
            held = np.concatenate(self._parts)
            if len(held) >= self._count:
                held.partition(self._count - 1)
                held, self._ceiling = held[: self._count], held[self._count - 1]
            self._parts, self._held = [held], len(held)

    def after(self, dropped: int) -> float | None:
        """The least that is left after dropping so many."""
        return least_after(np.concatenate(self._parts), dropped) if dropped < self._count else None


def least_after(values: Float[np.ndarray, " n"], dropped: int) -> float | None:
    return float(np.partition(values, dropped)[dropped]) if dropped < len(values) else None
