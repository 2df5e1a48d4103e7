import equinox as eqx
import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

import ntk_consistency as ntk
from tests import plain

pytestmark = pytest.mark.usefixtures("x64")
NET, STEPS = {"m": 13, "d": 3}, 6


@pytest.fixture
def problem():
    return plain.network(**NET), *plain.sample(7, 3)


@pytest.mark.parametrize(("n", "m", "d"), [(1, 1, 1), (263, 1031, 5)])
@pytest.mark.parametrize("frozen", [False, True])
def test_agrees_with_a_numpy_loop(n, m, d, frozen):
    net, (x, y) = plain.network(m, d, moved=0.1), plain.sample(n, d)
    weight = np.arange(1.0, n + 1)
    run = ntk.train(net, x, y, steps=3, frozen=frozen, sample_weight=weight)
    risks, path = plain.descend(net, x, y, 3, frozen=frozen, weight=weight)
    assert_allclose(run.risks, risks, atol=1e-12)
    assert_allclose(run.last.displacement, path[-1], atol=1e-12)
    assert_allclose(run.distances, np.linalg.norm(path, axis=(1, 2)), atol=1e-12)
    assert run.last.frozen == run.best.frozen == frozen
    assert run.finite


def test_under_jit_and_vmap_with_a_monitor(problem):
    _, x, y = problem
    nets = [plain.network(**NET, seed=seed, rho=rho) for seed, rho in enumerate([0.1, 1.0, 3.0])]
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *nets)

    @jax.jit
    def train_all(nets, x, y):
        return jax.vmap(
            lambda net: ntk.train(net, x, y, steps=STEPS, monitor=lambda net: {"f": net(x)})
        )(nets)

    runs = train_all(stacked, x, y > 0)
    for index, net in enumerate(nets):
        risks, path = plain.descend(net, x, y, STEPS)
        assert_allclose(runs.risks[index], risks, atol=1e-12)
        logits = [plain.forward(net, x, net.init_weights + moved) for moved in path]
        assert_allclose(runs.monitored["f"][index], logits, atol=1e-12)
    assert_allclose(runs.last.distance, runs.distances[:, -1])


def test_the_radius_selects_and_does_not_recompile(problem, compilations):
    net, x, y = problem
    risks, path = plain.descend(net, x, y, STEPS)
    distances = np.linalg.norm(path, axis=(1, 2))
    other = plain.network(**NET, seed=5, rho=2.0)
    ntk.train(net, x, y, steps=STEPS)
    with compilations() as count:
        for radius in (0.0, distances[3] * 1.001, np.inf):
            run = ntk.train(net, x, y, steps=STEPS, radius=radius)
            best = np.argmin(np.where(distances <= radius, risks, np.inf))
            assert int(run.best_step) == best
            assert_allclose(run.best.displacement, path[best], atol=1e-12)
            assert_allclose(run.last.displacement, path[-1], atol=1e-12)
        ntk.train(other, x, (y + 1)[:, None] / 2, steps=STEPS)
    assert count() == 0


@pytest.mark.parametrize("stop", [False, True])
def test_a_run_with_a_monitor_is_compiled_once(problem, compilations, stop):
    _, x, y = problem

    def run_at(rho):
        net = plain.network(**NET, rho=rho)
        return ntk.train(net, x, y, steps=1, stop_at_radius=stop, monitor=lambda net: net.distance)

    run_at(0.5)
    with compilations() as count:
        run = run_at(2.0)
    assert count() == 0
    assert_allclose(run.monitored, run.distances)


def test_best_is_not_last_when_steps_overshoot_and_is_earliest_on_a_tie(problem):
    net, x, y = problem
    x[1], y[1] = x[0], -y[0]  # no longer separable
    overshot = ntk.train(net, x, y, steps=1, step_size=1000.0)
    assert overshot.risks[1] > overshot.risks[0]
    assert overshot.best_step == overshot.best.distance == 0
    assert ntk.train(net, x, y, steps=STEPS, step_size=0.0).best_step == 0


def test_an_overflow_is_reported_and_never_selected(problem):
    net, x, y = problem
    run = ntk.train(net, 1e200 * x, y, steps=STEPS, step_size=1e200)
    assert not run.finite
    assert run.best_step == 0


@pytest.mark.parametrize("scale", [1e-200, 1.0, 1e200])
def test_a_distance_whose_square_no_float_holds(scale):
    net, (x, y) = plain.network(**NET, moved=0.1), plain.sample(7, 3)
    scaled = eqx.tree_at(lambda net: net.displacement, net, scale * net.displacement)
    distances = ntk.train(scaled, x, y, steps=1, step_size=0.0).distances
    assert_allclose(distances, scale * np.linalg.norm(net.displacement), rtol=1e-12)


def test_stopping_at_the_radius_with_progress(problem, capsys):
    net, x, y = problem
    risks, path = plain.descend(net, x, y, 40)
    radius = np.linalg.norm(path[37]) * 1.0001
    run = ntk.train(
        net,
        x,
        y,
        steps=10**12,
        radius=radius,
        stop_at_radius=True,
        progress=True,
        monitor=lambda net: net.distance,
    )
    assert_allclose(run.risks, risks[:38], atol=1e-12)
    assert_allclose(run.monitored, run.distances, atol=1e-12)
    assert_allclose(run.last.displacement, path[37], atol=1e-12)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "37/37" in printed.err


def test_any_optax_optimizer(problem):
    net, x, y = problem

    def heavy_ball(step_size):
        return optax.sgd(step_size, momentum=0.5)

    first = plain.descend(net, x, y, 1)[1][1]
    second = plain.descend(net.with_displacement(first), x, y, 1)[1][1] + 0.5 * first
    assert_allclose(
        ntk.train(net, x, y, steps=2, optimizer=heavy_ball).last.displacement, second, atol=1e-12
    )


def test_float32_stays_float32_and_no_steps_is_allowed(problem):
    _, x, y = problem
    net = plain.network(**NET, dtype=np.float32)
    run = ntk.train(net, x, y, steps=0)
    assert run.risks.dtype == run.last.weights.dtype == run.distances.dtype == np.float32
    assert_allclose(run.risks, [plain.loss(y * plain.forward(net, x)).mean()], rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_limit_takes_steps_not_a_flow(dtype):
    x = np.array([[1, 0]], dtype)
    run = ntk.train_limit(x, [1], steps=2, rho=0.5, monitor=lambda f: f(x[0]))
    assert run.risks.dtype == dtype
    assert_allclose(run.monitored, [0, 1, 1.537883], atol=1e-6)
    assert_allclose(run.distances, run.monitored * np.sqrt(2) / 0.5, rtol=1e-6)


def test_the_limit_stops_where_the_counterexample_says():
    run = ntk.train_limit(
        [[1], [-1]], [1, 0], steps=2000, rho=1e-5, radius=4e5, stop_at_radius=True
    )
    expected = [0, 1, 1.7550813, 2.3424567, 2.8157227, 3.2088659, 3.5435918, 3.8342301]
    assert_allclose(1e-5 * np.asarray(run.distances), expected, atol=1e-7)
    assert run.best_step == 7
    assert_allclose(plain.loss(run.best([1.0])), 0.13717645, atol=1e-8)


def test_symmetric_networks_approach_the_limit():
    x, y = plain.sample(7, 3)
    limit = plain.limit_kernel(x, x) @ plain.descend_in_the_limit(x, y, 20)[2]

    @eqx.filter_jit
    def logits(keys, m):
        def one(key):
            return ntk.train(ntk.init_network(key, m=m, d=3, symmetric=True), x, y, steps=20).last(
                x
            )

        return jax.vmap(one)(keys)

    keys = jax.random.split(jax.random.key(0), 4)
    narrow, wide = (np.abs(np.asarray(logits(keys, m)) - limit).mean() for m in (128, 8192))
    assert_allclose(ntk.train_limit(x, y, steps=20).last(x), limit, atol=1e-12)
    assert wide < min(narrow / 4, 0.02)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [0, 1, 2, 0, 1, 2, 0]}, "±1, 0/1 or booleans.*positive_class"),
        ({"y": [-1, 0, 1, 1, 1, 1, 1]}, "±1, 0/1 or booleans"),
        ({"y": [np.nan] * 7}, "±1, 0/1 or booleans"),
        ({"y": list("abababa")}, "labels as ±1"),
        ({"y": [1, -1]}, "7 examples"),
        ({"x": np.ones((7, 3))}, "norm 1.732.*unit_rows"),
        ({"x": np.full((7, 3), np.nan)}, "NaN"),
        ({"x": np.zeros((0, 3)), "y": []}, "empty"),
        ({"x": np.zeros(7)}, "reshape"),
        ({"steps": -1}, "steps must be a whole number"),
        ({"steps": 2.5}, "steps must be a whole number"),
        ({"steps": 10**13}, "GiB.*fewer steps"),
        ({"radius": -1.0}, "radius must be .* at least 0"),
        ({"radius": np.nan}, "radius must be"),
        ({"sample_weight": np.zeros(7)}, "not all zero"),
        ({"sample_weight": np.arange(7.0) - 1}, "non-negative"),
        ({"monitor": "risk"}, "function of the iterate"),
    ],
)
def test_bad_input_to_either_descent(problem, change, message):
    net, x, y = problem
    with pytest.raises(ValueError, match=message):
        ntk.train(net, **{"x": x, "y": y} | change)
    with pytest.raises(ValueError, match=message):
        ntk.train_limit(**{"x": x, "y": y} | change)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net, x, y: ntk.train(net, x, y, step_size=-1.0), "step_size"),
        (lambda net, x, y: ntk.train(net, x, y, optimizer=optax.adam(0.1)), "rather than"),
        (lambda net, x, y: ntk.train(net, x, y, mesh=4), "make_mesh"),
        (lambda net, x, y: ntk.train(x, x, y), "init_network"),
        (
            lambda net, x, y: ntk.train(net.with_weights(0 * net.weights), x, y, radius=1),
            "outside radius",
        ),
        (
            lambda net, x, y: jax.jit(lambda: ntk.train(net, x, y, progress=True))(),
            "concrete arrays",
        ),
        (
            lambda net, x, y: jax.jit(lambda x: ntk.train_limit(x, y, stop_at_radius=True))(x),
            "concrete",
        ),
        (lambda net, x, y: ntk.train_limit(x, y, rho=0), "rho"),
    ],
)
def test_bad_options(problem, call, message):
    with pytest.raises(ValueError, match=message):
        call(*problem)


def test_a_temperature_at_which_rounding_would_swamp_the_steps_is_refused():
    x, y = plain.sample(7, 2)

    def last_risk(rho, dtype):
        twins = np.repeat(plain.sample(8, 2, seed=3)[0], 2, axis=0).astype(dtype)
        net = ntk.Network(signs=[1, -1] * 8, init_weights=twins, rho=rho)
        return ntk.train(net, x, y, steps=5).risks[-1]

    with jax.enable_x64(True):
        assert_allclose(last_risk(1e5, np.float32), last_risk(1e8, np.float64), atol=0.01)
        for rho, dtype in [(1e6, np.float32), (1e8, np.float32), (1e16, np.float64)]:
            with pytest.raises(ValueError, match=r"rounding the weights.*smaller rho"):
                last_risk(rho, dtype)
