"""The sets of one array."""

import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from .._support import as_count, as_number, chex
from ._regions import Cube, Probabilities, Region, Spectra, Sphere, Vectors
from ._set import Set, as_finite, as_shape, is_interval, require_ordered


class Box(Set):
    """Arrays with `low` ≤ x ≤ `high` in every entry, ends included.

    Args:
        low: A number, or an array with a limit for each entry.
        high: Likewise.
        shape: Of the points. By default, that of the limits.
    """

    low: Any
    high: Any
    shape: tuple[int, ...] = eqx.field(static=True)

    def __init__(self, low: Any, high: Any, shape: int | tuple[int, ...] = ()) -> None:
        self.low, self.high = as_finite("Box's low", low), as_finite("Box's high", high)
        shape = as_shape("Box", shape)
        try:
            self.shape = np.broadcast_shapes(self.low.shape, self.high.shape, shape)
            fits = shape in ((), self.shape)
        except ValueError:
            fits = False
        if not fits:
            raise ValueError(
                f"Box's low has the shape {self.low.shape} and its high {self.high.shape}, which "
                f"do not fit {f'shape={shape}' if shape else 'each other'}."
            )
        require_ordered("The Box", self.low, self.high)

    def _region(self) -> Region:
        return Cube(math.prod(self.shape))

    def _point(self, coordinates: Vectors) -> Array:
        held, drift = _held_and_drift(coordinates.reshape(self.shape))
        low, high = jnp.asarray(self.low, float), jnp.asarray(self.high, float)
        share = (held + 1) / 2
        # Rounding may step outside, and clipping would hide the slope at the ends.
        return jnp.clip((1 - share) * low + share * high, low, high) + drift * (high / 2 - low / 2)

    def _is_valid(self) -> Array:
        return is_interval(self.low, self.high)


class UnitSphere(Set):
    """Arrays of this shape whose squared entries sum to 1."""

    shape: tuple[int, ...] = eqx.field(static=True)

    def __init__(self, shape: int | tuple[int, ...]) -> None:
        self.shape = as_shape("UnitSphere", shape)

    def _region(self) -> Region:
        return Sphere(math.prod(self.shape))

    def _point(self, coordinates: Vectors) -> Array:
        return coordinates.reshape(self.shape)


class Simplex(Set):
    """Probability vectors of length `n`."""

    n: int = eqx.field(static=True)

    def __init__(self, n: int) -> None:
        self.n = as_count("Simplex's n", n)

    def _region(self) -> Region:
        return Probabilities(self.n)

    def _point(self, coordinates: Vectors) -> Array:
        chex.assert_shape(coordinates, (self.n,))
        return coordinates


class PSD(Set):
    """Symmetric d×d matrices whose eigenvalues lie between `low` and `high`, ends included."""

    d: int = eqx.field(static=True)
    low: Any
    high: Any

    def __init__(self, d: int, low: Any = 0.0, high: Any = 1.0) -> None:
        self.d = as_count("PSD's d", d)
        self.low, self.high = as_number("PSD's low", low), as_number("PSD's high", high)
        require_ordered("The set PSD", self.low, self.high)

    def _region(self) -> Region:
        return Spectra(self.d**2, self.d)

    def _point(self, coordinates: Vectors) -> Array:
        middle, half_width = (self.low + self.high) / 2, (self.high - self.low) / 2
        # Keep clear of the ends by what an eigenvalue can be rounded, so that a root is not NaN.
        rounding = 8 * self.d * jnp.finfo(coordinates.dtype).eps * (abs(middle) + half_width)
        reach = jnp.maximum(half_width - rounding, 0)
        return middle * jnp.eye(self.d) + reach * coordinates.reshape(self.d, self.d)

    def _is_valid(self) -> Array:
        return is_interval(self.low, self.high)


class Choice(Set):
    """Arrays whose every entry is one of `values`, such as signs.

    Args:
        values: A list of numbers. The points have their type, so whole numbers can index.
        shape: Of the points.
    """

    values: Any
    shape: tuple[int, ...] = eqx.field(static=True)

    def __init__(self, values: Any, shape: int | tuple[int, ...] = ()) -> None:
        values = sorted(values) if isinstance(values, set | frozenset) else values
        self.values, self.shape = as_finite("Choice's values", values), as_shape("Choice", shape)
        if self.values.ndim != 1:
            raise ValueError(
                f"Choice's values must be a list of numbers, but have the shape "
                f"{self.values.shape}. To choose among n arrays, index them by Choice(range(n))."
            )

    def _region(self) -> Region:
        return Cube(math.prod(self.shape))

    def _point(self, coordinates: Vectors) -> Array:
        values, count = jnp.sort(jnp.asarray(self.values)), len(self.values)
        held, drift = _held_and_drift(coordinates.reshape(self.shape))
        index = jnp.clip(((held + 1) / 2 * count).astype(int), 0, count - 1)
        return values[index] + drift.astype(values.dtype)

    def _is_valid(self) -> Array:
        return jnp.all(jnp.isfinite(self.values))


def _held_and_drift(coordinates: Array) -> tuple[Array, Array]:
    """The coordinates without their slope, and zeros that carry it."""
    held = jax.lax.stop_gradient(coordinates)
    return held, coordinates - held
