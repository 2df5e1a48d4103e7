"""Chex's comparisons, for trees that also hold functions, as models do."""

import chex
import equinox as eqx


def arrays(tree):
    return eqx.filter(tree, eqx.is_array)


def assert_close(found, expected, *, atol=1e-12):
    """The same structure, and arrays of the same shapes within `atol`."""
    found, expected = arrays((found, expected))
    chex.assert_trees_all_equal_shapes(found, expected)
    chex.assert_trees_all_close(found, expected, rtol=0, atol=atol)


def assert_equal(found, expected):
    """Also in the dtypes, and in the leaves that are not arrays."""
    (found, rest), (expected, others) = (eqx.partition(t, eqx.is_array) for t in (found, expected))
    chex.assert_trees_all_equal_shapes_and_dtypes(found, expected)
    chex.assert_trees_all_equal(found, expected)
    assert eqx.tree_equal(rest, others)
