"""Each counterexample again by other means, and where the printed statements do hold."""

import dataclasses
import itertools
import math

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ntk_consistency as ntk
from ntk_consistency import bounds, checks, data


def counterexample(statement):
    return next(c for c in checks.ALL if type(c) is statement and checks.expected(c) == "refuted")


def selected(limit):
    """The last step with ρ‖W − W₀‖ ≤ limit, and its risk."""
    with mpmath.workdps(40):
        u = mpmath.mpf(0)
        for step in itertools.count():
            following = u + 2 / (1 + mpmath.exp(u / 2))
            if following > limit:
                return step, float(mpmath.log1p(mpmath.exp(-u / 2)))
            u = following


@pytest.mark.slow
@pytest.mark.parametrize(("statement", "entry"), [(checks.TheoremA13, 0), (checks.Lemma22, 3)])
def test_the_theorem_fails_at_its_least_radius_and_holds_at_three_times_that(statement, entry):
    claim = counterexample(statement)
    for radius, verdict, expected, width in [
        (4e5, "refuted", (7, 0.13717645), 1e-3),
        (1.2e6, "holds", (405, 0.00248008), 1e-2),
    ]:
        step, risk = selected(radius * 1e-5)
        assert (step, risk) == pytest.approx(expected, abs=1e-8)
        result = ntk.verify(dataclasses.replace(claim, radius=radius))
        assert (result.verdict, result.witness.data["best_step"]) == (verdict, step)
        assert result.draws == 1
        assert_allclose(result.witness.data["risk"], risk, rtol=1e-10)
        lower, upper = result.witness.lhs[entry], result.witness.lhs_upper[entry]
        assert risk * (1 - 2 * width) < lower < risk < upper < risk * (1 + 2 * width)
        assert "bracket carries its error" in " ".join(result.notes)
    assert result.looseness > 50  # not the 1 of ‖W − W₀‖ ≤ R_gd


def failure_and_promise(claim):
    bound = claim.bound()
    return claim.exact_failure_probability(bound.value), bound.failure_probability


def test_a2_part1_fails_only_in_its_corner_and_its_repair_nowhere():
    claim = counterexample(checks.LemmaA2Part1)
    with mpmath.workdps(40):
        at_least_one = float(1 - (1 - mpmath.erf(mpmath.mpf("1e-5") / mpmath.sqrt(2))) ** 1000)
    assert_allclose([claim.bound().value, at_least_one], [0.75338, 0.00794713], rtol=1e-5)
    assert_allclose(failure_and_promise(claim)[0], at_least_one, rtol=1e-12)

    failures = 0
    for m, tau, delta in itertools.product(
        [1, 30, 10**4], np.geomspace(1e-9, 2, 40), np.geomspace(1e-9, 0.3, 14)
    ):
        printed = checks.LemmaA2Part1(m=m, tau=tau, delta=delta)
        failure, promise = failure_and_promise(printed)
        failures += failure > promise
        assert failure <= promise or (delta < 0.0063 and m * tau < np.log(1 / delta) / 32)
        assert np.less_equal(*failure_and_promise(dataclasses.replace(printed, repaired=True)))
    assert failures > 20


def test_a2_part1_at_the_origin_breaks_the_repaired_formula_too():
    result = ntk.verify(checks.LemmaA2Part1(x_norm=0.0, repaired=True))
    assert (result.verdict, result.violations) == ("hypothesis_unmet", result.draws)
    assert not result.bound.hypotheses["x ≠ 0"]


def test_a7_part1_survives_the_repair_of_a2_part1():
    """Its proof needs |S| ≤ 9u√(1 + L), where u = (R_V·m)^(2/3), and |S| is at most m."""
    for m, R_V, L in itertools.product(*[np.geomspace(1, 1e12, 25)] * 3):
        u = (R_V * m) ** (2 / 3)
        assert min(m, 2 * u + math.sqrt(2 * u * L) + 2 * L / 3) <= 9 * u * math.sqrt(1 + L)


def test_the_tents_meet_both_conditions_of_a3_and_break_its_conclusion():
    claim = counterexample(checks.LemmaA3)
    assert_allclose(failure_and_promise(claim), [0.15, 0.05 / 0.45])
    assert_allclose(failure_and_promise(dataclasses.replace(claim, repaired=True)), [0.15, 0.3])
    assert all(claim.bound().hypotheses.values())

    tents = [ntk.verify(claim, seed=seed, draws=60).witness.data for seed in range(20)]
    assert {float(tent["centre"]) for tent in tents} == {-1, 0, 1}
    x = np.linspace(-1, 1, 2001)  # 450 of these steps make ε
    heights = np.maximum(0, 1 - np.abs(x - np.c_[[-1, 0, 1]]) / tents[0]["half_width"])
    assert np.count_nonzero(heights, axis=0).max() == 1  # so h(x) ≠ 0 with probability δ at most
    change = np.abs(heights[:, 450:] - heights[:, :-450]).max()
    assert_allclose([change, claim.bound().value], 1 / 1.001)


def test_the_repair_of_a3_holds_for_all_tents():
    failures = 0
    for epsilon, d, R_V in itertools.product(np.geomspace(1e-4, 0.99, 60), [1, 2], [0.0, 5.0]):
        printed = checks.LemmaA3(h="tents", m=1, d=d, R_V=R_V, epsilon=epsilon)
        is_false = np.greater(*failure_and_promise(printed))
        failures += is_false
        assert d == 1 or not is_false
        assert np.less_equal(*failure_and_promise(dataclasses.replace(printed, repaired=True)))
    assert failures > 40


def test_the_lemmas_that_use_a3_survive_its_repair():
    """Their proofs, run at δ/2 with every cover point paid for, give no more than they state."""
    for m, d, extra in itertools.product(
        [1, 2, 3, 5, 40, 10**4, 10**12], [1, 2, 3, 50], [0, 3, 500]
    ):
        if m < math.log(math.e * m * d):
            continue
        points, epsilon = math.ceil(m * d**1.5) ** d, 1 / (m * d)
        assert 1 + 4 * points <= 2 * (1 + 3 * mpmath.mpf(m * d**1.5) ** d)
        assert 1 + 6 * points <= 2 * 6 * (m * d * d) ** d

        def parts(L, m=m, d=d, epsilon=epsilon):
            spectral = math.sqrt(m) + math.sqrt(d) + math.sqrt(2 * L)
            return spectral * epsilon, 11 * ((1 + math.log(d * m) + L) / m) ** (1 / 4)

        # At ρ = R_V = 1. A larger R_V only adds room, and below these L nothing is promised.
        L, sizes = math.log(4) + extra, {"m": m, "d": d, "rho": 1}
        halved = L + math.log(2)
        lipschitz, cover = parts(halved)
        proved = 1 + 2 * halved + lipschitz + cover
        assert proved <= bounds.lemma_a6_part2(R_V=1, log_delta=-L, **sizes).value
        proved = 9 * (1 + halved) ** (1 / 4) / m ** (1 / 6) + epsilon + 2 * lipschitz + cover
        assert proved <= bounds.lemma_a7_part3(R_V=1, log_delta=-L, **sizes).value
        if (m, d, extra) == (1, 1, 0):  # with the printed 6, which the first term of part 1 proves
            assert proved - 3 * (1 + halved) ** (1 / 4) == pytest.approx(31.6, abs=0.05)

        L = math.log(6) + extra
        halved = L + math.log(2) + d * math.log(m * d * d)
        lipschitz, cover = parts(halved)
        stated = bounds.lemma_a11(R=1, log_delta=-L, **sizes).terms
        assert 2 * (1 + halved) + lipschitz <= stated["initialisation"]
        assert math.sqrt(2 * (1 + halved) / m) + 6 * epsilon + cover <= stated["sampling"]


def test_a4_fails_only_just_above_one():
    for epsilon in (1e-9, 0.9, 1.0, 1.0001, 1.11, 1.111, 2.0, 50.0):
        result = ntk.verify(checks.LemmaA4(epsilon=epsilon), method="draws")
        assert result.verdict == ("refuted" if 1 < epsilon < np.pi / np.sqrt(8) else "holds")
        assert_allclose(
            result.witness.lhs[0, 0], np.pi if epsilon > 1 else np.arcsin(epsilon), rtol=1e-5
        )
        repaired = checks.LemmaA4(epsilon=epsilon, repaired=True)
        assert ntk.verify(repaired, method="draws").verdict == "holds"


@pytest.mark.parametrize("p", [0.5, 1.0])
def test_proposition_13_fails_for_every_constant_where_p_is_a_half_or_one(p):
    result = ntk.verify(checks.Proposition13(distribution=data.Interval(p, low=0.0, high=1.0)))
    assert (result.verdict, result.violations, result.rhs.max()) == ("refuted", result.draws, 0)
    assert "No c > 0" in " ".join(result.notes)


def test_proposition_13_fails_on_noisy_data_too_if_delta_is_near_one():
    printed = checks.Proposition13(n=1, delta=0.99, c=1 / 64)
    assert ntk.verify(printed, draws=2000).verdict == "refuted"
    for c in (None, 1 / 64):
        result = ntk.verify(dataclasses.replace(printed, c=c, repaired=True))
        assert result.verdict == "hypothesis_unmet"
        assert not result.bound.hypotheses["δ ≤ 1/2"]
