"""Where climbs begin. Counterexamples are seldom typical, so most starts are not either."""

import math
from typing import Any

import numpy as np
from jaxtyping import Float

from ..._climb import Dice

Rows = Float[Any, "starts size"]


def varied_starts(rng: np.random.Generator | Dice, count: int, size: int) -> Rows:
    """Points of the tape, in NumPy or JAX. Each row is of one family, which two lots vary."""
    z, other = (rng.standard_normal((count, size)) for _ in range(2))
    family, first, second, third = (rng.random((count, 1)) for _ in range(4))
    xp: Any = z.__array_namespace__()

    # Wide, so that uniform samples lie near their ends; all alike; periodic; or typical.
    is_wide, is_alike, is_periodic = family < 2 / 8, family < 3 / 8, family < 4 / 8
    periods = xp.ceil(xp.exp(math.log(max(size / 2, 1)) * first))
    columns = np.arange(size) - periods * xp.floor(np.arange(size) / periods)
    repeated = z[np.arange(count)[:, None], columns.astype(int)]
    patterned = xp.where(is_periodic, 1.5 * repeated + 0.5 * second * other, z)
    patterned = xp.where(is_alike, first * z + 2 * other[:, :1], patterned)
    patterned = xp.where(is_wide, (1.5 + 2 * first) * z, patterned)

    # Each entry is about 1, ε, ε² or 0, for one small ε, as in a counterexample by asymptotics.
    lots, is_zero = rng.random((count, size)), rng.random((count, size)) < 0.1 + 0.7 * second
    powers = xp.where(lots < 0.6 * third - 0.3, 2, lots < 0.6)  # half have no ε² at all
    sizes = xp.exp(math.log(10) * xp.where(is_zero, -12, powers * (2.5 * first - 3)))
    # Or so is the distance of a uniform sample from its lower end.
    near_the_ends = xp.where(sizes < 1, _low_quantile(sizes * rng.random((count, size)), xp), z)
    asymptotic = xp.where(family < 7 / 8, sizes * z, near_the_ends)
    return xp.where(family < 5 / 8, patterned, asymptotic)


def _low_quantile(p: Rows, xp: Any) -> Rows:
    """A Gaussian's, to 0.003 for p ≤ 1/2 (Abramowitz and Stegun, 26.2.22). It compiles at once."""
    t = xp.sqrt(-2 * xp.log(p + 1e-300))
    return (2.30753 + 0.27061 * t) / (1 + (0.99229 + 0.04481 * t) * t) - t
