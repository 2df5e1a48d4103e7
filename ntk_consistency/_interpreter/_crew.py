"""Independent tasks of one shape, run side by side on one device or many."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import PyTree

from .._support import collect, distribute, on_cpu, replicate
from ._compile import Runs, compiled


class Crew:
    """A device takes `width` tasks in a call, or `on_a_cpu` if it is one.

    So each device runs the same program however many there are, and gives the same bits.
    """

    def __init__(self, mesh: Mesh | None, width: int, on_a_cpu: int = 1) -> None:
        self.mesh, self.devices = mesh, 1 if mesh is None else mesh.size
        self.width = on_a_cpu if on_cpu(mesh) else width

    @property
    def size(self) -> int:
        return self.devices * self.width

    def waves(self, tasks: Sequence[PyTree]) -> Iterator["Wave"]:
        for first in range(0, len(tasks), self.size):
            yield Wave(self, tasks[first : first + self.size])

    def map(
        self, function: Callable[..., PyTree], tasks: Sequence[PyTree], *shared: Any, runs: Runs
    ) -> list[PyTree]:
        """`function(task, *shared)` for each. All are under way before the host waits for any."""
        waves = [*self.waves(tasks)]
        for wave in waves:
            wave.apply(function, *shared, runs=runs)
        return [result for wave in waves for result in wave.fetched()]


class Wave:
    """The tasks of one call. They stay on the devices until they are fetched."""

    def __init__(self, crew: Crew, tasks: Sequence[PyTree]) -> None:
        self._mesh, self.count = crew.mesh, len(tasks)
        padded = [*tasks, *[tasks[0]] * (crew.size - len(tasks))]
        self._stack = distribute(jax.tree.map(lambda *xs: np.stack(xs), *padded), crew.mesh)

    def apply(self, function: Callable[..., PyTree], *shared: Any, runs: Runs) -> None:
        """Replace each task by `function(task, *shared)`, without waiting for it."""
        run = compiled(side_by_side, runs=runs, mesh=self._mesh)
        self._stack = run(self._stack, function, replicate(shared, self._mesh))

    def wait(self) -> None:
        jax.block_until_ready(self._stack)

    def fetched(self, part: Callable[[PyTree], PyTree] = lambda task: task) -> list[PyTree]:
        """That part of each task, in NumPy arrays."""
        leaves, structure = jax.tree.flatten(jax.device_get(collect(part(self._stack), self._mesh)))
        return [structure.unflatten([x[place] for x in leaves]) for place in range(self.count)]


def side_by_side(stack: PyTree, function: Callable[..., PyTree], shared: Sequence[Any]) -> PyTree:
    if len(jax.tree.leaves(stack)[0]) > 1:
        return jax.vmap(lambda task: function(task, *shared))(stack)
    # Unbatched, so that a cond runs only one branch.
    return jax.tree.map(lambda x: x[None], function(jax.tree.map(lambda x: x[0], stack), *shared))
