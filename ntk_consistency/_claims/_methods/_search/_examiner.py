"""Which of a search's violations are real, and how tight the claim is without the others."""

import itertools
from typing import Any, NamedTuple

import jax
import numpy as np

from ..._budgets import AUDITING_ONE, CONFIRMING, EXAMINING
from ..._program import Instance, Program, Taped
from .._ruling import Ruling, Standing, ruling_on
from ._charts import LIMIT, Far
from ._nearby import NEIGHBOURS, Nearby, look_around
from ._reader import Reader
from ._rounds import Record, Round

_MOST_CANDIDATES, _MOST_EXAMINED, _FEWEST_EXAMINED, _MOST_UNSEEN = 16, 8, 2, 3  # in a round
# Without exact arithmetic, a violation must exceed this share of the sides' usual size. It is far
# more than is asked of a plain draw, since a search goes to where rounding is at its worst.
_MARGIN = 1e-6
_FARTHEST_IN_FLOATS = 41.0  # beyond, Gaussian tails underflow
_PAST_THE_FLOATS = 30.0  # a uniform sample is then 10⁻¹⁹⁷ from its end


class Counterexample(NamedTuple):
    instance: Instance
    ruling: Ruling


class Examiner:
    """Keeps what became of the candidates that it passed over.

    Attributes:
        rounding: How many vanished in exact arithmetic.
        noisy: How many could not be tried there, and are no more than rounding may explain.
        was_cut: Whether a loop may have been given up at one.
        doubt: A sentence on one that leaves the claim open, if any does.
    """

    def __init__(
        self,
        program: Program,
        taped: Taped,
        read: Reader,
        usual: float,
        rng: np.random.Generator,
    ) -> None:
        self._program, self._taped, self._read = program, taped, read
        self._usual, self._rng = usual, rng
        self.rounding = self.noisy = 0
        self.was_cut = False
        self.doubt: str | None = None

    def counterexample_in(self, done: Round) -> Counterexample | None:
        candidates = [
            nearby
            for record in (done.climbed, done.screened)
            for nearby in self._around(record, _spread(record, _MOST_CANDIDATES, 0), done.far)
            if nearby.violated()
        ]
        spent = 0.0
        for count, nearby in enumerate(_likeliest_first(candidates)[:_MOST_EXAMINED], start=1):
            found = self._examined(nearby)
            if found is not None and found.ruling.is_violated:
                return found
            spent += (found and found.ruling.decision.work) or EXAMINING
            if spent >= EXAMINING and count >= _FEWEST_EXAMINED:
                break
        return self._among_the_unseen(done) or self._past_the_floats(done)

    def least_ratio(self, tightest: Record) -> float | None:
        """The least rhs/lhs that is not owed to rounding."""
        around = self._around(
            tightest, tightest.best_rows()[: max(1, self._read.starts // NEIGHBOURS)]
        )
        ratios = [nearby.steady_ratio for nearby in around if not nearby.violated()]
        least = min(filter(np.isfinite, ratios), default=np.inf)
        # A neighbour, since the point itself may have probability 0.
        if (
            around
            and around[0].reading.ratio[-1] < least
            and self._program.exact_work < AUDITING_ONE
        ):
            instance = self._taped.instance(around[0].points[-1], around[0].words, "rough")
            exact = self._program.exactly(instance, work=AUDITING_ONE)
            if exact.status == "satisfied" and np.any(exact.lhs > 0):
                ratio = np.min(exact.rhs[exact.lhs > 0] / exact.lhs[exact.lhs > 0])
                least = ratio if np.isclose(ratio, around[0].reading.ratio[-1], 1e-6, 0) else least
        return float(least) if np.isfinite(least) else None

    def _around(self, record: Record, rows: np.ndarray, far: Far | None = None) -> list[Nearby]:
        if not len(rows):
            return []
        points, words = record.points[rows], record.words[rows]
        return look_around(self._read, points, words, self._rng, far)

    def _instance(self, z: Any, words: Any) -> Instance | None:
        """`None` if a sample overflowed, and so left its sampler's support."""
        instance = self._taped.instance(z, words, "rough")
        values = [sampled.value for sampled in instance.samples.values()]
        is_finite = all(np.isfinite(value).all() for value in jax.tree.leaves(values))
        return instance if is_finite or abs(z).max() <= LIMIT + 1 else None

    def _examined(self, nearby: Nearby) -> Counterexample | None:
        is_exact = self._program.exact_work <= CONFIRMING
        row = nearby.violated()[0] if is_exact else nearby.steady_row
        is_worth_it = is_exact or self._is_steady(nearby)
        if not (is_worth_it and (instance := self._instance(nearby.points[row], nearby.words))):
            self.noisy += 1
            return None
        ruling = ruling_on(self._program, instance, self._usual)
        is_in_floats = ruling.standing == Standing.plain and ruling.decision.status is None
        if is_in_floats and not self._is_steady(nearby):
            ruling = ruling._replace(standing=Standing.noisy)
        elif is_in_floats and nearby.is_far and abs(nearby.points[row]).max() > _FARTHEST_IN_FLOATS:
            reason = f"floats say little so far out in a tail, and {ruling.decision.reason}"
            ruling = ruling._replace(standing=Standing.doubtful, reason=reason)
        elif nearby.is_far and ruling.decision.status in ("open", "undecided"):
            ruling = ruling._replace(standing=Standing.noisy)
        if ruling.standing == Standing.doubtful:
            self.doubt = f"The search met a violation that is in doubt: {ruling.reason}."
        self.rounding += ruling.standing == Standing.satisfied
        self.noisy += ruling.standing in (Standing.noisy, Standing.untested)
        return Counterexample(instance, ruling)

    def _is_steady(self, nearby: Nearby) -> bool:
        lhs, rhs = nearby.reading.lhs[nearby.steady_row], nearby.reading.rhs[nearby.steady_row]
        is_large = lhs - rhs > _MARGIN * max(abs(lhs), abs(rhs), self._usual)
        return is_large and nearby.is_steadily_violated

    def _among_the_unseen(self, done: Round) -> Counterexample | None:
        """Where floats gave out, or a loop was given up."""
        rows, trips = _spread(done.unseen, _MOST_UNSEEN, -np.inf), self._read.trips
        self._read.trips = self._read.most_trips if done.far is None else trips
        around = self._around(done.unseen, rows, done.far)
        self._read.trips = trips
        for nearby in around:
            if nearby.violated() and (found := self._examined(nearby)) and found.ruling.is_violated:
                return found
            row = 0 if nearby.is_steadily_lost else -1 if done.far is None else NEIGHBOURS - 5
            may_not_end = self._read.has_loop and nearby.reading.is_lost[row]
            self.was_cut |= bool(may_not_end)
            is_affordable = self._program.exact_work <= AUDITING_ONE and not may_not_end
            z = nearby.points[row]
            status, found = (
                self._exactly_violated(z, nearby.words) if is_affordable else (None, None)
            )
            if found:
                return found
            is_undefined = (
                status == "undecided" and not nearby.is_far and nearby.reading.is_lost[row]
            )
            if is_undefined or (nearby.is_steadily_lost and status != "satisfied"):
                loop = (
                    f", or a loop runs past {self._read.most_trips:,} trips" * self._read.has_loop
                )
                self.doubt = (
                    f"The search met a region in which a side is NaN or infinite{loop}, so the "
                    "claim could not be tested there. If it is not meant to apply there, say so "
                    "with Inequality(..., given=...)."
                )
        return None

    def _past_the_floats(self, done: Round) -> Counterexample | None:
        """A climb stops where a sample's float stops changing, as a uniform one does next to 1."""
        if done.far is None or self._program.exact_work > AUDITING_ONE or self._read.has_loop:
            return None
        for row in done.promising.best_rows()[:_FEWEST_EXAMINED]:
            z, words = done.promising.points[row], done.promising.words[row]
            is_stopped = np.where(z < 0, *self._taped.tape.ends()) & (abs(z) > LIMIT - 1)
            z = np.where(is_stopped, np.sign(z) * _PAST_THE_FLOATS, z)
            z = np.clip(z, *done.far.limits) * (1 + 1e-6 * self._rng.standard_normal(len(z)))
            if is_stopped.any() and (found := self._exactly_violated(z, words)[1]):
                return found
        return None

    def _exactly_violated(self, z: Any, words: Any) -> tuple[str | None, Counterexample | None]:
        if (instance := self._instance(z, words)) is None:
            return None, None
        decision = self._program.exactly(instance, work=AUDITING_ONE)
        is_found = decision.status == "violated" and decision.is_sure
        found = Counterexample(instance, Ruling(Standing.confirmed, decision))
        return decision.status, found if is_found else None


def _spread(record: Record, most: int, above: float) -> np.ndarray:
    """Rows from the best to the mildest, as rounding can hide a real violation."""
    rows = record.best_rows()[: np.sum(record.values > above)]
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]


def _likeliest_first(candidates: list[Nearby]) -> list[Nearby]:
    """The steady ones first. Within each kind, the worst by ratio and by difference in turn."""

    def score(place: int) -> float:
        return candidates[place].reading.score[candidates[place].violated()[0]]

    def difference(place: int) -> float:
        reading, row = candidates[place].reading, candidates[place].violated()[0]
        return reading.lhs[row] - reading.rhs[row]

    order = []
    for is_steady in (True, False):
        places = [n for n, each in enumerate(candidates) if each.is_steadily_violated == is_steady]
        ranked = (sorted(places, key=size, reverse=True) for size in (score, difference))
        order += dict.fromkeys(itertools.chain.from_iterable(zip(*ranked, strict=True)))
    return [candidates[place] for place in order]
