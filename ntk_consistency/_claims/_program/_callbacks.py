"""Callbacks that keep their 64 bits.

XLA may run a callback on a thread of its own, where JAX's float64 is off and arrays are rounded
on their way in and out. So wide arrays cross as pairs of 32-bit words.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.core
import jax.numpy as jnp
import numpy as np
from jax.extend.core import JaxprEqn

from ..._interpreter import bind, is_callback

_WIDE = tuple(map(np.dtype, (np.float64, np.int64, np.uint64, np.complex128)))


def with_all_bits(equation: JaxprEqn) -> Callable[..., Sequence[Any]] | None:
    """A rule for `rewritten`."""
    if not is_callback(equation):
        return None
    sent = tuple(atom.aval.dtype for atom in equation.invars)  # pyright: ignore
    results = equation.params["result_avals"]
    changes: dict[str, Any] = {
        "callback": _InWords(equation.params["callback"], sent, tuple(r.dtype for r in results)),
        "result_avals": tuple(
            jax.core.ShapedArray((*r.shape, r.dtype.itemsize // 4), np.dtype(np.uint32))
            if r.dtype in _WIDE
            else r
            for r in results
        ),
    }
    if equation.params.get("vmap_method", "") is None:  # batching is our doing, not the user's
        changes["vmap_method"] = "sequential"

    def call(*operands: Any) -> list[Any]:
        outputs = bind(equation, [_to_words(operand, jnp) for operand in operands], **changes)
        return [_from_words(out, r.dtype) for out, r in zip(outputs, results, strict=True)]

    return call


@dataclasses.dataclass(frozen=True)
class _InWords:
    callback: Callable[..., Sequence[Any]]
    sent: tuple[np.dtype, ...]
    returned: tuple[np.dtype, ...]

    def __call__(self, *operands: Any) -> list[Any]:
        with jax.enable_x64(True):
            arrays = map(_from_words, map(np.array, operands), self.sent)
            results = self.callback(*map(jax.device_put, arrays))
            pairs = zip(results, self.returned, strict=True)
            return [_to_words(np.array(result, dtype, order="C"), np) for result, dtype in pairs]


def _to_words(array: Any, xp: Any) -> Any:
    array = xp.asarray(array)
    return array[..., None].view(np.uint32) if array.dtype in _WIDE else array


def _from_words(words: Any, dtype: np.dtype) -> Any:
    return words.view(dtype)[..., 0] if dtype in _WIDE else words
