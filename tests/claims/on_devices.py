"""Run by test_devices.py, in a process with four CPU devices."""

import functools
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh

import ntk_consistency as ntk
from corpus.on_device import AnyShift, Cyclic, FarTail, Table
from ntk_consistency._claims._program import _cost
from ntk_consistency._interpreter import Crew, Wave


class Factorised(ntk.Claim):
    """Four batched LAPACK calls that don't wait for each other, and keys as data."""

    design: jax.Array

    def bound(self):
        return ntk.Bound(1e3, failure_probability=0.5)

    def draw(self, key, bound):
        x = jax.random.normal(key, (2, 24, 24)) + jax.random.normal(self.design, (24,))
        gram = x @ x.mT + jnp.eye(24)
        parts = (
            jnp.linalg.eigvalsh(gram),
            jnp.linalg.svd(x, compute_uv=False),
            jnp.abs(jnp.linalg.qr(x)[1]),
            jnp.linalg.cholesky(gram),
        )
        return ntk.Inequality(sum(part.max() for part in parts), bound, witness=key)


def agree(result, alone):
    np.testing.assert_allclose(result.lhs, alone.lhs, rtol=1e-11)
    assert result.witness.index == alone.witness.index
    assert result.witness.data == alone.witness.data


def batched_linear_algebra():
    claim, options = Factorised(jax.random.key(1)), {"draws": 41, "method": "draws"}
    alone = ntk.verify(claim, **options)
    for count in (2, 3, 4):
        mesh = Mesh(np.array(jax.devices()[:count]), ("x",))
        for _ in range(20):
            agree(ntk.verify(claim, mesh=mesh, **options), alone)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda _: ntk.verify(claim, **options), range(12)):
            agree(result, alone)

    mesh = jax.make_mesh((2, 2), ("x", "y"))
    with jax.set_mesh(mesh):
        agree(ntk.verify(Factorised(jax.random.key(1)), mesh=mesh, **options), alone)
    _cost._WORK_OF_JUDGING_ON_THE_HOST = 2**40  # so that this is a long run
    agree(ntk.verify(claim, mesh=mesh, **options), alone)


def compiled_loops():
    """To the last bit: the evidence holds the evaluations, the estimate and the points tried."""
    hunt = functools.partial(ntk.falsify, effort=16, progress=False)
    for check, claim, method in [
        (ntk.verify, Cyclic(10.0), "search"),
        (hunt, Table(), "draws"),  # its looseness is the search's
        (ntk.verify, FarTail(), "splitting"),
        (ntk.verify, AnyShift(), "draws"),
    ]:
        alone = check(claim)
        assert alone.evidence.method == method
        for count in (2, 3, 4):
            with mock.patch.object(Wave, "apply", autospec=True, side_effect=Wave.apply) as applied:
                result = check(claim, mesh=Mesh(np.array(jax.devices()[:count]), ("x",)))
            stacks = [jax.tree.leaves(call.args[0]._stack) for call in applied.call_args_list]
            assert count in {len(leaves[0].devices()) for leaves in stacks}
            assert (result.verdict, result.looseness) == (alone.verdict, alone.looseness)
            assert result.evidence == alone.evidence
            np.testing.assert_array_equal(result.witness.tape, alone.witness.tape)


def _refusing_the_tail(x):
    if np.max(np.asarray(x)) > 6:
        raise RuntimeError("not there")
    return x


class Refusing(ntk.Claim):
    def draw(self, key, bound):
        x = jax.random.normal(key, (2,))
        y = jax.pure_callback(_refusing_the_tail, x, x, vmap_method="expand_dims")
        return ntk.Inequality(jnp.tanh(y).sum(), 3.0)


def an_error_on_one_device():
    mesh = Mesh(np.array(jax.devices()[:2]), ("x",))

    def refusing(x):
        return jax.pure_callback(_refusing_the_tail, x, x)

    with pytest.raises(jax.errors.JaxRuntimeError, match="not there"):
        Crew(mesh, 1).map(refusing, [np.float32(0), np.float32(7)], runs="briefly")
    hunt = functools.partial(ntk.falsify, Refusing(), effort=4, draws=20, progress=False)
    alone, spread = hunt(), hunt(mesh=mesh)
    assert (spread.verdict, spread.evidence) == ("inconclusive", alone.evidence)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print("agreed")
