"""The suprema that are only bracketed: each witness attains, and nothing tried exceeds."""

import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, optimize

from ntk_consistency import data, suprema
from ntk_consistency.suprema._interpolation import least_interpolation_excess
from tests import plain

pytestmark = pytest.mark.usefixtures("x64")
SEEDS = st.integers(0, 10**6)


def within(net, radius):
    return np.linalg.norm(net.displacement) <= radius * (1 + 1e-12)


def assert_gate_change_attained(found, radius, weights_radius):
    at_v, at_start = (
        plain.forward(found.net, found.x, gate_weights=gates)[0]
        for gates in (plain.weights_of(found.at[0]), np.asarray(found.net.init_weights))
    )
    assert_allclose(abs(at_v - at_start), found.lower, rtol=0, atol=1e-10)
    assert within(found.at[0], radius)
    assert within(found.net, weights_radius)


@given(
    seed=SEEDS,
    radius=st.sampled_from([0.0, 0.3, 1.0, 9.0]),
    weights_radius=st.sampled_from([0.0, 3.0]),
)
def test_gate_change_brackets_brute_force(seed, radius, weights_radius):
    net, x = plain.network(12, 3, seed=seed), plain.sample(1, 3, seed=seed)[0][0]
    subsets, length = np.array(list(itertools.product([0, 1], repeat=12))), np.linalg.norm(x)
    gaps = np.abs(np.asarray(net.init_weights) @ x) / length
    subsets = subsets[subsets @ gaps**2 <= radius**2]
    values = np.abs(subsets @ (gaps * np.asarray(net.signs))) + weights_radius * np.sqrt(
        subsets.sum(1)
    )
    found = suprema.gate_change(net, x=x, radius=radius, weights_radius=weights_radius)
    assert found.lower - 1e-12 <= 0.7 * length / np.sqrt(12) * values.max() <= found.upper + 1e-12
    assert_gate_change_attained(found, radius, weights_radius)


@pytest.mark.parametrize("weights_radius", [0.0, 3.0])
def test_gate_change_is_tight_when_wide(weights_radius):
    for seed in range(5):
        found = suprema.gate_change(
            plain.network(4096, 2, seed=seed), x=[1, 0], radius=2.0, weights_radius=weights_radius
        )
        assert found.upper <= 1.03 * found.lower
        assert_gate_change_attained(found, 2.0, weights_radius)
        if not weights_radius:
            assert_allclose(found.lower, 0.76563 * 0.7 * 2 ** (4 / 3) / 4, rtol=0.1)


def random_weights(net, radius, seed, count=200):
    moves = data.unit_rows(np.random.default_rng(seed).normal(size=(count, net.init_weights.size)))
    return np.asarray(net.init_weights) + radius * moves.reshape(count, *net.init_weights.shape)


def population_risk(logits, x, p, mass):
    return mass @ (p * plain.loss(logits) + (1 - p) * plain.loss(-logits))


@pytest.mark.parametrize("seed", range(3))
def test_gate_risk_ratio(seed):
    net, (x, y) = plain.network(32, 2, seed=seed), plain.sample(5, 2, seed=seed)

    def log_ratio(weights, first, second):
        risks = [
            plain.loss(y * plain.forward(net, x, weights, gates)).mean()
            for gates in (first, second)
        ]
        return np.log(risks[0] / risks[1])

    found = suprema.gate_risk_ratio(net, x, y, radius=1.0, weights_radius=2.0)
    assert_allclose(
        log_ratio(*map(plain.weights_of, (found.net, *found.at))), found.lower, atol=1e-10
    )
    assert all(map(within, (found.net, *found.at), (2.0, 1.0, 1.0)))
    tried = map(
        log_ratio, *(random_weights(net, radius, seed + k) for k, radius in enumerate((2, 1, 1)))
    )
    assert max(tried) < found.lower <= found.upper


@pytest.mark.parametrize("seed", range(4))
def test_gate_risk_ratio_nears_brute_force_on_orthogonal_examples(seed):
    """There a set of gates can flip if their squared gaps fit in the ball, so all can be tried."""
    net, y = plain.network(4, 2, seed=seed), np.array([1.0, -1.0])
    start, scale = np.asarray(net.init_weights), 0.7 / 2 * np.asarray(net.signs)[:, None]
    flips = np.reshape(list(itertools.product([False, True], repeat=8)), (-1, 4, 2))
    slopes = scale * ((start >= 0) ^ flips[np.sum(flips * start**2, axis=(1, 2)) <= 1])

    def log_risks(moves):  # for each set of gates in the first axis
        logits = np.einsum("smd,...md->s...d", slopes, start + moves)
        return np.log(plain.loss(y * logits).mean(axis=-1))

    def worst(move):
        return np.ptp(log_risks(move.reshape(4, 2)))

    tried = random_weights(net, 2.0, seed, 2000) - start
    best = -optimize.minimize(
        lambda move: -worst(move),
        tried[np.ptp(log_risks(tried), axis=0).argmax()].ravel(),
        constraints={"type": "ineq", "fun": lambda move: 4 - move @ move},
    ).fun
    found = suprema.gate_risk_ratio(net, np.eye(2), y, radius=1.0, weights_radius=2.0)
    assert best / 2 <= found.lower <= best * 1.01
    assert best <= found.upper


@pytest.mark.parametrize("radii", [(0.0, 2.0), (1.0, 0.0)])
def test_gate_risk_ratio_at_zero_radii_and_zero_rows(radii):
    net, (x, y) = plain.network(32, 2), plain.sample(5, 2)
    x[0] = 0
    found = suprema.gate_risk_ratio(net, x, y, radius=radii[0], weights_radius=radii[1])
    assert all(map(within, (*found.at, found.net), (radii[0], *radii)))
    assert 0 <= found.lower <= found.upper < np.inf
    assert (found.lower > 0) == (radii[0] > 0)


@pytest.mark.parametrize(
    "build",
    [lambda: data.Finite(plain.sample(9, 2)[0], np.linspace(0, 1, 9)), lambda: data.Interval(0.25)],
)
def test_linearization_risk_ratio(build):
    distribution = build()
    nodes = jax.tree.map(np.asarray, distribution._nodes())
    for seed in range(3):
        net = plain.network(32, 2, seed=seed)

        def log_ratio(weights, net=net):
            actual, linear = (
                plain.forward(net, nodes.x, weights, gates)
                for gates in (weights, np.asarray(net.init_weights))
            )
            return np.log(population_risk(actual, *nodes) / population_risk(linear, *nodes))

        found = suprema.linearization_risk_ratio(net, distribution, radius=2.0)
        assert_allclose(log_ratio(plain.weights_of(found.net)), found.lower, atol=1e-10)
        assert within(found.net, 2.0)
        assert max(map(log_ratio, random_weights(net, 2.0, seed, 50))) < found.lower <= found.upper


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("radius", [0.1, 3.0])
def test_generalization_gap_against_scipy(sign, radius):
    distribution = data.Finite(plain.sample(9, 2)[0], np.linspace(0, 1, 9))
    nodes, net, (x, y) = (
        (distribution.x, distribution.p, distribution.mass),
        plain.network(6, 2),
        plain.sample(5, 2, seed=4),
    )
    start = np.asarray(net.init_weights)

    def gap(move):
        on_nodes, on_sample = (
            plain.forward(net, rows, start + move.reshape(6, 2), start) for rows in (nodes[0], x)
        )
        return sign * (population_risk(on_nodes, *nodes) - plain.loss(y * on_sample).mean())

    ball = {"type": "ineq", "fun": lambda move: radius**2 - move @ move}
    best = -optimize.minimize(
        lambda move: -gap(move), np.zeros(12), constraints=ball, tol=1e-12
    ).fun
    found = suprema.generalization_gap(net, x, y, distribution, radius=radius, sign=sign)
    assert_allclose(gap(np.asarray(found.net.displacement)), found.lower, atol=1e-10)
    assert_allclose(found.lower, best, atol=2e-3)
    assert best <= found.upper <= best + radius**2 * 0.7**2 / 8
    assert within(found.net, radius)


def test_the_best_interpolation_rule_pays_between_wrong_neighbours():
    distribution = data.Interval(lambda x: 0.5 + 0.4 * jax.numpy.sin(3 * x))
    rng = np.random.default_rng(0)
    t, y = rng.uniform(-1, 1, 30), rng.choice([-1.0, 1.0], 30)
    order = np.argsort(t)
    expected = sum(
        integrate.quad(lambda s, label=y[i]: max(-label * 0.8 * np.sin(3 * s), 0), t[i], t[k])[0]
        / 2
        for i, k in itertools.pairwise(order)
        if y[i] == y[k]
    )
    found = jax.jit(least_interpolation_excess)(distribution, data.with_bias(t), y)
    assert_allclose(found, expected, rtol=1e-6)
