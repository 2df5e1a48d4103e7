"""The result of a supremum, and the checks on its input."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from .._model import Network, as_inputs, require_network, unchecked_copy
from .._support import as_number


class Supremum(eqx.Module):
    """lower ≤ the supremum ≤ upper.

    Attributes:
        lower: A value that `x` and `net` attain.
        upper: A proved value; equal to `lower` where the supremum is exact.
        x: The input that attains `lower`; `None` for a risk.
        net: The network, or other model, whose weights attain it.
        at: Where gates come from other weights than `net`'s or W₀, the networks that supply
            them, for `linearized(net, x, at=...)`.
    """

    lower: Float[Array, ""]
    upper: Float[Array, ""]
    x: Float[Array, " d"] | None
    net: Any
    at: tuple[Any, ...] = ()


def rounded_up(upper: Array, lower: Array, *, size: float = 0.0) -> Array:
    """The lower value where rounding alone has put it higher, in sums of terms of about `size`.

    An upper value that is further below stays there, so that a fault in its formula shows.
    """
    rounding = jnp.finfo(lower.dtype).eps ** 0.5 * jnp.maximum(jnp.abs(lower), size)
    return jnp.where(lower - upper <= rounding, jnp.maximum(lower, upper), upper)


def moved(net: Network, displacement: Float[Array, "m d"]) -> Network:
    return unchecked_copy(net, displacement=displacement, frozen=False)


def as_radius(net: Network, name: str, radius: Any) -> Float[Array, ""]:
    require_network("net", net)
    return jnp.asarray(as_number(name, radius, least=0), jnp.result_type(net.init_weights))


def as_point(net: Network, x: Any) -> Float[Array, " d"]:
    point = as_inputs(net, "x", x)
    if point.ndim != 1:
        raise ValueError(
            f"x must be one input, of shape (d,), but has shape {point.shape}. "
            "Map over many with jax.vmap."
        )
    return point
