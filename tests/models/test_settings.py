"""The settings that researchers give JAX for their own code change none of our results."""

import contextlib
import functools
import subprocess
import sys

import jax
import numpy as np
import optax
import pytest

import ntk_consistency as ntk
from ntk_consistency.sklearn import EarlyStoppedClassifier
from tests import plain, trees
from tests.models import zoo

X, Y = plain.sample(7, 3)


def results():
    net, model, key = plain.network(5, 3, moved=0.1), zoo.mlp(d=3, depth=1), jax.random.key(0)
    options = {"loss": optax.l2_loss, "step_size": 0.1, "batch_size": 3, "key": key}
    circle = ntk.data.Sphere(lambda x: (1 + x[0]) / 2, 3)
    classifier = EarlyStoppedClassifier(max_steps=3, cv=2, lift="central", scaling="range")
    return [
        ntk.init_network(key, m=2, d=1, symmetric=True).distance,
        net(X),
        net.with_weights(np.ones((5, 3))).weights,
        ntk.limit_kernel(X),
        [ntk.empirical_kernel(f, X) for f in (net, model)],
        [ntk.features(f, X) for f in (net, model)],
        [ntk.linearized(f, X, at=f) for f in (net, model)],
        ntk.train(net, X, Y, steps=2),
        ntk.train(model, X, Y, steps=2, stop_at_radius=True, **options),
        ntk.metrics.logistic_risk(X[:, 0], Y),
        ntk.metrics.zero_one_risk(X[:, 0], Y),
        [ntk.metrics.excess_risk(f, circle) for f in (net, model)],
        classifier.fit(X, Y).decision_function(X),
    ]


@functools.cache
def by_default():
    return results()


def strict():
    """Together, since each setting compiles everything again."""
    stack = contextlib.ExitStack()
    for setting in (
        jax.numpy_rank_promotion("raise"),
        jax.numpy_dtype_promotion("strict"),
        jax.debug_key_reuse(True),
        jax.debug_nans(True),
        jax.legacy_prng_key("error"),
        jax.default_matmul_precision("highest"),
        jax.set_mesh(jax.make_mesh((1,), ("devices",))),
    ):
        stack.enter_context(setting)
    return stack


@pytest.mark.slow
@pytest.mark.usefixtures("x64")
def test_strict_settings_change_nothing():
    expected = by_default()
    with strict():
        found = results()
    trees.assert_close(found, expected)


@pytest.mark.slow
def test_two_devices_give_one_devices_run_also_under_an_ambient_mesh(pytestconfig):
    command = [sys.executable, "-W", "error", "-m", "tests.models.on_two_devices"]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert "agree on 2 devices" in done.stdout, done.stderr
