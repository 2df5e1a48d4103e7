"""The wide ranges that the hunts of several statements share.

None is aimed at a known counterexample, and a repair faces the same ranges as what it repairs.
A range of floats costs nothing to vary. Each new size or distribution is a compilation, so a
statement gets a few of those, as far apart as it can afford.
"""

import numpy as np

from .._claims import Range
from ..data import Finite, Interval, Sigmoid, Sphere, Step
from ..reference import Constant
from ..sets import Ball, Box, Laws


def decades(low: float, high: float) -> Range:
    return Range(low, high, log=True)


def _on_a_line(
    flips: float, *, lengths: tuple[float, float] = (1, 1), share: float = 0.5
) -> Finite:
    """One atom on each side of 0, labelled by its side but for a share of flips."""
    return Finite([[lengths[0]], [-lengths[1]]], [1 - flips, flips], mass=[share, 1 - share])


def _in_the_plane() -> list[Finite]:
    """Eight atoms, spread out, bunched or near 0, with linear, random or no information."""
    generator = np.random.default_rng(0)
    angles, uniforms = np.linspace(0.3, 6, 8), generator.random(8)
    spread, bunched = (np.stack([np.cos(a), np.sin(a)], axis=1) for a in (angles, angles / 100))
    layouts = spread, bunched, spread * 10.0 ** (-3 * uniforms[:, None])
    labels = spread[:, 0] > 0, uniforms, np.full(8, 0.5)
    return [Finite(x, p) for x in layouts for p in labels]


# Those of one shape share their compilations.
_LINE = [
    _on_a_line(flips, lengths=lengths, share=share)
    for flips in (0.0, 0.05, 0.3)
    for lengths, share in (((1, 1), 0.5), ((1, 0.1), 0.5), ((0.7, 0.7), 0.8))
]
PLANE = _in_the_plane()
ANY_LAW = Laws((Ball(1.0, shape=2), Box(-1, 1)), atoms=8)  # of an input and its mean label
CONTINUOUS = [Interval(Step(0.0, 0.9)), Sphere(Sigmoid(30.0), 2)]
SCALAR = [Interval(p) for p in (0.0, 0.02, 0.3, 0.5, 1.0, Sigmoid(6.0), Step(0.0, 1.0))]

ANY_DELTA = {"log_delta": Range(-70.0, -0.01)}  # where the failure probability is exact
DELTA = {"delta": decades(1e-4, 0.999)}
COVER_DELTA = {"log_delta": Range(-30.0, -1.0)}  # q is below 1 only once δ pays for the cover
RHO = {"rho": decades(1e-4, 1e4)}
BALL = RHO | {"R_V": decades(1.0, 1e4)}
SIZES = {"m": [1, 128], "d": [1, 3]}
SAMPLES = {"m": [4, 32], "n": [1, 16], "distribution": PLANE}
RUNS = RHO | {"m": [1, 32], "distribution": ANY_LAW}
_WIDE_RUNS = {
    "m": [10**30, 10**80],
    "n": [10**30],
    "steps": [3, 5000],
    "rho": decades(1e-9, 1.0),
    "radius": decades(1.0, 1e11),
}
WIDE_ON_A_LINE = _WIDE_RUNS | {
    "distribution": _LINE,
    "reference": [Constant([u]) for u in (1.0, 4.0, 6.0)],
}
WIDE_IN_THE_PLANE = _WIDE_RUNS | {"distribution": PLANE}
FEW, SOME, MANY = ({"budget": budget, "effort": 1} for budget in (16, 40, 300))
