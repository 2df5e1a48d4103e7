import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ntk_consistency as ntk
from examples.covariance import Covariance
from ntk_consistency._claims._studies._estimates import (
    quantile_from_above,
    quantile_from_below,
    upper_quantile,
)

SIZES = [16, 64, 256, 1024]


def fitted(claim, **over):
    return ntk.fit_constant(claim, over=over, progress=False)


class Formula(ntk.Claim):
    """One computation, which needs the factor f(n, x)."""

    f: Callable
    n: int = 1
    x: float = 1.0
    is_cut: bool = False
    traced, default_draws = False, 1

    def bound(self):
        return ntk.Bound(1.0, hypotheses={"x ≤ n": not self.is_cut or self.x <= self.n})

    def draw(self, key, bound):
        return ntk.Inequality(self.f(self.n, self.x), bound)


class Gaussian(ntk.Claim):
    """|g|/√n ≤ C·n^(−power)·δ^(−delta_power), with probability 1 − δ or in expectation."""

    n: int = 1
    delta: float = 0.1
    power: float = 0.5
    delta_power: float = 0.0
    in_expectation: bool = False
    max_draws = 20_000

    def bound(self):
        value = self.n**-self.power * self.delta**-self.delta_power
        q = 0 if self.in_expectation else self.delta
        return ntk.Bound(value, failure_probability=q, in_expectation=self.in_expectation)

    def draw(self, key, bound):
        return ntk.Inequality(jnp.abs(jax.random.normal(key)) / np.sqrt([self.n]), bound)


@pytest.mark.parametrize(
    ("in_expectation", "constant"), [(False, stats.norm.isf(0.05)), (True, math.sqrt(2 / math.pi))]
)
def test_a_known_constant_is_found_and_a_wrong_power_named(in_expectation, constant):
    fit = fitted(Gaussian(in_expectation=in_expectation), n=SIZES[:3])
    assert fit.interval[0] < constant < fit.interval[1] < 1.1 * fit.interval[0]
    assert fit.interval[0] < fit.least == fit.needed.max() < fit.interval[1]
    assert fit.grows == ()
    wrong = fitted(Gaussian(power=0.75, in_expectation=in_expectation), n=SIZES[:3])
    assert wrong.grows == ("n",)
    assert wrong.exponents["n"].exponent == pytest.approx(0.25, abs=0.02)


@pytest.mark.slow
def test_splitting_gives_the_factor_where_draws_refute_but_do_not_reach():
    fit = fitted(Gaussian(), delta=[1e-7])
    assert fit.least == pytest.approx(stats.norm.isf(5e-8), rel=0.02)
    assert fit.interval[0] < stats.norm.isf(5e-8) < fit.interval[1]


def test_delta_counts_towards_0_and_not_towards_1():
    deltas = [0.2, 0.02, 0.002]
    assert fitted(Gaussian(delta_power=0.5), delta=deltas).grows == ()
    assert fitted(Gaussian(delta_power=-0.25), delta=deltas).grows == ("delta",)


def test_a_ratio_of_means_is_taken_in_each_entry_and_knows_their_correlation():
    class Paired(ntk.Claim):
        scale: float = 1.0

        def bound(self):
            return ntk.Bound(None, in_expectation=True)

        def draw(self, key, bound):
            u = jax.random.uniform(key, (2, 3))
            return ntk.Inequality(self.scale * (u[0] + u[1] * jnp.array([0.1, 0.2, 0])), u[0])

    fit = ntk.fit_constant(Paired(), over={"scale": [3.0]}, draws=4000, progress=False)
    assert fit.interval[0] < 3.6 < fit.interval[1]
    error = fit.sweep.results[0].evidence.means.ratio_error[1]
    assert error == pytest.approx(0.6 * math.sqrt(2 / 12 / 4000) / 0.5, rel=0.1)


def test_a_worst_case_has_no_upper_limit():
    class Norms(ntk.Claim):
        def draw(self, key, bound):
            x = jax.random.normal(key, (2,))
            return ntk.Inequality(jnp.abs(x).sum(), self.scale * jnp.linalg.norm(x))

        scale: float = 1.0

    fit = fitted(Norms(), scale=[1.0])
    assert fit.least == pytest.approx(math.sqrt(2), rel=1e-4)
    assert fit.interval[0] <= math.sqrt(2) < fit.interval[1] == math.inf


@pytest.mark.parametrize(
    "levelling",
    [
        lambda n: 1,
        lambda n: 1 / (1 + 10 / math.sqrt(n)),
        lambda n: n / (n + 30),
        lambda n: 1 + 3 / math.sqrt(n),
        lambda n: 1 - 1 / math.log(2 * n),
    ],
)
def test_lower_order_terms_level_off_and_do_not_hide_a_power(levelling):
    assert fitted(Formula(lambda n, x: levelling(n)), n=SIZES).grows == ()
    assert fitted(Formula(lambda n, x: levelling(n) * n**0.25), n=SIZES).grows == ("n",)


@given(power=st.floats(-2, 2).filter(lambda power: abs(abs(power) - 1 / 8) > 0.01))
def test_an_int_grows_upwards_and_a_float_either_way(power):
    fit = fitted(Formula(lambda n, x: (n * x) ** power), n=[1, 4, 16], x=[0.1, 1, 10])
    assert fit.grows == (("n", "x") if power > 1 / 8 else ("x",) if power < -1 / 8 else ())
    assert fit.exponents["x"].exponent == pytest.approx(power, abs=1e-9)


def test_growth_that_is_no_power_gets_a_note():
    slow = fitted(Formula(lambda n, x: math.sqrt(math.log(n))), n=SIZES)
    late = fitted(Formula(lambda n, x: n**0.25 + 30 / n**0.5), n=SIZES)
    assert slow.grows == late.grows == ()
    assert "missing logarithm" in str(slow)
    assert "turns upwards" in str(late)


def test_a_jump_between_two_levels_is_not_growth():
    class Jump(ntk.Claim):
        n: float = 1.0

        def draw(self, key, bound):
            return ntk.Inequality(jax.random.uniform(key) * jnp.where(self.n > 10, 2, 1), 1.0)

    fit = fitted(Jump(), n=[1.0, 4.0, 16.0])
    assert fit.exponents["n"].interval == pytest.approx((0, math.log(2, 4)), abs=0.03)
    assert (fit.grows, fit.least) == ((), pytest.approx(2, rel=1e-3))
    assert "no constant will do" not in str(fit)


@pytest.mark.parametrize("count", [2, 3, 4, 7, 12])
@pytest.mark.parametrize("towards", [1, -1])
def test_a_bounded_factor_with_a_jump_anywhere_is_not_growth(count, towards):
    values = np.geomspace(1, 16, count)
    for edge in np.sqrt(values[1:] * values[:-1]):
        jump = Formula(lambda n, x, edge=edge: 1 + 2 * (towards * x > towards * edge))
        fit = fitted(jump, x=values.tolist())
        assert (fit.grows, fit.least) == ((), 3)
        assert "no constant will do" not in str(fit)


def test_noise_that_leaves_0_in_the_interval_is_not_growth():
    """At a high enough confidence, a true power is not shown either."""
    options = {"over": {"n": [1, 4, 16]}, "draws": 100, "progress": False}
    usual = ntk.fit_constant(Gaussian(power=0.75), **options)
    strict = ntk.fit_constant(Gaussian(power=0.75), confidence=1 - 1e-12, **options)
    assert usual.exponents["n"].interval[0] > 0 > strict.exponents["n"].interval[0]
    assert (usual.grows, strict.grows) == (("n",), ())
    assert "cannot tell" in str(strict)


def test_a_factor_that_falls_before_it_grows_is_named_with_the_interval_that_shows_it():
    fit = fitted(Formula(lambda n, x: max(n / 64, 64 / n)), n=[4**k for k in range(7)])
    assert fit.exponents["n"].interval[0] < 0
    assert fit.grows == ("n",)
    assert "like n^1.00 (interval [1.00, 1.00] for n from 256 to 4096)" in str(fit)


def test_a_hypothesis_that_ties_two_fields_blames_neither_wrongly():
    fit = fitted(Formula(lambda n, x: x**0.25, is_cut=True), n=SIZES, x=SIZES)
    assert fit.grows == ("x",)
    assert "Left out: 6 of the points" in str(fit)
    assert np.isnan(fit.needed).sum() == 6


def test_a_missing_dimension_in_the_covariance_bound_is_named():
    class RootOfD(Covariance):
        def bound(self):
            r = (math.sqrt(self.d) + math.log(1 / self.delta)) / self.n
            return ntk.Bound(math.sqrt(r) + r, failure_probability=self.delta)

    options = {"over": {"d": [2, 8, 32]}, "draws": 400, "progress": False}
    assert ntk.fit_constant(Covariance(), **options).grows == ()
    assert ntk.fit_constant(RootOfD(), **options).grows == ("d",)


def test_what_cannot_be_measured_is_said():
    class Signed(Formula):
        def bound(self):
            return ntk.Bound(self.x)

    claim = Signed(lambda n, x: 1)
    assert fitted(claim, x=[0.0, 1.0]).least == math.inf
    with pytest.raises(ValueError, match="right side is negative"):
        fitted(claim, x=[-1.0])
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        fitted(Formula(lambda n, x: 1 / 0), n=[1, 2])
    with pytest.raises(ValueError, match="q is too small"):
        ntk.fit_constant(Gaussian(), over={"delta": [1e-6]}, draws=100, progress=False)


def test_a_fit_is_saved_whole(tmp_path):
    fit = fitted(Formula(lambda n, x: n / x), n=[1, 4, 16], x=[0.0, 1.0])
    ntk.io.save(tmp_path / "fit.ntk", fit)
    loaded = ntk.io.load(tmp_path / "fit.ntk")
    assert (str(loaded), loaded.to_latex()) == (str(fit), fit.to_latex())
    assert [row["needed"] for row in loaded.records()] == [None, 1, None, 4, None, 16]
    assert "<table" in loaded._repr_html_()


def test_a_quantiles_limits_and_error_match_its_scatter():
    samples, true = np.random.default_rng(0).exponential(size=(400, 300)), math.log(10)
    assert sum(quantile_from_below(x, 0.1, 0.05) > true for x in samples) in range(6, 31)
    assert sum(quantile_from_above(x, 0.1, 0.05) < true for x in samples) in range(6, 31)
    values, errors, _ = np.transpose([upper_quantile(x, 0.1) for x in samples])
    assert errors.mean() == pytest.approx(values.std(), rel=0.15)
