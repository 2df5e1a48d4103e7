"""What the draws of a mean have missed, by importance sampling on the tape.

The central limit theorem speaks of the gaps as far as the draws reach. What lies beyond may be rare
and still carry the mean. So probes are drawn from a mixture of Gaussians that are wider in some
coordinates, or along a direction, and each stage adds the directions in which the last saw most.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float
from scipy import special, stats

from ...._interpreter import compiled
from ...._support import on_cpu
from ..._budgets import FEWEST_PROBES, PROBES, PROBING
from ..._program import Taped, TapedTrace, default_batch_size, derived_seed
from ..._statement import Inequality, Sides, without_witness
from ._moments import Entries

Rows = Float[np.ndarray, "probes size"]

_STAGES, _PURPOSE = 4, 12
_WIDE, _WIDER, _NARROW = 4.0, 10.0, 0.01  # standard deviations
_WORK_OF_A_COORDINATE = 60  # nanoseconds, to draw it, weigh it and turn it into a sample
_MOST_NUMBERS = 2**25  # of the tape or of the gaps, in all probes
_NEGLIGIBLE = 1e-12  # the probability of where floats give out, as when a uniform sample is 1
_LEADERS, _ORDINARY = 2, 2.5
_MOST_PRODUCTS = 2**28  # in the regression that finds a direction


def _log_ratio(t: np.ndarray, scale: float) -> np.ndarray:
    """Of the density of N(0, scale²) to that of N(0, 1)."""
    return t * t * (1 - scale**-2) / 2 - math.log(scale)


class _Coordinates(NamedTuple):
    """Each is scaled with probability `share`, or exactly one is if that is `None`."""

    scale: float
    share: float | None

    def moved(self, z: Rows, rng: np.random.Generator) -> Rows:
        if self.share is not None:
            return np.where(rng.random(z.shape) < self.share, self.scale * z, z)
        z[np.arange(len(z)), rng.integers(z.shape[1], size=len(z))] *= self.scale
        return z

    def log_ratio(self, z: Rows) -> np.ndarray:
        each = _log_ratio(z, self.scale)
        if self.share is None:
            return special.logsumexp(each, axis=1) - math.log(z.shape[1])
        if self.share < 1:
            each = np.logaddexp(math.log1p(-self.share), math.log(self.share) + each)
        return each.sum(axis=1)


class _Along(NamedTuple):
    scale: float
    unit: Float[np.ndarray, " size"]

    def moved(self, z: Rows, _: np.random.Generator) -> Rows:
        return z + (self.scale - 1) * np.outer(z @ self.unit, self.unit)

    def log_ratio(self, z: Rows) -> np.ndarray:
        return _log_ratio(z @ self.unit, self.scale)


class _Towards(NamedTuple):
    """Each coordinate is shifted by its entry of `point`, or not. So needless ones drop out."""

    point: Float[np.ndarray, " size"]
    share: float

    def moved(self, z: Rows, rng: np.random.Generator) -> Rows:
        return z + self.point * (rng.random(z.shape) < self.share)

    def log_ratio(self, z: Rows) -> np.ndarray:
        shift = self.point[self.point != 0]
        each = shift * z[:, self.point != 0] - shift * shift / 2
        return np.logaddexp(math.log1p(-self.share), math.log(self.share) + each).sum(axis=1)


class _Stage(NamedTuple):
    z: Rows
    weights: Float[np.ndarray, " probes"]
    gaps: Float[np.ndarray, "probes entries"]  # −inf where not given, and NaN where floats gave out


class Tails:
    """Of the gaps times `sign`: 1 for the upper tail, and −1 for the lower."""

    def __init__(
        self, taped: Taped, seed: int, sign: int, draws: int, edge: Entries, room: Entries
    ) -> None:
        """The draws reached `edge`, and each mean may move by `room` before its verdict changes."""
        size, self._stages = taped.tape.size, []
        rng = np.random.default_rng(derived_seed(seed, _PURPOSE, 1 + sign))
        time = max(PROBING, draws * taped.cost.time) / (
            taped.cost.time + _WORK_OF_A_COORDINATE * size
        )
        fitting = min(PROBES, time, _MOST_NUMBERS / max(size, room.size))
        count = 2 ** int(math.log2(max(fitting, FEWEST_PROBES) / _STAGES))
        batch = min(count, default_batch_size(taped.cost, is_cpu=on_cpu()))
        parts: list[Any] = [
            _Coordinates(1.0, 1.0),
            *(_Coordinates(scale, None) for scale in (_WIDE, _WIDE, _WIDER, _NARROW)),
            *(_Coordinates(_WIDE, share) for share in (min(0.5, size**-0.5), 0.5)),
            _Coordinates(1 + 4 / math.sqrt(size + 4), 1.0),
            _Along(_WIDE, np.full(size, size**-0.5)),
        ]
        learnt: list[Any] = []
        for _ in range(_STAGES):
            z, weights = _from_mixture([*parts, *learnt], count, size, rng)
            words = rng.integers(2**32, size=(count, 2), dtype=np.uint32)
            run = compiled(_read, runs="awhile")
            drawn = [
                run(taped.function, z[at : at + batch], words[at : at + batch], taped.inputs)
                for at in range(0, count, batch)
            ]
            sides = Sides.of(jax.tree.map(lambda *parts: np.concatenate(parts), *drawn))
            gaps = _gaps(sides, sign)[:, : room.size]  # those of a step may be repeated
            self._stages.append(_Stage(z, weights, gaps))
            learnt = _learnt(
                _Stage(*map(np.concatenate, zip(*self._stages, strict=True))), edge, room
            )
        self.evaluations = _STAGES * count

    @np.errstate(all="ignore")
    def beyond(self, edge: Entries) -> Entries:
        """A cautious estimate of E (gap − edge)₊, where an entry that is not given counts as 0."""
        estimates = []
        for _, weights, gaps in self._stages:
            terms = weights[:, None] * np.nan_to_num(np.maximum(gaps - edge, 0), nan=0.0)
            is_lost = weights @ np.isnan(gaps) / len(weights) > _NEGLIGIBLE
            estimate = terms.mean(axis=0) + 2 * terms.std(axis=0) / math.sqrt(len(terms))
            estimates.append(np.where(is_lost | np.isnan(estimate), np.inf, estimate))
        return np.max(estimates, axis=0)


def _read(function: TapedTrace, z: Array, words: Array, inputs: Sequence[Any]) -> Inequality:
    return jax.vmap(lambda z, words: without_witness(function(z, words, inputs, "law")))(z, words)


def _from_mixture(
    parts: Sequence[Any], count: int, size: int, rng: np.random.Generator
) -> tuple[Rows, np.ndarray]:
    """The probes, and the density of the tape's law over that of the mixture."""
    z, owners = rng.standard_normal((count, size)), np.arange(count) % len(parts)
    for number, part in enumerate(parts):
        z[owners == number] = part.moved(z[owners == number], rng)
    shares = np.bincount(owners, minlength=len(parts)) / count
    ratios = np.stack([part.log_ratio(z) for part in parts], axis=1)
    return z, np.exp(-np.logaddexp.reduce(ratios + np.log(shares), axis=1))


@np.errstate(all="ignore")
def _gaps(sides: Sides, sign: int) -> np.ndarray:
    gaps = sign * ((sides.upper if sign > 0 else sides.lhs) - sides.rhs)
    return np.where(sides.given, np.where(gaps == np.inf, np.nan, gaps), -np.inf)


@np.errstate(all="ignore")
def _learnt(seen: _Stage, edge: Entries, room: Entries) -> list[Any]:
    """Parts that go where the gaps are large, in the entry whose tail takes most of its room."""
    excess = np.nan_to_num(np.maximum(seen.gaps - edge, 0), nan=0.0, posinf=0.0)
    entry = int(np.argmax(np.nan_to_num(seen.weights @ excess / room, posinf=0)))
    excess, gaps = excess[:, entry], np.nan_to_num(seen.gaps[:, entry], nan=-np.inf)
    over = np.argsort(-seen.weights * excess)[: np.count_nonzero(excess)]
    fitted = over[: math.isqrt(_MOST_PRODUCTS // max(seen.z.shape[1], 512))]
    directions = [
        special.ndtri(stats.rankdata(gaps) / (len(gaps) + 1))
        / np.linalg.norm(seen.z, axis=1)
        @ seen.z,
        _slope(seen.z[fitted], np.log(excess[fitted])) if len(fitted) else 0.0,
    ]
    units = [each / np.linalg.norm(each) for each in directions if np.linalg.norm(each) > 0]
    leaders = [np.where(abs(z) > _ORDINARY, z, 0) for z in seen.z[over[:_LEADERS]]]
    return [
        *(_Along(scale, unit) for unit in units for scale in (_WIDE, _WIDER)),
        *(_Towards(point, share) for point in leaders for share in (0.5, 0.9)),
    ]


def _slope(z: Rows, heights: np.ndarray) -> np.ndarray:
    """By ridge regression, since there may be fewer probes than coordinates."""
    z, heights = z - z.mean(axis=0), heights - heights.mean()
    return z.T @ np.linalg.solve(z @ z.T + z.shape[1] * np.eye(len(z)), heights)
