import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ntk_consistency as ntk
from corpus.by_hand import flat
from ntk_consistency.suprema import linearization_error
from tests import trees
from tests.models import zoo

pytestmark = pytest.mark.usefixtures("x64")


@pytest.mark.slow
def test_two_linear_layers_have_a_closed_form():
    """The error is Δaᵀ ΔW x, which is at most ‖Δa‖‖ΔW‖‖x‖ ≤ radius²/2."""
    model = zoo.Function(zoo.arrays((4,), (4, 3)), lambda w, x: w[0] @ (w[1] @ x))
    found = linearization_error(model, radius=2.0)
    assert 0.99 * 2 < found.lower <= 2
    assert found.upper == np.inf
    assert np.linalg.norm(flat(found.net) - flat(model)) <= 2
    assert np.linalg.norm(found.x) <= 1
    error = found.net(found.x) - ntk.linearized(found.net, found.x, at=found.at[0])
    assert_allclose(abs(error), found.lower, rtol=1e-12)


def test_a_subclass_is_searched_around_w0_with_its_own_activation():
    net = zoo.Tanh(signs=[1], init_weights=[[0.0]], rho=1.0, displacement=[[5.0]])
    found = linearization_error(net, radius=2.0, x=[0.5])
    assert_allclose(found.lower, 1 - np.tanh(1), rtol=1e-6)
    trees.assert_equal(found.net.with_displacement(net.displacement), net)


def test_inputs_whose_shape_cannot_be_told_are_asked_for():
    for model in (zoo.convolutional(), zoo.Function(jnp.ones(3), lambda w, x: w.sum() * x.sum())):
        with pytest.raises(ValueError, match=r"x=ntk.sets.Ball\(1.0, shape=d\)"):
            linearization_error(model, radius=1.0)
    with pytest.raises(ValueError, match="radius"):
        linearization_error(zoo.mlp(), radius=-1.0)
    with pytest.raises(ValueError, match=r"one example of shape \(5,\)"):
        linearization_error(zoo.mlp(), radius=1.0, x=ntk.sets.Box(0, 1, shape=5))
