"""Loops and branches for values that live on the host: every trip is run in Python."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jax.extend.core import JaxprEqn

from ._domain import Domain, Scope
from ._structure import loop_of, shape_of, while_of


class Unrolled(Domain):
    """As it stands, its values are NumPy's arrays."""

    def sliced(self, sequence: Any, trip: int) -> Any:
        return sequence[trip, ...]

    def stacked(self, trips: Sequence[Any], atom: Any) -> Any:
        return np.stack(trips) if trips else np.zeros(shape_of(atom), atom.aval.dtype)

    def index_of(self, value: Any) -> int | None:
        """Which branch is taken, or `None` if any may be."""
        return int(value)

    def either(self, values: Sequence[Any]) -> Any:
        """One value that stands for those of all branches, where `index_of` gave `None`."""
        raise NotImplementedError

    def scan(self, equation: JaxprEqn, operands: list[Any], scope: Scope) -> list[Any]:
        loop = loop_of(equation)
        constants, carries, sequences = loop.split(operands)
        results: list[list[Any]] = [[] for _ in range(loop.length)]
        for trip in range(loop.length)[:: -1 if loop.reverse else 1]:
            slices = [self.sliced(sequence, trip) for sequence in sequences]
            inner = scope._replace(trips=(*scope.trips, trip))
            outputs = self.run(loop.body, constants + carries + slices, inner)
            carries, results[trip] = outputs[: loop.carries], outputs[loop.carries :]
        atoms = enumerate(equation.outvars[loop.carries :])
        return carries + [self.stacked([row[n] for row in results], atom) for n, atom in atoms]

    def repeat(self, equation: JaxprEqn, operands: list[Any], scope: Scope) -> list[Any]:
        test, body, for_test, for_body, carries = while_of(equation, operands)
        # Under vmap the test gives an array, and finished members keep their values.
        while (is_live := self.run(test, for_test + carries, scope.at(0))[0]).any():
            updated = self.run(body, for_body + carries, scope.at(1))
            carries = [
                np.where(is_live.T, new.T, old.T).T if is_live.ndim else new
                for new, old in zip(updated, carries, strict=True)
            ]
        return carries

    def branch(self, equation: JaxprEqn, operands: list[Any], scope: Scope) -> list[Any]:
        branches, index = equation.params["branches"], self.index_of(operands[0])
        if index is not None:
            return self.run(branches[index], operands[1:], scope.at(index))
        results = [self.run(each, operands[1:], scope.at(n)) for n, each in enumerate(branches)]
        return [self.either(values) for values in zip(*results, strict=True)]
