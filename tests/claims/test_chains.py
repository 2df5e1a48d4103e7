import dataclasses
import html
import json
import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax import random
from numpy.testing import assert_allclose
from scipy import stats

import ntk_consistency as ntk
from corpus import proofs
from corpus.pitfalls import claim_of
from ntk_consistency import Inequality, chain
from ntk_consistency._claims import figures_of
from ntk_consistency._claims._statement import with_fields
from ntk_consistency.checks import false_steps


def verdicts(result):
    return [step.verdict for step in result.steps]


class Hoeffding(ntk.Claim):
    """The mean of 50 uniform numbers is within ln(1/δ)/10 of ½."""

    delta: float = 0.05
    charge: float = 2.0

    def bound(self):
        return ntk.Bound(None, failure_probability=self.charge * self.delta)

    def draw(self, key, bound):
        deviation, L = jnp.abs(random.uniform(key, (50,)).mean() - 0.5), -jnp.log(self.delta)
        return (
            chain(deviation)
            .le(jnp.sqrt(L / 100), "Hoeffding", failure_probability=2 * self.delta)
            .eq(jnp.sqrt(L) / 10)
            .le(L / 10, "ln(1/δ) ≥ 1")
        )


@pytest.fixture(scope="module")
def slipped():
    return ntk.verify(Hoeffding(0.4))


def test_a_false_step_is_named_and_the_others_go_on(slipped):
    assert [step.name for step in slipped.steps] == ["Hoeffding", "step 2", "ln(1/δ) ≥ 1"]
    assert verdicts(slipped) == ["holds", "holds", "refuted"]
    assert (slipped.verdict, slipped.conclusion.verdict) == ("refuted", "holds")
    assert "Step 3 (ln(1/δ) ≥ 1) is false, and the lemma survives." in str(slipped)
    L = -math.log(0.4)
    for drawn in (slipped.witness, ntk.replay(slipped), ntk.replay(slipped.steps[2])):
        assert_allclose([drawn.lhs, drawn.rhs], [L**0.5 / 10, L / 10])


def test_a_plain_inequality_has_no_steps():
    result = ntk.verify(claim_of(lambda key: Inequality(random.uniform(key), 1.0)), method="draws")
    assert (result.steps, result.conclusion, figures_of(result)["steps"]) == ((), None, [])
    with pytest.raises(ValueError, match="no ledger"):
        result.to_latex()


def test_the_factors_multiply_to_the_looseness():
    result = ntk.verify(Hoeffding(), draws=4000)
    assert result.verdict == "holds"
    assert_allclose(math.prod(line.factor for line in result.ledger), result.looseness)
    quantile = stats.norm.isf(0.05) / math.sqrt(12 * 50)
    assert_allclose(result.ledger[0].before, quantile, rtol=0.05)
    assert_allclose(result.ledger[2].factor, math.sqrt(math.log(20)))


@pytest.mark.parametrize("delta", [0.05, 1e-30])
def test_the_union_bound_is_held_against_the_lemma(delta):
    options = {"method": "draws", "draws": 2000}
    result = ntk.verify(Hoeffding(delta, charge=1.999), **options)
    assert false_steps(result) == {"the union bound"}
    assert_allclose(
        [result.union_bound.lhs, result.union_bound.rhs], [[2 * delta], [1.999 * delta]]
    )
    assert ntk.verify(Hoeffding(delta), **options).union_bound.verdict == "holds"


def test_a_sum_of_probabilities_may_round():
    def draw(key):
        steps = chain(random.uniform(key)).le(1.0, failure_probability=0.1)
        return steps.le(2.0, failure_probability=0.2)

    assert 0.1 + 0.2 > 0.3
    assert ntk.verify(claim_of(draw, q=0.3)).verdict == "holds"
    assert false_steps(ntk.verify(claim_of(draw), method="draws")) == {"the union bound"}


def test_alpha_is_divided_among_the_steps_that_chance_could_refute():
    result = ntk.verify(Hoeffding(), alpha=0.1)
    assert (result.alpha, result.steps[0].alpha + result.conclusion.alpha) == (0.1, 0.1)


class TwoCorners(ntk.Claim):
    x: float = ntk.every(ntk.Range(0.0, 1.0))

    def draw(self, key, bound):
        return chain(0.001).le(self.x, "low").le(0.999, "high").le(2.0, "true")


class Growing(ntk.Claim):
    n: int = ntk.every([1, 3])

    def draw(self, key, bound):
        steps = chain(0.0)
        for term in (1.0, 2.0, 1.5)[: self.n]:
            steps = steps.le(term)
        return steps


def test_each_step_has_its_own_worst_instance():
    result = ntk.checks.check_proof(TwoCorners())
    assert verdicts(result) == ["refuted", "refuted", "holds"]
    assert result.claim.x == result.steps[0].claim.x < 0.001
    assert result.steps[1].claim.x > 0.999


def test_a_step_that_only_some_instances_have_is_checked():
    result = ntk.verify(Growing())
    assert (verdicts(result), result.claim.n) == (["holds", "holds", "refuted"], 3)


@pytest.mark.slow
def test_each_step_has_its_own_search():
    def draw(key):
        x = random.uniform(key, (20,))
        total = jnp.sum(x / (jnp.roll(x, -1) + jnp.roll(x, -2)))
        return {
            "NaN": chain(jnp.sqrt(x[0] - 0.5)).le(1.0, given=x[0] >= 0.5),
            "Shapiro": chain(total).ge(10.0, "n/2").ge(x.sum() / 2).eq(x[::-1].mean() * 10),
            "for each index": Inequality(x**2, x),
        }

    result = ntk.verify(claim_of(draw))
    assert verdicts(result) == ["holds", "refuted", "holds", "holds", "holds"]
    x = result.witness.sampled["uniform"]
    assert np.sum(x / (np.roll(x, -1) + np.roll(x, -2))) < 10
    assert ntk.replay(result).rhs == result.witness.rhs
    assert result.steps[4].witness.lhs.shape == (20,)


@pytest.mark.slow
def test_equalities_need_no_tolerance_and_notice_a_small_error():
    def draw(key):
        a, b = random.normal(key, (2, 120, 120))
        x, y = a[0, 0], b[0, 0]
        return {
            "cancels": chain((x + y) ** 2 - x**2 - y**2 - 2 * x * y).eq(0.0),
            "large": chain(jnp.trace(a @ b @ a) - jnp.trace(a @ a @ b)).eq(0.0),
            "too low": chain(x * x).eq(x * x * (1 - 1e-9)),
            "too high": chain(x * x).eq(x * x * (1 + 1e-9)),
        }

    result = ntk.verify(claim_of(draw), draws=50, method="draws")
    assert verdicts(result) == ["holds", "holds", "refuted", "refuted"]


@pytest.mark.parametrize(
    ("sides", "verdict"),
    [
        (lambda u: (math.exp(60 * u) + 1, math.exp(60 * u)), "inconclusive"),
        (lambda u: (2.0, 1.0) if u < 0.2 else (1e17, 1e17), "inconclusive"),
        (lambda u: (math.exp(-25), 0.0), "inconclusive"),
        (lambda u: (1 + u + 1e-9, 1 + u), "refuted"),
        (lambda u: ((u + 3) ** 2 - u * u - 6 * u - 9, 0.0), "holds"),
        (lambda u: ((u - 0.5) ** 2, u * u - u + 0.25), "holds"),
    ],
)
def test_an_equality_that_cannot_be_confirmed_holds_only_within_rounding(sides, verdict):
    def draw(key):
        before, after = sides(float(random.uniform(key)))
        return chain(before).eq(after)

    assert ntk.verify(claim_of(draw, traced=False), method="draws", draws=200).verdict == verdict


def test_an_equality_allows_for_what_python_has_rounded():
    residue = math.log(45) - math.log(5) - math.log(9)
    steps = {"rounded": chain(residue).eq(0.0), "small": chain(1e-11).eq(0.0)}
    assert residue != 0
    assert verdicts(ntk.verify(claim_of(lambda key: steps))) == ["holds", "refuted"]


class BaseCase(ntk.Claim):
    n: int = ntk.every([1, 2, 3, 4])
    q: float = 0.2

    def bound(self):
        return ntk.Bound(None, failure_probability=self.q)

    def draw(self, key, bound):
        u = random.uniform(key)
        if self.n == 1:
            return Inequality(u, 0.95)
        if self.n == 2:
            return chain(u).eq(u).le(2.0)
        return chain(u).le(0.97, failure_probability=0.05 * self.n).le(2.0)


@pytest.mark.parametrize(("q", "false"), [(0.2, set()), (0.15, {"the union bound"})])
def test_each_instance_makes_its_own_promises(q, false):
    result = ntk.verify(BaseCase(q=q))
    assert false_steps(result) == false
    assert result.union_bound.lhs[0] == pytest.approx(0.2)


def test_a_tolerance_counts_only_where_its_step_applies():
    def draw(key):
        u = random.uniform(key)
        middle, options = jnp.where(u > 0.5, 2.0, 1e12), {"given": u > 0.5, "rtol": 1e-9}
        endless = jnp.where(u > 0.5, 2.0, jnp.inf)
        return (
            chain(u + 1).le(middle, **options).le(endless, rtol=1e-9).le(1 + (u > 0.5), **options)
        )

    assert false_steps(ntk.verify(claim_of(draw), method="draws")) == {"the conclusion"}


def test_a_lemma_about_means_may_use_an_event_and_an_equality():
    class Third(ntk.Claim):
        def bound(self):
            return ntk.Bound(None, in_expectation=True, support=(-1 / 3, 2 / 3))

        def draw(self, key, bound):
            u = random.uniform(key)
            clipped = chain(u**2).eq(jnp.minimum(u, 0.99) ** 2, failure_probability=0.1)
            return clipped.eq(1 / 3, in_expectation=True, support=(-1 / 3, 2 / 3), atol=0.05)

    result = ntk.verify(Third())
    assert (result.verdict, result.union_bound) == ("holds", None)


def test_steps_on_a_good_event_and_between_means():
    def draw(key):
        x = random.normal(key)
        good = jnp.abs(x) <= 2
        return {
            "event": chain(jnp.abs(x)).le(2.0, failure_probability=0.1),
            "on it": chain(x**2).le(4.0, "true", given=good).le(3 + x**2 / 2, "false", given=good),
            "means": chain(jnp.abs(x)).le(x**2, in_expectation=True).le(0.9, in_expectation=True),
            "never": chain(x).le(0.0, given=x > jnp.inf),
        }

    result = ntk.verify(claim_of(draw, q=0.1))
    assert false_steps(result) == {"false", "means, step 2"}
    assert verdicts(result).count("holds") == 3
    assert_allclose(result.ledger[3].before, math.sqrt(2 / math.pi), rtol=0.08)


def test_a_condition_that_nothing_pays_for_shows_in_the_conclusion():
    def draw(key, whole):
        x = random.normal(key)
        return chain(x, given=x < 1 if whole else None).le(1.0, given=x < 1)

    assert false_steps(ntk.verify(claim_of(lambda key: draw(key, False)))) == {"the conclusion"}
    assert ntk.verify(claim_of(lambda key: draw(key, True)), method="draws").verdict == "holds"


@pytest.mark.slow
def test_for_all_climbs_each_step_by_itself():
    def statement(x):
        return chain(x * (1 - x)).le(0.25, "top").le(0.24 + x, "low").le(1.2, "high")

    claim = claim_of(lambda key: ntk.for_all(statement, ntk.sets.Box(0, 1), key=key))
    result = ntk.verify(claim, draws=3)
    assert verdicts(result) == ["holds", "refuted", "refuted"]
    assert_allclose([step.witness.data for step in result.steps], [0.5, 0, 1], atol=1e-3)
    assert_allclose(result.looseness, 1.2 / 0.25, rtol=1e-5)


def test_an_eager_proof_draws_once_for_all_its_steps():
    calls = []

    def draw(key):
        calls.append(x := np.random.default_rng(np.asarray(random.key_data(key))).random())
        return chain(x * x).le(x).le(0.5, failure_probability=0.1).le(1.0)

    result = ntk.verify(claim_of(draw, q=0.1, traced=False), method="draws", draws=200)
    assert verdicts(result) == ["holds", "refuted", "holds"]
    assert len(calls) < 2 * 200


@pytest.mark.slow
def test_steps_share_what_is_compiled(compilations):
    def draw(key, count):
        x, steps = random.uniform(key, (count,)), chain(0.0)
        for term in jnp.cumsum(x):
            steps = steps.le(term + 0.1)
        return steps

    ntk.verify(claim_of(lambda key: draw(key, 2)))
    with compilations() as count:
        assert ntk.verify(claim_of(lambda key: draw(key, 8))).verdict == "holds"
        assert count() <= 5


@settings(max_examples=10)
@given(st.lists(st.integers(-2, 2), min_size=4, max_size=4), st.booleans())
def test_verdicts_on_numbers_are_pythons(terms, falls):
    class Numbers(ntk.Claim):
        terms: jax.Array

        def draw(self, key, bound):
            a, b, c, d = self.terms
            return chain(a).ge(b).eq(c).ge(d) if falls else chain(a).le(b).eq(c).le(d)

    result = ntk.verify(Numbers(np.array(terms, float)))
    a, b, c, d = np.array(terms) * (-1 if falls else 1)
    found = [part.verdict == "holds" for part in (*result.steps, result.conclusion)]
    assert found == [a <= b, b == c, c <= d, a <= d]
    assert sum(line.slack for line in result.ledger[::2]) == b - a + d - c


@pytest.mark.parametrize("traced", [True, False])
@pytest.mark.parametrize(
    ("proof", "cure"),
    [
        (lambda x: chain(x).le(1).eq(1).ge(0), "Split it into two chains"),
        (lambda x: chain(x).le(1, failure_probability=x / 2), "claim's fields alone"),
        (lambda x: chain(x).le(1, "a").le(2, "a"), "a name of its own"),
        (lambda x: chain(x).le(1, "step 2").le(2), "a name of its own"),
        (chain, "Add one"),
        (lambda x: {}, "Give it a chain"),
        (lambda x: {"a": x < 1}, "rather than comparing"),
        (lambda x: chain(x).le("why", 1), "Give the term first"),
        (lambda x: chain(x).le(1, failure_probability=-0.1), "In the step 'step 1'"),
        (lambda x: chain(x).le(1, failure_probability=np.ones(2)), "one number"),
        (lambda x: chain(x).le(1, support=(0, 1)), "Add in_expectation"),
        (lambda x: chain(x * np.ones(2)).le(1).le(np.ones(3)), "must broadcast"),
    ],
)
def test_a_mistake_names_its_cure(proof, cure, traced):
    with pytest.raises((ValueError, TypeError), match=cure):
        ntk.verify(claim_of(lambda key: proof(random.uniform(key)), q=0.5, traced=traced))


def test_unmet_hypotheses_and_an_empty_promise():
    class Unmet(Hoeffding):
        def bound(self):
            return dataclasses.replace(super().bound(), hypotheses={"δ ≤ 1/e": self.delta < 0.36})

    assert ntk.verify(Unmet(0.4)).verdict == "hypothesis_unmet"
    assert ntk.verify(Hoeffding(0.3, charge=4.0)).verdict == "inconclusive"


def test_the_other_entry_points_take_a_proof(slipped):
    assert false_steps(ntk.verify(ntk.tighten(Hoeffding(), 2))) == {"ln(1/δ) ≥ 1"}
    found = ntk.falsify(Hoeffding(), over={"delta": [0.05, 0.4]}, progress=False)
    assert (false_steps(found), found.claim.delta) == ({"ln(1/δ) ≥ 1"}, 0.4)
    assert ntk.falsify(Hoeffding(), effort=1, progress=False).verdict == "inconclusive"
    table = ntk.sweep(Hoeffding(), over={"delta": [0.05, 0.4]}, progress=False)
    assert [result.verdict for result in table.results] == ["holds", "refuted"]
    fit = ntk.fit_constant(Hoeffding(), over={"delta": [0.05]}, draws=4000, progress=False)
    assert_allclose(fit.least, stats.norm.isf(0.05) / 600**0.5 / (math.log(20) / 10), rtol=0.05)
    with pytest.raises(AssertionError, match=r"Step 3 \(ln\(1/δ\) ≥ 1\) is false"):
        ntk.testing.assert_holds(Hoeffding(0.4))


def test_a_proof_saves_loads_and_replays(slipped, tmp_path):
    ntk.io.save(tmp_path / "a.ntk", slipped)
    loaded = ntk.io.load(tmp_path / "a.ntk")
    assert (str(loaded), loaded.ledger) == (str(slipped), slipped.ledger)
    assert ntk.replay(loaded.steps[0], claim=Hoeffding(0.4)).lhs == slipped.steps[0].witness.lhs
    figures = json.loads(json.dumps(figures_of(loaded)))
    assert [step["verdict"] for step in figures["steps"]] == verdicts(slipped)
    assert figures["ledger"][2]["factor"] == slipped.ledger[2].factor


def test_a_name_stays_text(tmp_path):
    name = "<b>$\\input{x}_%\x1b[31m\n&"
    result = ntk.verify(claim_of(lambda key: {name: chain(2.0).le(1.0, name).le(3.0)}))
    ntk.report.write(result, tmp_path / "a.html")
    for page in (result._repr_html_(), (tmp_path / "a.html").read_text(encoding="utf-8")):
        assert "<b>" not in page
        assert html.escape("<b>$\\input") in page
    assert "\x1b" not in str(result) + str(result.steps[0])
    assert "\\input" not in result.to_latex()
    (label, _) = ntk.report.plot(result, tmp_path / "a.svg").axes[0].get_yticklabels()
    assert "<b>$\\input" in label.get_text()
    assert not label.get_parse_math()
    assert result.steps[0].name == name


@pytest.mark.parametrize(("claim", "false"), [proofs.SLIPS[at] for at in (0, 1, 5)])
def test_the_slip_is_found_and_the_lemma_survives(claim, false):
    result = ntk.checks.check_proof(claim)
    assert false_steps(result) == {false}
    assert verdicts(result).count("holds") == len(result.steps) - 1


@pytest.mark.parametrize("n", [1, 2, 3, 5, 10, 30, 100, 300])
def test_hoeffding_for_the_estimated_values_is_true_after_all(n):
    """The last line of the argument in docs/examples.md. 2% allows for the grid of p."""
    p, counts = np.linspace(0, 1, 2001)[:, None], np.arange(n + 1)
    masses = stats.binom.pmf(counts, n, p)
    for ratio in (30, 60, 1e3, 1e6):
        epsilon = math.sqrt(math.log(ratio) / (2 * n))
        rates = (
            2 * np.max(np.sum(masses * np.maximum(counts / n - p - h, 0), axis=1)) / (epsilon - h)
            for h in np.linspace(0, epsilon, 40, endpoint=False)
        )
        assert epsilon >= 1 or 1.02 * min(rates) < 1 / ratio


class Converts(ntk.Claim):
    x: float = eqx.field(converter=abs, default=1.0)

    def draw(self, key, bound):
        return Inequality(0.0, self.x)


class Rejects(ntk.Claim):
    x: float = 1.0

    def __check_init__(self):
        if self.x < 0:
            raise ValueError("x is negative")

    def draw(self, key, bound):
        return Inequality(0.0, self.x)


def test_the_quick_way_to_build_an_instance_skips_no_code_of_the_claims():
    assert with_fields(Converts(), x=-2.0).x == 2
    with pytest.raises(ValueError, match="x is negative"):
        with_fields(Rejects(), x=-2.0)
