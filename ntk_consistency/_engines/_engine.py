"""What every engine for a finite network takes and returns."""

import abc
from collections.abc import Callable
from typing import NamedTuple

import equinox as eqx
import jax
from jaxtyping import Array, Bool, Float

from .._support import chex

Axes = tuple[str, ...]
Slopes = Callable[[Array, Array, Array], Array]  # called like `logit_slopes`


def summed(logits: Array, axes: Axes) -> Array:
    return jax.lax.psum(logits, axes) if axes else logits


class Sample(NamedTuple):
    x: Float[Array, "n d"]
    y: Float[Array, " n"]
    weight: Float[Array, " n"]


class Units(NamedTuple):
    """f(x) = Σⱼ coefficientsⱼ · 1[gatesⱼ·x ≥ 0] · weightsⱼ·x, with one unit in each column."""

    coefficients: Float[Array, " m"]
    weights: Float[Array, "d m"]
    frozen_gates: Float[Array, "d m"] | None

    @property
    def gates(self) -> Float[Array, "d m"]:
        return self.weights if self.frozen_gates is None else self.frozen_gates


def shareable(length: int) -> int:
    """Rounded up. On a CPU, XLA vectorises no loop whose first axis its threads share unevenly."""
    multiple = 8 if length >= 256 else 2 if length >= 32 else 1
    return -(-length // multiple) * multiple


class Engine(eqx.Module):
    """A sample, arranged once for many steps."""

    sample: Sample

    def prefers_rows(self, m: int) -> bool:
        """Whether it transposes m units into rows. A loop that stores them so pays for neither."""
        return False

    def padded_width(self, m: int) -> int:
        """How many units it would rather have, of which the added ones have coefficient 0."""
        return shareable(m)

    def __call__(
        self, units: Units, axes: Axes, needs_gradient: Bool[Array, ""], slopes: Slopes
    ) -> tuple[Float[Array, " n"], Float[Array, "d m"]]:
        """`evaluate`, with its shapes checked: tiles are padded, which would hide a wrong one."""
        (n, d), m = self.sample.x.shape, len(units.coefficients)
        chex.assert_shape([units.weights, units.gates], (d, m))
        logits, gradient = self.evaluate(units, axes, needs_gradient, slopes)
        chex.assert_shape([self.sample.y, self.sample.weight, logits], (n,))
        chex.assert_shape(gradient, (d, m))
        return logits, gradient

    @abc.abstractmethod
    def evaluate(
        self, units: Units, axes: Axes, needs_gradient: Bool[Array, ""], slopes: Slopes
    ) -> tuple[Float[Array, " n"], Float[Array, "d m"]]:
        """The logits in the order of `self.sample`, and the gradient of its risk in the weights.

        `axes` are those of the mesh over which the units are spread, if any. Unless
        `needs_gradient`, the gradient may be anything. `slopes` gives the risk's gradient in the
        logits, and may be called on tiles of the sample that are padded with weight 0.
        """
