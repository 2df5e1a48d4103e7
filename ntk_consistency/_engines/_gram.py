"""Products of a kernel matrix with vectors, for descent in the dual."""

import abc
from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

from .._model import Network
from .._support import chex, dot


class KernelProduct(eqx.Module):
    @abc.abstractmethod
    def __call__(self, vector: Float[Array, " n"]) -> Float[Array, " n"]: ...

    def of_each(self, vectors: Float[Array, "*k n"]) -> Float[Array, "*k n"]:
        """The products with a stack of vectors, in one pass over the matrix."""
        rows = vectors.reshape(-1, vectors.shape[-1])
        products = self(rows[0]) if len(rows) == 1 else jax.vmap(self)(rows)
        chex.assert_shape(products, rows.shape[1:] if len(rows) == 1 else rows.shape)
        return products.reshape(vectors.shape)

    def first_memory(self, like: Float[Array, "*k n"]) -> PyTree:
        """What `in_descent` starts from."""
        return None

    def in_descent(
        self,
        change: Float[Array, "*k n"],
        memory: PyTree,
        needed: Bool[Array, ""] | None,
        change_after: Callable[[Array], Array],
    ) -> tuple[Float[Array, "*k n"], PyTree]:
        """How far one step's `change` in the coefficients moves the logits, and the next memory.

        Where `needed` is False, the results may be anything. `change_after(move)`, a pytree, is
        the change that descent would make once the logits had moved that much further.
        """
        if needed is None:
            return self.of_each(change), memory
        return jax.lax.cond(needed, lambda: self.of_each(change), lambda: change), memory


class StoredGram(KernelProduct):
    matrix: Float[Array, "n n"]

    def __call__(self, vector: Float[Array, " n"]) -> Float[Array, " n"]:
        return dot(self.matrix, vector)


class FeatureProduct(KernelProduct):
    """For a frozen network: from the logits to the weights and back, with no matrix."""

    net: Network
    x: Float[Array, "n d"]

    def __call__(self, vector: Float[Array, " n"]) -> Float[Array, " n"]:
        return self.to_logits(self.to_weights(vector))

    def to_weights(self, coefficients: Float[Array, " n"]) -> Float[Array, "m d"]:
        return jax.vjp(self.logits, self.net.displacement)[1](coefficients)[0]

    def to_logits(self, displacement: Float[Array, "m d"]) -> Float[Array, " n"]:
        return jax.jvp(self.logits, (jnp.zeros_like(displacement),), (displacement,))[1]

    def logits(self, displacement: Float[Array, "m d"]) -> Float[Array, " n"]:
        return self.net.with_displacement(displacement)(self.x)
