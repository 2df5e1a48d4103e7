"""Random numbers for a compiled loop. A generator would cost more, to compile and to run, than
most claims do. So they are cut from two arrays, at places that change with the step.
"""

import itertools
import math
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jaxtyping import Array, Float, Int

_BITS = 15  # of a place
_MULTIPLIERS = np.random.default_rng(0).integers(2**31, size=64, dtype=np.uint32) * 2 + 1


class Bank(NamedTuple):
    gaussians: Float[Any, " length"]
    uniforms: Float[Any, " length"]

    @classmethod
    def of(cls, rng: np.random.Generator | None, longest: int) -> Self:
        """For cuts of up to that length. Without a generator, for a walk that makes none."""
        length = 2**_BITS + longest
        if rng is None:
            return cls(np.zeros(length), np.zeros(length))
        return cls(rng.standard_normal(length), rng.random(length))


class Dice:
    """Those of one step, while it is traced, under the names that NumPy's generator has."""

    def __init__(self, bank: Bank, step: Int[Array, ""]) -> None:
        self._bank, self._cuts = bank, itertools.count()
        self._number = (step * (step + 1) // 2 + 1).astype(np.uint32)  # so that strides vary

    def standard_normal(self, shape: tuple[int, ...]) -> Array:
        return self._cut(self._bank.gaussians, shape)

    def random(self, shape: tuple[int, ...]) -> Array:
        return self._cut(self._bank.uniforms, shape)

    def _cut(self, numbers: Array, shape: tuple[int, ...]) -> Array:
        place = (self._number * _MULTIPLIERS[next(self._cuts)]) >> np.uint32(32 - _BITS)
        return jax.lax.dynamic_slice(numbers, [place], [math.prod(shape)]).reshape(shape)
