"""Where a claim has floats of fewer than 64 bits."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._statement import Claim, Inequality, as_written

MARGIN_IF_NARROW = 1e-5


def narrow_side(drawn: Inequality) -> str | None:
    """Of an inequality as `draw` returned it."""
    for name in ("lhs", "rhs", "lhs_upper"):
        for leaf in filter(is_narrow, jax.tree.leaves(getattr(drawn, name))):
            return f"{name} is {leaf.dtype}"
    return None


def is_narrow(array: Any) -> bool:
    dtype = getattr(array, "dtype", None)
    if dtype is None or getattr(array, "weak_type", False):
        return False
    return bool(jnp.issubdtype(dtype, jnp.inexact)) and jnp.finfo(dtype).bits < 64


def narrow_field(claim: Claim) -> str | None:
    """A field that holds rounded numbers of fewer than 64 bits."""
    for path, leaf in jax.tree.leaves_with_path(as_written(claim)):
        if is_rounded(leaf):
            return f"the field {jax.tree_util.keystr(path).lstrip('.')} is {leaf.dtype}"
    return None


def is_rounded(array: Any) -> bool:
    """Whether narrow numbers may have lost digits. Labels, signs and quarters have not."""
    if not is_narrow(array):
        return False
    values = np.asarray(array).astype(np.complex128)
    return bool(np.any(np.round(values * 256) != values * 256))
