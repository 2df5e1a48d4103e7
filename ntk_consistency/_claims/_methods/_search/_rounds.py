"""One round of a search: screen many points, then climb from some."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from ...._interpreter import Softness
from ....sets import Cube
from ..._climb import foci_of
from ._charts import Far
from ._phase import Climb, Gait, Phase, Seen
from ._reader import Reader, Rows, Team, Words
from ._starts import varied_starts

Manners = Float[np.ndarray, "starts 3"]  # of an ascent: its first width, its rate, and its thrift

_SCREENS_FOR_A_SLOPE = 3  # a long search reads values alone, for that much less
_KICKED = 2.5  # the farthest that a hop starts, since a sample further out hardly moves


class Recipe(NamedTuple):
    """The steps of each phase, in order; and whether it starts near the best points so far."""

    screening: int = 0
    ascent: int = 0
    mutation: int = 0
    polish: int = 0
    annealing: int = 0
    breeding: int = 0
    hops: bool = False

    @property
    def steps(self) -> int:
        return sum(self[:-1])

    def stretched(self, factor: float) -> "Recipe":
        return Recipe(*(math.ceil(factor * phase) for phase in self[:-1]), hops=self.hops)

    def within(self, steps: int) -> "Recipe":
        return self.stretched(min(1, steps / self.steps))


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
        is_fresh: The rows that did not start from an earlier round's points. In a hop, all.
        is_flat: Whether the function itself had no slope at any start, as a discrete one has none.
    """

    def __init__(
        self,
        read: Reader,
        region: Cube,
        starts: int,
        rng: np.random.Generator,
        advance: Callable[[float], None],
        far: Far | None = None,
    ) -> None:
        self.far = far
        self._read, self._region, self._rng, self._advance = read, region, rng, advance
        self._words = rng.integers(2**32, size=(starts, 2), dtype=np.uint32)
        self._foci = foci_of(starts, read.entries, rng)
        self.screened, self.climbed, self.tightest, self.promising, self.unseen = (
            Record(starts, region.size) for _ in range(5)
        )

        self.is_fresh, self.is_flat = np.ones(starts, bool), False
        self.manners = np.empty((0, 3))

    def run(self, recipe: Recipe, before: Record | None, liked: Manners) -> None:
        region, rng, starts = self._region, self._rng, len(self._words)
        if recipe.annealing or recipe.breeding:
            self._foci[:], self._words[:] = -1, self._words[0]
            gait = Gait.annealing if recipe.annealing else Gait.breeding
            self._walk(gait, recipe.steps, self._typical())
            return
        if recipe.screening:
            points = self._screen(recipe.screening, before)
        else:
            points = self._kicked(before) if before and recipe.hops else self._typical()
        self.manners = manners = _manners(starts, liked, rng)
        if before and recipe.hops:  # some only refine the best peaks, with small steps
            best = before.best_rows()[: starts // 8]
            rows = np.argsort(before.values, kind="stable")[: len(best)]
            points[rows], self._words[rows] = (
                region.project(before.points[best]),
                before.words[best],
            )
            manners[rows, :2] *= 10 ** rng.uniform(-1.5, -0.5, (len(rows), 1))
        softness = Softness(manners[:, 0], manners[:, 2] > 0)
        sharp = softness._replace(width=np.zeros(starts))
        self.is_flat = not self._has_slopes(points, sharp)
        if self.is_flat:
            ascent = recipe.ascent * self._has_slopes(points, softness)
            recipe = Recipe(ascent=ascent, mutation=recipe.steps - recipe.screening - ascent)
        points = self._walk(Gait.ascent, recipe.ascent, points, softness)
        points = self._walk(Gait.mutation, recipe.mutation, points)
        self._walk(Gait.polish, recipe.polish, points, sharp)

    def _has_slopes(self, points: Rows, softness: Softness) -> bool:
        return bool(self._walk(Gait.looking, 1, points, softness, weight=0).any())

    def _screen(self, steps: int, before: Record | None) -> Rows:
        """The starts: half are fresh, a quarter screened best, a quarter the last round's best."""
        count, is_cheap = len(self._words), self._read.is_long and self._read.has_slopes
        screens = _SCREENS_FOR_A_SLOPE if is_cheap else 1
        self._walk(Gait.screening, screens * steps, self._fresh(), weight=1 / screens)
        points, quarter = self._fresh(), math.ceil(count / 4)
        kept = self.promising.best_rows()[: quarter if before else 2 * quarter]
        points[kept] = self._charted(self.promising.points[kept])
        if before is not None:
            earlier = before.best_rows()[:quarter]
            rows = np.setdiff1d(np.arange(count), kept)[: len(earlier)]
            earlier = earlier[: len(rows)]
            points[rows] = self._charted(before.points[earlier])
            self._words[rows], self.is_fresh[rows] = before.words[earlier], False
        return self._region.project(points)

    def _kicked(self, peaks: Record) -> Rows:
        """Basin hopping. Each row leaves its own peak, but the worst quarter leave the best."""
        rng, ranked = self._rng, np.argsort(-peaks.values, kind="stable")
        rows, quarter = np.arange(len(ranked)), len(ranked) // 4
        rows[ranked[len(ranked) - quarter :]] = ranked[np.arange(quarter) // 4]
        self._words[:], points = peaks.words[rows], peaks.points[rows].clip(-_KICKED, _KICKED)
        lots, sizes = rng.random(points.shape), 10 ** rng.uniform(-1.5, -0.3, (len(rows), 1))
        is_redrawn = lots <= np.maximum(lots.min(axis=1, keepdims=True), sizes / 2)
        is_shaken = rng.random((len(rows), 1)) < 0.5
        fresh = self._typical()
        points = np.where(
            is_shaken, points + 2 * sizes * fresh, np.where(is_redrawn, fresh, points)
        )
        return self._region.project(np.where(peaks.values[rows, None] > -np.inf, points, fresh))

    def _typical(self) -> Rows:
        shape = len(self._words), self._region.size
        return self._region.project(self._rng.standard_normal(shape))

    def _charted(self, z: Rows) -> Rows:
        return z if self.far is None else self.far.inverse(z)

    def _fresh(self) -> Rows:
        return self._region.project(varied_starts(self._rng, len(self._words), self._region.size))

    def _walk(
        self,
        gait: Gait,
        steps: int,
        points: Rows,
        softness: Softness | None = None,
        weight: float = 1,
    ) -> Any:
        """Where the rows end, or their slopes if they only look. A step counts for its `weight`."""
        if not steps:
            return points
        read, rng, count, is_looking = self._read, self._rng, len(points), gait == Gait.looking
        phase = Phase.of(
            gait, steps, self._region, self.far, lot=rng.random(), wants_slopes=is_looking
        )
        softness = softness or Softness(np.zeros(count), np.zeros(count, bool))
        teams = [
            Team(
                phase.started(
                    points[rows], self.manners[rows, 1:2] if gait == Gait.ascent else 0.0
                ),
                read.bank(None if is_looking else rng),
                self._words[rows],
                self._foci[rows],
                Softness(*(part[rows] for part in softness)),
            )
            for rows in np.arange(count).reshape(-1, read.starts)
        ]

        def outcome(climb: Climb) -> tuple[Seen, Rows]:
            return climb.seen, climb.moves[
                gait
            ].points if gait in climb.moves else climb.reading.slope

        work = weight * steps * count
        seen, ends = zip(
            *read.walked(phase, teams, steps, outcome, lambda x: self._advance(x * work)),
            strict=True,
        )
        best = (np.concatenate(parts, axis=1) for parts in zip(*seen, strict=True))
        first = self.screened if gait == Gait.screening else self.climbed
        for record, found, values in zip(
            (first, self.tightest, self.promising, self.unseen), *best, strict=True
        ):
            record.offer(found, self._words, values)
        return np.concatenate(ends)


def _manners(starts: int, liked: Manners, rng: np.random.Generator) -> Manners:
    """Most are near some that are `liked`. Of the others, a quarter keep the real slopes."""
    widths = np.where(rng.random(starts) < 0.25, 0, 10 ** rng.uniform(-1.7, 0, starts))
    rates = 10 ** rng.uniform(-1.4, -0.3, starts)
    manners = np.stack([widths, rates, rng.random(starts) < 0.25], axis=1)
    if len(liked):
        near = rng.choice(liked, starts) * 10 ** rng.uniform(-0.25, 0.25, (starts, 3))
        manners = np.where(rng.random((starts, 1)) < 0.6, near.clip(max=1), manners)
    return manners
