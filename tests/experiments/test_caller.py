"""Neither the caller's JAX settings nor an earlier call may change what an experiment gives."""

import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType

import ntk_consistency as ntk

SMALL = {"sizes": [16], "widths": [], "seeds": 1}


@contextlib.contextmanager
def strict_settings():
    mesh = jax.make_mesh((1,), ("rows",), axis_types=(AxisType.Explicit,))
    with (
        jax.set_mesh(mesh),
        jax.numpy_rank_promotion("raise"),
        jax.numpy_dtype_promotion("strict"),
        jax.transfer_guard("disallow"),
    ):
        yield


def figures(digits):
    finite = ntk.data.Finite([[1.0, 0.0], [0.0, 1.0]], [0.25, 1.0])
    (run,) = ntk.experiments.mnist(digits, classes=(1, 5), max_steps=3, delta=0.1)
    return [
        finite.bayes_risk,
        np.asarray(finite.probability(ntk.data.unit_rows([[3.0, 1.0]]))).item(),
        run.certificate.bound,
        ntk.experiments.consistency(distributions=finite, **SMALL)
        .risks["distribution 1"][None]
        .logistic.item(),
        ntk.experiments.interpolation(n=8, steps=4, seeds=1).harm,
    ]


@pytest.mark.slow
def test_strict_settings_change_nothing(digits):
    with strict_settings():
        strict = figures(digits)
    assert strict == figures(digits)


def test_a_changed_sampler_is_seen():
    label = [1.0]

    class OnePoint(ntk.data.Distribution):
        def sample(self, key, n):
            return jnp.ones((n, 1)), jnp.full(n, label[0])

        def probability(self, x):
            return jnp.full(len(x), (1 + label[0]) / 2)

    def risk():
        found = ntk.experiments.consistency(distributions={"one": OnePoint()}, **SMALL)
        return found.risks["one"][None].logistic.item()

    before = risk()
    label[0] = -1.0
    assert risk() == pytest.approx(before)  # by symmetry; training on the old labels is far worse
