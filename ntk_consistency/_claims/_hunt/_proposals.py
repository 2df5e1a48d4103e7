"""Where to look next in the cube of parameters: its edges, an even spread, and steps from peaks."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ._axes import Choices
from ._space import Position, Space

_MOST_EDGES = 10**5  # in a sample of them
_MOST_EVEN = 64  # axes, beyond which Halton's sequence is no better than chance


def edges(space: Space, budget: int, rng: np.random.Generator) -> Iterator[Position]:
    """Each combination of choices and ends of ranges, or a sample if there are too many."""
    only_choices = all(isinstance(field.axis, Choices) for field in space.fields)
    return combinations(space.landmarks(rng), budget if only_choices else max(budget // 3, 1), rng)


def combinations(
    landmarks: Sequence[Sequence[np.ndarray]], room: int, rng: np.random.Generator
) -> Iterator[Position]:
    if math.prod(map(len, landmarks)) <= room:
        yield from map(np.concatenate, itertools.product(*landmarks))
    else:  # every landmark about equally often
        room = min(room, _MOST_EDGES)
        columns = [
            rng.permutation(np.resize(rng.permutation(marks), (room, len(marks[0]))))
            for marks in landmarks
        ]
        yield from np.hstack(columns)


def spread(size: int, rng: np.random.Generator) -> Iterator[Position]:
    from scipy.stats import qmc  # slow to import, and verify does not need it

    sequence = (
        qmc.Halton(size, rng=rng) if size <= _MOST_EVEN else qmc.LatinHypercube(size, rng=rng)
    )
    while True:  # stretched, so that some points land on the faces of the cube
        yield from np.clip(1.1 * sequence.random(64) - 0.05, 0, 1)


def steps(
    size: int, peaks: Callable[[], Sequence[Position]], rng: np.random.Generator
) -> Iterator[Position]:
    """Steps of every scale, from several peaks: a true claim's sharp end is a false lead."""
    anywhere = spread(size, rng)
    while True:
        starts = peaks()
        if not starts or rng.random() < 0.1:
            yield next(anywhere)
            continue
        start = starts[(rng.geometric(0.45) - 1) % len(starts)]
        moves = rng.random(size) < 0.5
        moves[rng.integers(size)] = True
        step = 10 ** rng.uniform(-2.3, -0.5) * rng.standard_normal(size)
        yield np.clip(np.where(moves, start + step, start), 0, 1)


def far_apart(positions: Sequence[Position], count: int, *, first: Sequence[int]) -> list[int]:
    """The places of `count` positions: those in `first`, then each time the farthest from all."""
    chosen, stack = list(first[:count]), np.array(positions)
    while len(chosen) < min(count, len(stack)):
        gaps = np.linalg.norm(stack[:, None] - stack[chosen], axis=-1).min(axis=1)
        gaps[chosen] = -1
        chosen.append(int(gaps.argmax()))
    return chosen
