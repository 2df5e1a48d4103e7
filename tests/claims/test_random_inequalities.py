"""True inequalities that are built at random are never refuted, and their reversals never hold.

An expression is a tree of exact operations on integers and reals of ordinary and extreme sizes.
Fractions say whether a statement is true: on every case, as the integers that it samples are few.
"""

import itertools
import operator
from fractions import Fraction

import jax.numpy as jnp
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from jax import random

import ntk_consistency as ntk
from corpus.pitfalls import claim_of

CASES = list(itertools.product(range(1, 4), repeat=2))
OPERATIONS = {
    "+": (operator.add, operator.add),
    "−": (operator.sub, operator.sub),
    "·": (operator.mul, operator.mul),
    "max": (max, jnp.maximum),
    "min": (min, jnp.minimum),
    "gap": (lambda a, b: abs(a - b), lambda a, b: abs(a - b)),
    "/": (lambda a, b: Fraction(a) / (1 + b * b), lambda a, b: a / (1 + b * b)),
    "if": (lambda a, b: a if a <= b else 2 * b, lambda a, b: jnp.where(a <= b, a, 2 * b)),
}
# Each is true of all real numbers, and is tight somewhere.
THEOREMS = {
    "Young": lambda a, b, c: (2 * a * b, a * a + b * b),
    "Cauchy–Schwarz": lambda a, b, c: ((a * b + b * c) ** 2, (a * a + b * b) * (b * b + c * c)),
    "triangle": lambda a, b, c: (abs(a - c), abs(a - b) + abs(b - c)),
    "distributive": lambda a, b, c: (a * (b + c), a * b + a * c),
    "cancelling": lambda a, b, c: (c, (a + c) - a),
    "squares": lambda a, b, c: ((a - b) * (a + b), a * a - b * b),
}

scales = st.one_of(
    st.sampled_from([1, 7, 30_000, 2**31 - 1, 10**17]),
    st.builds(
        lambda m, e: f"{m}e{e}", st.integers(1, 9), st.sampled_from([-200, -17, -1, 16, 200])
    ),
)
leaves = st.tuples(st.integers(0, 1), scales, st.sampled_from([1, 1, 2, 9]))
trees = st.recursive(
    leaves, lambda inner: st.tuples(st.sampled_from(list(OPERATIONS)), inner, inner), max_leaves=3
)


def value(tree, case, *, exactly):
    head, first, second = tree
    if isinstance(head, str):
        operands = (value(part, case, exactly=exactly) for part in (first, second))
        return OPERATIONS[head][not exactly](*operands)
    scale = first if isinstance(first, int) else Fraction(first) if exactly else float(first)
    return (case[head] * scale) ** second


def sides(theorem, parts, case, *, exactly):
    return THEOREMS[theorem](*(value(part, case, exactly=exactly) for part in parts))


def verdict(statement):
    def draw(key):
        return ntk.Inequality(*statement(random.randint(key, (2,), 1, 4)))

    return ntk.verify(claim_of(draw), draws=200)


@pytest.mark.slow
@settings(max_examples=40)
@given(st.sampled_from(list(THEOREMS)), st.tuples(trees, trees, trees))
def test_a_true_inequality_is_not_refuted(theorem, parts):
    assert all(operator.le(*sides(theorem, parts, case, exactly=True)) for case in CASES)
    result = verdict(lambda case: sides(theorem, parts, case, exactly=False))
    assert result.verdict != "refuted", result


@pytest.mark.slow
@settings(max_examples=40)
@given(st.sampled_from(list(THEOREMS)), st.tuples(trees, trees, trees))
def test_its_reversal_with_a_margin_does_not_hold(theorem, parts):
    def reversal(case, *, exactly):
        lhs, rhs = sides(theorem, parts, case, exactly=exactly)
        return rhs + abs(rhs) / 4, lhs

    assume(any(operator.gt(*reversal(case, exactly=True)) for case in CASES))
    result = verdict(lambda case: reversal(case, exactly=False))
    assert result.verdict != "holds", result
