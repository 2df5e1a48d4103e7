"""The pilot, which chooses the stages, and the runs, which follow them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jax.sharding import Mesh
from jaxtyping import Float

from ...._interpreter import Crew
from ...._support import on_cpu, replicate
from ..._budgets import LONGEST_CALL
from ..._program import Taped, default_batch_size, derived_seed, seed_words
from ._ladder import MOST_STAGES, Climber, Orders, climb
from ._particles import IS_REDRAW, Particles, Stage, unmeasured

_WORK_OF_A_COORDINATE = 40  # to move it, and to turn it into a sample


def time_of_a_stage(taped: Taped) -> float:
    """For one particle, in estimated nanoseconds."""
    return len(IS_REDRAW) * (taped.cost.time + _WORK_OF_A_COORDINATE * taped.tape.size)


class Ladder(NamedTuple):
    """Fixed before any run that counts, which is what makes each run's estimate unbiased."""

    stages: tuple[Stage, ...]
    counted_after: int | None  # the stages before violations are counted; `None` if none was met


class Run(NamedTuple):
    estimate: float
    shares: tuple[float, ...]  # the probability of passing each stage that was reached
    score_at_q: float  # NaN if the run did not get as far as the level that fails at the rate q
    ratio_at_q: float
    counted: Particles | None  # the particles among which violations were counted
    evaluations: int


class Swarm:
    """A number of particles on one claim's tape. An accelerator takes up to `runs` at once."""

    def __init__(
        self, taped: Taped, count: int, seed: int, mesh: Mesh | None = None, runs: int = 1
    ) -> None:
        self.taped, self.count, self._seed = taped, count, seed
        self._batch_size = default_batch_size(taped.cost, is_cpu=on_cpu(mesh), long_run=True)
        self._crew = Crew(mesh, max(1, min(runs, self._batch_size // count)))
        self._inputs = replicate(taped.inputs, mesh)

    def pilot(self, q: float, *, most_stages: int) -> tuple[Ladder, Run]:
        (done,) = self._climbed([self._climber(0)], q, most_stages, is_pilot=True)
        stages = tuple(Stage(*row) for row in done.stages[: done.passed].tolist())
        counted_after = None if done.counted_after < 0 else int(done.counted_after)
        return Ladder(stages, counted_after), self._run(done)

    def runs(self, ladder: Ladder, q: float) -> Iterator[Run]:
        """Independent, in an order that the devices don't change. One that dies out gives 0."""
        for first in itertools.count(1, self._crew.size):
            climbers = [self._climber(first + n, ladder) for n in range(self._crew.size)]
            yield from map(self._run, self._climbed(climbers, q, len(ladder.stages)))

    def at(self, batches: Float[np.ndarray, "batches count size"], run: int) -> list[Particles]:
        """These points, in some order. They are turned by nothing, so nothing new is compiled."""
        climbers = [self._climber(run, z=z, batch=1 + n) for n, z in enumerate(batches)]
        done = self._crew.map(climb, climbers, *self._shared(0.0, 0, False), runs="long")
        return [climber.particles for climber in done]

    def _climber(
        self, run: int, ladder: Ladder | None = None, z: np.ndarray | None = None, batch: int = 0
    ) -> Climber:
        particles = unmeasured(np.zeros((self.count, self.taped.tape.size)) if z is None else z)
        stages, counted_after = np.zeros((MOST_STAGES, 3)), -1
        if ladder is not None:
            stages[: len(ladder.stages)] = np.reshape(ladder.stages, (-1, 3))
            counted_after = -1 if ladder.counted_after is None else ladder.counted_after
        return Climber(
            particles=particles,
            words=seed_words(derived_seed(self._seed, 8, run, batch)),
            stage=Stage(-math.inf, float(z is None), 1.0),
            stages=stages,
            counted_after=counted_after,
            counted=particles,
            shares=np.ones(MOST_STAGES),
        )

    def _shared(self, q: float, last: int, is_pilot: bool) -> tuple:
        stride = math.ceil(LONGEST_CALL / (self.count * time_of_a_stage(self.taped)))
        orders = Orders(np.float64(q), np.bool_(is_pilot), np.int64(last), np.int64(stride))
        return self.taped.function, self._batch_size, self._inputs, orders

    def _climbed(
        self, climbers: Sequence[Climber], q: float, last: int, *, is_pilot: bool = False
    ) -> list[Climber]:
        (wave,) = self._crew.waves(climbers)
        while True:
            wave.apply(climb, *self._shared(q, last, is_pilot), runs="long")
            if all(wave.fetched(lambda climber: climber.is_done)):
                return wave.fetched()

    def _run(self, done: Climber) -> Run:
        passed = int(done.passed)
        return Run(
            float(done.estimate),
            tuple(done.shares[1 : passed + 1].tolist()),
            float(done.score_at_q),
            float(done.ratio_at_q),
            done.counted if 0 <= done.counted_after <= passed else None,
            self.count * (1 + len(IS_REDRAW) * passed),
        )
