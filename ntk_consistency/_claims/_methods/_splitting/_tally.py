"""The runs that count, each of splitting and importance sampling together, and what they show."""

import math

import numpy as np
from scipy import special

from .._evidence import Tail
from ._importance import BATCHES, Mixture, Weighted, beyond_the_limit, weighted
from ._particles import Particles
from ._runs import Ladder, Run, Swarm

_COVERED = 0.99  # by the error bar, were the runs Gaussian


class Tally:
    """`first` is the pilot of splitting. Without a `mixture`, splitting counts every failure."""

    def __init__(
        self, q: float, ladder: Ladder, first: Run, mixture: Mixture | None, evaluations: int
    ) -> None:
        self.first, self.evaluations = first, first.evaluations + evaluations
        self._q, self._ladder, self._mixture = q, ladder, mixture
        self._split: list[Run] = []
        self._sampled: list[Weighted] = []
        self.multiples: list[float] = []  # each run's estimate, over q

    def add(self, run: Run, swarm: Swarm, rng: np.random.Generator) -> None:
        number, sampled = len(self._split) + 1, 0.0
        if self._mixture is not None:
            run, found = (
                beyond_the_limit(run, self._mixture),
                weighted(swarm, self._mixture, number, rng),
            )
            self._sampled.append(found)
            sampled, self.evaluations = found.estimate, self.evaluations + BATCHES * swarm.count
        self._split.append(run)
        self.multiples.append((run.estimate + sampled) / self._q)
        self.evaluations += run.evaluations

    @property
    def hope(self) -> float:
        """The pilots' estimate, over q."""
        return (self.first.estimate if self._mixture is None else self._mixture.rate) / self._q

    @property
    def estimate(self) -> float:
        return float(np.mean(self.multiples)) * self._q

    @property
    def share_sampled(self) -> float:
        return sum(found.estimate for found in self._sampled) / len(self._split) / self.estimate

    @property
    def error(self) -> float:
        """Student's, and whatever the heavy samples show that splitting has missed."""
        runs = len(self.multiples)
        spread = np.std(self.multiples, ddof=1) * self._q / math.sqrt(runs)
        missed = sum(x.beyond for x in self._sampled) - sum(x.estimate for x in self._split)
        return float(special.stdtrit(runs - 1, (1 + _COVERED) / 2) * spread + max(missed, 0) / runs)

    def heaviest(self, count: int) -> list[Particles]:
        """Groups with violations, from the runs of either kind that gave the most."""
        runs = sorted([*self._split, *self._sampled], key=lambda run: -run.estimate)[:count]
        return [run.counted for run in runs if run.counted is not None and run.estimate > 0]

    def looseness(self) -> float | None:
        """Either way of sampling may miss some of the tail, so the lesser is the better."""
        ratios = [run.ratio_at_q for run in self._split if not math.isnan(run.ratio_at_q)]
        found = [float(np.median(ratios))] if 2 * len(ratios) > len(self._split) else []
        _, masses, at_each = self._sampled_tail()
        return min([*found, *at_each[masses > self._q][:1].tolist()], default=None)

    def tail(self) -> Tail:
        """The mean over the runs, as far as all went, and from there on the pilot's shares."""
        common = min(len(run.shares) for run in self._split)
        means = np.mean([run.shares[:common] for run in self._split], axis=0)
        shares = np.minimum.accumulate([*means, *self.first.shares[common:]])
        scores, masses, _ = self._sampled_tail()
        pairs = [
            (1 + stage.level, float(masses[scores > stage.level].max(initial=share)))
            for stage, share in zip(self._ladder.stages, shares, strict=True)
            if math.isfinite(stage.level)
        ]
        return Tail(levels=tuple(p[0] for p in pairs), shares=tuple(p[1] for p in pairs))

    def _sampled_tail(self) -> np.ndarray:
        """From the highest down: the scores, the probability of reaching each, and their ratios."""
        parts = [found.tail for found in self._sampled]
        scores, weights, ratios = np.concatenate([np.empty((3, 0)), *parts], axis=1)
        order = np.argsort(-scores)
        return np.array([scores[order], weights[order].cumsum() / len(self._split), ratios[order]])
