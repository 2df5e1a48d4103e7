"""One of each kind of Optax optimizer. `python -m benchmarks.optimizers` tries them all."""

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from optax import contrib

import ntk_consistency as ntk
from corpus import by_hand
from tests import plain
from tests.models import zoo

pytestmark = pytest.mark.usefixtures("x64")
X, Y = plain.sample(7, 3)


def sam(step_size):
    return contrib.sam(optax.sgd(step_size), optax.sgd(0.01), opaque_mode=True)


def on_plateau(step_size):
    return optax.chain(optax.sgd(step_size), contrib.reduce_on_plateau(patience=1, rtol=0.5))


@pytest.mark.parametrize(
    ("optimizer", "needs"),
    [
        (optax.lbfgs, ["value", "grad", "value_fn"]),
        (on_plateau, ["value"]),
        (contrib.sophia, ["obj_fn"]),
        (sam, ["grad_fn"]),
        (lambda step_size: optax.MultiSteps(optax.adam(step_size), 2), []),
    ],
)
def test_an_optimizer_gets_the_arguments_that_it_needs(optimizer, needs):
    net = plain.network(5, 3)
    run = ntk.train(net, X, Y, steps=4, step_size=0.5, loss=optax.l2_loss, optimizer=optimizer)
    risks, path = by_hand.descend(
        *by_hand.of_network(net), X, Y, optimizer(0.5), steps=4, needs=needs
    )
    assert risks[-1] < risks[0]
    assert_allclose(run.risks, risks, atol=1e-10)
    assert_allclose(run.last.weights, path[-1], atol=1e-10)


@pytest.mark.parametrize(
    ("optimizer", "message"),
    [
        (lambda size: optax.lookahead(optax.sgd(size), 2, 0.5), "fast and a slow copy"),
        (
            lambda size: optax.chain(
                contrib.differentially_private_aggregate(1.0, 0.1, jax.random.key(0)),
                optax.sgd(size),
            ),
            "gradient for each",
        ),
        (contrib.dpsgd, "fill in the rest"),
        (
            lambda size: optax.GradientTransformation(
                lambda _: {}, lambda updates, state, params: (updates, {"seen": size})
            ),
            "changes its structure.*monitor=",
        ),
        (lambda size: optax.masked(optax.adam(size), {"bias": True}), "init fails.*A mask"),
        (lambda size: size, "must return an Optax optimizer"),
        (
            lambda size: optax.GradientTransformationExtraArgs(
                optax.init_empty_state, lambda updates, state, params, *, hessian, **_: None
            ),
            "'hessian'.*your own loop",
        ),
    ],
)
def test_an_optimizer_that_cannot_be_driven_says_why(optimizer, message):
    with pytest.raises(ValueError, match=message):
        ntk.train(plain.network(5, 3), X, Y, steps=1, optimizer=optimizer)


def train(model, optimizer):
    return ntk.train(model, X, Y, steps=3, step_size=0.1, loss=optax.l2_loss, optimizer=optimizer)


def clipped(step_size):
    return optax.chain(optax.adaptive_grad_clip(0.01), optax.sgd(step_size))


def nonnegative(step_size):
    return optax.chain(optax.sgd(step_size), optax.keep_params_nonnegative())


@pytest.mark.parametrize(
    "optimizer",
    [optax.fromage, optax.lars, optax.lamb, optax.adafactor, optax.adamw, clipped, nonnegative],
)
def test_an_optimizer_that_reads_the_weights_sees_w(optimizer):
    net = plain.network(5, 3)
    _, path = by_hand.descend(*by_hand.of_network(net), X, Y, optimizer(0.1), steps=3)
    assert np.linalg.norm(path[-1] - path[0]) > 1e-3
    assert_allclose(train(net, optimizer).last.weights, path[-1], rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda step_size: optax.novograd(step_size, weight_decay=0.1),
        lambda step_size: optax.chain(optax.scale_by_param_block_norm(), optax.sgd(step_size)),
    ],
)
@pytest.mark.parametrize("frozen", [False, True])
def test_a_network_that_has_moved_is_seen_as_w(optimizer, frozen):
    net = plain.network(6, 3, moved=0.3, frozen=frozen)
    problem = net.weights, lambda weights, x: net.with_weights(weights)(x), X, Y
    _, path = by_hand.descend(*problem, optimizer(0.1), steps=3)
    assert_allclose(train(net, optimizer).last.weights, path[-1], rtol=0, atol=1e-12)


def test_a_subclass_inside_another_model_is_seen_as_w_too():
    base = plain.network(5, 3, moved=0.1)
    net = zoo.Tanh(signs=base.signs, init_weights=base.init_weights, rho=base.rho)
    net = net.with_displacement(base.displacement)
    model = zoo.Function([net, jnp.ones(3)], lambda parts, x: parts[0](x) + parts[1] @ x)
    weights, predict = by_hand.of_network(net, jnp.tanh)
    _, path = by_hand.descend(
        [weights, jnp.ones(3)],
        lambda point, x: predict(point[0], x) + x @ point[1],
        *(X, Y, optax.lamb(0.1)),
        steps=3,
    )
    trained, linear = train(model, optax.lamb).last.parameters
    chex.assert_trees_all_close([trained.weights, linear], path[-1], rtol=0, atol=1e-12)


def test_updates_far_below_the_rounding_of_w_add_up():
    """LARS moves by 10⁻³ of the step size times ‖W‖, with momentum 0.9."""
    net = plain.network(5, 3, dtype=np.float32)
    run = ntk.train(net, X, Y, steps=2, step_size=1e-12, optimizer=optax.lars)
    assert_allclose(run.distances / np.linalg.norm(net.weights), [0, 1e-15, 2.9e-15], rtol=1e-5)


def adam_without_none(step_size):
    def init(point):
        jax.tree.map(lambda leaf: leaf.dtype, point, is_leaf=lambda leaf: leaf is None)
        return optax.adam(step_size).init(point)

    return optax.GradientTransformation(init, optax.adam(step_size).update)


def galore(step_size):
    if not hasattr(contrib, "galore"):
        pytest.skip("This Optax has no galore.")
    return contrib.galore(step_size, rank=2)


@pytest.mark.parametrize("optimizer", [galore, adam_without_none])
@pytest.mark.parametrize(
    "build",
    [
        lambda: zoo.mlp(3, 4, 1),
        lambda: zoo.layer(eqx.nn.Linear, 3, "scalar", use_bias=False),
        lambda: zoo.Function({"w": zoo.rows(4, 3), "n": 2}, lambda p, x: sum(p["w"] @ x) / p["n"]),
    ],
)
def test_an_optimizer_that_cannot_take_none_trains_any_model(build, optimizer):
    model = build()
    start = by_hand.as_list(*by_hand.of_model(model))
    _, path = by_hand.descend(*start, X, Y, optimizer(0.1), steps=3)
    found = jax.tree.leaves(eqx.filter(train(model, optimizer).last, eqx.is_array))
    chex.assert_trees_all_close(found, path[-1], rtol=0, atol=1e-12)


def test_a_mask_has_the_structure_of_the_model():
    def first_layer_fixed(step_size):
        def mask(model):
            nowhere = jax.tree.map(lambda _: False, model)
            return eqx.tree_at(lambda m: m.layers[0], nowhere, replace_fn=everywhere)

        return optax.chain(optax.sgd(step_size), optax.masked(optax.set_to_zero(), mask))

    def everywhere(layer):
        return jax.tree.map(lambda _: True, layer)

    model = zoo.mlp(3, 4, 1, activation=jnp.tanh)
    first, second = train(model, first_layer_fixed).last.layers
    chex.assert_trees_all_equal(first, model.layers[0])
    assert (second.weight != model.layers[1].weight).all()
