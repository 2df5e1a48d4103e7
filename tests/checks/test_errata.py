"""The counterexamples again in mpmath, and where the printed statements do hold."""

import dataclasses
import itertools

import jax
import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ntk_consistency as ntk
from ntk_consistency import checks
from ntk_consistency.checks import _two_points
from tests import plain


def counterexample(statement):
    (claim,) = [c for c in checks.ALL if type(c) is statement and checks.expected(c) == "refuted"]
    return claim


def selected(limit):
    """The last step with ρ‖W − W₀‖ ≤ limit, and its risk."""
    with mpmath.workdps(40):
        u = mpmath.mpf(0)
        for step in itertools.count():
            following = u + 2 / (1 + mpmath.exp(u / 2))
            if following > limit:
                return step, float(mpmath.log1p(mpmath.exp(-u / 2)))
            u = following


@pytest.mark.parametrize(("statement", "entry"), [(checks.TheoremA13, 0), (checks.Lemma22, 3)])
def test_the_theorem_fails_at_its_least_radius_and_holds_at_three_times_that(statement, entry):
    claim = counterexample(statement)
    for radius, verdict, expected in [
        (4e5, "refuted", (7, 0.13717645)),
        (1.2e6, "holds", (405, 0.00248008)),
    ]:
        step, risk = selected(radius * 1e-5)
        assert (step, risk) == pytest.approx(expected, abs=1e-8)
        result = ntk.verify(dataclasses.replace(claim, radius=radius))
        assert (result.verdict, result.witness.data["best_step"]) == (verdict, step)
        assert_allclose(result.witness.data["risk"], risk, rtol=1e-10)
        assert (
            risk * 0.99
            < result.witness.lhs[entry]
            < risk
            < result.witness.lhs_upper[entry]
            < risk * 1.02
        )
        assert "bracket carries its error" in result.notes[0]
    # Too few units for the limit's error to be small: the draws can no longer be decided.
    assert ntk.verify(dataclasses.replace(claim, rho=0.05, radius=80.0), draws=5).violations == 0


def test_the_bracket_contains_a_real_network(x64):
    m, n, rho, radius = 2**18, 10**12, 0.02, 200.0
    x, y = _two_points.TWO_POINTS.x, np.array([1.0, -1.0])

    @jax.jit
    def brackets():
        run = ntk.train_limit(x, y, steps=8, rho=rho, radius=radius)
        exact = [_two_points.Bracket(*[run.risks[run.best_step]] * 3)] * 6
        model = ntk.reference.Constant([4.0])
        return _two_points.widen(
            exact, run, _two_points.TWO_POINTS, model, m=m, n=n, rho=rho, radius=radius
        )

    risks, path = plain.descend(plain.network(m, 1, rho=rho), x, y, 8)
    distances = np.linalg.norm(path, axis=(1, 2))
    best = np.argmin(np.where(distances <= radius, risks, np.inf))
    distance, risk, *_ = brackets()
    assert best == 7
    assert_allclose(risks[best], 0.137, atol=0.004)
    assert risk.lower <= risks[best] <= risk.upper
    assert distance.lower <= distances[best] <= distance.upper


def test_other_wide_instances_say_that_they_are_about_the_limit():
    noisy = ntk.data.Finite([[1.0], [-1.0]], [0.9, 0.2])
    result = ntk.verify(
        dataclasses.replace(
            counterexample(checks.TheoremA13), distribution=noisy, radius=np.inf, m=10**60
        )
    )
    assert result.verdict == "holds"
    assert "about the wide limit" in result.notes[0]
    assert np.array_equal(result.witness.lhs, result.witness.lhs_upper)


def failure_and_promise(**parameters):
    claim = checks.LemmaA2Part1(**parameters)
    bound = claim.bound()
    return claim.exact_failure_probability(bound.value), bound.failure_probability


def test_a2_part1_fails_only_in_its_corner_and_its_repair_nowhere():
    claim = counterexample(checks.LemmaA2Part1)
    with mpmath.workdps(40):
        at_least_one = float(1 - (1 - mpmath.erf(mpmath.mpf("1e-5") / mpmath.sqrt(2))) ** 1000)
    assert_allclose([claim.bound().value, at_least_one], [0.75338, 0.00794713], rtol=1e-5)
    assert_allclose(claim.exact_failure_probability(claim.bound().value), at_least_one, rtol=1e-12)

    failures = 0
    for m, tau, delta in itertools.product(
        [1, 30, 10**4], np.geomspace(1e-9, 2, 40), np.geomspace(1e-9, 0.3, 14)
    ):
        failure, promise = failure_and_promise(m=m, tau=tau, delta=delta)
        failures += failure > promise
        assert failure <= promise or (delta < 0.0063 and m * tau < np.log(1 / delta) / 32)
        assert np.less_equal(*failure_and_promise(m=m, tau=tau, delta=delta, repaired=True))
    assert failures > 20


def test_a4_fails_only_just_above_one():
    for epsilon in (1e-9, 0.9, 1.0, 1.0001, 1.11, 1.111, 2.0, 50.0):
        result = ntk.verify(checks.LemmaA4(epsilon=epsilon))
        assert result.verdict == ("refuted" if 1 < epsilon < np.pi / np.sqrt(8) else "holds")
        assert_allclose(
            result.witness.lhs[0, 0], np.pi if epsilon > 1 else np.arcsin(epsilon), rtol=1e-5
        )
        ntk.testing.assert_holds(checks.LemmaA4(epsilon=epsilon, repaired=True))


def test_proposition_13_fails_for_every_constant_without_noise_and_holds_with_it():
    tiny = ntk.verify(dataclasses.replace(counterexample(checks.Proposition13), c=1e-300))
    assert (tiny.violations, tiny.rhs.max()) == (tiny.draws, 0)
    noisy = ntk.testing.assert_holds(checks.Proposition13())
    assert_allclose(noisy.rhs.mean(), 0.25**2 * 0.5, rtol=0.05)
