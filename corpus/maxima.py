"""Known maxima. Each case makes a function, a set and the maximum from a NumPy generator."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from scipy import special

import ntk_consistency as ntk
from ntk_consistency import sets


def symmetric(rng, d):
    a = rng.normal(size=(d, d))
    return (a + a.T) / 2


def box_corner(rng):
    c = rng.normal(size=50)
    return lambda x: c @ x, sets.Box(-1, 2, shape=50), np.maximum(-c, 2 * c).sum()


def box_valley(rng):
    """Rosenbrock's curved valley."""

    def f(x):
        return 1 / (1 + jnp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))

    return f, sets.Box(-2, 2, shape=2), 1.0


def ball_quadratic(rng):
    a = symmetric(rng, 30)
    return lambda x: x @ a @ x, sets.Ball(2.0, shape=30), 4 * np.linalg.eigvalsh(a)[-1]


def ball_interior(rng):
    peak, scales = rng.normal(size=20) / 10, np.geomspace(1, 100, 20)
    return lambda x: 1 / (1 + scales @ (x - peak) ** 2), sets.Ball(1.0, shape=20), 1.0


def ball_rows(rng):
    c, center = rng.normal(size=(2, 40, 6))
    ball = sets.Ball(0.5, center=center, norm="rows")
    return lambda w: jnp.sum(c * (w - center)), ball, 0.5 * np.linalg.norm(c, axis=1).sum()


def sphere_quadratic(rng):
    a = symmetric(rng, 50)
    return lambda x: x @ a @ x, sets.UnitSphere(50), np.linalg.eigvalsh(a)[-1]


def simplex_entropy(rng):
    """Gibbs' variational principle. The maximum is inside, and the edges give NaN slopes."""
    c = rng.normal(size=20)
    return (
        lambda p: c @ p + jnp.sum(jax.scipy.special.entr(p)),
        sets.Simplex(20),
        special.logsumexp(c),
    )


def psd_trace(rng):
    a = symmetric(rng, 8)
    values = np.linalg.eigvalsh(a)
    best = np.maximum(0.5 * values, 2 * values).sum()
    return lambda s: jnp.trace(a @ s), sets.PSD(8, low=0.5, high=2.0), best


def choice_signs(rng):
    a = symmetric(rng, 14)
    every = np.array(list(itertools.product([-1, 1], repeat=14)))
    best = np.einsum("ki,ij,kj->k", every, a, every).max()
    return lambda s: s @ a @ s, sets.Choice([-1, 1], shape=14), best


def product(rng):
    a = rng.normal(size=(10, 15))
    over = sets.UnitSphere(10), sets.Ball(1.0, shape=15)
    return lambda pair: pair[0] @ a @ pair[1], over, np.linalg.norm(a, 2)


def linearization(rng, m=1024, d=10, radius=1.0):
    """Lemma A.7(3) at one input: kinks, and no slope at all near the centre."""
    w0, signs, x = rng.normal(size=(m, d)), rng.choice([-1.0, 1.0], m), rng.normal(size=d)
    x /= np.linalg.norm(x)

    def error(w):
        return jnp.abs(signs @ (jax.nn.relu(w @ x) - (w0 @ x >= 0) * (w @ x))) / m**0.5

    net = ntk.Network(signs=signs, init_weights=w0, rho=1.0)
    exact = ntk.suprema.linearization_error(net, radius=radius, x=x).lower
    return error, sets.Ball(radius, center=w0), float(exact)


def linearization_wide(rng):
    return linearization(rng, radius=4.0)


def gates_rows(rng, m=1024, d=10, radius=0.15):
    w0, x = rng.normal(size=(m, d)), rng.normal(size=d)
    exact = np.sum(np.abs(w0 @ x) < radius * np.linalg.norm(x))
    ball = sets.Ball(radius, center=w0, norm="rows")
    return lambda w: jnp.sum((w @ x > 0) != (w0 @ x > 0)), ball, exact


def gates_any_input(rng, m=512, d=5, radius=0.05):
    """The units that flip at one input or more, written with signs."""
    w0, x = rng.normal(size=(m, d)), rng.normal(size=(d, 8))
    exact = np.sum(np.any(np.abs(w0 @ x) < radius * np.linalg.norm(x, axis=0), axis=1))
    ball = sets.Ball(radius, center=w0, norm="rows")
    return lambda w: jnp.any(jnp.sign(w @ x) != jnp.sign(w0 @ x), axis=1).sum(), ball, exact


def gates_shared_budget(rng, m=1024, d=10, radius=1.0):
    w0, x = rng.normal(size=(m, d)), rng.normal(size=d)
    exact = np.sum(np.cumsum(np.sort((w0 @ x) ** 2)) < radius**2 * (x @ x))

    def flips(w):
        return jnp.sum((jnp.where(w @ x > 0, 1.0, 0.0) - (w0 @ x > 0)) ** 2)

    return flips, sets.Ball(radius, center=w0), exact


SMOOTH = [
    box_corner, box_valley, ball_quadratic, ball_interior, ball_rows, sphere_quadratic,
    simplex_entropy, psd_trace, choice_signs, product,
]  # fmt: skip
ROUGH = [linearization, linearization_wide, gates_rows, gates_any_input, gates_shared_budget]


def share_reached(case, seed):
    with jax.enable_x64(True):
        function, over, exact = case(np.random.default_rng(seed))
        worst = ntk.for_all(
            lambda point: ntk.Inequality(function(point), 1.0), over, key=jax.random.key(seed)
        )
        return float(worst.lhs) / exact
