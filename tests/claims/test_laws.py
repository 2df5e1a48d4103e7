"""Each point of `Laws` is in its set, by computations that the product has no part in."""

import functools
import math
from fractions import Fraction

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import ntk_consistency as ntk
from ntk_consistency.sets import PSD, Ball, Box, Choice, Law, Laws, Simplex, UnitSphere

pytestmark = pytest.mark.usefixtures("x64")
INF = math.inf


def within(low, high):
    return lambda x: np.all((low <= x) & (x <= high))


SETS = {
    "interval": (Laws(Box(0, 1), mean=0.3, variance=0.1), within(0, 1)),
    "at an end": (Laws(Box(0, 1), mean=1.0), within(0, 1)),
    "half line": (Laws(Box(0, INF), 3, mean=1.0, subgaussian=2.0), within(0, INF)),
    "line": (Laws(Box(-INF, INF), mean=-2.0, variance=5.0, subgaussian=3.0), within(-INF, INF)),
    "free mean": (Laws(Box(-INF, INF), subgaussian=0.5), within(-INF, INF)),
    "mixed box": (
        Laws(Box([0, -INF], [1, 3]), mean=[0.5, 1], variance=2.0),
        within([0, -INF], [1, 3]),
    ),
    "ball": (
        Laws(Ball(2.0, shape=3), mean=[1.0, 0, 0], variance=1.5),
        lambda x: x @ x <= 4 + 1e-14,
    ),
    "sphere": (Laws(UnitSphere(2), mean=[0.5, 0]), lambda x: abs(x @ x - 1) < 1e-14),
    "simplex": (
        Laws(Simplex(3), mean=[0.2, 0.3, 0.5]),
        lambda x: x.min() >= 0 and abs(x.sum() - 1) < 1e-14,
    ),
    "matrices": (
        Laws(PSD(2), mean=np.eye(2) / 2),
        lambda x: within(-1e-14, 1 + 1e-14)(np.linalg.eigvalsh(x)),
    ),
    "whole numbers": (Laws(Choice(range(5)), mean=1.5), lambda x: x in range(5)),
    "signs": (Laws(Choice([-1, 1]), variance=0.5, subgaussian=0.8), lambda x: x in (-1, 1)),
    "one atom": (Laws(Box(0, 1), 1, mean=0.2), within(0, 1)),
}


@functools.cache
def point_of(name):
    laws = SETS[name][0]
    return jax.jit(lambda cube: laws._point(laws._region().project(cube)))


def least_variance_proxy(atoms, weights):
    """By a search in λ, at 50 digits."""
    mp = mpmath.mp.clone()
    mp.dps = 50
    total = mp.fsum(map(mp.mpf, weights))
    mean = mp.fsum(mp.mpf(w) * x for w, x in zip(weights, atoms, strict=True)) / total
    scale = float(max(abs(x - mean) for x in atoms))

    def ratio(log_tilt, sign):
        tilt = sign * mp.exp(log_tilt) / scale
        moment = mp.fsum(w * mp.exp(tilt * (x - mean)) for w, x in zip(weights, atoms, strict=True))
        return -float(2 * mp.log(moment / total) / tilt**2)

    peaks = []
    for sign in (1, -1) if scale > 1e-30 else ():
        start = min(np.linspace(-8, 6, 29), key=lambda at: ratio(at, sign))
        peaks.append(
            -optimize.minimize_scalar(ratio, bounds=(start - 0.5, start + 0.5), args=(sign,)).fun
        )
    return max(peaks, default=0)


@pytest.mark.parametrize("name", SETS)
@given(data=st.data())
def test_a_point_meets_its_constraints(name, data):
    (laws, is_in), entry = SETS[name], st.floats(-1, 1) | st.sampled_from([-1.0, 0.0, 1.0])
    size = laws._region().size
    law = point_of(name)(np.array(data.draw(st.lists(entry, min_size=size, max_size=size))))
    weights = np.asarray(law.weights)
    atoms, weights = np.asarray(law.atoms)[weights > 0], weights[weights > 0]
    assert all(map(is_in, atoms))
    assert np.all(np.asarray(law.weights) >= 0)
    assert math.fsum(weights) == pytest.approx(1, abs=1e-15)

    exact = np.vectorize(lambda x: Fraction(float(x)), otypes=[object])
    rows, shares = exact(atoms.reshape(len(atoms), -1)), exact(weights) / exact(weights).sum()
    mean = shares @ rows
    if laws.mean is not None:
        rounding = 1e-14 * (1 + float(shares @ abs(rows).max(axis=1)))
        np.testing.assert_allclose(mean.astype(float), np.ravel(laws.mean), atol=rounding, rtol=0)
    if laws.variance is not None:
        assert shares @ ((rows - mean) ** 2).sum(axis=1) <= laws.variance
    if laws.subgaussian is not None:
        assert least_variance_proxy(atoms.tolist(), weights.tolist()) <= laws.subgaussian**2


@pytest.mark.slow
def test_the_limits_are_reached():
    def worst(quantity, laws):
        statement = lambda law: ntk.Inequality(quantity(law), 100.0)  # noqa: E731
        return ntk.for_all(statement, laws, key=jax.random.key(0)).lhs

    assert worst(lambda law: law.variance, Laws(Box(-INF, INF), subgaussian=2.0)) > 3.99
    assert worst(lambda law: law.variance, Laws(Box(0, 1), mean=0.3)) == pytest.approx(0.21)


def test_a_law_of_pairs_samples_and_sums():
    law = Law((np.array([[1.0, 0], [0, 1], [5, 5]]), np.array([1, -1, 1])), [0.25, 0.75, 0.0])
    x, y = law.sample(jax.random.key(0), (2000, 2))
    assert (x.shape, y.shape, x.max()) == ((2000, 2, 2), (2000, 2), 1)
    assert stats.binomtest(int(np.sum(y == 1)), y.size, 0.25).pvalue > 1e-3
    np.testing.assert_array_equal(y == 1, x[..., 0] == 1)
    assert (law.mean[1], law.variance) == (-0.5, 2 * 0.1875 + 0.75)

    def margin(atom):
        return atom[1] * jnp.log(2 - atom[0][0])  # NaN at the atom of weight 0

    for expect in (lambda law: law.expect(margin), jax.jit(lambda law: law.expect(margin))):
        assert expect(law) == pytest.approx(-0.75 * math.log(2))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Laws(Box(0, 1), mean=2.0), "empty.*outside"),
        (lambda: Laws(Ball(1.0, shape=2), mean=[1.0, 1.0]), "empty.*outside"),
        (lambda: Laws(Simplex(2), mean=[0.2, 0.2]), "empty.*outside"),
        (lambda: Laws(Box(0, 1), variance=-1), "variance"),
        (lambda: Laws(Box(0, 1), atoms=0), "atoms"),
        (lambda: Laws(Box(0, 1, (2,)), mean=[0.5] * 3), "like an atom"),
        (lambda: Laws(Box(0, 1, (2,)), subgaussian=1), "one number"),
        (lambda: Laws(Choice([0, 1], shape=2), mean=0.5), "not convex"),
        (lambda: Laws([0, 1]), "must be a set"),
        (lambda: Laws(Laws(Box(0, 1))), "not of laws"),
        (lambda: Box(INF, INF), "empty"),
        (lambda: Law([0, 1], [0.5, 0.6]), "sum to 1"),
        (lambda: Law([0, 1, 2], [0.5, 0.5]), "one weight for each atom"),
    ],
)
def test_an_empty_or_malformed_set_names_its_cause(build, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        build()


def test_unbounded_boxes_and_arrays_of_simplices():
    def statement(point):
        x, rows = point
        return ntk.Inequality(
            jnp.sum(rows * jnp.eye(3)[:2]) - jnp.sum((x - np.array([-30, 7, 0.5])) ** 2), 9.0
        )

    over = Box([-INF, 0, 0], [INF, INF, 1]), Simplex(3, shape=2)
    x, rows = ntk.for_all(statement, over, key=jax.random.key(0), steps=600).witness
    np.testing.assert_allclose(x, [-30, 7, 0.5], atol=0.05)
    np.testing.assert_allclose(rows, np.eye(3)[:2], atol=0.05)
