"""True statements at random valid parameters, extreme ones too: none is refuted or breaks."""

import math

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ntk_consistency as ntk
from ntk_consistency import checks, data


def powers(low, high):
    """Over all these decades, and more often at their ends and near 1."""
    near_one = st.floats(max(low, -2), min(high, 2))
    return (st.sampled_from([low, high]) | st.floats(low, high) | near_one).map(lambda e: 10.0**e)


def atoms(count, d):
    """Of one shape, so that they share a compilation."""

    def build(seed, length, noise):
        generator = np.random.default_rng(seed)
        x = generator.normal(size=(count, d))
        x *= length ** generator.random((count, 1)) / np.linalg.norm(x, axis=1, keepdims=True)
        return data.Finite(x, np.abs(generator.integers(2, size=count) - noise))

    noises = st.sampled_from([0.0, 1e-12, 0.2, 0.5])
    return st.builds(build, st.integers(0, 1000), powers(-30, 0), noises)


DELTA = {"log_delta": powers(-2, 5).map(lambda size: -size)}
RHO, SQUARABLE_RHO = {"rho": powers(-300, 300)}, {"rho": powers(-100, 100)}
BALL = DELTA | RHO | {"R_V": powers(0, 300)}
TWO_BALLS = BALL | {"R_B": st.just(0.0) | powers(-300, 300)}
ATOMS = {"distribution": atoms(3, 2)}
RUNS = SQUARABLE_RHO | ATOMS | {"step_size": powers(-200, 200)}
EARLY = DELTA | ATOMS | {"rho": powers(-100, 100) | powers(-12, -2), "radius": powers(-2, 120)}
WIDE = {"m": 10**90, "n": 10**40, "steps": 50, "repaired": True}

# Each statement, at small sizes that fix its compilation, with the fields that vary.
STATEMENTS = [
    (checks.LemmaA1Part1, {"n": 1}, ATOMS),
    (checks.LemmaA1Part2, {}, ATOMS),
    (checks.LemmaA2Part1, {"m": 3, "repaired": True}, DELTA | {"tau": powers(-300, 300)}),
    (checks.LemmaA2Part2, {"m": 1, "d": 2}, DELTA),
    (checks.LemmaA2Part3, {"m": 1}, DELTA),
    (checks.LemmaA2Part4, {"d": 1}, DELTA),
    *(
        (
            checks.LemmaA3,
            {"m": 2, "d": 1, "h": h, "repaired": True},
            BALL | {"epsilon": powers(-300, -0.31)},
        )
        for h in ("zero", "linearization", "tents")
    ),
    (checks.LemmaA4, {"repaired": True}, {"epsilon": powers(-300, 300)}),
    (
        checks.LemmaA5,
        {"m": 3},
        DELTA | RHO | {"epsilon": powers(-300, -0.78), "z_norm": st.just(0.0) | powers(-300, 0)},
    ),
    (checks.LemmaA6Part1, {"m": 1, "d": 1}, BALL | {"R_V": st.just(0.0) | powers(-300, 300)}),
    (checks.LemmaA6Part2, {"m": 3}, BALL),
    (checks.LemmaA7Part1, {"m": 2}, TWO_BALLS),
    (checks.LemmaA7Part2, {"m": 2, "n": 2}, TWO_BALLS | ATOMS),
    (checks.LemmaA7Part3, {"m": 3}, BALL),
    (checks.LemmaA7Part4, {"m": 3}, BALL | ATOMS),
    (checks.LemmaA8, {"m": 3, "n": 1}, BALL | ATOMS | {"sign": st.sampled_from([1.0, -1.0])}),
    (checks.LemmaA9, {"m": 2, "n": 3, "steps": 3}, RUNS),
    (checks.LemmaA10, {"m": 2, "n": 3, "steps": 3}, SQUARABLE_RHO | ATOMS),
    (checks.Equation21, {"m": 1}, RHO | ATOMS),
    (checks.LemmaA11, {"m": 3}, DELTA | RHO | ATOMS),
    (checks.LemmaA12, {}, {"epsilon": st.sampled_from([1e-300, 0.3, 1e300])}),
    (checks.Lemma22, WIDE, EARLY),
    (checks.TheoremA13, WIDE, EARLY),
    (checks.Corollary23, {"n": 16, "xi": 0.01}, DELTA | ATOMS),
    (checks.Proposition13, {"n": 2, "repaired": True}, DELTA),
    (checks.LemmaB1, {"n": 1}, DELTA),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "sizes", "fields"), STATEMENTS, ids=[row[0].__name__ for row in STATEMENTS]
)
@given(chosen=st.data())
def test_no_true_statement_is_refuted(statement, sizes, fields, chosen):
    claim = statement(**sizes, **chosen.draw(st.fixed_dictionaries(fields)))
    try:
        result = ntk.verify(claim, draws=16, method="draws")
    except ValueError as error:
        if "Raise epsilon" not in str(error):  # the limit that A.12's construction states
            raise
        return
    assert result.verdict != "refuted", result
    assert [str(check) for check in checks.cross_checks(result) if not check.agrees] == []


def test_rounding_at_extreme_parameters():
    for rho in (1e-200, 1e200):
        assert ntk.verify(checks.Equation21(rho=rho), method="draws").verdict == "holds"
    assert ntk.verify(checks.LemmaA6Part1(m=1, d=1, R_V=1e17)).verdict == "holds"
    tiny = ntk.verify(checks.LemmaA4(epsilon=1e-17), method="draws")
    assert tiny.looseness == pytest.approx(math.sqrt(8))


def test_a_failure_probability_below_the_floats_is_not_zero():
    assert 0 < checks.LemmaA2Part1(log_delta=-1e4).bound().failure_probability < 1e-300


@pytest.mark.parametrize(
    "claim",
    [
        *(
            statement(**{size: 10**30})
            for statement in {type(claim): None for claim in checks.ALL}
            for size in ("m", "d", "n", "steps")
            if hasattr(statement, size)
            and (statement, size) not in [(checks.Lemma22, "m"), (checks.TheoremA13, "m")]
        ),
        checks.Corollary23(n=10**8),
    ],
    ids=lambda claim: " ".join(str(claim).split()),
)
def test_absurd_sizes_are_refused_with_their_limit(claim):
    with pytest.raises(ValueError, match=r"GiB|limit"):
        ntk.verify(claim)


def test_suprema_and_reference_models_ignore_the_callers_settings():
    net = ntk.init_network(jax.random.key(0), m=6, d=2)

    def figures():
        model = ntk.reference.FromWeights(jax.numpy.tanh, d=2)
        found = ntk.suprema.linearized_output(model.sample(net), radius=1.0)
        return jax.device_get([found.lower, model(np.float32([0.6, 0.8]))])

    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        strict = figures()
    assert strict == figures()


def test_a_changed_p_is_seen():
    chance = [0.2]

    def p(x):
        return chance[0] + 0 * x

    before = checks.TheoremA13(distribution=data.Interval(p)).bound().trivial
    chance[0] = 0.5
    after = checks.TheoremA13(distribution=data.Interval(p)).bound().trivial
    assert (before, after) == pytest.approx((0.19274476, 0), abs=1e-8)
