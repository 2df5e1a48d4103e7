"""Run by test_settings.py in a fresh process, since the number of devices is fixed at the start."""

import jax
import numpy as np
import optax
from numpy.testing import assert_allclose

import ntk_consistency as ntk
from tests import plain, trees
from tests.models import zoo


def noisy(step_size):
    return optax.noisy_sgd(step_size, key=0)


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 2)
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_disable_most_optimizations", True)
    mesh, (x, y) = jax.make_mesh((2,), ("units",)), plain.sample(7, 3)
    batches = {"loss": optax.l2_loss, "batch_size": 3, "key": jax.random.key(0)}
    for build, options in [
        (lambda: plain.network(5, 3), {"optimizer": noisy, "stop_at_radius": True}),
        (lambda: plain.network(5, 3), batches),
        (lambda: zoo.mlp(d=3, depth=1), batches),
    ]:
        alone = ntk.train(build(), x, y, steps=4, step_size=0.5, **options)
        with jax.set_mesh(mesh):
            shared = ntk.train(build(), x, y, steps=4, step_size=0.5, mesh=mesh, **options)
            outputs = np.asarray(jax.vmap(shared.last)(x))
        trees.assert_close(shared, alone)
        assert_allclose(outputs, jax.vmap(alone.last)(x), rtol=0, atol=1e-12)
        if isinstance(shared.last, ntk.Network):
            assert_allclose(shared.distances[-1], shared.last.distance, rtol=1e-12)
    print("agree on", jax.device_count(), "devices")
