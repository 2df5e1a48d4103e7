"""Through `verify`, rounding refutes nothing and hides nothing. The benchmark has more cases."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import random

import ntk_consistency as ntk
from corpus.tight_claims import FALSE, TRUE, Stated
from ntk_consistency._claims._program import _traced


@pytest.mark.parametrize("name", ["singular_gram", "variance", "float32_rotation", "multiples"])
def test_draws_that_rounding_violates_are_satisfied(name):
    result = ntk.verify(Stated(TRUE[name]), method="draws", draws=200)
    assert (result.verdict.name, result.violations) == ("holds", 0)
    assert result.evidence.confirmed is False
    assert any("only by rounding" in note for note in result.notes)


def test_a_search_passes_over_rounding():
    result = ntk.verify(Stated(TRUE["cauchy_schwarz"]))
    assert result.verdict.name == "holds"


@pytest.mark.parametrize("name", ["norm", "beside_rounding"])
def test_one_part_in_a_billion_refutes(name):
    result = ntk.verify(Stated(FALSE[name]), method="draws")
    assert (result.verdict.name, result.evidence.confirmed) == ("refuted", True)


@pytest.mark.parametrize(
    ("statement", "verdict"),
    [(TRUE["large_gram"], "inconclusive"), (FALSE["large_norm"], "refuted")],
)
def test_a_draw_that_is_too_large_is_judged_by_noise(statement, verdict, monkeypatch):
    monkeypatch.setattr(_traced, "work_of", lambda _: 1e12)
    monkeypatch.setattr(_traced, "_facts", _traced._facts.__wrapped__)  # which remembers the work
    result = ntk.verify(Stated(statement), method="draws", draws=8)
    assert (result.verdict.name, result.evidence.confirmed) == (verdict, None)


def test_only_the_real_violations_count_towards_a_rate():
    class Ties(ntk.Claim):
        """k/10 > 0.3 has probability 0.2. In float64, 3·0.1 exceeds 0.3 as well."""

        q: float

        def bound(self):
            return ntk.Bound(0.0, failure_probability=self.q)

        def draw(self, key, bound):
            return ntk.Inequality(random.randint(key, (), 0, 5) * jnp.asarray(0.1) - 0.3, bound)

    true, false = (ntk.verify(Ties(q), draws=2000) for q in (0.3, 0.1))
    assert (true.verdict.name, false.verdict.name) == ("holds", "refuted")
    assert false.violations == np.count_nonzero(false.lhs > 0.05)


class Rugged(ntk.Claim):
    """The climb is chaotic. A draw fails by 10⁻⁹ if it reaches `height`, and at no other point."""

    height: float
    in_a_loop: bool = False

    def draw(self, key, bound):
        def statement(v):
            height = jnp.sin(9 * v + jnp.roll(v, 1) ** 2).sum() + jnp.cos(7 * v @ v)
            return ntk.Inequality(height, 9.0)

        def climb(key):
            return ntk.for_all(statement, ntk.sets.Box(-3, 3, shape=6), key=key).lhs

        reached = jax.lax.map(climb, key[None])[0] if self.in_a_loop else climb(key)
        return ntk.Inequality(1e-9, abs(reached - self.height))


def at_each_height_reached(**fields):
    heights = 9 - ntk.verify(Rugged(9.0, **fields), method="draws", draws=3).rhs
    return [ntk.verify(Rugged(float(h), **fields), method="draws", draws=3) for h in heights]


def test_high_precision_sees_the_point_that_for_all_found():
    for result in at_each_height_reached():
        assert (result.verdict.name, result.evidence.confirmed) == ("refuted", True)


def test_a_violation_is_not_dismissed_where_the_point_of_for_all_cannot_be_had():
    assert "holds" not in {result.verdict.name for result in at_each_height_reached(in_a_loop=True)}
