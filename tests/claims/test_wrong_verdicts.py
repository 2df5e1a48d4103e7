"""Ordinary claims on which a careless checker gives the wrong verdict."""

import dataclasses
import math

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from scipy import special, stats

import ntk_consistency as ntk

uniform, normal = jax.random.uniform, jax.random.normal
CEILING = 2.0


def claim_of(draw, *, q=0.0, value=None, **members):
    methods = {
        "draw": lambda self, key, bound: draw(key, bound),
        "bound": lambda self: ntk.Bound(value, failure_probability=q),
    }
    return type(ntk.Claim)("Draft", (ntk.Claim,), methods | members)()


def drawn(claim, **options):
    return ntk.verify(claim, method="draws", **options)


def said(result, words):
    return any(words in note for note in result.notes)


def helper(x):
    return x


def test_a_changed_global_or_helper_is_seen_and_an_unchanged_one_is_not_compiled(
    monkeypatch, compilations
):
    claim = claim_of(lambda key, _: ntk.Inequality(helper(uniform(key)), CEILING))
    assert drawn(claim).verdict == "holds"
    for name, value in (("CEILING", 0.5), ("helper", lambda x: 4 * x)):
        with monkeypatch.context() as patch:
            patch.setitem(globals(), name, value)
            assert drawn(claim).verdict == "refuted"
    with compilations() as count:
        assert drawn(claim).verdict == "holds"
        assert count() == 0


def test_an_array_changed_in_place_is_seen():
    limits = np.full(3, 2.0)
    claim = claim_of(lambda key, _: ntk.Inequality(uniform(key, (3,)), limits))
    assert drawn(claim).verdict == "holds"
    limits[1] = 0.5
    assert drawn(claim).verdict == "refuted"


def test_999_violations_do_not_pass_for_few():
    def draw(key, bound):
        return ntk.Inequality(uniform(key), bound)

    values = np.sort(drawn(claim_of(draw, value=2.0), draws=144_681).lhs)
    result = drawn(claim_of(draw, q=0.0065, value=values[-1000:-998].mean()), draws=144_681)
    assert (result.violations, result.verdict) == (999, "inconclusive")
    assert result.failure_interval[1] == pytest.approx(0.0076043, rel=1e-5)


def binomial_cdf(count, draws, rate):
    """By the sum of the terms' logarithms, which shares nothing with the incomplete beta."""
    k = np.arange(count)
    steps = np.log((draws - k) / (k + 1)) + math.log(rate) - math.log1p(-rate)
    return math.exp(special.logsumexp(draws * math.log1p(-rate) + np.r_[0, np.cumsum(steps)]))


@pytest.mark.parametrize("draws", [2001, 14_681, 144_681, 1_234_567, 10**7])
def test_the_limits_agree_with_the_binomial_tail_at_every_count(draws):
    from ntk_consistency._claims._methods import failure_interval

    for count in range(2001):
        lower, upper = failure_interval(draws, count, count, 1e-3)
        assert math.isclose(binomial_cdf(count, draws, upper), 1e-3, rel_tol=1e-6), count
        if count:
            assert math.isclose(1 - binomial_cdf(count - 1, draws, lower), 1e-3, rel_tol=1e-5), (
                count
            )


def test_that_binomial_tail_is_mpmaths():
    exact = mpmath.fsum(
        mpmath.binomial(5000, k) * mpmath.mpf("0.01") ** k * mpmath.mpf("0.99") ** (5000 - k)
        for k in range(31)
    )
    assert binomial_cdf(30, 5000, 0.01) == pytest.approx(float(exact), rel=1e-9)


class AntiConcentration(ntk.Claim):
    def bound(self):
        return ntk.Bound(stats.norm.ppf(0.55), failure_probability=0.1)

    def draw(self, key, bound):
        return ntk.Inequality(bound, abs(normal(key)))

    def exact_failure_probability(self, bound):
        return 2 * stats.norm.cdf(bound) - 1


class Shifted(AntiConcentration):
    """The bound is only a part of the right side."""

    def draw(self, key, bound):
        return ntk.Inequality(10 + normal(key), 11.155890 + bound)

    def exact_failure_probability(self, bound):
        return stats.norm.sf(1.155890 + bound) - 1e-6


@pytest.mark.parametrize(("claim", "factor"), [(AntiConcentration(), 1.5), (Shifted(), 1.03)])
def test_a_formula_is_not_trusted_with_a_tightening_that_it_knows_nothing_of(claim, factor):
    assert ntk.verify(claim).verdict == "holds"
    tightened = ntk.tighten(claim, factor)
    assert ntk.verify(tightened).verdict != "holds"
    result = ntk.verify(tightened, draws=3000)
    assert (result.verdict, result.evidence.method) == ("refuted", "draws")
    assert said(result, "exact failure probability is not used")


def test_the_largest_draw_is_not_passed_off_as_a_far_quantile():
    def draw(key, bound):
        return ntk.Inequality(normal(key), bound)

    def formula(self, bound):
        return stats.norm.sf(bound)

    exact = ntk.verify(claim_of(draw, q=1e-9, value=5.5, exact_failure_probability=formula))
    assert (exact.verdict, exact.evidence.method) == ("refuted", "exact")
    assert exact.looseness == pytest.approx(5.5 / stats.norm.isf(1e-9))
    plain = drawn(claim_of(draw, q=1e-9, value=5.5), draws=1000)
    assert plain.looseness is None
    assert said(plain, "No looseness")


def naive_logsumexp(x):
    return jnp.log(jnp.exp(x).sum())


@pytest.mark.parametrize(
    ("sides", "verdict", "words"),
    [
        (lambda x: (jnp.exp(2 * x[0]), jnp.exp(x[0])), "refuted", "In exact arithmetic"),
        (lambda x: (-jnp.exp(x[0]), -jnp.exp(2 * x[0])), "refuted", "Floats give -inf and -inf"),
        (lambda x: (naive_logsumexp(x), x.max() + math.log(3)), "holds", "floats gave"),
        (lambda x: (1 / (0 * x[0]), x[0]), "inconclusive", "infinite"),
        (lambda x: (x[0], 1 / (0 * x[0])), "holds", "division by zero"),
        (lambda x: (-x.min(), naive_logsumexp(-x)), "holds", "high precision"),
    ],
)
def test_overflow_decides_nothing_that_exact_arithmetic_does_not(sides, verdict, words):
    result = drawn(claim_of(lambda key, _: ntk.Inequality(*sides(800 + uniform(key, (3,))))))
    assert result.verdict == verdict
    assert said(result, words)


def test_an_infinite_bound_is_vacuous():
    result = drawn(claim_of(lambda key, bound: ntk.Inequality(uniform(key), bound), value=math.inf))
    assert (result.verdict, result.vacuous) == ("holds", True)


@pytest.mark.parametrize("traced", [True, False])
@pytest.mark.parametrize("sides", [lambda u: (100j * u, 1), lambda u: (u, [2 + 0j])])
def test_complex_sides_are_refused(sides, traced):
    claim = claim_of(lambda key, _: ntk.Inequality(*sides(uniform(key))), traced=traced)
    for variant in (claim, ntk.tighten(claim, 2)):
        with pytest.raises(TypeError, match="complex"):
            ntk.verify(variant)


@pytest.mark.parametrize("traced", [True, False])
def test_shapes_that_pair_all_entries_by_accident(traced):
    def crossed(shift, *, axes=(slice(None),), size=5):
        def draw(key, _):
            x = uniform(key, (5,))
            return ntk.Inequality(x[:, None], (x[:size] + shift)[axes])

        return claim_of(draw, traced=traced, default_draws=5)

    for claim in (crossed(0.01), crossed(1.0), crossed(0.01, size=4)):
        with pytest.raises(ValueError, match=r"shape \(5, 1\).*ravel.*all pairs"):
            drawn(claim)
    assert drawn(crossed(0.01, axes=(None, slice(None)))).verdict == "refuted"


class Rotation(ntk.Claim):
    A: jax.Array
    as_difference: bool = False

    def draw(self, key, bound):
        x = normal(key, (2,))
        lhs, rhs = jnp.linalg.norm(self.A @ x), jnp.linalg.norm(x)
        return ntk.Inequality(lhs - rhs, 0.0) if self.as_difference else ntk.Inequality(lhs, rhs)


@pytest.mark.parametrize("as_difference", [False, True])
def test_a_float32_field_refutes_nothing_by_its_rounding(as_difference):
    rotation = jnp.array([[0.6, -0.8], [0.8, 0.6]])
    result = ntk.verify(Rotation(rotation, as_difference))
    assert result.verdict != "refuted"
    assert said(result, "the field A is float32")
    assert ntk.verify(Rotation(1.01 * rotation, as_difference)).verdict == "refuted"


@pytest.mark.parametrize("traced", [True, False])
def test_float32_steps_refute_nothing_by_their_rounding(traced):
    def draw(key, _):
        x = normal(key, (7,), jnp.float32)
        return ntk.Inequality(x @ (3 * x), jnp.linalg.norm(x) * jnp.linalg.norm(3 * x))

    result = drawn(claim_of(draw, traced=traced), draws=50)
    assert result.verdict != "refuted"
    assert said(result, "float32")


@pytest.mark.parametrize("traced", [True, False])
@pytest.mark.parametrize(("lhs", "verdict"), [(0.0, "holds"), (2.0, "refuted")])
def test_one_computation_is_one_draw(lhs, verdict, traced):
    def constant(**members):
        return claim_of(lambda key, _: ntk.Inequality(lhs, 1.0), q=0.01, traced=traced, **members)

    with pytest.warns(UserWarning, match="ignores its key"):
        result = ntk.verify(constant())
    assert (result.verdict, result.draws) == ("inconclusive", 1)
    declared = ntk.verify(constant(default_draws=1))
    assert (declared.verdict, declared.draws) == (verdict, 1)
    assert "failure rate" not in str(declared)
    assert ntk.verify(ntk.tighten(constant(default_draws=1), 3.0)).verdict == verdict


def test_a_key_that_only_the_witness_or_a_loops_carry_holds_is_ignored():
    def draw(key, _):
        total = jax.lax.scan(lambda c, _: ((c[0] + 1, c[1]), None), (0.0, key), length=3)[0][0]
        return ntk.Inequality(total, 4.0, witness=uniform(key))

    with pytest.warns(UserWarning, match="ignores its key"):
        assert ntk.verify(claim_of(draw, q=0.1)).verdict == "inconclusive"


@pytest.mark.parametrize("use", [uniform, jax.jit(uniform), lambda k: jax.random.key_data(k)[0]])
def test_an_eager_event_that_never_happens_is_still_random(use):
    claim = claim_of(lambda key, _: ntk.Inequality(float(use(key) < 0), 0.5), q=0.3, traced=False)
    for _ in range(2):  # the second time, jit takes its fast path
        assert ntk.verify(claim).verdict == "holds"


def test_a_rare_condition_is_shown_with_its_own_count():
    def draw(key, _):
        return ntk.Inequality(2.0, 1.0, given=uniform(key) < 0.01)

    result = ntk.verify(claim_of(draw, q=0.05), draws=2000)
    assert result.verdict == "holds"
    assert f"{result.violations} of {result.violations} were violated" in str(result)


def test_a_witness_is_replayed_only_by_its_own_class():
    result = ntk.verify(AntiConcentration())
    with pytest.raises(ValueError, match="about AntiConcentration"):
        ntk.replay(dataclasses.replace(result, claim=None), claim=Shifted())


def test_a_users_names_are_their_own():
    names = "_parameters _name _notes _replace _statement _written _as_drawn remarks"
    members = {name: lambda self, argument: None for name in names.split()}
    claim = claim_of(lambda key, _: ntk.Inequality(uniform(key), 2.0), **members)
    assert drawn(ntk.tighten(claim, 1.5)).verdict == "holds"


def test_an_eager_draw_is_given_only_the_seeds_keys():
    keys = []
    claim = claim_of(
        lambda key, _: keys.append(key) or ntk.Inequality(uniform(key), 2), traced=False
    )
    ntk.verify(claim, draws=3, seed=5)
    assert keys == [jax.random.fold_in(jax.random.key(5), index) for index in range(3)]


def test_a_size_beyond_any_machine_is_refused_with_the_limit():
    class Huge(ntk.Claim):
        m: int

        def draw(self, key, bound):
            return ntk.Inequality(normal(key, (self.m, 2)).sum() / self.m, 1.0)

    with pytest.raises(ValueError, match=r"m = 1\.00e\+30.*2\*\*63"):
        ntk.verify(Huge(10**30))


def test_a_bounds_notes_are_shown_and_saved(tmp_path):
    class Noted(AntiConcentration):
        def bound(self):
            return dataclasses.replace(super().bound(), notes=("Only for d = 1.",))

    ntk.io.save(tmp_path / "noted.ntk", ntk.verify(Noted()))
    assert "Only for d = 1." in str(ntk.io.load(tmp_path / "noted.ntk"))
    with pytest.raises(ValueError, match="notes"):
        ntk.Bound(1.0, notes=[1])
