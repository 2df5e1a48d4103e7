import dataclasses
import math
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import ntk_consistency as ntk


def search(claim, over, **options):
    return ntk.falsify(claim, over=over, progress=False, **options)


class Peak(ntk.Claim):
    """False only within `radius` of (0.37, 0.81)."""

    x: float = 0.0
    y: float = 0.0
    n: int = 1
    radius: float = 0.0
    least_x: float = -math.inf
    traced, default_draws = False, 1
    visited: ClassVar[list] = []

    def bound(self):
        value = 1 + math.hypot(self.x - 0.37, self.y - 0.81)
        return ntk.Bound(value, hypotheses={"x is large": self.x >= self.least_x})

    def draw(self, key, bound):
        self.visited.append((self.x, self.y, self.n))
        return ntk.Inequality(1 + self.radius, bound)


class Coin(ntk.Claim):
    """Fails with probability `rate`, and promises q."""

    rate: float = 0.1
    q: float = 0.1
    idle: float = 0.0

    def bound(self):
        return ntk.Bound(1 - self.rate, failure_probability=self.q)

    def draw(self, key, bound):
        return ntk.Inequality(jax.random.uniform(key), bound)


SQUARE = {"x": ntk.Range(0, 1), "y": ntk.Range(0, 1)}


@pytest.fixture
def visited():
    Peak.visited.clear()
    return Peak.visited


def test_nearness_leads_to_a_region_that_blind_search_would_miss():
    # The region is 0.03% of the square, so 200 blind points would find it 6% of the time.
    for seed in range(2):
        result = search(Peak(radius=0.01), SQUARE, seed=seed)
        assert result.verdict == "refuted"
        assert math.hypot(result.claim.x - 0.37, result.claim.y - 0.81) < 0.01


def test_finding_nothing_is_inconclusive_at_the_nearest_miss(visited):
    result = search(Peak(), SQUARE, budget=50)
    assert result.verdict == "inconclusive"
    assert "nearest miss" in result.notes[0]
    assert len(set(visited)) == 50
    nearest = min(visited, key=lambda at: math.hypot(at[0] - 0.37, at[1] - 0.81))
    assert (result.claim.x, result.claim.y) == nearest[:2]


@settings(max_examples=10)
@given(low=st.floats(1e-9, 1e3), factor=st.floats(1, 1e6), log=st.booleans(), n=st.integers(1, 99))
def test_points_stay_within_the_ranges_and_reach_their_ends(low, factor, log, n):
    Peak.visited.clear()
    high = low * factor
    over = {"x": ntk.Range(low, high, log=log), "n": ntk.Range(0.5, n, log=log), "y": [3, 4]}
    search(Peak(), over, budget=30)
    assert {(x, y, k) for x in (low, high) for y in (3, 4) for k in (1, n)} <= set(Peak.visited)
    assert all(low <= x <= high and type(k) is int and 1 <= k <= n for x, _, k in Peak.visited)


def test_every_combination_of_choices_is_tried(visited):
    search(Peak(), {"x": np.arange(7.0), "n": range(5)}, budget=35)
    assert set(visited) == {(x, 0, n) for x in range(7) for n in range(5)}


def test_a_failure_outside_the_hypotheses_is_no_counterexample(visited):
    result = search(Peak(radius=0.1, least_x=0.5), SQUARE, budget=40)
    assert result.verdict == "inconclusive"
    assert min(x for x, _, _ in visited) >= 0.5
    assert "broke a hypothesis" in result.notes[1]


def test_the_border_of_the_hypotheses_is_tried(visited):
    search(Peak(least_x=0.9), {"x": ntk.Range(0, 1)}, budget=8)
    assert min(x for x, _, _ in visited) == pytest.approx(0.9, abs=2e-4)


def test_a_search_that_could_test_nothing_says_so():
    assert search(Peak(least_x=2), SQUARE, budget=5).verdict == "hypothesis_unmet"
    promises_nothing = search(Coin(), {"q": [1.0, 2.0]})
    assert promises_nothing.verdict == "inconclusive"
    assert "No point could be tested" in promises_nothing.notes[0]
    with pytest.raises(ValueError, match=r"rejected every point.*failure_probability"):
        search(Coin(), {"q": [-1.0]})


def test_points_that_the_claim_rejects_are_skipped_and_reported():
    result = search(Coin(rate=0.5), {"q": [-1.0, 0.1]})
    assert result.verdict == "refuted"
    assert "1 that were rejected" in result.notes[1]


@pytest.mark.slow
def test_the_search_does_not_raise_the_false_alarm_rate():
    # Sharp at every point: judging the best of 12 by its own draws would refute 93% of the time.
    over = {"idle": range(12)}
    alarms = [search(Coin(), over, seed=seed, alpha=0.2).verdict == "refuted" for seed in range(9)]
    assert stats.binomtest(sum(alarms), 9, 0.2, alternative="greater").pvalue > 0.001


def test_the_result_is_what_verify_gives_at_its_parameters():
    over = {"rate": ntk.Range(0.01, 0.15)}
    result = search(Coin(), over, seed=7, budget=20)
    again = ntk.verify(result.claim, seed=7, draws=result.draws)
    assert (result.verdict, again.verdict) == ("refuted", "refuted")
    np.testing.assert_array_equal(result.lhs, again.lhs)
    assert ntk.replay(result).lhs == result.witness.lhs
    assert search(Coin(), over, seed=7, budget=20).parameters == result.parameters


def test_a_rare_violation_of_a_sure_claim_is_not_lost_in_the_confirmation():
    class Unsearchable(Coin):
        traced = False

    assert ntk.verify(Unsearchable(q=0, rate=0.01), draws=2).violations == 0
    result = search(Unsearchable(q=0), {"rate": [0.01]}, draws=2)
    assert result.verdict == "refuted"
    assert result.violations > 0
    assert "did not repeat" in result.notes[0]


def test_a_tightened_claim_is_searched_through_its_own_fields():
    result = search(ntk.tighten(Peak(), 1.05), SQUARE)
    assert result.verdict == "refuted"
    assert result.parameters["tightened_by"] == 1.05


def test_few_values_of_an_int_field_are_compiled():
    sizes = set()

    class Sized(ntk.Claim):
        n: int = 1
        x: float = 0.0
        default_draws = 1

        def draw(self, key, bound):
            sizes.add(self.n)
            return ntk.Inequality(jnp.sin(self.x + self.n), 2.0)

    result = search(Sized(), {"n": ntk.Range(1, 10**4), "x": ntk.Range(0, 7)}, budget=36)
    assert "measured 36 points" in result.notes[1]
    assert {1, 10**4} < sizes
    assert len(sizes) == 3


def test_an_error_in_a_draw_says_where_the_search_was():
    class Fragile(Peak):
        def draw(self, key, bound):
            return ntk.Inequality(-1 / self.x, bound)

    with pytest.raises(ZeroDivisionError, match=r"was at Fragile\(x=0\)"):
        search(Fragile(), {"x": [1.0, 0.0]})


def test_progress_goes_to_standard_error(capsys):
    ntk.falsify(Peak(), over=SQUARE, budget=9)
    shown = capsys.readouterr()
    assert not shown.out
    assert "9/9" in shown.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "over"),
    [
        (
            "LemmaA2Part1",
            {
                "m": ntk.Range(10, 10**4, log=True),
                "tau": ntk.Range(1e-7, 1, log=True),
                "delta": ntk.Range(1e-5, 0.1, log=True),
            },
        ),
        ("LemmaA4", {"epsilon": ntk.Range(0.01, 10, log=True)}),
    ],
)
def test_the_errata_are_found_and_their_repairs_survive(name, over):
    printed = getattr(ntk.checks, name)()
    result = search(printed, over)
    assert result.verdict == "refuted"
    assert result.violations > 0
    found = result.claim
    if name == "LemmaA4":
        assert 1 <= found.epsilon < math.pi / math.sqrt(8)
    else:
        near_zero = math.erf(found.tau / math.sqrt(2))
        assert stats.binom.sf(result.bound.value, found.m, near_zero) > 3 * found.delta
    repaired = dataclasses.replace(printed, repaired=True)
    assert search(repaired, over, budget=60).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ({"raduis": [1]}, "no field 'raduis'. Did you mean 'radius'"),
        ({"traced": [True]}, "needs an annotation"),
        ({}, "at least one field"),
        (["x"], "at least one field"),
        ({"x": 3.0}, "put it in a list"),
        ({"x": "12"}, "list of choices"),
        ({"x": []}, "is empty"),
        ({"n": ntk.Range(1.2, 1.8)}, "no whole number"),
        ({"n": [1.5]}, "n must be a whole number"),
    ],
)
def test_a_bad_over_is_explained(over, message):
    with pytest.raises(ValueError, match=message):
        search(Peak(), over)


@pytest.mark.parametrize(
    ("ends", "log", "message"),
    [((2, 1), False, "Swap"), ((0, 1), True, "above 0"), ((0, math.inf), False, "finite")],
)
def test_a_bad_range_is_explained(ends, log, message):
    with pytest.raises(ValueError, match=message):
        ntk.Range(*ends, log=log)


@pytest.mark.parametrize(
    "over", [{"x": [0.5, 0.6]}, {"n": ntk.Range(1, 2)}, {"x": ntk.Range(1, 1), "y": [0, 1]}]
)
def test_a_finite_space_ends_when_all_of_it_is_tried(over):
    assert len(search(Peak(), over, budget=10**12).evidence.points) == 2


def test_the_points_are_listed_with_how_near_each_came(tmp_path):
    result = search(Peak(y=0.81), {"x": [0.0, 0.27, 2.37]})
    ntk.io.save(tmp_path / "found.ntk", result)
    points = ntk.io.load(tmp_path / "found.ntk").evidence.points
    nearness = {point.parameters["x"]: point.nearness for point in points}
    assert nearness == pytest.approx({0.0: 1 / 1.37 - 1, 0.27: 1 / 1.1 - 1, 2.37: 1 / 3 - 1})


class Heavy(ntk.Claim):
    """A sum of two exponentials, given a bound that is right only while δ is not tiny."""

    delta: float = 0.1

    def bound(self):
        return ntk.Bound(math.log(16 / self.delta), failure_probability=self.delta)

    def draw(self, key, bound):
        return ntk.Inequality(jax.random.exponential(key, (2,)).sum(), bound)


@pytest.mark.slow
def test_small_deltas_are_reached_by_splitting():
    result = search(Heavy(), {"delta": ntk.Range(1e-20, 0.1, log=True)}, budget=5, effort=2)
    assert (result.verdict, result.evidence.method) == ("refuted", "splitting")
    rate = stats.gamma.sf(result.bound.value, 2)
    assert rate > result.claim.delta
    assert 0.5 < result.evidence.failure_estimate / rate < 2


def test_rounding_does_not_end_the_hunt():
    class Gram(ntk.Claim):
        shift: float = 0.0
        default_draws = 20

        def draw(self, key, bound):
            x = jax.random.normal(key, (3, 2))
            return ntk.Inequality(self.shift, jnp.linalg.eigvalsh(x @ x.T)[0])

    result = search(Gram(), {"shift": [0.0, 1e-3]})
    assert (result.verdict, result.claim.shift) == ("refuted", 1e-3)


def test_a_mean_is_hunted_too():
    class Mean(ntk.Claim):
        c: float = 1.0

        def bound(self):
            return ntk.Bound(self.c, in_expectation=True)

        def draw(self, key, bound):
            return ntk.Inequality(jax.random.uniform(key), bound)

    result = search(Mean(), {"c": [0.9, 0.6, 0.45]})
    assert (result.verdict, result.claim.c, result.evidence.method) == ("refuted", 0.45, "mean")


class Needle(ntk.Claim):
    """False only for n = 3, and there only within 10⁻⁴ of one point."""

    n: int = 2

    def draw(self, key, bound):
        x = jax.random.uniform(key, (self.n,))
        height = 1 + 1e-8 if self.n == 3 else 0.9999
        return ntk.Inequality(height - jnp.sum((x - 0.3) ** 2), 1.0)


def test_parameters_and_draws_are_searched_together():
    result = search(Needle(), {"n": [2, 3]}, effort=2)
    assert (result.verdict, result.claim.n, result.evidence.method) == ("refuted", 3, "search")
    assert ntk.replay(result).lhs > 1


def test_without_over_it_is_a_longer_search_that_never_says_holds():
    short, long = (ntk.falsify(Needle(), effort=effort, progress=False) for effort in (0.25, 1))
    assert short.verdict == long.verdict == "inconclusive"
    assert long.evidence.evaluations > 2 * short.evidence.evaluations
    assert ntk.falsify(Needle(3), progress=False).verdict == "refuted"
    with pytest.raises(ValueError, match="effort"):
        ntk.falsify(Needle(), effort=0)
