"""What every engine for a finite network takes and returns."""

import abc
from typing import NamedTuple

import equinox as eqx
import jax
from jaxtyping import Array, Bool, Float

Axes = tuple[str, ...]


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


class Engine(eqx.Module):
    """A sample, arranged once for many steps."""

    sample: Sample

    @abc.abstractmethod
    def evaluate(
        self, units: Units, axes: Axes, needs_gradient: Bool[Array, ""]
    ) -> tuple[Float[Array, " n"], Float[Array, "d m"]]:
        """The logits in the order of `self.sample`, and the gradient of its risk in the weights.

        `axes` are those of the mesh over which the units are spread, if any. Unless
        `needs_gradient`, the gradient may be anything.
        """
