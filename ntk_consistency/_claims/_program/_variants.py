"""Many variants of a traced claim in one compiled program."""

from collections.abc import Hashable, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from ..._interpreter import Cost, compiled
from .._statement import for_tracing, without_witness
from ._program import Read, Variant
from ._seeds import key_words
from ._trace import Trace

AT_ONCE = 32  # variants
_ENTRIES = 2**19  # in the largest array of a block


def _leaves(variant: Variant) -> tuple[list[Any], Any]:
    value = None if variant.bound.value is None else np.float64(variant.bound.value)
    return jax.tree.flatten((for_tracing(variant.claim), value))


def form_of(variant: Variant) -> Hashable:
    """All that its trace depends on."""
    leaves, structure = _leaves(variant)
    fixed = (
        (x.shape, x.dtype) if eqx.is_array(x) else x if isinstance(x, int | float | str) else id(x)
        for x in leaves
    )
    return structure, *fixed, variant.bound.in_expectation


def of_variants(
    trace: Trace,
    inputs: Sequence[Any],
    cost: Cost,
    variants: Sequence[Variant],
    seed: int,
    draws: int,
    read: Read,
) -> Any:
    """The trace's first inputs are the claim's arrays, and the rest are what it closed over."""
    rows = [[*filter(eqx.is_array, _leaves(variant)[0])] for variant in variants]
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
        draw = jax.vmap(lambda key: without_witness(trace.draw(key, inputs)[0]))
        return read(draw(jax.random.wrap_key_data(words)), jnp)

    if together == AT_ONCE:  # and what is the same for all is sampled once
        return jax.vmap(of_variant)(varied, jnp.arange(AT_ONCE))
    return jax.lax.map(lambda row: of_variant(*row), (varied, jnp.arange(AT_ONCE)))
