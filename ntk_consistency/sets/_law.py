"""A law with finitely many atoms."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, PRNGKeyArray, PyTree

from .._support import is_traced
from ._set import as_finite, as_shape

_MOST_SHOWN, _MOST_COMPARED = 8, 32  # atoms


class Law(eqx.Module):
    """The law that takes the value `atoms[i]` with probability `weights[i]`. It is not a set.

    Outside a trace its figures are NumPy's, in float64, so `bound` can use them.

    Args:
        atoms: An array, or a tuple or dict of arrays, whose first axis runs over the atoms.
        weights: At least 0, with a sum of 1.

    >>> coin = Law([0.0, 1.0], [0.75, 0.25])
    >>> print(coin.mean, coin.variance, coin.expect(lambda x: 2**x))
    0.25 0.1875 1.25
    """

    atoms: PyTree
    weights: Float[Any, " atoms"]

    def __init__(self, atoms: PyTree, weights: Any) -> None:
        weights = as_finite("A Law's weights", weights)
        is_several = isinstance(atoms, dict) or (
            isinstance(atoms, tuple) and all(np.ndim(part) for part in atoms)
        )
        self.atoms = jax.tree.map(
            lambda part: as_finite("A Law's atoms", part),
            atoms,
            is_leaf=lambda part: not is_several or isinstance(part, list),
        )
        shapes = [part.shape for part in jax.tree.leaves(self.atoms)]
        if weights.ndim != 1 or any(shape[:1] != weights.shape for shape in shapes):
            raise ValueError(
                f"A Law needs one weight for each atom, but its weights have the shape "
                f"{weights.shape} and its atoms {', '.join(map(str, shapes))}."
            )
        if not is_traced(weights):
            weights = weights.astype(float)
            if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
                raise ValueError(
                    f"A Law's weights must be at least 0 and sum to 1, but are {weights}. Divide "
                    "them by their sum."
                )
            weights = weights if abs(weights.sum() - 1) < 1e-15 else weights / weights.sum()
        self.weights = weights

    @property
    def mean(self) -> PyTree:
        """E X, which is like one atom."""
        return jax.tree.map(self._average, self.atoms)

    @property
    def variance(self) -> Any:
        """E‖X − EX‖², summed over all entries."""
        squares = ((part - self._average(part)) ** 2 for part in jax.tree.leaves(self.atoms))
        return sum(self._average(square).sum() for square in squares)

    def expect(self, function: Callable[[Any], PyTree]) -> PyTree:
        """E f(X), as an exact sum. `function` takes one atom."""
        if is_traced(self, jnp.add(0, 0)):  # within a trace even this sum is traced
            return jax.tree.map(
                self._average, jax.vmap(function)(jax.tree.map(jnp.asarray, self.atoms))
            )
        with jax.enable_x64(True), np.errstate(all="ignore"):
            values = [function(self._atom(place)) for place in np.flatnonzero(self.weights)]
            weights = self.weights[self.weights > 0]
            return jax.tree.map(lambda *xs: np.tensordot(weights, np.stack(xs), 1)[()], *values)

    def sample(self, key: PRNGKeyArray, shape: int | tuple[int, ...] = ()) -> PyTree:
        """Independent draws, with `shape` before an atom's own axes."""
        limits = jnp.cumsum(jnp.asarray(self.weights))
        levels = jax.random.uniform(key, as_shape("sample", shape)) * limits[-1]
        if len(limits) <= _MOST_COMPARED:
            places = sum((levels >= limit for limit in limits[:-1]), jnp.zeros_like(levels, int))
        else:
            places = jnp.searchsorted(limits[:-1], levels, side="right")
        return jax.tree.map(lambda part: jnp.asarray(part)[places], self.atoms)

    def __str__(self) -> str:
        if is_traced(self):
            return "Law"
        places = [
            at for at in np.argsort(-np.asarray(self.weights), kind="stable") if self.weights[at]
        ]
        # As many digits as show the spread, which may be small beside the atoms.
        size = max(float(np.abs(part[places]).max()) for part in jax.tree.leaves(self.atoms))
        spread = float(self.variance) ** 0.5
        digits = int(np.clip(4 + np.log10(size / spread), 6, 17)) if spread else 6
        shares: dict[str, float] = {}
        for place in places:
            parts = [
                " ".join(
                    np.array2string(
                        np.asarray(part),
                        separator=", ",
                        threshold=6,
                        formatter={"all": lambda x: f"{x:.{digits}g}"},
                    ).split()
                )
                for part in jax.tree.leaves(self._atom(place))
            ]
            atom = parts[0] if len(parts) == 1 else f"({', '.join(parts)})"
            shares[atom] = shares.get(atom, 0.0) + float(self.weights[place])
        pairs = [f"{atom}: {share:.6g}" for atom, share in shares.items()]
        return f"Law({', '.join(pairs[:_MOST_SHOWN])}{', …' * (len(pairs) > _MOST_SHOWN)})"

    def _atom(self, place: Any) -> PyTree:
        return jax.tree.map(lambda part: np.asarray(part)[place], self.atoms)

    def _average(self, values: Any) -> Any:
        """An atom of weight 0 has no say, even if its value is NaN.

        Rounded weights don't quite sum to 1, which would show in exact arithmetic.
        """
        weights = self.weights.reshape(-1, *[1] * (values.ndim - 1))
        xp = np if type(values) is type(weights) is np.ndarray else jnp
        return (weights * xp.where(weights > 0, values, 0)).sum(axis=0) / weights.sum()
