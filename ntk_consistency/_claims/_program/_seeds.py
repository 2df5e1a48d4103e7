"""From a seed to the keys of its draws."""

from collections.abc import Iterator

import jax
import numpy as np
from jaxtyping import Int, UInt32

from ._fast_samplers import threefry


def seed_words(seed: int) -> UInt32[np.ndarray, " 2"]:
    """The data of `jax.random.key(seed)`, whatever JAX's settings."""
    return np.array(divmod(seed, 2**32), np.uint32)


def key_words(seed: int, indices: Int[np.ndarray, " count"]) -> UInt32[np.ndarray, "count 2"]:
    """The data of `fold_in(key(seed), i)` for each index. NumPy has nothing to compile."""
    return np.stack(threefry(seed_words(seed)[None], indices.astype(np.uint32)), axis=-1)


def key_batches(seed: int, first: int, size: int) -> Iterator[UInt32[np.ndarray, "size 2"]]:
    count = size * max(1, 4096 // size)
    while True:
        yield from key_words(seed, np.arange(first, first + count)).reshape(-1, size, 2)
        first += count


def key_of(seed: int, index: int) -> jax.Array:
    return jax.random.wrap_key_data(key_words(seed, np.array([index]))[0])


def derived_seed(seed: int, *purpose: int) -> int:
    """A seed whose draws are independent of `seed`'s, and of those for any other purpose."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0]) >> 1
