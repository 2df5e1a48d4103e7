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
from corpus.means import LAWS, verdicts
from examples.more_data import MoreData
from examples.rademacher import LinearRademacher
from ntk_consistency._claims._methods._mean._limits import bernstein_lower
from ntk_consistency._claims._methods._mean._moments import Moments

DESIGN = np.random.default_rng(0).standard_normal((50, 20))
DESIGN /= np.linalg.norm(DESIGN, axis=1, keepdims=True)


class Mean(ntk.Claim):
    """`sides` makes an Inequality of four uniform numbers and the bound."""

    sides: Callable
    value: float = 0.5
    support: tuple | None = None
    max_draws = 8000

    def bound(self):
        return ntk.Bound(self.value, in_expectation=True, support=self.support)

    def draw(self, key, bound):
        return self.sides(jax.random.uniform(key, (4,)), bound)


class EagerMean(Mean):
    traced, default_draws, max_draws = False, 100, 200


def first(u, bound):
    return ntk.Inequality(u[0], bound)


def each(u, bound):
    return ntk.Inequality(u, bound)


def bounded(sides, value):
    return Mean(sides, value, (-value, 1 - value))


def notes(result):
    return " ".join(result.notes)


def moments(values):
    return Moments.of(values[:, None], np.ones((len(values), 1), bool))


@given(st.integers(0, 99), st.integers(1, 59), st.sampled_from([1e-200, 1.0, 1e200]))
def test_moments_in_pieces_are_those_of_the_whole(seed, cut, scale):
    x = 100 + np.random.default_rng(seed).lognormal(size=60)
    found = moments(scale * x[:cut]).joined(moments(scale * x[cut:]))
    assert found.mean / scale == pytest.approx(x.mean())
    assert found.error / scale == pytest.approx(stats.sem(x))
    assert found.skewness_of_mean == pytest.approx(stats.skew(x) / math.sqrt(60))
    assert found.carriers == pytest.approx(60 / stats.kurtosis(x, fisher=False))


@given(st.integers(0, 99), st.integers(30, 3000), st.floats(0.05, 5))
def test_a_bet_against_the_lower_limit_really_wins_enough(seed, draws, shape):
    x = np.random.default_rng(seed).gamma(shape, size=draws)
    (limit,) = bernstein_lower(moments(x), 0.0, 0.05)
    assert 0 <= limit < x.mean()
    if limit:
        bets = 1 / (1 + 2.0 ** np.arange(-6, 21))
        winnings = np.log1p(bets[:, None] * (x / limit - 1)).sum(axis=1)
        assert winnings.max() >= math.log(len(bets) / 0.05)


@pytest.mark.parametrize(
    ("law", "has_support"),
    [("Bernoulli(0.01)", True), ("Bernoulli(0.01)", False), ("lognormal, σ = 1.5", False)],
)
def test_equal_means_are_seldom_decided_however_often_one_looks(law, has_support):
    sampler, support = LAWS[law]
    counts = verdicts(sampler, support if has_support else None, seeds=60, most=4000)
    assert max(counts["holds"], counts["refuted"]) <= stats.binom.isf(0.01, 60, 0.05)


@pytest.mark.parametrize("make", [Mean, bounded, EagerMean])
@pytest.mark.parametrize(("value", "verdict"), [(0.3, "refuted"), (0.7, "holds")])
def test_a_mean_is_judged_and_not_single_draws(make, value, verdict):
    if make is EagerMean:  # whose tail cannot be probed
        assert 'method="draws"' in notes(ntk.verify(make(first, value)))
    result = ntk.verify(make(first, value), method="draws" if make is EagerMean else "auto")
    means = result.evidence.means
    assert (result.verdict, result.evidence.method) == (verdict, "mean")
    assert means.lower < 0.5 - value < means.upper
    assert means.lhs == pytest.approx(result.lhs.mean())
    assert result.looseness == pytest.approx(value / result.lhs.mean())
    assert ("central limit theorem" in notes(result)) == (make is not bounded)
    assert "failure rate" not in str(result)


def test_it_draws_until_decided_and_equal_means_stay_open():
    near, equal = ntk.verify(bounded(first, 0.53)), ntk.verify(bounded(first, 0.5))
    assert near.verdict == "holds"
    assert 1000 < near.draws < 8000
    assert (equal.verdict, equal.draws) == ("inconclusive", 8000)
    assert "may be sharp" in notes(equal)
    assert ntk.verify(bounded(first, 0.9), draws=2345).draws == 2345


def test_the_batch_size_changes_nothing():
    usual, other = (ntk.verify(bounded(each, 0.54), batch_size=size) for size in (None, 77))
    assert (usual.draws, usual.witness.index) == (other.draws, other.witness.index)
    np.testing.assert_allclose(usual.evidence.means.upper, other.evidence.means.upper, rtol=1e-9)
    np.testing.assert_array_equal(ntk.replay(other).lhs, other.witness.lhs)


def test_the_largest_mean_is_not_the_mean_of_the_largest():
    result = ntk.verify(bounded(each, 0.6))
    assert result.verdict == "holds"
    assert result.lhs.mean() == pytest.approx(0.8, abs=0.03)
    assert result.looseness == pytest.approx(1.2, abs=0.06)
    fit = ntk.scaling(Mean(each), over={"value": [0.6, 0.7]})
    np.testing.assert_allclose(fit.lhs.means, 0.5, atol=0.04)


def test_one_false_entry_refutes_and_many_equal_ones_do_not():
    class Many(ntk.Claim):
        shift: float
        max_draws = 1000

        def bound(self):
            return ntk.Bound(0.0, in_expectation=True)

        def draw(self, key, bound):
            return ntk.Inequality(jax.random.normal(key, (20, 20)).at[3, 7].add(self.shift), bound)

    assert ntk.verify(Many(0.0), alpha=0.05).verdict == "inconclusive"
    result = ntk.verify(Many(0.3))
    assert result.verdict == "refuted"
    assert "entry [3, 7]" in str(result)


def rare(u, bound):
    return ntk.Inequality(1.0 * (u[0] < 1e-4), bound)


def rare_in_noise(u, bound):
    return ntk.Inequality(jnp.where(u[0] < 1e-4, 1, 1e-5 * u[1]), bound)


@pytest.mark.parametrize("claim", [bounded(rare, 5e-5), bounded(rare_in_noise, 5e-5)])
def test_a_mean_carried_by_a_rare_draw_never_holds(claim):
    for seed in range(5):
        assert ntk.verify(claim, seed=seed, draws=2000).verdict == "inconclusive"
    assert ntk.verify(ntk.tighten(claim, 1.5), draws=2000).verdict == "inconclusive"


def test_without_a_support_no_variance_or_little_decides_nothing():
    def constant_but_for_rounding(u, bound):
        return ntk.Inequality(jnp.sin(u[0]) ** 2 + jnp.cos(u[0]) ** 2, 4 * bound)

    def seldom(u, bound):
        return ntk.Inequality(u[1] / 100 + (u[0] < 2e-3), bound)

    for sides, cause in [
        (constant_but_for_rounding, "same on every draw"),
        (seldom, "a few draws"),
    ]:
        result = ntk.verify(Mean(sides), draws=3000)
        assert result.verdict == "inconclusive"
        assert cause in notes(result)


@pytest.mark.parametrize("support", [(-0.5, 0.4), (-0.4, 0.5), (0, math.inf)])
def test_a_draw_outside_the_support_is_an_error(support):
    with pytest.raises(ValueError, match="outside the Bound's support"):
        ntk.verify(Mean(first, 0.5, support))


def test_each_end_of_a_support_guarantees_its_own_verdict():
    assert "central limit" not in notes(ntk.verify(Mean(first, 0.3, (-0.3, math.inf))))
    assert "central limit" in notes(ntk.verify(Mean(first, 0.7, (-0.7, math.inf))))


def test_tightening_moves_the_support():
    def random_rhs(u, bound):
        return ntk.Inequality(u[0] / 2, u[1])

    for factor, verdict in [(0.5, "holds"), (1.2, "holds"), (2.0, "refuted")]:
        result = ntk.verify(ntk.tighten(bounded(first, 0.8), factor))
        assert (result.verdict, "central limit" in notes(result)) == (verdict, False)
        assert result.looseness == pytest.approx(1.6 / factor, rel=0.06)
    claim = Mean(random_rhs, support=(-1, 0.5))
    assert "unknown amount" in notes(ntk.verify(ntk.tighten(claim, 1.2)))
    result = ntk.verify(ntk.tighten(claim, 10))
    assert (result.verdict, "central limit" in notes(result)) == ("refuted", False)


def test_given_makes_the_mean_conditional():
    def upper_half(u, bound):
        return ntk.Inequality(
            jnp.where(u > 0.5, u, jnp.nan), bound, given=(u > 0.5) & jnp.array([[True], [False]])
        )

    result = ntk.verify(Mean(upper_half, 0.7))
    assert result.verdict == "refuted"
    np.testing.assert_allclose(result.evidence.means.lhs[0], 0.75, atol=0.03)
    result = ntk.verify(Mean(upper_half, 0.8))
    assert result.verdict == "holds"
    assert "In 4 of the 8 entries" in notes(result)
    never = Mean(lambda u, bound: ntk.Inequality(u[0], bound, given=u[0] > 1))
    assert ntk.verify(never).verdict == "hypothesis_unmet"


def test_a_bracket_refutes_by_its_lower_end_and_holds_by_its_upper():
    def bracket(u, bound):
        return ntk.Inequality(u[0], bound, lhs_upper=u[0] + 0.2)

    results = [ntk.verify(Mean(bracket, value)) for value in (0.4, 0.6, 0.8)]
    assert [result.verdict for result in results] == ["refuted", "inconclusive", "holds"]
    assert "narrower bracket" in notes(results[1])
    assert results[1].draws == 1000


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_draw_that_is_not_finite_may_be_anywhere_in_the_support(bad):
    def spoilt(u, bound):
        return ntk.Inequality(jnp.where(u[1] < 0.2, bad, u[0]), bound)

    for value in (0.1, 0.9):
        result = ntk.verify(Mean(spoilt, value))
        assert (result.verdict, result.draws) == ("inconclusive", 1000)
        assert "NaN or overflowed" in notes(result)
    found = [ntk.verify(bounded(spoilt, value)).verdict for value in (0.3, 0.43, 0.57, 0.7)]
    assert found == ["refuted", "inconclusive", "inconclusive", "holds"]


def test_an_infinite_bound_is_vacuous():
    result = ntk.verify(Mean(first, math.inf))
    assert (result.verdict, result.vacuous) == ("holds", True)


def test_rounding_errors_have_a_mean_that_refutes_nothing():
    def zero(u, bound):
        return ntk.Inequality(jnp.abs(u[0] / 3 + u[1] / 3 - (u[0] + u[1]) / 3), 0.0)

    result = ntk.verify(Mean(zero))
    assert result.evidence.means.lower > 0
    assert result.verdict == "inconclusive"
    assert "rounding" in notes(result)


@pytest.mark.parametrize("base", [Mean, EagerMean])
def test_one_computation_is_a_mean_only_if_the_claim_says_so(base):
    class Unmeant(base):
        def draw(self, key, bound):
            return ntk.Inequality(0.25, bound)

    class Meant(Unmeant):
        default_draws = 1

    with pytest.warns(UserWarning, match="key"):
        result = ntk.verify(Unmeant(first))
    assert (result.verdict, result.draws) == ("inconclusive", 1)
    assert [ntk.verify(Meant(first, value)).verdict for value in (0.2, 0.3)] == ["refuted", "holds"]


def test_falsify_finds_a_false_mean_and_not_a_large_draw():
    options = {"budget": 8, "progress": False}
    found = ntk.falsify(Mean(each), over={"value": ntk.Range(0.45, 2)}, **options)
    assert found.verdict == "refuted"
    assert found.claim.value < 0.5
    nearest = ntk.falsify(Mean(each), over={"value": ntk.Range(0.6, 2)}, **options)
    assert nearest.verdict == "inconclusive"
    assert "No search was tried" in notes(ntk.verify(Mean(each, 0.6), method="search"))


def test_a_mean_is_saved_with_its_limits(tmp_path):
    result = ntk.verify(bounded(each, 0.6))
    ntk.io.save(tmp_path / "mean.ntk", result)
    loaded = ntk.io.load(tmp_path / "mean.ntk")
    assert str(loaded) == str(result)
    np.testing.assert_array_equal(loaded.evidence.means.upper, result.evidence.means.upper)


class GaussianProduct(ntk.Claim):
    """E[X₁²X₂²X₃²] is at least E[X₂²X₃²], or at least 1, for these correlations."""

    against_the_pair: bool

    def bound(self):
        return ntk.Bound(None, in_expectation=True)

    def draw(self, key, bound):
        covariance = np.array([[1, 0.4, 0.4], [0.4, 1, -0.65], [0.4, -0.65, 1]])
        squares = (np.linalg.cholesky(covariance) @ jax.random.normal(key, (3,))) ** 2
        return ntk.Inequality(squares[1:].prod() if self.against_the_pair else 1, squares.prod())


@pytest.mark.parametrize(
    ("false", "true", "gap"),
    [
        (MoreData(penalty=0.0), MoreData(penalty=5.0), 0.79375 - 7 / 9),
        (GaussianProduct(True), GaussianProduct(False), 1.845 - 1.653),
        (LinearRademacher(c=0.9, x=DESIGN), LinearRademacher(c=1.0, x=DESIGN), 0.0124),
    ],
)
def test_a_false_mean_is_refuted_and_its_neighbour_holds(false, true, gap):
    means = ntk.testing.assert_refuted(false).evidence.means
    assert means.lower < gap < means.upper
    ntk.testing.assert_holds(true)
