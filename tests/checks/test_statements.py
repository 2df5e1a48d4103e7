"""What is particular to single statements."""

import dataclasses
import itertools

import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ntk_consistency as ntk
from ntk_consistency import checks, data
from ntk_consistency.checks._lemma_a2 import mean_relu_norm
from tests import plain


class OneSide(ntk.Claim):
    """The entries from `start` up to `stop` of another claim, with their right sides divided."""

    claim: ntk.Claim
    start: float
    stop: float
    factor: float = 1.0
    default_draws = 100

    def bound(self):
        return self.claim.bound()

    def draw(self, key, bound):
        drawn = self.claim.draw(key, bound)
        index = jnp.arange(drawn.lhs.size).reshape(drawn.lhs.shape)
        chosen = drawn.given & (self.start <= index) & (index < self.stop)
        return dataclasses.replace(drawn, rhs=drawn.rhs / self.factor, given=chosen, witness=None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "edges"),
    [
        (checks.LemmaA1Part1(), range(7)),
        (checks.LemmaA1Part2(), range(5)),
        (checks.LemmaA2Part3(), range(5)),
        (checks.LemmaA4(), [0, 2, 4]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_side_can_fail(claim, edges):
    for start, stop in itertools.pairwise(edges):
        looseness = ntk.testing.assert_holds(OneSide(claim, start, stop)).looseness
        ntk.testing.assert_refuted(OneSide(claim, start, stop, 2 * looseness))


def test_the_mean_of_a2_part3():
    assert_allclose([mean_relu_norm(1), mean_relu_norm(16)], [0.39894228, 2.71589075], atol=1e-8)
    assert 0 < np.sqrt(10**6 / 2) - mean_relu_norm(10**6) < 5 / np.sqrt(8e6)


@pytest.mark.parametrize(("step_size", "excess"), [(4, -1.247e-5), (4.04, 8.908e-5), (8, 3.987e-2)])
def test_the_regret_inequality_is_sharp_at_four(step_size, excess, x64):
    net, x, y = (
        ntk.Network(signs=[1], init_weights=[[0.1]], rho=1.0),
        np.ones((2, 1)),
        np.array([1, -1]),
    )
    run = ntk.train(net, x, y, steps=1, step_size=step_size)
    after = plain.loss(y * np.asarray(ntk.linearized(run.last, x))).mean()
    assert_allclose(
        run.distances[1] ** 2 + 2 * step_size * (after - run.risks[0]), excess, rtol=1e-3
    )


@pytest.mark.slow
def test_a10_measures_the_regret_of_a_real_run_and_sees_too_large_a_step(compilations):
    claim = checks.LemmaA10(m=5, n=7, steps=4, rho=0.5, step_size=16.0)
    assert ntk.verify(claim).verdict == "holds"
    with compilations() as count:
        for scaled in (4.1, 8):
            result = ntk.verify(dataclasses.replace(claim, rho=2.0, step_size=scaled / 4), seed=1)
            assert result.verdict == "hypothesis_unmet"
            assert result.violations > 0
    assert count() == 0

    for seed in range(4):
        witness = ntk.verify(claim, seed=seed, draws=1).witness
        net, x, y, weight = (witness.data[name] for name in ("net", "x", "y", "sample_weight"))
        path = net.init_weights + plain.descend(net, x, y, 4, weight=weight)[1]

        def regret_side(weights, net=net, x=x, y=y, weight=weight, path=path):
            logits = np.array(
                [plain.forward(net, x, *pair) for pair in zip(weights, path[:-1], strict=True)]
            )
            return 32 * np.cumsum(plain.loss(y * logits) @ weight)

        for row, z in [(0, path[0]), (3, path[-1])]:
            distances = np.sum((path - z) ** 2, axis=(1, 2))
            assert_allclose(witness.lhs[row], distances[1:] + regret_side(path[1:]), rtol=1e-10)
            assert_allclose(witness.rhs[row], distances[0] + regret_side([z] * 4), rtol=1e-10)


def test_a7_part3_promises_nothing_at_an_ordinary_delta_and_does_not_recompile(compilations):
    claim = checks.LemmaA7Part3(m=32, d=1, delta=1e-3)
    assert ntk.verify(claim).verdict == "holds"
    with compilations() as count:
        result = ntk.verify(dataclasses.replace(claim, delta=0.1, rho=3), seed=5)
        assert ntk.verify(dataclasses.replace(claim, R_V=0.5)).verdict == "hypothesis_unmet"
    assert (count(), result.verdict, result.vacuous) == (0, "inconclusive", True)
    assert result.witness.data.net.displacement.dtype == np.float64


def test_a_users_reference_model():
    model = ntk.reference.FromWeights(lambda v: 6 * jnp.tanh(v), d=1, norm=6)
    claim = checks.Equation21(reference=model, distribution=data.Sphere(0.3, 1))
    assert ntk.verify(claim).looseness == pytest.approx(1, abs=1e-3)  # where tanh saturates
    result = ntk.verify(claim, method="draws")
    assert (result.verdict, result.bound.value) == ("holds", 12)
    assert 1.3 < result.looseness < 1.6  # E tanh² is 0.39


def test_b1_needs_a_continuous_p():
    step = data.Interval(lambda x: jnp.where(x < 0.3, 0.2, 0.8))
    assert not checks.LemmaB1(distribution=step).bound().hypotheses["p is continuous"]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: checks.LemmaA7Part3(m=0), "m must be"),
        (lambda: checks.LemmaA7Part3(delta=2.0), "delta must be"),
        (lambda: checks.LemmaA7Part3(delta=0.1, log_delta=-1.0), "Give one"),
        (lambda: ntk.verify(checks.LemmaA7Part3(m=10**40)), "GiB"),
        (lambda: checks.LemmaA10(distribution=np.eye(2)), "Empirical"),
        (lambda: checks.LemmaA3(h="other"), "'zero' or 'linearization'"),
        (lambda: checks.LemmaA8(sign=0.0), "sign"),
        (lambda: checks.LemmaA11(reference=ntk.reference.Constant([1.0])), "Match them"),
        (lambda: checks.Lemma22(m=10**40, step_size=1.0), "wide limit"),
        (lambda: checks.LemmaB1(distribution=data.Sphere(0.3, 2)), "Interval"),
    ],
)
def test_bad_parameters(build, message):
    with pytest.raises(ValueError, match=message):
        build()
