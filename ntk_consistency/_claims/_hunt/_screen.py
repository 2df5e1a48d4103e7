"""A quick score for each of many instances. It only steers the search, and decides nothing."""

import collections
import itertools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Float

from .._methods import allowed_failures, divergence, stated_probability
from .._program import Program, Variant, program_of
from .._statement import VIOLATED, Bound, Inequality, Part, Sides, name_of, summarise, tightenings
from ._axes import Points
from ._space import REJECTIONS, Setting, Space, blaming

UNTESTED = -2.0  # the scores of all others are above −1
_ROUNDING = 1e-9  # a smaller violation is no step towards a counterexample
_FEWEST_CARRIERS, _MODESTY = 20, 1e-5


def _nearness(drawn: Inequality, xp: Any) -> Any:
    summary = summarise(drawn, xp)
    is_violated = (summary.status == VIOLATED) & (summary.severity > _ROUNDING)
    nearness = xp.where(is_violated, summary.severity, xp.minimum(summary.severity, 0))
    # Beside a side of 0, or across it, the least rounding error would seem a large violation.
    is_tiny = (summary.lhs * xp.sign(summary.rhs) <= 0) & (summary.lhs - summary.rhs < _ROUNDING)
    nearness = xp.where(is_violated & is_tiny, -1.0, nearness)
    return xp.where(summary.has_nan | summary.overflowed, -np.inf, nearness)


def _sums(drawn: Inequality, xp: Any) -> Any:
    sides = Sides.of(drawn, xp)
    gaps, rhs = (xp.where(sides.given, part, 0) for part in (sides.lhs - sides.rhs, sides.rhs))
    count = sides.given.sum(axis=0)
    deviations = xp.where(sides.given, gaps - gaps.sum(axis=0) / xp.maximum(count, 1), 0)
    return count, *(part.sum(axis=0) for part in (gaps, rhs, deviations**2, deviations**4))


class Board:
    """For each step that must always hold, the worst position that any step has come upon."""

    def __init__(self) -> None:
        self.best: dict[Part | None, tuple[float, Float[np.ndarray, " size"]]] = {}
        self.turn = itertools.count().__next__

    def offer(self, part: Part | None, scores: np.ndarray, positions: np.ndarray) -> None:
        row = int(np.argmax(np.nan_to_num(scores, nan=-np.inf)))
        if scores[row] > self.best.get(part, (UNTESTED,))[0]:
            self.best[part] = scores[row], positions[row].copy()


class Screen:
    """Higher is worse for the claim. All instances of a call get the same draws.

    Where draws fail, the score is their rate over q, and beyond q the evidence against it. Where
    none does, or `by_level`, it is how near the level that may fail comes.
    """

    def __init__(
        self,
        space: Space,
        *,
        by_level: bool,
        most_forms: int,
        board: Board | None,
        mesh: Mesh | None = None,
        prepared: Callable[[Program], Program] = lambda program: program,
    ) -> None:
        self._prepared, self._mesh = prepared, mesh
        self._board, self._part = board or Board(), getattr(space.claim, "part", None)
        self._space, self._by_level, self._most_forms = space, by_level, most_forms
        self._programs: dict[Hashable, Program] = {}
        self.instances = self.evaluations = 0
        self.tightest: tuple[float, Any] = -np.inf, None  # the nearest level, and its position
        self.last: Program | None = None  # that of the latest instance that took draws

    def __call__(
        self, positions: Float[np.ndarray, "count size"], seed: int, draws: int
    ) -> Float[np.ndarray, " count"]:
        return self.of_settings(self._space.settings(positions), seed, draws, positions)

    def of_settings(
        self,
        settings: Sequence[Setting | Exception],
        seed: int,
        draws: int,
        positions: Float[np.ndarray, "count size"] | None = None,
    ) -> Float[np.ndarray, " count"]:
        scores, forms = np.full(len(settings), -np.inf), collections.defaultdict(dict)
        self.instances, sizes = self.instances + len(settings), np.zeros(len(settings))
        for row, setting in enumerate(settings):
            try:
                variant = self._space.variant(setting)[1]
                score = _without_draws(variant)
            except REJECTIONS:
                continue
            sizes[row] = _size_of(setting)
            if score is not None:
                scores[row] = score
                continue
            form = variant.form_and_arrays[0]
            if form not in self._programs and len(self._programs) < self._most_forms:
                assert isinstance(setting, Setting)
                self._programs[form] = self._program_of(variant, setting)
            if form in self._programs:
                forms[form][row] = variant
        for form, variants in forms.items():
            self.last = self._programs[form]
            scores[[*variants]], levels, others = self._drawn(
                self.last, [*variants.values()], seed, draws
            )
            if positions is None:
                continue
            for part, found in others.items():
                self._board.offer(part, _modest(found, sizes[[*variants]]), positions[[*variants]])
            if max(levels) > self.tightest[0]:
                self.tightest = max(levels), positions[[*variants][np.argmax(levels)]].copy()
        return np.where(np.isnan(scores), -np.inf, _modest(scores, sizes))

    def on_the_board(self) -> list[Float[np.ndarray, " size"]]:
        best = self._board.best
        return [best[self._part][1]] if self._part in best else []

    def _program_of(self, variant: Variant, setting: Setting) -> Program:
        with blaming(name_of(variant.claim), setting.values):
            program = program_of(variant.claim, variant.bound, mesh=self._mesh, is_quantified=True)
            if not variant.claim.traced:
                program.inequality(0, 0)  # to learn whether it uses its key
        return self._prepared(program)

    @np.errstate(all="ignore")
    def _drawn(self, program: Program, variants: Sequence[Variant], seed: int, draws: int) -> Any:
        """The scores, the levels, and the scores of the steps that were computed with this one."""
        draws = 1 if program.ignores_key else draws
        self.evaluations += draws * len(variants)
        if program.bound.in_expectation and draws > 1:
            blocks = program.of_variants(variants, seed, draws, _sums)[program.part]
            sums = (part.sum(axis=1) for part in blocks)
            return _of_means(*sums, has_support=program.bound.support is not None), [-np.inf], {}
        readings = program.of_variants(variants, seed, draws, _nearness)
        rows = readings.pop(program.part).reshape(len(variants), -1)
        is_sure = draws == 1 or not any(x.bound.failure_probability for x in variants)
        others = {k: _squashed(x.max(axis=(1, 2))) for k, x in readings.items() if is_sure}
        if draws == 1:
            return _squashed(rows[:, 0]), [-np.inf], others
        pairs = [(row, x.bound) for row, x in zip(rows, variants, strict=True)]
        levels = [
            _level(row, bound, errors=2)
            if bound.failure_probability * len(row) >= _FEWEST_CARRIERS
            else -np.inf
            for row, bound in pairs
        ]
        return [self._of_draws(*pair) for pair in pairs], levels, others

    def _of_draws(self, nearness: Float[np.ndarray, " draws"], bound: Bound) -> float:
        q, draws = bound.failure_probability, len(nearness)
        failures = int(np.count_nonzero(nearness > 0))
        if self._by_level or not (q and failures):
            return _squashed(_level(nearness, bound) if self._by_level else nearness.max())
        # Less some of its error, or one stray failure at a tiny q would beat all.
        return _of_rate((failures - 0.8 * math.sqrt(failures * (1 - failures / draws))) / draws, q)


def _modest(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Of instances that are about as bad, prefer one of ordinary size."""
    return scores * (1 - _MODESTY * np.sign(scores) * np.log1p(sizes))


def _level(nearness: Float[np.ndarray, " draws"], bound: Bound, errors: float = 0) -> float:
    """That which the share q of the draws may exceed, less so many standard errors."""
    allowed = allowed_failures(bound.failure_probability, len(nearness))
    allowed = min(allowed + int(errors * math.sqrt(allowed)), len(nearness) - 1)
    return -np.partition(-nearness, allowed)[allowed]


def _size_of(setting: Any) -> float:
    points = [
        setting.values[name] for name, axis in setting.axes.items() if isinstance(axis, Points)
    ]
    return max(
        (float(np.abs(x).max()) for x in jax.tree.leaves(points) if eqx.is_array_like(x)), default=0
    )


def _without_draws(variant: Variant) -> float | None:
    claim, bound = variant.claim, variant.bound
    if unmet := sum(not met for met in bound.hypotheses.values()) + (
        bound.failure_probability >= 1
    ):
        return UNTESTED - unmet
    has_formula = not (bound.in_expectation or tightenings(claim))
    rate = stated_probability(claim, bound.value) if has_formula else None
    return None if rate is None else _of_rate(rate, bound.failure_probability)


def _of_rate(rate: float, q: float) -> float:
    if not q:
        return rate
    return rate / q if rate <= q else 1 + divergence(rate, q) ** 0.5


def _squashed(nearness: Any) -> Any:
    return np.where(
        nearness > 0, np.log1p(nearness), np.nan_to_num(nearness / (1 - nearness), nan=UNTESTED)
    )


def _of_means(
    count: Any, gaps: Any, rhs: Any, squares: Any, fourths: Any, *, has_support: bool
) -> Any:
    """Without a support, an entry with no variance to speak of could get no verdict."""
    excess = (gaps - np.sqrt(squares)) / np.where(rhs == 0, count, abs(rhs))
    is_regular = has_support | (squares**2 >= _FEWEST_CARRIERS * fourths) & (
        squares > (1e-6 * rhs / count) ** 2 * count
    )
    return np.where(is_regular & (count > 0), _squashed(excess), UNTESTED).max(axis=1)
