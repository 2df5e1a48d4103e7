"""From raw features to the unit sphere: one of two scalings, then one of two one-to-one lifts."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from ..data import unit_rows


class Scaling(NamedTuple):
    centre: Float[np.ndarray, " d"]
    scale: Float[np.ndarray, " d"]

    def __call__(self, x: Float[Any, "n d"]) -> Float[np.ndarray, "n d"]:
        return np.clip((x - self.centre) / self.scale, -1e100, 1e100)  # so that squares are finite


SCALINGS = ("standard", "range")


def fit_scaling(x: Float[np.ndarray, "n d"], weight: Float[np.ndarray, " n"], kind: str) -> Scaling:
    """Centre the columns, drop the constant ones, and give rows a root-mean-square norm of 1.

    "standard" gives the columns one variance, which magnifies a column that is nearly constant.
    "range" gives them one range, which flattens a column that has an outlier.

    Not `StandardScaler`, whose weighted variance of a constant column can be negative.
    """
    x, weight = x[weight > 0], weight[weight > 0]
    centre, ranges = weight @ x, np.ptp(x, axis=0)
    varies = ranges > 1e-14 * np.abs(centre)
    ranges = np.where(varies, ranges, np.inf)
    variances = weight @ ((x - centre) / ranges) ** 2
    spreads = np.sqrt(varies.sum() * variances if kind == "standard" else variances.sum())
    return Scaling(centre, ranges * np.where(varies, spreads, 1))


def central(z: Float[np.ndarray, "n d"]) -> Float[np.ndarray, "n d+1"]:
    """Append a bias and normalise. Flat boundaries stay flat."""
    return unit_rows(np.column_stack([z, np.full(len(z), 0.5)]))


def stereographic(z: Float[np.ndarray, "n d"]) -> Float[np.ndarray, "n d+2"]:
    """Project stereographically, append a bias and normalise. Round boundaries become flat too."""
    squares = np.sum(z**2, axis=1)
    return unit_rows(np.column_stack([2 * z, 1 - squares, (1 + squares) / 2]))


LIFTS = {"central": central, "stereographic": stereographic}
