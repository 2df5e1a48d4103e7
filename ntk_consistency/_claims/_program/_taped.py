"""A traced claim as a function of a Gaussian vector."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, UInt32

from ..._interpreter import Cost, compiled
from ..._tape import Quantiles, Tape
from .._statement import Inequality, chosen_of
from ._instance import Instance, to_numpy
from ._trace import Trace


@dataclasses.dataclass(frozen=True)
class TapedTrace:
    """A static argument of `jit`. The last input chooses the part, so steps share a program."""

    trace: Trace
    tape: Tape

    @property
    def size(self) -> int:
        return self.tape.size

    def __call__(
        self, z: Array, words: Array, inputs: Sequence[Any], quantiles: Quantiles
    ) -> Inequality:
        key, (*inputs, place) = jax.random.wrap_key_data(words), inputs
        outputs = self.tape.outputs(z, key, inputs, quantiles)
        return chosen_of(self.trace.inequalities(outputs), place)


class Taped(NamedTuple):
    function: TapedTrace
    inputs: Sequence[Any]
    cost: Cost  # of a plain draw
    restored: Callable[[Sequence[Inequality]], Inequality]

    @property
    def tape(self) -> Tape:
        return self.function.tape

    def instance(
        self, z: Float[Any, " size"], words: UInt32[Any, " 2"], quantiles: Quantiles
    ) -> Instance:
        """From the very evaluation that `replay` repeats."""
        z, words = np.array(z), np.array(words)
        drawn, *found = compiled(_record, runs="briefly")(
            self.function, z, words, self.inputs[:-1], quantiles
        )
        samples, named = to_numpy(found)
        return Instance(self.restored(drawn), words, samples, z, named)


def _record(
    function: TapedTrace, z: Array, words: Array, inputs: Sequence[Any], quantiles: Quantiles
) -> tuple:
    key = jax.random.wrap_key_data(words)
    outputs, samples, named = function.tape.recorded(z, key, inputs, quantiles)
    return function.trace.inequalities(outputs), samples, named
