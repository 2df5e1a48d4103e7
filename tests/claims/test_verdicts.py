"""The table of verdicts, and its calibration."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import ntk_consistency as ntk
from ntk_consistency._claims._methods import failure_interval


class Coin(ntk.Claim):
    """Violated at `rate`, and undecided or NaN at the further rates."""

    rate: float
    q: float
    undecided: float = 0.0
    nan: float = 0.0
    given: float = 1.0
    met: float = 1.0

    def bound(self):
        return ntk.Bound(1.0, failure_probability=self.q, hypotheses={"fair": self.met})

    def draw(self, key, bound):
        u = jax.random.uniform(key)
        lhs = jnp.where(u < self.nan, jnp.nan, jnp.where(u < self.rate, 2.0, 0.5))
        upper = jnp.where(1 - u < self.undecided, jnp.inf, lhs)
        return ntk.Inequality(lhs, bound, lhs_upper=upper, given=u < self.given)


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (Coin(1.0, 0.1, met=0.0), "hypothesis_unmet"),
        (Coin(1.0, 2.0, given=0.0), "hypothesis_unmet"),
        (Coin(0.0, 1.0), "inconclusive"),
        (Coin(1.0, math.inf), "inconclusive"),
        (Coin(0.01, 0.0), "refuted"),
        (Coin(0.01, 0.0, undecided=0.5), "refuted"),
        (Coin(0.5, 0.1), "refuted"),
        (Coin(0.0, 0.0), "holds"),
        (Coin(0.005, 0.1), "holds"),
        (Coin(1.0, 0.1, given=0.01), "holds"),
        (Coin(0.0, 0.0, undecided=0.01), "inconclusive"),
        (Coin(0.0, 0.1, undecided=0.5), "inconclusive"),
        (Coin(0.1, 0.1), "inconclusive"),
        (Coin(0.0, 1e-9), "inconclusive"),
        (Coin(0.0, 0.0, nan=0.01), "inconclusive"),
        (Coin(0.0, 0.5, nan=1.0), "inconclusive"),
    ],
)
def test_the_first_row_that_fits(claim, verdict):
    result = ntk.verify(claim)
    assert result.verdict == verdict
    assert result.vacuous == (claim.q >= 1)
    assert result.notes or verdict in ("holds", "refuted")


def test_figures_are_reported_when_a_hypothesis_is_unmet():
    result = ntk.verify(Coin(1.0, 0.1, met=0.0))
    assert (result.violations, result.looseness, result.notes) == (200, 0.5, ("Unmet: fair.",))


@pytest.mark.slow
@pytest.mark.parametrize("alpha", [0.1, 1e-3])
def test_verdicts_are_calibrated(alpha):
    seeds = range(200)
    at_the_rate = [ntk.verify(Coin(0.05, 0.05), seed=seed, alpha=alpha).verdict for seed in seeds]
    assert at_the_rate.count("refuted") <= stats.binom.ppf(0.999, len(seeds), alpha)
    assert at_the_rate.count("holds") <= stats.binom.ppf(0.999, len(seeds), alpha)
    assert alpha < 0.1 or at_the_rate.count("refuted") > 5
    assert {ntk.verify(Coin(0.25, 0.05), seed=seed, alpha=alpha).verdict for seed in seeds} == {
        "refuted"
    }


@pytest.mark.parametrize("violations", [0, 1, 37, 200])
def test_the_limits_are_clopper_pearsons(violations):
    expected = stats.binomtest(violations, 200).proportion_ci(1 - 2e-3)
    assert failure_interval(200, violations, violations, 1e-3) == pytest.approx(expected)


class Fixed(ntk.Claim):
    sides: dict
    traced = False
    default_draws = 1

    def draw(self, key, bound):
        return ntk.Inequality(**self.sides)


@pytest.mark.parametrize(
    ("sides", "verdict", "looseness"),
    [
        ({"lhs": 1 + 1e-13, "rhs": 1}, "holds", 1),
        ({"lhs": 1 + 1e-11, "rhs": 1}, "refuted", 1),
        ({"lhs": 1.05, "rhs": 1, "atol": 0.1}, "holds", 1 / 1.05),
        ({"lhs": -1, "rhs": -1.05, "rtol": 0.1}, "holds", None),
        ({"lhs": [1, 2], "rhs": [3, 1]}, "refuted", 0.5),
        ({"lhs": [1, 2], "rhs": [3, 1], "given": [True, False]}, "holds", 3),
        ({"lhs": 1, "rhs": math.inf, "rtol": 0}, "holds", math.inf),
        ({"lhs": 0, "rhs": -math.inf}, "refuted", None),
        ({"lhs": 1, "rhs": 2, "lhs_upper": 3}, "inconclusive", 2),
        ({"lhs": 3, "rhs": 2, "lhs_upper": 1}, "refuted", 2 / 3),
        ({"lhs": 1, "rhs": math.nan}, "inconclusive", None),
        ({"lhs": [1, math.nan], "rhs": 2}, "inconclusive", 2),
        ({"lhs": 1, "rhs": 2, "lhs_upper": math.nan}, "inconclusive", 2),
    ],
)
def test_how_one_draw_is_judged(sides, verdict, looseness):
    result = ntk.verify(Fixed(sides))
    assert result.verdict == verdict
    assert result.looseness == (None if looseness is None else pytest.approx(looseness))


class Exact(Coin):
    stated: float = 0.0

    def exact_failure_probability(self, bound):
        return self.stated


def test_an_exact_probability_decides_unless_the_draws_contradict_it():
    assert ntk.verify(Exact(1e-8, 1e-9, stated=1e-8), draws=100).verdict == "refuted"
    sharp = ntk.verify(Exact(0.1, 0.1, stated=0.1))
    assert (sharp.verdict, sharp.failure_interval) == ("holds", (0.1, 0.1))
    assert ntk.verify(Exact(0.0, 0.1, nan=1.0, stated=0.01)).verdict == "inconclusive"
    for rate, stated in [(0.5, 0.01), (0.0, 0.5), (0.05, 0.0)]:
        with pytest.raises(ValueError, match="contradicts"):
            ntk.verify(Exact(rate, 0.1, stated=stated))


def test_vacuous_means_no_better_than_trivial():
    class Trivial(Coin):
        trivial: float = 1.0

        def bound(self):
            return ntk.Bound(1.0, trivial=self.trivial)

    assert ntk.verify(Trivial(0.0, 0.0)).vacuous
    assert not ntk.verify(Trivial(0.0, 0.0, trivial=np.nextafter(1, 2))).vacuous
