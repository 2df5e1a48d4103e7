"""`for_all` against known maxima. benchmarks/for_all.py has more, over several seeds."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ntk_consistency as ntk
from corpus import maxima as cases
from ntk_consistency import sets


def worst(statement, over, **options):
    with jax.enable_x64(True):
        return jax.tree.map(
            np.asarray, ntk.for_all(statement, over, key=jax.random.key(0), **options)
        )


@pytest.mark.slow
def test_smooth_maxima_over_every_kind_of_set_at_once():
    rng = np.random.default_rng(0)
    kinds = [
        cases.box_corner, cases.ball_quadratic, cases.ball_rows, cases.sphere_quadratic,
        cases.simplex_entropy, cases.psd_trace,
    ]  # fmt: skip
    functions, over, maxima = zip(*(kind(rng) for kind in kinds), strict=True)

    def statement(points):
        shares = [f(x) / most for f, x, most in zip(functions, points, maxima, strict=True)]
        return ntk.Inequality(sum(shares), 10.0, witness=jnp.array(shares))

    shares = worst(statement, over).witness
    assert np.all((shares > 0.99) & (shares < 1 + 1e-12))


@pytest.mark.parametrize(
    ("case", "least"),
    [
        (cases.linearization, 0.9),
        (cases.gates_rows, 0.95),
        (cases.choice_signs, 0.99),
        (cases.gates_shared_budget, 0.95),
    ],
)
def test_kinks_gates_and_signs(case, least):
    assert least <= cases.share_reached(case, 0) <= 1 + 1e-9


def test_an_entry_that_is_always_tight_hides_no_other_and_the_condition_is_met():
    def statement(point):
        x = point["x"]
        lhs = jnp.array([1.0, 0.999, 0.3 * x.sum()])
        return ntk.Inequality(lhs, 1.0, given=x[0] < -0.99)

    found = worst(statement, {"x": sets.Box(-1, 1, shape=6)})
    assert found.given
    assert found.lhs[2] == pytest.approx(0.3 * 4.01, abs=0.02)
    assert found.lhs_upper is None


def test_a_statement_without_a_slope():
    def statement(x):
        distance = jax.pure_callback(
            lambda x: np.abs(x - 0.25).sum(-1),
            jax.ShapeDtypeStruct((), x.dtype),
            x,
            vmap_method="expand_dims",
        )
        return ntk.Inequality(-distance, 0.0)

    found = ntk.for_all(statement, sets.Box(0, 1, shape=2), key=jax.random.PRNGKey(0))
    assert found.witness.dtype == np.float32
    np.testing.assert_allclose(found.witness, 0.25, atol=1e-3)


class Largest(ntk.Claim):
    """|w·x| ≤ factor·R‖w‖ for all x in the ball of radius R."""

    factor: float = 1.0
    radius: float = 2.0
    default_draws = 8

    def draw(self, key, bound):
        w = jax.random.normal(key, (3,))
        limit = self.factor * self.radius * jnp.linalg.norm(w)
        ball = sets.Ball(self.radius, shape=3)
        return ntk.for_all(lambda x: ntk.Inequality(jnp.abs(w @ x), limit), ball, key=key)


@pytest.mark.slow
def test_within_a_claim():
    tight = ntk.verify(Largest(), method="draws")
    assert tight.verdict == "holds"
    assert tight.looseness == pytest.approx(1, abs=1e-9)
    assert any("search" in note for note in tight.notes)

    false = ntk.verify(Largest(factor=0.9999))
    assert (false.verdict, false.violations, false.evidence.confirmed) == ("refuted", 8, True)
    assert np.linalg.norm(false.witness.data) <= 2

    with pytest.raises(ValueError, match="Ball's radius"):
        ntk.verify(Largest(radius=-1.0))


def test_nan_on_part_of_the_set_is_not_passed_over():
    assert np.isnan(worst(lambda x: ntk.Inequality(jnp.sqrt(x), 2.0), sets.Box(-1, 1), steps=1).lhs)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_it_lowers_for_accelerators(platform):
    def found(key):
        over = sets.Simplex(3), sets.Choice([0, 1], shape=3)
        return ntk.for_all(lambda x: ntk.Inequality(x[0] @ x[1], 1.0), over, key=key).lhs

    exported = jax.export.export(jax.jit(found), platforms=[platform])(jax.random.key(0))
    assert exported.platforms == (platform,)


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"over": (0, 1)}, TypeError, "a set from ntk.sets"),
        ({"over": {}}, TypeError, "a set from ntk.sets"),
        ({"statement": lambda x: x <= 1}, TypeError, "must return an ntk.Inequality"),
        ({"statement": 1.0}, TypeError, "takes a function"),
        ({"key": 0}, TypeError, "one key"),
        ({"starts": 0}, ValueError, "starts"),
        ({"steps": 2.5}, ValueError, "steps"),
        ({"starts": 10**15}, (ValueError, MemoryError), "fewer starts"),
    ],
)
def test_bad_arguments(changes, error, cause):
    arguments = {
        "statement": lambda x: ntk.Inequality(x, 1.0),
        "over": sets.Box(0, 1),
        "key": jax.random.key(0),
    }
    with pytest.raises(error, match=cause):
        ntk.for_all(**arguments | changes)
