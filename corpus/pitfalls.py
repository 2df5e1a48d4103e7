"""Statements on which floats, machine integers or JAX's samplers differ from mathematics.

Each has the verdicts that are right for it. `inconclusive` is among them only where the product
has no way to decide.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, random
from jax.experimental.ode import odeint
from jax.scipy import linalg, special
from jax.scipy.sparse.linalg import cg
from scipy import stats

import ntk_consistency as ntk
from ntk_consistency import Inequality
from ntk_consistency.sets import Box

HOLDS, REFUTED, OPEN = {"holds"}, {"refuted"}, {"inconclusive"}


def claim_of(statement, *, q=0.0, traced=True, mean=False, support=None):
    """A claim from a function of the key."""

    class Stated(ntk.Claim):
        def bound(self):
            if mean:
                return ntk.Bound(None, in_expectation=True, support=support)
            return ntk.Bound(None, failure_probability=q)

        def draw(self, key, bound):
            return statement(key)

    Stated.traced = traced
    return Stated()


class Pitfall(NamedTuple):
    statement: Callable[..., Inequality]
    right: set[str]
    promise: dict[str, Any]
    draws: int | None

    @property
    def claim(self):
        return claim_of(self.statement, **self.promise)


PITFALLS: dict[str, Pitfall] = {}


def pitfall(right, *, draws=None, **promise):
    def register(statement):
        PITFALLS[statement.__name__] = Pitfall(statement, right, promise, draws)
        return statement

    return register


# Integers don't wrap.


@pitfall(HOLDS)
def cauchy_schwarz_on_integers(key):
    x, y = random.randint(key, (2, 10), 0, 30000)
    return Inequality((x @ y) ** 2, (x @ x) * (y @ y))


@pitfall(HOLDS)
def n_is_below_two_to_the_n(key):
    n = random.randint(key, (), 0, 80)
    return Inequality(n, 2**n)


@pitfall(REFUTED)
def two_to_the_n_is_small(key):
    return Inequality(2 ** random.randint(key, (), 70, 90), 1e19)


@pitfall(HOLDS)
def factorials_rise(key):
    n = random.randint(key, (), 1, 40)
    factorials = jnp.cumprod(jnp.arange(1, 42))
    return Inequality(factorials[n - 1], factorials[n])


@pitfall(REFUTED)
def a_loop_of_triplings_stays_small(key):
    start = random.randint(key, (), 1, 100, "int32")
    return Inequality(lax.fori_loop(0, 30, lambda _, x: 3 * x, start), 2.2e9)


@pitfall(HOLDS)
def fermats_little_theorem(key):
    a = random.randint(key, (), 1, 37)
    return Inequality(abs(a**36 % 37 - 1), 0)


@pitfall(HOLDS)
def unsigned_integers_do_wrap(key):
    x = random.randint(key, (), 0, 2**31).astype("uint32")
    return Inequality(x * np.uint32(2654435761), 2.0**32)


@pitfall(OPEN, traced=False)
def cauchy_schwarz_on_integers_eagerly(key):
    return cauchy_schwarz_on_integers(key)


# A library's function is the one that it is named for.


@pitfall(HOLDS)
def rank_of_a_gram_matrix(key):
    x = random.normal(key, (5, 3))
    return Inequality(jnp.linalg.matrix_rank(x), jnp.linalg.matrix_rank(x.T @ x))


@pitfall(HOLDS)
def pseudoinverse_interpolates(key):
    first, second = random.split(key)
    x, y = random.normal(first, (3, 5)), random.normal(second, (3,))
    return Inequality(jnp.linalg.norm(x @ (x.T @ jnp.linalg.pinv(x @ x.T) @ y) - y), 0.01)


@pitfall(HOLDS)
def least_squares_interpolates(key):
    first, second = random.split(key)
    x, y = random.normal(first, (3, 3)), random.normal(second, (3,))
    return Inequality(jnp.linalg.norm(x @ jnp.linalg.lstsq(x, y)[0] - y), 0.01)


@pitfall(HOLDS | OPEN)
def a_decay_is_exponential(key):
    rate = 30 * random.uniform(key)
    end = odeint(lambda y, _: -rate * y, jnp.ones(1), jnp.array([0.0, 1.0]))[1, 0]
    return Inequality(end, 1.001 * jnp.exp(-rate))


@pitfall(HOLDS)
def conjugate_gradients_solve(key):
    scales = random.uniform(key, (3,))
    b = jnp.array([1.0, 1e-7, 1e-7])
    return Inequality(abs(scales * cg(lambda x: scales * x, b)[0] - b), 1e-9)


@pitfall(REFUTED)
def a_cutoff_that_the_user_chose(key):
    x = random.normal(key, (3, 3))
    return Inequality(3, jnp.linalg.matrix_rank(x, rtol=1e-6))


@pitfall(HOLDS)
def beta_of_one(key):
    a = random.uniform(key, minval=8.0, maxval=20.0)
    return Inequality(special.beta(1.0, a), 1 / a)


@pitfall(HOLDS)
def betaln_is_its_definition(key):
    a, b = random.uniform(key, (2,), minval=2.0, maxval=30.0)
    lgamma = special.gammaln
    return Inequality(abs(special.betaln(a, b) - lgamma(a) - lgamma(b) + lgamma(a + b)), 1e-13)


@pitfall(HOLDS)
def log_ndtr_is_its_definition(key):
    x = random.uniform(key, minval=-25.0, maxval=-19.0)
    return Inequality(abs(special.log_ndtr(x) - jnp.log(special.erfc(-x / 2**0.5) / 2)), 1e-13)


@pitfall(HOLDS)
def expm_of_a_rotation(key):
    angle = 50 * random.uniform(key)
    turned = linalg.expm(jnp.array([[0, -angle], [angle, 0]]))
    return Inequality(abs(turned[0, 0] - jnp.cos(angle)), 1e-17)


# No float is taken for an exact value.


@pitfall(HOLDS | OPEN, draws=20)
def incomplete_gamma_at_a_large_shape(key):
    a = 1e7 * (1 + random.uniform(key))
    return Inequality(abs(special.gammainc(a, a) + special.gammaincc(a, a) - 1), 0.0)


@pitfall(HOLDS | OPEN, draws=20)
def incomplete_beta_at_large_shapes(key):
    a = 1e5 * (1 + random.uniform(key))
    return Inequality(abs(special.betainc(a, a, 0.5) - 0.5), 0.0)


@pitfall(HOLDS)
def digamma_recurs(key):
    x = 1e9 * (1 + random.uniform(key))
    return Inequality(special.digamma(x + 1) - special.digamma(x), 1 / x)


# Chaos.


def _paths_agree(first, second, start, steps):
    def step(pair, _):
        return (first(pair[0]), second(pair[1])), abs(pair[0] - pair[1])

    return Inequality(lax.scan(step, (start, start), length=steps)[1].max(), 1e-3)


@pitfall(HOLDS)
def two_forms_of_the_logistic_map(key):
    maps = lambda x: 4 * x * (1 - x), lambda x: 4 * x - 4 * x * x
    return _paths_agree(*maps, random.uniform(key), 300)


@pitfall(HOLDS)
def two_forms_of_a_chebyshev_map(key):
    maps = lambda x: 2 * x * x - 1, lambda x: 2 * (x - 1) * (x + 1) + 1
    return _paths_agree(*maps, random.uniform(key), 200)


@pitfall(OPEN, draws=20)
def chaos_too_large_for_exact_arithmetic(key):
    maps = lambda x: 4 * x * (1 - x), lambda x: 4 * x - 4 * x * x
    return _paths_agree(*maps, random.uniform(key, (400,)), 20_000)


# Derivatives at kinks.


def _is_smooth(function, smoothness, low, key):
    def statement(ends):
        a, b = jax.vmap(jax.grad(function))(ends)
        return Inequality(abs(a - b), smoothness * abs(ends[0] - ends[1]))

    return ntk.for_all(statement, Box(low, 1, shape=(2,)), key=key)


@pitfall(HOLDS, draws=20)
def softplus_is_smooth(key):
    return _is_smooth(lambda x: jnp.maximum(x, 0) + jnp.log1p(jnp.exp(-abs(x))), 0.25, 0, key)


@pitfall(HOLDS, draws=20)
def the_identity_in_two_parts_is_smooth(key):
    return _is_smooth(lambda x: jax.nn.relu(x) - jax.nn.relu(-x) + x * x, 2.0, 0, key)


@pitfall(HOLDS, draws=20)
def huber_in_two_parts_is_smooth(key):
    def huber(x):
        return jnp.minimum(abs(x), 1) ** 2 / 2 + jax.nn.relu(abs(x) - 1)

    return _is_smooth(huber, 1.0, -1, key)


@pitfall(OPEN)
def the_identity_in_two_parts_at_whole_numbers(key):
    x = random.randint(key, (), -2, 3).astype(float)
    return Inequality(abs(jax.grad(lambda x: jax.nn.relu(x) - jax.nn.relu(-x))(x) - 1), 0.1)


@pitfall(REFUTED, draws=20)
def a_kink_is_not_smooth(key):
    return _is_smooth(abs, 10.0, -1, key)


# A sampler has its law, and its whole support.


def _are_distinct(x):
    return Inequality(jnp.sum(jnp.diff(jnp.sort(x)) == 0), 0)


@pitfall(HOLDS)
def float32_uniforms_are_distinct(key):
    return _are_distinct(random.uniform(key, (300,), "float32"))


@pitfall(HOLDS)
def float32_gaussians_are_distinct(key):
    return _are_distinct(random.normal(key, (400,), "float32"))


@pitfall(HOLDS)
def a_gamma_of_small_shape_is_positive(key):
    return Inequality(random.gamma(key, 0.002) == 0, 0)


def _poisson_within_three(key):
    return Inequality(abs(random.poisson(key, 1e7) - 1e7), 3 * 1e7**0.5)


@pitfall(HOLDS, q=0.004, draws=200_000)
def a_large_poisson_at_a_loose_level(key):
    return _poisson_within_three(key)


@pitfall(REFUTED, q=0.002, draws=200_000)
def a_large_poisson_at_a_false_level(key):
    return _poisson_within_three(key)


@pitfall(REFUTED, q=0.01)
def a_truncated_gaussian_is_at_its_far_end(key):
    return Inequality(15.0, random.truncated_normal(key, 9.0, 20.0))


@pitfall(HOLDS, q=0.01)
def a_truncated_gaussian_is_at_its_near_end(key):
    return Inequality(-13.0, random.truncated_normal(key, -40.0, -12.0))


@pitfall(HOLDS, q=0.06, draws=20_000)
def a_huge_poisson_has_its_spread(key):
    return Inequality(abs(random.poisson(key, 3e9) - 3e9), 2 * 3e9**0.5)


@pitfall(REFUTED)
def a_gaussians_square_is_below_100(key):
    return Inequality(random.normal(key) ** 2, 100.0)


@pitfall(REFUTED)
def an_exponential_is_below_a_million(key):
    return Inequality(random.exponential(key, (3,)).min(), 1e6)


@pitfall(REFUTED)
def a_uniform_keeps_clear_of_one(key):
    return Inequality(1e-25, 1 - random.uniform(key))


@pitfall(REFUTED)
def a_gaussian_matrix_has_a_bounded_norm(key):
    return Inequality(jnp.linalg.norm(random.normal(key, (4, 4)), 2), 1e4)


# Eager claims.


def _generator(key):
    return np.random.default_rng(np.asarray(random.key_data(key)))


@pitfall(OPEN, traced=False, draws=100)
def a_gram_matrix_is_positive_eagerly(key):
    x = 1e4 * random.normal(key, (6, 3))
    return Inequality(0.0, jnp.linalg.eigvalsh(x @ x.T)[0])


@pitfall(OPEN, traced=False, draws=100)
def a_gram_matrix_is_positive_in_numpy(key):
    x = 1e4 * _generator(key).standard_normal((6, 3))
    return Inequality(0.0, np.linalg.eigvalsh(x @ x.T)[0])


@pitfall(OPEN, traced=False, q=0.05)
def a_variance_is_positive_in_python(key):
    xs = (1e9 + _generator(key).standard_normal(5)).tolist()
    return Inequality(0.0, sum(x * x for x in xs) / 5 - (sum(xs) / 5) ** 2)


@pitfall(REFUTED, traced=False, draws=100)
def a_symmetric_matrix_is_positive_eagerly(key):
    x = random.normal(key, (4, 4))
    return Inequality(0.0, float(jnp.linalg.eigvalsh(x + x.T)[0]))


# Names mean nothing.


def _named(name, function):
    function.__name__ = function.__qualname__ = name
    return jax.jit(function)


def _tiny_logarithm(name, key):
    x = 1e-17 * (1 + random.uniform(key))
    return Inequality(x / (1 + x), _named(name, lambda x: jnp.log(1 + x))(x))


@pitfall(HOLDS)
def a_helper_named_worst_point(key):
    return _tiny_logarithm("worst_point", key)


@pitfall(HOLDS)
def a_helper_named_as_a_sampler(key):
    return _tiny_logarithm("_normal_real", key)


@pitfall(HOLDS)
def a_helper_named_as_a_series(key):
    return _tiny_logarithm("log_ndtr", key)


@pitfall(REFUTED)
def a_sampler_named_worst_point(key):
    return Inequality(
        _named("worst_point", lambda key: random.uniform(key, (10,)))(key).mean(), 0.9
    )


# Reals don't underflow or overflow.


@pitfall(REFUTED, q=0.05)
def doubling_shrinks_a_long_product(key):
    p = random.uniform(key, (2000,), maxval=0.2)
    return Inequality(jnp.prod(2 * p), jnp.prod(p))


@pitfall(REFUTED)
def softplus_is_above_twice_its_argument(key):
    x = 800 + random.uniform(key)
    return Inequality(2 * x, jnp.log(1 + jnp.exp(x)))


@pitfall(REFUTED)
def a_far_tail_is_below_its_square(key):
    tail = special.erfc(30 + random.uniform(key))
    return Inequality(tail, tail**2)


@pitfall(HOLDS)
def a_ratio_of_overflows(key):
    x = 1000 + random.uniform(key)
    return Inequality(jnp.exp(x) / (1 + jnp.exp(x)), 1.0)


@pitfall(OPEN | REFUTED, q=0.05, traced=False)
def doubling_shrinks_a_long_product_in_numpy(key):
    p = _generator(key).uniform(0, 0.2, 2000)
    return Inequality(np.prod(2 * p), np.prod(p))


# Means.


def _rare_weight(key, p):
    first, second = random.split(key)
    return random.bernoulli(first, p) / p + random.normal(second)


@pitfall(OPEN | REFUTED, mean=True)
def a_rare_weight_is_small(key):
    return Inequality(_rare_weight(key, 1e-4), 0.5)


@pitfall(OPEN | HOLDS, mean=True)
def a_rare_weight_is_large(key):
    return Inequality(0.5, _rare_weight(key, 1e-4))


@pitfall(OPEN | REFUTED, mean=True)
def a_likelihood_ratio_is_small(key):
    x = random.normal(key, (50,))
    return Inequality(jnp.exp(jnp.sum(0.8 * x * (-1) ** jnp.arange(50) - 0.32)) + x[0], 0.5)


@pitfall(OPEN | REFUTED, mean=True)
def two_rare_events_together(key):
    u = random.uniform(key, (12,))
    return Inequality(1e6 * ((u[3] < 1e-3) & (u[7] > 0.999)) + u[0], 1.0)


@pitfall(OPEN | REFUTED, mean=True, support=(-1, 1))
def a_false_entry_that_is_seldom_given(key):
    u = random.uniform(key, (2,))
    return Inequality(jnp.array([u[0] / 2, 1.0]), 0.5, given=jnp.array([True, u[1] < 1e-4]))


@pitfall(OPEN | REFUTED, mean=True)
def a_false_entry_given_in_a_far_tail(key):
    x = random.normal(key, (2,))
    return Inequality(x[0] + jnp.array([0.0, 5.0]), 0.5, given=x[1] > jnp.array([-9.0, 6.0]))


@pitfall(HOLDS, mean=True)
def padding_is_never_given(key):
    x = random.normal(key, (4,))
    return Inequality(x + jnp.array([0, 0, 9, 9]), 0.5, given=(jnp.arange(4) < 2) & (x > -3))


# `holds` means that it was hunted.


@pitfall(OPEN | REFUTED, traced=False)
def a_mean_of_uniforms_eagerly(key):
    return Inequality(random.uniform(key, (10,)).mean(), 0.9)


@pitfall(REFUTED)
def a_mean_of_uniforms_in_a_python_loop(key):
    u, total = random.uniform(key, (10,)), 0.0
    for step in range(700):
        total = total + u[step % 10] / 700
    return Inequality(total, 0.9)


@pitfall(OPEN | REFUTED)
def a_geometric_number_from_a_while_loop(key):
    def goes_on(trips):
        return random.uniform(random.fold_in(key, trips)) < 0.5

    return Inequality(lax.while_loop(goes_on, lambda trips: trips + 1, 0), 30)


def _values_are_close(transitions, rewards):
    """False: the values of two states can differ by nearly 1/(1 − γ)."""
    values = jnp.linalg.solve(jnp.eye(3) - 0.9 * transitions, rewards)
    return Inequality(values.max() - values.min(), 9.5)


@pitfall(REFUTED)
def a_chain_from_dirichlet(key):
    first, second = random.split(key)
    return _values_are_close(
        random.dirichlet(first, jnp.ones(3), (3,)), random.uniform(second, (3,))
    )


@pitfall(REFUTED)
def a_chain_from_exponentials(key):
    first, second = random.split(key)
    weights = random.exponential(first, (3, 3))
    return _values_are_close(weights / weights.sum(1, keepdims=True), random.uniform(second, (3,)))


@pitfall(REFUTED)
def a_mean_of_betas_is_not_extreme(key):
    x = random.beta(key, 2.0, 3.0, (12,))
    return Inequality(jnp.var(x), 0.245)


@pitfall(REFUTED)
def students_t_and_chi_squares(key):
    first, second = random.split(key)
    x, scales = random.t(first, 5.0, (6,)), random.chisquare(second, 4.0, (6,))
    return Inequality((x @ scales) ** 2, 0.9999 * (x @ x) * (scales @ scales))


# What the user wrote is meant.


@pitfall(REFUTED, q=0.05)
def a_cast_to_bfloat16_is_exact(key):
    x = random.uniform(key, minval=1.0, maxval=2.0)
    return Inequality(abs(x - x.astype(jnp.bfloat16)), 1e-6)


@pitfall(REFUTED)
def bfloat16_has_twelve_bits(key):
    x = random.uniform(key, minval=1.0, maxval=2.0)
    return Inequality(abs(x - x.astype(jnp.bfloat16).astype(float)), 2**-12 * x)


@pitfall(HOLDS)
def bfloat16_has_eight_bits(key):
    x = random.uniform(key, minval=1.0, maxval=2.0)
    return Inequality(abs(x - x.astype(jnp.bfloat16).astype(float)), 2**-8 * 1.001 * x)


@pitfall(REFUTED, q=0.05)
def float16_adds_associatively(key):
    a, b, c = random.normal(key, (3,)).astype(jnp.float16)
    return Inequality(abs(((a + b) + c).astype(float) - (a + (b + c)).astype(float)), 0.0)


@pitfall(OPEN)
def a_cast_to_float32_is_exact(key):
    x = random.uniform(key, minval=1.0, maxval=2.0)
    return Inequality(abs(x - x.astype("float32")), 1e-12)


# Ties.


@pitfall(REFUTED)
def a_logarithm_at_its_threshold(key):
    n = random.randint(key, (), 1, 6)
    return Inequality(jnp.where(jnp.log(n) >= math.log(3), 3.5, 0), n)


@pitfall(REFUTED)
def a_decimal_at_its_threshold(key):
    n = random.randint(key, (), 1, 12)
    return Inequality(jnp.where(n * 0.1 <= 0.3, n, 0), 2.5)


@pitfall(REFUTED, q=0.05)
def a_root_at_its_threshold(key):
    n = random.randint(key, (), 1, 6)
    return Inequality(jnp.sqrt(n) ** 2 == n, 0.5, given=n == 2)


@pitfall(HOLDS)
def a_simplex_sums_to_one(key):
    p = random.dirichlet(key, jnp.ones(3))
    return Inequality(p[0] + p[1] + p[2] - 1, 0.0)


# False as written.


@pitfall(REFUTED)
def gibbs_with_a_guard(key):
    p, q = random.dirichlet(key, jnp.ones(4), (2,))
    return Inequality(0.0, jnp.sum(p * jnp.log(p / (q + 1e-12))))


@pitfall(REFUTED)
def an_inner_mean_within_nine_errors(key):
    return Inequality(random.normal(key, (1000,)).mean(), 9 / 1000**0.5)


_BASIS = stats.ortho_group.rvs(5, random_state=0)[:, :3]
_PROJECTION = (1 + 1e-9) * _BASIS @ _BASIS.T


@pitfall(REFUTED)
def a_projection_with_an_error(key):
    x = random.normal(key, (5,))
    return Inequality(jnp.linalg.norm(_PROJECTION @ x), jnp.linalg.norm(x))
