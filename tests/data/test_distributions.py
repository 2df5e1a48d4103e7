import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from ntk_consistency import data


@pytest.mark.parametrize(
    ("build", "logistic", "zero_one"),
    [
        (lambda: data.Interval(0.25), 0.56233514, 0.25),
        (lambda: data.Interval(lambda x: x, low=0), 0.5, 0.25),
        (lambda: data.Interval(lambda x: jax.nn.sigmoid(4 * x)), 0.38396736, 0.16874931),
        # A jump that no breakpoint announces.
        (
            lambda: data.Interval(lambda x: jnp.where(x < 0.123, 0.5, 1)),
            0.5615 * np.log(2),
            0.28075,
        ),
        (lambda: data.Sphere(lambda x: (1 + x[0]) / 2, 2), 2 * np.log(2) - 1, 0.5 - 1 / np.pi),
        (lambda: data.Sphere(0.25, 1), 0.56233514, 0.25),
        (lambda: data.Finite([[1], [-1]], [0.5, 1], mass=[1, 3]), np.log(2) / 4, 0.125),
    ],
)
def test_bayes_risks_are_float64_whatever_the_setting(build, logistic, zero_one):
    distribution = build()
    assert_allclose(
        [distribution.bayes_risk, distribution.bayes_zero_one_risk], [logistic, zero_one], atol=1e-8
    )


def test_bayes_risk_on_a_sphere():
    # At d = 3 a coordinate is uniform, so this is p = x on [0, 1].
    assert_allclose(data.Sphere(lambda x: (1 + x[0]) / 2, 3).bayes_risk, 0.5, atol=1e-4)


@pytest.mark.parametrize(
    ("distribution", "second_moments", "correlation"),
    [
        (lambda: data.Interval(lambda x: x, low=0), [1 / 6, 1 / 2], 1 / 6 / np.sqrt(2)),
        (lambda: data.Sphere(lambda x: (1 + x[0]) / 2, 3), [1 / 3] * 3, 1 / 3),
        (lambda: data.Finite([[1], [0.3], [-0.5]], [0.9, 0.5, 0], mass=[1, 0, 3]), [0.4375], 0.575),
    ],
)
def test_samples_have_the_right_moments(distribution, second_moments, correlation):
    built = distribution()
    x, y = map(np.asarray, jax.jit(lambda key: built.sample(key, 40_000))(jax.random.key(0)))
    assert set(y) == {-1, 1}
    assert np.linalg.norm(x, axis=1).max() <= 1 + 1e-6
    assert_allclose((x**2).mean(0), second_moments, atol=0.01)
    assert_allclose(np.mean(y * x[:, 0]), correlation, atol=0.015)


def test_a_distribution_can_depend_on_a_traced_parameter():
    risk = jax.jit(lambda p: data.Interval(lambda x: p + 0 * x).bayes_zero_one_risk)(0.3)
    assert_allclose(risk, 0.3, rtol=1e-5)


def test_empirical_merges_equal_rows():
    merged = data.Empirical(
        pd.DataFrame([[0.0, 1], [1, 0], [-0.0, 1], [0, 1]]), [True, True, False, False]
    )
    assert merged.x.dtype == merged.p.dtype == merged.mass.dtype == np.float64
    assert_allclose(
        np.column_stack([merged.x, merged.p, merged.mass]), [[0, 1, 1 / 3, 0.75], [1, 0, 1, 0.25]]
    )
    assert_allclose(merged.probability(np.array([[1.0, 0]])), [1])


@given(arrays(float, (4, 3), elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_unit_rows_at_any_scale(x):
    rows = data.unit_rows(x)
    assert_allclose(np.linalg.norm(rows, axis=1), x.any(axis=1), rtol=1e-14)
    assert np.all(rows * np.sign(x) >= 0)
    assert np.linalg.norm(data.with_bias(rows), axis=1).max() <= 1 + 1e-15


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: data.Interval(1.5), "p must be .* at most 1"),
        (lambda: data.Interval(lambda x: x), r"in \[0, 1\].*sigmoid"),
        (lambda: data.Interval(lambda x: 0.2 if x < 0 else 0.8), "jnp.where"),
        (lambda: data.Interval(lambda x: np.sin(x) ** 2), "jnp.sin"),
        (lambda: data.Interval(0.5, high=2), "Rescale"),
        (lambda: data.Interval(0.5, low=1, high=0), "low < high"),
        (lambda: data.Interval(0.5, breakpoints=[3]), "breakpoints"),
        (lambda: data.Interval(0.5).sample(jax.random.key(0), 0), "n must be"),
        (lambda: data.Interval(0.5).sample(jax.random.key(0), 10**15), "GiB"),
        (lambda: data.Sphere(lambda x: x**2, 3), "one probability"),
        (lambda: data.Sphere(lambda x: x[0], 3), r"in \[0, 1\]"),
        (lambda: data.Sphere(0.5, 0), "d must be"),
        (lambda: data.Finite([[2.0]], [0.5]), "unit_rows"),
        (lambda: data.Finite([[1.0]], [1.5]), r"in \[0, 1\]"),
        (lambda: data.Finite([[1.0]], [0.5, 0.5]), "1 atoms"),
        (lambda: data.Finite([[1.0]], [0.5], mass=[-1]), "non-negative"),
        (lambda: data.Empirical([[1.0]], [3]), "labels"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(ValueError, match=message):
        build()
