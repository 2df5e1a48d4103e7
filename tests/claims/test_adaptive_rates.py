"""Claims about classes of functions that are not linear, and so are searched."""

import dataclasses
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ntk_consistency as ntk
from corpus import rates
from corpus.rates import SMOOTH, Adaptive, Descent, square
from ntk_consistency.sets import Functions, Vectors

PLANE = Functions(2, convex=True, smooth=1.0)


class Clipped(Adaptive):
    steps: int = 2

    def last(self, gradient):
        x = self.start
        for _ in range(self.steps):
            x -= (g := gradient(x)) * jnp.minimum(1, 0.1 / jnp.linalg.norm(g))
        return x


class Polyak(Adaptive):
    """The distance to a minimizer does not grow by more than c."""

    steps: int = 2

    def draw(self, key, bound):
        f, x = self.f, self.start
        for _ in range(self.steps):
            g = jax.grad(f)(x)
            x -= (f(x) - f(f.minimizer)) / jnp.maximum(square(g), 1e-300) * g
        return ntk.Inequality(square(x - f.minimizer), self.c * square(self.start - f.minimizer))


@pytest.mark.slow
@pytest.mark.parametrize(
    "claim",
    [
        rates.AdaGradNorm(c=0.95 * 0.04088),
        rates.Adam(c=0.95 * 0.15133),
        Clipped(c=0.95 * 0.32),  # as for x²/2, from 1 to 0.8
        Polyak(c=0.9),
    ],
    ids=lambda claim: type(claim).__name__,
)
def test_an_adaptive_method_is_refuted_by_a_function_of_the_class(claim):
    result = ntk.verify(claim)
    assert result.verdict == "refuted"
    points = result.evidence.iterates["f"]
    assert rates.breaches(result.claim.f, SMOOTH, points, np.random.default_rng(0)) == []


def test_a_true_rate_of_an_adaptive_method_holds_and_is_not_proved():
    result = ntk.verify(Polyak(c=1.0))
    assert (result.verdict, result.proved) == ("holds", False)
    assert "searched in dimension 4" in str(result)


class OfVectors(ntk.Claim):
    sides: Callable
    x: jax.Array = ntk.every(Vectors())

    def draw(self, key, bound):
        return ntk.Inequality(*self.sides(self.x))


@pytest.mark.parametrize(
    ("sides", "verdict"),
    [
        (lambda x: (jnp.mean(x**2), square(x) / 2), "refuted"),  # only on a line
        (lambda x: (square(x), 20 * square(x) / len(x)), "refuted"),
        (lambda x: (abs(x).sum(), 100 * jnp.linalg.norm(x)), "inconclusive"),  # beyond 10⁴
        (lambda x: (abs(x).sum(), jnp.sqrt(x.size) * jnp.linalg.norm(x)), "holds"),
        (lambda x: (x @ x[::-1], x @ x), "holds"),
    ],
)
def test_what_depends_on_the_dimension_is_never_proved(sides, verdict):
    result = ntk.verify(OfVectors(sides))
    assert (result.verdict, result.proved) == (verdict, False)


class Stochastic(Descent):
    """One step with noise of variance 1 ends within c of the minimum, in the mean."""

    f: Callable = ntk.every(Functions(1, convex=True, smooth=1.0))

    def bound(self):
        return ntk.Bound(None, in_expectation=True)

    def draw(self, key, bound):
        f, x = self.f, self.start
        after = x - jax.grad(f)(x) + jax.random.rademacher(key, x.shape, float)
        return ntk.Inequality(f(after) - f(x), self.c)


@pytest.mark.slow
def test_stochastic_descent_is_searched():
    assert ntk.verify(Stochastic(c=0.45)).verdict == "refuted"
    assert ntk.verify(Stochastic(c=0.6)).verdict == "holds"


class Concentration(ntk.Claim):
    """A 1-Lipschitz f of two Gaussian vectors differs by over t with probability at most 0.1."""

    t: float
    f: Callable = ntk.every(Functions(lipschitz=1.0))

    def bound(self):
        return ntk.Bound(self.t, failure_probability=0.1)

    def draw(self, key, bound):
        x, y = jax.random.normal(key, (2, 5))
        return ntk.Inequality(self.f(x) - self.f(y), bound)


@pytest.mark.slow
def test_a_lipschitz_function_of_a_gaussian_is_searched_in_its_dimension():
    linear = math.sqrt(2) * 1.2816
    result = ntk.verify(Concentration(0.9 * linear))
    assert result.verdict == "refuted"
    points, rng = result.evidence.iterates["f"], np.random.default_rng(0)
    assert rates.breaches(result.claim.f, Functions(lipschitz=1.0), points, rng) == []
    assert ntk.verify(Concentration(2 * math.sqrt(math.log(10)))).verdict == "holds"


@pytest.mark.slow
def test_a_local_minimum_is_found_among_smooth_lipschitz_functions():
    class Global(Descent):
        def draw(self, key, bound):
            f, x = self.f, self.start
            reach = jnp.linalg.norm(jax.grad(f)(x)) * jnp.linalg.norm(x - f.minimizer)
            return ntk.Inequality(f(x) - f(f.minimizer), self.c * reach)

    claim = Global(c=2.0, f=ntk.every(Functions(1, smooth=1.0, lipschitz=1.0)))
    assert ntk.verify(claim).verdict == "refuted"


@pytest.mark.slow
def test_a_method_that_is_too_long_to_estimate_is_searched():
    result = ntk.verify(dataclasses.replace(Descent(), steps=80, c=0.5 / 322))
    assert result.verdict == "refuted"


@pytest.mark.slow
def test_for_all_searches_a_class_of_a_stated_dimension():
    class Rise(ntk.Claim):
        default_draws = 4

        def draw(self, key, bound):
            x = jax.random.normal(key, (2,))

            def rise(f):
                return ntk.Inequality(f(x - 2.5 * jax.grad(f)(x)), f(x))

            return ntk.for_all(rise, PLANE, key=key)

    assert ntk.verify(Rise(), method="draws").verdict == "refuted"
