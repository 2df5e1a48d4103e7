"""Every engine gives the plain formula's numbers, ties included."""

import itertools

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

import ntk_consistency as ntk
from ntk_consistency._engines import (
    Engine,
    KernelProduct,
    Sample,
    Units,
    _choice,
    forced,
    limit_outputs,
)
from ntk_consistency._train import _public
from tests import plain

pytestmark = pytest.mark.usefixtures("x64")
N, M = 37, 41  # primes above every block size of the engines for the plane


@st.composite
def tied_rows(draw, count):
    """Rows from a grid around the circle or a small lattice: repeated, opposite, and zero."""
    if draw(st.booleans()):
        rows = draw(arrays(int, (count, 2), elements=st.integers(-2, 2), fill=st.nothing())) / 3
    else:
        rows = plain.circle(
            draw(arrays(int, count, elements=st.integers(0, 23), fill=st.nothing())) * np.pi / 12
        )
    lengths = st.sampled_from([1.0, 1.0, -1.0, 0.3, 0.7, 0.0])
    return rows * draw(arrays(float, (count, 1), elements=lengths, fill=st.nothing()))


def assert_matches_plain(engine, net, x, y, *, steps, frozen):
    with forced(engine):
        run = ntk.train(net, x, y, steps=steps, frozen=frozen)
    risks, path = plain.descend(net, x, y, steps, frozen=frozen)
    assert_allclose(run.risks, risks, rtol=0, atol=1e-11)
    assert_allclose(run.last.displacement, path[-1], rtol=0, atol=1e-11)
    assert_allclose(run.distances, np.linalg.norm(path, axis=(1, 2)), rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    ("engine", "frozen"),
    [
        *itertools.product(("tiled", "packed", "unrolled", "sweep"), (False, True)),
        ("dual", True),
        ("features", True),
    ],
)
@settings(max_examples=30)
@given(x=tied_rows(N), weights=tied_rows(M), seed=st.integers(0, 99))
def test_ties_in_the_plane(engine, frozen, x, weights, seed):
    rng = np.random.default_rng(seed)
    net = ntk.Network(signs=rng.choice([-1, 1], M), init_weights=weights, rho=0.7)
    y = rng.choice([-1.0, 1.0], N)
    if frozen:
        assert_matches_plain(engine, net, x, y, steps=3, frozen=True)
        return
    # A moved weight that is within rounding of a tie has no one right gate, so take one step.
    with forced(engine):
        run = ntk.train(net, x, y, steps=1)
    risks, path = plain.descend(net, x, y, 1)
    assert_allclose(run.risks, risks, rtol=0, atol=1e-11)
    assert_allclose(run.last.displacement, path[-1], rtol=0, atol=1e-11)


@pytest.mark.parametrize(
    ("engine", "n", "m", "d"),
    [
        ("sweep", 1, 1, 1),
        ("sweep", 1061, 67, 2),
        ("unrolled", 19, 17, 4),
        ("tiled", 5, 4099, 131),
        ("tiled", 601, 4099, 61),  # two tiles, whose activations are folded
        ("tiled", 4099, 251, 7),  # one that is folded, with the units in columns
        ("packed", 301, 8209, 5),  # several tiles each way
        ("packed", 97, 7, 787),
        ("dual", 11, 7, 5),
        ("features", 301, 2053, 5),  # folded behind frozen gates
    ],
)
def test_sizes_that_no_tile_divides(engine, n, m, d):
    net, (x, y) = plain.network(m, d, moved=0.1), plain.sample(n, d)
    assert_matches_plain(engine, net, x, y, steps=4, frozen=engine in ("dual", "features"))


@pytest.mark.parametrize(
    ("n", "m", "d", "frozen"),
    [
        (2053, 2053, 7, False),  # weights in columns, in two tiles
        (1061, 4099, 131, True),  # in rows, with the examples first in the activations
        (4099, 1061, 37, False),  # in rows, with the units first
    ],
)
def test_each_layout_of_float32(n, m, d, frozen):
    # On a lattice every preactivation is exact, so no gate depends on the rounding.
    rng = np.random.default_rng(0)
    x, y = rng.integers(-2, 3, (n, d)) / 32, rng.choice([-1.0, 1.0], n)
    signs, weights = rng.choice([-1, 1], m), rng.integers(-4, 5, (m, d)) / 2
    narrow, wide = (
        ntk.Network(signs=signs, init_weights=weights.astype(dtype), rho=1.0)
        for dtype in (np.float32, np.float64)
    )
    with forced("tiled"):
        run = ntk.train(narrow, x.astype(np.float32), y, steps=1, frozen=frozen)
    risks, path = plain.descend(wide, x, y, 1, frozen=frozen)
    assert run.risks.dtype == np.float32
    assert_allclose(run.risks, risks, rtol=1e-5)
    assert_allclose(run.last.displacement, path[-1], rtol=0, atol=1e-5 * abs(path[-1]).max())


@pytest.mark.parametrize(("engine", "d"), [("packed", 5), ("unrolled", 3)])
def test_gates_kept_as_bits_survive_vmap_and_grad(engine, d):
    net, (x, y) = plain.network(M, d), plain.sample(N, d)

    def risk(step_size):
        with forced(engine):
            return ntk.train(net, x, y, steps=2, step_size=step_size).risks[-1]

    def plain_risk(step_size):
        return plain.descend(net, x, y, 2, step_size=step_size)[0][-1]

    sizes, shift = np.array([0.5, 2.0]), 1e-6
    values, slopes = jax.vmap(jax.value_and_grad(risk))(sizes)
    assert_allclose(values, [plain_risk(size) for size in sizes], rtol=0, atol=1e-12)
    differences = [(plain_risk(s + shift) - plain_risk(s - shift)) / (2 * shift) for s in sizes]
    assert_allclose(slopes, differences, rtol=1e-6)


@pytest.mark.parametrize(("engine", "d"), [("packed", 5), ("unrolled", 3)])
def test_gates_kept_as_bits_in_float32(engine, d):
    net, (x, y) = plain.network(M, d), plain.sample(N, d)
    narrow = jax.tree.map(lambda leaf: leaf.astype(np.float32), net)
    with forced(engine):
        moved = ntk.train(narrow, x, y, steps=1).last.displacement
    assert moved.dtype == np.float32
    assert_allclose(moved, plain.descend(net, x, y, 1)[1][-1], rtol=0, atol=1e-6)


def test_the_sweep_settles_near_ties_in_float32():
    x, weights = plain.circle(np.arange(N) * np.pi / 12), plain.circle(np.arange(M) * np.pi / 12)
    x, weights = x.astype(np.float32), weights.astype(np.float32)
    net = ntk.Network(signs=np.ones(M), init_weights=weights, rho=1.0)
    with forced("sweep"):
        moved = ntk.train(net, x, np.ones(N), steps=1).last.displacement
    pulls = x / (1 + np.exp(plain.forward(net, x)))[:, None]
    assert_allclose(moved, 4 / N / np.sqrt(M) * plain.gates(x, weights).T @ pulls, atol=1e-6)


@pytest.mark.parametrize("engine", ["stored", "tiles", "planar"])
@given(x=tied_rows(N), seed=st.integers(0, 99))
def test_ties_in_the_limit(engine, x, seed):
    rng = np.random.default_rng(seed)
    y, weight = rng.choice([-1.0, 1.0], N), rng.random(N)
    with forced(engine):
        run = ntk.train_limit(x, y, steps=5, sample_weight=weight)
    risks, norms, coefficients = plain.descend_in_the_limit(x, y, 5, weight)
    assert_allclose(run.risks, risks, rtol=0, atol=1e-11)
    assert_allclose(run.distances, norms, rtol=0, atol=1e-10)
    z = np.vstack([x, -x, plain.sample(3600, 2)[0]])  # enough rows for the prefix sums
    assert_allclose(run.last(z), plain.limit_kernel(z, x) @ coefficients, rtol=0, atol=1e-11)


@pytest.mark.parametrize(("engine", "d"), [("stored", 5), ("tiles", 5), ("planar", 1)])
def test_the_limit_across_blocks(engine, d):
    x, y = plain.sample(1031, d)
    with forced(engine):
        run = ntk.train_limit(x, y, steps=3)
    assert_allclose(run.risks, plain.descend_in_the_limit(x, y, 3)[0], rtol=0, atol=1e-11)


@pytest.mark.parametrize(
    "results",
    [lambda y, w: (y, w[:, :1]), lambda y, w: (y[:1], w), lambda y, w: (y, w.T)],
    ids=["one unit", "one logit", "transposed"],
)
def test_an_engines_result_of_another_shape_is_caught(monkeypatch, results):
    class Faulty(Engine):
        def evaluate(self, units, axes, needs_gradient, slopes):
            return results(self.sample.y, units.weights)

    monkeypatch.setattr(_public, "choose_engine", lambda n, m, d: Faulty)
    with pytest.raises(AssertionError, match="assert_shape"):
        ntk.train(plain.network(5, 3), *plain.sample(7, 3))


class Column(KernelProduct):
    def __call__(self, vector):
        return vector[:, None]


def step(*, weights=(3, 5), gates=(3, 5), labels=7):
    sample = Sample(np.ones((7, 3)), np.ones(labels), np.ones(7))
    units = Units(np.ones(5), np.ones(weights), np.ones(gates))
    return _choice.Tiled(sample)(units, (), True, lambda logits, y, weight: weight)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: step(weights=(3, 1)),
        lambda: step(gates=(2, 5)),
        lambda: step(labels=6),
        lambda: Column().of_each(np.ones(4)),
        lambda: Column().of_each(np.ones((2, 4))),
        lambda: limit_outputs(np.ones((512, 2)), np.ones(512), np.ones((512, 1))),
        lambda: limit_outputs(np.ones((512, 2)), np.ones(1), np.ones((512, 2))),
    ],
)
def test_a_shape_that_would_broadcast_or_be_padded_is_caught(misuse):
    with pytest.raises(AssertionError, match="assert_shape"):
        misuse()


def test_a_stack_of_limit_iterates_names_the_cure():
    x, y = plain.sample(7, 3)
    stack = ntk.train_limit(x, y, steps=2, monitor=lambda iterate: iterate).monitored
    with pytest.raises(ValueError, match=r"stack.*jax\.vmap"):
        stack(x)


def test_the_choice_follows_shapes_and_device(monkeypatch):
    def chosen(n, m, d):
        return _choice.choose_engine(n, m, d).__name__

    assert [chosen(4096, 16384, d) for d in (1, 2, 4, 100)] == [
        "Sweep",
        "Sweep",
        "Unrolled",
        "Packed",
    ]
    assert chosen(4096, 16384, 784) == chosen(256, 16384, 16) == chosen(1000, 1100, 3) == "Tiled"
    assert (chosen(4096, 100, 784), chosen(4096, 16384, 16)) == ("Tiled", "Packed")
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert chosen(4096, 16384, 4) == chosen(4096, 16384, 16) == "Tiled"
