"""The shallow ReLU network."""

import math
from typing import Any, TypeGuard

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient
from jaxtyping import Array, Float, PRNGKeyArray

from .._support import (
    PartlyFixed,
    as_count,
    as_number,
    as_real,
    as_rows,
    computed_once,
    dot,
    is_traced,
    map_rows,
    norm,
    require_memory,
    standard_settings,
)
from ._gates import SHALLOW, closed_gates, preactivations


class Network(PartlyFixed):
    """f(x; W) = ρ/√m · Σⱼ aⱼ relu(wⱼ·x), with W = `init_weights` + `displacement`.

    The displacement is kept apart because it can be far below the rounding error of W₀. It is the
    only field that gradients reach. A `frozen` network keeps the gates of W₀. Inputs are converted
    to the dtype of `init_weights`. A subclass with its own `__call__` is treated as any other
    model, whose parameters are the displacement and any floating-point arrays that it adds.

    >>> net = Network(signs=[1], init_weights=[[2.0, 0.0]], rho=0.5)
    >>> net([[1.0, 0.0], [-1.0, 0.0]]).tolist()
    [1.0, 0.0]
    """

    signs: Float[Array, " m"]
    init_weights: Float[Array, "m d"]
    rho: Float[Array, ""]
    displacement: Float[Array, "m d"]
    frozen: bool = eqx.field(static=True)
    _fixed = ("signs", "init_weights", "rho")

    @standard_settings()
    def __init__(
        self,
        *,
        signs: Any,
        init_weights: Any,
        rho: Any = 1.0,
        displacement: Any = None,
        frozen: bool = False,
    ) -> None:
        weights = as_real("init_weights", init_weights)
        signs = as_real("signs", signs)
        if weights.ndim != 2 or weights.size == 0 or signs.shape != weights.shape[:1]:
            raise ValueError(
                "init_weights must have shape (m, d) and signs shape (m,), with m and d at least "
                f"1, but they have shapes {weights.shape} and {signs.shape}."
            )
        if not is_traced(signs) and (np.abs(np.asarray(signs)) != 1).any():
            raise ValueError("signs must all be +1 or −1. Scale the output with rho instead.")
        self.init_weights = jnp.asarray(weights)
        dtype = self.init_weights.dtype
        self.signs = jnp.asarray(signs, dtype)
        self.rho = jnp.asarray(as_number("rho", rho, above=0), dtype)
        self.displacement = (
            jnp.zeros(weights.shape, dtype)
            if displacement is None
            else _like(self.init_weights, "displacement", displacement)
        )
        self.frozen = bool(frozen)

    @standard_settings()
    def __call__(self, x: Any) -> Float[Array, "*n"]:
        """The output at one example, (d,) -> (), or at each of many, (n, d) -> (n,)."""
        return output_with_gates(self, self, network_inputs(self, "x", x))

    @property
    @standard_settings()
    def weights(self) -> Float[Array, "m d"]:
        return stop_gradient(jnp.asarray(self.init_weights)) + self.displacement

    @property
    @standard_settings()
    def distance(self) -> Float[Array, ""]:
        """‖W − W₀‖, in the Frobenius norm."""
        return norm(jnp.asarray(self.displacement).reshape(*self.signs.shape[:-1], -1), axis=-1)

    @standard_settings()
    def with_displacement(self, displacement: Any) -> "Network":
        """A copy at W₀ + `displacement`."""
        return unchecked_copy(
            self, displacement=_like(self.init_weights, "displacement", displacement)
        )

    @standard_settings()
    def with_weights(self, weights: Any) -> "Network":
        """A copy at `weights`, with the same W₀."""
        weights = _like(self.init_weights, "weights", weights)
        return unchecked_copy(self, displacement=weights - stop_gradient(self.init_weights))


@standard_settings()
def init_network(
    key: PRNGKeyArray,
    *,
    m: int,
    d: int,
    rho: Any = 1.0,
    dtype: Any = None,
    symmetric: bool = False,
) -> Network:
    """Draw uniform signs and standard Gaussian weights.

    With `symmetric=True` each unit is followed by its twin of opposite sign, so f starts at 0.
    `dtype=None` follows JAX's current setting.
    """
    m, d = as_count("m", m), as_count("d", d)
    if symmetric and m % 2:
        raise ValueError(f"symmetric=True pairs the units, so m must be even, but is {m}.")
    require_key(key)
    dtype = jnp.dtype(jnp.result_type(float) if dtype is None else dtype)
    if dtype not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, but is {dtype}.")
    if dtype != jax.dtypes.canonicalize_dtype(dtype):
        raise ValueError(
            "float64 is switched off in JAX. Work inside `with jax.enable_x64(True):`."
        )
    require_memory(
        f"A network with m = {m} and d = {d}",
        m * (2 * d + 1) * np.dtype(dtype).itemsize,
        "Use fewer units, or train_limit for the infinite width.",
    )
    # One stream for weights and signs: each further one costs a tenth of a second to compile.
    gaussians = computed_once(jax.random.normal(key, (m // 2 if symmetric else m, d + 1), dtype))
    signs, weights = jnp.where(gaussians[:, d] < 0, -1, 1).astype(dtype), gaussians[:, :d]
    if symmetric:
        signs, weights = jnp.stack([signs, -signs], 1).ravel(), jnp.repeat(weights, 2, axis=0)
    return Network(signs=signs, init_weights=weights, rho=rho)


def require_key(key: Any) -> None:
    if not isinstance(key, jax.Array | np.ndarray):
        raise ValueError(f"key must be a JAX random key, but is {key!r}. Use jax.random.key(0).")


def _like(init_weights: Array, name: str, value: Any) -> Array:
    array = as_real(name, value)
    if array.shape != init_weights.shape:
        raise ValueError(
            f"{name} has shape {array.shape}, but must match init_weights: {init_weights.shape}."
        )
    return jnp.asarray(array, jnp.result_type(init_weights))


def unchecked_copy(net: Network, **fields: Any) -> Network:
    copy = object.__new__(type(net))  # Equinox would keep a `copy.copy` alive for ever
    vars(copy).update(vars(net), **fields)
    return copy


def is_paper_network(model: Any) -> TypeGuard[Network]:
    """Whether the paper's formulas describe `model`: a subclass may compute something else."""
    return isinstance(model, Network) and all(
        getattr(type(model), name) is getattr(Network, name) for name in ("__call__", "weights")
    )


def require_network(name: str, net: Any) -> None:
    """For code that rests on the paper's formulas."""
    kind = type(net).__name__
    if not isinstance(net, Network):
        raise ValueError(f"{name} must be a Network, but is a {kind}. Use ntk.init_network.")
    if not is_paper_network(net):
        raise ValueError(
            f"This rests on the formula of the paper's ReLU network, but {name} is a {kind}, which "
            "defines its own __call__ or weights. Pass a plain ntk.Network, or search for the "
            "worst case of your own model with ntk.for_all."
        )
    require_one_network(name, net)


def require_one_network(name: str, net: Network) -> None:
    if net.init_weights.ndim != 2:
        raise ValueError(f"{name} is a stack of networks. Map over it with jax.vmap.")


def as_inputs(net: Network, name: str, x: Any, *, single: bool = True) -> Array:
    require_network("net", net)
    return network_inputs(net, name, x, single=single)


def network_inputs(net: Network, name: str, x: Any, *, single: bool = True) -> Array:
    """`as_inputs`, for any subclass."""
    require_one_network("net", net)
    rows = as_rows(name, x, d=net.init_weights.shape[1], single=single)
    return jnp.asarray(rows, jnp.result_type(net.init_weights))


def output_scale(net: Network) -> Float[Array, ""]:
    """ρ/√m."""
    return stop_gradient(net.rho) / math.sqrt(len(net.signs))


def gate_weights(net: Network) -> Float[Array, "m d"]:
    return stop_gradient(net.init_weights if net.frozen else net.weights)


@jax.jit
def output_with_gates(net: Network, gated: Network, x: Float[Array, "*n d"]) -> Float[Array, "*n"]:
    """⟨∇f(x; gated), net.weights⟩, which is f(x) when the two are one network."""
    m, d = net.init_weights.shape
    signs = stop_gradient(net.signs)

    def parts(of: Network, rows: Array) -> tuple[Array, Array]:
        start = preactivations(rows, stop_gradient(of.init_weights).T)
        return start, preactivations(rows, of.displacement.T)

    def on_tile(rows: Array) -> Array:
        if gated.frozen or d <= SHALLOW:
            closed = closed_gates(rows, gate_weights(gated).T)
        else:
            closed = jnp.add(*parts(gated, rows)) < 0
        # Summed apart, so that a tiny displacement survives where the terms of W₀ cancel.
        start, moved = (dot(jnp.where(closed, 0, part), signs) for part in parts(net, rows))
        return start + moved

    sums = map_rows(on_tile, jnp.atleast_2d(x), columns=m, depth=d)
    return output_scale(net) * sums.reshape(x.shape[:-1])
