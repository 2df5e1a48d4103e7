import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import ntk_consistency as ntk
from corpus.tails import MODES, Modes, Sharp, SharpSigns, single_runs
from ntk_consistency._claims._methods._binomial import failure_interval, size_of_test
from ntk_consistency._claims._methods._splitting import _betting
from ntk_consistency._claims._methods._splitting._importance import Mixture


class Tail(ntk.Claim):
    level: float
    q: float = 1e-9
    max_draws = 5000

    def bound(self):
        return ntk.Bound(self.level, failure_probability=self.q)

    def draw(self, key, bound):
        return ntk.Inequality(jax.random.normal(key), bound)


def test_a_false_far_tail_is_refuted_and_its_point_replays_from_a_file(tmp_path):
    result = ntk.verify(Tail(5.5))
    evidence = result.evidence
    assert (result.verdict, evidence.method, evidence.confirmed) == ("refuted", "splitting", True)
    assert 0.6 < evidence.failure_estimate / stats.norm.sf(5.5) < 1.6
    assert result.looseness == pytest.approx(5.5 / stats.norm.isf(1e-9), rel=0.02)
    assert (result.draws, result.violations, result.witness.index) == (5000, 0, None)
    assert f"at normal: {result.witness.lhs:.6g}" in str(result)

    ntk.io.save(tmp_path / "tail.ntk", result)
    loaded = ntk.io.load(tmp_path / "tail.ntk")
    assert ntk.replay(loaded, claim=Tail(5.5)).lhs == result.witness.lhs > 5.5
    assert loaded.evidence == evidence == ntk.verify(Tail(5.5)).evidence


@pytest.mark.parametrize("level", [6.5, 40.0])
def test_a_true_far_tail_is_inconclusive_with_its_looseness(level):
    result = ntk.verify(Tail(level))
    assert (result.verdict, result.evidence.method) == ("inconclusive", "splitting")
    assert result.evidence.failure_estimate == pytest.approx(stats.norm.sf(level), 0.6, abs=1e-99)
    assert result.looseness == pytest.approx(level / stats.norm.isf(1e-9), rel=0.02)
    assert result.witness.index == result.lhs.argmax()


@pytest.mark.parametrize(
    ("claim", "options"),
    [(Tail(5.5), {"draws": 99}), (Tail(5.5), {"method": "draws"}), (Tail(5.5, 0.01), {})],
)
def test_it_runs_only_where_it_is_needed(claim, options):
    result = ntk.verify(claim, **options)
    assert (result.evidence.failure_estimate, result.evidence.evaluations) == (None, result.draws)


class Event(Tail):
    def draw(self, key, bound):
        return ntk.Inequality(jax.random.normal(key) > bound, 0.5)


class Eager(Tail):
    traced, max_draws = False, 5


@pytest.mark.parametrize(
    ("claim", "why"), [(Event(40.0), "nothing to climb"), (Eager(5.5), "traced")]
)
def test_where_it_cannot_run_the_draws_decide_and_say_why(claim, why):
    result = ntk.verify(claim)
    assert (result.verdict, result.evidence.method) == ("inconclusive", "draws")
    assert why in str(result)


def test_an_event_that_splitting_cannot_climb_is_sampled_where_a_search_finds_it():
    result = ntk.verify(Event(5.5))
    assert result.verdict == "refuted"
    assert result.evidence.failure_estimate == pytest.approx(stats.norm.sf(5.5), rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("function", MODES)
def test_far_apart_ways_to_fail_are_all_counted(function):
    class Quick(Modes):
        max_draws = 5000

    size, rate = MODES[function]
    result = ntk.verify(Quick(function, size, rate / 8))
    estimate, error = result.evidence.failure_estimate, result.evidence.failure_error
    assert (result.verdict, result.evidence.confirmed) == ("refuted", True)
    assert 0.5 < estimate / rate < 2
    assert abs(estimate - rate) < error < 1.5 * rate
    assert result.looseness < 1
    assert ntk.replay(result).lhs > 1


def test_the_weights_of_a_mixture_are_its_density_ratio():
    rng = np.random.default_rng(0)
    mixture = Mixture.around(np.array([[3.0, 0, 0], [-1, 2, 0.01]]))
    z = mixture.sample(50, rng)
    parts = stats.norm.pdf(z[:, None], mixture.means, mixture.scales).prod(axis=2)
    expected = stats.norm.pdf(z).prod(axis=1) / (parts @ mixture.shares)
    np.testing.assert_allclose(mixture.weights(z), expected, rtol=1e-10)


def test_rounding_in_a_far_tail_refutes_nothing():
    class Cancels(Tail):
        def draw(self, key, bound):
            x = jnp.exp(-7 * jnp.abs(jax.random.normal(key)))  # where it is 10⁻¹⁶, 1 + x is 1
            return ntk.Inequality(x / 4, jnp.log(1 + x))

    result = ntk.verify(Cancels(0.0, q=1e-12))
    assert result.verdict == "inconclusive"


@pytest.mark.slow
@pytest.mark.parametrize("claim", [Sharp(1e-4, 2), SharpSigns(16, 14)])
def test_one_run_is_unbiased(claim):
    multiples = single_runs(claim, 25)
    assert abs(multiples.mean() - 1) < 3.5 * stats.sem(multiples) < 0.2


@pytest.mark.parametrize("spread", [0.3, 2.0])
def test_the_bets_keep_their_level_under_any_stopping(spread):
    rng = np.random.default_rng(0)
    runs = rng.lognormal(-(spread**2) / 2, spread, (200, 12))
    ever = [any(_betting.log_wealth(3, r[:k]) > math.log(10) for k in range(13)) for r in runs]
    assert stats.binomtest(sum(ever), 200, 0.1, alternative="greater").pvalue > 0.01
    assert np.median([_betting.log_wealth(3, 20 * r) for r in runs[:20]]) > math.log(10)


@pytest.mark.parametrize(("draws", "q"), [(200_000, 5e-9), (200_000, 1e-9), (1000, 0.01)])
def test_splitting_gets_only_what_the_draws_left_of_alpha(draws, q):
    least = next(k for k in range(99) if failure_interval(draws, k, k, 1e-3)[0] > q)
    assert size_of_test(draws, q, 1e-3) == pytest.approx(stats.binom.sf(least - 1, draws, q))
