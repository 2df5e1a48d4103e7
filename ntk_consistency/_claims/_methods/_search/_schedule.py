"""Which round comes next, and when a search has done enough."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ....sets import Cube
from ..._climb import gap_of
from ._charts import LIMIT, Far
from ._plan import Plan
from ._reader import Reader
from ._rounds import Recipe, Record, Round

_MIXED = Recipe(screening=24, ascent=120, mutation=40, polish=120)
_POLISHED, _SCREENED = Recipe(screening=24, polish=200), Recipe(screening=240, polish=120)
_LONG, _HOP = Recipe(ascent=300, polish=30), Recipe(ascent=100, polish=20, hops=True)
_BRED, _ANNEALED = Recipe(breeding=500), Recipe(annealing=500)
_FAR = Recipe(screening=24, ascent=40, mutation=12, polish=24)

# They have their first turns in this order, and these shares while all come equally near.
_WITH_SLOPES = {
    _MIXED: 2,
    _POLISHED: 2,
    _SCREENED: 3,
    _LONG: 1.5,
    _HOP: 1.5,
    _BRED: 0.5,
    _ANNEALED: 0.5,
}
_IF_FLAT = {_MIXED: 1, _BRED: 2, _ANNEALED: 2, _SCREENED: 0.5, _HOP: 0.5}
_STRETCHES = {_LONG: (1, 2, 4), _HOP: (1, 1, 2), _BRED: (1, 2, 4, 4), _ANNEALED: (1, 2, 4, 8)}

_FAR_SHARE = 1 / 8  # of the steps, which go to the far tails
_LEAST_WEIGHT = 0.15  # of a kind of round that has come nowhere near the best
_STALE_HOPS = 12  # without a gain, after which the hops start from other points
_NO_GAP, _AGREEING = 1e-5, 3
_PATIENCE, _FIRST_TURNS = (
    3,
    1200,
)  # times the steps to its latest gain, or of its plan or first turns


def _as_near_as(gap: float) -> float:
    return gap + 0.1 * min(gap, 1)


def is_settled(gaps: Sequence[float]) -> bool:
    """Whether several independent tries came about as near to a violation as the best of them."""
    ranked = np.sort(np.maximum(gaps, _NO_GAP))
    return bool(ranked[:_AGREEING][-1] <= _as_near_as(ranked[0]))


class Schedule:
    """A kind of round gets more of the steps, the nearer its best has come to the best of all."""

    def __init__(
        self, read: Reader, plan: Plan, rng: np.random.Generator, advance: Callable[[float], None]
    ) -> None:
        self._read, self._plan, self._rng, self._advance = read, plan, rng, advance
        self._spent: dict[Recipe, list[int]] = {}  # the steps of each turn
        self._gaps: dict[Recipe, list[float]] = {}  # by how much the fresh starts of each missed
        self._peaks, self._stale_hops = Record(plan.rows, read.size), 0
        self._least_gap, self._steps, self._steps_at_a_gain = math.inf, 0, 0
        self._latest: Round | None = None
        self._is_flat, self._liked = False, np.empty((0, 3))

    @property
    def is_gaining(self) -> bool:
        """Its rounds disagree, and it has not been long without a gain. Flat ground gives few."""
        # A hop starts from what others found, so it can better the best, but not confirm it.
        fresh = [gap for kind, gaps in self._gaps.items() if not kind.hops for gap in gaps]
        is_bettered = _as_near_as(self._least_gap) < min(fresh)
        is_early = len(fresh) < _AGREEING and self._plan.steps >= _MIXED.steps
        if self._is_flat:
            return is_early or is_bettered or not is_settled(fresh)
        waiting_from = max(self._steps_at_a_gain, self._plan.steps, _FIRST_TURNS)
        is_recent = self._steps < _PATIENCE * waiting_from
        return self._least_gap > _NO_GAP and is_recent and (is_bettered or not is_settled(fresh))

    def rounds(self, limit_of: Callable[[int], float] = lambda number: LIMIT) -> Iterator[Round]:
        """Each after it has run, within the cube that `limit_of` gives for its number."""
        for number in itertools.count():
            kind = self._next()
            turns, stretches = self._spent.setdefault(kind, []), _STRETCHES.get(kind, (1,))
            recipe = kind.stretched(stretches[len(turns) % len(stretches)])
            left = self._plan.steps - self._steps
            if number and left < kind.steps / 4:
                left = self._plan.most_steps - self._steps
                if left < kind.steps or not self.is_gaining:
                    return
            recipe = recipe.within(left)
            yield (done := self._run(recipe, limit_of(number)))
            turns.append(recipe.steps)
            self._steps += recipe.steps
            self._learn(kind, done)

    def far_rounds(self, far: Far) -> Iterator[Round]:
        steps = math.ceil(_FAR_SHARE * self._plan.steps)
        for _ in range(max(1, steps // _FAR.steps)):
            yield self._run(_FAR.within(steps), LIMIT, far)

    def _run(self, recipe: Recipe, limit: float, far: Far | None = None) -> Round:
        region = Cube(self._read.size, limit)
        current = Round(self._read, region, self._plan.rows, self._rng, self._advance, far)
        before = self._peaks if recipe.hops else self._latest and self._latest.promising
        current.run(recipe, before, self._liked)
        self._latest = current
        return current

    def _next(self) -> Recipe:
        kinds = _IF_FLAT if self._is_flat else _WITH_SLOPES
        if untried := [kind for kind in kinds if kind not in self._gaps]:
            return untried[0]
        gaps = np.clip([min(self._gaps[kind]) for kind in kinds], _NO_GAP, 1e300)
        weights = np.maximum((gaps.min() / gaps) ** 2, _LEAST_WEIGHT) * [*kinds.values()]
        return [*kinds][np.argmin([sum(self._spent[kind]) for kind in kinds] / weights)]

    def _learn(self, kind: Recipe, done: Round) -> None:
        if not self._gaps:
            self._is_flat = done.is_flat
        found, best = done.promising, self._peaks.values.max()
        self._gaps.setdefault(kind, []).append(
            gap_of(found.values[done.is_fresh].max(initial=-np.inf))
        )
        if kind.ascent and not kind.hops:
            self._liked = done.manners[found.best_rows()[: max(2, len(found.values) // 16)]]
        if _as_near_as(gap := max(gap_of(found.values.max()), _NO_GAP)) < self._least_gap:
            self._steps_at_a_gain = self._steps
        self._least_gap = min(self._least_gap, gap)
        has_gained = gap_of(found.values.max()) < 0.99 * gap_of(best)
        self._stale_hops = 0 if has_gained else self._stale_hops + kind.hops
        if self._stale_hops == _STALE_HOPS:
            self._peaks, self._stale_hops = Record(*found.points.shape), 0
        elif not (kind.breeding or kind.annealing) or self._is_flat:  # whose rows are all alike
            self._peaks.offer(found.points, found.words, found.values)
