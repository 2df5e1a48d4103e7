import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ntk_consistency as ntk
from tests import plain

pytestmark = pytest.mark.usefixtures("x64")


@pytest.mark.parametrize(("m", "d", "frozen"), [(1, 1, False), (37, 2, True), (2111, 6, False)])
def test_features_and_their_kernel_are_the_formula(m, d, frozen):
    net = plain.network(m, d, moved=0.5, frozen=frozen)
    x = np.vstack([plain.sample(6, d)[0], np.zeros(d)])
    gates = plain.gates(x, np.asarray(net.init_weights) if frozen else plain.weights_of(net))
    expected = 0.7 / np.sqrt(m) * (gates * np.asarray(net.signs))[..., None] * x[:, None]
    gram = np.einsum("imd,jmd->ij", expected, expected)
    assert_allclose(ntk.features(net, x), expected, atol=1e-14)
    assert_allclose(ntk.empirical_kernel(net, x, x[:3]), gram[:, :3], atol=1e-13)


def test_linearized_takes_its_gates_from_another_iterate():
    net, (x, _) = plain.network(37, 5, moved=1.0), plain.sample(7, 5)
    other, start = net.with_displacement(-net.displacement), np.asarray(net.init_weights)
    assert_allclose(ntk.linearized(net, x), plain.forward(net, x, gate_weights=start), atol=1e-13)
    expected = plain.forward(net, x, gate_weights=plain.weights_of(other))
    assert_allclose(ntk.linearized(net, x, at=other), expected, atol=1e-13)
    with pytest.raises(ValueError, match="same network"):
        ntk.linearized(net, x, at=plain.network(3, 5))


def test_the_empirical_kernel_tends_to_the_limit():
    net, (x, _) = plain.network(40_000, 3, rho=1.0), plain.sample(5, 3)
    assert_allclose(ntk.empirical_kernel(net, x), plain.limit_kernel(x, x), atol=0.01)


@pytest.mark.parametrize("d", [2, 300])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 5e-6), (np.float64, 1e-11)])
def test_limit_kernel_at_its_delicate_points(dtype, tolerance, d):
    angles = np.array([0, np.pi / 3, np.pi / 2, np.pi, 1e-4, 1e-9, 0])
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(d, 2)))[0].T
    x = np.vstack([plain.circle(angles) @ rotation, np.zeros(d)]).astype(dtype)
    kernel = ntk.limit_kernel(x)
    expected = [1 / 2, 1 / 6, 0, 0, 0.4999840820058, 0.5 - 1e-9 / 2 / np.pi, 1 / 2, 0]
    assert kernel.dtype == dtype
    assert_allclose(kernel[0], expected, atol=tolerance)
    assert_allclose(np.diag(kernel), np.sum(x**2, axis=1) / 2, rtol=8 * np.finfo(dtype).eps)
    assert not np.any(kernel[-1])

    net = plain.network(5, d, dtype=dtype)
    total = jax.jit(
        jax.grad(lambda x: ntk.limit_kernel(x, x).sum() + ntk.empirical_kernel(net, x).sum())
    )
    assert np.abs(total(x)).max() < 100


def test_limit_kernel_in_tiles_and_its_derivative():
    x, z = plain.sample(1201, 5)[0], plain.sample(307, 5, seed=2)[0]
    assert_allclose(ntk.limit_kernel(x, z), plain.limit_kernel(x, z), atol=1e-13)
    x, z, h = x[:3], z[:4], 1e-6 * plain.sample(3, 5, seed=3)[0]
    slope = jax.jit(
        lambda x: jax.jvp(lambda x: jax.vmap(ntk.limit_kernel, (0, None))(x, z), (x,), (h,))[1]
    )
    difference = (plain.limit_kernel(x + h, z) - plain.limit_kernel(x - h, z)) / 2
    assert_allclose(slope(x), difference, atol=1e-14)


def test_what_cannot_fit_is_refused_with_its_size():
    many = jax.ShapeDtypeStruct((10**7, 2), jnp.float64)
    net = plain.network(10**5, 2)
    for function in (
        ntk.limit_kernel,
        lambda x: ntk.empirical_kernel(net, x),
        lambda x: ntk.features(net, x),
    ):
        with pytest.raises(ValueError, match=r"needs .* GiB"):
            jax.eval_shape(function, many)
