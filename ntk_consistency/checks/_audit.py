"""What the second computations of a supremum share.

The bounds of Lemmas A.3 and A.5 to A.8 are too loose to notice a wrong supremum. So the witness
must lie in its ball and attain the lower value, and a search of another kind must not beat the
upper value.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._claims import Result
from ..data import dimension
from ..suprema import Supremum
from ._comparison import CrossCheck, at_least, at_most, is_initial, same
from ._plain import Net

DENSITY = math.sqrt(2 / math.pi)  # of |w·x| at 0
_ENTRIES = 2**21  # of inputs times units, for a search


class Audit:
    """The worst draw of a statement about a supremum."""

    def __init__(self, claim: Any, result: Result) -> None:
        data = result.witness.data
        self.found: Supremum = data["supremum"] if isinstance(data, dict) else data
        self.net = Net.of(self.found.net, claim.rho)
        self.shape = claim.m, getattr(claim, "d", None) or dimension(claim.distribution)
        self.x = np.zeros((1, 1)) if self.found.x is None else np.asarray(self.found.x)[None]
        self.move = np.asarray(self.found.net.displacement)
        self.gate_moves = [np.asarray(net.displacement) for net in self.found.at]
        self.lower, self.upper = result.witness.lhs, result.witness.lhs_upper
        # Outputs are differences of terms of this size.
        self.rounding = 1e-12 * claim.rho * (np.linalg.norm(self.net.start) + length(self.move))

    def attains(self, value: Any, *, radius: float, gate_radius: float = 0) -> Iterator[CrossCheck]:
        yield from is_initial(self.net, self.shape)
        lengths = [length(self.x), length(self.move), *map(length, self.gate_moves)]
        limits = [1, radius, *[gate_radius] * len(self.gate_moves)]
        yield at_most("the witness's distance from the centre of its ball", lengths, limits)
        yield same("the lower value, from its witness", self.lower, value, slack=self.rounding)
        yield at_least("the upper value, against the lower", self.upper, self.lower)

    def covers(self, values: Any) -> CrossCheck:
        what = "the upper value, against a search of another kind"
        return at_least(what, self.upper, np.max(values), slack=self.rounding)

    def directions(self) -> np.ndarray:
        """Unit inputs: the witness's, both ends of an axis, and random ones."""
        m, d = self.shape
        count = min(max(_ENTRIES // m, 1), 2**11 if d == 2 else 64)
        random = np.random.default_rng(0).normal(size=(count, d))
        return unit(np.r_[self.x, np.eye(1, d), -np.eye(1, d), random])


def length(array: np.ndarray) -> float:
    return float(np.hypot.reduce(np.abs(array).ravel()))  # which does not overflow


def unit(rows: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def gradient_norms(net: Net, x: np.ndarray) -> np.ndarray:
    return net.scale * np.linalg.norm(x, axis=1) * np.sqrt(net.gates(x).sum(axis=1))
