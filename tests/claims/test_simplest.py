"""The simplest counterexample is short, is in its set, and is one when it is typed in elsewhere."""

import dataclasses
import json
import math
import re
from fractions import Fraction

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jax import random

import ntk_consistency as ntk
from corpus.every import AdamsSum, Bernstein, Markov
from corpus.false_claims import Shapiro
from corpus.hard_truths import Always
from ntk_consistency import sets
from ntk_consistency._claims import figures_of
from ntk_consistency._claims._short import Layout, Shrinker, exact_text, latex_of


def typed_in(result, label):
    """The numbers of one line of the print, as exact fractions."""
    (line,) = (line for line in str(result).splitlines() if line.strip().startswith(f"{label}:"))
    return [*map(Fraction, re.findall(r"-?[\d.]+(?:e[-+]\d+|/\d+)?", line.rpartition(": ")[2]))]


@pytest.fixture(scope="module")
def shapiro():
    return ntk.verify(Shapiro(20))


def test_shapiros_inequality_fails_at_two_digit_decimals(shapiro):
    x = typed_in(shapiro, "at witness")
    assert len(x) == 20
    assert all(0 <= entry < 1 and (100 * entry).denominator == 1 for entry in x)
    assert sum(x[i - 2] / (x[i - 1] + x[i]) for i in range(20)) < 10
    assert shapiro.simplest.data.tolist() == [*map(float, x)]
    assert not np.array_equal(shapiro.witness.data, shapiro.simplest.data)


def test_it_is_saved_replayed_and_in_the_json_and_the_latex(shapiro, tmp_path):
    ntk.io.save(tmp_path / "found.ntk", shapiro)
    loaded = ntk.io.load(tmp_path / "found.ntk")
    again = ntk.replay(dataclasses.replace(loaded, witness=loaded.simplest), claim=Shapiro(20))
    assert again.rhs == shapiro.simplest.rhs < 10
    point = json.loads(json.dumps(figures_of(loaded)))["simplest"]["point"]
    assert point == {"witness": shapiro.simplest.data.tolist()}
    listed = loaded.simplest.to_latex(tmp_path / "found.tex").partition("$= (")[2]
    assert [*map(float, re.findall(r"[\d.]+", listed))] == point["witness"]
    assert listed in (tmp_path / "found.tex").read_text()


@pytest.mark.slow
def test_a_size_shrinks_and_a_rule_is_named():
    result = ntk.verify(AdamsSum(False, limit=1.0))
    assert result.claim.steps == result.parameters["steps"] == 31
    assert "1/√t for t = 1, …, 31" in str(result)
    assert r"(1/\sqrt{t})_{t=1}^{31}" in result.simplest.to_latex()
    g = np.array(typed_in(result, "worst g"), float)
    assert np.sum(g / np.sqrt(np.arange(1, 32))) > 2 * np.linalg.norm(g)
    assert abs(g).max() <= 1
    assert ntk.replay(result).lhs == result.simplest.lhs


def test_a_law_gets_few_atoms_and_keeps_its_mean():
    result = ntk.verify(Markov(0.99))
    law, t = result.claim.law, Fraction(str(result.claim.t))
    outcomes = [
        [Fraction(x).limit_denominator(100) for x in pair]
        for pair in zip(law.atoms, law.weights, strict=True)
    ]
    assert np.count_nonzero(law.weights) == 2
    assert sum(atom * weight for atom, weight in outcomes) == 1
    assert sum(weight for atom, weight in outcomes if atom >= t) > Fraction(99, 100) / t
    assert result.evidence.instance["law"] is law


@pytest.mark.slow
def test_a_rate_has_no_simplest_but_its_instance_is_ordinary():
    result = ntk.verify(Bernstein(n=5))
    law, delta = result.claim.law, result.claim.delta
    assert (result.verdict, result.simplest) == ("refuted", None)
    assert delta >= 0.01
    assert np.array_equal(law.weights, law.weights.round(2))
    x = np.random.default_rng(0).choice(law.atoms, (20_000, 5), p=law.weights)
    widths = np.sqrt(2 * x.var(axis=1, ddof=1) * math.log(2 / delta) / 5)
    assert np.mean(law.mean - x.mean(axis=1) > widths) > delta


def test_what_holds_has_none():
    assert (
        ntk.verify(Always(lambda key: (random.uniform(key), 2.0)), method="draws").simplest is None
    )


def limit_that_is_sampled(key):
    first, second = random.split(key)
    top = random.uniform(first, minval=0.25, maxval=0.45)
    return random.uniform(second, minval=0.12, maxval=top), 0.3


def one_key_twice(key):
    return random.uniform(key) + random.uniform(key, minval=1, maxval=3), 1.7


def one_key_for_many_limits(key):
    return jax.vmap(lambda top: random.uniform(key, maxval=top))(jnp.arange(1.0, 4)).sum(), 5


def a_key_that_is_sampled(key):
    first, second = random.split(key)
    labels = random.randint(first, (2,), 0, 3)
    return jnp.ptp(jax.vmap(lambda i: random.normal(random.fold_in(second, i)))(labels)), 1


def a_tie_in_float32(key):
    x, y = random.normal(key, (2,), jnp.float32)
    return (x == y) | (abs(x - y - 1.234) < 0.01), 0.5


def a_sampler_with_no_rule(key):
    first, second = random.split(key)
    return random.binomial(second, 30, random.uniform(first)), 20


def shares(key):
    return random.dirichlet(key, jnp.ones(4))[:2].prod(), 0.2


def a_tie(key):
    x, y = random.uniform(key, (2,))
    return (x == y) + ((x > 0.6) & (y < 0.3)), 0.5


def nothing_over_nothing(key):
    x, y = random.exponential(key, (2,))
    return 0.5, (x / (x + y) < 0.8).astype(float)


@pytest.mark.parametrize(
    ("sides", "is_possible"),
    [
        (limit_that_is_sampled, lambda top, x: 0.3 < x < top < 0.45 and round(x, 2) == x),
        (one_key_twice, lambda x, y: y == pytest.approx(1 + 2 * x)),
        (one_key_for_many_limits, lambda x: np.allclose(x, x[0] * np.arange(1, 4))),
        (a_key_that_is_sampled, lambda labels, x: labels[0] != labels[1]),
        (a_tie_in_float32, lambda x: x[0] != x[1]),
        (a_sampler_with_no_rule, lambda p, count: 0 < p < 1),
        (shares, lambda p: p.tolist() == [0.5, 0.5, 0, 0]),
        (a_tie, lambda x: x[0] > 0.6 and 0 <= x[1] < 0.3),
        (nothing_over_nothing, lambda x: x.tolist() == [1, 0]),
    ],
)
def test_it_is_a_draw_that_could_happen_and_no_accident(sides, is_possible):
    result = ntk.verify(Always(sides))
    assert result.simplest.lhs > result.simplest.rhs
    assert is_possible(*result.simplest.sampled.values())


@pytest.mark.slow
def test_the_point_of_for_all_stays_in_its_sets():
    class Points(ntk.Claim):
        default_draws = 2

        def draw(self, key, bound):
            over = sets.Simplex(3), sets.PSD(2), sets.UnitSphere(2), sets.Choice([2, 7])

            def statement(point):
                p, a, u, k = point
                return ntk.Inequality(p[0] * p[1] + a[0, 1] + u[0] * u[1] + k, 8.15)

            return ntk.for_all(statement, over, key=key)

    p, a, u, k = ntk.verify(Points()).simplest.data
    assert p[0] * p[1] + a[0, 1] + u[0] * u[1] + k > 8.15
    assert (p.min(), p.sum(), k) == (0, 1, 7)
    assert np.array_equal(a, a.T.round(2))
    assert np.all(abs(np.linalg.eigvalsh(a) - 0.5) < 0.5 + 1e-15)
    assert np.linalg.norm(u) == pytest.approx(1, abs=1e-15)


@pytest.mark.slow
def test_a_field_shrinks_at_the_samples_that_a_search_found():
    class Peak(ntk.Claim):
        scale: float = ntk.every(ntk.Range(0.3137, 2.7183))

        def draw(self, key, bound):
            return ntk.Inequality(self.scale * random.uniform(key, (30,)).mean(), 2.3)

    result = ntk.verify(Peak())
    scale, (x,) = result.claim.scale, result.simplest.sampled.values()
    assert round(scale, 1) == scale <= 2.7183
    assert scale * x.mean() > 2.3
    assert ntk.replay(result).lhs == result.witness.lhs > 2.3


@pytest.mark.slow
def test_each_false_step_has_its_own():
    class Proof(ntk.Claim):
        def draw(self, key, bound):
            x = random.normal(key)
            return ntk.chain(x).le(x**2, "a $ square").le(x**2 + 1, "one more")

    result = ntk.verify(Proof())
    assert result.steps[0].simplest.sampled == result.simplest.sampled == {"normal": 0.5}
    assert result.steps[1].simplest is None


def test_a_users_name_stays_text_in_the_latex():
    class Named(ntk.Claim):
        def draw(self, key, bound):
            a = random.normal(key, (2, 2))
            return ntk.Inequality(a[0, 1], 0.5, witness={r"$\input{a_b}%": a})

    latex = ntk.verify(Named()).simplest.to_latex()
    assert r"\input" not in latex
    assert r"\begin{array}{rr} 0 & 1 \\ 0 & 0 \end{array}" in latex


@given(st.floats(allow_nan=False, allow_infinity=False) | st.fractions(-9, 9, max_denominator=30))
def test_a_printed_number_is_that_number(number):
    assert float(Fraction(exact_text(np.float64(number)))) == float(number)


def test_a_hundred_numbers_are_never_cut():
    x = np.random.default_rng(0).normal(size=(4, 25))
    assert json.loads(exact_text(x)) == x.tolist()


@given(st.integers(0, 2**32))
def test_the_shrinker_keeps_its_predicate_and_finds_short_numbers(seed):
    rng = np.random.default_rng(seed)
    center = rng.uniform(-5, 5, 3)

    def heights(points):
        return 0.1 - np.linalg.norm(points - center, axis=1)

    stages = Shrinker(Layout([center]), heights, count=32, batches=40, rng=rng).stages()
    assert np.all(heights(np.array(stages)) > 0)
    assert np.array_equal(stages[-1], stages[-1].round(1))


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(
    ("one", "inside", "outside"),
    [
        (sets.Box(0, 1), 1.0, 1.000001),
        (sets.Ball(1.0, shape=2), [0.0, 1], [0.1, 1]),
        (sets.UnitSphere(2), [0.6, 0.8], [0.6, 0.79]),
        (sets.Simplex(3), [0.1, 0.2, 0.7], [0.1, 0.2, 0.7 + 1e-12]),
        (sets.PSD(2), [[0.5, 0.5], [0.5, 0.5]], [[0.5, 0.1], [0.1 + 1e-12, 0.5]]),
        (sets.Choice([-1, 1]), 1, 0),
    ],
)
def test_a_set_knows_its_points(one, inside, outside):
    assert one._contains(jnp.array(inside))
    assert not one._contains(jnp.array(outside))


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("limit", [{"mean": 0.5}, {"variance": 0.25}, {"subgaussian": 0.51}])
def test_laws_know_their_points(limit):
    contains = eqx.filter_jit(sets.Laws(sets.Box(0, 2), atoms=2, **limit)._contains)
    assert contains(sets.Law([0.0, 1.0], [0.5, 0.5]))
    assert not contains(sets.Law([0.0, 1.1], [0.5, 0.5]))


def doublings(x):
    return jax.lax.while_loop(lambda state: state[0] < 1, lambda s: (2 * s[0], s[1] + 1), (x, 0))[1]


def test_a_loop_that_would_not_end_at_zero_is_stopped():
    class Field(ntk.Claim):
        x: float = ntk.every(sets.Box(-0.77, 0.913))

        def draw(self, key, bound):
            return ntk.Inequality(doublings(abs(self.x)).clip(max=3), 2.5)

    assert ntk.verify(Field()).claim.x in (0.1, 0.2)
    result = ntk.verify(Always(lambda key: (doublings(random.uniform(key)), 2.5)))
    assert result.simplest.sampled["uniform"] in (0.1, 0.2)


@pytest.mark.slow
def test_code_that_raises_at_a_simple_value_loses_nothing():
    class Eager(ntk.Claim):
        traced = False
        n: int = ntk.every([7, 3])
        x: float = ntk.every(ntk.Range(-0.77, 0.913))

        def draw(self, key, bound):
            return ntk.Inequality(self.n + {True: 1}[self.x != 0], 3.5)

    def inverse(x):
        return np.linalg.inv(np.reshape(x, (1, 1))).reshape(())

    def sides(key):
        x = random.normal(key)
        return jax.pure_callback(inverse, x, x, vmap_method="sequential"), 1.5

    assert ntk.verify(Eager()).claim.n == 3
    assert 0 < ntk.verify(Always(sides)).simplest.sampled["normal"] < 2 / 3


def test_an_instance_meets_a_strict_hypothesis_as_it_is_typed():
    class Sum(ntk.Claim):
        a: float = ntk.every(ntk.Range(0, 1))
        b: float = ntk.every(ntk.Range(0, 1))

        def bound(self):
            return ntk.Bound(0.799, hypotheses={"a + b < 0.8": self.a + self.b < 0.8})

        def draw(self, key, bound):
            return ntk.Inequality(self.a + self.b, bound)

    found = ntk.verify(Sum()).claim
    assert Fraction("0.799") < Fraction(str(found.a)) + Fraction(str(found.b)) < Fraction("0.8")


@pytest.mark.slow
def test_an_instance_does_not_fail_by_a_nan_that_a_comparison_hides():
    class Signs(ntk.Claim):
        x: jax.Array = ntk.every(sets.Box(-1, 2, (2,)))

        def draw(self, key, bound):
            flips = jnp.sign(self.x / jnp.linalg.norm(self.x)) != jnp.sign(self.x)
            return ntk.Inequality(flips.sum() + (self.x[0] > 1.7), 0.5)

    assert ntk.verify(Signs()).claim.x.tolist() == [2, 0]


def test_a_matrix_of_long_numbers_is_typeset_in_rows_that_can_break():
    latex = latex_of({"a": np.random.default_rng(0).normal(size=(2, 5))}, 2.0, 1.0)
    assert "array" not in latex
    assert latex.count(r"\allowbreak") == 9
