"""Reaching into eager code, on this thread: to see it use a key, or to make it round otherwise."""

import contextlib
import ctypes
import ctypes.util
import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax.extend import core

# The C library's codes for rounding down and up: on x86, on ARM, and on Windows.
_DIRECTIONS = (0x400, 0x800), (0x800000, 0x400000), (0x100, 0x200)
_NOISE = 4  # units in the last place
_EXACT_BITS = 8  # a result that ends in so many zeros, as a count does, was hardly rounded


@contextlib.contextmanager
def _around_operations(function: Callable[[Callable[[], Any], list[Any]], Any]) -> Iterator[None]:
    """Each of JAX's goes through `function`, with a way to apply it, and what it reads."""
    with core.take_current_trace() as plain:

        class Watched(type(plain)):
            def process_primitive(self, primitive: Any, operands: Any, params: Any) -> Any:
                constants = [x for value in params.values() for x in getattr(value, "consts", ())]
                apply = functools.partial(plain.process_primitive, primitive, operands, params)
                with core.set_current_trace(plain):
                    return function(apply, [*operands, *constants])

        with core.set_current_trace(Watched()):
            yield


@contextlib.contextmanager
def watching(key: jax.Array) -> Iterator[list[bool]]:
    """Yield a list that is empty until the key is used."""
    uses = []

    def noting(apply: Callable[[], Any], read: list[Any]) -> Any:
        uses.extend(True for operand in read if operand is key)
        return apply()

    with _around_operations(noting):
        yield uses


@functools.cache
def _library() -> Any:
    return ctypes.CDLL(ctypes.util.find_library("m") or "ucrtbase")


def other_roundings() -> Iterator[contextlib.AbstractContextManager]:
    """Python and NumPy round down, and then up. XLA won't, so its results get noise."""
    usual = _library().fegetround()
    codes = next(codes for codes in _DIRECTIONS if _library().fesetround(codes[0]) == 0)
    _library().fesetround(usual)
    for salt, code in enumerate(codes, start=1):
        yield _rounding(code, salt)


@contextlib.contextmanager
def _rounding(code: int, salt: int) -> Iterator[None]:
    usual = _library().fegetround()

    def with_noise(apply: Callable[[], Any], _: list[Any]) -> Any:
        with _direction(usual):
            return jax.tree.map(functools.partial(_noisy, salt), apply())

    with _around_operations(with_noise), _direction(code):
        yield


@contextlib.contextmanager
def _direction(code: int) -> Iterator[None]:
    before = _library().fegetround()
    _library().fesetround(code)
    try:
        yield
    finally:
        _library().fesetround(before)


def _noisy(salt: int, array: Any) -> Any:
    """The noise is a hash of the numbers, so that equal and opposite ones stay so."""
    if getattr(array, "dtype", None) not in (np.float32, np.float64) or array.weak_type:
        return array
    x = np.asarray(array)
    bits = np.abs(x).view(f"uint{8 * x.itemsize}").astype(np.uint64)
    shares = ((bits + np.uint64(salt)) * np.uint64(0x9E3779B97F4A7C15 * salt % 2**64)) / 2**63 - 1
    moved = x * (1 + _NOISE * np.finfo(x.dtype).eps * shares).astype(x.dtype)
    return jax.device_put(np.where(bits % 2**_EXACT_BITS == 0, x, moved))
