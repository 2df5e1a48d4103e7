"""Many variants of a traced claim in one compiled program."""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from ..._interpreter import Cost, compiled
from .._statement import Bound, Claim, Inequality, for_tracing
from ._seeds import key_words
from ._trace import Trace, read_together

AT_ONCE = 32  # variants
_ENTRIES = 2**19  # in the largest array of a block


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
    run = compiled(_read_block, quick=draws == 1)
    words = key_words(seed, np.arange(-(-draws // block) * block)).reshape(-1, block, 2)
    blocks = [run(varied, shared, each, trace, read, together) for each in words]
    return jax.tree.map(lambda *parts: np.stack(parts, axis=1)[: len(variants)], *blocks)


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
