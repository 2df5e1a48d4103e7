"""The common operations on integers and booleans, with XLA's meaning.

On arrays of Python's integers they don't wrap.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from jax.extend.core import JaxprEqn


def _iota(equation: JaxprEqn) -> np.ndarray:
    params = equation.params
    counts = np.indices(params["shape"], sparse=True)[params["dimension"]]
    return np.broadcast_to(counts.astype(params["dtype"]), params["shape"])


def _remainder(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """With the sign of x."""
    above = x % np.where(y == 0, 1, abs(y))
    return np.where(y == 0, x, np.where((x < 0) & (above != 0), above - abs(y), above))


def _quotient(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Rounded towards 0, and with every bit set where y is 0."""
    quotient = np.floor_divide(np.subtract(x, _remainder(x, y)), np.where(y == 0, 1, y))
    return np.where(y == 0, ~np.zeros_like(x), quotient)


def _shift_right(x: np.ndarray, count: np.ndarray) -> np.ndarray:
    unsigned = f"uint{8 * x.itemsize}"
    return np.right_shift(x.astype(unsigned), count.astype(unsigned)).astype(x.dtype)


_ELEMENTWISE = {
    "abs": np.abs,
    "add": np.add,
    "and": np.bitwise_and,
    "clamp": lambda low, x, high: np.minimum(np.maximum(x, low), high),
    "div": _quotient,
    "eq": np.equal,
    "ge": np.greater_equal,
    "gt": np.greater,
    "le": np.less_equal,
    "le_to": np.less_equal,
    "lt": np.less,
    "lt_to": np.less,
    "max": np.maximum,
    "min": np.minimum,
    "mul": np.multiply,
    "ne": np.not_equal,
    "neg": np.negative,
    "not": np.invert,
    "or": np.bitwise_or,
    "rem": _remainder,
    "shift_left": np.left_shift,
    "shift_right_arithmetic": np.right_shift,
    "shift_right_logical": _shift_right,
    "sign": np.sign,
    "square": np.square,
    "sub": np.subtract,
    "xor": np.bitwise_xor,
}
_REDUCTIONS = {
    "reduce_and": np.bitwise_and,
    "reduce_max": np.maximum,
    "reduce_min": np.minimum,
    "reduce_or": np.bitwise_or,
    "reduce_prod": np.multiply,
    "reduce_sum": np.add,
}


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _, *operands: function(*operands)


def _reduction(function: np.ufunc) -> Callable[..., Any]:
    return lambda equation, x: function.reduce(x, tuple(equation.params["axes"]), x.dtype)


INTEGER_RULES: dict[str, Callable[..., Any]] = {
    **{name: _elementwise(function) for name, function in _ELEMENTWISE.items()},
    **{name: _reduction(function) for name, function in _REDUCTIONS.items()},
    "convert_element_type": lambda equation, x: x.astype(equation.params["new_dtype"]),
    "iota": _iota,
}
