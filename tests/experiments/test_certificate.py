import math

import equinox as eqx
import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ntk_consistency as ntk

N, D = 400, 6


def sample(seed=0, n=N):
    rng = np.random.default_rng(seed)
    y = rng.choice([-1.0, 1.0], n)
    x = rng.normal(size=(n, D)) + 5 * y[:, None] * np.eye(D)[0]
    return ntk.data.unit_rows(x) * rng.uniform(0.8, 1, (n, 1)), y


def by_the_formula(signed_logits, radius, diagonal, cap, delta):
    n = len(signed_logits)
    deviation = math.sqrt(math.log((65 * 513 + 1) / delta) / (2 * n))
    ball = 2 ** (math.ceil(32 * math.log2(radius)) / 32)
    rademacher = ball * math.sqrt(min(cap, np.mean(diagonal) + cap * deviation) / n)
    return deviation + min(
        np.mean(np.interp(signed_logits, [0, margin], [1, 0])) + 2 * rademacher / margin
        for margin in np.geomspace(2**-8, 2**8, 65)
    )


@pytest.fixture(scope="module")
def limit():
    with jax.enable_x64(True):
        return jax.device_get(ntk.train_limit(*sample(), steps=10, rho=0.1).last)


def test_the_limits_bound_follows_the_formula_whatever_rho_was(limit):
    (x, y), (x_test, y_test) = sample(), sample(1)
    certificate = ntk.certify(limit, x, y, delta=0.1, x_test=x_test, y_test=y_test)

    def kernel(z):
        cosines = np.clip(ntk.data.unit_rows(z) @ ntk.data.unit_rows(x).T, -1, 1)
        return z @ x.T * (np.pi - np.arccos(cosines)) / (2 * np.pi)

    gram, c = kernel(x), limit.coefficients
    radius = math.sqrt(c @ gram @ c)
    assert certificate.radius == pytest.approx(radius) == pytest.approx(0.1 * limit.distance)
    expected = by_the_formula(y * (gram @ c), radius, np.diag(gram), 0.5, 0.1)
    assert certificate.bound == pytest.approx(expected)
    assert sum(certificate.terms.values()) == pytest.approx(expected)
    assert certificate.test_error == np.mean(np.sign(kernel(x_test) @ c) != y_test)
    assert certificate.test_error < certificate.bound < 0.5 < certificate.paper_bound
    assert "confidence 0.9," in str(certificate)
    # On other rows than its own, the predictor's norm is still its own.
    assert ntk.certify(limit, x_test, y_test).radius == pytest.approx(radius)


def test_frozen_features_start_from_their_initial_output():
    (x, y), rng, m, rho = sample(), np.random.default_rng(2), 32, 0.5
    signs, start = rng.choice([-1.0, 1.0], m), rng.normal(size=(m, D)).astype(np.float32)
    moved = (3 * signs[:, None] * np.eye(D)[0]).astype(np.float32)
    net = ntk.Network(signs=signs, init_weights=start, displacement=moved, rho=rho, frozen=True)
    certificate = ntk.certify(net, x, y)

    features = (signs * (x @ start.T >= 0))[:, :, None] * x[:, None] / math.sqrt(m)
    signed_logits = y * rho * np.einsum("nmd,md->n", features, start + moved)
    radius, diagonal = rho * np.linalg.norm(moved), np.sum(features**2, axis=(1, 2))
    assert certificate.bound == pytest.approx(
        by_the_formula(signed_logits, radius, diagonal, 1, 0.05), rel=1e-6
    )
    gap = 80 * radius * (D * math.log(math.e * m**2 * D**3 * 6 / 0.05)) ** 1.5 / math.sqrt(N)
    risk = np.mean(np.log1p(np.exp(-signed_logits)))
    assert certificate.paper_bound == pytest.approx((risk + gap) / math.log(2), rel=1e-6)
    assert "W₀" in certificate.assumptions[-1]


@settings(max_examples=8)
@given(st.floats(1e-9, 0.5), st.floats(1e-12, 1e12))
def test_more_confidence_costs_more_and_no_scale_beats_the_training_error(limit, delta, scale):
    x, y = sample()
    scaled = eqx.tree_at(lambda f: f.coefficients, limit, limit.coefficients * scale)
    loose, tight = (ntk.certify(scaled, x, y, delta=value) for value in (delta / 2, delta))
    assert tight.train_error < tight.bound <= loose.bound <= 1
    assert loose.terms["deviation"] > tight.terms["deviation"]


class CertificateHolds(ntk.Claim):
    """The certified bound is at least the true error rate."""

    traced = False
    atoms: ntk.data.Finite
    n: int
    steps: int
    without: str = ""
    delta: float = 0.2

    def bound(self):
        return ntk.Bound(None, failure_probability=self.delta)

    def draw(self, key, bound):
        f, x, y, logits = jax.device_get(fitted(key, self.atoms, self.n, self.steps))
        certificate = ntk.certify(f, x, y, delta=self.delta)
        error = self.atoms.mass @ np.where(logits >= 0, 1 - self.atoms.p, self.atoms.p)
        if self.without:
            terms = certificate.terms
            return ntk.Inequality(error, sum(terms.values()) - terms[self.without])
        return ntk.Inequality(error, certificate.bound, given=certificate.bound < 0.5)


@eqx.filter_jit
def fitted(key, atoms, n, steps):
    x, y = atoms.sample(key, n)
    f = ntk.train_limit(x, y, steps=steps).last
    return f, x, y, f(atoms.x)


def test_as_a_claim_it_holds_and_is_not_far_off():
    noisy = ntk.data.Finite([[1.0, 0.0], [-0.8, 0.6]], [0.85, 0.15])  # Bayes error 0.15
    claim = CertificateHolds(noisy, n=4000, steps=5)
    result = ntk.verify(claim, draws=60)
    assert result.verdict == "holds"
    assert 1 < result.looseness < 2
    assert ntk.verify(ntk.tighten(claim, 2.0), draws=20).verdict == "refuted"


def test_the_complexity_term_is_what_pays_for_memorised_noise():
    coin_flips = ntk.data.Finite(np.eye(256), 0.5)
    memorised = CertificateHolds(coin_flips, n=64, steps=200, without="deviation")
    assert ntk.verify(memorised, draws=40).verdict == "holds"
    f, x, y, _ = fitted(jax.random.key(0), coin_flips, 64, 200)
    certificate = ntk.certify(f, x, y)
    assert certificate.train_error < 0.15
    assert certificate.bound == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"delta": 1}, "delta"),
        ({"x": 2 * sample()[0]}, "unit_rows"),
        ({"x": sample()[0][:, :2]}, "d = 6"),
        ({"y": sample()[1][1:]}, "one entry for each"),
        ({"x_test": sample()[0]}, "go together"),
        ({"predictor": np.sin}, "run.best"),
    ],
)
def test_bad_input_is_named(limit, change, message):
    x, y = sample()
    with pytest.raises(ValueError, match=message):
        ntk.certify(**{"predictor": limit, "x": x, "y": y} | change)


def test_refuses_moving_gates_and_diverged_weights(limit):
    with pytest.raises(ValueError, match="frozen=True"):
        ntk.certify(ntk.Network(signs=[1], init_weights=np.ones((1, D))), *sample())
    with pytest.raises(ValueError, match="NaN"):
        ntk.certify(eqx.tree_at(lambda f: f.coefficients, limit, np.full(N, np.nan)), *sample())
