"""The search refutes what random draws miss, and nothing that is true.

benchmarks/search.py runs more statements, over several seeds.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import random

import ntk_consistency as ntk
from corpus import hard_truths
from corpus.classics import Pinsker
from corpus.false_claims import AdamLemma, RefinedBMV, Shapiro
from corpus.hard_truths import Always
from ntk_consistency._claims._methods._search._plan import plan_of
from ntk_consistency._interpreter import Cost, measure


def is_refuted_by_search(result):
    found = result.verdict, result.evidence.method, result.violations, result.witness.index
    return found == ("refuted", "search", 0, None)


def has_note(result, words):
    return any(words in note for note in result.notes)


def test_a_counterexample_is_real_confirmed_repeatable_and_replays():
    result = ntk.verify(Shapiro(20), seed=3)
    assert is_refuted_by_search(result)
    assert result.evidence.confirmed
    x = result.witness.data
    assert x.min() > 0
    assert math.fsum(x / (np.roll(x, -1) + np.roll(x, -2))) < 10
    assert result.looseness == pytest.approx(result.witness.rhs / 10)
    assert ntk.replay(result).rhs == result.witness.rhs
    assert np.array_equal(ntk.verify(Shapiro(20), seed=3).witness.data, x)
    assert ntk.verify(Shapiro(20), seed=3, method="draws").verdict == "holds"


def test_a_tight_neighbour_holds_and_the_search_shows_it_tight():
    result = ntk.verify(Shapiro(12))
    assert (result.verdict, result.evidence.method) == ("holds", "draws")
    assert result.looseness == pytest.approx(1, abs=1e-6)
    assert has_note(result, "found no counterexample")
    assert result.evidence.evaluations > 100 * result.draws


def test_through_a_scan():
    assert is_refuted_by_search(ntk.verify(AdamLemma()))


@pytest.mark.slow
def test_a_counterexample_at_separated_scales():
    result = ntk.falsify(RefinedBMV(), progress=False)
    assert is_refuted_by_search(result)
    assert result.evidence.confirmed


class Peak(ntk.Claim):
    """A smooth function whose largest value is 1."""

    limit: float

    def draw(self, key, bound):
        return ntk.Inequality(1 / (1 + jnp.sum((random.normal(key, (5,)) - 0.7) ** 2)), self.limit)


def test_a_violation_of_one_part_in_a_billion_and_variants_share_their_programs(compilations):
    assert is_refuted_by_search(ntk.verify(Peak(1 - 1e-9)))
    with compilations() as count:
        loose = ntk.verify(Peak(1.25))
        assert count() == 0
    assert loose.verdict == "holds"
    assert loose.looseness == pytest.approx(1.25, rel=1e-6)


def discrete(key):
    signs_key, dice_key, count_key = random.split(key, 3)
    signs, dice = random.rademacher(signs_key, (40,)), random.randint(dice_key, (12,), 1, 7)
    pattern = np.resize([1, -1, -1], 40)
    return signs @ pattern + jnp.sum(dice == 3) + (random.poisson(count_key, 2.0) == 9), 52


def only_a_loop(key):
    x = random.uniform(key, (6,))
    doubled = jax.lax.while_loop(lambda y: y.max() < 1, lambda y: 2 * y, x)
    return jnp.sum(doubled), 11.9


def beside_an_artefact(key):
    """Rounding violates it by 100% near x = 0. A narrow dip violates it for real, by less."""
    x, *y = random.uniform(key, (5,))
    dip = jnp.exp(-30 * jnp.sum((jnp.array(y) - 0.4) ** 2))
    return 0.5, jnp.log(1 + x) / x * (1 - 0.2787 * dip)


@pytest.mark.parametrize("sides", [discrete, only_a_loop, beside_an_artefact])
def test_refutes_without_a_slope_and_past_artefacts(sides):
    assert is_refuted_by_search(ntk.verify(Always(sides)))


class Conditioned(ntk.Claim):
    """Entry 0 is always tight. Entry 1 fails where the sum is above `limit`, if it is asked."""

    limit: float
    atol: float = 0.0

    def draw(self, key, bound):
        x = random.uniform(key, (8,))
        lhs, rhs = jnp.array([x[0], x.sum()]), jnp.array([x[0], self.limit])
        return ntk.Inequality(lhs, rhs, lhs_upper=lhs, given=x[1] < 1e-4, atol=self.atol)


def test_the_condition_the_slack_and_every_entry_count():
    assert is_refuted_by_search(ntk.verify(Conditioned(6.9)))
    assert ntk.verify(Conditioned(6.9, atol=0.2)).verdict != "refuted"
    assert ntk.verify(Conditioned(7.1)).verdict != "refuted"


@pytest.mark.parametrize(
    ("name", "note", "looseness"),
    [
        ("logarithm", "vanish at high precision", 1),
        ("log_sum_exp", "found no counterexample", None),
        ("no_ties", "found no counterexample", None),
        ("through_a_callback", "cut to", 2 * math.log(2)),
        ("halving", "a loop ran past", None),
    ],
)
def test_true_statements_that_tempt_a_search(name, note, looseness):
    result = ntk.verify(Always(getattr(hard_truths, name)), method="search")
    assert result.verdict == "holds"
    assert has_note(result, note)
    if looseness is not None:
        assert result.looseness == pytest.approx(looseness, rel=1e-3)


def test_a_claim_with_no_tape_says_why():
    class Eager(Always):
        traced = False
        default_draws = 3

    result = ntk.verify(Eager(lambda key: (random.uniform(key), 1.0)))
    assert result.verdict == "inconclusive"
    assert has_note(result, "No search was made. The claim has `traced = False`")
    assert has_note(result, 'pass method="draws"')
    assert ntk.verify(result.claim, method="draws").verdict == "holds"


def test_a_costly_claim_is_cut_to_fit_and_says_so():
    result = ntk.verify(Always(lambda key: (random.uniform(key, (20_000,)).max(), 1.0)), draws=2)
    assert has_note(result, "the search was cut")
    assert 2 < result.evidence.evaluations < 2000


def test_the_plan_counts_products_and_compiling():
    product = jax.make_jaxpr(jnp.matmul)(np.ones((8, 8000)), np.ones((8000, 8))).jaxpr
    assert measure(product).time > 100 * measure(product).work

    def plan(equations, effort=1, time=100):
        return plan_of(10, Cost(10, equations, equations, 100, time), effort)

    assert plan(100).with_slopes
    assert not plan(100).is_cut
    assert plan(100, effort=0.1).starts == plan(100).starts
    assert plan(1500).is_cut
    assert not plan(50_000).is_empty
    assert plan(100, time=10**10).is_empty
    assert plan(5000, effort=30).with_slopes


def test_a_costly_search_examines_every_climb_that_ended_in_a_violation():
    # It has eight starts. The best is owed to rounding at p = q, and the worst lies at the edge.
    assert is_refuted_by_search(ntk.verify(Pinsker(0.502)))
