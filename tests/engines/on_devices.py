"""Run by test_devices.py in fresh processes: `python -m ... DEVICES [PROCESS PORT]`."""

import itertools
import sys
import types

import jax
import jax.numpy as jnp
from numpy.testing import assert_allclose

import ntk_consistency as ntk
from ntk_consistency._engines import forced
from ntk_consistency._train import _loop
from tests import plain


class Largest(ntk.Claim):
    level: float

    def bound(self):
        return ntk.Bound(self.level, failure_probability=0.1)

    def draw(self, key, bound):
        values = jax.random.normal(key, (3,))
        return ntk.Inequality(jnp.max(values), bound, witness=values)


def compare(mesh, engines):
    for engine, d, options in engines:
        net, (x, y) = plain.network(37, d), plain.sample(23, d)
        with forced(engine):
            run = ntk.train(
                net, x, y, steps=4, mesh=mesh, monitor=lambda net: net.distance, **options
            )
        risks, path = plain.descend(net, x, y, 4, frozen=options.get("frozen", False))
        assert_allclose(run.risks, risks, rtol=0, atol=1e-13)
        assert_allclose(run.last.displacement, path[-1], rtol=0, atol=1e-13)
        assert_allclose(run.monitored, run.distances, rtol=0, atol=1e-13)

    alone = ntk.verify(Largest(1.0), draws=101)
    shared = ntk.verify(Largest(1.0), draws=101, mesh=mesh, batch_size=3)
    assert shared.violations == alone.violations > 0
    assert shared.witness.index == alone.witness.index
    assert_allclose(shared.lhs, alone.lhs, rtol=1e-13)
    assert_allclose(shared.witness.data, alone.witness.data, rtol=1e-13)


def compare_limit(mesh, products):
    x, y = plain.sample(23, 5)
    risks, norms, coefficients = plain.descend_in_the_limit(x, y, 30)
    for names, options in products:
        with forced(*names):
            run = ntk.train_limit(x, y, steps=30, mesh=mesh, **options)
        assert_allclose(run.risks, risks, rtol=0, atol=1e-9)
        assert_allclose(run.distances, norms, rtol=0, atol=1e-8)
        assert_allclose(run.last(x), plain.limit_kernel(x, x) @ coefficients, rtol=0, atol=1e-8)


def compare_limit_derivatives(mesh):
    x, y = plain.sample(23, 5)

    def risk(x, mesh):
        with forced("tiles", "plain"):
            return ntk.train_limit(x, y, steps=2, mesh=mesh).risks[-1]

    slopes = jax.jit(jax.grad(risk), static_argnums=1)
    assert_allclose(slopes(x, mesh), slopes(x, None), rtol=0, atol=1e-12)


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", int(sys.argv[1]))
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_disable_most_optimizations", True)
    if len(sys.argv) > 2:
        address = f"127.0.0.1:{sys.argv[3]}"
        jax.distributed.initialize(
            address,
            2,
            int(sys.argv[2]),
            cluster_detection_method="deactivate",
            coordinator_bind_address=address,
        )
        # By their clocks, every call is quick in one process and slow in the other.
        _loop.time = types.SimpleNamespace(monotonic=itertools.count(0, int(sys.argv[2])).__next__)
        mesh = jax.make_mesh((jax.device_count(),), ("units",))
        compare(mesh, [("tiled", 5, {"progress": True})])
        compare_limit(mesh, [(["stored"], {"progress": True}), (["tiles"], {})])
    elif jax.device_count() == 3:
        mesh = jax.make_mesh((3,), ("tiles",))
        compare_limit(mesh, [(["stored", "recycled"], {}), (["tiles"], {"progress": True})])
        compare_limit_derivatives(mesh)
    else:
        engines = [("tiled", 5, {"frozen": True}), ("packed", 5, {}), ("sweep", 2, {})]
        compare(jax.make_mesh((2, 2), ("a", "b")), engines)
    print("agree on", jax.device_count(), "devices in", jax.process_count())
