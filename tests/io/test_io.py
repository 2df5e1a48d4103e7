import collections
import dataclasses
import json
import math
import zipfile
from pathlib import Path
from typing import NamedTuple

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import ntk_consistency as ntk

FIRST_FORMAT = Path(__file__).with_name("format-1.ntk")


class Pair(NamedTuple):
    left: object
    right: object


class Holder(eqx.Module):
    weights: object
    label: str = eqx.field(static=True)


@jax.tree_util.register_pytree_node_class
class Node:
    def __init__(self, child):
        self.child = child

    def tree_flatten(self):
        return (self.child,), None

    @classmethod
    def tree_unflatten(cls, _, children):
        return cls(*children)


class Rich(ntk.Claim):
    """Has a witness of every kind."""

    m: int = 10**46
    radius: float = math.inf

    def bound(self):
        return ntk.Bound(0.5, failure_probability=0.1, hypotheses={"δ < 1": True}, terms={"a": 1})

    def draw(self, key, bound):
        u = jax.random.uniform(key, (1, 2))
        net = ntk.Network(signs=[-1], init_weights=u, rho=1 / 3, frozen=True)
        own = Pair(Holder(u, "text"), Node(u))
        return ntk.Inequality(u, bound, witness={"net": net, "key": key, "own": own, "note": "é"})


@pytest.fixture(scope="module")
def result():
    return ntk.verify(Rich(), draws=20)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("io") / "saved.ntk"


def reopened(path, value):
    ntk.io.save(path, value)
    return ntk.io.load(path)


def assert_same_bits(loaded, saved):
    """Bytes are compared, to tell the two zeros apart, and one NaN from another."""
    loaded, saved = jax.tree.map(np.asarray, (loaded, saved))
    chex.assert_trees_all_equal_shapes_and_dtypes(loaded, saved)
    chex.assert_trees_all_equal_comparator(
        lambda new, old: new.tobytes() == old.tobytes(), "{!r} is not {!r}".format, loaded, saved
    )


def test_a_result_opens_whole_without_the_users_classes(path, result):
    loaded = reopened(path, result)
    assert loaded.claim is None
    assert loaded.verdict is ntk.Verdict.refuted
    assert loaded.parameters == {"m": 10**46, "radius": math.inf}
    for field in dataclasses.fields(result):
        if field.name not in ("claim", "witness"):
            np.testing.assert_equal(getattr(loaded, field.name), getattr(result, field.name))

    data, saved = loaded.witness.data, result.witness.data
    assert data["net"].init_weights.dtype == np.float64
    assert_same_bits(data["net"], saved["net"])
    assert data["key"] == saved["key"]
    assert (data["note"], data["own"].left.label) == ("é", "text")
    assert_same_bits([data["own"].left.weights, data["own"].right["0"]], [loaded.witness.lhs] * 2)
    assert not isinstance(data["own"], Pair)


def test_a_loaded_result_replays_with_its_claim(path, result):
    loaded = reopened(path, result)
    with pytest.raises(ValueError, match=r"claim=Rich\("):
        ntk.replay(loaded)
    np.testing.assert_array_equal(ntk.replay(loaded, claim=Rich()).lhs, result.witness.lhs)


def test_runs_of_both_kinds_open_and_predict_as_before(path):
    x, y = np.array([[1, 0], [0.6, 0.8]]), [1, -1]
    net = ntk.Network(signs=[1, -1], init_weights=[[1.0, 0.5], [0.25, 2.0]])
    finite = ntk.train(net, x, y, steps=2, monitor=lambda net: {"distance": net.distance})
    runs = [finite, ntk.train_limit(x, y, steps=2)]
    for loaded, run in zip(reopened(path, runs), runs, strict=True):
        assert_same_bits(loaded, run)
        assert isinstance(loaded.risks, jax.Array)
        np.testing.assert_array_equal(loaded.best(x), run.best(x))


def test_float64_is_kept_while_jax_has_it_switched_off(path):
    with jax.enable_x64(True):
        net = ntk.Network(signs=[1], init_weights=[[1 / 3, 0.0]], displacement=[[1e-300, 0]])
    loaded = reopened(path, net)
    assert_same_bits(loaded, net)
    assert loaded([1.0, 0.0]) == pytest.approx(1 / 3)


TEXT = st.text('a"\\\n\0δ𝛿\ud800')
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | TEXT | st.binary()
TREES = st.recursive(
    LEAVES | st.complex_numbers() | st.just(-(7**200)),
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(TEXT | st.integers(), inner)
    ),
    max_leaves=8,
)


@given(TREES)
def test_plain_values_come_back_as_they_were(path, tree):
    assert repr(reopened(path, tree)) == repr(tree)


@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)))
def test_arrays_come_back_bit_for_bit(path, array):
    assert_same_bits(reopened(path, array.T), array.T)


def test_unusual_arrays_and_mappings(path):
    short = np.array([1.5, 3], jnp.bfloat16)
    assert_same_bits(reopened(path, short), short)
    assert reopened(path, np.array([1, "a"], object)) == [1, "a"]
    assert reopened(path, collections.OrderedDict(type="int")) == {"type": "int"}
    assert reopened(path, np.float32(2)).dtype == np.float32


def test_code_in_a_witness_is_described_with_a_warning(path, result):
    witness = dataclasses.replace(result.witness, data=Holder([1.5, reopened], "f"))
    with pytest.warns(UserWarning, match="only a description of each function"):
        loaded = reopened(path, dataclasses.replace(result, witness=witness))
    assert loaded.witness.data.weights == [1.5, "reopened"]


def test_what_cannot_be_saved_leaves_the_old_file(path):
    ntk.io.save(path, "old")
    with pytest.raises(TypeError, match="Cannot save a Rich"):
        ntk.io.save(path, [1, Rich()])
    with pytest.raises(TypeError, match="outside jit"):
        jax.eval_shape(lambda x: ntk.io.save(path, x), 1.0)
    assert ntk.io.load(path) == "old"


def test_the_first_format_still_opens():
    stored = ntk.io.load(FIRST_FORMAT)
    result, limit = stored["result"], stored["limit"]
    assert (result.name, result.verdict, result.draws) == ("Rich", "refuted", 20)
    assert result.parameters == {"m": 10**46, "radius": math.inf}
    assert result.bound == Rich().bound()
    assert result.witness.data["net"].rho == 1 / 3
    assert result.witness.data["own"].left.weights.max() == result.lhs.max()
    assert limit.last([1.0, 0.0]) == pytest.approx(1.537883)
    assert stored["run"].risks[0] == pytest.approx(math.log1p(math.exp(-1)))
    assert stored["scaling"].lhs.exponent == pytest.approx(0.5)


def test_numpy_and_json_alone_can_read_a_file():
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    with np.load(FIRST_FORMAT, allow_pickle=False) as archive:
        manifest = json.loads(archive["manifest.json"], parse_constant=refuse)
        lhs = archive[manifest["value"]["values"][0]["fields"]["lhs"]["file"]]
    assert (manifest["format"], manifest["version"]) == ("ntk-consistency", 1)
    np.testing.assert_array_equal(lhs, ntk.io.load(FIRST_FORMAT)["result"].lhs)


def test_no_damage_goes_unnoticed(path):
    saved = {"x": np.arange(5.0)}
    ntk.io.save(path, saved)
    whole = path.read_bytes()
    flipped = [whole[:i] + bytes([whole[i] ^ 0x11]) + whole[i + 1 :] for i in range(len(whole))]
    for damaged in [whole[:length] for length in range(0, len(whole), 9)] + flipped:
        path.write_bytes(damaged)
        try:
            outcome = ntk.io.load(path)
        except ValueError as error:
            outcome = str(error)
        if isinstance(outcome, str):
            assert f"{path} is damaged" in outcome
        else:  # a byte that means nothing, such as one of a date
            assert_same_bits(outcome, saved)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 4, "value": {"type": "new"}}, "version 4.*Upgrade"),
        ({"format": "other"}, "not written by"),
        ({"value": {"type": "record", "name": "Network", "fields": {}}}, "wrong fields"),
        ({"value": {"type": "record", "name": "Path", "fields": {}}}, "damaged"),
        ({"value": {"type": "numpy", "file": "pickled.npy"}}, "allow_pickle=False"),
    ],
)
def test_a_foreign_or_later_file_is_refused(path, changes, message):
    manifest = {"format": "ntk-consistency", "version": 1, "value": None} | changes
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        with archive.open("pickled.npy", "w") as member:
            np.save(member, np.array([{}], object))
    with pytest.raises(ValueError, match=message):
        ntk.io.load(path)


def test_a_masked_array_is_refused_and_the_old_file_stays(path):
    ntk.io.save(path, 1)
    with pytest.raises(TypeError, match="mask"):
        ntk.io.save(path, {"values": np.ma.masked_less([1.0, -1.0], 0)})
    assert ntk.io.load(path) == 1
