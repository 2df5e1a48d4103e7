"""Whether this version of JAX names things as the tables of rules do."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from ._library import sampler_name
from ._structure import equations_in

_OPERATIONS = """jit scan while cond custom_jvp_call random_bits random_split random_fold_in
    random_gamma convert_element_type add mul lt reduce_sum dot_general select_n"""


@functools.cache
def _probe() -> Any:
    def draw(key: jax.Array) -> Any:
        keys = jax.random.split(jax.random.fold_in(key, 0))
        x = jnp.where(jax.random.uniform(keys[0], (2,)) < 1, 0.5, 0.0)
        x = lax.scan(lambda x, _: (x * x, None), x, length=2)[0]
        x = lax.while_loop(lambda x: x.sum() < 1, lambda x: x + 1, x)
        return lax.cond(x @ x < 2, jax.nn.relu, jnp.negative, x), jax.random.gamma(keys[1], 1)

    return jax.make_jaxpr(draw)(jax.eval_shape(jax.random.key, 0)).jaxpr


def misunderstanding() -> str | None:
    """A sentence on what is not recognised in a small program of known meaning, if anything."""
    equations = list(equations_in(_probe()))
    seen = {each.primitive.name for each in equations} | set(map(sampler_name, equations))
    if missing := [name for name in (*_OPERATIONS.split(), "_uniform") if name not in seen]:
        return (
            f"This JAX ({jax.__version__}) is not understood: its programs lack "
            f"{', '.join(missing)}. Upgrade ntk-consistency, or install an older JAX."
        )
    return None
