"""Features, kernels and linearizations of any model, against plain autodiff."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import ntk_consistency as ntk
from ntk_consistency._model import _tangent_kernel
from tests import plain, trees
from tests.models import zoo

pytestmark = pytest.mark.usefixtures("x64")


def assert_close(found, expected):
    assert np.abs(expected).max() > 1e-3
    assert_allclose(found, expected, rtol=0, atol=1e-11 * max(1, np.abs(expected).max()))


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(_tangent_kernel, "_tile_bytes", lambda: 9_000)


@pytest.mark.parametrize("build", zoo.MODELS)
def test_kernel_and_linearization_are_plain_autodiff(build):
    start, x = build(), zoo.rows(5)
    moved = zoo.shaken(start, seed=1)
    values, jacobian = map(np.asarray, zoo.values_and_jacobian(start, x))
    assert_close(ntk.empirical_kernel(start, x), jacobian @ jacobian.T)
    move = eqx.filter_jit(lambda: zoo.flat(moved) - zoo.flat(start))()
    assert_close(ntk.linearized(moved, x, at=start), values + jacobian @ np.asarray(move))


VIEWS = [
    lambda w, h: w,
    lambda w, h: w.T,
    lambda w, h: -w / 3,
    lambda w, h: h[0] * w,
    lambda w, h: w * h,
    lambda w, h: w[::-1],
    lambda w, h: w.reshape(4, -1).T.reshape(w.shape),
    lambda w, h: w[None].transpose(2, 0, 1)[:, 0],
]
USES = [
    lambda w, h: w @ h,
    lambda w, h: h @ w,
    lambda w, h: (jnp.stack([h, h**2]) @ w).prod(axis=0),
    lambda w, h: jnp.einsum("iab,ab->i", w.reshape(-1, 3, 4), h.reshape(3, 4)),
    lambda w, h: jnp.einsum("iab,ba->i", w.reshape(-1, 3, 4), h.reshape(4, 3)),
    lambda w, h: jnp.einsum("gij,gj->gi", w.reshape(2, -1, 6), h.reshape(2, 6)).sum(axis=0),
]


@settings(max_examples=10)
@given(st.lists(st.tuples(*map(st.sampled_from, (VIEWS, USES))), min_size=1, max_size=3))
def test_any_chain_of_uses_of_one_matrix(layers):
    def function(w, h):
        for view, use in layers:
            h = jnp.cos(use(view(w, h), h) + 1)
        return h.sum()

    model, x = zoo.Function(zoo.arrays((zoo.D, zoo.D))[0], function), zoo.rows(3)
    jacobian = np.asarray(zoo.values_and_jacobian(model, x)[1])
    assert_close(ntk.empirical_kernel(model, x), jacobian @ jacobian.T)


def test_features_are_a_pytree_like_the_model_and_one_example_has_no_axis():
    model, x = zoo.mlp(), zoo.rows(5)
    values, jacobian = map(np.asarray, zoo.values_and_jacobian(model, x))
    features = ntk.features(model, x)
    assert features.layers[1].weight.shape == (5, 9, 9)
    assert features.activation is None
    assert_close(
        np.hstack([np.reshape(leaf, (5, -1)) for leaf in jax.tree.leaves(features)]), jacobian
    )
    assert_close(zoo.flat(ntk.features(model, x[2])), jacobian[2])
    assert_close(ntk.empirical_kernel(model, x[2], x), jacobian @ jacobian[2])
    assert ntk.empirical_kernel(model, x[2]).shape == ()
    assert ntk.linearized(model, x[2].tolist(), at=model) == pytest.approx(values[2])


@pytest.mark.parametrize("build", [zoo.mlp, zoo.tied, zoo.attention, zoo.rearranged])
def test_no_jacobian_is_built_where_a_weight_multiplies_few_vectors(build):
    model, n = build(), 101
    program = jax.make_jaxpr(lambda x: ntk.empirical_kernel(model, x))(zoo.rows(n))
    (inner,) = [
        step.params["jaxpr"] for step in program.eqns if step.params.get("name") == "_kernel"
    ]
    built = {result.aval.size for step in inner.eqns for result in step.outvars}
    matrices = [leaf.size for leaf in jax.tree.leaves(model) if np.size(leaf) > 20]
    assert matrices
    assert not built & {n * size for size in matrices}


@pytest.mark.usefixtures("small_tiles")
def test_tiles_that_divide_nothing_and_a_model_that_has_no_gradient_at_zero():
    def function(weights, x):
        return jnp.sum(jnp.sin((weights[0] ** 2) @ (weights[1] @ x) / jnp.linalg.norm(x)))

    model, x, z = (
        zoo.Function(zoo.arrays((9, 9), (9, 12)), function),
        zoo.rows(41),
        zoo.rows(7, seed=2),
    )

    def plain_kernel(model, z):
        return zoo.values_and_jacobian(model, x)[1] @ zoo.values_and_jacobian(model, z)[1].T

    program = str(jax.make_jaxpr(lambda: ntk.empirical_kernel(model, x))())
    assert program.count("scan[") == 3  # strips, their tiles, and the columns' tiles
    assert_close(ntk.empirical_kernel(model, x, z), plain_kernel(model, z))
    assert_close(ntk.empirical_kernel(model, x), plain_kernel(model, x))
    found, expected = (
        jax.jit(jax.grad(lambda model, kernel=kernel: jnp.sum(jnp.sin(kernel(model)))))(model)
        for kernel in (lambda m: ntk.empirical_kernel(m, x), lambda m: plain_kernel(m, x))
    )
    trees.assert_close(found, expected, atol=1e-10)


@pytest.mark.parametrize("build", [zoo.mlp, zoo.recurrent])
def test_under_jit_vmap_and_grad(build):
    start, xs = build(), zoo.rows(6).reshape(2, 3, -1)
    moved = zoo.shaken(start, seed=1)

    def ours(models, x):
        kernel = ntk.empirical_kernel(models[0], x)
        return jnp.sum(jnp.sin(kernel)) + jnp.sum(ntk.linearized(models[1], x, at=models[0]) ** 2)

    def theirs(models, x):
        values, jacobian = zoo.values_and_jacobian(models[0], x)
        linear = values + jacobian @ (zoo.flat(models[1]) - zoo.flat(models[0]))
        return jnp.sum(jnp.sin(jacobian @ jacobian.T)) + jnp.sum(linear**2)

    @eqx.filter_jit
    def gradients(total):
        both = eqx.filter_value_and_grad(lambda arguments: total(*arguments))
        return jax.vmap(lambda x: zoo.flat(both(((start, moved), x))))(xs)

    assert_close(gradients(ours), gradients(theirs))


def test_inside_a_claim():
    class KernelOfALinearModel(ntk.Claim):
        """With a bias, the kernel is ⟨x, x⟩ + 1."""

        offset: float

        def bound(self):
            return ntk.Bound(1e-12)

        def draw(self, key, bound):
            x = jax.random.normal(key, (3,))
            kernel = ntk.empirical_kernel(eqx.nn.Linear(3, "scalar", key=key), x)
            return ntk.Inequality(jnp.abs(kernel - x @ x - self.offset), bound)

    verdicts = [ntk.verify(KernelOfALinearModel(c), draws=20).verdict.value for c in (1.0, 0.0)]
    assert verdicts == ["holds", "refuted"]


def test_a_million_shared_parameters_on_2000_rows_stay_under_2_gib():
    model = eqx.filter_eval_shape(eqx.nn.GRUCell, 4, 580, key=jax.random.key(0))

    def function(cell, x):
        return jax.lax.scan(lambda h, token: (cell(token, h), None), jnp.zeros(580), x)[0].sum()

    assert sum(leaf.size for leaf in jax.tree.leaves(model)) > 10**6
    kernel = jax.jit(lambda cell, x: ntk.empirical_kernel(zoo.Function(cell, function), x))
    compiled = kernel.lower(model, jax.ShapeDtypeStruct((2000, 5, 4), np.float64)).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 1.3 * 2**30


def test_a_subclass_has_the_kernel_of_its_own_activation():
    base, (x, _) = plain.network(11, 3, moved=0.4), plain.sample(5, 3)
    fields = {
        name: getattr(base, name) for name in ("signs", "init_weights", "rho", "displacement")
    }
    net, scaled_signs = zoo.Tanh(**fields), 0.7 / np.sqrt(11) * np.asarray(base.signs)

    def features(weights):
        return (scaled_signs / np.cosh(x @ weights.T) ** 2)[..., None] * x[:, None]

    here, start = features(plain.weights_of(base)), np.asarray(base.init_weights)
    assert_close(ntk.features(net, x), here)
    assert_close(ntk.empirical_kernel(net, x), np.einsum("imd,jmd->ij", here, here))
    change = np.einsum("imd,md->i", features(start), np.asarray(base.displacement))
    assert_close(ntk.linearized(net, x), np.tanh(x @ start.T) @ scaled_signs + change)
    with pytest.raises(ValueError, match="Tanh, which defines its own __call__"):
        ntk.suprema.feature_norm(net)

    class Named(ntk.Network):
        def name(self):
            return "still the paper's"

    assert ntk.suprema.feature_norm(Named(**fields)).lower > 0


def test_images_tokens_float32_and_a_partial_function():
    image = jax.tree_util.Partial(lambda w, x: jnp.sum(w * x), jnp.ones((2, 3), jnp.float32))
    x = np.arange(24).reshape(4, 2, 3)
    kernel = ntk.empirical_kernel(image, x)
    assert kernel.dtype == np.float32
    assert_allclose(kernel, np.einsum("iab,jab->ij", x, x))
    words = zoo.Function(zoo.arrays((5,))[0], lambda table, tokens: jnp.sum(table[tokens]))
    assert ntk.empirical_kernel(words, [[0, 1, 1], [1, 2, 3]]).tolist() == [[5, 2], [2, 3]]


SCALE = 1.0


def test_a_redefined_model_function_is_seen_and_an_unchanged_one_is_not_compiled_again(
    monkeypatch, compilations
):
    model, x = zoo.Function(jnp.ones(2), lambda w, x: SCALE * w @ x), np.eye(2)

    def results():
        return [
            np.asarray(result).max()
            for result in (
                ntk.empirical_kernel(model, x),
                ntk.linearized(model, x, at=model),
                ntk.features(model, x).parameters,
            )
        ]

    assert results() == [1, 1, 1]
    with compilations() as count:
        results()
    assert count() == 0
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert results() == [9, 3, 3]


def batch_norm():
    return eqx.nn.Sequential([eqx.nn.BatchNorm(zoo.D, "batch", mode="batch"), zoo.mlp()])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: zoo.layer(eqx.nn.Linear, zoo.D, 3), r"returns shape \(3,\).*out_size"),
        (lambda: eqx.nn.Sequential([eqx.nn.Dropout(), zoo.mlp()]), "no key.*inference_mode"),
        (batch_norm, "no state.*LayerNorm"),
        (lambda: zoo.Function(jnp.ones(1), lambda w, x: (w[0], x)), "returns a tuple"),
        (lambda: zoo.Function(jnp.ones(1), lambda w, x: w[0] > x[0]), "returns dtype bool"),
        (lambda: zoo.Function(jnp.ones(1), lambda w, x: w if x[0] else -w), "jnp.where"),
        (lambda: zoo.mlp(d=5), r"shape \(12,\).*Check the shape of x"),
        (lambda: zoo.Function(jnp.ones(1, complex), lambda w, x: w.real), "complex"),
        (lambda: jnp.sum, "Partial"),
    ],
)
def test_a_model_that_will_not_do_is_told_what_to_change(build, message):
    model, x = build(), zoo.rows(4)
    for call in (
        ntk.features,
        ntk.empirical_kernel,
        lambda model, x: ntk.linearized(model, x, at=model),
    ):
        with pytest.raises(ValueError, match=message):
            call(model, x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, x: ntk.linearized(model, x), "at=start"),
        (lambda model, x: ntk.linearized(model, x, at=zoo.mlp(width=4)), "same network"),
        (lambda model, x: ntk.linearized(model, x, at=zoo.tied()), "at is a Function"),
        (lambda model, x: ntk.features(model, x * np.nan), "NaN"),
        (lambda model, x: ntk.empirical_kernel(model, x, x[:0]), "z is empty"),
        (lambda model, x: ntk.empirical_kernel(model, 1.0), "reshape"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(zoo.mlp(), zoo.rows(4))
