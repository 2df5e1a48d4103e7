import math
import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special

import ntk_consistency as ntk

uniform = jax.random.uniform


def claim_of(left_side, *, is_traced=True):
    class Draft(ntk.Claim):
        size: float = 3.0
        traced = is_traced

        def draw(self, key, bound):
            return ntk.Inequality(left_side(self, key), 100.0)

    return Draft()


@pytest.mark.parametrize(
    ("left_side", "cure"),
    [
        (lambda c, key: 1 if uniform(key) > 0 else 0, r"Python `if`.*jnp\.where"),
        (lambda c, key: max(c.size, 1), r"jnp\.maximum"),
        (lambda c, key: np.linalg.norm(uniform(key, (2,))), r"jax\.numpy.*traced = False"),
        (lambda c, key: special.erf(c.size), r"SciPy.*traced = False"),
        (lambda c, key: np.random.default_rng(key).normal(), r"key to NumPy.*jax\.random"),
        (lambda c, key: math.sqrt(c.size), r"`math`.*bound\(\)"),
        (lambda c, key: uniform(key, (c.size,)), r"`int` \(the float fields are size\)"),
        (lambda c, key: jnp.zeros(c.size), "`int`"),
        (lambda c, key: jnp.zeros(4 / 2), "`//`"),
        (lambda c, key: jnp.eye(c.size), "`int`"),
        (lambda c, key: jnp.arange(c.size), "`int`"),
        (lambda c, key: jnp.ones(4)[: c.size], "`int`"),
        (lambda c, key: sum(range(c.size)), "`int`"),
        (lambda c, key: uniform(jax.random.split(key, c.size)[0]), "`int`"),
        (lambda c, key: jnp.ones(2)[uniform(key, (2,)) > 0], r"mask.*jnp\.where"),
    ],
)
def test_a_tracing_mistake_names_its_line_and_its_cure(left_side, cure):
    with pytest.raises(TypeError, match=rf"^Draft\.draw\(\) .*{cure}") as caught:
        ntk.verify(ntk.tighten(claim_of(left_side), 2))
    assert f"{__file__}, line {left_side.__code__.co_firstlineno}: " in str(caught.value)


def test_a_float_shape_is_explained_in_an_eager_draw_too():
    with pytest.raises(TypeError, match="Annotate the field as `int`"):
        ntk.verify(claim_of(lambda c, key: np.zeros(c.size), is_traced=False))


def test_any_other_error_is_left_as_it_is():
    with pytest.raises(TypeError, match=r"^object of type 'int' has no len"):
        ntk.verify(claim_of(lambda c, key: len(3)))


@pytest.mark.parametrize("is_traced", [True, False])
@pytest.mark.parametrize(
    ("methods", "cure"),
    [
        ({"draw": lambda self, key, bound: uniform(key) <= 1}, r"return ntk\.Inequality\(lhs, rhs"),
        ({"draw": lambda self, key, bound: (0, 1)}, r"return ntk\.Inequality\(lhs, rhs"),
        ({"draw": lambda self, key, bound: None}, r"return ntk\.Inequality\(lhs, rhs"),
        ({"draw": lambda self, key: None}, r"def draw\(self, key, bound\)"),
        ({"draw": lambda self, key, bound: None, "bound": lambda self: 1.0}, r"return ntk\.Bound"),
    ],
)
def test_a_wrong_return_type_or_signature_is_explained(methods, cure, is_traced):
    draft = type(ntk.Claim)("Draft", (ntk.Claim,), methods | {"traced": is_traced})
    with pytest.raises(TypeError, match=cure):
        ntk.verify(draft())


def splits_and_forgets(claim, key):
    jax.random.split(key)
    return claim.size


@pytest.mark.parametrize(
    ("left_side", "is_traced", "problem"),
    [
        (lambda c, key: uniform(jax.random.key(0)), True, "ignores its key"),
        (lambda c, key: uniform(jax.random.key(0)), False, "ignores its key"),
        (lambda c, key: np.random.default_rng().random(), False, "ignores its key"),
        (splits_and_forgets, True, "ignores its key"),
        (lambda c, key: uniform(key) + random.random(), False, "a generator of np.random"),
    ],
)
def test_randomness_that_is_not_the_keys_gets_a_warning(left_side, is_traced, problem):
    with pytest.warns(UserWarning, match=problem) as caught:
        result = ntk.verify(claim_of(left_side, is_traced=is_traced), draws=3)
    assert [warning.filename for warning in caught] == [__file__]
    assert problem in result.notes[-1]


GENERATOR = np.random.default_rng(0)


@pytest.mark.parametrize(
    "left_side",
    [
        lambda c, key: np.random.normal(),
        lambda c, key: 0.01 * jax.random.normal(key) + GENERATOR.normal(),
        lambda c, key: uniform(key) + np.random.default_rng().random(3).sum(),
        lambda c, key: uniform(key) * random.random(),
        lambda c, key: (uniform(key) * GENERATOR.random(50)).sum(),
        lambda c, key: uniform(key) + np.random.randint(1000) // 1000,
    ],
)
def test_a_second_generator_in_a_traced_draw_is_an_error(left_side):
    with pytest.raises(ValueError, match=r"other numbers each time.*from `key`"):
        ntk.verify(claim_of(left_side))


def test_a_constant_from_a_seeded_generator_is_no_error():
    claim = claim_of(lambda c, key: uniform(key) * np.random.default_rng(0).random())
    assert ntk.verify(claim, method="draws").verdict == "holds"


SCALE = 1.0


@jax.jit
def scaled(x):
    return SCALE * x


@pytest.mark.parametrize("is_traced", [True, False])
@pytest.mark.parametrize(
    "helper",
    [scaled, lambda x: jax.lax.map(scaled, x[None])[0], jax.jit(jax.grad(lambda x: scaled(x) * x))],
)
def test_a_jitted_helper_sees_a_changed_global(helper, is_traced, monkeypatch):
    claim = claim_of(lambda c, key: helper(uniform(key)) / 2, is_traced=is_traced)
    before = ntk.verify(claim, method="draws", draws=5)
    monkeypatch.setitem(globals(), "SCALE", 1000.0)
    after = ntk.verify(claim, method="draws", draws=5)
    assert (before.verdict, after.verdict) == ("holds", "refuted")
    np.testing.assert_allclose(after.lhs, 1000 * before.lhs)


def test_no_warning_where_none_is_due():
    class Limit(type(claim_of(lambda c, key: c.size))):
        default_draws = 1

    constant_but_random = claim_of(lambda c, key: uniform(key) > 2, is_traced=False)
    assert ntk.verify(constant_but_random, draws=3, method="draws").notes == ()
    assert ntk.verify(claim_of(lambda c, key: c.size), draws=1).notes == ()
    assert len(ntk.verify(ntk.tighten(Limit(), 2), draws=3).notes) == 1  # of the tightening
