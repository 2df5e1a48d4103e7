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
from ntk_consistency._claims._studies._power_law import fit_power_law


class MeanError(ntk.Claim):
    n: int = 1

    def bound(self):
        return ntk.Bound(math.sqrt(2 * math.log(20) / self.n), failure_probability=0.1)

    def draw(self, key, bound):
        return ntk.Inequality(jnp.abs(jax.random.uniform(key, (self.n,)).mean() - 0.5), bound)


class Curve(ntk.Claim):
    f: Callable
    x: float = 1.0
    traced, default_draws = False, 1

    def bound(self):
        return ntk.Bound(1e9 * self.x, hypotheses={"x < 500": self.x < 500})

    def draw(self, key, bound):
        return ntk.Inequality(self.f(self.x), bound)


def test_a_sample_means_error_falls_like_a_root():
    sizes = np.array([16, 128, 1024])
    fit = ntk.scaling(MeanError(), over={"n": sizes})
    assert fit.lhs.exponent == pytest.approx(-0.5, abs=0.04)
    assert fit.lhs.interval[0] < -0.5 < fit.lhs.interval[1] < fit.lhs.interval[0] + 0.05
    np.testing.assert_allclose(fit.lhs.means, np.sqrt(2 / np.pi / 12 / sizes), rtol=0.06)
    assert fit.rhs.interval == pytest.approx((-0.5, -0.5), abs=1e-12)
    assert [result.claim.n for result in fit.results] == [16, 128, 1024]
    assert len({result.seed for result in fit.results}) == 3
    assert "lhs: exponent -0." in str(fit)


@pytest.mark.slow
def test_the_linearization_error_falls_like_a_sixth_root():
    fit = ntk.scaling(ntk.checks.LemmaA7Part3(), over={"m": [2**10, 2**13]})
    assert fit.lhs.exponent == pytest.approx(-1 / 6, abs=0.04)


@given(exponent=st.floats(-3, 3), coefficient=st.floats(1e-6, 1e6))
def test_an_exact_power_law_is_recovered(exponent, coefficient):
    fit = ntk.scaling(Curve(lambda x: coefficient * x**exponent), over={"x": [0.5, 3, 100]}).lhs
    assert fit.exponent == pytest.approx(exponent, abs=1e-9)
    assert fit.coefficient == pytest.approx(coefficient, rel=1e-9)


@pytest.mark.parametrize(("draws", "spread"), [(4, 0.01), (200, 0.7)])
def test_intervals_cover_at_their_level_and_noise_is_no_misfit(draws, spread):
    x, counts = 4.0 ** np.arange(4), np.full(4, draws)
    samples = np.random.default_rng(0).normal(1, spread, (600, draws, 4)) / x
    fits = [fit_power_law(x, s.mean(axis=0), stats.sem(s), counts, 0.9) for s in samples]
    covered = sum(fit.interval[0] < -1 < fit.interval[1] for fit in fits)
    assert stats.binomtest(covered, 600, 0.9).pvalue > 0.001
    assert sum(not fit.is_power_law for fit in fits) <= 4


@pytest.mark.parametrize("f", [lambda x: math.exp(-x / 20), math.log1p, lambda x: 0.1 + 1 / x])
def test_a_curve_gets_a_warning_and_the_interval_of_its_scatter(f):
    with pytest.warns(UserWarning, match="lhs are not on a power law in x"):
        fit = ntk.scaling(Curve(f), over={"x": ntk.Range(1, 64)})
    assert fit.values.tolist() == [1, 2, 4, 8, 16, 32, 64]
    assert (fit.lhs.is_power_law, fit.rhs.is_power_law) == (False, True)
    line = stats.linregress(np.log(fit.values), np.log(fit.lhs.means))
    assert fit.lhs.interval == pytest.approx(stats.t.interval(0.95, 5, line.slope, line.stderr))


@pytest.mark.parametrize("value", [0.0, -1.0, math.inf, math.nan])
def test_a_side_that_is_no_size_has_no_exponent(value):
    with pytest.warns(UserWarning, match="not positive and finite"):
        fit = ntk.scaling(Curve(lambda x: value), over={"x": [1, 2, 4]})
    assert math.isnan(fit.lhs.exponent)
    assert fit.rhs.exponent == pytest.approx(1)


def test_what_weakens_a_fit_is_noted():
    assert ntk.scaling(Curve(math.sqrt), over={"x": [1, 1000]}).notes == (
        "Two points cannot test a power law.",
        "The verdict is hypothesis_unmet at x = 1000.",
    )


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ({"X": [1, 2]}, "Did you mean 'x'"),
        ({"x": [1, 2], "f": [abs]}, "one field"),
        ({"x": [2, 2]}, "two different values"),
        ({"x": [0, 1, 2]}, "above 0"),
        ({"x": ntk.Range(0, 1)}, "above 0"),
        ({"f": ntk.Range(1, 2)}, "int or float field"),
    ],
)
def test_a_bad_over_is_explained(over, message):
    with pytest.raises(ValueError, match=message):
        ntk.scaling(Curve(math.sqrt), over=over)


class Pareto(ntk.Claim):
    """u^(−1/2) exceeds δ^(−1/2) with probability δ, and √u falls below √δ as often."""

    delta: float = 0.1
    from_below: bool = False

    def bound(self):
        return ntk.Bound(self.delta**-0.5, failure_probability=self.delta)

    def draw(self, key, bound):
        x = jax.random.uniform(key) ** -0.5
        return ntk.Inequality(1 / bound, 1 / x) if self.from_below else ntk.Inequality(x, bound)


def test_means_say_nothing_of_delta():
    with pytest.warns(UserWarning, match='means say nothing of a rate in δ.*statistic="quantile"'):
        ntk.scaling(Pareto(), over={"delta": [0.1, 0.01]})


@pytest.mark.parametrize(("from_below", "exponent"), [(False, -0.5), (True, 0.5)])
def test_quantiles_measure_a_rate_in_delta(from_below, exponent):
    over = {"delta": [0.1, 0.01, 0.001]}
    fit = ntk.scaling(Pareto(from_below=from_below), over=over, statistic="quantile")
    for side in (fit.lhs, fit.rhs):
        assert side.interval == pytest.approx((exponent, exponent), abs=0.04)
    assert "by quantiles" in str(fit)


def test_a_quantile_beyond_the_draws_is_not_their_maximum():
    with pytest.warns(UserWarning, match="do not reach the quantile of lhs"):
        fit = ntk.scaling(Pareto(), over={"delta": [0.1, 1e-6]}, statistic="quantile", draws=500)
    assert math.isnan(fit.lhs.exponent)
    with pytest.raises(ValueError, match="statistic must be"):
        ntk.scaling(Pareto(), over={"delta": [0.1, 0.01]}, statistic="median")
