"""The bound on the wide limit's error contains real networks, and decides only where narrow."""

import dataclasses
import math

import jax
import numpy as np
import pytest

import ntk_consistency as ntk
from ntk_consistency import checks, data
from ntk_consistency.checks._corollary_23 import weighted_sample
from ntk_consistency.checks._early_stopping import TWO_POINTS
from ntk_consistency.checks._wide_limit import LimitError, excess_within, risk_within
from tests import plain


@pytest.mark.parametrize(("d", "radius"), [(1, 20.0), (2, 15.0), (3, math.inf)])
def test_the_bracket_contains_a_real_network(d, radius, x64):
    m, rho, steps = 2**16, 0.1, 6
    x, y = plain.sample(5, d)
    probes = np.r_[x, plain.sample(20, d, seed=2)[0]]
    run = ntk.train_limit(x, y, steps=steps, rho=rho, radius=radius)
    error = LimitError(m, d, rho, steps, 0.0)
    output_error, distance = error.selection(run, radius)

    net = plain.network(m, d, rho=rho)
    risks, path = plain.descend(net, x, y, steps)
    distances = np.linalg.norm(path, axis=(1, 2))
    best = np.argmin(np.where(distances <= radius, risks, np.inf))
    outputs = plain.forward(net, probes, net.init_weights + path[best])
    assert np.abs(plain.forward(net, probes)).max() <= error.start
    assert np.abs(outputs - run.best(probes)).max() <= output_error
    assert distance.lower <= distances[best] <= distance.upper


def test_an_offset_moves_the_limits_run_by_no_more_than_the_bound_says():
    """The step that matters at a huge width: f starts at b, not at 0, and nothing else differs."""
    rng = np.random.default_rng(0)
    for trial in range(30):
        x, y = plain.sample(6, 2, seed=trial)
        gram, offset = plain.limit_kernel(x, x), 0.01 * rng.choice([-1, 1], 6)
        clean, moved = np.zeros((2, 6))
        for step in range(1, 300):
            clean = clean + 4 * y / (1 + np.exp(y * (gram @ clean))) / 6
            moved = moved + 4 * y / (1 + np.exp(y * (gram @ moved + offset))) / 6
            apart = moved - clean
            assert apart @ gram @ apart <= 0.01**2 * 2 * step / 3


def test_risks_and_excess_risks_of_nearby_outputs_stay_in_their_brackets(x64):
    rng = np.random.default_rng(1)
    p, logits = rng.random((500, 4)), rng.normal(size=(500, 4)) * rng.random((500, 1)) * 4
    size = 10 ** rng.uniform(-3, 1, 500)
    moved = logits + size[:, None] * rng.choice([-1, 1], (500, 4))

    def risk(logits):
        return np.mean(p * plain.loss(logits) + (1 - p) * plain.loss(-logits), axis=1)

    bayes = risk(np.log(p / (1 - p)))
    for bracket, value in [
        (risk_within(risk(logits), size), risk(moved)),
        (excess_within(risk(logits) - bayes, size), risk(moved) - bayes),
    ]:
        assert np.all((bracket.lower <= value) & (value <= bracket.upper))


def test_a_start_that_is_far_from_zero_decides_nothing():
    claim = checks.Lemma22(m=10**46, n=10**20, rho=1.0, steps=2, delta=1e-23, repaired=True)
    result = ntk.verify(claim)
    assert (result.verdict, result.draws, result.undecided) == ("inconclusive", 1, 1)


def test_quadrature_in_place_of_the_sample_decides_nothing():
    wide = checks.TheoremA13(m=10**60, n=10**24, rho=1e-6, steps=20, radius=1.2e7, repaired=True)
    result = ntk.verify(dataclasses.replace(wide, distribution=data.Interval(0.3)))
    assert result.verdict == "inconclusive"
    assert "decides nothing about the network" in " ".join(result.notes)


@pytest.mark.parametrize("Z", ["start", "last"])
def test_lemma_22_on_a_real_network_that_meets_its_hypotheses(Z):
    claim = checks.Lemma22(rho=1e-4, step_size=100.0, radius=3.0, Z=Z, part="sample", delta=1e-3)
    result = ntk.verify(claim)
    assert (result.verdict, result.bound.failure_probability) == ("holds", 3 * 32 * 1e-3)
    assert all(check.agrees for check in checks.cross_checks(result))


def test_the_part_at_3n_delta_is_false_at_the_least_radius_too():
    wide = {"m": 10**46, "n": 10**20, "rho": 1e-5, "steps": 2000, "distribution": TWO_POINTS}
    result = ntk.verify(checks.Lemma22(**wide, radius=4e5, delta=1e-23, part="sample"))
    assert (result.verdict, len(result.witness.lhs)) == ("refuted", 2)
    assert result.bound.value == pytest.approx(0.12858928, abs=1e-8)


def test_a_merged_sample_has_the_law_of_the_distribution(x64):
    atoms = data.Finite([[1.0], [-0.5]], [0.9, 0.3], mass=[0.2, 0.8])
    x, y, weight = weighted_sample(jax.random.key(0), atoms, 10**5)
    law = {(1.0, 1): 0.18, (1.0, -1): 0.02, (-0.5, 1): 0.24, (-0.5, -1): 0.56}
    found = {(float(a), int(b)): float(w) for a, b, w in zip(x[:, 0], y, weight, strict=True)}
    assert found == pytest.approx(law, abs=0.01)
