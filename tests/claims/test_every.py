"""A claim with `every` is judged at the worst instance that can be found."""

import json
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import random
from scipy import stats
from typer.testing import CliRunner

import ntk_consistency as ntk
from corpus.every import Bernstein, Cantelli, Coins, Feige, HoeffdingsLemma, Markov
from ntk_consistency._cli import app
from ntk_consistency.sets import Box, Choice, Law, Laws


@pytest.fixture
def quickly(monkeypatch):
    """For what needs no sharp search."""
    monkeypatch.setattr("ntk_consistency._claims._hunt._evolution.MOST_SCREENED", 2000)


@pytest.mark.slow
@pytest.mark.parametrize("sharp", [Cantelli, Markov, HoeffdingsLemma])
def test_a_sharp_constant_holds_and_one_a_hundredth_smaller_does_not(sharp):
    true, false = ntk.verify(sharp(1.0)), ntk.verify(sharp(0.99))
    assert (true.verdict, false.verdict, false.evidence.confirmed) == ("holds", "refuted", True)
    assert true.looseness == pytest.approx(1, abs=1e-3)


@pytest.mark.slow
def test_the_worst_law_has_nearly_the_worst_rate():
    result = ntk.verify(Feige(0.57))
    law = result.claim.law
    sums, weights = np.zeros(1), np.ones(1)
    for _ in range(5):
        sums, weights = np.add.outer(sums, law.atoms), np.multiply.outer(weights, law.weights)
    assert result.verdict == "refuted"
    assert weights[sums > 6].sum() > 0.97 * (1 - (5 / 6) ** 5)


def test_a_missing_union_bound_is_found():
    result = ntk.verify(Coins(2.0))
    biases, counts = result.claim.biases[:, None], np.arange(101)
    is_near = abs(counts / 100 - biases) <= result.bound.value
    rate = 1 - np.prod(np.sum(stats.binom.pmf(counts, 100, biases) * is_near, axis=1))
    assert result.verdict == "refuted"
    assert rate > 0.09


class Heads(ntk.Claim):
    bias: float = ntk.every(ntk.Range(0.0, 0.3))
    q: float = 0.3

    def bound(self):
        return ntk.Bound(0.5, failure_probability=self.q)

    def draw(self, key, bound):
        return ntk.Inequality(random.bernoulli(key, self.bias), bound)


@pytest.mark.usefixtures("quickly")
def test_the_draws_go_on_until_they_decide():
    near, far, sharp = (ntk.verify(Heads(q=q)) for q in (0.29, 0.6, 0.3))
    assert (near.verdict, far.verdict, sharp.verdict) == ("refuted", "holds", "inconclusive")
    assert far.draws < 1000 < near.draws <= sharp.draws == Heads.max_draws
    assert ntk.verify(Heads(q=0.29), draws=50).draws == 50


@pytest.mark.slow
@pytest.mark.usefixtures("quickly")
def test_a_refuted_instance_repeats_saves_loads_replays_and_is_drawn(tmp_path):
    claim = Bernstein(delta=0.05)
    result, again = ntk.verify(claim, seed=3), ntk.verify(claim, seed=3)
    assert result.verdict == "refuted"
    assert repr(result) == repr(again)
    assert "for every n: in [5, 20, 100]" in repr(result)
    assert type(result.claim.n) is int
    assert type(result.claim.law.atoms) is np.ndarray

    ntk.io.save(tmp_path / "worst.ntk", result)
    loaded = ntk.io.load(tmp_path / "worst.ntk")
    assert repr(loaded) == repr(result)
    np.testing.assert_array_equal(loaded.evidence.instance["law"].atoms, result.claim.law.atoms)
    assert ntk.replay(loaded, claim=claim).lhs == ntk.replay(result).lhs == result.witness.lhs
    assert "worst law" in ntk.report.plot(loaded).axes[1].get_xlabel()
    ntk.report.write(loaded, tmp_path / "page.html")
    assert "for every law" in (tmp_path / "page.html").read_text()


class Activation(ntk.Claim):
    function: object = ntk.every([jnp.tanh, lambda x: x, lambda x: 2 * x])
    size: int = ntk.every(ntk.Range(1, 3))
    index: int = ntk.every(lambda claim: list(range(claim.size)))
    x: jax.Array = ntk.every(lambda claim: Box(0, claim.top, (claim.size,)))
    top: float = ntk.every(Choice([0.5, 2.0]))

    def __check_init__(self):
        assert self.index < self.size == len(self.x)

    def draw(self, key, bound):
        return ntk.Inequality(self.function(self.x[self.index]), 3.9)


@pytest.mark.slow
@pytest.mark.usefixtures("quickly")
def test_values_may_depend_on_other_fields_in_any_order(tmp_path):
    result = ntk.verify(Activation())
    assert (result.verdict, result.draws, result.witness.lhs) == ("refuted", 1, 4)
    ntk.io.save(tmp_path / "worst.ntk", result)
    assert ntk.replay(ntk.io.load(tmp_path / "worst.ntk"), claim=Activation()).lhs == 4
    assert ntk.verify(Activation(top=0.5, size=1)).verdict == "holds"


class Deviation(ntk.Claim):
    """The variance of a mean of n numbers in [0, 1] is at most c/n. The least c is ¼."""

    n: int = 4
    c: float = 1.0
    law: Law = ntk.every(Laws(Box(0, 1), atoms=2))

    def bound(self):
        value = self.c / self.n
        return ntk.Bound(value, in_expectation=True, support=(-value, 1))

    def draw(self, key, bound):
        return ntk.Inequality((self.law.sample(key, self.n).mean() - self.law.mean) ** 2, bound)


@pytest.mark.slow
@pytest.mark.usefixtures("quickly")
def test_means_and_the_studies_take_the_worst_instance():
    rows = ntk.sweep(Deviation(), over={"c": [0.2, 0.3]}, progress=False).rows
    assert [row.result.verdict for row in rows] == ["refuted", "holds"]
    fit = ntk.fit_constant(Deviation(), over={"n": [2, 8, 32]}, progress=False)
    assert fit.least == pytest.approx(0.25, rel=0.06)
    assert not fit.grows
    rate = ntk.scaling(Deviation(), over={"n": [2, 8, 32]})
    assert rate.lhs.exponent == pytest.approx(-1, abs=0.05)
    ntk.testing.assert_refuted(ntk.tighten(Deviation(), 5.0))


class FarTail(ntk.Claim):
    scale: float = ntk.every(ntk.Range(0.1, 1.0))
    q: float = 1e-9

    def bound(self):
        return ntk.Bound(5.5, failure_probability=self.q)

    def draw(self, key, bound):
        return ntk.Inequality(self.scale * random.normal(key), bound)


@pytest.mark.slow
@pytest.mark.usefixtures("quickly")
def test_a_far_tail_is_refuted_or_inconclusive():
    result = ntk.verify(FarTail())
    assert (result.verdict, result.evidence.method) == ("refuted", "splitting")
    assert result.evidence.failure_estimate == pytest.approx(stats.norm.sf(5.5), rel=0.5)
    assert ntk.verify(FarTail(q=1e-7)).verdict == "inconclusive"


class Always(ntk.Claim):
    level: float = ntk.every(Box(0, 1))

    def draw(self, key, bound):
        return ntk.Inequality(self.level * random.uniform(key, (10,)).mean(), 0.95)


class Eager(ntk.Claim):
    p: float = ntk.every(Box(0, 1))
    traced = False

    def bound(self):
        return ntk.Bound(None, hypotheses={"p ≤ 0.4": self.p <= 0.4})

    def draw(self, key, bound):
        return ntk.Inequality(stats.binom.pmf(1, 4, self.p), 0.42)


@pytest.mark.slow
@pytest.mark.usefixtures("quickly")
def test_the_draws_are_searched_too_and_an_eager_claim_is_one_computation():
    assert ntk.verify(Always()).evidence.method == "search"
    result = ntk.verify(Eager())
    assert (result.verdict, result.draws) == ("refuted", 1)
    assert result.claim.p == pytest.approx(0.25, abs=0.01)
    assert ntk.verify(Eager(ntk.every(Box(0.5, 1)))).verdict == "hypothesis_unmet"


@pytest.mark.slow
@pytest.mark.usefixtures("quickly")
def test_falsify_takes_every_and_sets():
    pinned = Markov(0.9, Law([1.0], [1.0]), 3.0)
    over = {"law": Laws(Box(0, math.inf), mean=1.0)}
    assert ntk.falsify(pinned, over=over, progress=False).verdict == "refuted"
    assert ntk.falsify(Markov(1.0), progress=False).verdict == "inconclusive"


@pytest.mark.usefixtures("quickly")
def test_the_command_line_pins_a_field(tmp_path):
    path = tmp_path / "draft.py"
    path.write_text("from corpus.every import Markov\nCLAIMS = [Markov(0.9)]\n")
    done = CliRunner().invoke(app, ["check", str(path), "--set", "t=4", "--json"])
    (result,) = json.loads(done.stdout)["results"]
    assert (done.exit_code, result["parameters"]["t"]) == (1, 4)
    assert list(result["evidence"]["quantified"]) == ["law"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (3, "list of choices"),
        ("abc", "list of choices"),
        ([], "empty"),
        (Box, "not the class Box"),
        (Law([0.0], [1.0]), "one point of"),
        ((Box(0, 1), 3), "tuple or dict of such sets"),
    ],
)
def test_every_of_what_is_no_set(values, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        ntk.every(values)


def test_an_unpinned_claim_where_only_an_instance_makes_sense():
    with pytest.raises(TypeError, match=r"every\(Range\(1e-06, 0.5, log=True\)\).*Pin it"):
        Bernstein().bound()
    with pytest.raises(TypeError, match=r"every\(Laws.*result.claim"):
        Bernstein().draw(random.key(0), None)
    with pytest.raises(TypeError, match=r"every bias.*holds no value"):
        ntk.replay(ntk.verify(Heads(0.1)), claim=Heads())


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        (Heads(ntk.every(Box(0, 1, (2,)))), "annotated as a float"),
        (Deviation(n=ntk.every(Box(1, 5))), "ntk.Range"),
        (Heads(ntk.every(lambda claim: [claim.bias / 2])), "on themselves"),
        (Heads(ntk.every(lambda claim: 0.5)), "What the function of bias returns"),
    ],
)
def test_values_that_do_not_suit_their_field(claim, cause):
    with pytest.raises(ValueError, match=cause):
        ntk.verify(claim)
