"""One round of a search: screen many points, then climb from some."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from ....sets import Cube
from ..._climb import Ascent, Move, Mutation, Noise, Polish, Reading, foci_of
from ._charts import Far
from ._reader import Reader, Rows, Words
from ._starts import varied_starts

_SCREENS_FOR_A_SLOPE = 3  # a long search reads values alone, for that much less
_PATIENCE = 12  # steps, over which a climb must gain a thousandth of what it lacks
_STEEPEST = 1e100
_TIED = 1e-9  # a score this near 0 is that of equal sides, where most climbs end


class Recipe(NamedTuple):
    """The steps of each phase, in order."""

    screening: int
    ascent: int
    mutation: int
    polish: int

    def within(self, steps: int) -> "Recipe":
        share = min(1, steps / sum(self))
        return Recipe(*(math.ceil(share * phase) for phase in self))


# Each kind of move finds what the others miss, so rounds take these in turn.
RECIPES = Recipe(24, 120, 40, 120), Recipe(24, 0, 0, 200), Recipe(240, 0, 0, 120)
FAR_RECIPE = Recipe(24, 40, 12, 24)


class Record:
    """For each row, the point with the highest value so far."""

    def __init__(self, starts: int, size: int) -> None:
        self.points, self.words = np.zeros((starts, size)), np.zeros((starts, 2), np.uint32)
        self.values = np.full(starts, -np.inf)

    def offer(self, points: Rows, words: Words, values: Float[np.ndarray, " starts"]) -> None:
        rows = values > self.values
        self.points[rows], self.words[rows] = points[rows], words[rows]
        self.values[rows] = values[rows]

    def best_rows(self) -> np.ndarray:
        return np.argsort(-self.values, kind="stable")[: np.sum(self.values > -np.inf)]


class Round:
    """It keeps a few records, each with one point of the tape for each start.

    Attributes:
        screened: The highest scores among the points screened.
        climbed: Likewise on the climbs.
        tightest: The least rhs/lhs, negated, among the points that are not violated.
        promising: The highest scores among the points that are neither violated nor tied.
        unseen: The most ordinary among those at which floats gave out.
    """

    def __init__(
        self,
        read: Reader,
        region: Cube,
        starts: int,
        rng: np.random.Generator,
        advance: Callable[[int], None],
        far: Far | None = None,
    ) -> None:
        self.far = far
        self._read, self._region, self._rng, self._advance = read, region, rng, advance
        self._words = rng.integers(2**32, size=(starts, 2), dtype=np.uint32)
        self._foci = foci_of(starts, read.entries, rng)
        self.screened, self.climbed, self.tightest, self.promising, self.unseen = (
            Record(starts, region.size) for _ in range(5)
        )

    def run(self, recipe: Recipe, before: "Round | None") -> None:
        points = self._screen(recipe.screening, before)
        starts = len(points)
        # A quarter of the starts keep the function's own slopes at its gates.
        widths = np.where(np.arange(starts) % 4 == 3, 0, 10 ** self._rng.uniform(-1.5, 0, starts))
        rates = 10 ** self._rng.uniform(-1.2, -0.3, (starts, 1))
        if not self._observe(points, self.climbed, widths).slope.any():
            recipe = Recipe(0, 0, sum(recipe) - recipe.screening, 0)
        phases = [
            (Ascent(self._region, rate=rates), recipe.ascent),
            (Mutation(self._region), recipe.mutation),
            (Polish(self._region, history=8), recipe.polish),
        ]
        for move, steps in phases:
            points = self._climb(move, steps, points, widths)

    def _screen(self, steps: int, before: "Round | None") -> Rows:
        """The starts: half are fresh, a quarter screened best, a quarter the last round's best."""
        count, is_cheap = len(self._words), self._read.is_long and self._read.has_slopes
        for _ in range(steps):
            for _ in range(_SCREENS_FOR_A_SLOPE if is_cheap else 1):
                self._observe(self._fresh(), self.screened)
            self._advance(count)
        points, quarter = self._fresh(), math.ceil(count / 4)
        kept = self.promising.best_rows()[: quarter if before else 2 * quarter]
        points[kept] = self._charted(self.promising.points[kept])
        if before is not None:
            earlier = before.promising.best_rows()[:quarter]
            rows = np.setdiff1d(np.arange(count), kept)[: len(earlier)]
            earlier = earlier[: len(rows)]
            points[rows] = self._charted(before.promising.points[earlier])
            self._words[rows] = before.promising.words[earlier]
        return self._region.project(points)

    def _charted(self, z: Rows) -> Rows:
        return z if self.far is None else self.far.inverse(z)

    def _fresh(self) -> Rows:
        return self._region.project(varied_starts(self._rng, len(self._words), self._region.size))

    def _climb(self, move: Move, steps: int, points: Rows, widths: np.ndarray) -> Rows:
        state: Any = move.init(points)
        earlier = -np.inf
        for step in range(steps):
            progress, noise = step / steps, None
            if move.needs_slope:
                fading = 0.01**progress if isinstance(move, Ascent) else 0.0
                reading = self._observe(state.probes, self.climbed, fading * widths)
            else:
                reading = self._observe(state.probes, self.climbed)
                gaussians = tuple(self._rng.standard_normal((2, *points.shape)))
                noise = Noise(gaussians, self._rng.random((4, len(points), 1)))
            state = move.step(state, reading, progress, noise)
            self._advance(len(points))
            if isinstance(move, Polish) and step % _PATIENCE == 0 and steps - step > 2 * _PATIENCE:
                state = self._restart_stalled(move, state, earlier)
                earlier = state.heights
        return state.points

    def _restart_stalled(self, move: Polish, state: Any, earlier: Any) -> Any:
        """Most climbs soon end on equal sides. Their rows are better spent on new starts."""
        to_go = np.minimum(-state.heights, 1)
        is_stalled = (to_go > 0) & (state.heights - earlier < 1e-3 * to_go + 1e-14)
        fresh = move.init(self._fresh())
        return type(state)(*map(functools.partial(np.where, is_stalled), fresh, state))

    def _observe(self, points: Rows, record: Record, widths: np.ndarray | None = None) -> Reading:
        words = self._words
        charted, points = points, points if self.far is None else self.far(points)
        reading = self._read(points, words, self._foci, widths)
        is_unseen = reading.is_lost | ((reading.score == -np.inf) & (reading.rhs == np.inf))
        if self.far is not None:
            slope = np.nan_to_num(reading.slope * self.far.slope(charted), posinf=0, neginf=0)
            reading = reading._replace(slope=np.clip(slope, -_STEEPEST, _STEEPEST))
            is_unseen |= (reading.lhs == 0) & (reading.rhs == 0)
        record.offer(points, words, reading.score)
        self.tightest.offer(points, words, np.where(reading.score <= 0, -reading.ratio, -np.inf))
        self.promising.offer(
            points, words, np.where(reading.score < -_TIED, reading.score, -np.inf)
        )
        if is_unseen.any():
            self.unseen.offer(points, words, np.where(is_unseen, -abs(points).max(axis=1), -np.inf))
        return reading
