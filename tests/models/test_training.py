"""`train` with any model, loss, batch size and schedule, against a loop written by hand."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

import ntk_consistency as ntk
from corpus import by_hand
from corpus.by_hand import flat
from ntk_consistency._engines import forced
from tests import plain, trees
from tests.models import zoo

pytestmark = pytest.mark.usefixtures("x64")
X, Y = zoo.rows(11, 3), zoo.rows(11, 1, seed=2).ravel()
SQUARED = {"loss": optax.l2_loss, "step_size": 0.1}


def small():
    return zoo.mlp(d=3, width=5, depth=1, activation=jnp.tanh)


def logistic(outputs, y):
    return jnp.logaddexp(0, -y * outputs)


def assert_same(found, expected):
    assert_allclose(found, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("batch_size", [None, 4])
def test_a_deep_model_with_a_schedule_and_weight_decay(batch_size):
    model, key, schedule = zoo.mlp(d=3), jax.random.key(3), optax.cosine_decay_schedule(0.1, 9)
    options = {"step_size": schedule, "loss": optax.l2_loss, "batch_size": batch_size, "key": key}
    run = ntk.train(model, X, Y, steps=8, optimizer=optax.adamw, **options)
    order = batch_size and by_hand.batches(key, len(X), batch_size)
    risks, path = by_hand.descend(
        *by_hand.of_model(model), X, Y, optax.adamw(schedule), steps=8, order=order
    )
    assert_same(run.risks, risks)
    trees.assert_close(run.last, path[-1])
    trees.assert_close(run.best, path[np.argmin(risks)])
    assert_same(run.distances, [np.linalg.norm(flat(point) - flat(path[0])) for point in path])
    assert type(run.last) is eqx.nn.MLP


@pytest.mark.parametrize(("engine", "d"), [("tiled", 5), ("sweep", 2)])
def test_the_papers_network_with_another_loss_batches_and_a_schedule(engine, d):
    def loss(outputs, y):  # with no slope where an engine pads the sample with zeros
        return jnp.sqrt((outputs - y) ** 2 + y**2)

    net, x, y = plain.network(13, d, moved=0.1), plain.sample(263, d)[0], zoo.rows(263, 1).ravel()
    key, schedule = jax.random.key(0), optax.linear_schedule(2.0, 0.5, 4)
    with forced(engine):
        run = ntk.train(net, x, y, steps=4, step_size=schedule, loss=loss, batch_size=259, key=key)
    order = by_hand.batches(key, 263, 259)
    risks, path = by_hand.descend(
        *by_hand.of_network(net), x, y, optax.sgd(schedule), steps=4, loss=loss, order=order
    )
    assert_same(run.risks, risks)
    assert_same(run.last.weights, path[-1])


@pytest.mark.parametrize(
    ("loss", "step_size"),
    [
        (optax.squared_error, 0.5),
        (optax.l2_loss, 1.0),
        (lambda f, y: 10 * optax.huber_loss(f, y), 0.2),
        (lambda f, y: jax.nn.softplus(-y * f), 4.0),
    ],
)
def test_the_default_step_suits_the_curvature_of_the_loss(loss, step_size):
    """On one input with every gate open, the kernel's eigenvalue is as large as it can be."""
    net = ntk.Network(signs=[1], init_weights=[[5.0]], rho=0.5)
    run = ntk.train(net, [[1.0]], [1.0], steps=6, loss=loss)
    given = ntk.train(net, [[1.0]], [1.0], steps=6, loss=loss, step_size=step_size / 0.5**2)
    assert_same(run.risks, given.risks)
    assert run.risks[-1] < run.risks[0]


def test_weighted_batches_add_up_to_the_whole_gradient():
    model, weight = zoo.Function(jnp.zeros(3), jnp.dot), np.arange(11.0)
    options = {"loss": lambda outputs, y: -y * outputs, "step_size": 1.0, "sample_weight": weight}
    run = ntk.train(model, X, Y, steps=11, batch_size=1, key=jax.random.PRNGKey(0), **options)
    assert_same(run.last.parameters / 11, (weight * Y) @ X / weight.sum())


def test_early_stopping_and_a_monitor_that_returns_the_model():
    model, labels = small(), Y > 0
    risks, path = by_hand.descend(
        *by_hand.of_model(model), X, 2.0 * labels - 1, optax.sgd(0.5), steps=9, loss=logistic
    )
    radius = 1.001 * np.linalg.norm(flat(path[6]) - flat(path[0]))
    for stop, count in [(False, 10), (True, 7)]:
        options = {"radius": radius, "stop_at_radius": stop, "monitor": lambda model: model}
        run = ntk.train(model, X, labels, steps=9, step_size=0.5, **options)
        assert_same(run.risks, risks[:count])
        assert run.best_step == 6
        trees.assert_close(run.best, path[6])
        outputs = eqx.filter_jit(eqx.filter_vmap(lambda model: model(X[0])))(run.monitored)
        assert_same(outputs[6], run.best(X[0]))


def test_a_frozen_run_is_kernel_descent():
    model = small()
    values, jacobian = map(np.asarray, zoo.values_and_jacobian(model, X))
    move = np.zeros(jacobian.shape[1])
    for _ in range(5):
        move -= 0.1 * (values + jacobian @ move - Y) @ jacobian / len(Y)
    last = ntk.train(model, X, Y, steps=3, frozen=True, **SQUARED).last
    last = ntk.train(last, X, Y, steps=2, frozen=True, **SQUARED).last
    assert_same(flat(last.model) - flat(model), move)
    assert_same(jax.vmap(last)(X), values + jacobian @ move)
    assert_same(ntk.linearized(last, X, at=model), values + jacobian @ move)
    assert_same(ntk.empirical_kernel(last, X), jacobian @ jacobian.T)


def test_a_subclass_trains_its_own_activation_and_only_w():
    base, (x, y) = plain.network(13, 3, moved=0.2), plain.sample(7, 3)
    net = zoo.Tanh(signs=base.signs, init_weights=base.init_weights, rho=base.rho)
    net = net.with_displacement(base.displacement)
    run = ntk.train(net, x, y, steps=4, optimizer=optax.adamw)
    risks, path = by_hand.descend(
        *by_hand.of_network(net, jnp.tanh), x, y, optax.adamw(4 / 0.7**2), steps=4, loss=logistic
    )
    assert_same(run.risks, risks)
    assert_same(run.risks[-1], ntk.metrics.logistic_risk(run.last(x), y))
    assert_same(run.distances, np.linalg.norm(np.array(path) - net.init_weights, axis=(1, 2)))
    trees.assert_close(run.last, net.with_weights(path[-1]))

    frozen = ntk.train(net, x, y, steps=1, frozen=True)
    assert_same(frozen.risks[1], ntk.metrics.logistic_risk(ntk.linearized(frozen.last.model, x), y))


def test_what_is_not_a_parameter_does_not_decay():
    norm, state = eqx.nn.make_with_state(eqx.nn.BatchNorm)(3, "batch", mode="ema", inference=True)
    net = plain.network(4, 3)
    model = zoo.Function((norm, state, net), lambda parts, x: parts[2](parts[0](x, parts[1])[0]))
    last = ntk.train(model, X, Y, steps=2, optimizer=optax.adamw, **SQUARED).last.parameters
    assert (flat(last[0]) != flat(norm)).all()
    trees.assert_equal(last[1], state)
    assert last[2].distance > 0
    trees.assert_equal(last[2].with_displacement(net.displacement), net)


def test_under_vmap_and_grad_and_in_float32():
    model = zoo.Function(jnp.zeros(3, jnp.float32), jnp.dot)

    def last_risk(step_size):
        return ntk.train(model, X, Y, steps=1, step_size=step_size, loss=optax.l2_loss).risks[-1]

    step_sizes, direction = np.array([0.1, 0.2]), X @ (X.T @ Y) / len(Y)
    risks, slopes = jax.jit(jax.vmap(jax.value_and_grad(last_risk)))(step_sizes)
    residuals = step_sizes[:, None] * direction - Y
    assert risks.dtype == np.float32
    assert_allclose(risks, np.mean(residuals**2, axis=1) / 2, rtol=1e-5)
    assert_allclose(slopes, residuals @ direction / len(Y), rtol=1e-5)


def test_more_examples_than_a_tile_holds_as_tokens():
    model = zoo.Function(jnp.zeros(3), lambda table, token: table[token[0]])
    tokens = np.arange(4100)[:, None] % 3
    run = ntk.train(model, tokens, tokens.ravel(), steps=1, step_size=1.0, loss=optax.l2_loss)
    assert_same(run.last.parameters, np.bincount(tokens.ravel()) * np.arange(3) / 4100)


SCALE = 1.0


@pytest.mark.parametrize("stop", [False, True])
@pytest.mark.parametrize("changed", ["model", "loss", "step_size", "optimizer", "monitor"])
def test_a_function_that_has_changed_since_the_last_run_is_seen(changed, stop, monkeypatch):
    """Each makes one step from 0 proportional to SCALE."""
    net = ntk.Network(signs=[1], init_weights=[[0.0]])
    options = {"net": net, "x": [[1.0]], "y": [1], "steps": 1, "step_size": 2.0}
    options |= {
        "model": {"net": zoo.Function(jnp.zeros(1), lambda w, x: SCALE * w @ x)},
        "loss": {"loss": lambda outputs, y: -SCALE * outputs / 2},
        "step_size": {"step_size": lambda step: 2 * SCALE},
        "optimizer": {"optimizer": lambda step_size: optax.sgd(SCALE * step_size)},
        "monitor": {"monitor": lambda net: SCALE * net.distance},
    }[changed]
    for scale in (1.0, 3.0):
        monkeypatch.setitem(globals(), "SCALE", scale)
        run = ntk.train(**options, stop_at_radius=stop)
        assert (run.monitored if changed == "monitor" else run.distances)[1] == scale


def test_a_changed_monitor_is_seen_in_the_limit(monkeypatch):
    def monitor(f):
        return SCALE * f([1.0, 0.0])

    for scale in (1.0, 3.0):
        monkeypatch.setitem(globals(), "SCALE", scale)
        run = ntk.train_limit([[1.0, 0.0]], [1], steps=1, monitor=monitor)
        assert run.monitored[1] == pytest.approx(scale)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"net": lambda: zoo.layer(eqx.nn.Linear, 3, 2)}, r"returns shape \(2,\).*out_size"),
        ({"net": lambda: eqx.nn.Sequential([eqx.nn.Dropout(), small()])}, "inference_mode"),
        ({"net": lambda: zoo.Function(jnp.ones(1), lambda w, x, state: w)}, "no state"),
        ({"net": lambda: zoo.Function(jnp.ones(1), lambda w, x, *, key: w)}, "no key"),
        ({"loss": lambda f, y: jnp.mean((f - y) ** 2)}, "one loss for each.*Leave out the mean"),
        ({"loss": lambda f, y: f[:, None] - y}, r"returns shape \(12, 12\)"),
        ({"loss": lambda f, y: Y * (f - y)}, "sample_weight"),
        ({"loss": lambda f, y: f != y}, "no gradient"),
        ({"loss": lambda f, y: (f - f.mean() - y) ** 2}, "depends on the others"),
        ({"loss": lambda f, y: (f - y) ** 2 / jnp.sum(y > 0)}, "depends on the others"),
        ({"loss": lambda f, y: -y * jax.nn.log_softmax(f)}, "depends on the others"),
        ({"loss": "mse"}, "optax.l2_loss"),
        ({"loss": None}, "give train a loss"),
        ({"y": Y * np.inf}, "y must be finite"),
        ({"y": X}, "11 examples"),
        ({"x": X[:, 0]}, "reshape"),
        ({"step_size": None}, "Pass step_size"),
        ({"step_size": lambda step: 1 if step < 5 else 0.1}, "optax.schedules"),
        ({"batch_size": 4}, "needs a key"),
        ({"batch_size": 4, "key": 0}, "random key"),
        ({"batch_size": 0}, "batch_size must be a whole number"),
    ],
)
def test_bad_input_says_what_to_change(change, message):
    options = {"net": small, "x": X, "y": Y} | SQUARED | change
    with pytest.raises(ValueError, match=message):
        ntk.train(options.pop("net")(), **options)
