"""The real number that a sampled float stands for.

Floats tie, underflow and stop short of the ends of an interval. A continuous law does not.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array

from ._quantiles import log_uniform

_FAR = 5.0  # from this z on, the distance to the end of an interval has few digits left
_TINY = 1e-290
_DEEPEST = 700.0


class Sampled(NamedTuple):
    """`value` is what the draw computed with. If there is an anchor, the number is instead
    anchor + side·exp(log_offset).
    """

    value: Any
    anchor: Any = None
    side: Any = None
    log_offset: Any = None


class Digits(NamedTuple):
    """How a law's floats are refined.

    Attributes:
        near_an_end: On the tape, from the float64, z and the parameters.
        drawn: From the float, a function that gives fresh uniform numbers, and the parameters.
        ends: Whether the support ends below, and above.
    """

    near_an_end: Callable[..., Sampled]
    drawn: Callable[..., Sampled]
    ends: tuple[bool, bool]


def _near(
    value: Array, where: Array, end: Any, side: Any, log_offset: Array, usual: Array
) -> Sampled:
    # Slowed, so that unequal numbers stay unequal and yet have a few thousand bits at most.
    depth = jnp.maximum(-log_offset - _DEEPEST, 0)
    log_offset = jnp.maximum(log_offset, -_DEEPEST) - 4 * jnp.log1p(depth / 4)
    return Sampled(value, jnp.where(where, end, usual), jnp.where(where, side, 0.0), log_offset)


def _spread(value: Array, shares: Array) -> Array:
    """Within the numbers that round to the value."""
    return value.astype(float) * (1 + (shares - 0.5) * float(jnp.finfo(value.dtype).eps) / 2)


def apart(value: Array, wide: Array, near: Sampled, shares: Array) -> Sampled:
    """A search makes samples tie in all their digits. Further ones, from `shares`, part them."""
    usual = jnp.log(jnp.maximum(abs(wide), _TINY) * 2.0**-55)
    is_near = near.side != 0
    log_offset = jnp.where(is_near, near.log_offset, usual) - shares / 2**10
    return Sampled(value, near.anchor, jnp.where(is_near, near.side, 1.0), log_offset)


def _real(value: Array, z: Array, *_: Array) -> Sampled:
    return Sampled(value, value, jnp.zeros_like(value), value)


def _drawn_real(value: Array, uniforms: Callable[[], Array], *_: Array) -> Sampled:
    return Sampled(value, None if value.dtype == jnp.float64 else _spread(value, uniforms()))


def _unit(value: Array, z: Array) -> Sampled:
    return _near(value, abs(z) > _FAR, z > 0, -jnp.sign(z), log_uniform(-abs(z)), value)


def _drawn_unit(value: Array, uniforms: Callable[[], Array]) -> Sampled:
    step = float(jnp.finfo(value.dtype).eps)
    return Sampled(value, None if value.dtype == jnp.float64 else value + step * uniforms())


def _bounded(value: Array, z: Array, *_: Array) -> Sampled:
    last_digit = jnp.maximum(abs(value).astype(float), _TINY) * 2.0**-54
    log_offset = jnp.log(last_digit) - jnp.log(abs(z) + 1)
    return _near(value, abs(z) > _FAR, value, -jnp.sign(z), log_offset, value)


def positive(log_quantile: Callable[..., Array]) -> Digits:
    """For a law whose density near 0 is a power: that of its parameter less 1, or else 0."""

    def has_underflowed(value: Array) -> Array:
        return value < max(_TINY, 4 * float(jnp.finfo(value.dtype).tiny))

    def near_an_end(value: Array, z: Array, *shape: Array) -> Sampled:
        log_value = log_quantile(z, *(a.astype(float) for a in shape))
        return _near(value, has_underflowed(value), 0.0, 1.0, log_value, value)

    def drawn(value: Array, uniforms: Callable[[], Array], *shape: Array) -> Sampled:
        if not shape:
            return _drawn_real(value, uniforms)
        shares, edge = uniforms(), max(_TINY, 4 * float(jnp.finfo(value.dtype).tiny))
        usual = value if value.dtype == jnp.float64 else _spread(value, shares)
        log_value = jnp.log(edge) + jnp.log1p(-shares) / shape[0]
        return _near(value, has_underflowed(value) & (shape[0] > 0), 0.0, 1.0, log_value, usual)

    return Digits(near_an_end, drawn, (True, False))


REAL = Digits(_real, _drawn_real, (False, False))
UNIT = Digits(_unit, _drawn_unit, (True, True))
BOUNDED = Digits(_bounded, _drawn_real, (True, True))
