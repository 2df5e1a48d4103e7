"""The suprema over inputs alone, against dense grids."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import ntk_consistency as ntk
from ntk_consistency import suprema
from ntk_consistency.suprema._range import spectral_bound
from tests import plain

pytestmark = pytest.mark.usefixtures("x64")
SEEDS = st.integers(0, 10**6)


def directions(d, seed):
    if d == 2:
        return plain.circle(np.linspace(0, 2 * np.pi, 20_000))
    return ntk.data.unit_rows(plain.sample(4000, d, seed=seed)[0])


def feature_norms(net, x):
    counts = plain.gates(x, np.asarray(net.init_weights)).sum(1)
    return float(net.rho) * np.sqrt(counts / len(net.signs)) * np.linalg.norm(x, axis=1)


@pytest.mark.parametrize("d", [1, 2, 5])
@given(seed=SEEDS, radius=st.sampled_from([0.0, 0.3, 5.0]))
def test_the_range_of_the_linearized_network(d, seed, radius):
    net, x = plain.network(7, d, seed=seed), directions(d, seed)
    tried = np.abs(plain.forward(net, x)) + radius * feature_norms(net, x)
    found, norm = suprema.linearized_output(net, radius=radius), suprema.feature_norm(net)
    attained = plain.forward(found.net, found.x, gate_weights=np.asarray(net.init_weights))
    assert_allclose(abs(attained[0]), found.lower, rtol=0, atol=1e-10)
    assert np.linalg.norm(found.net.displacement) <= radius + 1e-12
    assert_allclose(feature_norms(net, np.asarray(norm.x)[None]), norm.lower, atol=1e-12)
    assert tried.max() <= found.upper + 1e-12
    assert feature_norms(net, x).max() <= norm.upper + 1e-12
    if d <= 2:
        assert_allclose([found.lower, norm.lower], [found.upper, norm.upper], rtol=0, atol=1e-10)
        assert_allclose(found.lower, tried.max(), atol=2e-3)
    else:
        assert found.lower >= np.quantile(tried, 0.9)


def test_a_direction_where_opposite_units_are_both_open_is_covered():
    weights = np.array([[0.0, 1], [0, -1], [0, 2], [0, -2], [0, 0], [1, 0], [1, 0]])
    net = ntk.Network(signs=np.ones(7), init_weights=weights, rho=0.7)
    assert_allclose(suprema.feature_norm(net).upper, 0.7)


@pytest.mark.parametrize("d", [1, 2, 4])
@given(
    seed=SEEDS,
    radius=st.sampled_from([1e-3, 0.2, 0.7, 2.5]),
    length=st.sampled_from([0.0, 0.1, 0.9, 1.0]),
)
def test_the_change_of_the_features(d, seed, radius, length):
    net, z = plain.network(7, d, seed=seed), length * directions(d, seed)[seed % 4000]

    def changes(x):
        start = np.asarray(net.init_weights)
        difference = (
            plain.gates(x, start)[..., None] * x[:, None]
            - plain.gates(z[None], start)[..., None] * z
        )
        return 0.7**2 / 7 * np.sum(difference**2, axis=(1, 2))

    rim = directions(d, seed + 1)[::4]
    x = np.vstack([z + radius * rim, z + radius / 2 * rim, rim, z])
    x = x[
        (np.linalg.norm(x, axis=1) <= 1 + 1e-15)
        & (np.linalg.norm(x - z, axis=1) <= radius * (1 + 1e-12))
    ]
    found = suprema.feature_change(net, x=z, radius=radius)
    assert_allclose(changes(np.asarray(found.x)[None]), found.lower, rtol=0, atol=1e-10)
    assert np.linalg.norm(found.x) <= 1 + 1e-12
    assert np.linalg.norm(np.asarray(found.x) - z) <= radius + 1e-12
    assert changes(x).max() <= found.upper + 1e-12
    if d <= 2:
        assert_allclose(found.lower, found.upper, rtol=0, atol=1e-9)
        assert_allclose(found.lower, changes(x).max(), atol=5e-3)


@given(seed=SEEDS, scale=st.sampled_from([0.0, 1e-30, 1.0, 1e30]))
def test_the_spectral_bound_is_the_schatten_norm(seed, scale):
    matrix = np.random.default_rng(seed).normal(size=(9, 5))
    singular = np.linalg.svd(matrix, compute_uv=False)
    assert_allclose(jax.jit(spectral_bound)(scale * matrix), scale * np.linalg.norm(singular, 32))
