"""Each right side against a separate transcription of the paper, in mpmath."""

import inspect
import math

import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import e, exp, log, mpf, sqrt

from ntk_consistency import bounds


def third(value):
    return mpmath.cbrt(value)


def sixth(value):
    return mpmath.root(value, 6)


def fourth(value):
    return mpmath.root(value, 4)


def tau_1(p):
    return 3 * p.rho * (p.R_B + 2 * p.R_V) * third(p.R_V) * fourth(log(e / p.delta)) / sixth(p.m)


def tau_3(p):
    value = 25 * p.rho * third(p.R_V) ** 4 * sqrt(log(e * p.d * p.m / p.delta)) / sixth(p.m)
    return value, (1 + 3 * (p.d**2 * p.m) ** p.d) * p.delta


def tau_n(p):
    return 80 * sqrt(p.d * log(e * p.m**2 * p.d**3 / p.delta)) ** 3 / sqrt(p.n)


def tau_0(p, R):
    sampling = 20 * R * sqrt(p.d * log(e * p.m**2 * p.d**3 / p.delta)) / fourth(p.m)
    return 6 * p.rho * p.d * log(e * p.m * p.d**2 / p.delta) + sampling


def capped_exp(value):
    return exp(value) if value < 1e6 else mpmath.inf


def lemma_22(p):
    B = min(p.radius, 3 * p.R_Z + 2 * e * sqrt(p.step_size * p.steps * p.empirical_reference_risk))
    tau = 25 * p.rho * third(B) ** 4 * sqrt(p.d * log(e * p.m**2 * p.d**3 / p.delta)) / sixth(p.m)
    value = (
        capped_exp(4 * tau) * p.reference_risk
        + capped_exp(3 * tau) * (p.rho * p.R_Z) ** 2 * p.epsilon
        + capped_exp(4 * tau) * (B + p.R_Z) * p.rho * tau_n(p)
    )
    return value, (3 * p.n + 16) * p.delta


def theorem(p):
    R, risk = max(4, p.rho, p.R), p.reference_risk
    inner = capped_exp(tau_0(p, R)) * risk + R * tau_n(p)
    B = min(p.radius, 3 * R / p.rho + 4 * e / p.rho * sqrt(p.steps) * sqrt(inner))
    tau = (
        100
        * p.rho
        * third(B) ** 4
        * sqrt(p.d * log(e * p.n * p.m**2 * p.d**3 / p.delta))
        / sixth(p.m)
    )
    value = (
        (risk - p.bayes_risk)
        + (capped_exp(tau + tau_0(p, R)) - 1) * risk
        + capped_exp(tau) * R**2 / (8 * p.steps)
        + capped_exp(tau) * (p.rho * B + R) * tau_n(p)
    )
    return value, 25 * p.delta


PAPER = {
    "lemma_a1_part1": lambda p: (p.tau, 0),
    "lemma_a2_part1": lambda p: (
        p.m * p.tau + sqrt(8 * p.m * p.tau * log(1 / p.delta)),
        3 * p.delta,
    ),
    "lemma_a2_part2": lambda p: (sqrt(p.m) + sqrt(p.d) + sqrt(2 * log(1 / p.delta)), p.delta),
    "lemma_a2_part3": lambda p: (p.x_norm * sqrt(2 * log(1 / p.delta)), 2 * p.delta),
    "lemma_a2_part4": lambda p: (sqrt(p.d) + sqrt(2 * log(1 / p.delta)), p.delta),
    "lemma_a3": lambda p: (
        p.r_2 + p.r_1 + 11 * p.R_V * p.rho * fourth(log(e * p.d * p.m / p.delta) / p.m),
        (sqrt(p.d) / p.epsilon) ** p.d * p.delta,
    ),
    "lemma_a4": lambda p: (p.epsilon * sqrt(8) / p.x_norm, 0),
    "lemma_a5": lambda p: (113 * p.rho**2 * sqrt(log(e * p.d * p.m / p.delta) / p.m), p.delta),
    "lemma_a6_part1": lambda p: (p.rho * p.x_norm * (p.R_V + 2 * log(1 / p.delta)), 3 * p.delta),
    "lemma_a6_part2": lambda p: (
        18 * p.R_V * p.rho * log(e * p.m * p.d / p.delta),
        (1 + 3 * (p.m * sqrt(p.d) ** 3) ** p.d) * p.delta,
    ),
    "lemma_a7_part1": lambda p: (p.x_norm * tau_1(p), 3 * p.delta),
    "lemma_a7_part2": lambda p: (2 * tau_1(p), 3 * p.n * p.delta),
    "lemma_a7_part3": tau_3,
    "lemma_a7_part4": tau_3,
    "lemma_a8": lambda p: (p.rho * p.R_V * tau_n(p), 6 * p.delta),
    "lemma_a11": lambda p: (tau_0(p, p.R), 6 * p.delta),
    "lemma_a12": lambda p: (p.epsilon, 0),
    "equation_21": lambda p: (p.R / p.rho, 0),
    "corollary_23": lambda p: (p.epsilon, p.delta),
    "proposition_13": lambda p: (None, p.delta),
    "lemma_b1": lambda p: (None, 7 * p.delta),
    "lemma_22": lemma_22,
    "theorem_a13": theorem,
}


def powers(low, high):
    return st.floats(low, high).map(lambda exponent: 10**exponent)


PARAMETERS = st.fixed_dictionaries(
    {
        "m": st.integers(0, 80).map(lambda power: 10**power) | st.just(10**80),
        "n": st.integers(0, 30).map(lambda power: 3 * 10**power),
        "d": st.sampled_from([1, 2, 3, 784]),
        "steps": st.integers(1, 10**6),
        "log_delta": powers(-1, 4).map(lambda size: -size),
        "rho": powers(-8, 1),
        "radius": powers(0, 9) | st.just(math.inf),
        "reference_risk": st.floats(0.2, 1),
        "bayes_risk": st.floats(0, 0.2),
    }
    | dict.fromkeys(["R", "R_V", "R_B", "R_Z", "r_1", "r_2", "step_size"], powers(-1, 3))
    | dict.fromkeys(
        ["tau", "epsilon", "x_norm", "xi", "c", "empirical_reference_risk"], powers(-6, -0.1)
    )
)


@settings(max_examples=150)
@given(parameters=PARAMETERS)
def test_every_right_side_is_the_papers(parameters):
    with mpmath.workdps(60):
        precise = {name: mpf(value) for name, value in parameters.items()}
        p = type("Parameters", (), precise | {"delta": exp(precise["log_delta"])})
        for name, formula in PAPER.items():
            function = getattr(bounds, name)
            wanted = inspect.signature(function).parameters
            bound = function(**{key: value for key, value in parameters.items() if key in wanted})
            value, q = formula(p)
            assert bound.value == (
                None if value is None else pytest.approx(float(value), rel=1e-9)
            ), name
            assert bound.failure_probability == pytest.approx(float(q), rel=1e-9, abs=1e-300), name


def test_reference_values():
    shared = {"m": 65536, "rho": 0.5, "delta": 0.01}
    assert bounds.lemma_a5(d=2, **shared).value == pytest.approx(0.46016300, abs=1e-8)
    assert bounds.lemma_a7_part1(R_V=2, R_B=3, **shared).value == pytest.approx(
        3.20577603, abs=1e-8
    )
    sphere = bounds.lemma_a7_part3(d=2, R_V=2, **shared)
    assert sphere.value == pytest.approx(20.68568450, abs=1e-8)
    assert sphere.failure_probability > 1
    assert sphere.trivial == 1
    assert bounds.lemma_a4(epsilon=1.001).value == pytest.approx(2.83126, abs=1e-5)


def test_the_counterexamples_terms():
    risk = math.log1p(math.exp(-2))
    shared = {"m": 1e46, "n": 10**20, "d": 1, "rho": 1e-5, "steps": 2000, "reference_risk": risk}
    printed = bounds.theorem_a13(R=4, radius=4e5, bayes_risk=0, delta=1e-3, **shared)
    expected = {"tau_n": 2.605974855e-5, "tau_0": 0.006829604, "tau_1": 0.010351944, "B": 4e5}
    assert {name: printed.terms[name] for name in expected} == pytest.approx(expected, rel=1e-7)
    assert printed.value == pytest.approx(0.13034873, abs=1e-8)
    assert all(printed.hypotheses.values())
    repaired = bounds.theorem_a13(
        R=4, radius=1.2e6, bayes_risk=0, delta=1e-3, repaired=True, **shared
    )
    assert repaired.value == pytest.approx(0.13513394, abs=1e-8)
    assert all(repaired.hypotheses.values())
    lemma = bounds.lemma_22(R_Z=4e5, radius=4e5, delta=1e-23, **shared)
    assert [lemma.terms["empirical"], lemma.value] == pytest.approx(
        [0.12858928, 0.12953680], abs=1e-8
    )


def test_an_unset_delta_promises_one_in_ten_even_where_delta_underflows():
    shared = {"m": 1024, "d": 784, "rho": 1, "R_V": 1}
    default = bounds.lemma_a7_part3(**shared)
    explicit = bounds.lemma_a7_part3(
        log_delta=math.log(0.1 / 3) - 784 * math.log(784**2 * 1024), **shared
    )
    assert default.failure_probability == 0.1
    assert (explicit.value, explicit.failure_probability) == pytest.approx((default.value, 0.1))
    assert bounds.lemma_a7_part3(delta=1e-300, **shared).failure_probability == math.inf


@pytest.mark.parametrize(
    ("bound", "unmet"),
    [
        (bounds.lemma_a7_part3(m=1, d=9, rho=1, R_V=0.5), ["R_V ≥ 1", "m ≥ ln(edm)"]),
        (bounds.lemma_a5(m=10, d=2, rho=1, epsilon=0.051), ["ε ≤ 1/(dm)"]),
        (bounds.lemma_a5(m=10, d=2, rho=1, epsilon=0.05), []),
        (bounds.lemma_a10(rho=0.3, step_size=4 / 0.3**2), []),
        (bounds.lemma_a10(rho=0.3, step_size=4.001 / 0.3**2), ["η ≤ 4/ρ²"]),
        (bounds.lemma_b1(n=10, c=0.3, delta=0.01), ["n ≥ ln(1/δ)/c", "c < 1/4"]),
    ],
)
def test_hypotheses(bound, unmet):
    assert [text for text, met in bound.hypotheses.items() if not met] == unmet


@pytest.mark.parametrize(
    "change",
    [
        {"m": 0},
        {"m": 2.5},
        {"rho": 0},
        {"R_V": -1},
        {"delta": 1},
        {"log_delta": 0.1},
        {"rho": math.nan},
        {"delta": 0.1, "log_delta": -1},
    ],
)
def test_parameters_out_of_range(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        bounds.lemma_a7_part3(**{"m": 10, "d": 2, "rho": 1, "R_V": 1} | change)
