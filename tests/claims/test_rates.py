"""Linear methods over classes of functions: the exact worst case, its proof, or a function."""

import contextlib
import dataclasses
import json
import math
import zipfile
from collections.abc import Callable
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import ntk_consistency as ntk
from corpus import rates
from corpus.rates import SMOOTH, Descent, Rate, is_provable, square
from ntk_consistency._claims._statement import quantified_fields
from ntk_consistency._symbolic import UnreadableError
from ntk_consistency.sets import Functions, Vectors


def named(claim):
    return type(claim).__name__


def times(claim, factor):
    return dataclasses.replace(claim, c=claim.c * factor)


@pytest.mark.parametrize("claim", rates.FRACTIONS, ids=named)
def test_a_simple_fraction_is_proved_with_no_margin(claim):
    result = ntk.testing.assert_proved(claim)
    assert result.evidence.method == "proof"
    assert result.looseness == (pytest.approx(1, abs=1e-6) if claim.c else None)
    assert "holds, proved" in str(result)


@pytest.mark.parametrize("claim", rates.IRRATIONAL, ids=named)
def test_an_irrational_constant_is_proved_with_a_small_margin(claim):
    result = ntk.verify(times(claim, 1 + 1e-5))
    assert result.proved
    assert result.looseness == pytest.approx(1 + 1e-5, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("claim", [*rates.FRACTIONS[:-1], *rates.IRRATIONAL], ids=named)
def test_a_lower_constant_is_refuted_by_a_function_of_the_class(claim):
    result = ntk.verify(times(claim, 0.999))
    assert (result.verdict, result.proved, result.evidence.confirmed) == ("refuted", False, True)
    assert result.looseness == pytest.approx(0.999, abs=1e-6)
    for name, points in result.evidence.iterates.items():
        f, functions = getattr(result.claim, name), quantified_fields(claim)[name]
        assert rates.breaches(f, functions, points, np.random.default_rng(0)) == []
    assert result.evidence.iterates


@pytest.mark.parametrize("claim", [*rates.FRACTIONS[:-1], *rates.IRRATIONAL], ids=named)
@pytest.mark.parametrize("by", [1e-3, 1e-6, 1e-11])
def test_a_constant_that_is_a_little_too_low_is_not_proved(claim, by):
    assert not is_provable(times(claim, 1 - by - 1e-6 * (claim in rates.IRRATIONAL)))


def test_descents_counterexample_is_a_huber_function_in_short_numbers(tmp_path):
    result = ntk.verify(Descent(c=0.045))
    f, (start,) = result.claim.f, result.claim.start
    assert "max(0, 0.091·x)" in str(result)
    assert r"\max(0,\allowbreak 0.091\cdot x)$" in result.simplest.to_latex()
    assert f([start - 5 * 0.091]) == pytest.approx(0.091 * (1 - 5.5 * 0.091), rel=1e-14)
    assert jax.jit(jax.grad(f))(jnp.array([0.05])) == pytest.approx(0.05)
    ntk.io.save(tmp_path / "r.ntk", result)
    loaded = ntk.io.load(tmp_path / "r.ntk")
    assert loaded.evidence.instance["f"]([0.7]) == f([0.7])
    assert ntk.replay(loaded, claim=Descent(c=0.045)).lhs == result.witness.lhs
    (axes,) = ntk.report.plot(loaded).axes
    assert axes.lines[1].get_xdata()[:6] == pytest.approx(1 - 0.091 * np.arange(6))


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(1, 6), st.fractions(Fraction(1, 10), 1, max_denominator=10))
def test_short_steps_of_descent_meet_their_closed_form(steps, size):
    sharp = float(1 / (4 * steps * size + 2))
    claim = Descent(c=sharp, steps=steps, step_size=float(size))
    assert ntk.verify(claim).proved
    assert not is_provable(times(claim, 1 - 1e-9))


class Momentum(Rate):
    c: float = 1.0
    steps: int = 4
    smoothness: float = 1.0
    by_optax: bool = False
    f: Callable = ntk.every(lambda claim: Functions(convex=True, smooth=claim.smoothness))

    def last(self, gradient):
        size = 0.5 / self.smoothness
        if self.by_optax:
            optimizer = optax.sgd(size, momentum=0.3)
            return rates.optimized_by(optimizer, gradient, self.start, self.steps)
        x, velocity = self.start, 0
        for _ in range(self.steps):
            velocity = 0.3 * velocity + gradient(x)
            x = x - size * velocity
        return x


@pytest.mark.parametrize("smoothness", [1.0, 1e6, 3.7e-5])
def test_optax_and_any_scale_give_the_answer_of_the_plain_loop(smoothness):
    plain = ntk.verify(Momentum())
    result = ntk.verify(Momentum(c=smoothness, smoothness=smoothness, by_optax=True))
    assert plain.proved
    assert result.proved
    assert result.looseness == pytest.approx(plain.looseness, rel=1e-7)


def test_a_large_scale_is_refuted_too():
    c = 0.999e6 / ntk.verify(Momentum()).looseness
    assert ntk.verify(Momentum(c=c, smoothness=1e6, by_optax=True)).verdict == "refuted"


class WeightDecay(Descent):
    decay: float = 1e-3

    def last(self, gradient):
        return super().last(lambda x: gradient(x) + self.decay * x)


def test_the_minimizer_is_not_pinned_at_the_origin():
    assert ntk.verify(WeightDecay(c=1.0)).verdict == "refuted"
    assert not is_provable(WeightDecay(c=1.0, decay=1e-18))


@pytest.mark.parametrize("tiny", [lambda: jnp.exp(-1e3), lambda: jnp.exp(1e-20) - 1])
def test_a_constant_that_floats_would_lose_is_not_read_as_zero(tiny):
    class Tiny(Descent):
        def draw(self, key, bound):
            return ntk.Inequality(tiny() * square(self.start), 0.0)

    with contextlib.suppress(UnreadableError):
        assert not is_provable(Tiny())


class AtAKink(Rate):
    c: float = 0.0
    steps: int = 0
    f: Callable = ntk.every(Functions(convex=True, lipschitz=1.0))
    of_prox: bool = False

    def draw(self, key, bound):
        x = self.f.prox(self.start, 1.0) if self.of_prox else self.f.minimizer
        meant = self.start - x if self.of_prox else 0 * x
        return ntk.Inequality(square(jax.grad(self.f)(x) - meant), 0.5)


@pytest.mark.parametrize("of_prox", [False, True])
def test_a_subgradient_at_a_kink_may_be_any(of_prox):
    assert not is_provable(AtAKink(of_prox=of_prox))
    smooth = ntk.every(Functions(convex=True, smooth=1.0))
    assert is_provable(AtAKink(of_prox=of_prox, f=smooth))


def test_the_weights_add_up_the_textbooks_inequalities_to_the_rate():
    """In SymPy and on a line. The remainder's matrix is the same in any dimension."""
    ((_, facts),) = ntk.verify(Descent()).evidence.certificate.arguments[""].weights
    best, start, *slopes = vectors = sympy.symbols("best start g:6")
    values, gradients = sympy.symbols("f:7"), [0, *slopes]
    points = [best, *(start - sum(slopes[:t]) for t in range(6))]
    rest = (start - best) ** 2 / 22 - values[-1] + values[0]
    for (_, _, a, b), weight in facts:
        tangent = values[b] + gradients[b] * (points[a] - points[b])
        rest -= sympy.Rational(weight) * (
            values[a] - tangent - (gradients[a] - gradients[b]) ** 2 / 2
        )
    assert sympy.expand(rest).free_symbols <= {*vectors}
    assert sympy.hessian(rest, vectors).is_positive_semidefinite


def changed(certificate, change):
    (argument,) = certificate.arguments.values()
    ((gaps, facts),) = argument.weights
    argument = dataclasses.replace(argument, weights=((gaps, tuple(change(list(facts)))),))
    return dataclasses.replace(certificate, arguments={"": argument})


@pytest.mark.parametrize("claim", [Descent(), rates.Subgradient(), rates.Contraction()], ids=named)
def test_a_certificate_with_one_multiplier_changed_or_removed_is_rejected(claim):
    certificate = ntk.verify(claim).evidence.certificate
    changed(certificate, list).check()
    for at, (label, weight) in enumerate(certificate.arguments[""].weights[0][1]):
        for new in ([], [(label, str(Fraction(weight) * Fraction(10**9 + 1, 10**9)))]):
            with pytest.raises(ValueError, match="no proof"):
                changed(certificate, lambda x, at=at, new=new: x[:at] + new + x[at + 1 :]).check()


def test_a_saved_certificate_is_checked_when_it_is_loaded_and_replayed(tmp_path):
    result = ntk.verify(Descent())
    ntk.io.save(path := tmp_path / "r.ntk", result)
    loaded = ntk.io.load(path)
    assert loaded.proved
    assert str(loaded) == str(result)
    assert ntk.replay(loaded, claim=Descent()).lhs == pytest.approx(result.witness.lhs, rel=1e-5)
    with pytest.raises(ValueError, match="proves something other"):
        ntk.replay(loaded, claim=Descent(c=1 / 23))
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "forged.ntk", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"11/90"', b'"11/91"'))
    with pytest.raises(ValueError, match="no proof"):
        ntk.io.load(tmp_path / "forged.ntk")
    assert json.loads(json.dumps(ntk._claims.figures_of(result)))["proved"]


def test_each_listed_setting_is_proved_and_a_range_is_not():
    listed = ntk.verify(Descent(c=0.1, steps=ntk.every(ntk.Range(2, 4))))
    assert listed.proved
    assert (listed.claim.steps, listed.looseness) == (2, pytest.approx(1))
    sizes = ntk.verify(Descent(c=1 / 12, step_size=ntk.every(ntk.Range(0.5, 1))))
    assert (sizes.verdict, sizes.proved, sizes.claim.step_size) == ("holds", False, 0.5)
    assert "values of step_size" in sizes.evidence.obstacle
    assert ntk.verify(Descent(c=0.1, step_size=ntk.every(ntk.Range(1, 2)))).verdict == "refuted"


def test_the_studies_and_tightening_see_the_exact_worst_case():
    assert ntk.verify(ntk.tighten(Descent(c=1 / 11), 2)).proved
    assert ntk.verify(ntk.tighten(Descent(c=1 / 11), 2.01)).verdict == "refuted"
    assert ntk.falsify(Descent(), progress=False).proved
    fit = ntk.fit_constant(Descent(c=1.0), over={"steps": [1, 2]}, progress=False)
    assert fit.least == pytest.approx(1 / 6, rel=1e-6)


class DescentProof(ntk.Claim):
    slip: float = 2.0
    f: Callable = ntk.every(SMOOTH)
    x: jax.Array = ntk.every(Vectors())

    def draw(self, key, bound):
        f, x, g = self.f, self.x, jax.grad(self.f)(self.x)
        return (
            ntk.chain(f(x - g))
            .le(f(x) - g @ g + square(g) / self.slip, "smoothness")
            .eq(f(x) + (1 / self.slip - 1) * square(g), "collecting")
            .le(f(x), "dropping a square")
        )


def test_each_step_of_a_chain_is_proved_or_refuted():
    assert ntk.verify(DescentProof()).proved
    result = ntk.verify(DescentProof(slip=3.0))
    assert [(x.verdict, x.proved) for x in result.steps] == [
        ("refuted", False),
        *[("holds", True)] * 2,
    ]
    assert result.conclusion.proved
    assert not result.proved


class Norms(ntk.Claim):
    c: float
    f: Callable = ntk.every(Functions(smooth=2.0))
    x: jax.Array = ntk.every(Vectors())
    y: jax.Array = ntk.every(Vectors())

    def draw(self, key, bound):
        change = jax.grad(self.f)(self.x) - jax.grad(self.f)(self.y)
        return ntk.Inequality(jnp.linalg.norm(change), self.c * jnp.linalg.norm(self.x - self.y))


def test_norms_are_compared_by_their_squares():
    assert ntk.verify(Norms(2.0)).proved
    assert ntk.verify(Norms(3.0)).looseness == pytest.approx(1.5)
    assert ntk.verify(Norms(1.99)).verdict == "refuted"


def test_a_class_of_quadratics_has_its_own_rate():
    quadratic = ntk.every(Functions(smooth=1.0, strongly_convex=1.0))
    claim = Descent(c=0.5 / 4**2, steps=2, step_size=0.5, f=quadratic)
    assert ntk.verify(claim).proved
    assert ntk.verify(times(claim, 0.99)).verdict == "refuted"


def test_a_stated_dimension_is_kept():
    claim = Descent(f=ntk.every(Functions(3, convex=True, smooth=1.0)))
    assert ntk.verify(claim).proved
    assert ntk.verify(times(claim, 0.99)).claim.start.shape == (3,)


def test_a_bound_that_reads_a_vector_is_not_proved_about():
    class Reads(Descent):
        def bound(self):
            return ntk.Bound(math.hypot(*self.start))

    with pytest.raises(UnreadableError, match="Move its formula into draw"):
        is_provable(Reads())


@pytest.mark.parametrize(
    ("last", "functions", "cure"),
    [
        (lambda f, x: f.prox(x, 1.0), Functions(smooth=1.0), "convex=True"),
        (lambda f, x: x * x[0], SMOOTH, r"Functions\(d=3\)"),
        (lambda f, x: x.at[1].set(0), SMOOTH, r"Functions\(d=3\)"),
        (lambda f, x: jnp.outer(x, x), SMOOTH, "ravel"),
    ],
)
def test_a_mistake_gets_its_cure(last, functions, cure):
    class Mistaken(Descent):
        def last(self, gradient):
            return last(self.f, self.start)

    with pytest.raises(ValueError, match=cure):
        ntk.verify(Mistaken(f=ntk.every(functions)))


class Stated(ntk.Claim):
    sides: Callable
    f: Callable = ntk.every(SMOOTH)
    x: jax.Array = ntk.every(Vectors())

    def draw(self, key, bound):
        return ntk.Inequality(*self.sides(self.f, self.x))


def falls(size):
    return lambda f, x: (f(x - size(x) * jax.grad(f)(x)), f(x))


def twice_a_maximum(f, x):
    largest = jnp.max(jnp.arange(1.0, 5.0) * square(x))
    return largest + largest, jnp.min(jnp.array([7.5, 9, 10, 11, 12]) * square(x))


@pytest.mark.parametrize(
    "sides",
    [
        falls(lambda x: jnp.floor(jnp.log2(8.0))),
        falls(lambda x: jnp.ceil(jnp.log(1 / 8) / jnp.log(2.0)) * -1),
        falls(lambda x: jnp.where(jnp.sqrt(2.0) ** 2 == 2, 3.0, 1.0)),
        falls(lambda x: 3.0 if x.shape == (3,) else 1.0),
        falls(lambda x: 1.0 if x.size != 1 else 3.0),
        twice_a_maximum,
        lambda f, x: (square(x), square(x * jnp.pad(jnp.ones(1), (0, x.shape[0] - 1)))),
    ],
)
def test_a_false_claim_that_is_easily_misread_is_not_proved(sides):
    with contextlib.suppress(UnreadableError):
        assert not is_provable(Stated(sides))


def test_a_condition_that_is_never_true_proves_nothing():
    class Never(Stated):
        def draw(self, key, bound):
            return ntk.Inequality(*self.sides(self.f, self.x), given=square(self.x) <= -1)

    with pytest.raises(UnreadableError, match="never"):
        is_provable(Never(falls(lambda x: 1.0)))


def best_so_far(f, x):
    best = jnp.inf
    for t in range(3):
        value = f(x - t * jax.grad(f)(x) / 2)
        best = jnp.where(value < best, value, best)
    return best, f(x) - square(jax.grad(f)(x)) / 2


def scheduled(f, x):
    optimizer = optax.sgd(optax.linear_schedule(0.9, 0.1, 3))
    return f(rates.optimized_by(optimizer, jax.grad(f), x, 3)), f(x)


@pytest.mark.parametrize("sides", [best_so_far, scheduled, falls(lambda x: jnp.log2(4.0))])
def test_usual_ways_of_writing_are_proved(sides):
    assert is_provable(Stated(sides))


class Contracting(Descent):
    def draw(self, key, bound):
        best = self.f.minimizer
        last = self.last(jax.grad(self.f))
        return ntk.Inequality(square(last - best), self.c * square(self.start - best))


@pytest.mark.slow
def test_a_linear_rate_is_sharp_or_beyond_the_solvers_digits():
    assert is_provable(Contracting(c=0.43046721, steps=4, f=ntk.every(rates.STRONG)))
    fast = ntk.every(Functions(smooth=1.0, strongly_convex=0.9))
    assert ntk.verify(Contracting(c=0.5e-8, steps=4, f=fast)).verdict == "refuted"


class Growing(ntk.Claim):
    n: int
    f: Callable = ntk.every(SMOOTH)
    x: jax.Array = ntk.every(Vectors())

    def __check_init__(self):
        if self.n == 4:
            raise ValueError("not four")

    def draw(self, key, bound):
        f, x = self.f, self.x
        sizes = range(1, self.n + 1)
        return {f"size {t}": ntk.Inequality(f(x - t * jax.grad(f)(x)), f(x)) for t in sizes}


def test_steps_that_only_some_settings_have_are_checked():
    result = ntk.verify(Growing(ntk.every([1, 2, 3])))
    assert [x.verdict for x in result.steps] == ["holds", "holds", "refuted"]
    assert ntk.verify(Growing(ntk.every([2, 4, 1]))).proved
