"""Whether a positive quantity keeps growing as a power, or levels off."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from ._power_law import Points

_LEAST_POWER = 1 / 8  # half-way between a right rate and one that is wrong by a fourth root
_SLOW_RISE = 0.04  # the slope of √(ln n) at n = 250,000
_FAR_SPAN = 16  # the far end of a grid is its last three values, or its last factor of 16
_USUAL_BEND = 0.15  # the slope that a lower-order term tends to add at the last value
_LEAST_NOISE = 0.002
_SURE = 3  # standard errors


class Growth(NamedTuple):
    slope: float  # on log-log axes, over the far end
    error: float  # of the slope
    power: float  # what is left of the slope without a lower-order term
    is_steady: bool  # whether each half of the far end may be steep, as after a jump one does not

    @property
    def rises(self) -> bool:
        return self.slope > _SURE * self.error

    @property
    def is_steep(self) -> bool:
        return self.slope > _LEAST_POWER

    @property
    def is_power(self) -> bool:
        return self.rises and self.power > _LEAST_POWER

    @property
    def is_creeping(self) -> bool:
        return self.rises and self.slope > _SLOW_RISE and not self.is_power

    @property
    def is_turning_up(self) -> bool:
        return self.power > max(self.slope + _SURE * self.error, _SLOW_RISE)


def far_end(x: Points) -> Int[np.ndarray, " far"]:
    """The places of the largest values, in rising order."""
    return np.argsort(x)[-max(3, np.count_nonzero(x * _FAR_SPAN >= x.max())) :]


def growth(x: Points, y: Points, errors: Points) -> Growth:
    """The growth of y towards large x, from at least two values of x.

    A right rate with a lower-order term also rises, but ever more slowly. So the far end is
    fitted by ln y = a + power·ln x + b/√x. The size of b is held back by a ridge, or a short and
    noisy grid would let it take any value.
    """
    far = far_end(x)
    log_x, log_y = np.log(x[far]) - math.log(x.max()), np.log(y[far])
    precision = 1 / np.maximum(errors[far] / y[far], _LEAST_NOISE)
    bend = -2 * np.exp(np.minimum(-log_x / 2, 20))  # its slope is 1 at the last value
    design = precision[:, None] * np.stack([np.ones_like(log_x), log_x, bend], axis=1)

    def slope_and_error(part: slice) -> tuple[float, float]:
        to_slope = np.linalg.pinv(design[part, :2])[1]
        return float(to_slope @ (precision * log_y)[part]), float(np.linalg.norm(to_slope))

    half = max(2, (len(far) + 1) // 2)
    halves = map(slope_and_error, (slice(half), slice(-half, None)))
    is_steady = all(slope + _SURE * error > _LEAST_POWER for slope, error in halves)
    with_ridge = np.vstack([design, [0, 0, 1 / _USUAL_BEND]])
    _, power, slowing = np.linalg.lstsq(with_ridge, np.append(precision * log_y, 0))[0]
    # A curve that bends upwards is taken at its last slope, and not carried further.
    return Growth(*slope_and_error(slice(None)), float(power + min(slowing, 0)), is_steady)
