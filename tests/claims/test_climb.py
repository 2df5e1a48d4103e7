"""The parts of the climber: its score, its moves, and slopes through gates."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from ntk_consistency._claims._climb import Ascent, Mutation, Noise, Polish, Reading
from ntk_consistency._claims._climb._terrain import _score
from ntk_consistency._interpreter import Softness, smoothed, within_trips
from ntk_consistency.sets import Cube

pytestmark = pytest.mark.usefixtures("x64")

SIDES = st.sampled_from(
    [0.0, *(s * x for s in (1, -1) for x in (1e-90, 0.3, 1.0, 1 + 1e-13, 1e200))]
)


def test_the_score_has_the_sign_of_the_violation_and_rises_towards_it():
    score = jax.jit(jax.value_and_grad(_score, argnums=(0, 1)))

    @given(SIDES, SIDES, SIDES)
    def check(lhs, other, rhs):
        value, (by_lhs, by_rhs) = score(lhs, rhs)
        assert (value > 0) == (lhs > rhs)
        assert by_lhs > 0 > by_rhs
        assert (value >= score(other, rhs)[0]) or lhs < other

    check()


def climbed(move, function, gradient, points, steps):
    rng, state = np.random.default_rng(0), move.init(points)
    moved = jax.jit(move.step)
    for step in range(steps):
        heights, slopes = (
            np.array(list(map(f, np.asarray(state.probes)))) for f in (function, gradient)
        )
        reading = Reading(*[None] * len(Reading._fields))._replace(height=heights, slope=slopes)
        noise = Noise(rng.normal(size=(2, *points.shape)), rng.random((4, len(points), 1)))
        state = moved(state, reading, step / steps, noise)
    return np.asarray(state.points)


STARTS = np.random.default_rng(1).uniform(-1, 1, (4, 3))


def test_polish_follows_a_curved_valley_to_the_last_digits():
    valley = (lambda x: -optimize.rosen(x)), (lambda x: -optimize.rosen_der(x))
    points = climbed(Polish(Cube(3, 2.0), history=8), *valley, STARTS, 120)
    np.testing.assert_allclose(points, 1, atol=1e-8)


@pytest.mark.parametrize(
    "move", [Ascent(Cube(3), rate=0.3), Polish(Cube(3), history=2), Mutation(Cube(3))]
)
def test_each_move_finds_a_peak_that_is_partly_outside_at_any_scale(move):
    peak, scale = np.array([0.3, 5.0, -0.6]), 1e-60
    bowl = (lambda x: -scale * np.sum((x - peak) ** 2)), (lambda x: 2 * scale * (peak - x))
    np.testing.assert_allclose(climbed(move, *bowl, STARTS, 400) - [0.3, 1, -0.6], 0, atol=5e-3)


def counted_in_a_loop(x):
    return jax.lax.scan(lambda count, entry: (count + (entry > 0), None), 0, x)[0]


RISING = {
    "count": lambda x: jnp.sum(x > 0),
    "where": lambda x: jnp.where(x < 0, 1.0, 3.0).sum(),
    "sign": lambda x: jnp.sign(x).sum(),
    "floor": lambda x: jnp.floor(x).sum() + x.astype(int).sum(),
    "logic": lambda x: jnp.sum(~(x < 0) & (x > -5) | (x > 7)),
    "squared": lambda x: jnp.sum((x > 2).astype(float) ** 2),
    "unequal signs": lambda x: jnp.sum(jnp.sign(x - 2) != -1),
    "slope of relu": lambda x: jax.vmap(jax.grad(jax.nn.relu))(x).sum(),
    "integer product": lambda x: (x > 0).astype(int) @ jnp.array([1, 2, 3]),
    "scan": counted_in_a_loop,
    "cond": lambda x: jax.lax.cond(x[0] < 9, lambda: jnp.sum(x > 0), lambda: 0),
    "beside a while": lambda x: x.sum() + jax.lax.while_loop(lambda y: y < 3, jnp.exp, x[0]),
}
X = np.array([-0.7, 0.2, 1.4])


@pytest.mark.parametrize("name", RISING)
def test_gates_get_a_slope_and_keep_their_value(name):
    closed = jax.make_jaxpr(RISING[name])(X)
    jaxpr = closed.jaxpr.replace(constvars=[], invars=closed.jaxpr.invars + closed.jaxpr.constvars)

    @jax.jit
    @lambda function: jax.grad(function, has_aux=True)
    def slope_and_value(x, width):
        (twin,) = smoothed(jaxpr, x, closed.consts, Softness(width))
        return twin.soft, (twin.exact, RISING[name](jax.lax.stop_gradient(x)))

    slope, (value, expected) = slope_and_value(X, 0.3)
    assert value == expected
    assert np.all(slope > 0)
    assert np.all(slope_and_value(X, 0.0)[0] == (name == "beside a while"))


def test_a_loop_is_exact_within_its_limit_and_flagged_beyond():
    def trips(xs):
        def doublings(x):
            return jax.lax.while_loop(lambda n: 2.0**n < x, lambda n: n + 1, 0)

        return jax.lax.map(jax.vmap(doublings), xs)

    xs = np.array([[3.0, 100.0], [1.0, 9.0]])
    limited = jax.jit(lambda limit: within_trips(jax.make_jaxpr(trips)(xs), [xs], limit))
    (counts,), was_cut = limited(8)
    assert counts.tolist() == [[2, 7], [0, 4]]
    assert not was_cut
    assert limited(6)[1]
