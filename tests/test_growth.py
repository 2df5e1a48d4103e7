"""`fit_constant` names a field in `grows` only where an interval supports it."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import pytest

import ntk_consistency as ntk


class Scaled(ntk.Claim):
    factor: Callable
    n: float = 1.0

    def draw(self, key, bound):
        return ntk.Inequality(jax.random.uniform(key) * self.factor(self.n), 1.0)


def fitted(factor, values):
    return ntk.fit_constant(Scaled(factor), over={"n": values}, progress=False)


@pytest.mark.parametrize(
    ("factor", "values"),
    [
        (lambda n: jnp.where(n > 10, 2, 1), [1.0, 4.0, 16.0]),
        (lambda n: 1 + 9 * jax.nn.sigmoid(n - 50), [3.0, 10.0, 30.0, 100.0]),
        (lambda n: jnp.clip(n / 8, 1, 3), [2.0, 7.0, 30.0, 90.0, 400.0]),
        (lambda n: jnp.where(n < 0.02, 5, 1), [0.01, 0.1, 1.0]),
    ],
)
def test_a_bounded_factor_does_not_grow(factor, values):
    fit = fitted(factor, values)
    assert fit.grows == ()
    assert "no constant will do" not in str(fit)


def test_a_power_on_the_same_three_values_grows():
    fit = fitted(jnp.sqrt, [1.0, 4.0, 16.0])
    assert fit.grows == ("n",)
    assert fit.exponents["n"].interval[0] > 0
