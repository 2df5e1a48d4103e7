"""Importance sampling around the modes of a failure, and its share of an estimate.

The tape is cut in two before any run that counts. Where a sample's weight is below a limit,
importance sampling counts the failures, and no single sample can sway it. Splitting counts those
elsewhere. Each part is unbiased, and so is their sum.
"""

import dataclasses
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float
from scipy import special

from ._modes import Rows
from ._particles import Particles
from ._runs import Run, Swarm

Weights = Float[np.ndarray, " samples"]

BATCHES, _PILOTS = 8, 2  # of a swarm's size, in one run; and the runs that tune the mixture
_EVEN = 0.2  # the share of the samples that goes to all components alike
# The most of a run's expected estimate that one sample may give. The least is taken that leaves
# splitting no failures that it cannot find.
_SWAYS = (0.02, 0.1, 0.5, 2.5)
_UNMOVED = 0.05  # of a mode's largest coordinate


@dataclasses.dataclass(frozen=True)
class Mixture:
    """Gaussians with independent coordinates. It answers for the weights up to `limit`.

    `rate` is the pilots' estimate.
    """

    means: Rows
    scales: Rows
    shares: Float[np.ndarray, " points"]
    limit: float = np.inf
    rate: float = 0.0

    @classmethod
    def around(cls, modes: Rows) -> "Mixture":
        """Each mode is a shift. It is also a widening of its coordinates, as a sphere needs."""
        is_moved = abs(modes) > _UNMOVED * abs(modes).max(axis=1, keepdims=True)
        squares = np.sum(modes**2, axis=1, keepdims=True) / is_moved.sum(1, keepdims=True).clip(1)
        widened = np.unique(np.where(is_moved, np.sqrt(squares.clip(1)).round(1), 1), axis=0)
        means = np.concatenate([modes, np.zeros_like(widened)])
        shares = np.full(len(means), 1 / len(means))
        return cls(means, np.concatenate([np.ones_like(modes), widened]), shares)

    def sample(self, count: int, rng: np.random.Generator) -> Rows:
        rows = rng.choice(len(self.shares), count, p=self.shares)
        return self.means[rows] + self.scales[rows] * rng.standard_normal(self.means[rows].shape)

    def log_ratios(self, z: Rows) -> Float[np.ndarray, "samples points"]:
        """Each component's part of the mixture's density, over the standard Gaussian's."""
        precisions = self.scales**-2
        at_zero = np.sum(self.means**2 * precisions / 2 + np.log(self.scales), axis=1)
        varying = z @ (self.means * precisions).T + z**2 @ (1 - precisions).T / 2
        return varying - at_zero + np.log(self.shares)

    @np.errstate(over="ignore")
    def weights(self, z: Rows) -> Weights:
        return np.exp(-special.logsumexp(self.log_ratios(z), axis=1))  # pyright: ignore


class Weighted(NamedTuple):
    """One run of importance sampling."""

    estimate: float
    beyond: float  # what the failures above the limit would add
    counted: Particles | None  # a failure within it that is drawn by weight, and the least
    tail: Float[np.ndarray, "3 samples"]  # the score, probability and ratio of each within it


def _sampled(
    swarm: Swarm, mixture: Mixture, run: int, rng: np.random.Generator
) -> tuple[Particles, Weights]:
    batches = swarm.at(np.stack([mixture.sample(swarm.count, rng) for _ in range(BATCHES)]), run)
    particles = jax.tree.map(lambda *parts: np.concatenate(parts), *batches)
    return particles, mixture.weights(particles.z)


def weighted(swarm: Swarm, mixture: Mixture, run: int, rng: np.random.Generator) -> Weighted:
    particles, weights = _sampled(swarm, mixture, run, rng)
    is_within, weights = weights <= mixture.limit, weights / len(weights)
    rows, counted = np.flatnonzero(particles.is_violated & is_within), None
    if len(rows):
        chosen = [
            rng.choice(rows, p=special.softmax(np.log(weights[rows] + 1e-300))),
            rows[particles.score[rows].argmin()],
        ]
        counted = jax.tree.map(lambda part: part[chosen], particles)
    beyond = float(weights[particles.is_violated & ~is_within].sum())
    tail = np.array([particles.score, weights, particles.ratio])[:, is_within]
    return Weighted(float(weights[rows].sum()), beyond, counted, tail)


def tuned(swarm: Swarm, modes: Rows, first: Run, rng: np.random.Generator) -> tuple[Mixture, int]:
    """With each component's share of the failures that pilots met; and their evaluations."""
    mixture, rate, failing = Mixture.around(modes), 0.0, np.empty(0)
    for pilot in range(_PILOTS):
        particles, weights = _sampled(swarm, mixture, 0, rng)
        fails = particles.is_violated
        failing = weights[fails]
        if (rate := float(failing.sum()) / len(weights)) > 0:
            owed = special.softmax(mixture.log_ratios(particles.z[fails]), axis=1)
            parts = failing @ owed / failing.sum()
            shares = (1 - _EVEN) * parts + _EVEN / len(parts)
            shares = (shares + pilot * mixture.shares) / (1 + pilot)
            mixture = dataclasses.replace(mixture, shares=shares / shares.sum())
    count, rate = BATCHES * swarm.count, max(rate, first.estimate)
    for sway in _SWAYS:
        mixture = dataclasses.replace(mixture, limit=sway * count * rate, rate=rate)
        left = failing[failing > mixture.limit].sum() / count
        if left <= max(0.03 * rate, 2 * beyond_the_limit(first, mixture).estimate):
            break
    return mixture, _PILOTS * count


def beyond_the_limit(run: Run, mixture: Mixture) -> Run:
    """A run of splitting, with only the failures that importance sampling does not count."""
    if run.counted is None or not run.estimate:
        return run
    fails = run.counted.is_violated
    is_left = fails & (mixture.weights(run.counted.z) > mixture.limit)
    estimate = run.estimate * is_left.sum() / fails.sum()
    return run._replace(estimate=estimate, counted=run.counted._replace(is_violated=is_left))
