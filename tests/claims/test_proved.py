"""Elementary inequalities through `verify`."""

import dataclasses
import math
import subprocess
import sys

import jax
import jax.numpy as jnp
import pytest

import ntk_consistency as ntk
from corpus.as_claims import claim_of
from corpus.inequalities import FIRST
from ntk_consistency import checks
from ntk_consistency.sets import Box, Simplex

REALS = Box(-math.inf, math.inf)


class Tangent(ntk.Claim):
    c: float = 1.0
    x: float = ntk.every(REALS)

    def draw(self, key, bound):
        return ntk.Inequality(self.c + self.x, jnp.exp(self.x))


@pytest.mark.parametrize("name", FIRST)
def test_a_tight_inequality_is_proved(name):
    assert ntk.testing.assert_proved(claim_of(FIRST[name])).evidence.method == "proof"


def test_the_default_proves_and_says_of_what():
    result = ntk.verify(Tangent(c=0.9))
    assert (result.verdict, result.proved) == ("holds", True)
    assert "proved for: x in (−∞, ∞)" in str(result)
    assert "0.9 as that decimal" in str(result)
    assert not ntk.verify(Tangent(), method="draws").proved


def test_assert_proved_fails_with_the_obstacle():
    class Sorted(Tangent):
        x: jax.Array = ntk.every(Box(0, 1, 3))

        def draw(self, key, bound):
            return ntk.Inequality(jnp.sort(self.x)[0], 1.0)

    with pytest.raises(AssertionError, match=r"(?s)Expected a proof.*not proved: it uses sort"):
        ntk.testing.assert_proved(Sorted())


def test_a_bound_that_reads_a_quantified_field_is_opaque():
    class InTheBound(Tangent):
        def bound(self):
            return ntk.Bound(0.0 if self.x == 0.123 else 1.0)

        def draw(self, key, bound):
            return ntk.Inequality(jnp.cos(self.x), bound)

    result = ntk.verify(InTheBound())
    assert not result.proved
    assert "Move its formula into draw()" in result.notes[-1]


def test_limits_that_depend_on_an_unknown_are_not_taken_at_one_value():
    class Below(Tangent):
        x: float = ntk.every(ntk.Range(0, 1))
        y: float = ntk.every(lambda claim: ntk.Range(0, claim.x + 1e-9))

        def draw(self, key, bound):
            return ntk.Inequality(self.y, 0.75)

    assert ntk.verify(Below(), method="proof").verdict == "refuted"


class Sampled(ntk.Claim):
    def draw(self, key, bound):
        x = jax.random.uniform(key, minval=-3, maxval=3)
        return ntk.Inequality(1 + x, jnp.exp(x))


def test_a_samplers_support_is_the_domain():
    assert ntk.verify(Sampled()).proved


@pytest.mark.parametrize(("width", "verdict"), [(0.0, "holds"), (1e-7, "refuted")])
def test_the_provers_point_refutes_only_where_samples_can_fall(width, verdict):
    """Its point is the needle's end. A search comes upon the needle on some seeds, but not on 0."""

    class Needle(ntk.Claim):
        def draw(self, key, bound):
            x = jax.random.uniform(key)
            return ntk.Inequality(jnp.where((x >= 0.375) & (x <= 0.375 + width), 2.0, 0.0), 1.0)

    result = ntk.verify(Needle())
    assert (result.verdict, result.proved) == (verdict, False)


def test_lists_ranges_of_integers_and_simplices_are_domains():
    class Bernoulli(ntk.Claim):
        n: int = ntk.every([1, 2, 5])
        m: int = ntk.every(ntk.Range(1, 10**6))
        p: jax.Array = ntk.every(Simplex(2))

        def draw(self, key, bound):
            return ntk.Inequality(1 - self.n * self.p[0], self.m * self.p[1] ** self.n)

    result = ntk.verify(Bernoulli(), method="proof")
    assert result.proved
    assert [*result.evidence.certificate.arguments] == ["n=1", "n=2", "n=5"]


@pytest.mark.parametrize(("limit", "verdict"), [(0.5, "holds"), (0.49, "refuted")])
def test_a_small_ball_keeps_its_radius(limit, verdict):
    class Product(Tangent):
        x: jax.Array = ntk.every(ntk.sets.Ball(1.0, shape=2))

        def draw(self, key, bound):
            return ntk.Inequality(self.x[0] * self.x[1], limit)

    result = ntk.verify(Product(), method="proof")
    assert (result.verdict, result.proved) == (verdict, verdict == "holds")


def test_a_point_that_only_the_prover_finds_refutes():
    class Spike(Tangent):
        def draw(self, key, bound):
            return ntk.Inequality(jnp.where(self.x == 17.375, 2.0, 0.0), 1.0)

    result = ntk.verify(Spike())
    assert (result.verdict, result.claim.x, result.evidence.confirmed) == ("refuted", 17.375, True)


class Softplus(ntk.Claim):
    slip: float = 0.0
    x: float = ntk.every(REALS)

    def draw(self, key, bound):
        x = self.x
        return (
            ntk.chain(jnp.log1p(jnp.exp(x)) - jnp.maximum(x, 0))
            .eq(jnp.log1p(jnp.exp(-abs(x))), "both signs")
            .le(jnp.exp(-abs(x)) - self.slip, "ln(1 + u) ≤ u")
            .le(1.0, "exp is increasing")
        )


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "proof"])
def test_a_chain_is_proved_step_by_step(method, tmp_path):
    result = ntk.verify(Softplus(), method=method)
    assert result.proved
    assert str(result).count("proved") >= 4
    ntk.io.save(tmp_path / "r.ntk", result)
    loaded = ntk.io.load(tmp_path / "r.ntk")
    assert loaded.proved
    ntk.replay(loaded, claim=Softplus())
    with pytest.raises(ValueError, match="proves something other"):
        ntk.replay(loaded, claim=Softplus(slip=0.1))


@pytest.mark.slow
def test_a_false_step_leaves_the_others_proved():
    result = ntk.verify(Softplus(slip=0.1))
    assert [x.proved for x in result.steps] == [True, False, True]
    assert (result.verdict, result.proved) == ("refuted", False)


def test_a_step_that_one_setting_has_is_checked():
    class Extra(ntk.Claim):
        x: float = ntk.every(ntk.Range(0.0, 1.0))
        n: int = ntk.every(ntk.Range(1, 40))

        def draw(self, key, bound):
            extra = {"extra": ntk.Inequality(self.x, 0.5)} if self.n == 37 else {}
            return {"square": ntk.Inequality(self.x**2, self.x), **extra}

    result = ntk.verify(Extra(), method="proof")
    assert (result.verdict, result.claim.n) == ("refuted", 37)


def test_no_tolerance_but_the_users_enters_a_proof():
    class Residue(ntk.Claim):
        def draw(self, key, bound):
            return ntk.chain(5e-14).eq(0.0)

    result = ntk.verify(Residue(), method="proof")
    assert (result.verdict, result.proved) == ("holds", False)


def test_steps_under_conditions_do_not_prove_their_conclusion():
    class Conditional(Tangent):
        def draw(self, key, bound):
            return ntk.chain(self.x).le(0.0, given=self.x <= 0).le(1.0)

    result = ntk.verify(Conditional(), method="proof")
    assert all(step.proved for step in result.steps)
    assert (result.conclusion.verdict, result.proved) == ("refuted", False)


@pytest.mark.slow
@pytest.mark.parametrize("case", checks.PROVED, ids=lambda case: type(case.claim).__name__)
def test_the_cores_of_the_papers_lemmas_are_proved_and_are_sharp(case):
    assert checks.check_proof(case.claim).proved
    assert ntk.verify(ntk.tighten(case.claim, 1.01)).verdict == "refuted"


def test_a_class_that_changes_its_fields_is_not_proved_about():
    class Changed(Tangent):
        def __post_init__(self):
            if isinstance(self.x, float):
                object.__setattr__(self, "c", 1.5)

    assert ntk.verify(dataclasses.replace(Changed()), method="proof").verdict == "refuted"


def test_the_solvers_load_only_when_they_are_needed():
    code = "import sys, ntk_consistency.io; print({'sympy', 'clarabel'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
