"""The first pass over a claim's parameters, by plain draws. Callers enter `claim_settings`."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._methods import Request
from .._program import derived_seed, program_of
from .._statement import Bound, Claim, for_host, name_of
from . import _proposals
from ._space import REJECTIONS, Position, Setting, Space, blaming
from ._trial import Skip, Trial, drawn_trial, exact_trial, screening_draws

_POINTS_PER_COMPILATION, _IF_QUANTIFIED = 12, 3
# Repeats and skipped points are cheap, but in a finite space they would go on for ever.
_PROPOSALS_PER_POINT, _MOST_FRUITLESS = 20, 4000
_BISECTIONS = 14
_PEAKS, _PEAK_RADIUS = 4, 0.15


class Visit(NamedTuple):
    position: Position
    setting: Setting
    claim: Claim
    bound: Bound
    trial: Trial


class Skipped(NamedTuple):
    reason: Skip
    claim: Claim
    error: Exception | None = None


@dataclasses.dataclass(frozen=True)
class Survey:
    visits: tuple[Visit, ...]
    skipped: collections.Counter[Skip]
    first_skipped: dict[Skip, Skipped]


def peaks_of(visits: Sequence[Visit]) -> list[int]:
    """The places of the best visits, best first, leaving out those close to a better one."""
    peaks: list[int] = []
    for place in sorted(range(len(visits)), key=lambda at: visits[at].trial.rank, reverse=True):
        gaps = (np.abs(visits[place].position - visits[peak].position).max() for peak in peaks)
        if all(gap > _PEAK_RADIUS for gap in gaps):
            peaks.append(place)
            if len(peaks) == _PEAKS:
                break
    return peaks


def survey(
    space: Space,
    evolved: Sequence[Position],
    *,
    request: Request,
    budget: int,
    advance: Callable[[], None],
) -> Survey:
    """What has evolved, or else the edges, an even spread, and steps from the best points.

    It ends when one plainly fails.
    """
    rng = np.random.default_rng(derived_seed(request.seed, 0))
    log = _Log(space, request, budget, rng)
    compilations = budget // (_IF_QUANTIFIED if space.is_quantified else _POINTS_PER_COMPILATION)
    phases = [
        _Phase(_proposals.edges(space, budget, rng), until=budget, compilations=math.inf),
        _Phase(
            _proposals.spread(space.size, rng), until=budget // 2, compilations=compilations // 2
        ),
        _Phase(
            _proposals.steps(space.size, log.peaks, rng), until=budget, compilations=compilations
        ),
    ]
    if evolved:
        phases = [_Phase(iter(evolved), until=budget, compilations=math.inf)]
    for phase in phases:
        fruitless = 0
        for position in itertools.islice(
            phase.proposals, min(_PROPOSALS_PER_POINT * budget, 2**62)
        ):
            if log.spent >= phase.until or fruitless >= _MOST_FRUITLESS or log.is_settled:
                break
            is_spent = log.try_out(position, may_compile=log.compilations < phase.compilations)
            fruitless = 0 if is_spent else fruitless + 1
            if is_spent:
                advance()
    return Survey(tuple(log.visits), log.skipped, log.first_skipped)


class _Phase(NamedTuple):
    proposals: Iterator[Position]
    until: int  # so many points have been measured
    compilations: float  # beyond which a point moves to sizes that are compiled already


class _Log:
    """What has been tried so far."""

    def __init__(
        self, space: Space, request: Request, budget: int, rng: np.random.Generator
    ) -> None:
        self._space, self._request, self._budget, self._rng = space, request, budget, rng
        self.visits: list[Visit] = []
        self.skipped: collections.Counter[Skip] = collections.Counter()
        self.first_skipped: dict[Skip, Skipped] = {}
        self.spent = self._borders = 0
        self._seen: set[tuple] = set()
        self._compiled: dict[tuple, Position] = {}
        self._peaks: list[Position] | None = None

    @property
    def compilations(self) -> int:
        return len(self._compiled)

    @property
    def is_settled(self) -> bool:
        return bool(self.visits) and self.visits[-1].trial.is_decisive

    def peaks(self) -> list[Position]:
        if self._peaks is None:
            self._peaks = [self.visits[place].position for place in peaks_of(self.visits)]
        return self._peaks

    def try_out(self, position: Position, *, may_compile: bool) -> bool:
        """Measure the point, or one near it that can be measured. Whether that was done."""
        visit = self._admitted(position)
        if visit is Skip.hypothesis and (border := self._border(position)) is not None:
            visit = self._admitted(border)
        if not isinstance(visit, Visit):
            return False
        with blaming(name_of(visit.claim), visit.setting.values):
            trial = exact_trial(for_host(visit.claim), visit.bound)

        if trial is None and visit.claim.traced:
            axes, identity = visit.setting.axes, visit.setting.identity
            statics = tuple(identity[name] for name in axes if axes[name].is_static)
            if statics in self._compiled or may_compile or not self._compiled:
                self._compiled.setdefault(statics, visit.position)
            elif not isinstance(
                visit := self._admitted(self._nearest_compiled(visit.position)), Visit
            ):
                return False
        self._measure(visit, trial)
        return True

    def _admitted(self, position: Position) -> Visit | Skip | None:
        """A visit with no trial yet, or why the point is skipped, or `None` if it has been seen."""
        (setting,) = self._space.settings(position[None])
        identity = (
            tuple(setting.identity.values())
            if isinstance(setting, Setting)
            else (position.tobytes(),)
        )
        if identity in self._seen:
            return None
        try:
            claim, variant = self._space.variant(setting)
            bound = variant.bound
        except REJECTIONS as error:
            return self._skip(identity, Skipped(Skip.rejected, self._space.claim, error))
        if not all(bound.hypotheses.values()):
            return self._skip(identity, Skipped(Skip.hypothesis, claim))
        if bound.failure_probability >= 1:
            return self._skip(identity, Skipped(Skip.no_promise, claim))
        assert isinstance(setting, Setting)
        return Visit(position, setting, claim, bound, Trial("draws", 0.0, -math.inf))

    def _skip(self, identity: tuple, skipped: Skipped) -> Skip:
        self._seen.add(identity)
        self.skipped[skipped.reason] += 1
        self.first_skipped.setdefault(skipped.reason, skipped)
        return skipped.reason

    def _measure(self, visit: Visit, exact: Trial | None) -> None:
        self.spent += 1
        identity, trial = tuple(visit.setting.identity.values()), exact
        if trial is None:
            with blaming(name_of(visit.claim), visit.setting.values):
                program = program_of(
                    visit.claim,
                    visit.bound,
                    mesh=self._request.mesh,
                    is_quantified=self._space.is_quantified,
                )
                seed = derived_seed(self._request.seed, 1, self.spent)
                trial = drawn_trial(program, seed=seed, draws=screening_draws(program))
        if isinstance(trial, Skip):
            self._skip(identity, Skipped(trial, visit.claim))
        else:
            self._seen.add(identity)
            self.visits.append(visit._replace(trial=trial))
            self._peaks = None

    def _border(self, outside: Position) -> Position | None:
        """A point that only just meets the hypotheses: where one is too weak, it fails there."""
        if not self.visits or self._borders >= min(self.spent // 3 + 1, self._budget // 4):
            return None
        self._borders += 1
        inside = self.visits[self._rng.integers(len(self.visits))].position
        for _ in range(_BISECTIONS):
            middle = (inside + outside) / 2
            try:
                variant = self._space.variant(self._space.settings(middle[None])[0])[1]
                is_inside = all(variant.bound.hypotheses.values())
            except REJECTIONS:
                return None
            inside, outside = (middle, outside) if is_inside else (inside, middle)
        return inside

    def _nearest_compiled(self, position: Position) -> Position:
        moved = np.where(self._space.is_static, np.array([*self._compiled.values()]), position)
        return moved[np.linalg.norm(moved - position, axis=1).argmin()]
