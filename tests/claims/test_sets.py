"""Every point of a set's region lands in the set, and a bad set says what is wrong with it."""

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ntk_consistency as ntk
from ntk_consistency import sets
from tests import plain, trees
from tests.models import zoo

pytestmark = pytest.mark.usefixtures("x64")

CENTER = 1e3 * np.random.default_rng(0).normal(size=(4, 3))
LOW, HIGH = np.array([0.1, -3.0, 0.7]), np.array([0.3, 1e-9, 0.7])
MEMBERS = {
    "box": (sets.Box(LOW, HIGH, shape=(2, 3)), lambda x: np.all((x >= LOW) & (x <= HIGH))),
    "ball": (sets.Ball(1e-6, center=CENTER), lambda x: np.linalg.norm(x - CENTER) <= 1e-6),
    "rows": (
        sets.Ball(0.3, center=CENTER, norm="rows"),
        lambda x: np.all(np.linalg.norm(x - CENTER, axis=1) <= 0.3),
    ),
    "sphere": (sets.UnitSphere((2, 3)), lambda x: abs(np.linalg.norm(x) - 1) < 1e-15),
    "simplex": (sets.Simplex(5), lambda p: p.min() >= 0 and abs(p.sum() - 1) < 1e-14),
    "psd": (
        sets.PSD(3, high=2.0),
        lambda a: np.array_equal(a, a.T) and np.all(abs(np.linalg.eigvalsh(a) - 1) <= 1),
    ),
    "choice": (sets.Choice([5, -1, 2], shape=7), lambda x: set(x.tolist()) <= {5, -1, 2}),
}


@pytest.mark.parametrize("name", MEMBERS)
def test_any_vector_is_projected_into_the_set(name):
    members, contains = MEMBERS[name]
    region = members._region()
    place = jax.jit(lambda vector: members._point(region.project(region.project(vector))))

    @given(st.integers(0, 2**32), st.sampled_from([0.0, 1e-3, 1.0, 30.0]))
    def check(seed, scale):
        vector = scale * np.random.default_rng(seed).normal(size=region.size)
        assert contains(np.asarray(place(vector)))

    check()


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: sets.Simplex(3)._point(np.ones(4)),
        lambda: sets.as_set((sets.Box(0, 1), sets.Box(0, 1)))._region().project(np.ones(3)),
        lambda: sets.UnitSphere(3)._region().project(np.ones((3, 2))),
    ],
)
def test_coordinates_of_another_size_are_caught(misuse):
    with pytest.raises(AssertionError, match="Chex"):
        misuse()


def test_a_stack_of_balls_is_not_searched_as_one():
    balls = jax.vmap(lambda radius: sets.Ball(radius, shape=2))(jnp.array([1.0, 2.0]))
    with pytest.raises(ValueError, match=r"stack.*jax\.vmap"):
        ntk.for_all(lambda x: ntk.Inequality(x.sum(), 1.0), balls, key=jax.random.key(0))


def test_the_arguments_of_a_set_may_be_given_in_order():
    assert sets.Box(0, 1, (2,)).shape == sets.Choice([0, 1], (2,)).shape == (2,)
    assert sets.Ball(1.0, None, (2, 3), "rows").center.shape == (2, 3)
    assert sets.PSD(2, 0.5, 3.0).high == 3


def test_a_box_includes_its_ends():
    box = sets.Box(LOW, HIGH)
    assert np.array_equal(box._point(-np.ones(3)), LOW)
    assert np.array_equal(box._point(np.ones(3)), HIGH)


def test_a_ball_around_a_model_moves_all_its_floats_together():
    model = eqx.nn.MLP(2, 1, 3, 1, key=jax.random.key(0))
    ball = sets.Ball(0.5, center=model)
    moved = ball._point(ball._region().project(jnp.ones(13)))
    before, after = (eqx.filter(each, eqx.is_array) for each in (model, moved))
    chex.assert_trees_all_close(after, jax.tree.map(lambda leaf: leaf + 0.5 / 13**0.5, before))
    assert moved.activation is model.activation


class Lipschitz(ntk.Claim):
    """At ρ = 1 and a unit x, moving W by 0.5 moves the output by at most `most`."""

    most: float
    default_draws = 4

    def draw(self, key, bound):
        net, x = ntk.init_network(key, m=4, d=2), jnp.array([0.6, 0.8])

        def is_close(other):
            return ntk.Inequality(jnp.abs(other(x) - net(x)), self.most)

        return ntk.for_all(is_close, sets.Ball(0.5, center=net), key=jax.random.key(0))


@pytest.mark.parametrize(("most", "verdict"), [(0.5, "holds"), (0.3, "refuted")])
def test_a_network_is_lipschitz_on_a_ball_around_it(most, verdict):
    assert ntk.verify(Lipschitz(most), method="draws").verdict == verdict


@pytest.mark.parametrize(
    ("build", "most"),
    [
        (lambda net: zoo.Tanh(signs=net.signs, init_weights=30 * net.init_weights), 0.5),
        (
            lambda net: jax.tree_util.Partial(lambda nets, x: nets[0](x) - nets[1](x), [net] * 2),
            0.71,
        ),
    ],
)
def test_a_model_made_of_networks_is_lipschitz_on_a_ball_around_it(build, most):
    model, x = build(plain.network(7, 3, seed=4, rho=1.0)), jnp.array([0.0, 0.6, -0.8])
    worst = ntk.for_all(
        lambda other: ntk.Inequality(jnp.abs(other(x) - model(x)), most),
        sets.Ball(0.5, center=model),
        key=jax.random.key(0),
    )
    assert 0 < worst.lhs <= most


def test_the_worst_network_in_a_ball_moves_along_the_features():
    net, x = plain.network(6, 3, moved=0.1, frozen=True), np.array([0.6, 0.0, 0.8])
    worst = ntk.for_all(
        lambda other: ntk.Inequality(other(x) - net(x), 1.0),
        sets.Ball(0.5, center=net),
        key=jax.random.key(0),
    )
    assert worst.lhs == pytest.approx(0.5 * np.linalg.norm(plain.features(net, x)), rel=1e-5)
    chex.assert_trees_all_equal(worst.witness.with_displacement(net.displacement), net)


class Normalised(zoo.Tanh):
    """A subclass that adds parameters, statistics and another network."""

    added: tuple

    def __init__(self, added):
        super().__init__(signs=[1, -1], init_weights=np.ones((2, 3)))
        self.added = added

    def __call__(self, x):
        return super().__call__(x) + self.added[-1](x)


def statistics():
    return eqx.nn.make_with_state(eqx.nn.BatchNorm)(3, "batch", mode="ema", inference=True)


def ensemble():
    nets = {"a": plain.network(2, 3), "b": [plain.network(4, 3, seed=1)]}
    return zoo.Function(nets, lambda nets, x: nets["a"](x) * nets["b"][0](x))


def linearization():
    return ntk.train(zoo.mlp(3, 2, 1), np.eye(3), [1, 1, 1], step_size=1, steps=1, frozen=True).last


@pytest.mark.parametrize(
    ("build", "size"),
    [
        (ensemble, 6 + 12),
        (linearization, 6 + 2 + 2 + 1),
        (lambda: zoo.Function(statistics(), lambda parts, x: parts[0](x, parts[1])[0][0]), 3 + 3),
        (lambda: Normalised((*statistics(), plain.network(5, 3))), 6 + 3 + 3 + 15),
    ],
)
def test_a_ball_moves_just_what_train_would_train(build, size):
    def everywhere(step_size):
        return optax.stateless_with_tree_map(lambda slope, _: jnp.full_like(slope, step_size))

    model = build()
    ball = sets.Ball(0.5 * size**0.5, center=model)
    assert ball._region().size == size
    moved = ball._point(jnp.full(size, size**-0.5))
    trained = ntk.train(model, np.eye(3), [1, 1, 1], steps=1, step_size=0.5, optimizer=everywhere)
    trees.assert_close(moved, trained.last)


@pytest.mark.parametrize(
    ("center", "shape", "expected"),
    [([1, 2], None, [1, 2]), (3, 2, [3, 3]), (None, 2, [0, 0]), (np.arange(2), (2,), [0, 1])],
)
def test_a_centre_may_be_written_in_several_ways(center, shape, expected):
    point = sets.Ball(1.0, center=center, shape=shape)._point(jnp.array([0.5, 0.0]))
    np.testing.assert_allclose(point, np.add(expected, [0.5, 0]))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: sets.Box(1, 0), "empty"),
        (lambda: sets.Box([0, 2], [1, 1]), "empty"),
        (lambda: sets.Box(np.nan, 1), "low holds NaN"),
        (lambda: sets.Box(0, 1j), "real"),
        (lambda: sets.Box(np.zeros(2), np.ones(3)), "do not fit each other"),
        (lambda: sets.Box(np.zeros((2, 3)), 1, shape=3), "do not fit shape"),
        (lambda: sets.Box(0, 1, shape=0), "at least 1"),
        (lambda: sets.Ball(-1, shape=2), "radius"),
        (lambda: sets.Ball(np.nan, shape=2), "radius"),
        (lambda: sets.Ball(1), "center or a shape"),
        (lambda: sets.Ball(1, center=np.zeros(3), shape=4), r"shape \(3,\), but shape=\(4,\)"),
        (lambda: sets.Ball(1, center={"w": np.array([np.nan])}), "center holds NaN"),
        (lambda: sets.Ball(1, center={"name": "w"}), "no floating-point array"),
        (lambda: sets.Ball(1, center=statistics()[1]), "no floating-point array"),
        (lambda: sets.Ball(1, shape=2, norm="l1"), "'l2' or 'rows'"),
        (lambda: sets.UnitSphere(0), "at least 1"),
        (lambda: sets.Simplex(0), "at least 1"),
        (lambda: sets.PSD(2, low=2.0), "empty"),
        (lambda: sets.PSD(2, high=np.nan), "high"),
        (lambda: sets.Choice([]), "empty"),
        (lambda: sets.Choice(["a"]), "real"),
        (lambda: sets.Choice(np.eye(2)), "list of numbers"),
    ],
)
def test_a_bad_set_names_the_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
