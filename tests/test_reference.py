import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special

import ntk_consistency as ntk
from ntk_consistency import data, reference
from tests import plain

pytestmark = pytest.mark.usefixtures("x64")
call = eqx.filter_jit(lambda model, x: model(x))


@pytest.mark.parametrize(("d", "tolerance"), [(1, 1e-12), (2, 1e-6), (5, 2e-3)])
def test_a_users_model_matches_the_closed_form(d, tolerance):
    u, x = np.arange(1.0, d + 1) / d, plain.sample(9, d)[0]
    model = reference.FromWeights(lambda v: u + v / jnp.linalg.norm(v), d=d)
    radial = special.gamma(d / 2) / (2 * np.sqrt(np.pi) * special.gamma((d + 1) / 2))
    assert_allclose(call(model, x), x @ u / 2 + radial * np.linalg.norm(x, axis=1), atol=tolerance)
    assert_allclose(model.norm, 1 + np.linalg.norm(u), rtol=0.01)


def test_weights_that_depend_on_the_length_of_v():
    model = reference.FromWeights(lambda v: jnp.array([jnp.exp(-v @ v / 2), 0]), d=2, norm=1)
    assert_allclose(call(model, np.array([0.6, 0.8])), 0.6 / 4, atol=1e-9)


def test_the_finite_sample_is_equation_2_1_and_converges():
    model, net = reference.Constant([3.0, -4.0]), plain.network(50_000, 2, rho=0.01)
    sampled, x = model.sample(net), plain.sample(9, 2)[0]
    assert_allclose(sampled.displacement, np.outer(net.signs, [3, -4]) / (0.01 * np.sqrt(50_000)))
    assert_allclose(plain.forward(sampled, x), x @ [1.5, -2], atol=0.05)
    two_points = data.Finite([[1], [-1]], [1, 0])
    assert_allclose(reference.Constant([4]).risk(two_points), 0.12692801, atol=1e-8)


@pytest.mark.parametrize(
    ("p", "on_host", "epsilon"),
    [
        (lambda x: jnp.where(x < 0.3, 0.0, 0.8), lambda t: 0.8 * (t >= 0.3), 1e-3),
        (lambda x: jnp.where(x < 0, 0.2, 0.8), lambda t: 0.2 + 0.6 * (t >= 0), 1e-5),
        (lambda x: 0.5 + 0.4 * jnp.sin(9 * x), lambda t: 0.5 + 0.4 * np.sin(9 * t), 1e-4),
    ],
)
def test_the_construction_reaches_its_target(p, on_host, epsilon):
    model = reference.approximate(data.Interval(p), epsilon=epsilon)

    def logit(t):
        return (plain.limit_kernel(data.with_bias([t]), model.anchors) @ model.coefficients)[0]

    def excess(t):
        p = on_host(t)
        return plain.loss(logit(t)) + (1 - p) * logit(t) - special.entr(p) - special.entr(1 - p)

    bends = [*np.sqrt(2) * model.anchors[1:-1, 0], 0, 0.3]
    assert 0 < integrate.quad(excess, -1, 1, points=bends, limit=500, epsabs=1e-8)[0] / 2 <= epsilon


def test_the_construction_is_a_bounded_reference_model():
    model = reference.approximate(data.Interval(lambda x: jnp.where(x < 0, 0.2, 0.8)), epsilon=0.02)
    v, x = (
        plain.circle((np.arange(200_000) + 0.5) * np.pi / 100_000),
        data.with_bias([-0.7, 0.01, 0.5]),
    )
    weights = np.asarray(eqx.filter_jit(model.weights)(v))
    assert_allclose(np.linalg.norm(weights, axis=1).max(), model.norm)
    assert_allclose(
        call(model, x), np.mean((x @ weights.T) * (x @ v.T >= 0), axis=1), atol=1e-4 * model.norm
    )


def test_the_construction_on_atoms_needs_a_bias():
    x, p = np.array([[0.5], [1.0], [-1.0]]), [0.0, 1.0, 0.3]
    biased = data.Finite(data.with_bias(x), p)
    assert ntk.metrics.excess_risk(reference.approximate(biased, epsilon=0.01), biased) <= 0.01
    with pytest.raises(ValueError, match="with_bias"):
        reference.approximate(data.Finite(np.c_[x, 0 * x], p), epsilon=0.01)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: reference.FromWeights(lambda v: v, d=1, norm=2), "norm at most 2"),
        (lambda: reference.FromWeights(lambda v: v[0], d=2), "d = 2 numbers"),
        (lambda: reference.FromWeights(lambda v: np.sign(v), d=1), "jax.numpy"),
        (lambda: reference.FromWeights([1.0], d=1), "Constant"),
        (lambda: reference.Constant([[1.0]]), "vector"),
        (lambda: reference.Constant([1.0]).sample(plain.network(3, 2)), "Match them"),
        (lambda: reference.approximate(data.Interval(0.3), epsilon=0), "epsilon"),
        (lambda: reference.approximate(data.Sphere(0.3, 3), epsilon=0.1), "bias"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(ValueError, match=message):
        build()
