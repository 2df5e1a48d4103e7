"""At high precision every operation means what it means in JAX, with many more digits."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flint import arb, ctx
from hypothesis import given, settings
from hypothesis import strategies as st
from jax import lax
from jax.scipy import linalg, special

from ntk_consistency._precise._constants import Constants
from ntk_consistency._precise._evaluation import Evaluation, Setting
from ntk_consistency._precise._numbers import Arithmetic, exact, to_floats

pytestmark = pytest.mark.usefixtures("x64")

RNG = np.random.default_rng(0)
A, B = RNG.standard_normal((2, 4, 4))
EDGES = np.array([0.0, 1.0, -1.0, 0.3, -2.5, 2.5, 40.0, np.inf, -np.inf, np.nan])


@pytest.fixture(autouse=True)
def _precision():
    with ctx.workprec(256), np.errstate(all="ignore"):
        yield


def precisely(function, *arguments):
    closed = jax.make_jaxpr(lambda *xs: jax.tree.leaves(function(*xs)))(*arguments)
    evaluation = Evaluation(Setting(256), 1e12, {}, notes_sizes=True)
    return evaluation.run(closed, [*map(exact, arguments)]), closed.out_avals


def assert_as_in_jax(function, *arguments):
    expected = jax.tree.leaves(jax.jit(function)(*arguments))
    outputs, avals = precisely(function, *arguments)
    for place, (output, aval, wanted) in enumerate(zip(outputs, avals, expected, strict=True)):
        assert output.shape == wanted.shape, place
        floats = to_floats(output, aval.dtype) if output.dtype == object else output
        np.testing.assert_allclose(floats, wanted, rtol=1e-9, atol=1e-11, err_msg=str(place))


def test_functions_of_one_number_with_their_edges():
    names = """abs acos acosh asin asinh atan atanh bessel_i0e bessel_i1e cbrt ceil cos cosh erf
        erf_inv erfc exp exp2 expm1 floor is_finite lgamma log log1p logistic neg round rsqrt sign
        sin sinh sqrt square tan tanh"""
    others = [jnp.rint, jnp.log2, jnp.log10, jnp.isnan, jnp.signbit, jax.nn.softplus, special.ndtr]
    others += [lambda x: x**-2, lambda x: x**0, lambda x: x.astype(int), lambda x: x.astype(bool)]
    functions = [getattr(lax, name) for name in names.split()] + others
    assert_as_in_jax(lambda x: [function(x) for function in functions], EDGES)


def test_functions_of_two_numbers_with_their_edges():
    names = "add sub mul div max min pow atan2 rem eq ne lt le gt ge"
    functions = [getattr(lax, name) for name in names.split()] + [jnp.logaddexp, jnp.hypot]
    assert_as_in_jax(lambda x, y: [f(x, y) for f in functions], *np.meshgrid(EDGES, EDGES))


def loops(a, b):
    halve = lambda x: lax.while_loop(lambda s: s[0] > 0.1, lambda s: (s[0] / 2, s[1] + 1), (x, 0))  # noqa: E731
    return (
        lax.scan(lambda c, row: (jnp.sin(c) + row, c @ b), a[0], a, reverse=True),
        lax.fori_loop(0, 3, lambda i, x: x.at[i].multiply(x[i + 1]), a),
        jax.vmap(halve)(abs(a[0])),
        lax.switch(jnp.argmax(a[0]) % 2, [jnp.exp, jnp.cos], b),
        jax.grad(lambda x: jax.checkpoint(jax.nn.gelu)(jax.nn.relu(x)).sum())(a),
    )


def indexing(a, b):
    rows = jnp.array([3, 0, 3, 9])
    at = a.at[rows]
    return (
        (at.get(mode="fill", fill_value=2.0), at.get(mode="clip"), a[1:, ::-2], jnp.diag(a)),
        (at.add(b), at.multiply(b), at.max(b), at.min(b, mode="clip"), a.at[:, 1].set(b[0])),
        jax.vmap(lambda row, i: row.at[i].add(1.0))(a, rows),
        (jnp.pad(a, 1), jnp.roll(a, 1), jnp.tile(a, 2), jnp.tril(a), jnp.split(a, [1])),
        (jnp.stack([a, b], 1), jnp.unstack(a), lax.dynamic_slice(a, (rows[3], 1), (2, 2))),
    )


def factorisations(a, b):
    square = a @ a.conj().T
    return (
        (jnp.linalg.eigh(square), jnp.linalg.cholesky(square), jnp.linalg.eigvalsh(square)),
        (jnp.linalg.qr(a), jnp.linalg.qr(a[:, :2], "complete"), jnp.linalg.qr(a[:2])),
        (jnp.linalg.svd(a[:, :2]), jnp.linalg.svd(a[:3]), jnp.linalg.svd(a[:, :3], False)),
        (linalg.lu(a[:3]), jnp.linalg.solve(a, b), jnp.linalg.slogdet(jnp.stack([a, b]))),
        (jnp.linalg.eigvals(a), jnp.linalg.norm(a, 2), jnp.linalg.pinv(a[:2]), jnp.linalg.det(a)),
        linalg.solve_triangular(a, b, trans="C"),
        lax.linalg.triangular_solve(a, b, lower=True, unit_diagonal=True),
    )


CASES = {
    "special": lambda a, b: (
        (special.digamma(abs(a)), special.gammainc(abs(a), b**2), special.gammaincc(abs(a), b**2)),
        (special.betainc(abs(a), abs(b), 0.3), special.zeta(2 + abs(a[0]), abs(b[0]))),
        (special.polygamma(1, abs(a[0])), special.log_ndtr(a), special.ndtri(special.expit(a))),
        (jax.grad(special.log_ndtr)(a[0, 0]), linalg.expm(a), special.xlogy(a, abs(b))),
    ),
    "reductions": lambda a, b: (
        (a.sum(0), a.prod(), a.max(1), a.min(), a.var(), a.argmin(0), special.logsumexp(a, 1)),
        (a.cumsum(1), a.cumprod(0), lax.cummax(a, 1, reverse=True), lax.cumlogsumexp(a, 0)),
        (a[:0].sum(0), (a > 0).sum(), jnp.linspace(a[0], b[0], 3), jnp.polyval(a[0], b)),
    ),
    "sorting": lambda a, b: (
        (jnp.sort(a, 0), jnp.argsort(jnp.round(a)), lax.top_k(a, 2), jnp.median(a)),
        (jnp.lexsort((a[0], jnp.sign(b[0]))), jnp.searchsorted(jnp.sort(a[0]), b[0])),
    ),
    "products": lambda a, b: (
        (a @ b, jnp.einsum("ij,ik->kij", a, b), jnp.kron(a, b), a[0] @ b[0], (a > 0) @ b),
        (a.at[0, 0].set(jnp.inf) @ b, (a + 1j * b) @ a, jnp.convolve(a[0], b[0, :3])),
        lax.conv(a.reshape(2, 2, 4), b.reshape(4, 2, 2), (2,), "SAME"),
        (jnp.fft.fft2(a), jnp.fft.ifft(a), jnp.fft.rfft(a), jnp.fft.irfft(a + 1j * b, 5)),
    ),
    "complex": lambda a, b: [
        f(a + 1j * b) for f in (abs, jnp.exp, jnp.log, jnp.sqrt, jnp.angle, jnp.sign, jnp.sum)
    ],
    "loops": loops,
    "indexing": indexing,
    "factorisations": factorisations,
    "complex factorisations": lambda a, b: factorisations(a + 1j * b, b + 0j),
    "repeated eigenvalues": lambda a, b: jnp.linalg.eigh(jnp.diag(jnp.array([2.0, 1, 2, 1]))),
}


@pytest.mark.parametrize("name", CASES)
def test_arrays(name):
    assert_as_in_jax(CASES[name], A, B)


def test_identities_hold_to_fifty_digits():
    def residues(a, b):
        (values, vectors), (u, s, vh) = jnp.linalg.eigh(a + a.T), jnp.linalg.svd(a)
        return (
            (vectors * values) @ vectors.T - (a + a.T),
            (u * s) @ vh - a,
            a @ jnp.linalg.solve(a, b) - b,
            jnp.matmul(*jnp.linalg.qr(a)) - a,
            linalg.expm(a) @ linalg.expm(-a) - jnp.eye(4),
            jnp.exp(special.log_ndtr(a - 25)) / special.erfc((25 - a) / jnp.sqrt(2.0)) - 0.5,
            (a / 3).astype("float32").astype(float) * 0.3 - a / 10,
        )

    for place, residue in enumerate(precisely(residues, A, B)[0]):
        assert all(ball.contains(0) and ball.rad() < 1e-50 for ball in residue.flat), place


@settings(max_examples=150)
@given(st.integers(0, 2**32 - 1), st.sampled_from([3, 10, 20, 40]))
def test_a_factorisation_encloses_the_truth_or_reports_a_tie(seed, decades):
    rng = np.random.default_rng(seed)
    a = rng.standard_normal((3, 3)) * 10.0 ** (decades * (rng.random((3, 3)) < 0.3))
    for residue in RESIDUES:
        with ctx.workprec(192):
            evaluation = Evaluation(Setting(192), 1e12, {}, notes_sizes=False)
            (balls,) = evaluation.run(traced(residue), [exact(a)])
        has_tie = evaluation.arithmetic.widest_tie > -np.inf
        assert has_tie or all(ball.contains(0) for ball in balls.flat)


def svd_residue(a):
    u, s, vh = jnp.linalg.svd(a)
    return (u * s) @ vh - a


def eigh_residue(a):
    values, vectors = jnp.linalg.eigh(a + a.T)
    return (vectors * values) @ vectors.T - (a + a.T)


RESIDUES = (
    svd_residue,
    eigh_residue,
    lambda a: jnp.matmul(*jnp.linalg.qr(a)) - a,
    lambda a: a @ jnp.linalg.inv(a) - jnp.eye(3),
)
traced = functools.cache(lambda function: jax.make_jaxpr(function)(np.eye(3)))


@given(st.integers(-3000, 3000), st.integers(1, 3000))
def test_a_fraction_is_read_as_it_was_meant(numerator, denominator):
    number = Constants(Arithmetic(), 1.0).read(np.asarray(numerator / denominator))[()]
    assert abs(number * denominator - numerator) < 1e-50


@given(st.integers(2, 1000))
def test_a_closed_form_is_read_as_it_was_meant(k):
    log, root = Constants(Arithmetic(), 1.0).read(np.array([-np.log(k), 1 / np.sqrt(k)]))
    assert abs((-log).exp() - k) < 1e-10
    assert abs(root * root * k - 1) < 1e-10
    pi, log_three = Constants(Arithmetic(), None).read(np.array([np.pi, np.log(3)]))
    assert abs(pi - arb.pi()) + abs(log_three.exp() - 3) < 1e-50


@given(st.floats(1e-200, 1e200))
def test_a_constant_is_shaken_within_its_ball_and_alike_for_both_signs(value):
    values = np.array([value, -value]) * np.euler_gamma
    plus, minus = Constants(Arithmetic(), 1.0).read(values)
    assert abs(plus + minus) < 1e-50 * value
    assert Constants(Arithmetic(), None).read(values)[0].contains(plus)
    assert abs(plus / values[0] - 1) < 1e-5
