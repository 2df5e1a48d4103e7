"""Taped draws have the law of plain ones, and small moves of the tape are small moves."""

import inspect

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax, random
from scipy import special, stats

import ntk_consistency as ntk
from corpus.samplers import SAMPLERS, VARIANTS, P, both_laws, on_tape, taped
from ntk_consistency._claims._program import program_of
from ntk_consistency._support import claim_settings

# Slow to compile, and made only of samplers that are tested here. The benchmark has them all.
COMPOSED = {"ball", "beta", "chisquare", "f", "generalized_normal", "multinomial", "t"}


@pytest.fixture(autouse=True)
def _settings():
    with claim_settings():
        yield


def at(sample, z):
    found = taped(sample)
    run = jax.vmap(lambda z: on_tape(found, z))
    return np.asarray(jax.jit(run)(np.reshape(z, (-1, found.tape.size))))


def assert_same_law(plain, moved):
    """Each entry, and the ranks' correlations and the ties between entries."""
    for a, b in zip(plain.T, moved.T, strict=True):
        assert stats.ks_2samp(a, b, method="asymp").pvalue > 1e-5
    noise = 7.5 / np.sqrt(len(plain))
    if plain.shape[1] > 1:
        ranks = [np.corrcoef(stats.rankdata(rows, axis=0).T) for rows in (plain, moved)]
        np.testing.assert_allclose(*ranks, atol=noise)
        ties = [(rows[:, :, None] == rows[:, None]).mean(0) for rows in (plain, moved)]
        np.testing.assert_allclose(*ties, atol=noise / 2)


def test_every_sampler_of_jax_is_listed():
    takes_key = {
        name
        for name, function in vars(random).items()
        if inspect.isfunction(function) and "key" in inspect.signature(function).parameters
    }
    assert takes_key - {"split", "fold_in", "clone"} == set(SAMPLERS)


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(set(SAMPLERS | VARIANTS) - COMPOSED))
def test_a_sampler_keeps_its_law(name):
    plain, moved, tape = both_laws((SAMPLERS | VARIANTS)[name], 8000)
    assert not tape.needs_key
    assert_same_law(plain, moved)


def normal(key):
    return random.normal(key)


def carried(key, reverse=False):
    def step(key, _):
        key, sub = random.split(key)
        return key, normal(sub)

    last, steps = lax.scan(step, key, length=3, reverse=reverse)
    return steps, normal(last), normal(random.split(key)[1])


def nested(key):
    def row(i):
        return lax.map(lambda j: normal(random.fold_in(key, i + j)), jnp.arange(2))

    return lax.map(row, jnp.arange(3))


def folded(key):
    def step(i, values):
        return values.at[i].set(normal(random.fold_in(key, i % 3)))

    return lax.fori_loop(0, 4, step, jnp.zeros(4))


def branches(key):
    coin, rest = random.split(key)
    return lax.cond(random.bernoulli(coin), normal, random.uniform, rest), normal(rest)


def until_positive(key):
    def step(state):
        key, sub = random.split(state[0])
        return key, normal(sub)

    return lax.while_loop(lambda state: state[1] < 0, step, (key, -1.0))[1]


def raw(key):
    a, b = random.split(random.key_data(key))
    return normal(a), normal(random.wrap_key_data(b)), normal(random.fold_in(key, 1))


@jax.custom_jvp
def noisy(x, key):
    return x + normal(key)


noisy.defjvp(lambda primals, tangents: (noisy(*primals), tangents[0]))


def beside_a_free_sample(sample):
    return lambda key: (sample(random.fold_in(key, 0)), normal(random.fold_in(key, 1)))


def picked(key):
    keys = random.split(key, 3)
    return normal(keys[random.randint(keys[2], (), 0, 2)]), normal(keys[0])


def by_spans(key):
    return jax.vmap(lambda span: random.randint(key, (), 0, span))(jnp.array([4, 2]))


@jax.jit
def _normal_real(key):  # a user's function with the name of JAX's
    return 3 + random.uniform(key)


# Each with the number of Gaussians that it needs.
TAPED = {
    "one key twice": (lambda k: (normal(k), normal(k), random.laplace(k), random.gumbel(k)), 1),
    "two shapes": (lambda k: (random.normal(k, (2, 2)), random.uniform(k, (3,))), 4),
    "equal splits": (lambda k: [normal(random.split(k, n)[1]) for n in (2, 3)], 1),
    "split and fold": (lambda k: (normal(random.split(k)[1]), normal(random.fold_in(k, 1))), 1),
    "parent and child": (lambda k: (normal(k), normal(random.split(k)[0])), 2),
    "vmap": (lambda k: jax.vmap(normal)(random.split(k, 3)[jnp.array([2, 0, 2])]), 2),
    "vmap of limits": (lambda k: jax.vmap(lambda b: random.uniform(k, (2,), maxval=b))(P), 2),
    "vmap inside out": (
        lambda k: (
            jax.vmap(jax.vmap(lambda k: random.exponential(k, (2,))), 1)(random.split(k, (2, 2))),
            normal(random.fold_in(k, 1)),
        ),
        8,
    ),
    "carried": (carried, 4),
    "reversed": (lambda k: carried(k, reverse=True), 4),
    "scanned keys": (lambda k: lax.map(normal, random.split(k, 3)), 3),
    "one key on every trip": (lambda k: lax.map(lambda p: p * normal(k), P), 1),
    "nested loops": (nested, 4),
    "fori_loop": (folded, 3),
    "labels": (lambda k: jax.vmap(lambda i: normal(random.fold_in(k, i)))(np.array([5, 7, 5])), 2),
    "cond": (branches, 2),
    "calls": (lambda k: (jax.jit(normal)(k), jax.checkpoint(normal)(k), noisy(1.0, k)), 1),
    "a user's name": (_normal_real, 1),
    "raw keys": (raw, 2),
    "a seed that was drawn": (lambda k: normal(random.key(random.randint(k, (), 0, 3))), 1),
    "vmap of spans": (by_spans, 4),
    "equal randints": (lambda k: [random.randint(k, (n,), 0, 5) for n in (2, 3)], 3),
    "vmapped counts": (
        lambda k: jax.vmap(lambda k, p: random.binomial(k, 9, p, (2,)))(random.split(k, 3), P),
        6,
    ),
}
LEFT = {
    "while": lambda k: (until_positive(k), normal(random.split(k)[1])),
    "a picked key": picked,
    "folded with a draw": lambda k: (
        normal(random.fold_in(k, random.bernoulli(random.fold_in(k, 9)))),
        normal(random.split(k)[0]),
    ),
    "two widths": lambda k: (normal(k), random.normal(k, (), "float32")),
    "two spans": lambda k: (random.randint(k, (), 0, 4), random.randint(k, (), 0, 2)),
    "randint's own keys": lambda k: (random.randint(k, (), 0, 4), normal(random.split(k)[1])),
    "two gammas": lambda k: (random.gamma(k, 2.0), random.gamma(k, 0.5)),
    "vmap of rates": lambda k: jax.vmap(lambda rate: random.poisson(k, rate))(10 * P),
    "key data as numbers": lambda k: (random.key_data(random.split(k)[0])[0] // 2, normal(k)),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TAPED)
def test_keys_are_followed(name):
    sample, size = TAPED[name]
    plain, moved, tape = both_laws(sample, 4000)
    assert (tape.size, tape.needs_key) == (size, False)
    assert_same_law(plain, moved)


@pytest.mark.parametrize("name", LEFT)
def test_what_cannot_be_taped_is_left_to_the_key(name):
    plain, moved, tape = both_laws(beside_a_free_sample(LEFT[name]), 4000)
    assert tape.needs_key
    assert_same_law(plain, moved)


def test_constant_keys_stay_constant():
    class Design(ntk.Claim):
        design_key: jax.Array

        def draw(self, key, bound):
            fixed = normal(self.design_key), normal(random.key(0)), normal(random.PRNGKey(1))
            return ntk.Inequality(jnp.stack([*fixed, normal(key)]), 0.0)

    found = program_of(Design(random.key(2))).taped
    assert (found.tape.size, found.tape.needs_key) == (1, False)
    expected = [normal(random.key(seed)) for seed in (2, 0, 1)]
    np.testing.assert_allclose(on_tape(found, jnp.array([7.0]), (0, 5)), [*expected, 7])


def test_the_reasons_for_declining():
    for sample, needs_key in ((until_positive, True), (lambda key: normal(random.key(0)), False)):
        assert (taped(sample).tape.size, taped(sample).tape.needs_key) == (0, needs_key)
    assert "too many keys" in taped(lambda k: jax.vmap(normal)(random.split(k, 2**21)))


@pytest.mark.parametrize(
    ("sample", "law"),
    [
        (random.exponential, stats.expon),
        (random.gumbel, stats.gumbel_r),
        (random.logistic, stats.logistic),
        (random.cauchy, stats.cauchy),
        (lambda k: -random.laplace(k), stats.laplace),
        (lambda k: random.gamma(k, 0.1), stats.gamma(0.1)),
        (lambda k: random.chisquare(k, 20), stats.chi2(20)),
        (lambda k: random.gamma(k, 1e5), stats.gamma(1e5)),
    ],
)
def test_far_tails_are_accurate(sample, law):
    z = np.array([0.0, 0.5, 3.0, 7.0, 11.0])  # the last is a tail of 2e-28
    low, high = at(sample, np.concatenate([-z, z])).reshape(2, -1)
    np.testing.assert_allclose(law.cdf(low), special.ndtr(-z), rtol=1e-7)
    np.testing.assert_allclose(law.sf(high), special.ndtr(-z), rtol=1e-7)


@pytest.mark.parametrize(
    ("sample", "law"),
    [
        (lambda k: random.binomial(k, 200, 0.02), stats.binom(200, 0.02)),
        (lambda k: random.binomial(k, 10**6, 0.4), stats.binom(10**6, 0.4)),
        (lambda k: random.poisson(k, 0.25), stats.poisson(0.25)),
        (lambda k: random.poisson(k, 1e4), stats.poisson(1e4)),
        (lambda k: random.randint(k, (), 3, 40), stats.randint(3, 40)),
    ],
)
def test_counts_are_exact_quantiles(sample, law):
    z = np.linspace(-9, 9, 100)
    k, tail = at(sample, z)[:, 0], special.ndtr(-np.abs(z))
    assert np.all(np.where(z < 0, law.cdf(k) >= tail, law.sf(k) <= tail))
    assert np.all(np.where(z < 0, law.cdf(k - 1) < tail, law.sf(k - 1) > tail))


def test_huge_parameters_are_quick_and_close():
    counts, p = np.array([4e6, 1e9, 1e12, 1e12, 5, 0]), np.array([0.3, 0.3, 0.4, 1e-11, 0, 0.3])
    rates = np.array([0, 9e5, 2.0**24, 2.0**40])

    def sample(key):
        a, b, c = random.split(key, 3)
        return random.binomial(a, counts, p), random.poisson(b, rates), random.gamma(c, rates[1:])

    z = np.array([[-7.0], [-0.3], [0.01], [3.0], [7.0]])
    successes, events, waits = np.split(at(sample, z * np.ones(13)), [6, 10], axis=1)
    low = stats.binom.ppf(special.ndtr(z), counts, p)
    high = stats.binom.isf(special.ndtr(-z), counts, p)
    # At a variance this large SciPy 1.15 is off by up to 6, and the Cornish–Fisher series is exact.
    variance = counts * p * (1 - p)
    series = np.round(counts * p + variance**0.5 * z + (1 - 2 * p) * (z**2 - 1) / 6)
    expected = np.where(variance > 1e10, series, np.where(z < 0, low, high))
    np.testing.assert_array_equal(successes, expected)
    expansion = np.where(rates > 0, rates + rates**0.5 * z + (z**2 - 1) / 6, 0)
    np.testing.assert_allclose(events, expansion, rtol=0, atol=0.51)
    cube_roots = np.cbrt(waits / rates[1:]) - 1 + 1 / (9 * rates[1:])  # nearly Gaussian
    np.testing.assert_allclose(3 * rates[1:] ** 0.5 * cube_roots, z * np.ones(3), atol=1e-5)


@pytest.mark.parametrize(
    "sample",
    [
        lambda k: random.rademacher(k, (200,)),
        lambda k: random.categorical(k, np.log(P), shape=(200,)),
        lambda k: random.choice(k, 10, (200,)),
        lambda k: random.permutation(k, 200),
    ],
)
def test_a_small_move_changes_few_discrete_entries(sample):
    rng = np.random.default_rng(0)
    z, move = rng.standard_normal((2, taped(sample).tape.size))
    start, near, far = at(sample, [z, z + 1e-3 * move, move])
    assert np.mean(start != near) < 0.15 < np.mean(start != far)


def test_gradients_agree_with_differences():
    def sample(key):
        a, b = random.split(key)
        shape = 1 + random.uniform(a)
        return random.gamma(b, shape) + random.laplace(a) + carried(random.fold_in(key, 2))[0].sum()

    found = taped(sample)
    z = np.linspace(-1, 2, found.tape.size)
    slope = jax.jit(jax.grad(lambda z: on_tape(found, z)[0]))(z)
    steps = 1e-6 * np.eye(len(z))
    up, down = at(sample, [z + steps, z - steps]).reshape(2, -1)
    np.testing.assert_allclose(slope, (up - down) / 2e-6, rtol=1e-6)


def test_the_samples_are_named_and_equal_tapes_are_equal():
    def sample(key):
        a, b, c = random.split(key, 3)
        return random.normal(a, (2,)), random.rademacher(b), lax.map(normal, random.split(c, 2))

    found = taped(sample)
    samples = found.instance([1.0, 2.0, -3.0, 4.0, 5.0], np.zeros(2, np.uint32), "law").named
    expected = {"normal": jnp.array([1.0, 2]), "rademacher": 1, "normal 2": jnp.array([4.0, 5])}
    assert eqx.tree_equal(
        *(jax.tree.map(lambda x: np.asarray(x, float), d) for d in (samples, expected))
    )
    assert len({found.tape, taped(sample).tape}) == 1
    with pytest.raises(ValueError, match="takes 5 numbers"):
        on_tape(found, jnp.zeros(4))
