"""How the points of a round's cube stand for points of the tape."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

Rows = Float[Any, "starts size"]

LIMIT = 8.0  # of the cube. Up to here a uniform sample in float64 keeps clear of its ends
_BEND = 1.32  # takes the limit to 10¹⁵⁰, whose square is still a float


class Far(NamedTuple):
    """The whole support of each sampler: 2 stands for 3.6, 3 for 11, 4 for 100, and 5 for 200,000.

    Attributes:
        limits: For each Gaussian, the least and the most that it may be.
    """

    limits: Float[Any, "2 size"]

    def __call__(self, points: Rows) -> Rows:
        return jnp.clip(jnp.sinh(_bent(points)), self.limits[0], self.limits[1])

    def inverse(self, z: Rows) -> Rows:
        """On the host."""
        points = np.linspace(-LIMIT, LIMIT, 1601)
        return np.interp(np.arcsinh(z), _bent(points), points)

    def slope(self, points: Rows) -> Rows:
        return jnp.cosh(_bent(points)) * (1 + 2 * _BEND * abs(points / 4) ** 7)


def _bent(points: Rows) -> Rows:
    points = points.clip(-LIMIT, LIMIT)
    return points + _BEND * (points / 4) * abs(points / 4) ** 7
