import itertools
import math

import numpy as np
import pytest

from ntk_consistency import bounds

EASIEST = {"d": 1, "R": 4, "reference_risk": math.log1p(math.exp(-2)), "bayes_risk": 0}


def promised(**parameters):
    bound = bounds.theorem_a13(repaired=True, **EASIEST, **parameters)
    return bound.value if all(bound.hypotheses.values()) else math.inf


def test_each_width_is_enough_and_one_percent_less_is_not():
    easy, *others = bounds.least_width(math.log(2), n=1e16, **EASIEST)
    assert (easy.regime, easy.m, easy.samples_needed) == ("easy", None, None)
    assert "τ₀ grows with m" in easy.note
    assert 1e33 < others[-1].m < 1e34
    for found in others:
        assert promised(
            m=found.m, n=1e16, rho=found.rho, steps=found.steps, radius=found.radius
        ) <= math.log(2)
        m = round(0.99 * found.m)
        rhos = found.rho * np.geomspace(0.1, 10, 41) if found.regime == "tuned" else [m ** (-1 / 8)]
        steps = range(1, 100) if found.regime == "worst_case" else [10**12]
        for rho, t in itertools.product(rhos, steps):
            radius = math.inf if found.regime == "worst_case" else 12 / rho
            assert promised(m=m, n=1e16, rho=rho, steps=t, radius=radius) > math.log(2)


def test_too_few_samples_says_how_many_would_do():
    needed = bounds.least_width(0.5, n=1000, **EASIEST)[1]
    assert needed.m is None
    assert bounds.least_width(0.5, n=needed.samples_needed, **EASIEST)[1].m is not None
    assert bounds.least_width(0.5, n=round(0.99 * needed.samples_needed), **EASIEST)[1].m is None


def test_a_target_below_the_reference_models_own_excess():
    assert all(
        "own excess risk" in found.note for found in bounds.least_width(0.1, n=1e30, **EASIEST)
    )


@pytest.mark.parametrize(
    ("target", "options"), [(0, {}), (0.5, {"delta": 0.1}), (0.5, {"bayes_risk": 0.5})]
)
def test_bad_input(target, options):
    with pytest.raises(ValueError, match=next(iter(options), "target")):
        bounds.least_width(target, n=100, **EASIEST | options)
