import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import ntk_consistency as ntk
from ntk_consistency.suprema import linearization_error
from tests import plain

pytestmark = pytest.mark.usefixtures("x64")


def assert_attained(found, radius):
    start, x = np.asarray(found.net.init_weights), np.asarray(found.x)
    error = plain.forward(found.net, x) - plain.forward(found.net, x, gate_weights=start)
    assert_allclose(abs(error[0]), found.lower, rtol=0, atol=1e-10)
    assert np.linalg.norm(found.net.displacement) <= radius * (1 + 1e-12)


def by_sorting(net, x, radius):
    """The exact value at each unit row of x."""
    gaps, signs = np.abs(x @ np.asarray(net.init_weights).T), np.asarray(net.signs)
    gains = [
        (radius * np.sqrt(np.arange(1, part.shape[1] + 1)) - np.sort(part).cumsum(1)).max(
            1, initial=0
        )
        for part in (gaps[:, signs > 0], gaps[:, signs < 0])
    ]
    return float(net.rho) / np.sqrt(len(signs)) * np.maximum(*gains)


@pytest.mark.parametrize("m", [1, 12])
@given(seed=st.integers(0, 10**6), radius=st.sampled_from([0.0, 0.05, 1.0, 3.0, 30.0]))
def test_at_a_point_it_is_brute_force_over_all_subsets(m, seed, radius):
    net, x = (
        plain.network(m, 3, seed=seed, moved=1.0, frozen=True),
        plain.sample(1, 3, seed=seed)[0][0],
    )
    start, signs = np.asarray(net.init_weights), np.asarray(net.signs)
    subsets = np.array(list(itertools.product([0, 1], repeat=m)))
    moves = radius * subsets / np.sqrt(np.maximum(subsets.sum(1, keepdims=True), 1))
    g = start @ x
    moved = g - np.sign(g) * moves * np.linalg.norm(x)
    errors = (np.maximum(moved, 0) - (g >= 0) * moved) @ signs * 0.7 / np.sqrt(m)
    found = linearization_error(net, radius=radius, x=x)
    assert_allclose([found.lower, found.upper], np.abs(errors).max(), rtol=0, atol=1e-12)
    assert_attained(found, radius)


def test_at_a_point_it_follows_the_asymptotic_formula():
    found = linearization_error(plain.network(2**18, 1, rho=0.5), radius=2.0)
    assert_allclose(found.lower, 0.43822 * 0.5 * 2 ** (4 / 3) * 2**-3, rtol=0.03)


@given(seed=st.integers(0, 10**6), radius=st.sampled_from([1e-3, 0.03, 0.3, 1.0, 2.0, 10.0, 1e3]))
def test_on_the_circle_the_bracket_is_within_ten_percent(seed, radius):
    net = plain.network(1024, 2, seed=seed)
    found = linearization_error(net, radius=radius)
    orthogonal = ntk.data.unit_rows(np.asarray(net.init_weights)[:, ::-1] * [1, -1])
    tried = by_sorting(
        net, np.vstack([orthogonal, plain.circle(np.linspace(0, np.pi, 200))]), radius
    )
    assert tried.max() <= found.upper * (1 + 1e-9) <= 1.1 * found.lower
    assert_attained(found, radius)


@pytest.mark.parametrize(("m", "d"), [(3, 2), (256, 3), (64, 40)])
def test_no_input_exceeds_the_upper_value(m, d):
    for seed in range(4):
        net = plain.network(m, d, seed=seed)
        found = linearization_error(net, radius=1.0)
        tried = by_sorting(net, ntk.data.unit_rows(plain.sample(3000, d, seed=seed)[0]), 1.0)
        assert 0.85 * tried.max() <= found.lower <= found.upper <= 0.7
        assert tried.max() <= found.upper
        assert np.linalg.norm(found.x) <= 1 + 1e-12
        assert_attained(found, 1.0)
    if d == 40:  # one input can be orthogonal to a whole class, and the search nearly finds it
        assert found.lower > max(0.8 * found.upper, 1.5 * tried.max())


def test_zero_inputs_zero_units_and_float32():
    net = ntk.Network(signs=[1, 1, -1], init_weights=np.zeros((3, 2), np.float32), rho=3**0.5)
    assert linearization_error(net, radius=1.0, x=[0, 0]).lower == 0
    found = linearization_error(net, radius=1.0)
    assert found.upper.dtype == found.net.displacement.dtype == np.float32
    assert_allclose([found.lower, found.upper], np.sqrt(2), rtol=1e-5)


def test_bad_input():
    net = plain.network(3, 2)
    with pytest.raises(ValueError, match="radius must be"):
        linearization_error(net, radius=-1.0)
    with pytest.raises(ValueError, match="one input"):
        linearization_error(net, radius=1.0, x=np.eye(2))
