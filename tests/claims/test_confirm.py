"""High precision dismisses what rounding made, and nothing else."""

import concurrent.futures
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flint import ctx
from jax import lax, random
from scipy import special

import ntk_consistency as ntk
from ntk_consistency import Inequality
from ntk_consistency._claims._program import program_of
from ntk_consistency._support import claim_settings


@pytest.fixture(autouse=True)
def _settings():
    with claim_settings():
        yield


class Drawn(ntk.Claim):
    statement: object

    def draw(self, key, bound):
        return self.statement(key)


def confirmed(statement, z=None, work=5e6):
    program = program_of(Drawn(statement))
    if z is None:
        instance = next(program.instances(0, [0]))
    else:
        instance = program.taped.instance(np.array(z, float), np.zeros(2, np.uint32), "law")
    return program.exactly(instance, work=work)


def at(statement, x):
    """The confirmation of a statement about one Gaussian, where that is x."""
    return confirmed(lambda key: statement(random.normal(key)), [x])


def indicator(event):
    return Inequality(jnp.asarray(event, float), 0.0)


ROTATION = np.linalg.qr(np.random.default_rng(0).standard_normal((6, 6)))[0]
LAW = special.softmax(np.arange(5.0))


def rotated(x, rotation, factor=1.0):
    rows = jnp.cos(x * jnp.arange(600.0).reshape(100, 6))
    return Inequality(factor * ((rows @ rotation) ** 2).sum(1) - (rows**2).sum(1), 0.0)


def gram(x):
    rows = jnp.cos(x * jnp.arange(18.0).reshape(6, 3) ** 2)
    return jnp.linalg.eigvalsh(rows @ rows.T)


def divergence(x):
    q = jax.nn.softmax(jnp.log(LAW) + x * jnp.arange(5))
    return Inequality(0.0, jnp.sum(LAW * jnp.log(LAW / q)) * np.array([1, -1]) + x**2 * 10)


ROUNDING = {
    "log(1 + x)": (lambda x: Inequality(x / (1 + x), jnp.log(1 + x)), 1e-17),
    "lost at two precisions": (lambda x: Inequality(x / (1 + x), jnp.log(1 + x)), 1e-200),
    "lost at every precision": (lambda x: Inequality(x**20, 2 * ((1 + x**20) - 1)), 1e-200),
    "lost inside cos": (lambda x: Inequality(x**2 / 3, 1 - jnp.cos(x)), 1e-100),
    "lost twice alike": (lambda x: Inequality(x, jnp.exp(2 * x) - jnp.exp(x)), 1e-150),
    "lost in a product": (
        lambda x: Inequality(x / 2, jnp.stack([1.0, x]) @ jnp.ones(2) - 1),
        1e-100,
    ),
    "lost in an eigenvalue": (
        lambda x: Inequality(x / 2, jnp.linalg.eigvalsh(jnp.array([[1, x], [x, 1]]))[1] - 1),
        1e-100,
    ),
    "lost in a comparison": (lambda x: indicator(1 + x <= 1), 1e-100),
    "saturated": (lambda x: indicator(jax.nn.sigmoid(x) >= 1), 5000.0),
    "log of a saturated value": (lambda x: Inequality(-x - 1, jnp.log(1 - jnp.tanh(x / 2))), 900.0),
    "a singular matrix": (lambda x: Inequality(0.0, gram(x)), 0.7),
    "an identity": (lambda x: Inequality(abs(jnp.sin(x) ** 2 + jnp.cos(x) ** 2 - 1), 0.0), 0.7),
    "a rounded scalar": (lambda x: Inequality(abs((math.sqrt(2) * x) ** 2 - 2 * x**2), 0.0), 0.7),
    "a rounded rotation": (lambda x: rotated(x, ROTATION), 0.7),
    "a float32 rotation": (lambda x: rotated(x, ROTATION.astype("float32")), 0.7),
    "a widened float32": (lambda x: rotated(x, ROTATION.astype("float32").astype(float)), 0.7),
    "a rounded law": (divergence, 1e-12),
    "one minus a decimal": (lambda x: Inequality(abs(0.9999 * x + (1 - 0.9999) * x - x), 0), 0.7),
    "a tie of fractions": (lambda x: indicator(jnp.round(x) * 0.1 > 0.3), 3.2),
    "a tie, from above": (lambda x: indicator(jnp.log(jnp.round(x)) > math.log(3)), 3.2),
    "a tie, from below": (lambda x: indicator(jnp.log(jnp.round(x)) < math.log(3)), 3.2),
    "a false condition": (lambda x: Inequality(1.0, 0.0, given=1 + x == 1), 1e-20),
    "within the slack": (lambda x: Inequality(x * (1 + 1e-13), x), 0.7),
}
REAL = {
    "one part in 10⁹": (lambda x: Inequality(math.pi * x * (1 + 1e-9), math.pi * x), 0.7),
    "one part in 10¹¹": (lambda x: Inequality(jnp.exp(x) * (1 + 1e-11), jnp.exp(x)), 0.7),
    "with rounded constants": (lambda x: rotated(x, ROTATION, 1 + 1e-9), 0.7),
    "with float32 constants": (lambda x: rotated(x, ROTATION.astype("float32"), 1.0001), 0.7),
    "in float32 steps": (lambda x: Inequality(x.astype("float32") + x * 1e-9, x), 0.7),
    "tiny sides": (lambda x: Inequality(2 * x, x), 1e-250),
    "tiny against 0": (lambda x: Inequality(0.0, gram(x) - 1e-14), 0.7),
    "after deep cancellation": (lambda x: Inequality(x**2, 1 - jnp.cos(x)), 1e-100),
    "beside an artefact": (
        lambda x: Inequality(jnp.stack([x, 1.0]), jnp.stack([jnp.log(1 + 2 * x), 0.999])),
        1e-200,
    ),
    "an infinite side": (lambda x: Inequality(5.0, jnp.log(jax.nn.relu(x))), -1.0),
    "beyond float64": (lambda x: Inequality(jnp.exp(2 * x), jnp.exp(x)), 800.0),
    "on a fraction's edge": (lambda x: indicator(jnp.round(x) >= 5 * 200 * (x / x * 0.02)), 20.2),
    "on a condition's edge": (
        lambda x: Inequality(1.0, 0.0, given=jnp.hypot(jnp.sin(x), jnp.cos(x)) == 1),
        0.7,
    ),
    "on an integer's edge": (lambda x: indicator(jnp.floor(jnp.log2(jnp.round(x))) == 3), 8.1),
    "on a domain's edge": (lambda x: Inequality(1.0, jnp.arccos(jnp.sqrt(x) ** 2 / x)), 0.7),
}
NEITHER = {
    "a float32 step": (lambda x: Inequality(abs(x.astype("float32") - x), 0.0), 0.7, "doubtful"),
    "0/0": (lambda x: Inequality(2.0, 1 + (x / 3 * 3 - x) / (x / 7 * 7 - x)), 0.7, "undecided"),
    "a pole": (lambda x: Inequality(-jnp.log(jax.nn.relu(x)), 5.0), -1.0, "undecided"),
    "a bracket": (lambda x: Inequality(x, 1.0, lhs_upper=2 * x), 0.7, "undecided"),
    "beyond the most bits": (lambda x: indicator(jax.nn.sigmoid(x) >= 1), 1e6, "open"),
    "a rounded threshold": (
        lambda x: indicator(jnp.sin(jnp.round(x)) > math.sin(3)),
        3.2,
        "doubtful",
    ),
}


@pytest.mark.parametrize("name", ROUNDING)
def test_rounding_does_not_stand(name):
    assert at(*ROUNDING[name]).status == "satisfied"


@pytest.mark.parametrize("name", REAL)
def test_a_real_violation_stands(name):
    decision = at(*REAL[name])
    assert (decision.status, decision.is_sure) == ("violated", True)
    assert decision.lhs[decision.entry] >= decision.rhs[decision.entry]


@pytest.mark.parametrize("name", NEITHER)
def test_what_cannot_be_told_says_why(name):
    statement, x, status = NEITHER[name]
    decision = at(statement, x)
    assert decision.status == status
    assert decision.reason


def test_the_sides_are_the_true_ones():
    decision = at(lambda x: Inequality(x**2, 1 - jnp.cos(x)), 1e-20)
    assert (*decision.lhs, *decision.rhs) == pytest.approx((1e-40, 5e-41), rel=1e-15, abs=0)


SAMPLES = {
    "normal": lambda key: random.normal(key, (3,), "float32"),
    "uniform": lambda key: random.uniform(random.split(key, 3)[2], (3,), minval=0.1),
    "loop": lambda key: lax.map(random.laplace, random.split(key, 3)),
    "raw keys": lambda key: random.permutation(random.split(random.key_data(key))[1], 9) ** 2.0,
    "gamma": lambda key: random.dirichlet(key, np.ones(3)),
    "binomial": lambda key: random.binomial(
        key, np.array([200, 1000, 90]), np.array([0.95, 0.99, 0.4])
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_plain_draw_is_evaluated_at_the_numbers_that_were_drawn(name):
    def total(key):
        sample = SAMPLES[name](key).astype(float)
        return sample @ jnp.arange(len(sample))

    confirmation = confirmed(lambda key: Inequality(total(key), -100.0))
    wanted = float(jax.jit(total)(random.fold_in(random.key(0), 0)))
    assert confirmation.status == "violated"
    assert confirmation.lhs[0] == pytest.approx(wanted, rel=1e-7 if name == "normal" else 1e-13)


def test_samples_lie_on_their_sets():
    def statement(key):
        q = random.orthogonal(key, 3)
        return Inequality(abs(q @ q.T - np.eye(3)).max(), 0.0)

    assert confirmed(statement).status == "satisfied"
    assert confirmed(statement, np.cos(np.arange(9) ** 2)).status == "satisfied"


def test_what_cannot_be_evaluated_is_left_open():
    def large(key):
        return Inequality(jnp.linalg.norm(random.normal(key, (300, 300)), 2), 0.0)

    def endless(key):
        return Inequality(lax.while_loop(lambda x: x < 1e6, lambda x: x + 1, 0.0), 0.0)

    def foreign(key):
        x = random.normal(key)
        return Inequality(jax.pure_callback(np.exp, x, x, vmap_method="sequential"), 0.0)

    assert confirmed(large)[:2] == (None, "it is too large to evaluate exactly")
    assert confirmed(large).work == 0
    assert confirmed(endless, work=5e4)[:2] == confirmed(large)[:2]
    assert confirmed(foreign).status is None
    assert "pure_callback" in confirmed(foreign).reason


def test_threads_do_not_share_a_precision():
    def judge(case):
        with claim_settings():
            return at(*case).status

    cases = [ROUNDING["lost inside cos"], REAL["after deep cancellation"]] * 6
    with ctx.workprec(20), concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(judge, cases)) == ["satisfied", "violated"] * 6
        assert ctx.prec == 20
