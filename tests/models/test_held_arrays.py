"""An array behind `stop_gradient` stays as it is, wherever parameters are moved."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from jax.lax import stop_gradient

import ntk_consistency as ntk
from tests import plain
from tests.models import zoo

pytestmark = pytest.mark.usefixtures("x64")
X, Y = plain.sample(7, 3)


@pytest.fixture(
    params=[
        lambda p, x: p["free"] @ (stop_gradient(p["held"]) @ x),
        lambda p, x: p["free"] @ stop_gradient(jnp.tanh(p["held"] @ x)),
        jax.jit(lambda p, x: p["free"] @ jnp.sin(stop_gradient(p["held"]) @ x)),
    ],
    ids=["array", "layer", "under jit"],
)
def model(request):
    return zoo.Function({"free": jnp.ones(4), "held": zoo.rows(4, 3)}, request.param)


def assert_only_the_free_array_moved(moved, model):
    assert np.array_equal(moved.parameters["held"], model.parameters["held"])
    assert (moved.parameters["free"] != 1).all()


@pytest.mark.parametrize("frozen", [False, True])
def test_weight_decay(model, frozen):
    last = ntk.train(model, X, Y, steps=2, step_size=0.1, optimizer=optax.adamw, frozen=frozen).last
    assert_only_the_free_array_moved(last.model if frozen else last, model)


def test_a_ball(model):
    ball = ntk.sets.Ball(0.5, center=model)
    assert_only_the_free_array_moved(ball._point(jnp.full(ball._region().size, 0.5)), model)


def test_a_model_that_is_linear_in_the_rest_has_no_linearization_error(model):
    assert ntk.suprema.linearization_error(model, radius=1.0).lower < 1e-12


@pytest.mark.parametrize(
    "function",
    [lambda w, x: jnp.where(w @ x > 0, 1.0, 0.0), lambda w, x: (w + stop_gradient(w**2 - w)) @ x],
    ids=["a gate", "straight through"],
)
def test_an_array_that_is_also_used_freely_moves(function):
    assert ntk.sets.Ball(0.5, center=zoo.Function(jnp.ones(3), function))._region().size == 3
