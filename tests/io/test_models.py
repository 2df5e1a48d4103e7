"""A model of the user's own is saved as its arrays, and restored into the user's class."""

import functools

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import ntk_consistency as ntk
from tests import plain, trees
from tests.models import zoo


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ntk"


def assert_same_arrays(bare, saved):
    """A model that is loaded without its class has another structure."""
    chex.assert_trees_all_equal(*(jax.tree.leaves(trees.arrays(t)) for t in (bare, saved)))


def subclass():
    return zoo.Tanh(signs=[1, -1], init_weights=np.ones((2, zoo.D)))


def partial():
    return jax.tree_util.Partial(lambda weights, x: weights[0] @ x, {0: jnp.ones(zoo.D)})


def with_state_and_a_network():
    norm = eqx.nn.make_with_state(eqx.nn.BatchNorm)(3, "batch", mode="ema")
    return zoo.Function((norm, plain.network(2, 3)), jnp.dot)


@pytest.mark.parametrize("build", [*zoo.MODELS, subclass, partial, with_state_and_a_network])
def test_a_model_comes_back_whole(build, path):
    like = build()
    model = eqx.combine(zoo.shaken(eqx.filter(like, eqx.is_inexact_array), seed=1), like)
    ntk.io.save(path, {"model": model})
    assert_same_arrays(ntk.io.load(path), model)
    trees.assert_equal(ntk.io.load(path, like=like)["model"], model)


@pytest.mark.parametrize("frozen", [False, True])
def test_a_run_loads_without_its_code_and_can_be_called_with_it(frozen, path):
    x = zoo.rows(5)
    options = {"steps": 2, "step_size": 0.1, "loss": optax.l2_loss, "monitor": lambda model: model}
    run = ntk.train(zoo.mlp(depth=1), x, x[:, 0], frozen=frozen, **options)
    ntk.io.save(path, run)
    bare = ntk.io.load(path)
    assert_same_arrays(bare, run)
    with pytest.raises(TypeError, match=r"load\(path, like="):
        bare.best(x[0])

    ntk.io.save(path, bare)  # which loses nothing either
    loaded = ntk.io.load(path, like=zoo.shaken(zoo.mlp(depth=1), seed=2))
    trees.assert_equal(loaded, run)
    assert loaded.best(x[0]) == run.best(x[0])


def test_a_like_that_does_not_fit_is_named(path):
    ntk.io.save(path, zoo.mlp())
    with pytest.raises(ValueError, match=r"only one of them has \.layers\[3\]"):
        ntk.io.load(path, like=zoo.mlp(depth=3))
    with pytest.raises(ValueError, match=r"like is a Function.*\(MLP\)"):
        ntk.io.load(path, like=zoo.tied())
    with pytest.raises(ValueError, match="like must be a model"):
        ntk.io.load(path, like=eqx.nn.MLP)
    with pytest.raises(ValueError, match="activation = 'relu', but like has 'tanh'"):
        ntk.io.load(path, like=zoo.mlp(activation=jnp.tanh))


def leaky(slope):
    return zoo.mlp(activation=functools.partial(jax.nn.leaky_relu, negative_slope=slope))


def strided(stride):
    return zoo.layer(eqx.nn.Conv1d, 1, 1, 2, stride=stride)


@pytest.mark.parametrize(("build", "saved", "other"), [(leaky, 0.1, 0.3), (strided, 1, 2)])
def test_a_like_with_another_setting_is_refused(path, build, saved, other):
    ntk.io.save(path, build(saved))
    assert callable(ntk.io.load(path, like=build(saved)))
    with pytest.raises(ValueError, match=f"saved with .*{saved}.* like has .*{other}"):
        ntk.io.load(path, like=build(other))


def test_a_setting_that_is_a_leaf_comes_from_the_file(path):
    ntk.io.save(path, zoo.Function([jnp.ones(2), 0.5], max))
    assert ntk.io.load(path, like=zoo.Function([jnp.zeros(2), 0.25], max)).parameters[1] == 0.5


def test_a_partial_function_that_was_saved_without_its_arguments_still_loads(path):
    def partial(x):
        return x

    ntk.io.save(path, zoo.mlp(activation=partial))
    assert callable(ntk.io.load(path, like=leaky(0.1)))
