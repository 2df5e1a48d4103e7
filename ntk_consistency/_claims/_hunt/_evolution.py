"""Differential evolution of instances, in tribes that don't mix.

Each tribe keeps one value of every field that needs a compilation. The better tribes go on for
longer, with more draws. No slope is used: a worst law is often at a jump.
"""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from ..._support import progress_bar
from .._budgets import FEWEST_SCREENED, MOST_SCREENED, SCREENING
from .._methods import Request, is_settled
from .._program import AT_ONCE, derived_seed
from .._statement import name_of
from ._axes import Span
from ._climbing import climbed
from ._proposals import combinations, spread
from ._screen import UNTESTED, Board, Screen
from ._space import Position, Space

Members = Float[np.ndarray, "members size"]

BUDGET = 200  # points that are measured
_FEWEST_TRIBES, _USUAL_TRIBES, _GENERATIONS_WANTED = 2, 8, 40
_FEWEST_DRAWS, _MOST_DRAWS, _MOST_LAST_DRAWS = 32, 1024, 2**16  # at first; and to rank the tribes
_STAGES = (
    (0.5, None, 1),
    (0.25, 3, 4),
    (0.25, 2, 16),
)  # share of the work, tribes, times the draws
_TIED = 1e-7  # a score this near 0 is that of equal sides, where many searches end


class Evolved(NamedTuple):
    positions: list[Position]  # the best of each tribe, in order, and that of the least looseness
    instances: int
    evaluations: int


@dataclasses.dataclass
class _Tribe:
    members: Members
    scores: Float[np.ndarray, " members"]
    time_of_a_member: float
    time_of_a_draw: float  # 0 if it takes one, or none
    reads_key: bool = True  # so its scores change with the seed

    @property
    def best(self) -> Position:
        return self.members[self.scores.argmax()]

    def time(self, draws: int) -> float:
        return AT_ONCE * (self.time_of_a_member + draws * self.time_of_a_draw)


class Evolution:
    """With a `share` of the work, as one of the steps that write on one `board`.

    It does nothing if there is nothing to evolve, or too few instances can be afforded.
    """

    def __init__(
        self,
        space: Space,
        request: Request,
        *,
        budget: int,
        by_level: bool = False,
        share: float = 1.0,
        board: Board | None = None,
    ) -> None:
        self._space, self._seed, self._tribes, self._climbed = space, request.seed, [], 0
        if not space.is_quantified or space.is_static.all():
            return
        effort = math.sqrt(request.effort) * min(budget / BUDGET, 1)
        self._rng = np.random.default_rng(derived_seed(request.seed, 5))
        islands = _islands(space, math.ceil(_USUAL_TRIBES * effort**0.5), self._rng)
        self._screen = Screen(
            space,
            by_level=by_level,
            most_forms=2 * len(islands) + 4,
            board=board,
            mesh=request.mesh,
        )
        if board is not None:  # the steps have the same islands, and each its own luck
            self._rng = np.random.default_rng(derived_seed(request.seed, 5, board.turn()))
        if tribes := self._founded(islands, effort, share):
            with progress_bar(f"evolving {name_of(space.claim)}", 3, show=request.progress) as bar:
                self._last_draws = self._staged(tribes, effort * share, bar)
            self._tribes = tribes
            if space.has_sets and effort >= 1 and not by_level and request.method != "draws":
                self._climb(dataclasses.replace(request, share=share))

    def _climb(self, request: Request) -> None:
        """Where the tribes ended at unlike heights, they have not found the top."""
        scores = np.array([tribe.scores.max() for tribe in self._tribes])
        leader = self._tribes[scores.argmax()]
        if UNTESTED < scores.max() <= _TIED and not is_settled([*-scores]):
            position, self._climbed = climbed(self._space, leader.best, request)
            self._tribes.append(
                dataclasses.replace(leader, members=position[None], scores=scores[:1])
            )

    def ranked(self) -> Evolved | None:
        if not self._tribes:
            return None
        screen, seed = self._screen, derived_seed(self._seed, 7)
        bests = np.array([*(tribe.best for tribe in self._tribes), *screen.on_the_board()])
        scores = np.concatenate(
            [
                screen(bests[at : at + AT_ONCE], seed, self._last_draws)
                for at in range(0, len(bests), AT_ONCE)
            ]
        )
        order = np.argsort(-scores, kind="stable")
        tightest = [] if screen.tightest[1] is None else [screen.tightest[1]]
        return Evolved(
            [*bests[order], *tightest], screen.instances, screen.evaluations + self._climbed
        )

    def _founded(self, islands: list[Position], effort: float, share: float) -> list[_Tribe]:
        tribes, work = [], SCREENING * effort
        for island in islands:
            tribes.append(_founded(self._space, island, self._screen, self._rng))
            time = np.mean([tribe.time(_FEWEST_DRAWS) for tribe in tribes])
            if work / time * AT_ONCE < FEWEST_SCREENED:
                return []
        time = np.mean([tribe.time(4 * _FEWEST_DRAWS) for tribe in tribes])
        affordable = share * work / 2 / _GENERATIONS_WANTED / time
        most = max(_USUAL_TRIBES * (share * effort) ** 0.5 + 0.5, _FEWEST_TRIBES)
        wanted = int(np.clip(affordable, _FEWEST_TRIBES, most))
        for island in itertools.islice(itertools.cycle(islands), max(wanted - len(tribes), 0)):
            tribes.append(_founded(self._space, island, self._screen, self._rng))
        return tribes

    def _staged(self, tribes: list[_Tribe], effort: float, advance: Callable[[int], None]) -> int:
        """Also the draws with which to rank the tribes."""
        space, rng, work = self._space, self._rng, SCREENING * effort
        going, each = tribes, work / 2 / len(tribes) / _GENERATIONS_WANTED / AT_ONCE
        for stage, (share, count, times) in enumerate(_STAGES):
            going = sorted(going, key=_promise, reverse=True)[:count]
            for number, tribe in enumerate(going):
                draws, seed = times * _first_draws(tribe, each), derived_seed(self._seed, 6, stage)
                fitting = min(work / tribe.time(draws), MOST_SCREENED * effort / AT_ONCE)
                score = functools.partial(self._screen, seed=seed, draws=draws)
                is_held = None
                # Alone, a scale would shrink to where both sides vanish, before the rest improved.
                if stage == 0 and number % 2:
                    is_held = space.is_static | _some_fields(space, rng)
                    middling = rng.uniform(0.15, 0.85, space.size)
                    tribe.members = np.where(is_held & ~space.is_static, middling, tribe.members)
                if is_held is not None or tribe.reads_key:
                    tribe.scores = score(tribe.members)
                generations = int(share * fitting / len(going))
                _evolve(tribe, score, generations, space.is_static, is_held, rng)
            advance(1)
        return int(min(_MOST_LAST_DRAWS, 32 * min(_first_draws(tribe, each) for tribe in going)))


def _islands(space: Space, room: int, rng: np.random.Generator) -> list[Position]:
    """Values of the static fields: their choices and ends, and then an even spread."""
    marks = [
        blocks if field.axis.is_static else blocks[:1]
        for field, blocks in zip(space.fields, space.landmarks(rng), strict=True)
    ]
    positions = [*combinations(marks, room, rng)]
    if any(isinstance(field.axis, Span) and field.axis.is_static for field in space.fields):
        positions += itertools.islice(spread(space.size, rng), 4 * room)
    static = [field.axis for field in space.fields if field.axis.is_static]
    places = np.flatnonzero(space.is_static)
    distinct = {
        tuple(
            axis.identity(at) for axis, at in zip(static, position[places], strict=True)
        ): position  # pyright: ignore
        for position in positions
    }
    return [*distinct.values()][:room]


def _founded(space: Space, island: Position, screen: Screen, rng: np.random.Generator) -> _Tribe:
    """A worst instance is seldom typical: its entries are often all alike, or at their ends."""
    members, kinds = rng.random((AT_ONCE, space.size)), rng.random((AT_ONCE, len(space.fields)))
    for kind, field in zip(kinds.T[:, :, None], space.fields, strict=True):
        block = members[:, field.block]
        at_ends = np.where(rng.random(block.shape) < 0.7, block.round(), block)
        near_the_middle = 0.5 + (block - 0.5) * rng.random((AT_ONCE, 1))
        families = [block[:, :1] + 0 * block, at_ends, near_the_middle]
        members[:, field.block] = np.select([kind < 0.15, kind < 0.35, kind < 0.5], families, block)
    members = np.where(space.is_static, island, members)
    for known in screen.on_the_board():
        members[0] = (
            known if np.array_equal(known[space.is_static], island[space.is_static]) else members[0]
        )
    screen.last = None
    scores, program = screen(members, 0, 2), screen.last
    time = 0 if program is None else program.time_of_a_draw
    if program is not None and program.ignores_key:
        return _Tribe(members, scores, space.time + time, 0, reads_key=False)
    return _Tribe(members, scores, space.time, time)


def _first_draws(tribe: _Tribe, time: float) -> int:
    fitting = (time - tribe.time_of_a_member) / max(tribe.time_of_a_draw, 1)
    return 2 ** int(math.log2(np.clip(fitting, _FEWEST_DRAWS, _MOST_DRAWS)))


def _promise(tribe: _Tribe) -> float:
    best = float(tribe.scores.max())
    return -1.0 if abs(best) < _TIED else best


def _some_fields(space: Space, rng: np.random.Generator) -> Bool[np.ndarray, " size"]:
    """Those that are one number, each more likely than not."""
    is_chosen = np.zeros(space.size, bool)
    for field in space.fields:
        is_chosen[field.block] = field.axis.width == 1 and rng.random() < 0.75
    return is_chosen


def _evolve(
    tribe: _Tribe,
    score: Callable[[Members], np.ndarray],
    generations: int,
    is_static: Bool[np.ndarray, " size"],
    is_held: Bool[np.ndarray, " size"] | None,
    rng: np.random.Generator,
) -> None:
    """What `is_held` does not move in the first half."""
    for generation in range(generations):
        holds = is_held is not None and generation < generations / 2
        is_fixed = is_held if holds and is_held is not None else is_static
        children = np.where(is_fixed, tribe.members, _children(tribe, rng))
        scores = score(children)
        is_kept = scores >= tribe.scores
        tribe.members[is_kept], tribe.scores[is_kept] = children[is_kept], scores[is_kept]
        if not holds and np.ptp(tribe.members, axis=0).max() < _TIED:
            break


def _children(tribe: _Tribe, rng: np.random.Generator) -> Members:
    members, (count, size) = tribe.members, tribe.members.shape
    leaders = members[np.argsort(-tribe.scores)[rng.integers(count // 5, size=count)]]
    first, second = (members[rng.permutation(count)] for _ in range(2))
    mutants = members + rng.uniform(0.3, 1, (count, 1)) * (leaders - members + first - second)
    lots = rng.random(members.shape)
    is_crossed = (lots < rng.choice([0.2, 0.9, 1.0], (count, 1))) | (
        lots == lots.min(axis=1, keepdims=True)
    )
    children = np.where(is_crossed, mutants, members)
    # Noisy scores pick out lucky members, and their average is better than any of them.
    average = members[np.argsort(-tribe.scores)[: count // 2]].mean(axis=0)

    # Some instead change a few entries of a leader: to an end, to another's value, or at random.
    kind, how_far = rng.random((count, 1)), 10 ** rng.uniform(-3, 0, (count, 1))
    jumps = [lots.round()[::-1], np.roll(leaders, rng.integers(size), axis=1)]
    changed = np.select(
        [kind < 0.06, kind < 0.09], jumps, leaders + how_far * rng.standard_normal(members.shape)
    )
    is_changed = lots <= np.maximum(lots.min(axis=1, keepdims=True), rng.random((count, 1)) ** 4)
    children = np.where(kind < 0.25, np.where(is_changed, changed, leaders), children)
    children[rng.integers(count)] = average
    children[rng.integers(count)] = leaders[0] + rng.random() * (
        average.mean() - leaders[0]
    )  # more alike
    return children.clip(0, 1)
