"""A claim is about mathematics, whatever floats, machine integers and samplers make of it."""

import gc

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import random
from scipy import stats

import ntk_consistency as ntk
from corpus.pitfalls import PITFALLS, claim_of
from ntk_consistency._claims._program import _traced
from ntk_consistency._interpreter import _compile, _library, _understood
from ntk_consistency._support import on_cpu

SLOW = {"chaos_too_large_for_exact_arithmetic", "incomplete_gamma_at_a_large_shape"}


def verified(name):
    return ntk.verify(PITFALLS[name].claim, draws=PITFALLS[name].draws)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PITFALLS if name not in SLOW])
def test_the_verdict_is_right(name):
    result = verified(name)
    assert result.verdict in PITFALLS[name].right, result
    if result.verdict == "refuted" and result.claim.traced:
        assert result.evidence.confirmed
    if result.verdict == "inconclusive":
        assert result.notes


@pytest.mark.slow
def test_chaos_refutes_nothing_without_exact_arithmetic(monkeypatch):
    monkeypatch.setattr(_traced, "work_of", lambda _: 1e12)
    monkeypatch.setattr(_traced, "_facts", _traced._facts.__wrapped__)  # which remembers the work
    assert verified("two_forms_of_the_logistic_map").verdict == "inconclusive"
    assert verified("doubling_shrinks_a_long_product").verdict == "inconclusive"
    assert verified("softplus_is_above_twice_its_argument").verdict == "inconclusive"
    assert verified("rank_of_a_gram_matrix").verdict != "refuted"
    assert verified("float32_uniforms_are_distinct").verdict != "refuted"
    assert verified("a_gaussians_square_is_below_100").verdict == "refuted"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("gibbs_with_a_guard", "e-12, but it is no rounding error"),
        ("an_inner_mean_within_nine_errors", "Fewer than one draw in 10^"),
        ("a_projection_with_an_error", "a constant that was computed with an error"),
        ("a_cast_to_float32_is_exact", "cast from float64 to float32"),
    ],
)
def test_what_is_false_as_written_leads_to_its_cause(name, words):
    assert words in repr(verified(name))


def test_a_counterexample_is_printed_first_and_replays():
    result = verified("a_gaussians_square_is_below_100")
    assert repr(result).splitlines()[1].strip().startswith("counterexample by search: lhs = ")
    assert "failure rate" not in repr(result)
    assert ntk.replay(result).lhs == result.witness.sampled["normal"] ** 2 > 100


def test_a_large_poisson_has_the_rate_of_its_law():
    result = verified("a_large_poisson_at_a_loose_level")
    reach = 3 * 1e7**0.5
    rate = stats.poisson.sf(1e7 + reach, 1e7) + stats.poisson.cdf(1e7 - reach, 1e7)
    assert result.failure_interval[0] < rate < result.failure_interval[1]


def test_a_sampler_is_not_compiled_for_each_draw_that_is_confirmed(compilations):
    with compilations() as count:
        result = ntk.verify(PITFALLS["a_simplex_sums_to_one"].claim, method="draws")
    assert (result.verdict, result.evidence.confirmed) == ("holds", False)
    assert count() < 10


@pytest.mark.parametrize("renamed", ["random_bits", "jit", "folder"])
def test_a_jax_that_is_not_understood_gives_no_verdict(renamed, monkeypatch):
    if renamed == "folder":
        monkeypatch.setattr(_library, "_definition", lambda _: ("uniform", "elsewhere.py"))
    else:
        equations = _understood.equations_in(_understood._probe())
        primitive = next(each.primitive for each in equations if each.primitive.name == renamed)
        monkeypatch.setattr(primitive, "name", "renamed")
    result = ntk.verify(claim_of(lambda key: ntk.Inequality(random.uniform(key, (9,)).min(), 0.9)))
    assert result.verdict == "inconclusive"
    assert "is not understood" in result.notes[-1]


@pytest.mark.parametrize(
    ("option", "value"), [("jax_high_dynamic_range_gumbel", True), ("jax_random_seed_offset", 3)]
)
def test_options_of_jax_change_no_draw(option, value):
    claim = claim_of(
        lambda key: ntk.Inequality(random.gumbel(key) + random.normal(random.key(1)), 9.0), q=0.1
    )
    usual, before = ntk.verify(claim).lhs, getattr(jax.config, option)
    jax.config.update(option, value)
    try:
        np.testing.assert_array_equal(ntk.verify(claim).lhs, usual)
    finally:
        jax.config.update(option, before)


def test_cpu_devices_are_known_on_a_host_with_an_accelerator(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    cpu = jax.devices("cpu")[0]
    assert not on_cpu()
    assert on_cpu(jax.sharding.Mesh(np.array([cpu]), "draws"))
    with jax.default_device(cpu):
        assert on_cpu()


@pytest.mark.slow
def test_compiled_programs_do_not_pile_up():
    class Sized(ntk.Claim):
        n: int

        def draw(self, key, bound):
            return ntk.Inequality(jnp.arange(self.n).sum() * random.uniform(key), 1e9)

    def alive_after(sizes):
        for n in sizes:
            ntk.verify(Sized(n), draws=2, method="draws")
        gc.collect()
        return len(jax.devices()[0].client.live_executables())

    most = _compile._MOST_PROGRAMS
    filled = alive_after(range(1, most + 2))
    assert alive_after(range(most + 2, most + 14)) <= filled + 2
