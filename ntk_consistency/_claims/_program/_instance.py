"""One case of a claim, on the host."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float, PyTree, UInt32

from ..._interpreter import Path
from ..._support import is_key
from ..._tape import Sampled
from .._statement import Inequality


class Instance(NamedTuple):
    """One case of a claim, whether a draw, a search or splitting came upon it.

    Attributes:
        drawn: Its inequality in floats.
        words: The data of the key, for the randomness that `samples` does not fix.
        samples: What each sampler and each `for_all` gave, by site. A huge draw keeps none.
        z: Its place on the tape, if it came from there.
        named: In that case, what each call of `jax.random` returned.
    """

    drawn: Inequality
    words: UInt32[Any, " 2"]
    samples: Mapping[Path, Sampled]
    z: Float[np.ndarray, " size"] | None = None
    named: Mapping[str, np.ndarray] | None = None


def to_numpy(tree: PyTree, index: Any = ()) -> PyTree:
    """Outside the float64 scope a JAX array would be rounded on first use; NumPy's is not."""

    def convert(leaf: Any) -> Any:
        if is_key(leaf):
            return leaf[index]
        return np.array(np.asarray(leaf)[index])[()] if eqx.is_array(leaf) else leaf

    return jax.tree.map(convert, tree)
