"""Shielding a call from the caller's JAX settings. Each context is local to its thread."""

import contextlib
import contextvars
import functools
from collections.abc import Iterator
from typing import Any

import jax


@contextlib.contextmanager
def standard_settings() -> Iterator[None]:
    """Lift the rules that users set for their own code, which change no result. Also decorates."""
    with (
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.transfer_guard("allow"),
        jax.legacy_prng_key("allow"),
        jax.debug_key_reuse(False),
        _without_ambient_mesh(),
    ):
        yield


@contextlib.contextmanager
def claim_settings() -> Iterator[None]:
    """Also fix what would change a claim's draws, or stop at a NaN that a verdict must count."""
    with (
        _as_one_call(),
        standard_settings(),
        jax.enable_x64(True),
        jax.default_prng_impl("threefry2x32"),
        jax.threefry_partitionable(True),
        jax.default_matmul_precision("highest"),
        jax.disable_jit(False),
        jax.debug_nans(False),
        jax.debug_infs(False),
        _option("jax_high_dynamic_range_gumbel", False),
        _option("jax_random_seed_offset", 0),
    ):
        yield


def _option(name: str, value: object) -> contextlib.AbstractContextManager:
    """One for which JAX has no public context."""
    option: Any = jax.config._value_holders.get(name)
    return contextlib.nullcontext() if option is None else option(value)


_call: contextvars.ContextVar[object | None] = contextvars.ContextVar("call", default=None)


@contextlib.contextmanager
def _as_one_call() -> Iterator[None]:
    token = _call.set(_call.get() or object())
    try:
        yield
    finally:
        _call.reset(token)


@functools.cache
def _occasion() -> Any:
    return jax.make_user_context(None)


def tracing_afresh(is_afresh: bool = True) -> contextlib.AbstractContextManager:
    """Within it `jit` reuses only the traces that were made since the outermost `claim_settings`
    was entered, and so sees a changed global.
    """
    return _occasion()(_call.get() if is_afresh else None)


def _without_ambient_mesh() -> contextlib.AbstractContextManager:
    if not jax.sharding.get_abstract_mesh().empty:
        with contextlib.suppress(ValueError):  # inside jit, where the mesh is the caller's to keep
            return jax.set_mesh(None)
    return contextlib.nullcontext()
