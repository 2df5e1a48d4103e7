"""The search, splitting and the draws of `every` stay on the device, of whatever kind it is."""

import contextlib
import functools
import itertools

import equinox as eqx
import jax
import numpy as np
import pytest
from scipy import stats

import ntk_consistency as ntk
from corpus.false_claims import RechtRe
from corpus.on_device import AnyShift, Cyclic, FarTail, Smooth, Table
from ntk_consistency._claims._climb import Bank, Dice
from ntk_consistency._claims._methods._search import _method, _plan
from ntk_consistency._claims._methods._search._starts import _low_quantile, varied_starts
from ntk_consistency._claims._program import _variants
from ntk_consistency._interpreter import Cost, _compile, _crew, measure


@pytest.fixture
def calls(monkeypatch):
    """The functions that waves are given, in order."""
    made, apply = [], _crew.Wave.apply

    def counted(wave, function, *shared, **options):
        made.append(function)
        apply(wave, function, *shared, **options)

    monkeypatch.setattr(_crew.Wave, "apply", counted)
    return made


def test_a_small_search_takes_few_calls(calls):
    result = ntk.verify(Smooth(), method="search")
    assert result.verdict == "holds"
    assert result.evidence.evaluations > 100_000
    assert len(calls) < 50


def test_a_run_of_splitting_takes_one_call(calls):
    result = ntk.verify(FarTail())
    runs = int(result.notes[0].partition(" runs of")[0].split()[-1])
    stages, sampling = len(result.evidence.tail.levels), 8
    assert stages > 10
    assert sum(call.__name__ == "climb" for call in calls) == 1 + runs + sampling * (2 + runs)


def test_more_effort_adds_rows_and_keeps_the_compiled_shape():
    plans = [_plan.plan_of(20, Cost(20, 50, 50, 500, 900), effort) for effort in (1, 60, 10**4)]
    assert [(plan.starts, plan.rows) for plan in plans] == [(128, 128), (128, 512), (128, 8192)]
    assert [plan.rows * plan.steps for plan in plans] == pytest.approx(
        np.multiply([1, 60, 10**4], 115_200), rel=0.01
    )


@pytest.fixture
def exported(monkeypatch):
    """Run as on an accelerator, with tasks side by side, and lower each program for two kinds."""
    programs, compiled = {}, _crew.compiled

    def exporting(function, **options):
        def call(stack, task, shared):
            arrays, fixed = eqx.partition((stack, task, shared), eqx.is_array)
            if (name := (task.__name__, jax.tree.structure(arrays))) not in programs:
                run = jax.jit(lambda arrays: function(*eqx.combine(arrays, fixed)))
                module = jax.export.export(run, platforms=["cuda", "tpu"])(arrays).mlir_module()
                assert "callback" not in module
                programs[name] = len(jax.tree.leaves(stack)[0])
            return compiled(function, **options)(stack, task, shared)

        return call

    monkeypatch.setattr(_crew, "compiled", exporting)
    for module in (_crew, _variants):
        monkeypatch.setattr(module, "on_cpu", lambda mesh: False)
    return lambda: [(name, width) for (name, _), width in programs.items()]


def test_a_search_lowers_for_accelerators_and_finds_its_counterexample_there(exported):
    result = ntk.falsify(Cyclic(10.0), effort=16, progress=False)
    assert (result.verdict, result.evidence.confirmed) == ("refuted", True)
    assert ("walk_on", 4) in exported()


def test_the_populations_lower_for_accelerators(exported):
    assert 1 < ntk.falsify(Table(), effort=4, progress=False).looseness < 1.5
    assert exported() == [("walk_on", 2)] * 2


def test_splitting_lowers_for_accelerators_and_estimates_the_rate_there(exported):
    estimate = ntk.verify(FarTail()).evidence.failure_estimate
    assert estimate == pytest.approx(stats.norm.sf(5.5), rel=0.3)
    assert dict(exported()).keys() == {"climb", "walk_on"}
    assert dict(exported())["climb"] > 1


def test_the_draws_of_every_lower_for_accelerators_and_find_the_worst_instance_there(exported):
    result = ntk.verify(AnyShift())
    assert result.verdict == "refuted"
    assert result.claim.shift == pytest.approx(0.3, abs=0.05)
    assert ("read_blocks", 8) in exported()


def test_the_bar_moves_within_a_phase_and_ctrl_c_ends_the_search(monkeypatch, calls):
    amounts = []

    @contextlib.contextmanager
    def bar(*_, **__):
        def advance(amount):
            amounts.append(amount)
            if len(amounts) == 3:
                raise KeyboardInterrupt

        yield advance

    monkeypatch.setattr(_method, "progress_bar", bar)
    monkeypatch.setattr(_plan, "LONGEST_CALL", 1)
    with pytest.raises(KeyboardInterrupt):
        ntk.verify(Smooth(), method="search")
    assert amounts == pytest.approx([128] * 3)
    assert len(calls) <= 4


@pytest.mark.parametrize("is_cpu", [True, False])
@pytest.mark.parametrize("formula", ["abcij,abcjk->bcaik", "iabjc,cjkab->abcik", "abcj,cjba->cab"])
def test_a_product_with_three_batch_axes_compiles(formula, is_cpu, monkeypatch):
    sizes, rng = dict(zip("abcijk", (5, 6, 7, 2, 3, 4), strict=True)), np.random.default_rng(0)
    left, right = (
        rng.integers(9, size=[sizes[axis] for axis in axes]).astype(np.float32)
        for axes in formula.partition("->")[0].split(",")
    )

    def total(left, right, xp=jax.numpy):
        if formula.startswith("abcij"):  # as nested calls of vmap write it
            return (xp.moveaxis(left, 0, 2) @ xp.moveaxis(right, 0, 2)).sum(axis=2)
        return xp.einsum(formula, left, right).sum(axis=2)

    monkeypatch.setattr(_compile, "on_cpu", lambda mesh: is_cpu)
    found = _compile.compiled(total, runs="briefly")(left, right)
    np.testing.assert_array_equal(found, total(left, right, np))


@pytest.mark.slow
def test_teams_side_by_side_refute_recht_and_re():
    result = ntk.falsify(RechtRe(), progress=False)
    assert (result.verdict, result.evidence.confirmed) == ("refuted", True)


class Looping(ntk.Claim):
    def draw(self, key, bound):
        x = jax.random.normal(key, (8,))
        _, y = jax.lax.while_loop(
            lambda s: s[0] < 3000 + x[0], lambda s: (s[0] + 1, jax.numpy.sin(s[1]) + x), (0.0, x)
        )
        return ntk.Inequality((y - x).sum(), 9.0)


def test_a_call_stays_short_when_the_claim_has_a_long_loop(monkeypatch):
    def planned(read, *arguments):
        _plan.planned(read, *arguments)
        step = read.crew.width * read.starts * measure(read.graph.jaxpr, trips=3000).time
        assert (read.stride - 1) * step < _plan.LONGEST_CALL
        raise KeyboardInterrupt

    monkeypatch.setattr(_method, "planned", planned)
    with pytest.raises(KeyboardInterrupt):
        ntk.falsify(Looping(), draws=4, progress=False)


def test_the_length_of_a_call_changes_no_result(monkeypatch):
    whole = ntk.verify(Cyclic(), method="search")
    monkeypatch.setattr(_plan, "LONGEST_CALL", 7e6)
    assert ntk.verify(Cyclic(), method="search").looseness == whole.looseness


@pytest.mark.usefixtures("x64")
def test_starts_from_dice_have_the_law_of_those_from_a_generator():
    rng, size = np.random.default_rng(0), 6
    bank = Bank.of(rng, 128 * size)
    cut = jax.jit(jax.vmap(lambda step: varied_starts(Dice(bank, step), 128, size)))(np.arange(99))
    cut, drawn = np.reshape(cut, (-1, size)), varied_starts(rng, 20_000, size)
    assert len(np.unique(cut, axis=0)) > 0.98 * len(cut)
    measures = [np.mean, np.ptp, lambda rows, axis: abs(rows).min(axis)]
    for statistic, rows in itertools.product(measures, [cut[::2], cut[1::2]]):
        by_row = functools.partial(statistic, axis=1)
        assert stats.ks_2samp(by_row(rows), by_row(drawn)).statistic < 0.03


def test_the_rough_quantile_is_near_the_gaussians():
    p = np.geomspace(1e-20, 0.5)
    np.testing.assert_allclose(_low_quantile(p, np), stats.norm.ppf(p), atol=0.02)
