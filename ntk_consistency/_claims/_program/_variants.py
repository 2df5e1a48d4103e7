"""Many variants of a traced claim in one compiled program."""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array, Int, UInt32

from ..._interpreter import Cost, Crew
from ..._support import on_cpu
from .._statement import Bound, Claim, Inequality, for_tracing
from ._seeds import key_words
from ._trace import Trace, read_together

AT_ONCE = 32  # variants
_ENTRIES = 2**19  # in the largest array of a block
_BLOCKS = 8  # that a CPU takes in turn in one call, and an accelerator side by side


Read = Callable[[Inequality, Any], Any]  # of a stack of draws, and NumPy or `jax.numpy`


@dataclasses.dataclass(frozen=True)
class Variant:
    """The claim, from `for_host`, with other values in its fields."""

    claim: Claim
    bound: Bound

    @functools.cached_property
    def form_and_arrays(self) -> tuple[Hashable, list[Any]]:
        """All that its trace depends on, and the first inputs of that trace."""
        value = None if self.bound.value is None else np.float64(self.bound.value)
        leaves, structure = jax.tree.flatten((for_tracing(self.claim), value))
        form, arrays = [structure, self.bound.in_expectation], []
        for leaf in leaves:
            if eqx.is_array(leaf):
                form.append((leaf.shape, leaf.dtype))
                arrays.append(leaf)
            else:
                form.append(leaf if isinstance(leaf, int | float | str) else id(leaf))
        return tuple(form), arrays


def of_variants(
    trace: Trace,
    inputs: Sequence[Any],
    cost: Cost,
    variants: Sequence[Variant],
    seed: int,
    draws: int,
    read: Read,
    mesh: Mesh | None,
) -> list[Any]:
    """For each part. After the claim's arrays, the inputs are what the trace closed over."""
    rows = [variant.form_and_arrays[1] for variant in variants]
    rows += [rows[0]] * (AT_ONCE - len(rows))
    varied = {
        place: np.stack(column)
        for place, column in enumerate(zip(*rows, strict=True))
        if isinstance(column[0], np.ndarray | np.generic)
        and (column[0].size <= AT_ONCE or any(x is not column[0] for x in column))
    }
    shared = [rows[0][at] if at < len(rows[0]) else x for at, x in enumerate(inputs)]
    shared = [None if place in varied else array for place, array in enumerate(shared)]
    block = (
        1
        if draws == 1
        else int(2 ** np.clip(np.log2(_ENTRIES / AT_ONCE / cost.largest) // 1, 1, 8))
    )
    together = int(np.clip(_ENTRIES // (block * cost.largest), 1, AT_ONCE))
    words = key_words(seed, np.arange(-(-draws // block) * block)).reshape(-1, block, 2)
    crew = Crew(mesh, _BLOCKS if draws > 1 else 1)
    room = _BLOCKS if draws > 1 and on_cpu(mesh) else 1
    each = min(room, -(-len(words) // crew.size))
    groups = [words[first : first + each] for first in range(0, len(words), each)]
    tasks = [(np.resize(group, (room, block, 2)), len(group)) for group in groups]
    runs = "awhile" if draws == 1 else "long"
    found = crew.map(read_blocks, tasks, varied, shared, trace, read, together, runs=runs)

    def joined(*parts: np.ndarray) -> np.ndarray:
        blocks = np.concatenate([part[:each] for part in parts])[: len(words)]
        return blocks.swapaxes(0, 1)[: len(variants)]

    return jax.tree.map(joined, *found)


def read_blocks(
    task: tuple[UInt32[Array, "room block 2"], Int[Array, ""]],
    varied: dict[int, Array],
    shared: list[Any],
    *fixed: Any,
) -> Any:
    """Only so many of the blocks count, so one program serves any number of draws."""
    words, count = task
    read = jax.jit(lambda block: _read_block(varied, shared, block, *fixed))
    if len(words) == 1:
        return jax.tree.map(lambda part: part[None], read(words[0]))

    def with_block(place: Array, found: Any) -> Any:
        return jax.tree.map(lambda all, part: all.at[place].set(part), found, read(words[place]))

    shapes = jax.eval_shape(read, words[0])
    empty = jax.tree.map(lambda part: jnp.zeros((len(words), *part.shape), part.dtype), shapes)
    return jax.lax.fori_loop(0, count, with_block, empty)


def _read_block(
    varied: dict[int, Array],
    shared: list[Any],
    words: Array,
    trace: Trace,
    read: Read,
    together: int,
) -> Any:
    def of_variant(own: dict[int, Array], _: Array) -> Any:
        inputs: list[Any] = [own.get(place, array) for place, array in enumerate(shared)]
        drawn = jax.vmap(lambda key: trace.draw(key, inputs)[0])(jax.random.wrap_key_data(words))
        return read_together(lambda one: read(one, jnp), drawn)

    if together == AT_ONCE:  # and what is the same for all is sampled once
        return jax.vmap(of_variant)(varied, jnp.arange(AT_ONCE))
    return jax.lax.map(lambda row: of_variant(*row), (varied, jnp.arange(AT_ONCE)))
